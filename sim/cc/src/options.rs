//! What a command line of nvcc's asks for.

use std::path::Path;

use dovetail_model::Error;

use crate::error::{BuildError, Result};
use crate::flags::{self, Item};

/// nvcc 13's, under which more of a program's `#if`s are true than under nvcc 12's.
const DEFAULT_ARCHITECTURE: u32 = 75;
/// That of the simulated GPU.
const NATIVE_ARCHITECTURE: u32 = 90;
const MAX_NESTED_FILES: usize = 8;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Where the work ends. If several are asked for, the last in this order counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Link,
    Archive,
    Compile,
    DeviceLink,
    Ptx,
    Preprocess,
    Dependencies,
    Toolkit,
    /// The list of architectures, with this before each number.
    Architectures(&'static str),
    Version,
    Help,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Cuda,
    C,
    Cpp,
    /// An object or a library.
    Binary,
}

/// The liberties that device code may take with floats.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Maths {
    pub fast_functions: bool,
    pub flush_subnormals: bool,
    pub approximate_division: bool,
    pub approximate_roots: bool,
    pub unfused: bool,
}

#[derive(Debug, Default)]
pub struct Options {
    pub phase: Phase,
    pub files: Vec<String>,
    pub output: Option<String>,
    pub output_folder: Option<String>,
    language: Option<Language>,
    /// The year of the C++ standard, in two digits.
    pub standard: Option<u32>,
    architectures: Vec<u32>,
    pub maths: Maths,
    pub relocatable: bool,
    pub shared: bool,
    /// Arguments that gcc and clang both take, for every source file.
    pub preprocessor: Vec<String>,
    /// For the host's compiler, also when it links.
    pub host: Vec<String>,
    pub host_compiler: Option<String>,
    pub linker: Vec<String>,
    pub library_folders: Vec<String>,
    pub libraries: Vec<String>,
    pub dependencies: Dependencies,
    pub quiet: bool,
    pub verbose: bool,
    pub dry: bool,
}

/// The rules for make.
#[derive(Debug, Default)]
pub struct Dependencies {
    pub beside_objects: bool,
    pub file: Option<String>,
    pub target: Option<String>,
    pub for_headers: bool,
}

impl Options {
    pub fn parse(words: &[String]) -> Result<Options> {
        let mut options = Options::default();
        options.read(words, 0)?;
        Ok(options)
    }

    fn read(&mut self, words: &[String], depth: usize) -> Result<()> {
        for item in flags::split(words)? {
            match item {
                Item::File(file) => self.files.push(file),
                Item::Host(flag) => self.host.push(flag),
                Item::Flag("-optf", _) if depth == MAX_NESTED_FILES => {
                    let cause = format!("files of options nest more than {MAX_NESTED_FILES} deep");
                    return Err(BuildError::Usage(cause));
                }
                Item::Flag("-optf", file) => {
                    self.read(&words_of_file(file.as_ref())?, depth + 1)?
                }
                Item::Flag(flag, value) => self.set(flag, value)?,
            }
        }
        Ok(())
    }

    fn set(&mut self, flag: &'static str, value: String) -> Result<()> {
        let wrong = |kind| BuildError::usage(format!("`{flag}` takes {kind}, not `{value}`"));
        let truth = || match value.as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => Err(wrong("true or false")),
        };
        let list = || value.split(',').filter(|item| !item.is_empty()).map(str::to_owned);
        let phase = match flag {
            "-lib" => Phase::Archive,
            "-c" | "-dc" | "-dw" => Phase::Compile,
            "-dlink" => Phase::DeviceLink,
            "-ptx" => Phase::Ptx,
            "-E" => Phase::Preprocess,
            "-M" => Phase::Dependencies,
            "--toolkit" => Phase::Toolkit,
            "-arch-ls" => Phase::Architectures("compute"),
            "-code-ls" => Phase::Architectures("sm"),
            "-V" => Phase::Version,
            "-h" => Phase::Help,
            _ => Phase::Link,
        };
        self.phase = self.phase.max(phase);
        match flag {
            "-o" => self.output = Some(value),
            "-odir" => self.output_folder = Some(value),
            "-D" | "-U"
                if !value.starts_with(|first: char| first.is_alphabetic() || first == '_') =>
            {
                return Err(wrong("the name of a macro"));
            }
            "-D" | "-U" => self.preprocessor.push(format!("{flag}{value}")),
            "-I" | "-isystem" | "-include" => {
                // NVIDIA's headers would not work with ours.
                let is_toolkit = |path: &String| Path::new(path).join("crt/host_config.h").exists();
                for path in list().filter(|path| !is_toolkit(path)) {
                    self.preprocessor.extend([flag.to_owned(), as_path(&path)]);
                }
            }
            "-L" => self.library_folders.extend(list()),
            "-l" => self.libraries.extend(list()),
            "-ccbin" => self.host_compiler = Some(value),
            "-x" => {
                self.language = Some(match value.as_str() {
                    "cu" | "cuda" => Language::Cuda,
                    "c" => Language::C,
                    "c++" => Language::Cpp,
                    _ => return Err(wrong("c, c++ or cu")),
                })
            }
            "-std" if value.contains("++") => {
                self.standard = Some(standard(&value).ok_or_else(|| wrong("c++11 to c++23"))?)
            }
            "-std" => self.host.push(format!("-std={value}")),
            "-O" => self.host.push(format!("-O{value}")),
            "-g" => self.host.push(flag.to_owned()),
            "-m" if value != "64" => return Err(wrong("64, since all of Dovetail is 64-bit")),
            "-w" => self.quiet = true,
            "-v" => self.verbose = true,
            "-dryrun" => self.dry = true,
            "-dc" | "-dw" => self.relocatable = flag == "-dc",
            "-rdc" => self.relocatable = truth()?,
            "-shared" => self.shared = true,
            "-MD" => self.dependencies.beside_objects = true,
            "-MF" => self.dependencies.file = Some(value),
            "-MT" => self.dependencies.target = Some(value),
            "-MP" => self.dependencies.for_headers = true,
            "-Xcompiler" => self.host.extend(passed_on(&value)),
            "-Xlinker" => {
                let words = passed_on(&value).into_iter();
                self.linker.extend(words.flat_map(|word| ["-Xlinker".to_owned(), word]));
            }
            "-arch" | "-gencode" => {
                let number = architecture(&value).ok_or_else(|| wrong("a name such as sm_90"))?;
                self.architectures.push(number);
            }
            "-use_fast_math" => {
                let maths = &mut self.maths;
                (maths.fast_functions, maths.flush_subnormals) = (true, true);
                (maths.approximate_division, maths.approximate_roots) = (true, true);
            }
            "-ftz" => self.maths.flush_subnormals = truth()?,
            "-fmad" => self.maths.unfused = !truth()?,
            "-prec-div" => self.maths.approximate_division = !truth()?,
            "-prec-sqrt" => self.maths.approximate_roots = !truth()?,
            "-default-stream" => match value.as_str() {
                "per-thread" => {
                    self.preprocessor.push("-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1".into())
                }
                "legacy" | "null" => {}
                _ => return Err(wrong("legacy or per-thread")),
            },
            _ => {}
        }
        Ok(())
    }

    /// The one to compile for, such as 90: that whose code the simulated GPU would be given.
    pub fn architecture(&self) -> u32 {
        let given = || self.architectures.iter().copied();
        let best = given().filter(|number| *number <= NATIVE_ARCHITECTURE).max();
        best.or(given().min()).unwrap_or(DEFAULT_ARCHITECTURE)
    }

    pub fn language_of(&self, file: &str) -> Result<Language> {
        let extension = Path::new(file).extension().and_then(|text| text.to_str());
        Ok(match (extension.unwrap_or_default(), self.language) {
            ("o" | "obj" | "a" | "lib" | "lo" | "so", _) => Language::Binary,
            (_, Some(language)) => language,
            ("cu", _) => Language::Cuda,
            ("c", _) => Language::C,
            ("cc" | "cpp" | "cxx" | "c++" | "C", _) => Language::Cpp,
            // Old Makefiles name their objects `x.cu_o` or `x.co`.
            _ if self.phase <= Phase::Archive || self.phase == Phase::DeviceLink => {
                Language::Binary
            }
            _ => {
                let cause = format!("the language of {file} is not known; give it with `-x cu`");
                return Err(BuildError::Usage(cause));
            }
        })
    }

    pub fn uses_openmp(&self) -> bool {
        self.host.iter().any(|flag| flag.starts_with("-fopenmp"))
    }
}

/// `path`, such that no tool takes it for a flag or for a file of flags.
pub fn as_path(path: &str) -> String {
    if path.starts_with(['-', '@', '=']) { format!("./{path}") } else { path.to_owned() }
}

pub fn words_of(text: &str, place: impl std::fmt::Display) -> Result<Vec<String>> {
    let words = shlex::split(text).filter(|_| !text.contains('\0'));
    words.ok_or_else(|| BuildError::usage(format!("in {place}, a quotation is not closed")))
}

fn words_of_file(file: &Path) -> Result<Vec<String>> {
    let facts = file.metadata().map_err(|cause| Error::reading(file, cause))?;
    if !facts.is_file() || facts.len() > MAX_FILE_BYTES {
        return Err(Error::reading(file, "options must be in a plain file of at most 1 MiB").into());
    }
    let text = std::fs::read_to_string(file).map_err(|cause| Error::reading(file, cause))?;
    words_of(&text, file.display())
}

/// The arguments in a value of `-Xcompiler`. nvcc splits it at commas, and then a shell reads it.
fn passed_on(value: &str) -> Vec<String> {
    let value = value.replace("\\,", "\u{1}");
    let words = shlex::split(&value).unwrap_or_else(|| vec![value]);
    let parts = words.iter().flat_map(|word| {
        let has_own_commas = ["-Wl,", "-Wa,", "-Wp,"].iter().any(|start| word.starts_with(start));
        word.split(move |c: char| {
            c == ',' && !has_own_commas || c == ' ' && !word.contains(['/', '='])
        })
    });
    parts.filter(|part| !part.is_empty()).map(|part| part.replace('\u{1}', ",")).collect()
}

/// Our headers need C++11, as NVIDIA's do.
pub fn standard(name: &str) -> Option<u32> {
    match name.split_once("++")?.1 {
        "98" | "03" | "0x" | "11" => Some(11),
        "1y" | "14" => Some(14),
        "1z" | "17" => Some(17),
        "2a" | "20" => Some(20),
        "2b" | "23" => Some(23),
        _ => None,
    }
}

/// The number in a value of `-arch` or `-gencode`.
fn architecture(value: &str) -> Option<u32> {
    if ["native", "all", "all-major"].contains(&value) {
        return Some(NATIVE_ARCHITECTURE);
    }
    let value = value.split_once("arch=").map_or(value, |(_, rest)| rest).trim_start_matches('"');
    let rest = ["sm_", "compute_", "lto_"].iter().find_map(|start| value.strip_prefix(start))?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|number| (10..1000).contains(number))
}

#[cfg(test)]
mod tests;
