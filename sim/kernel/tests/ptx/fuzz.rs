//! Damaged PTX gives an error or a kernel that can be run, and never a panic.

use dovetail_kernel::{ParameterKind, Program};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::machine::{BOTH, Machine};

const ROUNDS: u64 = 4000;
const SAMPLE: &str = include_str!("sample.ptx");
const ODD: [&str; 12] = [
    "0",
    "-1",
    "4294967295",
    "0x8000000000000000",
    "1e999",
    "_",
    "{}",
    "[]",
    "()",
    "é",
    "\"",
    "/*",
];

/// Words, modifiers and marks, each with the space after it.
fn pieces(text: &str) -> Vec<&str> {
    let starts = text
        .match_indices(|it: char| ".,;[]{}()|".contains(it))
        .flat_map(|(at, mark)| [at, at + usize::from(mark != ".")]);
    let mut cuts: Vec<_> =
        starts.chain(text.match_indices(' ').map(|(at, _)| at)).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]).filter(|it| !it.is_empty()).collect()
}

fn mutate(text: &str, others: &[&str], random: &mut SmallRng) -> String {
    let mut pieces = pieces(text);
    for _ in 0..random.random_range(1..3) {
        let at = random.random_range(0..pieces.len());
        // One that starts alike mostly keeps the syntax, and so gets further.
        let class = |piece: &str| {
            piece.trim().chars().next().map(|it| if it.is_alphanumeric() { 'a' } else { it })
        };
        let mut candidates = (0..50).map(|_| others[random.random_range(0..others.len())]);
        let alike = candidates.find(|it| class(it) == class(pieces[at])).unwrap_or("");
        match random.random_range(0..8) {
            0 => pieces[at] = "",
            1 => pieces[at] = ODD[random.random_range(0..ODD.len())],
            2 => pieces.insert(at, alike),
            _ => pieces[at] = alike,
        }
    }
    pieces.concat()
}

/// Whether it became a kernel.
fn attempt(text: &str) -> bool {
    let Ok(program) = Program::from_ptx(text) else { return false };
    let mut machine = Machine::default();
    let Some(Ok(kernel)) =
        program.kernel_names().first().map(|name| machine.load(&program).kernel(name))
    else {
        return false;
    };
    let address = machine.allocate(&[1; 4096]).to_le_bytes();
    let argument = |kind: &ParameterKind| match kind {
        ParameterKind::Value(ty) => address.into_iter().cycle().take(ty.size() as usize).collect(),
        _ => Vec::new(),
    };
    let arguments: Vec<_> = kernel.parameters().iter().map(|it| argument(&it.kind)).collect();
    machine.most_slices = Some(2);
    for executor in BOTH {
        _ = machine.launch(&kernel.with_executor(executor), [1, 3], &arguments);
    }
    true
}

fn fuzz(rounds: u64, make: impl Fn(&mut SmallRng) -> String) {
    let survives = |seed: &u64| {
        let text = make(&mut SmallRng::seed_from_u64(*seed));
        std::panic::catch_unwind(|| attempt(&text))
            .unwrap_or_else(|_| panic!("with seed {seed}:\n{text}"))
    };
    let scale = std::env::var("DOVETAIL_FUZZ_SCALE").map_or(1, |it| it.parse().unwrap());
    let kernels = (0..rounds * scale).filter(survives).count() as u64;
    assert!((rounds * scale / 20..rounds * scale).contains(&kernels), "{kernels} became kernels");
}

#[test]
fn damaged_instructions() {
    let files = std::fs::read_dir("tests/ptx/h100").unwrap().map(|it| it.unwrap().path());
    let mut files: Vec<_> = files.filter(|it| it.extension().unwrap() == "tsv").collect();
    files.sort();
    let texts: Vec<_> = files.iter().map(|it| std::fs::read_to_string(it).unwrap()).collect();
    let families: Vec<Vec<_>> = texts
        .iter()
        .map(|it| it.lines().filter_map(|line| Some(line.split_once('\t')?.0)).collect())
        .collect();
    let others: Vec<_> = families.iter().flatten().flat_map(|code| pieces(code)).collect();
    fuzz(ROUNDS, |random| {
        let family = &families[random.random_range(0..families.len())];
        let code = mutate(family[random.random_range(0..family.len())], &others, random);
        let operands = ".reg .b64 d, a, b, c, e; ld.global.v2.b64 {a, b}, [at]; ld.global.v2.b64 {c, e}, [at+16];";
        let text =
            include_str!("h100/template.ptx").replace("OPERANDS", operands).replace("RESULT", "64");
        text.replace("FORM", &(code + ";"))
    });
}

#[test]
fn damaged_modules() {
    assert!(attempt(SAMPLE));
    let others = pieces(SAMPLE);
    fuzz(ROUNDS / 4, |random| mutate(SAMPLE, &others, random));
}
