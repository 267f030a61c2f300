//! Finds what the launches before the range left in programs' variables. No call of OpenCL reads
//! those, so Dovetail runs the launches itself.

use std::path::Path;

use dovetail_capture::Folder;
use dovetail_engine::{Device, Options, Pass};
use dovetail_kernel::device_address;
use dovetail_model::{Error, Result, Spec};
use dovetail_workloads::Source;

use super::log::Handle;
use super::reader::Reader;

/// The bytes of the variables of each program for which `earlier` has all launches. Its capture
/// goes to `scratch`.
pub(super) fn variables(earlier: Reader, scratch: &Path) -> Result<Vec<(Handle, Vec<u8>)>> {
    let handles = earlier.programs().clone();
    let mut captured = earlier.finish()?;
    captured.warns_out_of_bounds = true;
    let summary = dovetail_capture::write(&captured, Folder::prepare(scratch)?)?;
    if summary.variables.is_empty() {
        return Ok(Vec::new());
    } else if let Some(gap) = summary.gaps.first() {
        return Err(Error::input(format!("they need {gap}")));
    }
    let mut options = Options::default();
    options.jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let workload = Source::open(&Spec::named(&summary.script.to_string_lossy()), options.limits)?
        .workload(0)?;
    let barrier = dovetail_policies::bundled().into_iter().find(|entry| entry.name == "barrier");
    let barrier = barrier.expect("it is bundled").build(&Spec::named("barrier"))?;
    let pass = Pass::run(
        &workload,
        None,
        &Device::open_machine(&[Spec::named("cpu")])?,
        barrier,
        &options,
    )?;
    pass.error.clone().map_or(Ok(()), Err)?;

    // The script builds its programs first, so their variables are its first buffers.
    let buffers = pass.memory.as_ref().map_or(&[][..], |memory| memory.buffers());
    let addresses = device_address(0)..device_address(buffers.len() as u32);
    let mut found = Vec::new();
    for (index, buffer) in summary.variables.iter().zip(buffers) {
        let mut words = buffer.bytes().as_chunks().0.iter().copied().map(u64::from_le_bytes);
        // A buffer has another address in another script.
        let has_pointer = words.any(|word| addresses.contains(&Some(word)));
        if !has_pointer && !captured.launched_before.contains(index) {
            let own = handles.iter().filter(|(_, program)| *program == index);
            found.extend(own.map(|(handle, _)| (*handle, buffer.bytes().to_vec())));
        }
    }
    Ok(found)
}
