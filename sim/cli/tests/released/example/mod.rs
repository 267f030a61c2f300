//! Dovetail's whole command line, with two more policies.

mod chain;
mod unblock;

use dovetail_sim::PolicyEntry;

pub fn main() -> std::process::ExitCode {
    dovetail_sim::main_with(&[
        PolicyEntry::new(
            "unblock",
            "First the groups whose consumers are nearly ready",
            unblock::build,
        ),
        PolicyEntry::new("chain", "Keeps a chain on its producer's unit", chain::build),
    ])
}
