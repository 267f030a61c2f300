//! Seeded random programs of several launches, whose results OpenCL defines exactly. Under each
//! compiler, Dovetail must give the bytes that PoCL gives, and the edges that follow from the bytes
//! that PoCL's groups touch.

mod accesses;
mod choices;
mod driver;
mod executors;
mod expressions;
mod oracle;
mod program;
mod script;
mod simulation;
mod source;
mod statements;
mod types;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use dovetail_kernel::Compiler;

use self::driver::Twins;
use self::oracle::Oracle;
use self::program::Program;
use self::source::{PRELUDE, Source};

const QUICK_SEEDS: &str = "0..48";
const LLVM_VERSIONS: [u32; 2] = [15, 19];
/// So many seeds in a row share their kernels, since compiling takes longer than running.
const PROGRAMS_PER_SOURCE: u64 = 4;
/// The sources that PoCL builds at once, since it takes longer over its headers than over a source.
const BATCH: usize = 6;

/// `DOVETAIL_PROGRAMS=100..200` names other seeds.
#[test]
fn random_programs_agree_with_pocl() {
    let seeds = env::var("DOVETAIL_PROGRAMS").unwrap_or(QUICK_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("DOVETAIL_PROGRAMS is like 100..200");
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let families: Vec<_> = seeds.chunk_by(|_, next| next % PROGRAMS_PER_SOURCE != 0).collect();
    let path = env::var_os("PATH").unwrap();
    let compilers = LLVM_VERSIONS.map(|version| Compiler::search(&path, Some(version)).unwrap());
    let (mut done, mut failed) = (0, Vec::new());
    for batch in families.chunks(BATCH) {
        let batch: Vec<_> = batch.iter().map(|seeds| Family::new(seeds)).collect();
        let sources: String = batch.iter().map(|family| family.source.text.as_str()).collect();
        let twins = Twins::build(&format!("{PRELUDE}{sources}"));
        for family in batch {
            done += family.seeds.len();
            failed.extend(family.failures(&twins, &compilers));
        }
        println!("{done} programs, of which {} failed", failed.len());
    }
    assert!(done > 0 && failed.is_empty(), "of {done} seeds, these failed: {failed:?}");
}

/// Programs with one source, and the folder for their files.
struct Family<'a> {
    seeds: &'a [u64],
    source: Arc<Source>,
    folder: PathBuf,
}

impl Family<'_> {
    /// It writes the kernels before anything runs, so that even a crash leaves them.
    fn new(seeds: &[u64]) -> Family<'_> {
        let source = Arc::new(Source::new(seeds[0] - seeds[0] % PROGRAMS_PER_SOURCE));
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random/{}", seeds[0]));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("kernels.cl"), format!("{PRELUDE}{}", source.text)).unwrap();
        Family { seeds, source, folder }
    }

    /// The seeds that fail. With none, it removes the folder.
    fn failures(&self, twins: &Twins, compilers: &[Compiler]) -> Vec<u64> {
        let modules = compilers.iter().map(|compiler| {
            let name = format!("llvm-{}.spv", compiler.version());
            let module = compiler.compile(&self.folder.join("kernels.cl"), "-w");
            let built = module.and_then(|module| {
                fs::write(self.folder.join(&name), &module).unwrap();
                dovetail_kernel::Program::from_spirv(&module)
            });
            (name, built)
        });
        let (modules, mut failed) = (Vec::from_iter(modules), Vec::new());
        for &seed in self.seeds {
            let program = Arc::new(Program::new(seed, self.source.clone()));
            let oracle = Arc::new(Oracle::new(&program, twins));
            let script = self.folder.join(format!("{seed}.rhai"));
            fs::write(&script, script::script(&program, &oracle)).unwrap();
            for (turn, (name, built)) in (seed..).zip(&modules) {
                // Under each compiler, one program of a source gets the slower checks.
                let is_thorough = turn % PROGRAMS_PER_SOURCE == 0;
                let check = || {
                    simulation::check(&program, built.as_ref().unwrap(), &oracle, is_thorough);
                    if is_thorough {
                        executors::check(&program, built.as_ref().unwrap(), &oracle);
                        simulation::check_script(&script, name);
                    }
                };
                if catch_unwind(AssertUnwindSafe(check)).is_err() {
                    println!(
                        "Seed {seed} failed: sim --workload {}:kernels={name}",
                        script.display()
                    );
                    failed.push(seed);
                }
            }
        }
        if failed.is_empty() {
            fs::remove_dir_all(&self.folder).unwrap();
        }
        failed.dedup();
        failed
    }
}
