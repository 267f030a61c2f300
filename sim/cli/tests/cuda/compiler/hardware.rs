//! What `sim cc` compiles can be made ready for a real GPU.

use std::collections::BTreeSet;

use dovetail_cc::for_hardware;

use super::{capture, cc, clangs};
use crate::support::Scratch;

const FIRST: &str = r#"
    #include <cooperative_groups.h>
    __managed__ float results[2];
    __device__ float halves[2];
    __device__ float other(float);
    static __device__ __noinline__ float helper(float x) { return expf(x); }
    extern "C" __global__ void k() {
        halves[blockIdx.x] = blockIdx.x ? other(halves[1] + 2) : helper(halves[0] + 1);
        cooperative_groups::this_grid().sync();
        results[blockIdx.x] = halves[1 - blockIdx.x];
    }"#;
const SECOND: &str = "
    static __device__ __noinline__ float helper(float x) { return log(double(x)); }
    __device__ float other(float x) { return helper(x); }";
const REFERENCE: &str = "texture<float> image;
    __global__ void fetch(float *x) { *x = tex1Dfetch(image, 0); }";

#[test]
fn linked_files_run_with_their_own_maths_and_grid_barrier() {
    let scratch = Scratch::new();
    scratch.write("first.cu", FIRST);
    scratch.write("second.cu", SECOND);
    scratch.write("loader.cu", include_str!("loader.cu"));
    cc(&scratch, "", "-w loader.cu -o loader").exits(0);
    for clang in clangs() {
        cc(&scratch, clang, "-ptx -rdc=true first.cu second.cu").exits(0);
        let ptx =
            for_hardware(&["first.ptx", "second.ptx"].map(|it| scratch.read(it)).concat()).unwrap();
        assert!(!ptx.contains(".extern") && !ptx.contains("__dovetail_exp_f32"));
        scratch.write("linked.ptx", ptx);
        // The logarithm of 2, and e.
        capture(&scratch, "./loader linked.ptx").exits(0).prints("0.6931 2.7183\n");
    }
}

#[test]
fn a_texture_reference_is_refused() {
    let scratch = Scratch::new();
    scratch.write("old.cu", REFERENCE);
    cc(&scratch, "", "-ptx old.cu").exits(0);
    let message = for_hardware(&scratch.read("old.ptx")).unwrap_err().to_string();
    assert!(message.contains("texture or surface reference `image`"), "{message}");
}

#[test]
fn every_function_that_the_headers_leave_to_the_executor_is_supplied() {
    let scratch = Scratch::new();
    scratch.write("empty.cu", "");
    let source = cc(&scratch, "", "-E empty.cu").exits(0).stdout;
    let words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_maths = |it: &&str| it.ends_with("_f32") || it.ends_with("_f64");
    let names =
        BTreeSet::from_iter(words.filter(|it| it.starts_with("__dovetail_")).filter(is_maths));
    assert!(names.contains("__dovetail_exp_f32"));
    let uses =
        names.iter().map(|it| format!(".extern .func {it}(); .global .u64 at{it} = {it};\n"));
    for_hardware(&format!("// Dovetail module\n.version 8.0\n{}", String::from_iter(uses)))
        .unwrap();
}
