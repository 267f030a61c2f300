//! Finding the compilers, build options, and the disk cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use dovetail_kernel::{Compiler, ParameterKind, Program, ValueType};
use dovetail_model::{Element, Error};
use tempfile::TempDir;

use crate::support::{Machine, VERSIONS, compiler, launch, program, spirv};

const SOURCE: &str = "kernel void k(global int* out) { *out = N; }";

/// A folder with a kernel, a cache, and compilers that note each of their runs.
struct Bench(TempDir);

impl Bench {
    fn new() -> Bench {
        let bench = Bench(tempfile::tempdir().unwrap());
        bench.write("k.cl", SOURCE);
        bench.install("");
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// `line` is the first of each compiler's script.
    fn install(&self, line: &str) {
        for (name, real) in ["clang-15", "llvm-spirv-15"].into_iter().zip(compiler(15).programs()) {
            let log = self.path(&format!("{name}.log"));
            self.write(
                "script",
                &format!("#!/bin/sh\n{line}\necho >>{log:?}\nexec {real:?} \"$@\"\n"),
            );
            // A file that this process has had open for writing may still be busy in another thread's fork.
            assert!(
                std::process::Command::new("cp")
                    .arg(self.path("script"))
                    .arg(self.path(name))
                    .status()
                    .unwrap()
                    .success()
            );
            fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    fn builds(&self) -> usize {
        fs::read(self.path("llvm-spirv-15.log")).map_or(0, |log| log.len())
    }

    fn entries(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Why `source` does not build, once each compiler's script starts with `line`.
    fn failure(&self, source: &str, line: &str) -> Error {
        self.write("k.cl", source);
        self.install(line);
        let compiler = Compiler::search(self.0.path().as_os_str(), None).unwrap();
        compiler.compile(&self.path("k.cl"), "-DN=1").unwrap_err()
    }

    fn result_within(&self, options: &str, bytes: u64) -> i32 {
        let compiler = Compiler::search(self.0.path().as_os_str(), None)
            .unwrap()
            .with_cache(self.path("cache"), bytes);
        let program =
            Program::from_spirv(&compiler.compile(&self.path("k.cl"), options).unwrap()).unwrap();
        let mut machine = Machine::default();
        let out = machine.ints(&[0]);
        machine.run(&*launch(&program, "k", (1, 1), &[out])).unwrap();
        machine.read(out)[0]
    }

    fn result(&self, options: &str) -> i32 {
        self.result_within(options, u64::MAX)
    }
}

#[test]
fn each_build_sees_its_own_options_also_at_the_same_time() {
    let bench = Bench::new();
    assert_eq!(["-DN=1", "-DN=2", "-DN=1"].map(|options| bench.result(options)), [1, 2, 1]);
    assert_eq!(bench.builds(), 2);
    std::thread::scope(|scope| {
        for n in [3, 4, 3, 4] {
            let bench = &bench;
            scope.spawn(move || assert_eq!(bench.result(&format!("-D N={n}")), n));
        }
    });
    assert_eq!(bench.entries().len(), 4);
}

#[test]
fn a_truncated_entry_or_a_new_compiler_causes_a_rebuild() {
    let bench = Bench::new();
    bench.result("-DN=1");
    let entry = fs::read(&bench.entries()[0]).unwrap();
    assert!(entry.starts_with(b"dovetail-program-1\n"));
    fs::write(&bench.entries()[0], &entry[..entry.len() - 4]).unwrap();
    assert_eq!((bench.result("-DN=1"), bench.result("-DN=1"), bench.builds()), (1, 1, 2));
    bench.install("# upgraded");
    assert_eq!((bench.result("-DN=1"), bench.builds()), (1, 3));
}

#[test]
fn a_changed_or_newly_found_header_causes_a_rebuild() {
    let bench = Bench::new();
    bench.write("k.cl", &format!("#include <n.h>\n{SOURCE}"));
    for (header, n) in [("far/n.h", 1), ("far/n.h", 2), ("near by/n.h", 3), ("near by/n.h", 3)] {
        bench.write(header, &format!("#define N {n}"));
        assert_eq!(bench.result("-I 'near by' -Ifar"), n);
    }
    assert_eq!(bench.builds(), 3);
}

#[test]
fn the_cache_drops_what_was_used_longest_ago() {
    let bench = Bench::new();
    bench.result("-DN=1");
    let room = bench.entries()[0].metadata().unwrap().len() * 5 / 2;
    for n in [2, 1, 3, 1] {
        bench.result_within(&format!("-DN={n}"), room);
    }
    assert_eq!((bench.builds(), bench.entries().len()), (3, 2));
}

#[test]
fn a_mismatched_pair_is_named_with_an_install_command() {
    let bench = Bench::new();
    fs::rename(bench.path("clang-15"), bench.path("clang-16")).unwrap();
    let Err(Error::System(message)) = Compiler::search(bench.0.path().as_os_str(), None) else {
        panic!("a pair was found")
    };
    assert!(
        message.contains("PATH has clang 16 and llvm-spirv 15. Install them with: "),
        "{message}"
    );
}

#[test]
fn only_opencl_options_reach_the_compiler() {
    for options in [
        "-Xclang -load",
        "-o out",
        "@options",
        "-D @options",
        "-fplugin=x.so",
        "other.cl",
        "-D'",
        "-Wp,-MD,x",
    ] {
        assert!(
            matches!(spirv(SOURCE, options), Err(Error::Input(text)) if text.contains("build options")),
            "{options}"
        );
    }
    spirv(SOURCE, "-DN='(1 + 2)' -I @x -cl-mad-enable -cl-std=CL3.0 -cl-nv-verbose").unwrap();
}

#[test]
fn a_compile_error_is_bad_input_with_its_line() {
    let Err(Error::Input(message)) = spirv(&format!("\u{feff}\r\n{SOURCE}"), "") else {
        panic!("it compiles")
    };
    assert!(
        message.contains("test.cl:2:") && message.contains("undeclared identifier 'N'"),
        "{message}"
    );
    assert!(matches!(
        compiler(VERSIONS[0]).compile(Path::new("absent.cl"), ""),
        Err(Error::Input(_))
    ));
}

#[test]
fn parameters_keep_their_names_and_layouts() {
    let source =
        "typedef struct { char c; float3 v; } S; kernel void k(global uint* p, ushort2 n, S s) {}";
    let kernel = program(source, "").kernel("k").unwrap();
    let spelled: Vec<_> =
        kernel.parameters().iter().map(|it| format!("{} {}", it.source_type, it.name)).collect();
    assert_eq!(spelled, ["uint* p", "ushort2 n", "S s"]);
    let vector = |element, count| ValueType::Vector(ValueType::Scalar(element).into(), count);
    let fields = vec![(0, ValueType::Scalar(Element::I8)), (16, vector(Element::F32, 3))];
    assert_eq!(kernel.parameters()[1].kind, ParameterKind::Value(vector(Element::U16, 2)));
    assert_eq!(
        kernel.parameters()[2].kind,
        ParameterKind::Value(ValueType::Struct { size: 32, fields })
    );
}

#[test]
fn calls_that_would_inline_without_end_are_refused() {
    let level = |n: u32| format!("int f{}(int x) {{ return f{n}(x) + f{n}(x + 1); }}\n", n + 1);
    let source = format!(
        "int f0(int x) {{ return x; }}\n{}kernel void k(global int* p) {{ *p = f40(*p); }}",
        (0..40).map(level).collect::<String>()
    );
    assert!(program(&source, "").kernel("k").unwrap_err().to_string().contains("this large"));
}

/// Here the translator gets the names that `clang` gave, and so replaces or loses things.
#[test]
fn a_mistranslation_is_an_error() {
    let unprotect = r#"case "$*" in *"-x ir"*) exec 3<<END
$(sed 's/@defined\./@/; s/@dovetail\./@/')
END
exec <&3;; esac"#;
    for (source, loss) in [
        (
            "__attribute__((overloadable)) int sign(int v) { return v; }
             kernel void k(global int* p) { *p = sign(*p); }",
            "`k` has 0 calls of `_Z4signi` in place of 1",
        ),
        (
            "kernel void k(global int* p) { char c = 0; while (*p++) c = convert_char_sat(c + 99); *p = c; }",
            "`k` has 0 calls of `_Z16convert_char_sati` in place of 1",
        ),
    ] {
        let error = Bench::new().failure(source, unprotect);
        assert!(matches!(&error, Error::System(text) if text.contains(loss)), "{error}");
    }
}

#[test]
fn a_compiler_that_cannot_work_is_not_the_fault_of_the_source() {
    for (line, cause) in [
        ("kill -KILL $$", "SIGKILL"),
        ("echo 'libLLVM.so: cannot open' >&2; exit 127", "libLLVM.so: cannot open"),
        ("case $0 in *spirv*) echo 'no room' >&2; exit 1;; esac", "no room"),
    ] {
        let error = Bench::new().failure(SOURCE, line);
        assert!(matches!(&error, Error::System(text) if text.contains(cause)), "{error}");
    }
    let error = Bench::new().failure("#error No space left on device", "");
    assert!(matches!(error, Error::Input(_)), "{error}");
}

#[test]
fn assembly_is_refused_with_its_line() {
    let source = "kernel void fine() {}\nkernel void k() {\n__asm__ volatile(\"bar.sync 0;\"); }";
    let program = program(source, "");
    program.kernel("fine").unwrap();
    let message = program.kernel("k").unwrap_err().to_string();
    assert_eq!(message, "test.cl:3: the inline assembly `bar.sync 0;` is not supported");
}

/// Every name of an extension or a feature in the compiler's own header is either not defined, or
/// one of those that the manual lists.
#[test]
fn only_what_works_is_announced() {
    let manual = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/kernels.md");
    let manual = fs::read_to_string(manual).unwrap();
    for compiler in VERSIONS.map(compiler) {
        let mut clang = std::process::Command::new(compiler.programs()[0]);
        clang.args("-target spir64 -x cl -cl-std=CL2.0 -dM -E /dev/null".split(' '));
        let macros = String::from_utf8(clang.output().unwrap().stdout).unwrap();
        let names = macros.lines().filter_map(|line| line.split(' ').nth(1));
        let names = names.filter(|name| name.starts_with("cl_") || name.starts_with("__opencl_c_"));
        let unlisted = names.filter(|name| !manual.contains(&format!("`{name}`")));
        let source: String =
            unlisted.map(|name| format!("#ifdef {name}\n#error {name}\n#endif\n")).collect();
        assert!(source.contains("cl_khr_subgroup_shuffle"));
        let bench = Bench::new();
        bench.write("k.cl", &(source + SOURCE));
        for language in ["1.1", "1.2", "2.0", "3.0"] {
            let options = format!("-DN=1 -cl-std=CL{language}");
            compiler
                .compile(&bench.path("k.cl"), &options)
                .unwrap_or_else(|error| panic!("{error}"));
        }
    }
}
