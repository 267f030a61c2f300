//! Links units that were compiled apart. `clang` does that, since `llvm-link` may not be installed.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use dovetail_ir::BuildFlags;
use sha2::{Digest, Sha256};

use super::build::Build;
use super::error::{BuildError, Result};
use super::llvm::{exported, readable};
use super::options::Options;
use super::process::{self, Failure};
use super::toolchain::Toolchain;

/// They compile an empty file, into which the units go.
const LINKER_FLAGS: &str = "-target spir64 -x cl -cl-no-stdinc -O0 -Xclang -disable-llvm-passes \
    -fno-discard-value-names -fno-color-diagnostics -fno-crash-diagnostics -w -S -emit-llvm -o - -";
/// The translator refuses a module that states these twice, with different versions.
const VERSIONS: &[&str] = &["!opencl.ocl.version", "!opencl.spir.version", "!spirv."];

/// The first pointer in a text decides whether all are typed. Without one they would be opaque,
/// which a compiler with typed pointers cannot link.
const TYPED_POINTER: &str = "%dovetail.pointer = type { i8* }";

pub struct Linking<'a> {
    tools: &'a Toolchain,
    units: Vec<Build<'a>>,
    flags: BuildFlags,
}

impl<'a> Linking<'a> {
    pub fn new(tools: &'a Toolchain, units: Vec<Build<'a>>, options: &str) -> Result<Linking<'a>> {
        if units.is_empty() {
            return Err(BuildError::Unlinkable("it has no units".to_owned()));
        }
        let for_libraries = ["-create-library", "-enable-link-options"];
        let options =
            for_libraries.iter().fold(options.to_owned(), |rest, it| rest.replace(it, ""));
        let given = Options::parse(&options)?.flags;
        let each = || units.iter().map(|unit| unit.options.flags);
        let flags = BuildFlags {
            debug: given.debug || each().any(|flags| flags.debug),
            uniform_groups: each().all(|flags| flags.uniform_groups),
            relaxed_maths: given.relaxed_maths || each().all(|flags| flags.relaxed_maths),
            cuda: false,
        };
        Ok(Linking { tools, units, flags })
    }

    /// A hash of all that the module depends on.
    pub fn key(&self) -> Result<String> {
        let keys = self.units.iter().map(Build::key).collect::<Result<Vec<_>>>()?;
        Ok(hex::encode(Sha256::digest(format!("{LINKER_FLAGS} {:?} {keys:?}", self.flags))))
    }

    pub fn run(&self) -> Result<Vec<u8>> {
        let texts = self.units.iter().map(|unit| unit.llvm_text().map(readable));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let definers = self.definers(&texts)?;
        let (first, mut command) = (&self.units[0], Command::new(&self.tools.clang));
        let version = self.units.iter().map(|unit| unit.options.version).max().unwrap_or_default();
        command.args(LINKER_FLAGS.split_whitespace()).arg(Options::language(version));
        command.stdin(Stdio::null()).env_remove("CCC_OVERRIDE_OPTIONS");
        for (index, (unit, text)) in self.units.iter().zip(&texts).enumerate() {
            let lines = text.lines().filter(|line| !VERSIONS.iter().any(|it| line.starts_with(it)));
            let own = |line: &str| match exported(line) {
                Some(name) if definers[name] != index => line
                    .replacen("define dso_local ", "define ", 1)
                    .replacen("define ", "define internal ", 1),
                _ => line.to_owned(),
            };
            let lines = lines.chain((self.tools.version <= 16).then_some(TYPED_POINTER));
            let bitcode = unit.assemble(&lines.map(own).collect::<Vec<_>>().join("\n"))?;
            command.args(["-Xclang", "-mlink-bitcode-file", "-Xclang"]);
            command.arg(first.scratch_file(&format!("unit-{index}"), &bitcode)?);
        }
        match process::output(&mut command) {
            Ok(text) => first.translate(&String::from_utf8_lossy(&text), self.flags),
            Err(Failure::Refused(message)) => Err(BuildError::Unlinkable(message)),
            Err(failure) => Err(first.error(&self.tools.clang, failure)),
        }
    }

    /// The unit whose definition of each function the others call. A unit's `inline` functions are
    /// compiled as ordinary ones, so several may define the same, and then each keeps its own.
    fn definers<'t>(&self, texts: &'t [String]) -> Result<BTreeMap<&'t str, usize>> {
        let mut definers = BTreeMap::<&str, Vec<usize>>::new();
        for (index, text) in texts.iter().enumerate() {
            text.lines()
                .filter_map(exported)
                .for_each(|it| definers.entry(it).or_default().push(index));
        }
        let mut strict_texts = BTreeMap::new();
        for (name, units) in definers.iter_mut().filter(|(_, units)| units.len() > 1) {
            let is_external = |unit: &usize| {
                let text =
                    strict_texts.entry(*unit).or_insert_with(|| self.units[*unit].strict_text());
                text.iter().flat_map(|text| text.lines()).any(|line| exported(line) == Some(name))
            };
            match units.iter().copied().filter(is_external).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => units[0] = only,
                [first, second, ..] => {
                    let [first, second] = [first, second].map(|it| self.units[it].source.display());
                    let cause = format!("both {first} and {second} define `{name}`");
                    return Err(BuildError::Unlinkable(cause));
                }
            }
        }
        Ok(definers.into_iter().map(|(name, units)| (name, units[0])).collect())
    }
}
