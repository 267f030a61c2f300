//! What `sim cc` cannot do, it says.

use super::cc;
use crate::support::{Ran, Scratch};

#[test]
fn nvidias_libraries_get_advice() {
    let scratch = Scratch::new();
    scratch
        .write("sort.cu", "#include <thrust/sort.h>\n")
        .write("blas.c", "#include <cublas_v2.h>\n");
    cc(&scratch, "", "sort.cu").exits(2).says("sort.cu:1").says("Thrust").says("-cudart shared");
    cc(&scratch, "", "-c blas.c").exits(2).says("cuBLAS").says("kernels of your own");
    scratch.write("plain.c", "int main(void) { return 0; }");
    cc(&scratch, "", "plain.c -lcufft").exits(0).says("warning: -lcufft").says("left out");
    scratch.write(
        "calls.c",
        "int cusparseXcoo2csr(void); int main(void) { return cusparseXcoo2csr(); }",
    );
    cc(&scratch, "", "calls.c -lcusparse").exits(2).says("cusparseXcoo2csr").says("cuSPARSE");
}

#[test]
fn an_error_names_its_place_and_leaves_no_object() {
    let scratch = Scratch::new();
    scratch.write("bad.cu", "__global__ void k() {}\nvoid f() { k << <1, 1>> >(); missing(); }\n");
    cc(&scratch, "", "-c bad.cu").exits(2).says("bad.cu:2:30: error").says("missing");
    assert!(!scratch.path("bad.o").exists());
}

#[test]
fn bad_command_lines_are_refused() {
    let scratch = Scratch::new();
    scratch.write("a.cu", "").write("b.cu", "").write("loop", "-optf loop");
    for (flags, message) in [
        ("", "no file to compile"),
        ("absent.cu", "cannot read absent.cu"),
        ("a.cu -o ./a.cu", "would overwrite the input"),
        ("-c a.cu b.cu -o x.o", "one file alone"),
        ("a.cu --lineinfo", "did you mean `-lineinfo`"),
        ("a.cu -cubin", "no machine code"),
        ("-optf loop", "nest more than"),
    ] {
        cc(&scratch, "", flags).exits(2).says(message);
    }
    Ran::of(scratch.command("cc a.cu").env("PATH", ""))
        .exits(1)
        .says("needs clang")
        .says("Install it");
}
