//! Seeded random kernels, under every executor and against a plain evaluation of one work-item at a time.

use std::collections::BTreeSet;

use dovetail_kernel::{Accelerator, Argument};
use dovetail_model::{AccessKind, NdRange};

use crate::comparison::Launch;
use crate::support::{Machine, Random, program};

const VARIABLES: usize = 4;
const INPUTS: u32 = 256;
const LEAVES: [&str; 5] =
    ["get_local_id(0)", "get_local_id(1)", "get_global_id(0)", "get_group_id(1)", "n"];

/// Each with its source, in which `A` and `B` are `uint`s.
type Operator = (&'static str, fn(u32, u32) -> u32);
const OPERATORS: &[Operator] = &[
    ("A + B", u32::wrapping_add),
    ("A + B", u32::wrapping_add),
    ("A - B", u32::wrapping_sub),
    ("A * B", u32::wrapping_mul),
    ("A & B", |a, b| a & b),
    ("A | B", |a, b| a | b),
    ("A ^ B", |a, b| a ^ b),
    ("A << B", u32::wrapping_shl),
    ("A >> B", u32::wrapping_shr),
    ("(int)A >> B", |a, b| (a as i32).wrapping_shr(b) as u32),
    ("A / max(B, 1u)", |a, b| a / b.max(1)),
    ("A % max(B, 1u)", |a, b| a % b.max(1)),
    ("(int)A / max((int)B, 1)", |a, b| (a as i32 / (b as i32).max(1)) as u32),
    ("(int)A % 8 + (int)B / 4", |a, b| (a as i32 % 8 + b as i32 / 4) as u32),
    ("A < B", |a, b| (a < b).into()),
    ("(int)A <= (int)B", |a, b| (a as i32 <= b as i32).into()),
    ("A == B", |a, b| (a == b).into()),
    ("A && !B", |a, b| (a != 0 && b == 0).into()),
    ("A > 7 || B > 9", |a, b| (a > 7 || b > 9).into()),
    ("min((int)A, (int)B)", |a, b| (a as i32).min(b as i32) as u32),
    ("(char)A * (ushort)B", |a, b| (i32::from(a as i8) * i32::from(b as u16)) as u32),
    ("(long)(int)A * B >> 20", |a, b| ((i64::from(a as i32) * i64::from(b)) >> 20) as u32),
    ("(long)(int)A < (long)B", |a, b| (i64::from(a as i32) < i64::from(b)).into()),
    ("as_uint((float)A / (float)(B | 1))", |a, b| (a as f32 / (b | 1) as f32).to_bits()),
    ("as_uint2(fmin((double)(int)A, B * 0.5)).y", |a, b| {
        (f64::from(a as i32).min(f64::from(b) * 0.5).to_bits() >> 32) as u32
    }),
];

enum Expression {
    Constant(u32),
    Leaf(usize),
    Variable(usize),
    Input(Box<Expression>),
    Private(Box<Expression>),
    Apply(Operator, Box<[Expression; 2]>),
}

enum Statement {
    Assign(usize, Expression),
    SetPrivate(Expression, Expression),
    If(Expression, [Vec<Statement>; 2]),
    /// Runs its body for `bound % 5` turns, adding the turn to a variable.
    Loop(Expression, usize, Vec<Statement>),
    Leave(&'static str),
}

fn expression(random: &mut Random, depth: usize) -> Expression {
    let constants =
        [0, 1, 2, 3, 4, 7, 8, 16, 31, 33, u32::MAX, u32::MAX - 4, 1 << 31, (1 << 31) - 3];
    match random.below(if depth == 0 { 5 } else { 14 }) {
        0 => Expression::Constant(constants[random.below(constants.len())]),
        1 | 2 => Expression::Leaf(random.below(LEAVES.len())),
        3 | 4 => Expression::Variable(random.below(VARIABLES)),
        5 => Expression::Input(expression(random, depth - 1).into()),
        6 => Expression::Private(expression(random, depth - 1).into()),
        _ => Expression::Apply(
            OPERATORS[random.below(OPERATORS.len())],
            [(); 2].map(|()| expression(random, depth - 1)).into(),
        ),
    }
}

fn statements(random: &mut Random, depth: usize, in_loop: bool) -> Vec<Statement> {
    let statement = |random: &mut Random| match random.below(if depth == 0 { 4 } else { 9 }) {
        0..=2 => Statement::Assign(random.below(VARIABLES), expression(random, 3)),
        3 => Statement::SetPrivate(expression(random, 1), expression(random, 1)),
        4 | 5 => Statement::If(
            expression(random, 2),
            [(); 2].map(|()| statements(random, depth - 1, in_loop)),
        ),
        6 | 7 => Statement::Loop(
            expression(random, 1),
            random.below(VARIABLES),
            statements(random, depth - 1, true),
        ),
        _ => {
            let leave =
                ["goto end", "break", "continue"][random.below(if in_loop { 3 } else { 1 })];
            let rarely = Expression::Apply(
                ("(A + B) % 5 == 0", |a, b| (a.wrapping_add(b) % 5 == 0).into()),
                [(); 2].map(|()| expression(random, 1)).into(),
            );
            Statement::If(rarely, [vec![Statement::Leave(leave)], Vec::new()])
        }
    };
    (0..1 + random.below(3)).map(|_| statement(random)).collect()
}

fn text(expression: &Expression) -> String {
    match expression {
        Expression::Constant(value) => format!("{value}u"),
        Expression::Leaf(index) => format!("(uint){}", LEAVES[*index]),
        Expression::Variable(index) => format!("v{index}"),
        Expression::Input(index) => format!("in[{} % {INPUTS}]", text(index)),
        Expression::Private(index) => format!("own[{} % 4]", text(index)),
        Expression::Apply((source, _), both) => format!(
            "(uint)({})",
            source.replace('A', &text(&both[0])).replace('B', &text(&both[1]))
        ),
    }
}

fn body(statements: &[Statement]) -> String {
    let line = |statement: &Statement| match statement {
        Statement::Assign(variable, value) => format!("v{variable} = {};\n", text(value)),
        Statement::SetPrivate(index, value) => {
            format!("own[{} % 4] = {};\n", text(index), text(value))
        }
        Statement::If(condition, [yes, no]) => {
            format!("if ({}) {{\n{}}} else {{\n{}}}\n", text(condition), body(yes), body(no))
        }
        Statement::Loop(bound, variable, inner) => {
            format!(
                "for (uint end = {} % 5, i = 0; i < end; i++) {{\nv{variable} += i;\n{}}}\n",
                text(bound),
                body(inner)
            )
        }
        Statement::Leave(how) => format!("{how};\n"),
    };
    statements.iter().map(line).collect()
}

struct WorkItem<'a> {
    leaves: [u32; 5],
    variables: [u32; VARIABLES],
    own: [u32; 4],
    inputs: &'a [u32],
    read: &'a mut BTreeSet<u32>,
}

impl WorkItem<'_> {
    fn value(&mut self, expression: &Expression) -> u32 {
        match expression {
            Expression::Constant(value) => *value,
            Expression::Leaf(index) => self.leaves[*index],
            Expression::Variable(index) => self.variables[*index],
            Expression::Private(index) => self.own[self.value(index) as usize % 4],
            Expression::Apply((_, apply), both) => {
                apply(self.value(&both[0]), self.value(&both[1]))
            }
            Expression::Input(index) => {
                let index = self.value(index) % INPUTS;
                self.read.extend(index * 4..index * 4 + 4);
                self.inputs[index as usize]
            }
        }
    }

    /// Fails with the way in which it left early.
    fn run(&mut self, statements: &[Statement]) -> Result<(), &'static str> {
        for statement in statements {
            match statement {
                Statement::Assign(variable, value) => self.variables[*variable] = self.value(value),
                Statement::SetPrivate(index, value) => {
                    self.own[self.value(index) as usize % 4] = self.value(value)
                }
                Statement::If(condition, sides) => {
                    let side = usize::from(self.value(condition) == 0);
                    self.run(&sides[side])?;
                }
                Statement::Loop(bound, variable, inner) => {
                    for turn in 0..self.value(bound) % 5 {
                        self.variables[*variable] = self.variables[*variable].wrapping_add(turn);
                        match self.run(inner) {
                            Err("break") => break,
                            Err("continue") => {}
                            other => other?,
                        }
                    }
                }
                Statement::Leave(how) => return Err(how),
            }
        }
        Ok(())
    }
}

fn check(seed: u64) {
    let mut random = Random(seed);
    let kernels: Vec<Vec<Statement>> =
        (0..60).map(|_| (0..2).flat_map(|_| statements(&mut random, 3, false)).collect()).collect();
    let source = |(index, statements): (usize, &Vec<Statement>)| {
        format!(
            "kernel void k{index}(global const uint* in, global uint4* out, uint n) {{\n\
             uint v0 = get_local_id(0), v1 = n, v2 = 5 - get_global_id(0), v3 = 1, own[4] = {{0}};\n{}\
             end: out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = (uint4)(v0, v1, v2, v3);\n}}\n",
            body(statements)
        )
    };
    let program = program(&kernels.iter().enumerate().map(source).collect::<String>(), "-w");
    let inputs: Vec<u32> =
        (0..INPUTS).map(|index| (random.below(1 << 32) >> (index % 32)) as u32).collect();
    let mut unused = Accelerator::ALL.to_vec();
    for (index, statements) in kernels.iter().enumerate() {
        for (shape, [width, height]) in [[64, 1], [16, 4], [7, 6], [1, 1]].into_iter().enumerate() {
            let mut machine = Machine {
                slice_instructions: [None, None, Some(1), Some(100)][random.below(4)],
                ..Machine::default()
            };
            let (input, n) =
                (machine.bytes(bytemuck::cast_slice(&inputs)), random.below(40) as u32);
            let out = machine.ints(&vec![0; (width * height * 36) as usize]);
            let global = [3 * u64::from(width), 3 * u64::from(height), 1];
            let range =
                NdRange { dimensions: 2, offset: [0; 3], global, local: [width, height, 1] };
            let arguments = [
                Argument::Buffer(input),
                Argument::Buffer(out),
                Argument::Value(n.to_le_bytes().into()),
            ];
            let kernel = program.kernel(&format!("k{index}")).unwrap();
            // All executors would take too long for all four shapes.
            if (index + seed as usize) % 4 == shape {
                Launch::new(&kernel, range, &arguments).run_everywhere(&mut machine).unwrap();
                unused.retain(|one| !machine.used.contains(*one));
            } else {
                machine.run(&*kernel.bind(range, &arguments, None).unwrap()).unwrap();
            }

            let (mut expected, mut read) = (Vec::new(), BTreeSet::new());
            for (y, x) in (0..3 * height).flat_map(|y| (0..3 * width).map(move |x| (y, x))) {
                let (leaves, variables) = (
                    [x % width, y % height, x, y / height, n],
                    [x % width, n, 5u32.wrapping_sub(x), 1],
                );
                let mut item =
                    WorkItem { leaves, variables, own: [0; 4], inputs: &inputs, read: &mut read };
                item.run(statements).ok();
                expected.extend(item.variables.map(|value| value as i32));
            }
            let context = || {
                format!(
                    "seed {seed}, {width} x {height}\n{}{}",
                    source((index, statements)),
                    kernel.listing()
                )
            };
            assert!(machine.read(out) == expected, "{}", context());
            // Short slices rule out tapes.
            let mut sliced = Machine {
                memory: machine.memory.clone(),
                slice_instructions: Some(1),
                ..Machine::default()
            };
            sliced.run(&*kernel.bind(range, &arguments, None).unwrap()).unwrap();
            assert_eq!(sliced.counters.issued, machine.counters.issued, "{}", context());
            assert_eq!(
                sliced.counters.sectors_loaded,
                machine.counters.sectors_loaded,
                "{}",
                context()
            );
            assert!(machine.touched(input, AccessKind::Read).is_subset(&read), "{}", context());
            assert!(
                machine.touched(out, AccessKind::Write).into_iter().eq(0..out.len),
                "{}",
                context()
            );
        }
    }
    assert_eq!(unused, [Accelerator::Threads], "seed {seed}");
}

#[test]
fn random_kernels_give_what_a_plain_evaluation_gives() {
    let seeds = std::env::var("RANDOM_KERNEL_SEEDS").map_or(4, |count| count.parse().unwrap());
    (0..seeds).for_each(check);
}
