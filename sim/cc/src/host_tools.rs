//! The host's own tools: the compiler of C and C++ files, the linker and the archiver.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{BuildError, Result};
use crate::libraries;
use crate::options::{Language, as_path};
use crate::session::Session;

/// Old programs rely on what compilers have since made errors.
const OLD_C: &str = "-x c -std=gnu17 -fcommon -Wno-error=implicit-function-declaration \
    -Wno-error=implicit-int -Wno-error=int-conversion -Wno-error=incompatible-pointer-types \
    -Wno-error=return-type";
const OLD_CPP: &str = "-x c++ -fpermissive -Wno-narrowing -Wno-register";
const SYSTEM_LIBRARIES: [&str; 5] = ["-lstdc++", "-lm", "-lpthread", "-ldl", "-lrt"];

pub struct HostTools<'a> {
    session: &'a Session,
    compiler: PathBuf,
}

impl<'a> HostTools<'a> {
    /// The compiler is that of `-ccbin`, or g++ as under nvcc, or else clang.
    pub fn new(session: &'a Session) -> HostTools<'a> {
        let named = session.options.host_compiler.as_deref().and_then(|name| {
            let within = |program| which::which(Path::new(name).join(program)).ok();
            let found = which::which(name).ok().or_else(|| within("g++")).or_else(|| within("gcc"));
            if found.is_none() {
                session.warn(&format!(
                    "-ccbin names {name}, which is not there; the usual compiler is used"
                ));
            }
            found
        });
        let compiler = named.or_else(|| which::which("g++").ok());
        HostTools { session, compiler: compiler.unwrap_or_else(|| session.clang.path.clone()) }
    }

    /// Compiles a C or C++ file, and gives what the compiler printed. `flags` say how far, and
    /// where to.
    pub fn compile(&self, file: &str, language: Language, flags: &[String]) -> Result<Vec<u8>> {
        let (options, is_c) = (&self.session.options, language == Language::C);
        let mut command = Command::new(&self.compiler);
        command.args(if is_c { OLD_C } else { OLD_CPP }.split_whitespace());
        command.args(options.standard.filter(|_| !is_c).map(|year| format!("-std=gnu++{year}")));
        let suits = |flag: &&String| !flag.starts_with("-std=") || flag.contains("++") != is_c;
        command.args(self.session.preprocessor_flags()).args(options.host.iter().filter(suits));
        command.args(options.quiet.then_some("-w")).args(flags).arg(as_path(file));
        self.session.run(&mut command, file)?.map_err(|messages| BuildError::Invalid {
            file: file.to_owned(),
            message: libraries::explained(&messages),
        })
    }

    pub fn link(&self, objects: &[String], output: &str) -> Result<()> {
        let (options, folder) = (&self.session.options, self.session.toolkit.path("lib64"));
        let mut command = Command::new(&self.compiler);
        command.args(options.shared.then_some("-shared")).args(["-o", output]).args(objects);
        command.args(&options.host).args(&options.linker);
        // Ours comes first, so that no `-lcudart` finds NVIDIA's.
        let folders = [&folder].into_iter().chain(&options.library_folders);
        command.args(folders.map(|folder| format!("-L{}", as_path(folder))));
        let mut missing = Vec::new();
        // A Makefile often names a library that the program does not call.
        for name in &options.libraries {
            let is_own = |folder: &String| Path::new(folder).join(format!("lib{name}.a")).exists();
            match libraries::advice(name) {
                // Our cutil.h needs no library.
                Some(_)
                    if name.starts_with("cutil") && !options.library_folders.iter().any(is_own) => {
                }
                Some(advice) if !options.library_folders.iter().any(is_own) => missing.push(advice),
                _ => drop(command.arg(format!("-l{name}"))),
            }
        }
        command
            .args(["-lcudart", "-Xlinker", "-rpath", "-Xlinker", &folder])
            .args(SYSTEM_LIBRARIES);
        let linked = self.session.run(&mut command, output)?;
        linked.map_err(|messages| {
            let device = "A name that ends in `.device` is of device code that no object defines.";
            let hint = messages.contains(".device").then(|| device.to_owned());
            let lines =
                [messages.trim_end().to_owned()].into_iter().chain(missing.clone()).chain(hint);
            BuildError::Unlinked {
                file: output.to_owned(),
                message: lines.collect::<Vec<_>>().join("\n"),
            }
        })?;
        missing
            .iter()
            .for_each(|advice| self.session.warn(&format!("-l{advice} It was left out.")));
        Ok(())
    }

    pub fn archive(&self, objects: &[String], output: &str) -> Result<()> {
        // `ar` adds to an archive that is there.
        let new = self.session.scratch_path("library.a");
        let archived =
            self.session.run(Command::new("ar").args(["qcs", &new]).args(objects), output)?;
        archived.map_err(|message| BuildError::Unlinked { file: output.to_owned(), message })?;
        if !self.session.options.dry {
            std::fs::copy(&new, output)
                .map_err(|cause| BuildError::writing(output.as_ref(), cause))?;
        }
        Ok(())
    }
}
