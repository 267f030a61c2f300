//! Times the executor alone, with footprints and counters, on the inputs of
//! `scripts/benchmarks/four_kernels.c`, and prints what that program prints.
//!
//! `four_kernels jacobi|gemm|reduce|spmv SIZE REPEATS [JOBS]`, in the folder of `four_kernels.cl`.

use std::time::Instant;

use dovetail_kernel::{Argument, Program, compile};
use dovetail_model::{Buffer, Context, Element, Memory, NdRange, NoDeviceQueue, Stop, Threads};

fn hash(mut x: u32) -> u32 {
    x = (x ^ x >> 16).wrapping_mul(0x7feb_352d);
    x = (x ^ x >> 15).wrapping_mul(0x846c_a68b);
    x ^ x >> 16
}

fn floats(count: u32, seed: u32) -> Vec<u32> {
    let bits = |index: u32| hash(index.wrapping_add(seed.wrapping_mul(0x9e37_79b9))) >> 8;
    (0..count).map(|index| (bits(index) as f32 / 16_777_216.0).to_bits()).collect()
}

/// Rows of 2 to 511 entries, most of them short, with columns at random.
fn sparse_matrix(rows: u32) -> Vec<Vec<u32>> {
    let mut starts = vec![0];
    for row in 0..rows {
        let bits = hash(row + 12345);
        let least = 2 << (bits | 128).trailing_zeros();
        starts.push(starts[row as usize] + least + (bits >> 16) % least);
    }
    let entries = starts[rows as usize];
    let columns = (0..entries).map(|entry| hash(entry ^ 0xabcd_ef01) % rows).collect();
    vec![starts, columns, floats(entries, 1), floats(rows, 2), vec![0; rows as usize]]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = std::env::args().collect();
    let word = |index: usize| words.get(index).map_or("1", String::as_str);
    let (name, n, repeats, jobs): (_, u32, u32, _) =
        (word(1), word(2).parse()?, word(3).parse()?, word(4).parse()?);
    let square = NdRange {
        dimensions: 2,
        offset: [0; 3],
        global: [n.into(), n.into(), 1],
        local: [16, 16, 1],
    };
    let (range, buffers) = match name {
        "jacobi" => (square, vec![floats(n * n, 1), vec![0; (n * n) as usize]]),
        "gemm" => (square, vec![floats(n * n, 1), floats(n * n, 2), vec![0; (n * n) as usize]]),
        "reduce" => {
            (NdRange::linear((n / 256).into(), 256), vec![floats(n, 1), vec![0; n as usize / 256]])
        }
        _ => (NdRange::linear((n / 64).into(), 64), sparse_matrix(n)),
    };
    let mut memory = Memory::default();
    let add = |words: &Vec<u32>| {
        memory.add(Buffer::from_bytes("", Element::U32, bytemuck::cast_slice(words)))
    };
    let regions: Vec<_> = buffers.iter().map(add).collect();
    let mut arguments: Vec<_> = regions.iter().copied().map(Argument::Buffer).collect();
    arguments.extend((name != "reduce").then(|| Argument::Value(n.to_le_bytes().to_vec())));
    let kernel = Program::from_spirv(&compile("four_kernels.cl".as_ref(), "")?)?.kernel(name)?;

    let groups: Vec<u32> = (0..range.groups() as u32).collect();
    let mut threads = Threads::new(jobs);
    let (mut footprint, mut best) = (Vec::new(), f64::INFINITY);
    for _ in 0..repeats {
        let started = Instant::now();
        let work = kernel.bind(range, &arguments, None)?;
        for group in &groups {
            footprint.clear();
            let mut context = Context {
                counters: &mut Default::default(),
                memory: &mut memory,
                queue: &mut NoDeviceQueue,
                footprint: &mut footprint,
                printed: &mut String::new(),
                slice_instructions: u64::MAX,
                threads: &mut threads,
                upcoming: &groups[*group as usize + 1..],
            };
            if let Stop::Fault(fault) = work.start(*group, &mut context) {
                return Err(fault.into());
            }
        }
        best = best.min(started.elapsed().as_secs_f64());
    }
    let output: &[u32] = bytemuck::cast_slice(memory.read(regions[regions.len() - 1]));
    let mix = |sum: u64, word: &u32| (sum ^ u64::from(*word)).wrapping_mul(0x100_0000_01b3);
    let checksum = output.iter().fold(0xcbf2_9ce4_8422_2325, mix);
    let nanoseconds = best * 1e9 / range.global.iter().product::<u64>() as f64;
    println!(
        "{name} size={n} kernel_s={best:.6} ns_per_item={nanoseconds:.3} checksum={checksum:016x}"
    );
    Ok(())
}
