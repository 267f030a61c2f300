//! Loops over rows of very different lengths, against plain Rust.

use std::collections::BTreeSet;

use dovetail_kernel::{Argument, Program};
use dovetail_model::{AccessKind, FaultKind, NdRange, Region};

use crate::comparison::Launch;
use crate::support::{Machine, Random, launch, program};

const ROWS: usize = 96;
const COLUMNS: usize = 500;
const SOURCE: &str = "
#pragma OPENCL FP_CONTRACT OFF
#define ROW(name, body) kernel void name(global const int* starts, global const int* columns, \\
    global const int* x, global int* out) { int r = get_global_id(0), s = r; body; out[r] = s; }
ROW(held, for (int j = starts[r], e = starts[r + 1]; j < e; j++) s += x[columns[j]])
ROW(loaded, for (int j = starts[r]; j < starts[r + 1]; j++) s += x[columns[j]])
ROW(falling, for (int j = starts[r + 1] - 1, e = starts[r]; j >= e; j--) s -= x[columns[j]] ^ r)
ROW(stepping, uint j = starts[r]; for (uint e = starts[r + 1]; j < e; j += 3) s = max(s, columns[j]); s += j)
ROW(floats, float f = 0; float g = 1; for (int j = starts[r], e = starts[r + 1]; j < e; j++) {
    f += 0.1f * columns[j]; g = fma((float)x[columns[j]], 0.3f, g); } s = as_int(f) ^ as_int(g))
ROW(wide, long t = 0; for (int j = starts[r], e = starts[r + 1]; j < e; j++)
    t += ((global const long*)x)[columns[j] / 2]; s = t ^ t >> 32)
ROW(last, for (int j = starts[r], e = starts[r + 1]; j < e; j++) s = columns[j] < 99 ? j : s)";

struct Matrix {
    starts: Vec<i32>,
    columns: Vec<i32>,
    x: Vec<i32>,
}

impl Matrix {
    fn new(random: &mut Random, lengths: impl Iterator<Item = usize>) -> Matrix {
        let mut starts = vec![0];
        lengths.for_each(|length| starts.push(starts[starts.len() - 1] + length as i32));
        let columns = (0..starts[ROWS]).map(|_| random.below(COLUMNS) as i32).collect();
        Matrix { starts, columns, x: (0..COLUMNS).map(|_| random.below(1000) as i32).collect() }
    }

    fn uneven(seed: u64) -> Matrix {
        let mut random = Random(seed);
        let length = |_| {
            let scale = 2 << random.below(10);
            random.below(scale)
        };
        let lengths: Vec<usize> = (0..ROWS).map(length).collect();
        Matrix::new(&mut random, lengths.into_iter())
    }

    fn row(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    fn load(&self) -> (Machine, [Region; 4]) {
        let mut machine = Machine::default();
        let all = [&self.starts, &self.columns, &self.x, &vec![0; ROWS]].map(|it| machine.ints(it));
        (machine, all)
    }

    fn run(&self, program: &Program, kernel: &str) -> (Machine, [Region; 4]) {
        let (mut machine, buffers) = self.load();
        let (kernel, arguments) = (program.kernel(kernel).unwrap(), buffers.map(Argument::Buffer));
        Launch::new(&kernel, NdRange::linear(1, ROWS as u32), &arguments)
            .run_everywhere(&mut machine)
            .unwrap();
        (machine, buffers)
    }

    fn expected(&self, kernel: &str, row: usize) -> i32 {
        let (r, entries) = (row as i32, self.row(row));
        let columns = self.columns[entries.clone()].iter().copied();
        let x = |column: i32| self.x[column as usize];
        match kernel {
            "held" | "loaded" => r + columns.map(x).sum::<i32>(),
            "falling" => r - columns.map(|column| x(column) ^ r).sum::<i32>(),
            "stepping" => {
                let end = entries.start + entries.len().next_multiple_of(3);
                columns.step_by(3).fold(r, i32::max) + end as i32
            }
            "floats" => {
                let f = columns.clone().fold(0f32, |f, column| f + 0.1 * column as f32);
                let g = columns.fold(1f32, |g, column| (x(column) as f32).mul_add(0.3, g));
                (f.to_bits() ^ g.to_bits()) as i32
            }
            "wide" => {
                let t: i64 =
                    columns.map(|c| i64::from(x(c | 1)) << 32 | i64::from(x(c & !1))).sum();
                (t ^ t >> 32) as i32
            }
            _ => entries.rev().find(|j| self.columns[*j] < 99).map_or(r, |j| j as i32),
        }
    }
}

#[test]
fn every_kind_of_row_loop_gives_what_plain_rust_gives() {
    let program = program(SOURCE, "");
    for kernel in ["held", "loaded", "falling", "stepping", "floats", "wide", "last"] {
        for matrix in (0..2).map(Matrix::uneven) {
            let (machine, [.., out]) = matrix.run(&program, kernel);
            let expected: Vec<i32> = (0..ROWS).map(|row| matrix.expected(kernel, row)).collect();
            assert_eq!(machine.read(out), expected, "{kernel}");
        }
    }
}

#[test]
fn the_footprint_and_the_sectors_are_those_of_each_turn_of_each_warp() {
    let (program, matrix) = (program(SOURCE, ""), Matrix::uneven(7));
    let sectors = |words: &mut dyn Iterator<Item = usize>| {
        words.map(|word| word / 8).collect::<BTreeSet<_>>().len() as u64
    };
    let mut expected = 0;
    for warp in (0..ROWS).step_by(32).map(|first| first..first + 32) {
        expected += sectors(&mut warp.clone()) + sectors(&mut warp.clone().map(|row| row + 1));
        for turn in 0..1024 {
            let entries = warp.clone().filter_map(|row| matrix.row(row).nth(turn));
            expected += sectors(&mut entries.clone());
            expected += sectors(&mut entries.map(|entry| matrix.columns[entry] as usize));
        }
    }
    let (machine, [_, columns, x, _]) = matrix.run(&program, "held");
    assert_eq!(machine.counters.sectors_loaded, expected);
    let read = |region| machine.touched(region, AccessKind::Read);
    assert_eq!(read(columns), (0..columns.len).collect());
    let bytes = matrix.columns.iter().flat_map(|column| 4 * *column as u32..4 * *column as u32 + 4);
    assert_eq!(read(x), bytes.collect());
}

#[test]
fn a_warp_pays_for_its_longest_row_and_a_work_item_for_its_own() {
    let program = program(SOURCE, "");
    for kernel in ["held", "loaded"] {
        let counters = |length: &dyn Fn(usize) -> usize| {
            Matrix::new(&mut Random(1), (0..ROWS).map(length)).run(&program, kernel).0.counters
        };
        let uneven = counters(&|row| if row % 32 == 5 { 66 } else { 2 });
        let (longest, mean) = (counters(&|_| 66), counters(&|_| 4));
        assert_eq!(uneven.issued, longest.issued, "{kernel}");
        assert_eq!(uneven.path_instructions, longest.path_instructions, "{kernel}");
        assert_eq!(uneven.item_instructions, mean.item_instructions, "{kernel}");
    }
}

#[test]
fn a_bad_column_is_a_fault_of_its_work_item() {
    let mut matrix = Matrix::uneven(3);
    let row = (40..ROWS).find(|row| matrix.row(*row).len() > 20).unwrap();
    let entry = matrix.row(row).start + 20;
    matrix.columns[entry] = COLUMNS as i32;
    let (mut machine, buffers) = matrix.load();
    let work = launch(&program(SOURCE, ""), "held", (1, ROWS as u32), &buffers);
    let fault = machine.run(&*work).unwrap_err();
    assert_eq!(fault.kind, FaultKind::OutOfBounds);
    assert!(fault.to_string().contains(&format!("item {row}")), "{fault}");
}
