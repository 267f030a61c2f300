//! Textures and local arrays, which the fast interpreter reads a warp at a time.

use super::{EXECUTORS, with_kernels};

const KERNELS: &str = "
__global__ void look(int* out, cudaTextureObject_t plane, cudaTextureObject_t row) {
    int t = threadIdx.x;
    if (t % 7 == 3) return;
    uchar2 texel = tex2D<uchar2>(plane, t % 12 - 1.5f, t / 12 - 0.75f);
    out[t] = texel.x + 256 * texel.y + tex1Dfetch<int>(row, t);
}
__global__ void tally(const unsigned char* in, int* out) {
    unsigned char counts[7] = {};
    short sums[5] = {};
    for (int i = 0; i < threadIdx.x % 9; i++) {
        unsigned char value = in[threadIdx.x + i];
        counts[value % 7]++;
        sums[value % 5] -= value;
    }
    out[threadIdx.x] = counts[threadIdx.x % 7] * 10000 + sums[threadIdx.x % 5];
}";

#[test]
fn a_texture_clamps_its_coordinates_and_a_fetch_past_the_end_gives_zero() {
    let script = r#"let plane = random("plane", "u8", 2 * 9 * 5).texture([9, 5], #{ channels: 2 });
        let row = random("row", "i32", 70, #{ max: 1000 }).texture(70);
        q.launch_grid(p.kernel("look").with_executor(executor), 1, 96, [zeros("out", "i32", 96), plane, row]);"#;
    let scratch = with_kernels(KERNELS, script);
    for executor in 0..EXECUTORS.len() {
        let run = scratch.run(&format!("k.rhai:executor={executor}")).passes();
        let (plane, row) = (run.buffer::<u16>("plane"), run.buffer::<i32>("row"));
        let expected = |t: usize| {
            let (x, y) = ((t % 12).saturating_sub(2).min(8), (t / 12).saturating_sub(1).min(4));
            if t % 7 == 3 { 0 } else { i32::from(plane[y * 9 + x]) + row.get(t).unwrap_or(&0) }
        };
        assert_eq!(run.buffer::<i32>("out"), Vec::from_iter((0..96).map(expected)));
    }
}

#[test]
fn each_thread_indexes_its_own_narrow_arrays() {
    let script = r#"let all = [random("in", "u8", 80), zeros("out", "i32", 70)];
        q.launch_grid(p.kernel("tally").with_executor(executor), 1, 70, all);"#;
    let scratch = with_kernels(KERNELS, script);
    for executor in 0..EXECUTORS.len() {
        let run = scratch.run(&format!("k.rhai:executor={executor}")).passes();
        let expected = |t: usize| {
            let alike = |by: usize| {
                run.bytes("in")[t..t + t % 9]
                    .iter()
                    .filter(move |it| usize::from(**it) % by == t % by)
            };
            alike(7).count() as i32 * 10000 - alike(5).map(|it| i32::from(*it)).sum::<i32>()
        };
        assert_eq!(run.buffer::<i32>("out"), Vec::from_iter((0..70).map(expected)));
    }
}
