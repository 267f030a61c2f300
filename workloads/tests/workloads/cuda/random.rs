//! Random kernels that diverge, end early and exchange values, against plain Rust in lockstep.

use dovetail_model::random_stream;
use rand::{Rng, RngExt};

use super::{EXECUTORS, with_kernels};

/// Two whole warps and a short one.
const THREADS: usize = 80;
const BLOCKS: usize = 3;
const KERNELS: u64 = 24;

/// `v` is a thread's value, and `m` the lanes of its warp that are with it.
enum Statement {
    Mix(u32),
    FromFirstLane,
    Ballot(u32),
    Match,
    ThroughShared,
    If(u32, Vec<Statement>, Vec<Statement>),
    /// As many turns as two bits of `v` say.
    Loop(u32, Vec<Statement>),
    /// These two stand only at the top.
    Return(u32),
    Barrier,
}

fn statements(random: &mut impl Rng, depth: u32) -> Vec<Statement> {
    use Statement::*;
    let count = 1 + random.random_range(0..if depth == 0 { 7 } else { 2 });
    let one = |_| {
        let bit = random.random_range(0..12);
        match random.random_range(0..[11, 8, 5][depth as usize]) {
            0 => Mix(2 * bit + 3),
            1 => FromFirstLane,
            2 => Ballot(bit),
            3 => Match,
            4 => ThroughShared,
            5 | 6 => If(bit, statements(random, depth + 1), statements(random, depth + 1)),
            7 => Loop(bit, statements(random, depth + 1)),
            8 => Return(bit),
            _ => Barrier,
        }
    };
    (0..count).map(one).collect()
}

fn source(statements: &[Statement]) -> String {
    let one = |statement: &Statement| {
        match statement {
        Statement::Mix(factor) => format!("v = v * {factor} + t;"),
        Statement::FromFirstLane => "v += __shfl_sync(m, v, __ffs(m) - 1);".to_owned(),
        Statement::Ballot(bit) => format!("v ^= __ballot_sync(m, v >> {bit} & 1);"),
        Statement::Match => "v += __match_any_sync(m, v % 3);".to_owned(),
        Statement::ThroughShared => "s[t] = v; __syncwarp(m); v += s[(t | 31) - __clz(m)]; __syncwarp(m);".to_owned(),
        Statement::If(bit, then, otherwise) => format!(
            "{{ bool c = v >> {bit} & 1; unsigned all = m, some = __ballot_sync(m, c);
                if (c) {{ unsigned m = some; {} }} else {{ unsigned m = all & ~some; {} }} }}",
            source(then),
            source(otherwise)
        ),
        Statement::Loop(bit, body) => format!(
            "{{ unsigned all = m; {{ unsigned m = all;
                for (int left = v >> {bit} & 3; m = __ballot_sync(m, left > 0), left > 0; left--) {{ {} }} }} }}",
            source(body)
        ),
        Statement::Return(bit) => format!(
            "m = __ballot_sync(m, v >> {bit} & 7); if (!(v >> {bit} & 7)) {{ out[t] = v; return; }}"
        ),
        Statement::Barrier => {
            format!("b[t] = v; __syncthreads(); v += b[(t + 33) % {THREADS}]; __syncthreads();")
        }
    }
    };
    statements.iter().map(one).collect::<Vec<_>>().join("\n")
}

/// Runs `statements` for the `active` threads. `seen` is what barriers last passed on.
fn run(statements: &[Statement], mut active: Vec<usize>, v: &mut [u32], seen: &mut [u32]) {
    for statement in statements {
        let old = v.to_vec();
        let those = |holds: &dyn Fn(u32) -> bool| {
            Vec::from_iter(active.iter().copied().filter(|t| holds(old[*t])))
        };
        let warp = |t: usize| active.iter().copied().filter(move |other| other / 32 == t / 32);
        let lanes = |t, holds: &dyn Fn(u32) -> bool| {
            warp(t).map(|it| u32::from(holds(old[it])) << (it % 32)).sum::<u32>()
        };
        match statement {
            Statement::If(bit, then, otherwise) => {
                run(then, those(&|v| v >> bit & 1 == 1), v, seen);
                run(otherwise, those(&|v| v >> bit & 1 == 0), v, seen);
            }
            Statement::Loop(bit, body) => {
                (0..3).for_each(|turn| run(body, those(&|v| v >> bit & 3 > turn), v, seen))
            }
            Statement::Return(bit) => active = those(&|v| v >> bit & 7 != 0),
            Statement::Barrier => {
                active.iter().for_each(|t| seen[*t] = old[*t]);
                active.iter().for_each(|t| v[*t] = old[*t].wrapping_add(seen[(t + 33) % THREADS]));
            }
            _ => active.iter().for_each(|&t| {
                v[t] = match statement {
                    Statement::Mix(factor) => old[t].wrapping_mul(*factor).wrapping_add(t as u32),
                    Statement::Ballot(bit) => old[t] ^ lanes(t, &|v| v >> bit & 1 == 1),
                    Statement::Match => old[t].wrapping_add(lanes(t, &|v| v % 3 == old[t] % 3)),
                    Statement::FromFirstLane => old[t].wrapping_add(old[warp(t).min().unwrap()]),
                    _ => old[t].wrapping_add(old[warp(t).max().unwrap()]),
                }
            }),
        }
    }
}

#[test]
fn every_executor_gives_the_values_of_lockstep() {
    let programs: Vec<_> =
        (0..KERNELS).map(|seed| statements(&mut random_stream(seed, "kernel"), 0)).collect();
    let kernel = |(index, program): (usize, &Vec<Statement>)| {
        format!(
            "__global__ void k{index}(const unsigned* in, unsigned* out) {{
                __shared__ unsigned s[{THREADS}], b[{THREADS}];
                unsigned t = threadIdx.x, v = in[blockIdx.x * {THREADS} + t], m = t < 64 ? ~0u : 0xffff;
                out += blockIdx.x * {THREADS}; b[t] = 0;
                {}
                out[t] = v;
            }}\n",
            source(program)
        )
    };
    let script = format!(
        r#"let input = random("in", "u32", {BLOCKS} * {THREADS});
        for name in p.kernels() {{
            q.launch_grid(p.kernel(name).with_executor(executor), {BLOCKS}, {THREADS}, [input, zeros(name, "u32", input.len)]);
        }}"#
    );
    let scratch =
        with_kernels(&String::from_iter(programs.iter().enumerate().map(kernel)), &script);
    for (executor, name) in EXECUTORS.iter().enumerate() {
        let finished = scratch.run(&format!("k.rhai:executor={executor}")).passes();
        for (index, program) in programs.iter().enumerate() {
            let mut expected = finished.buffer::<u32>("in");
            for block in expected.chunks_mut(THREADS) {
                run(program, (0..THREADS).collect(), block, &mut [0; THREADS]);
            }
            assert!(
                finished.buffer::<u32>(&format!("k{index}")) == expected,
                "{name}:\n{}",
                source(program)
            );
        }
    }
}
