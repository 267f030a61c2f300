//! How a script's values reach a kernel, and what a kernel reaches through them.

use dovetail_engine::Dependences;
use dovetail_testing::holds;

use super::with_kernels;

const KERNELS: &str = r#"
struct Rows { char tag; const int* values; double scale; int count; };
struct Link { int value; Link* next; };
__constant__ int weights[2] = {3, 5};
__device__ int counter = 40;
__device__ int* where = &counter;
__global__ void unpack(float* out, Rows rows, float4 four, unsigned char small, long big, int* none) {
    out[0] = rows.tag; out[1] = rows.values[rows.count] * rows.scale; out[2] = four.w;
    out[3] = small; out[4] = big >> 32; out[5] = none == nullptr;
}
__global__ void walk(int* out, Link* link) { for (; link; link = link->next) *out += link->value; }
__global__ void put(int* at, int value) { at[blockIdx.x * blockDim.x + threadIdx.x] = value; }
__global__ void put_through(int** table, int value) { table[0][blockIdx.x] = value; }
__global__ void count(int* out) { *where += weights[1]; *out = counter; }
__global__ void reverse(int* a) {
    extern __shared__ int each[];
    __shared__ int last;
    each[threadIdx.x] = a[threadIdx.x]; last = blockDim.x - 1;
    __syncthreads();
    a[threadIdx.x] = each[last - threadIdx.x];
}
__global__ void sample(float* out, cudaTextureObject_t t) { *out = tex2D<float>(t, 1.0f, 1.5f); }
template <class T, int N> __global__ void fill(T* a) { *a = N; }
template __global__ void fill<int, 2>(int*);
template __global__ void fill<int, 3>(int*);
"#;

const INTS: &str = r#"let a = buffer("a", "i32", [0, 1, 2, 3]);"#;

fn ints(script: &str) -> Vec<i32> {
    with_kernels(KERNELS, &format!("{INTS}{script}")).run("k.rhai").passes().buffer("a")
}

#[test]
fn structs_are_laid_out_from_their_fields() {
    let script = r#"let out = zeros("out", "f32", 6);
        q.launch_grid(p.kernel("unpack"), 1, 1,
            [out, [#{ i8: -7 }, a.sub(1, 3), #{ f64: 0.5 }, 2], [1.0, 2.0, 3.0, 4.0], 200, 9 << 32, ()]);"#;
    let run = with_kernels(KERNELS, &format!("{INTS}{script}")).run("k.rhai").passes();
    assert_eq!(run.buffer::<f32>("out"), [-7.0, 1.5, 4.0, 200.0, 9.0, 1.0]);
}

#[test]
fn a_kernel_follows_pointers_into_buffers_that_it_was_not_given() {
    let script = r#"let last = buffer("last", "i64", [30, 0]);
        last.place(0x7f00_0000_1000);
        let first = buffer("first", "i64", [12, last.address]);
        q.launch_grid(p.kernel("walk"), 1, 1, [a.address + 4, first]);"#;
    assert_eq!(ints(script), [0, 43, 2, 3]);
}

#[test]
fn a_pointer_from_memory_is_exact_when_traced_and_may_reach_anything_when_not() {
    let script = r#"let b = zeros("b", "i32", 4);
        q.launch_grid(p.kernel("put"), 4, 1, [a, 1]);
        q.launch_grid(p.kernel("put"), 4, 1, [b, 1]);
        q.launch_grid(p.kernel("put_through"), 4, 1, [buffer("table", "i64", [a.address]), 2]);"#;
    let run = with_kernels(KERNELS, &format!("{INTS}{script}")).run("k.rhai").passes();
    assert_eq!((run.edges(), run.recording.graph(Dependences::Static).edges()), (4, 2 * 4 * 4));
}

#[test]
fn variables_start_as_written_and_the_host_can_set_them() {
    let count = r#"q.launch_grid(p.kernel("count"), 1, 1, [a]);"#;
    assert_eq!(ints(count)[0], 45);
    assert_eq!(
        ints(&format!(r#"{count} q.write(p.variable("weights").view("i32"), [0, 100]); {count}"#))
            [0],
        145
    );
}

#[test]
fn dynamic_shared_memory_follows_the_static() {
    assert_eq!(
        ints(r#"q.launch_grid(p.kernel("reverse"), [1], [4], [a], #{ shared_bytes: 16 });"#),
        [3, 2, 1, 0]
    );
}

#[test]
fn a_texture_filters_between_its_texels() {
    let script = r#"let t = buffer("t", "f32", [1, 2, 10, 20]).texture([2, 2], #{ filter: "linear" });
        q.launch_grid(p.kernel("sample"), 1, 1, [zeros("out", "f32", 1), t]);"#;
    assert_eq!(with_kernels(KERNELS, script).run("k.rhai").passes().buffer::<f32>("out"), [15.0]);
}

#[test]
fn instances_of_a_template_have_the_names_of_the_source() {
    assert_eq!(ints(r#"q.launch_grid(p.kernel("fill<int,3>"), 1, 1, [a]);"#)[0], 3);
}

#[test]
fn mistakes_name_their_cause() {
    for (script, cause) in [
        (r#"p.kernel("fill");"#, "may mean several kernels: `fill<int, 2>`"),
        (r#"p.variable("weight");"#, "`weights`"),
        (r#"q.launch(p.kernel("put"), [4], [4], [a, 1]);"#, "launch it with launch_grid"),
        (
            r#"q.launch_grid(p.kernel("put"), [1], [4], [1, a]);"#,
            "give a buffer or an address, not 1",
        ),
        (r#"q.launch_grid(p.kernel("put"), [1], [4], [a, a]);"#, "give a value, not a buffer"),
        (r#"q.launch_grid(p.kernel("put"), [1], [4], [a]);"#, "takes 2 arguments"),
        (r#"q.launch_grid(p.kernel("put"), [0], [4], [a, 1]);"#, "at least 1"),
        (
            r#"q.launch_grid(p.kernel("unpack"), 1, 1, [a, [1], (), 0, 0, ()]);"#,
            "the struct has 32",
        ),
        ("a.address; a.place(0x7f00_0000_1000);", "already"),
        (r#"a.place(0x10000); zeros("b", "i32", 1).place(0x1000c);"#, "another buffer lies there"),
        ("a.texture([3, 2]);", "past the end of `a`"),
    ] {
        holds(
            &with_kernels(KERNELS, &format!("{INTS}{script}")).run("k.rhai").refusal(),
            &["k.rhai:2", cause],
        );
    }
}
