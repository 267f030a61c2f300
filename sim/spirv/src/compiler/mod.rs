//! OpenCL C to SPIR-V, by `clang` and `llvm-spirv`.

mod build;
mod built_ins;
mod cache;
mod check;
mod error;
mod link;
mod llvm;
mod options;
mod process;
mod reinterpret;
mod toolchain;

use std::path::{Path, PathBuf};

use dovetail_model::Result;

use build::{Build, read_source};
use cache::Cache;
pub use options::{Options, directives, join_options};
use toolchain::Toolchain;

/// Finding, running and caching a compiler, whatever the language.
pub mod tools {
    pub use super::cache::Cache;
    pub use super::process::{Failure, output};
    pub use super::toolchain::Clang;
}

/// Compiles the file `source` to SPIR-V with [`Compiler::find`].
pub fn compile(source: &Path, options: &str) -> Result<Vec<u8>> {
    Options::parse(options)?;
    read_source(source)?;
    Compiler::find()?.compile(source, options)
}

/// A source file that is compiled apart from the others of its program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    /// OpenCL C, or SPIR-V if its name ends in `.spv`.
    pub source: PathBuf,
    /// As for `clCompileProgram`.
    pub options: String,
}

/// [`Compiler::link`] with [`Compiler::find`].
pub fn link(units: &[Unit], options: &str) -> Result<Vec<u8>> {
    Compiler::find()?.link(units, options)
}

/// Tells whether `unit` compiles. It may use what other units define.
pub fn check_unit(unit: &Unit) -> Result<()> {
    let compiler = Compiler::find()?;
    read_source(&unit.source)?;
    Build::new(&compiler.tools, &unit.source, Options::parse(&unit.options)?).llvm_text()?;
    Ok(())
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
        let version = toolchain::wanted_version()?;
        let compiler = Compiler::search(&std::env::var_os("PATH").unwrap_or_default(), version)?;
        Ok(Compiler { cache: Cache::of_user(), ..compiler })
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
        let build = Build::new(&self.tools, source, Options::parse(options)?);
        read_source(source)?;
        self.cached(&|| build.key(), &|| build.run())
    }

    /// Compiles each of `units` with its own macros and static names, and links them. `options` are
    /// those of `clLinkProgram`.
    pub fn link(&self, units: &[Unit], options: &str) -> Result<Vec<u8>> {
        let mut builds = Vec::new();
        for Unit { source, options } in units {
            read_source(source)?;
            builds.push(Build::new(&self.tools, source, Options::parse(options)?));
        }
        let linking = link::Linking::new(&self.tools, builds, options)?;
        self.cached(&|| linking.key(), &|| linking.run())
    }

    fn cached(
        &self,
        key_now: &dyn Fn() -> error::Result<String>,
        run: &dyn Fn() -> error::Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let Some(cache) = &self.cache else { return Ok(run()?) };
        let key = key_now()?;
        if let Some(module) = cache.load(&key) {
            return Ok(module);
        }
        let module = run()?;
        // A file that was saved during the build must not be stored under its old contents.
        if key_now()? == key {
            cache.store(&key, &module);
        }
        Ok(module)
    }
}
