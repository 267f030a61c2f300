//! Programs written against release 0.1.0, which must compile and run for ever. Edit none of them.
//!
//! `example` is that release's `examples/policies`, with its `main` made public. The other modules use
//! all that `dovetail-sim` exported, and all that can be reached from there without naming another
//! crate. Both programs read the process's arguments, so this test has no harness and starts itself.

/// Compiles only if the value's type has these traits.
macro_rules! has {
    ($value:expr => $($traits:tt)+) => {{
        fn check<T: $($traits)+>(_: &T) {}
        check(&$value);
    }};
}

mod devices;
mod example;
mod policy;
mod recording;
mod traits;
mod values;

use std::env;
use std::process::{Command, ExitCode};

const PROGRAM: &str = "DOVETAIL_TEST_PROGRAM";

/// What `program` prints for the arguments in `line`.
fn run(program: &str, line: &str) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.env(PROGRAM, program).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn main() -> ExitCode {
    match env::var(PROGRAM).as_deref() {
        Ok("example") => return example::main(),
        Ok(_) => return policy::main(),
        Err(_) => {}
    }
    let is_for_others = |word: String| {
        ["--ignored", "--list"].contains(&word.as_str())
            || !(word.starts_with('-') || "released".contains(&word))
    };
    if env::args().skip(1).any(is_for_others) {
        return ExitCode::SUCCESS;
    }
    values::check();
    devices::check();
    for (program, policies, runs) in [
        ("example", "--policy unblock --policy chain", 2),
        ("exports", "--policy probe --policy probe:mechanism=flags,decision=prepaid", 2),
        ("exports", "--policy probe:mechanism=own-queue,decision=stolen", 1),
    ] {
        let rows = run(program, &format!("compare --workload lu:n=96 {policies} --format csv"));
        assert_eq!(rows.matches("bit-identical").count(), runs, "{rows}");
    }
    run("exports", "--workload stencil:width=4,steps=3 --policy probe --device ideal:units=2");
    println!("test released ... ok");
    ExitCode::SUCCESS
}
