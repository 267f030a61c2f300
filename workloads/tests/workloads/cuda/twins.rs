//! A kernel that is written in both languages gets the same edges.

use dovetail_engine::Dependences;
use dovetail_model::GroupId;
use dovetail_testing::Scratch;

/// It compiles as either.
const KERNELS: &str = "
#ifdef __CUDACC__
#define KERNEL __global__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define BLOCK(axis, number) blockIdx.axis
#define THREAD(axis, number) threadIdx.axis
#define ID(axis, number) (blockIdx.axis * blockDim.axis + threadIdx.axis)
#else
#define KERNEL kernel
#define GLOBAL global
#define SHARED local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define BLOCK(axis, number) get_group_id(number)
#define THREAD(axis, number) get_local_id(number)
#define ID(axis, number) get_global_id(number)
#endif
KERNEL void stencil(GLOBAL const int* from, GLOBAL int* to, int n) {
    int x = ID(x, 0), y = ID(y, 1);
    if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
        to[y * n + x] = from[y * n + x - 1] + from[y * n + x + 1] + from[(y - 1) * n + x] + from[(y + 1) * n + x];
}
KERNEL void transpose(GLOBAL const int* from, GLOBAL int* to, int n) {
    SHARED int tile[16][17];
    int x = THREAD(x, 0), y = THREAD(y, 1), left = BLOCK(x, 0) * 16, top = BLOCK(y, 1) * 16;
    tile[y][x] = from[(top + y) * n + left + x];
    BARRIER;
    to[(left + y) * n + top + x] = tile[x][y];
}
KERNEL void row_so_far(GLOBAL const int* from, GLOBAL int* to, int n) {
    int x = ID(x, 0), y = ID(y, 1), sum = 0;
    for (int k = 0; k <= x; k++) sum += from[y * n + k];
    to[y * n + x] = sum;
}
KERNEL void column(GLOBAL const int* from, GLOBAL int* to, int n) {
    int x = ID(x, 0), y = ID(y, 1), sum = 0;
    for (int k = 0; k < n; k++) sum ^= from[k * n + x] + y;
    to[y * n + x] = sum;
}";

#[test]
fn traced_and_static_edges_are_the_same() {
    let scratch = Scratch::new();
    for (kind, call) in [("cl", "launch(kernel, [96, 96]"), ("cu", "launch_grid(kernel, [6, 6]")] {
        let script = format!(
            r#"let p = build("k.{kind}"); let q = queue();
            let grids = [random("a", "i32", 96 * 96), zeros("b", "i32", 96 * 96)];
            for round in 0..2 {{ for name in ["stencil", "transpose", "row_so_far", "column"] {{
                let kernel = p.kernel(name);
                q.{call}, [16, 16], grids + [96]);
                grids.reverse();
            }} }}"#
        );
        scratch.write(&format!("k.{kind}"), KERNELS).write(&format!("{kind}.rhai"), script);
    }
    let [opencl, cuda] = ["cl.rhai", "cu.rhai"].map(|script| scratch.run(script).passes());
    assert_eq!(cuda.bytes("a"), opencl.bytes("a"));
    for method in [Dependences::Traced, Dependences::Static] {
        let [opencl, cuda] = [&opencl, &cuda].map(|run| run.recording.graph(method));
        assert!(opencl.edges() > 7 * 36 && opencl.edges() < 7 * 36 * 36 / 2);
        for group in (0..opencl.groups()).map(GroupId) {
            assert_eq!(cuda.producers(group), opencl.producers(group), "{method:?}");
        }
    }
}
