//! Checks what `llvm-spirv` made against what it was given.
//!
//! Conversions that saturate or round, and intrinsics, are calls by then. So the module is whole if
//! every function that a kernel reaches still has its body, and makes the same calls as before.

use std::collections::{BTreeMap, BTreeSet};

use super::llvm::Definition;
use crate::reader::{DEFINED, IMPORTED, Outline};

/// Fails with the first thing that `made` lacks of `given`, or has beyond it.
pub fn compare(given: &BTreeMap<String, Definition>, made: &Outline) -> Result<(), String> {
    let mut pending: Vec<_> = given.iter().filter(|(_, function)| function.is_kernel).collect();
    let mut seen: BTreeSet<_> = pending.iter().map(|(name, _)| *name).collect();
    let is_tracked = |name: &&String| name.starts_with(IMPORTED) || given.contains_key(*name);
    while let Some((name, function)) = pending.pop() {
        let Some(calls) = made.get(name) else {
            return Err(format!("the function `{}` is gone", plain(name)));
        };
        let mut counts: BTreeMap<&String, [usize; 2]> = BTreeMap::new();
        function.calls.iter().for_each(|callee| counts.entry(callee).or_default()[0] += 1);
        calls.iter().filter(is_tracked).for_each(|it| counts.entry(it).or_default()[1] += 1);
        for (callee, [before, after]) in counts {
            if before != after {
                let [name, callee] = [name, callee].map(|name| plain(name));
                return Err(format!(
                    "`{name}` has {after} calls of `{callee}` in place of {before}"
                ));
            }
            pending.extend(given.get_key_value(callee).filter(|_| seen.insert(callee)));
        }
    }
    Ok(())
}

fn plain(name: &str) -> &str {
    name.strip_prefix(DEFINED).or(name.strip_prefix(IMPORTED)).unwrap_or(name)
}
