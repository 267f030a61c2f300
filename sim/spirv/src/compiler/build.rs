//! One compilation: `clang`, the rewriting of its output, the translator, and the check of that.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dovetail_ir::BuildFlags;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::error::{BuildError, Result};
use super::options::Options;
use super::process::{self, Failure, Output};
use super::toolchain::Toolchain;
use super::{check, llvm};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Higher optimisation breaks the translator, and plain `inline` functions would lose their bodies.
const CLANG_FLAGS: &str = "-target spir64 -x cl -O0 -Xclang -disable-O0-optnone -fgnu89-inline \
    -gline-tables-only -fdebug-compilation-dir=. -cl-kernel-arg-info -fno-discard-value-names \
    -fno-color-diagnostics -fno-crash-diagnostics";
const TRANSLATOR_FLAGS: &str = "--spirv-mem2reg --spirv-max-version=1.2 \
    --spirv-ext=+SPV_INTEL_arbitrary_precision_integers \
    --preserve-ocl-kernel-arg-type-metadata-through-string";
const ASSEMBLER_FLAGS: &str = "-target spir64 -x ir -O0 -Xclang -disable-llvm-passes -c -emit-llvm";
const PRELUDE: &str = include_str!("prelude.h");
const PRELUDE_FILE: &str = "dovetail-prelude.h";
/// Switches of the prelude.
const KEEP_INLINE: &str = "-D__DOVETAIL_KEEP_INLINE";
const DECLARE_ALL: &str = "-D__DOVETAIL_DECLARE_ALL";
/// Part of the cache's key. Raise it whenever [`llvm::rewrite`] changes what it makes.
const REVISION: u32 = 4;

/// LLVM IR, or the messages of `clang`.
type Attempt = std::result::Result<String, String>;

pub struct Build<'a> {
    tools: &'a Toolchain,
    pub source: &'a Path,
    pub options: Options,
    /// Made on first use, since what comes from the cache needs none.
    scratch: OnceCell<std::io::Result<TempDir>>,
}

impl<'a> Build<'a> {
    pub fn new(tools: &'a Toolchain, source: &'a Path, options: Options) -> Build<'a> {
        Build { tools, source, options, scratch: OnceCell::new() }
    }

    /// Writes `bytes` to a file in the scratch folder, and gives its path.
    pub fn scratch_file(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder =
            self.scratch.get_or_init(tempfile::tempdir).as_ref().map_err(BuildError::scratch)?;
        let path = std::path::absolute(folder.path().join(name)).map_err(BuildError::scratch)?;
        fs::write(&path, bytes).map_err(BuildError::scratch)?;
        Ok(path)
    }

    /// `clang` runs in the source's folder, so that the module names the file and no path.
    fn clang(&self) -> Result<Command> {
        let name = self.source.file_name().unwrap_or_default();
        if name.as_encoded_bytes().starts_with(b"@") {
            let cause = "clang takes a name that starts with `@` for a file of options; rename it";
            return Err(BuildError::unreadable(self.source, cause));
        }
        let mut command = Command::new(&self.tools.clang);
        command.args(CLANG_FLAGS.split_whitespace()).args(&self.options.arguments);
        let prelude = [PRELUDE, &self.options.late_macros].concat();
        command.arg("-include").arg(self.scratch_file(PRELUDE_FILE, prelude.as_bytes())?);
        command.args(["-o", "-"]).stdin(Stdio::null());
        command.current_dir(Path::new(".").join(self.source.parent().unwrap_or(self.source)));
        command.arg(Path::new(".").join(name));
        for variable in ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
            command.env_remove(variable);
        }
        Ok(command)
    }

    /// A hash of all that the module depends on. The preprocessor stands for the headers, since
    /// which file an `#include` finds can change without any file changing.
    pub fn key(&self) -> Result<String> {
        let source = read_source(self.source)?;
        let mut hash = Sha256::new();
        let settings = (self.tools.identity(), &self.options, self.source.file_name());
        hash.update(format!(
            "{REVISION} {CLANG_FLAGS} {PRELUDE} {TRANSLATOR_FLAGS} {settings:?} {}",
            source.len()
        ));
        hash.update(&source);
        let text = format!("{} {:?}", String::from_utf8_lossy(&source), self.options);
        let text = text.replace("\\\r\n", "").replace("\\\n", "");
        let outside = ["include", "import", "embed", "__DATE__", "__TIME", "??/"];
        if !self.is_spirv() && outside.iter().any(|word| text.contains(word)) {
            let text = process::output(self.clang()?.arg("-E"));
            let text = text.map_err(|failure| self.error(&self.tools.clang, failure))?;
            // The prelude has another path each time.
            let is_prelude = |line: &&[u8]| {
                line.starts_with(b"# ") && String::from_utf8_lossy(line).contains(PRELUDE_FILE)
            };
            let lines = text.split_inclusive(|byte| *byte == b'\n');
            lines.filter(|line| !is_prelude(line)).for_each(|line| hash.update(line));
        }
        Ok(hex::encode(hash.finalize()))
    }

    pub fn run(&self) -> Result<Vec<u8>> {
        self.translate(&self.llvm_text()?, self.options.flags)
    }

    fn is_spirv(&self) -> bool {
        self.source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
    }

    /// The bitcode of the LLVM IR in `text`.
    pub fn assemble(&self, text: &str) -> Result<Vec<u8>> {
        let bitcode = self.filter(&self.tools.clang, ASSEMBLER_FLAGS, text.as_bytes())?;
        bitcode.map_err(|failure| self.error(&self.tools.clang, failure))
    }

    /// The SPIR-V of the LLVM IR in `text`.
    pub fn translate(&self, text: &str, flags: BuildFlags) -> Result<Vec<u8>> {
        let (translator, rewritten) = (&self.tools.translator, llvm::rewrite(text));
        let bitcode = self.assemble(&rewritten.text)?;
        let module = self.filter(translator, TRANSLATOR_FLAGS, &bitcode)?;
        let module = module.map_err(|failure| self.error(translator, failure))?;
        check::compare(&rewritten.functions, &crate::reader::outline(&module)?).map_err(
            |loss| BuildError::Mistranslated {
                translator: translator.clone(),
                file: self.source.into(),
                loss,
            },
        )?;
        Ok(crate::reader::with_build_flags(&module, flags, rewritten.empty_length)?)
    }

    /// The source as LLVM IR in which, as in C99, `inline` alone defines nothing for other units.
    pub fn strict_text(&self) -> Option<String> {
        let flags = ["-S", "-emit-llvm", "-fno-gnu89-inline"];
        let text = process::output(self.clang().ok().filter(|_| !self.is_spirv())?.args(flags));
        Some(String::from_utf8_lossy(&text.ok()?).into_owned())
    }

    fn text_of_spirv(&self) -> Result<String> {
        let Toolchain { clang, translator, .. } = self.tools;
        // In this direction the translator reads no standard input.
        let module = self.scratch_file("input.spv", &read_source(self.source)?)?;
        let mut command = Command::new(translator);
        let bitcode =
            process::output(command.args(["-r", "-o", "-"]).arg(module).stdin(Stdio::null()));
        let bitcode = bitcode.map_err(|failure| self.error(translator, failure))?;
        let text = self.filter(clang, &format!("{ASSEMBLER_FLAGS} -S"), &bitcode)?;
        Ok(String::from_utf8_lossy(&text.map_err(|failure| self.error(clang, failure))?)
            .into_owned())
    }

    /// The source as LLVM IR.
    pub fn llvm_text(&self) -> Result<String> {
        if self.is_spirv() {
            return self.text_of_spirv();
        }
        let emit = |switches: &[&str]| match process::output(
            self.clang()?.args(["-S", "-emit-llvm"]).args(switches),
        ) {
            Ok(text) => Ok(Ok(String::from_utf8_lossy(&text).into_owned())),
            Err(Failure::Refused(message)) => Ok(Err(message)),
            Err(failure) => Err(self.error(&self.tools.clang, failure)),
        };
        // A function hides the built-ins of its name unless they are all declared, which is slow.
        let mut attempts = vec![emit(&[KEEP_INLINE])?];
        if attempts[0].as_ref().ok().is_none_or(|text| llvm::defines_built_in(text)) {
            attempts.insert(0, emit(&[KEEP_INLINE, DECLARE_ALL])?);
        }
        // GNU C lets a second definition replace one that is `extern inline`.
        if attempts.iter().all(Attempt::is_err) {
            attempts.insert(0, emit(&[])?);
        }
        let errors = |it: &Attempt| it.as_ref().err().map(|it| it.matches("error:").count());
        let best = attempts.into_iter().min_by_key(errors).expect("there is an attempt");
        best.map_err(|message| self.error(&self.tools.clang, Failure::Refused(message)))
    }

    /// What `program` makes of `input`.
    fn filter(&self, program: &Path, flags: &str, input: &[u8]) -> Result<Output> {
        let input = File::open(self.scratch_file("input", input)?).map_err(BuildError::scratch)?;
        let mut command = Command::new(program);
        command.args(flags.split_whitespace()).args(["-", "-o", "-"]).stdin(input);
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").env_remove("CCC_OVERRIDE_OPTIONS");
        Ok(process::output(&mut command))
    }

    /// Whose fault it is that `program` failed. It is not the source's if an empty kernel fails too.
    pub fn error(&self, program: &Path, failure: Failure) -> BuildError {
        let file = self.source.to_owned();
        let broken = |cause: String| BuildError::BrokenCompiler {
            program: program.into(),
            cause: cause.trim_end().into(),
        };
        let message = match failure {
            Failure::Refused(message) => message,
            Failure::System(cause) => return broken(cause),
            Failure::Limit(limit) => {
                return BuildError::Limit { file, limit };
            }
        };
        let is_clang = program == self.tools.clang;
        let flags = format!("{CLANG_FLAGS} -c -emit-llvm");
        let control = match self.filter(&self.tools.clang, &flags, b"kernel void k(uint n) {}") {
            Ok(Ok(bitcode)) if !is_clang => self.filter(program, TRANSLATOR_FLAGS, &bitcode),
            other => other,
        };
        match control {
            Err(error) => error,
            Ok(Err(_)) => broken(format!("it fails even on an empty kernel\n{message}")),
            Ok(Ok(_)) if is_clang => BuildError::Invalid { file, message },
            Ok(Ok(_)) => BuildError::Untranslatable { file, message },
        }
    }
}

pub fn read_source(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|f| f.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| BuildError::unreadable(path, cause))? as u64 > MAX_SOURCE_BYTES {
        return Err(BuildError::unreadable(path, "it is past the limit of 64 MiB"));
    }
    Ok(bytes)
}
