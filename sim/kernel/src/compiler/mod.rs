//! OpenCL C to SPIR-V, by `clang` and `llvm-spirv`.

mod cache;
mod options;
mod toolchain;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use dovetail_model::{Error, Result};
use sha2::{Digest, Sha256};

use cache::Cache;
pub use options::Options;
pub use options::join_options;
use toolchain::Toolchain;

const MAX_SOURCE_BYTES: u64 = 64 << 20;
const MAX_DURATION: Duration = Duration::from_secs(120);
const MAX_MESSAGE_LINES: usize = 60;

/// Higher optimisation breaks the translator, and plain `inline` functions would lose their bodies.
const CLANG_FLAGS: &str = "-target spir64 -x cl -O0 -Xclang -disable-O0-optnone -fgnu89-inline \
    -gline-tables-only -fdebug-compilation-dir=. -cl-kernel-arg-info -fno-discard-value-names \
    -fno-color-diagnostics -fno-crash-diagnostics";
const TRANSLATOR_FLAGS: &str = "--spirv-mem2reg --spirv-max-version=1.2 --preserve-ocl-kernel-arg-type-metadata-through-string";

/// Before version 19 the translator crashes on a comparing exchange of floats, so these macros make
/// every such exchange one of integers.
const EXCHANGE_MACROS: &str = "-D__EXCHANGE_AS(T,p,e,d)=(atomic_compare_exchange_strong)\
    ((volatile\tatomic_##T*)(p),(T*)(e),*(T*)&(__typeof__(+*(e))){d}) \
    -D__EXCHANGE(p,e,d,...)=__builtin_choose_expr\
    (sizeof(*(e))==4,__EXCHANGE_AS(int,p,e,d),__EXCHANGE_AS(long,p,e,d)) \
    -Datomic_compare_exchange_strong(...)=__EXCHANGE(__VA_ARGS__) \
    -Datomic_compare_exchange_weak(...)=__EXCHANGE(__VA_ARGS__) \
    -Datomic_compare_exchange_strong_explicit(...)=__EXCHANGE(__VA_ARGS__) \
    -Datomic_compare_exchange_weak_explicit(...)=__EXCHANGE(__VA_ARGS__)";

/// Compiles the file `source` to SPIR-V with [`Compiler::find`].
pub fn compile(source: &Path, options: &str) -> Result<Vec<u8>> {
    Options::parse(options)?;
    read_source(source)?;
    Compiler::find()?.compile(source, options)
}

/// A matching pair of `clang` and `llvm-spirv`, and a disk cache of what they have compiled.
#[derive(Clone, Debug)]
pub struct Compiler {
    tools: Toolchain,
    cache: Option<Cache>,
}

impl Compiler {
    /// The newest pair on `PATH`, or the version that `DOVETAIL_LLVM` names, with a cache of 256 MiB
    /// in the user's cache folder. Without a pair, the error says how to install one.
    pub fn find() -> Result<Compiler> {
        let wanted = std::env::var("DOVETAIL_LLVM").ok().filter(|text| !text.is_empty());
        let refusal = |_| Error::input("DOVETAIL_LLVM must be a major version of LLVM, such as 19");
        let version = wanted.map(|text| text.trim().parse().map_err(refusal)).transpose()?;
        let compiler = Compiler::search(&std::env::var_os("PATH").unwrap_or_default(), version)?;
        Ok(match dirs::cache_dir() {
            Some(folder) => compiler.with_cache(folder.join("dovetail/programs"), 256 << 20),
            None => compiler,
        })
    }

    /// The newest pair, or that of `version`, in folders listed as in `PATH`. It has no cache.
    pub fn search(folders: &std::ffi::OsStr, version: Option<u32>) -> Result<Compiler> {
        Ok(Compiler { tools: Toolchain::search(folders, version)?, cache: None })
    }

    /// The same compilers, with a cache in `folder` that keeps the most recently used `bytes`.
    pub fn with_cache(self, folder: PathBuf, bytes: u64) -> Compiler {
        Compiler { cache: Some(Cache { folder, bytes }), ..self }
    }

    /// The major version of LLVM.
    pub fn version(&self) -> u32 {
        self.tools.version
    }

    /// The paths of `clang` and `llvm-spirv`.
    pub fn programs(&self) -> [&Path; 2] {
        [&self.tools.clang, &self.tools.translator]
    }

    /// Where compiled programs are kept.
    pub fn cache_folder(&self) -> Option<&Path> {
        self.cache.as_ref().map(|cache| cache.folder.as_path())
    }

    /// Compiles the file `source` to SPIR-V. `options` are those of `clBuildProgram`; a relative
    /// `-I` starts from the source's folder.
    pub fn compile(&self, source: &Path, options: &str) -> Result<Vec<u8>> {
        let build = Build { tools: &self.tools, source, options: Options::parse(options)? };
        let Some(cache) = &self.cache else {
            read_source(source)?;
            return build.run();
        };
        let key = build.key()?;
        if let Some(module) = cache.load(&key) {
            return Ok(module);
        }
        let module = build.run()?;
        // A file that was saved during the build must not be stored under its old contents.
        if build.key()? == key {
            cache.store(&key, &module);
        }
        Ok(module)
    }
}

struct Build<'a> {
    tools: &'a Toolchain,
    source: &'a Path,
    options: Options,
}

impl Build<'_> {
    /// `clang` runs in the source's folder, so that the module names the file and no path.
    fn clang(&self) -> Result<Command> {
        let name = self.source.file_name().unwrap_or_default();
        if name.as_encoded_bytes().starts_with(b"@") {
            let cause = "clang takes a name that starts with `@` for a file of options; rename it";
            return Err(Error::reading(self.source, cause));
        }
        let mut command = Command::new(&self.tools.clang);
        command.args(CLANG_FLAGS.split_whitespace()).args(&self.options.arguments);
        if self.tools.version < 19 && self.options.version >= 200 {
            command.args(EXCHANGE_MACROS.split(' '));
        }
        command.current_dir(Path::new(".").join(self.source.parent().unwrap_or(self.source)));
        command.arg(Path::new(".").join(name));
        for variable in ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
            command.env_remove(variable);
        }
        Ok(command)
    }

    /// A hash of all that the module depends on. The preprocessor stands for the headers, since
    /// which file an `#include` finds can change without any file changing.
    fn key(&self) -> Result<String> {
        let source = read_source(self.source)?;
        let mut hash = Sha256::new();
        let settings = (self.tools.identity(), &self.options, self.source.file_name());
        hash.update(format!(
            "{CLANG_FLAGS} {EXCHANGE_MACROS} {TRANSLATOR_FLAGS} {settings:?} {}",
            source.len()
        ));
        hash.update(&source);
        let text = format!("{} {:?}", String::from_utf8_lossy(&source), self.options);
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let outside = ["include", "import", "embed", "__DATE__", "__TIME", "??/"];
        if outside.iter().any(|word| text.contains(word)) {
            hash.update(self.output_of(self.clang()?.arg("-E"), "does not compile")?);
        }
        Ok(hex::encode(hash.finalize()))
    }

    fn run(&self) -> Result<Vec<u8>> {
        let bitcode =
            self.output_of(self.clang()?.args(["-c", "-emit-llvm"]), "does not compile")?;
        let input = tempfile::NamedTempFile::new().map_err(scratch_failure)?;
        fs::write(&input, bitcode).map_err(scratch_failure)?;
        let mut translator = Command::new(&self.tools.translator);
        translator.args(TRANSLATOR_FLAGS.split_whitespace()).arg(input.path());
        translator.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let module = self.output_of(&mut translator, "uses what llvm-spirv cannot translate")?;
        crate::spirv::with_build_flags(&module, self.options.flags)
    }

    /// What `command` writes to `-o`. If it fails, the error says that the source `fails`.
    fn output_of(&self, command: &mut Command, fails: &str) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir().map_err(scratch_failure)?;
        let (output, log) = (folder.path().join("output"), folder.path().join("log"));
        command.arg("-o").arg(&output).stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(File::create(&log).map_err(scratch_failure)?);
        let program = Path::new(command.get_program()).display().to_string();
        let failure = |cause| Error::System(format!("cannot run {program}: {cause}"));
        let (mut child, started) = (command.spawn().map_err(failure)?, Instant::now());
        let status = loop {
            match child.try_wait().map_err(failure)? {
                Some(status) => break status,
                None if started.elapsed() < MAX_DURATION => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                None => {
                    child.kill().and_then(|()| child.wait()).map_err(failure)?;
                    let source = self.source.display();
                    return Err(Error::input(format!(
                        "compiling {source} is past the limit of 120 s"
                    )));
                }
            }
        };
        if status.success() {
            return fs::read(output).map_err(scratch_failure);
        }
        let log = fs::read(log).map_err(scratch_failure)?;
        let log = String::from_utf8_lossy(&log);
        let lines = log.lines().take_while(|line| !line.starts_with("PLEASE submit"));
        let lines: Vec<_> =
            lines.take(MAX_MESSAGE_LINES).map(|l| l.trim_start_matches("./")).collect();
        let message = format!("{} {fails}:\n{}", self.source.display(), lines.join("\n"));
        Err(if log.contains("No space left") {
            Error::System(message)
        } else {
            Error::Input(message)
        })
    }
}

fn scratch_failure(cause: std::io::Error) -> Error {
    Error::writing(&std::env::temp_dir(), cause)
}

fn read_source(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|f| f.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::reading(path, cause))? as u64 > MAX_SOURCE_BYTES {
        return Err(Error::reading(path, "it is past the limit of 64 MiB"));
    }
    Ok(bytes)
}
