//! `sim cc` in the place of nvcc, in the builds that programs come with.

use dovetail_testing::holds;

use super::{capture, cc};
use crate::support::{Ran, Scratch};

const KERNEL: &str = r#"#include "size.h"
__global__ void fill(float *out) {
  out[threadIdx.x] = sqrtf(out[0] + SIZE) / (out[1] + 2) * threadIdx.x;
}
extern "C" void start(float *out) { fill<<<1, 4>>>(out); }
"#;
const MAIN: &str = r#"#include <cuda.h>
#include <cuda_runtime.h>
#include <stdio.h>
void start(float *);
int main(void) {
  float *out, last;
  int warp;
  cudaMalloc((void **)&out, 16);
  cudaMemset(out, 0, 16);
  start(out);
  cudaMemcpy(&last, out + 3, 4, cudaMemcpyDeviceToHost);
  cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0);
  printf("%g %d\n", last, warp);
  return 0;
}
"#;

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("fill.cu", KERNEL).write("main.c", MAIN).write("size.h", "#define SIZE 16\n");
    scratch
}

#[test]
fn the_toolkit_serves_a_build_that_links_with_gcc() {
    let scratch = project();
    let toolkit = cc(&scratch, "", "--toolkit").exits(0).stdout;
    let steps = r#"
        "$CUDA/bin/nvcc" --generate-code arch=compute_35,code=sm_35 -Xptxas -v -maxrregcount 32 -G \
            --compiler-options -fno-strict-aliasing,-Wall --default-stream per-thread -MD -c fill.cu &&
        gcc -Wall -Werror -I"$CUDA/include" main.c fill.o -L"$CUDA/lib64" -lcudart_static -o app"#;
    Ran::of(scratch.program("sh").args(["-c", steps]).env("CUDA", toolkit.trim())).exits(0);
    capture(&scratch, "./app").exits(0).prints("6 32\n");
    assert_eq!(
        scratch.read("fill.d").split_whitespace().collect::<Vec<_>>(),
        ["fill.o:", "fill.cu", "size.h"]
    );
}

#[test]
fn ptx_follows_the_flags_and_names_the_users_lines_alone() {
    let scratch = project();
    cc(&scratch, "", "-ptx fill.cu -arch=native").exits(0);
    let ptx = scratch.read("fill.ptx");
    holds(&ptx, &[".target sm_90", "sqrt.rn.f32", "div.rn.f32", ".loc\t1 3 ", "fill.cu\""]);
    assert_eq!(ptx.matches(".file").count(), 1);
    let fast = cc(&scratch, "", "-ptx fill.cu --use_fast_math -o -").exits(0);
    fast.prints("sqrt.approx").prints("div.approx.ftz.f32");
    cc(&scratch, "", "-E -x cu main.c").exits(0).prints("cudaMalloc((void **)&out, 16);");
    cc(&scratch, "", "-M fill.cu -odir objects").exits(0).prints("objects/fill.o: fill.cu size.h");
}

#[test]
fn a_dry_run_shows_the_link_and_writes_nothing() {
    let scratch = Scratch::new();
    let shown = cc(&scratch, "", "-dryrun absent.cu").exits(0).says("LIBRARIES=").stderr;
    holds(shown.lines().last().unwrap(), &["-o \"a.out\"", "-lcudart"]);
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
    cc(&scratch, "", "--version").exits(0).prints("Dovetail").prints("release 12.4");
    cc(&scratch, "", "--help").exits(0).prints("--toolkit");
}

#[test]
fn a_script_sees_a_change_in_a_header() {
    let scratch = project();
    scratch.write(
        "fill.rhai",
        r#"let out = zeros("out", "f32", 4);
           let q = queue();
           q.launch_grid(build("fill.cu", "-O2").kernel("fill"), [1], [4], [out]);
           print(`last ${q.read(out)[3].to_int()}`);"#,
    );
    for (size, last) in [(16, "last 6"), (64, "last 12")] {
        scratch.write("size.h", format!("#define SIZE {size}\n"));
        let ran = scratch.sim("--workload fill.rhai").exits(0);
        holds(&[ran.stdout, ran.stderr].concat(), &[last]);
    }
}

#[test]
fn the_headers_of_the_old_sdk_stand_in_only_where_there_are_none() {
    let scratch = Scratch::new();
    scratch.write(
        "sdk.cpp",
        r#"#include <cutil_inline.h>
           #include <cutil_math.h>
           int main(int count, const char **words) {
             int n = 0;
             cutGetCmdLineArgumenti(count, words, "n", &n);
             float3 v = cross(make_float3(n, 0, 0), make_float3(make_float2(1))) + make_float3(0, 4, 0);
             printf("%g %g\n", v.z, length(v));
             cutilSafeCall(cudaSetDevice(n));
           }"#,
    );
    cc(&scratch, "", "sdk.cpp -o sdk -lcutil_x86_64").exits(0);
    capture(&scratch, "./sdk --n=3")
        .prints("3 5\n")
        .says("sdk.cpp:8: cudaSetDevice(n): invalid device");
    scratch.write("cutil_math.h", "#error the program's own\n");
    cc(&scratch, "", "-I. -c sdk.cpp").exits(2).says("the program's own");
}
