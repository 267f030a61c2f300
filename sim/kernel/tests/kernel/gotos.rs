//! Random jumps between labels, against a plain evaluation of each work-item in turn.

use std::fmt::Write;

use dovetail_model::AccessKind;

use crate::support::{Machine, Random, launch, program};

const ITEMS: usize = 40;
const PHASES: u32 = 3;

/// A label, with a statement and a choice of where to go.
struct Label {
    statement: usize,
    targets: [usize; 2],
}

/// Work-items start at one of two labels and wander until their fuel is spent. Then they meet, pass
/// values on, and start again.
struct Maze {
    labels: Vec<Label>,
    meeting: usize,
}

const STATEMENTS: [&str; 5] = [
    "s = s * 3 + t;",
    "t ^= s >> 3;",
    "for (uint j = 0; j < (t & 3); j++) s += j + 1;",
    "s += *p; p = in + (s & 63);",
    "t = convert_uchar_sat(t + 99) + s;",
];
/// Each gives `t` the `s` of another work-item, or leaves it.
const MEETINGS: [&str; 4] = [
    "",
    "shared[l] = s; barrier(CLK_LOCAL_MEM_FENCE); t = shared[(l + 1) % 40]; barrier(CLK_LOCAL_MEM_FENCE);",
    "t = work_group_broadcast(s, 7);",
    "t = sub_group_broadcast(s, 7);",
];

fn input(index: u32) -> u32 {
    index.wrapping_mul(2_654_435_761) >> 7
}

impl Maze {
    fn new(random: &mut Random, count: usize) -> Maze {
        let label = |_| Label {
            statement: random.below(STATEMENTS.len()),
            targets: [(); 2].map(|()| random.below(count)),
        };
        Maze { labels: (0..count).map(label).collect(), meeting: random.below(MEETINGS.len()) }
    }

    fn source(&self, name: &str) -> String {
        let start = "fuel = 3 + (s & 7); if (s & 8) goto l1; goto l0;";
        let mut text = format!(
            "kernel void {name}(global uint* out, global const uint* in) {{ local uint shared[40];\n\
             uint l = get_local_id(0), s = in[l], t = l, phase = 0, fuel; global const uint* p = in;\n\
             {start}\n"
        );
        for (index, Label { statement, targets: [yes, no] }) in self.labels.iter().enumerate() {
            let statement = STATEMENTS[*statement];
            let jump = format!("if ((s + fuel) & 2) goto l{yes}; goto l{no};");
            writeln!(text, "l{index}: {statement} if (!--fuel) goto meet; {jump}").unwrap();
        }
        let meeting = MEETINGS[self.meeting];
        text + &format!(
            "meet: {meeting} if (++phase < {PHASES}) {{ {start} }} out[l] = s + t; }}\n"
        )
    }

    /// `s`, `t` and the index of `p` after one phase.
    fn wander(&self, [mut s, mut t, mut p]: [u32; 3]) -> [u32; 3] {
        let mut label = &self.labels[usize::from(s & 8 != 0)];
        for fuel in (0..3 + (s & 7)).rev() {
            match label.statement {
                0 => s = s.wrapping_mul(3).wrapping_add(t),
                1 => t ^= s >> 3,
                2 => s = s.wrapping_add((1..=t & 3).sum()),
                3 => {
                    s = s.wrapping_add(input(p));
                    p = s & 63;
                }
                _ => t = t.wrapping_add(99).min(255).wrapping_add(s),
            }
            label = &self.labels[label.targets[usize::from(s.wrapping_add(fuel) & 2 == 0)]];
        }
        [s, t, p]
    }

    fn results(&self) -> Vec<i32> {
        let mut states: Vec<_> = (0..ITEMS as u32).map(|item| [input(item), item, 0]).collect();
        for _ in 0..PHASES {
            let met: Vec<_> = states.iter().map(|state| self.wander(*state)).collect();
            for (item, state) in states.iter_mut().enumerate() {
                let [s, t, p] = met[item];
                let others = [(item + 1) % ITEMS, 7, item / 32 * 32 + 7].map(|other| met[other][0]);
                *state = [s, self.meeting.checked_sub(1).map_or(t, |at| others[at]), p];
            }
        }
        states.iter().map(|[s, t, _]| s.wrapping_add(*t) as i32).collect()
    }
}

#[test]
fn loops_with_several_entries_give_what_each_work_item_would_alone() {
    let count = std::env::var("MAZES").map_or(60, |count| count.parse().unwrap());
    let mazes: Vec<_> =
        (0..count).map(|at| Maze::new(&mut Random(at), 2 + at as usize % 11)).collect();
    let source: String =
        (0..).zip(&mazes).map(|(at, maze)| maze.source(&format!("k{at}"))).collect();
    let program = program(&source, "-cl-std=CL2.0");
    for (at, maze) in mazes.iter().enumerate() {
        let mut machine = Machine::default();
        let inputs: Vec<_> = (0..64).map(|index| input(index) as i32).collect();
        let buffers = [machine.ints(&[0; ITEMS]), machine.ints(&inputs)];
        let work = launch(&program, &format!("k{at}"), (1, ITEMS as u32), &buffers);
        let outcome = machine.run(&*work).map(|()| machine.read(buffers[0]));
        assert_eq!(outcome, Ok(maze.results()), "{}", maze.source("k"));

        let mut foreseen = Machine::default();
        work.static_footprint(0, &mut foreseen.footprint);
        for (buffer, kind) in buffers.into_iter().zip([AccessKind::Write, AccessKind::Read]) {
            let missed = &machine.touched(buffer, kind) - &foreseen.touched(buffer, kind);
            assert!(missed.is_empty(), "{missed:?} in {}", maze.source("k"));
        }
    }
}

#[test]
fn the_code_grows_in_proportion_to_the_labels() {
    let [small, large] = [100, 400].map(|count| {
        let source = Maze::new(&mut Random(1), count).source("k");
        program(&source, "-cl-std=CL2.0").kernel("k").unwrap().listing().lines().count()
    });
    assert!(large < small * 6, "{small} lines became {large}");
}
