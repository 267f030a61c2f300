//! Runs a file in the format of piglit's OpenCL program tests: a kernel, and in a `/*! ... !*/`
//! comment its launches and what they must give.
//!
//! Our own files may also say `expect_fault` or `expect_refusal`, with a part of the message, and
//! `expect_print`. Every launch runs under every executor, and all must agree with the reference, but
//! for the counters of a test that says `spins: true`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use dovetail_kernel::{Argument, Compiler, Image, Program};
use dovetail_model::{Access, NdRange, Region, Work};

use crate::comparison::Launch;
use crate::support::Machine;
use crate::values::{Tolerance, Type};

type Section = Vec<(String, String)>;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Passed,
    /// The file is for one family of devices only.
    Skipped,
    Failed(String),
}

fn sections(text: &str) -> Vec<Section> {
    let header = text.split_once("/*!").map_or(text, |(_, rest)| rest.split("!*/").next().unwrap());
    let lines = header.lines().map(|line| {
        if line.starts_with("expect_") { line } else { line.split('#').next().unwrap() }
    });
    let joined = lines.map(str::trim).collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    let mut sections = Vec::<Section>::new();
    for line in joined.lines() {
        match (line.split_once(':'), sections.last_mut()) {
            _ if line.starts_with('[') => sections.push(Vec::new()),
            (Some((key, value)), Some(section)) => {
                section.push((key.trim().into(), value.trim().into()))
            }
            _ => {}
        }
    }
    sections
}

struct Test<'a> {
    config: &'a Section,
    own: &'a Section,
    lenient: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub slice_instructions: Option<u64>,
    /// As under piglit's own tester on a real driver: any value passes where NaN is expected, and
    /// buffers have room behind them.
    pub lenient: bool,
}

pub fn run(
    path: &Path,
    compiler: &Compiler,
    Conditions { slice_instructions, lenient }: Conditions,
) -> Outcome {
    let sections = sections(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
    let none = Section::new();
    let config = Test { config: sections.first().unwrap_or(&none), own: &none, lenient };
    if config.get("device_regex").is_some() {
        return Outcome::Skipped;
    }
    let source =
        config.get("program_source_file").map_or(path.into(), |name| path.with_file_name(name));
    let version = match (config.get("clc_version_min"), config.get("clc_version_max")) {
        (Some("20"), _) => "2.0",
        (_, Some("10")) => "1.0",
        _ => "1.2",
    };
    let options = format!("-cl-std=CL{version} {}", config.get("build_options").unwrap_or(""));
    let built = compiler.compile(&source, &options).and_then(|bytes| Program::from_spirv(&bytes));
    let result = match (built, config.get("expect_build_fail")) {
        (Err(_), Some("true")) => Ok(()),
        (Ok(_), Some("true")) => Err("it builds, and should not".to_owned()),
        (Err(error), _) => Err(error.to_string()),
        (Ok(program), _) if sections.len() <= 1 => program
            .kernel_names()
            .iter()
            .try_for_each(|name| program.kernel(name).map(drop).map_err(|e| e.to_string())),
        (Ok(program), _) => sections[1..].iter().try_for_each(|own| {
            let (test, machine) =
                (Test { own, ..config }, Machine { slice_instructions, ..Machine::default() });
            test.run(&program, machine)
                .map_err(|cause| format!("{}: {cause}", test.get("name").unwrap_or("")))
        }),
    };
    result.map_or_else(Outcome::Failed, |()| Outcome::Passed)
}

struct Expected {
    region: Region,
    ty: Type,
    bytes: Vec<u8>,
    tolerance: Tolerance,
}

impl Test<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.own
            .iter()
            .chain(self.config)
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1.as_str())
    }

    fn range(&self, required: Option<[u32; 3]>) -> NdRange {
        let dimensions = self.get("dimensions").map_or(1, |text| text.parse().unwrap());
        let sizes = |key: &str, unused: u64| {
            let mut given = self
                .get(key)?
                .split_whitespace()
                .take(dimensions as usize)
                .map(|word| word.parse().unwrap());
            Some([(); 3].map(|()| given.next().unwrap_or(unused)))
        };
        let global = sizes("global_size", 1).unwrap_or([1; 3]);
        let chosen =
            global.map(|size| (1..=16).rev().find(|local| size % local == 0).unwrap() as u32);
        let local = sizes("local_size", 1)
            .map(|sizes| sizes.map(|size| size as u32))
            .or(required)
            .unwrap_or(chosen);
        NdRange { dimensions, offset: sizes("global_offset", 0).unwrap_or([0; 3]), global, local }
    }

    fn run(&self, program: &Program, mut machine: Machine) -> Result<(), String> {
        let kernel = program.kernel(self.get("kernel_name").unwrap());
        let mut arguments = BTreeMap::new();
        let mut expected = Vec::new();
        for (direction, is_output) in [("arg_in", false), ("arg_out", true)] {
            for (_, text) in self.own.iter().filter(|entry| entry.0 == direction) {
                let words: Vec<&str> = text.split_whitespace().collect();
                let index: usize = words[0].parse().unwrap();
                let given = arguments.get(&index).cloned();
                let (argument, result) = argument(
                    &mut machine,
                    &words[1..],
                    is_output,
                    given,
                    if self.lenient { 4096 } else { 0 },
                );
                arguments.insert(index, argument);
                expected.extend(result);
            }
        }
        let variables = program.variables().map(|bytes| machine.bytes(bytes));
        let arguments: Vec<_> = arguments.into_values().collect();
        let bound = kernel.and_then(|kernel| {
            let range = self.range(kernel.required_group_size());
            Ok((kernel.bind(range, &arguments, variables)?, kernel, range))
        });
        let (message, key) = match bound {
            Err(refusal) => (refusal.to_string(), "expect_refusal"),
            Ok((work, kernel, range)) => {
                let spins = self.get("spins") == Some("true");
                let launch =
                    Launch { kernel: &kernel, range, arguments: &arguments, variables, spins };
                match launch.try_everywhere(&mut machine)? {
                    Err(fault) => (format!("{}: {fault}", fault.kind.name()), "expect_fault"),
                    Ok(()) if self.get("expect_fault").or(self.get("expect_refusal")).is_some() => {
                        return Err("it ran to its end".to_owned());
                    }
                    Ok(()) => {
                        return self.check(&machine, &expected).and(foreseen(&*work, &machine));
                    }
                }
            }
        };
        self.get(key).filter(|part| message.contains(part)).map(drop).ok_or(message)
    }

    fn check(&self, machine: &Machine, expected: &[Expected]) -> Result<(), String> {
        let lines =
            self.own.iter().filter(|entry| entry.0 == "expect_print").map(|entry| entry.1.as_str());
        if self.get("expect_print").is_some() && !lines.eq(machine.printed.lines()) {
            return Err(format!("it printed\n{}", machine.printed));
        }
        expected.iter().try_for_each(|it| {
            it.ty.compare(machine.memory.read(it.region), &it.bytes, &it.tolerance, self.lenient)
        })
    }
}

/// Whether the static footprints hold every byte that was touched.
fn foreseen(work: &dyn Work, machine: &Machine) -> Result<(), String> {
    let bytes = |accesses: &[Access]| {
        let of = |it: Access| {
            it.span.rows().flatten().map(move |byte| (it.buffer, byte, it.kind.writes()))
        };
        accesses.iter().copied().flat_map(of).collect::<BTreeSet<_>>()
    };
    let mut expected = Vec::new();
    (0..work.shape().range.groups() as u32)
        .for_each(|group| work.static_footprint(group, &mut expected));
    expected.sort_unstable();
    expected.dedup();
    let missed = bytes(&machine.footprint).difference(&bytes(&expected)).next().copied();
    missed.map_or(Ok(()), |missed| Err(format!("the static footprint lacks {missed:?}")))
}

/// The argument that `words` describe, and for an output what it must hold afterwards. `given` is
/// what an `arg_in` has made of the same argument.
fn argument(
    machine: &mut Machine,
    words: &[&str],
    is_output: bool,
    given: Option<Argument>,
    room: usize,
) -> (Argument, Option<Expected>) {
    let after = |key: &str| words.iter().position(|word| *word == key).map(|at| words[at + 1]);
    let position = |key: &str, names: &[&str]| {
        names.iter().position(|name| after(key) == Some(name)).unwrap() as u32
    };
    let side = |key: &str| after(key).unwrap().parse::<u32>().unwrap();
    let (ty, count) = match words[0] {
        "sampler" => {
            let addressing = position(
                "addressing_mode",
                &["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"],
            );
            let filter = 0x10 << position("filter_mode", &["NEAREST", "LINEAR"]);
            return (Argument::Sampler(side("normalized_coords") | addressing << 1 | filter), None);
        }
        "image" => (Type::parse(words[1]), (side("image_width") * side("image_height")) as usize),
        "buffer" => words[1]
            .split_once('[')
            .map(|(ty, count)| (Type::parse(ty), count.trim_end_matches(']').parse().unwrap()))
            .unwrap(),
        ty => return (Argument::Value(Type::parse(ty).encode(&words[1..], 1)), None),
    };
    if words.get(2) == Some(&"NULL") {
        return (Argument::Local((ty.bytes() * count) as u32), None);
    }
    let data = words[2..].iter().copied().filter(|word| *word != "repeat");
    let data: Vec<&str> =
        data.take_while(|word| !["tolerance", "image_type"].contains(word)).collect();
    let bytes = ty.encode(&data, count);
    let region = match given {
        Some(Argument::Buffer(region)) => region,
        _ if is_output => machine.bytes(&vec![0; bytes.len() + room]),
        _ => machine.bytes(&[&bytes[..], &vec![0; room]].concat()),
    };
    let most = after("tolerance").map_or(0.0, |text| text.parse().unwrap());
    let tolerance = if words.last() == Some(&"ulp") {
        Tolerance::Ulps(most)
    } else {
        Tolerance::Absolute(most)
    };
    let argument = if words[0] == "image" {
        let types = ["UNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8", "FLOAT"];
        let channel_type =
            [0x10D2, 0x10D7, 0x10DA, 0x10DE][position("image_channel_data_type", &types) as usize];
        let channel_order = [0x10B0, 0x10B5, 0x10B6]
            [position("image_channel_order", &["R", "RGBA", "BGRA"]) as usize];
        Argument::Image(Image {
            region,
            width: side("image_width"),
            height: side("image_height"),
            channel_order,
            channel_type,
        })
    } else {
        Argument::Buffer(region)
    };
    (argument, is_output.then_some(Expected { region, ty, bytes, tolerance }))
}
