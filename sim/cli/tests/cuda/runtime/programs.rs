//! Builds the programs beside this file, and captures them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use crate::support::{Ran, Scratch, repository};

/// The path of the program of `name.cu` beside this file.
pub fn program(name: &str) -> String {
    program_in("runtime", name)
}

/// The same for another `folder`. It is built once for all tests.
pub fn program_in(folder: &str, name: &str) -> String {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{folder}-{name}"));
    let mut built = BUILT.lock().unwrap();
    if built.insert(name.to_owned()) {
        let source = repository(&format!("sim/cli/tests/cuda/{folder}/{name}.cu"));
        Ran::of(Scratch::new().command("cc -w -arch=sm_90 -o").arg(&path).arg(source)).exits(0);
    }
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

/// A run of `sim capture`, and the folder with its capture.
pub struct Captured {
    pub ran: Ran,
    pub scratch: Scratch,
}

impl Captured {
    pub fn of(flags: &str, program: &str, arguments: &str) -> Captured {
        let scratch = Scratch::new();
        let ran = scratch.sim(&format!("capture {flags} --out out -- {program} {arguments}"));
        Captured { ran, scratch }
    }

    /// Asserts that the program's own checks of `part` held.
    #[track_caller]
    pub fn passes(self, part: &str) -> Captured {
        Captured { ran: self.ran.exits(0).prints(&format!("{part} is right")), ..self }
    }

    pub fn script(&self) -> String {
        self.scratch.read("out/workload.rhai")
    }

    /// Asserts that the script reads what the program did, and gives its number of launches.
    #[track_caller]
    pub fn matches(&self) -> usize {
        let report = self.scratch.report("--workload out/workload.rhai");
        assert_eq!(report["driver_match"], true, "{report:#}\n{}", self.script());
        report["launches"].as_u64().unwrap() as usize
    }
}
