//! What the steps of one build share: the tools, a scratch folder, and how programs are run.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dovetail_spirv::tools::{self, Clang, Failure};
use tempfile::TempDir;

use crate::error::{BuildError, Result};
use crate::options::Options;
use crate::toolkit::{Runtime, Toolkit};

const OLDEST_CLANG: u32 = 15;
/// The version of nvcc that programs see, which goes with `CUDART_VERSION` in the headers.
pub const RELEASE: (u32, u32) = (12, 4);

/// What a program wrote to its standard output, or why it refused its input.
pub type Attempt = std::result::Result<Vec<u8>, String>;

pub fn find_clang() -> dovetail_model::Result<Clang> {
    Clang::find("CUDA C++", OLDEST_CLANG)
}

pub struct Session {
    pub options: Options,
    pub clang: Clang,
    pub toolkit: Toolkit,
    /// For a script, the folder of the source. Tools run there, within limits and in silence.
    pub script_folder: Option<PathBuf>,
    scratch: TempDir,
    files: Cell<u32>,
}

impl Session {
    pub fn new(options: Options, runtime: Option<Runtime>) -> Result<Session> {
        let clang = find_clang()?;
        let parent = std::path::absolute(std::env::temp_dir()).unwrap_or_default();
        let scratch = tempfile::tempdir_in(&parent).map_err(|e| BuildError::writing(&parent, e))?;
        let toolkit = Toolkit::install(runtime, scratch.path())?;
        Ok(Session { options, clang, toolkit, script_folder: None, scratch, files: Cell::new(0) })
    }

    /// A new path in the scratch folder that ends with `name`.
    pub fn scratch_path(&self, name: &str) -> String {
        let number = self.files.replace(self.files.get() + 1);
        self.scratch.path().join(format!("{number}-{name}")).to_string_lossy().into_owned()
    }

    pub fn scratch_file(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let path = self.scratch_path(name);
        std::fs::write(&path, bytes).map_err(|cause| BuildError::writing(path.as_ref(), cause))?;
        Ok(path)
    }

    /// The folder from which the tools' relative paths start.
    pub fn folder(&self) -> &Path {
        self.script_folder.as_deref().unwrap_or(Path::new("."))
    }

    /// The macros and the folders of headers that every source file gets.
    pub fn preprocessor_flags(&self) -> Vec<String> {
        let (major, minor) = RELEASE;
        let mut flags = vec![
            "-D__NVCC__".to_owned(),
            "-D__DOVETAIL__".to_owned(),
            format!("-D__CUDACC_VER_MAJOR__={major}"),
            format!("-D__CUDACC_VER_MINOR__={minor}"),
            "-D__CUDACC_VER_BUILD__=0".to_owned(),
        ];
        flags.extend_from_slice(&self.options.preprocessor);
        flags.extend(["-isystem".to_owned(), self.toolkit.path("include")]);
        flags.extend(["-idirafter".to_owned(), self.toolkit.path("include/fallback")]);
        flags
    }

    pub fn warn(&self, message: &str) {
        if !self.options.quiet && self.script_folder.is_none() {
            writeln!(std::io::stderr(), "warning: {message}").ok();
        }
    }

    /// Shows a setting or a command as `nvcc -v` does, which `configure` scripts read.
    pub fn show(&self, line: &str) {
        if self.script_folder.is_none() && (self.options.verbose || self.options.dry) {
            writeln!(std::io::stderr(), "#$ {line}").ok();
        }
    }

    /// Runs a tool on `file`, and passes its warnings on.
    pub fn run(&self, command: &mut Command, file: &str) -> Result<Attempt> {
        let program = PathBuf::from(command.get_program());
        let broken = |cause: String| BuildError::BrokenTool { program: program.clone(), cause };
        command.stdin(Stdio::null()).current_dir(self.folder()).env_remove("CCC_OVERRIDE_OPTIONS");
        if self.script_folder.is_some() {
            return match tools::output(command) {
                Ok(output) => Ok(Ok(output)),
                Err(Failure::Refused(messages)) => Ok(Err(messages)),
                Err(Failure::Limit(limit)) => {
                    Err(BuildError::Limit { file: file.to_owned(), limit })
                }
                Err(Failure::System(cause)) => Err(broken(cause)),
            };
        }
        let arguments = command.get_args().map(|word| quoted(&word.to_string_lossy()));
        self.show(&format!("{} {}", program.display(), arguments.collect::<Vec<_>>().join(" ")));
        if self.options.dry {
            return Ok(Ok(Vec::new()));
        }
        let output = command.output().map_err(|cause| broken(cause.to_string()))?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let messages = messages.split("PLEASE submit").next().unwrap_or_default();
        match output.status.code() {
            Some(0) => drop(std::io::stderr().write_all(&output.stderr)),
            Some(_) if !output.stderr.is_empty() => return Ok(Err(messages.to_owned())),
            _ => return Err(broken(format!("it ended with {}\n{messages}", output.status))),
        }
        Ok(Ok(output.stdout))
    }
}

/// `word` for a shell. Files and folders always get quotes, as from nvcc.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=+,./:".contains(c);
    if word.starts_with('-') && !word.starts_with("-L") && word.chars().all(is_plain) {
        return word.to_owned();
    }
    let escaped =
        word.chars().flat_map(|c| "\"$`\\".contains(c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", escaped.collect::<String>())
}
