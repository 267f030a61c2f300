//! Compiling one CUDA file: clang runs once for the device and once for the host.

use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::device_code::{self, CLANG_ARCHITECTURE};
use crate::error::{BuildError, Result};
use crate::options::{self, as_path};
use crate::repairs::Repairs;
use crate::session::Session;
use crate::{device_ir, host_code, libraries};

/// The SDK's version chooses the calls that a launch becomes. The last flags keep clang from making
/// anything of missing returns and values, and of casts between pointers, which nvcc lets pass.
const BOTH_HALVES: &str = "\
    -x cuda -nocudainc -nocudalib -Xclang -target-sdk-version=11.5 -D__CUDACC__ \
    -D__CUDACC_EXTENDED_LAMBDA__ -D__CUDACC_RELAXED_CONSTEXPR__ -include dovetail/prelude.h \
    -ferror-limit=100 -fno-color-diagnostics -fno-crash-diagnostics -fno-strict-return \
    -fno-strict-aliasing -Xclang -no-enable-noundef-analysis";
/// Errors in clang that nvcc and gcc accept, and warnings that neither gives.
const ACCEPTED: &str = "\
    c++11-narrowing register dynamic-exception-spec reserved-user-defined-literal \
    address-of-temporary non-pod-varargs return-type enum-constexpr-conversion invalid-constexpr \
    missing-template-arg-list-after-template-kw unknown-warning-option \
    unused-command-line-argument writable-strings deprecated vla-cxx-extension parentheses \
    dangling-else unused-value switch comment format-security cuda-compat ignored-attributes \
    pass-failed unknown-pragmas implicit-const-int-float-conversion c++14-extensions \
    c++17-extensions c++20-extensions macro-redefined delayed-template-parsing-in-cxx20 \
    absolute-value unknown-cuda-version";
/// With `errno`, `__builtin_sin` is a call of the headers' `sin`, and not an instruction that PTX
/// lacks.
const DEVICE_HALF: &str = "--cuda-device-only --cuda-feature=+ptx75 -O3 -fmath-errno -w \
    -gline-tables-only -fdebug-compilation-dir=. -U__CUDA_ARCH__";
const BACK_END: &str = "-cc1 -triple nvptx64-nvidia-cuda -target-cpu sm_80 -target-feature +ptx75 \
    -O3 -disable-llvm-passes -fno-dwarf-directory-asm -w -S -o -";
/// The flags for the host's compiler that clang takes too, by how they begin.
const HOST_FLAGS: [&str; 14] = [
    "-O",
    "-g",
    "-march=",
    "-mavx",
    "-msse",
    "-mssse",
    "-mfma",
    "-mf16c",
    "-mcmodel=",
    "-pthread",
    "-fvisibility",
    "-ffast-math",
    "-ffp-contract=",
    "-fno-omit-frame-pointer",
];
/// Those of them that change the language, and so apply to both halves.
const LANGUAGE_FLAGS: [&str; 8] = [
    "-D",
    "-U",
    "-I",
    "-fwrapv",
    "-fsigned-char",
    "-funsigned-char",
    "-ftemplate-depth",
    "-fconstexpr-depth",
];
const MAX_REPAIRS: usize = 12;

pub struct CudaFile<'a> {
    session: &'a Session,
    file: &'a str,
    repairs: Repairs,
}

impl<'a> CudaFile<'a> {
    pub fn new(session: &'a Session, file: &'a str) -> CudaFile<'a> {
        CudaFile { session, file, repairs: Repairs::default() }
    }

    fn common_flags(&self) -> Vec<String> {
        let (session, options) = (self.session, &self.session.options);
        let mut flags: Vec<String> = BOTH_HALVES.split_whitespace().map(str::to_owned).collect();
        flags.extend(ACCEPTED.split_whitespace().map(|name| format!("-Wno-{name}")));
        flags.extend(session.preprocessor_flags());
        flags.extend(self.host_flags(&LANGUAGE_FLAGS));
        let from_host = options.host.iter().rev().find_map(|flag| options::standard(flag));
        let usual = if self.repairs.before_cpp17 { 14 } else { 17 };
        flags.extend([
            format!("-std=gnu++{}", options.standard.or(from_host).unwrap_or(usual))
                .replace("23", "2b"),
            format!("--cuda-gpu-arch=sm_{CLANG_ARCHITECTURE}"),
            format!("-D__CUDA_ARCH_LIST__={}0", options.architecture()),
            // A toolkit of NVIDIA's that clang found would change what it makes.
            format!("--cuda-path={}", session.toolkit.path("none")),
        ]);
        // Both halves must give a file's static symbols one name, and other files another. The
        // driver passes the flag on for the device alone.
        let identity = format!("{:?} {:?}", std::path::absolute(self.file).ok(), options.output);
        let identity = format!("-cuid={}", &hex::encode(Sha256::digest(identity))[..16]);
        let relocatable =
            ["-Xclang", "-fgpu-rdc", "-D__CUDACC_RDC__", &identity, "-Xclang", &identity];
        let conditional: [(bool, &[&str]); 5] = [
            (options.relocatable, &relocatable),
            (session.clang.version >= 19, &["--no-offload-new-driver"]),
            (self.repairs.late_templates, &["-fdelayed-template-parsing"]),
            (options.uses_openmp(), &["-D_OPENMP=201511", "-Wsource-uses-openmp"]),
            (options.maths.fast_functions, &["-D__USE_FAST_MATH__"]),
        ];
        flags.extend(chosen(&conditional));
        flags
    }

    fn host_flags(&self, starts: &[&str]) -> Vec<String> {
        let given = self.session.options.host.iter();
        let has_no_value = |flag: &str| ["-D", "-U", "-I"].contains(&flag);
        let suits = |flag: &&String| starts.iter().any(|start| flag.starts_with(start));
        given.filter(suits).filter(|flag| !has_no_value(flag)).cloned().collect()
    }

    fn device_flags(&self) -> Vec<String> {
        let options = &self.session.options;
        let mut flags: Vec<String> = DEVICE_HALF.split_whitespace().map(str::to_owned).collect();
        flags.push(format!("-D__CUDA_ARCH__={}0", options.architecture()));
        let maths = options.maths;
        flags.extend(chosen(&[
            (maths.flush_subnormals, &["-fgpu-flush-denormals-to-zero", "-D__CUDA_FTZ=1"]),
            (maths.approximate_roots, &["-D__DOVETAIL_APPROXIMATE_SQRT"]),
            (maths.unfused, &["-ffp-contract=off"]),
        ]));
        flags
    }

    /// Runs clang with `flags`, and again for as long as its errors can be repaired.
    fn clang(&mut self, flags: &[String]) -> Result<Vec<u8>> {
        let (session, mut rounds) = (self.session, 0);
        if Path::new(self.file).file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'@') {
            let cause = "clang takes a name that starts with `@` for a file of options; rename it";
            return Err(self.invalid(cause));
        }
        loop {
            let mut command = Command::new(&session.clang.path);
            command.args(self.common_flags()).args(flags).arg(as_path(self.file));
            // Our headers declare such a name as another, and then the macro goes.
            for name in &self.repairs.taken_names {
                let undo = session.scratch_file("undo.h", format!("#undef {name}\n").as_bytes())?;
                command.args([&format!("-D{name}=__dovetail_own_{name}"), "-include", &undo]);
            }
            for (path, text) in self.repairs.files() {
                let copy = session.scratch_file("repaired", text)?;
                command.args([
                    "-Xclang",
                    "-remap-file",
                    "-Xclang",
                    &format!("{};{copy}", as_path(path)),
                ]);
            }
            let messages = match session.run(&mut command, self.file)? {
                Ok(output) => return Ok(output),
                Err(messages) => messages,
            };
            rounds += 1;
            let may_change_standard = session.options.standard.is_none();
            if rounds > MAX_REPAIRS
                || !self.repairs.learn(&messages, session.folder(), may_change_standard)
            {
                return Err(self.invalid(&messages));
            }
        }
    }

    fn invalid(&self, messages: &str) -> BuildError {
        let message = match messages.trim() {
            "" => format!(
                "clang {} crashed on it. Install a later one, or choose another with DOVETAIL_LLVM",
                self.session.clang.version
            ),
            _ => libraries::explained(messages),
        };
        BuildError::Invalid { file: self.file.to_owned(), message }
    }

    /// What clang prints when it reads the file for the device with `flags`, such as `-E`.
    pub fn device_output(&mut self, flags: &[String]) -> Result<Vec<u8>> {
        self.clang(&[&self.device_flags(), flags, &["-o".into(), "-".into()]].concat())
    }

    /// The PTX comes by way of LLVM's IR, which has the names of the kernels' parameters.
    pub fn ptx(&mut self) -> Result<String> {
        let (session, options) = (self.session, &self.session.options);
        let ir = self
            .device_output(&["-S", "-emit-llvm", "-fno-discard-value-names"].map(String::from))?;
        let mut ir = String::from_utf8_lossy(&ir).into_owned();
        if session.clang.version == 15 {
            ir = device_ir::with_structs_as_values(&ir);
        }
        if session.clang.version < 19 {
            ir = device_ir::with_wide_divisions_called(&ir);
        }
        let mut command = Command::new(&session.clang.path);
        command.args(BACK_END.split_whitespace()).args(chosen(&[
            (options.maths.approximate_division, &["-mllvm", "-nvptx-prec-divf32=0"]),
            (!options.maths.unfused, &["-ffp-contract=fast"]),
        ]));
        command.arg(session.scratch_file("device.ll", ir.as_bytes())?);
        let ptx =
            session.run(&mut command, self.file)?.map_err(|messages| self.invalid(&messages))?;
        let ptx = device_ir::with_parameter_names(&String::from_utf8_lossy(&ptx), &ir);
        let ptx = device_ir::with_managed_variables(&ptx, &ir, host_code::MANAGED_SECTION);
        let toolkit = session.toolkit.folder.file_name().unwrap_or_default().to_string_lossy();
        let libraries = [&*toolkit, "/include/c++/", "/lib/clang/", "\"/usr/include"];
        let is_library = |path: &str| libraries.iter().any(|part| path.contains(part));
        Ok(device_code::finish(&ptx, options.architecture(), options.relocatable, is_library))
    }

    /// Writes the object `output`, which holds the PTX. `rules` are the flags that write make's
    /// rules.
    pub fn object(&mut self, output: &str, rules: &[String]) -> Result<()> {
        let (session, ptx) = (self.session, self.ptx()?);
        let embedded = session.scratch_file("module.ptx", &[ptx.as_bytes(), b"\0"].concat())?;
        let mut code = self.host_flags(&HOST_FLAGS);
        code.push("-fPIC".into());
        let flags = |more: &[&str], quiet: bool| {
            let host =
                ["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang", &embedded];
            let own = chosen(&[(true, &host), (true, more), (quiet, &["-w"])]);
            [&own, &code, rules].concat()
        };
        let (relocatable, quiet) = (session.options.relocatable, session.options.quiet);
        if !relocatable {
            self.clang(&flags(&["-c", "-o", output], quiet))?;
            let object = std::fs::read(output).unwrap_or_default();
            if !String::from_utf8_lossy(&object).contains(host_code::MANAGED_SECTION) {
                return Ok(());
            }
            // If the next steps fail, make must not find this object.
            std::fs::remove_file(output).ok();
        }
        let as_text = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"];
        let ir = self.clang(&flags(&as_text, quiet || !relocatable))?;
        let ir = host_code::rewrite(&String::from_utf8_lossy(&ir), relocatable.then_some(&ptx));
        let ir = ir.map_err(|name| {
            self.invalid(&format!(
                "the address of the managed variable `{name}` is not a constant; assign it in a statement"
            ))
        })?;
        let mut command = Command::new(&session.clang.path);
        command.args(&code).args(["-w", "-c", "-o", output]);
        command.arg(session.scratch_file("host.ll", ir.as_bytes())?);
        session.run(&mut command, self.file)?.map(drop).map_err(|messages| self.invalid(&messages))
    }

    /// Changes whenever the flags for the device do.
    pub fn settings(&self) -> String {
        let maths = self.session.options.maths;
        format!("{:?} {:?} {BACK_END} {maths:?}", self.common_flags(), self.device_flags())
    }
}

/// The flags of the rows whose condition holds.
fn chosen(rows: &[(bool, &[&str])]) -> Vec<String> {
    rows.iter().filter(|row| row.0).flat_map(|row| row.1).map(|flag| flag.to_string()).collect()
}
