//! The logs of all processes, as one capture.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dovetail_capture::Captured;
use dovetail_model::{Error, Result};

use super::log::{Entry, FAILURE_FILE, Record, Wire};
use super::reader::Reader;
use super::warm_up;

pub(super) fn logs(folder: &Path) -> std::io::Result<BTreeSet<PathBuf>> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.extension() == Some("log".as_ref())).collect())
}

fn unreadable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::System(format!("cannot read {}: {cause}", path.display()))
}

/// `layer` is the library that wrote the logs in `folder`.
pub(super) fn read(folder: &Path, layer: &Path) -> Result<Captured> {
    if folder.join(FAILURE_FILE).exists() {
        return Err(Error::writing(folder, "the disk may be full; --launches keeps less"));
    }
    let (mut reader, mut busy_processes) = (Reader::default(), 0);
    for log in logs(folder).map_err(unreadable(folder))? {
        if is_running(&log, layer) {
            reader.gap("the rest of a process that was still running when the program ended");
        }
        let before = reader.commands();
        read_process(&mut reader, &log)?;
        busy_processes += usize::from(reader.commands() > before);
    }
    if busy_processes > 1 {
        reader.gap(&format!(
            "any overlap of its {busy_processes} processes: they follow one another"
        ));
    }
    reader.finish()
}

/// The name of a log ends in the id of its process, which a later one may have again.
fn is_running(log: &Path, layer: &Path) -> bool {
    let maps = || {
        let process = log.file_stem()?.to_str()?.rsplit('-').next()?;
        fs::read_to_string(format!("/proc/{process}/maps")).ok()
    };
    maps().is_some_and(|maps| {
        maps.contains(&*layer.to_string_lossy()) || maps.contains("memfd:dovetail")
    })
}

/// The entries in the first `len` bytes of `log`, and those that its process inherited.
fn entries(log: &Path, len: u64) -> Result<(Vec<Entry>, Vec<Entry>)> {
    let bytes = fs::read(log).map_err(unreadable(log))?;
    let mut rest = bytes.get(..len as usize).unwrap_or(&bytes);
    let mut own: Vec<Entry> = std::iter::from_fn(|| Wire::take(&mut rest)).collect();
    let Some(Record::Forked { parent, logged }) = own.first().map(|entry| &entry.record) else {
        return Ok((own, Vec::new()));
    };
    let (parents, mut inherited) =
        entries(&log.with_file_name(parent).with_extension("log"), *logged)?;
    inherited
        .extend(parents.into_iter().filter(|entry| !matches!(entry.record, Record::Gap { .. })));
    own.remove(0);
    Ok((own, inherited))
}

fn read_process(reader: &mut Reader, log: &Path) -> Result<()> {
    let (mut before, inherited) = entries(log, u64::MAX)?;
    let position = |wanted: Record| before.iter().position(|entry| entry.record == wanted);
    let (warm_up, begins) = (position(Record::WarmUp {}), position(Record::RangeBegins {}));
    let is_early = |entry: &Entry| matches!(entry.record, Record::Launched { .. });
    let never_begins = warm_up.is_some() || before.iter().any(is_early);
    let within = before.split_off(begins.unwrap_or(if never_begins { before.len() } else { 0 }));

    let payloads = log.with_extension("data");
    reader.begin_process(&payloads);
    inherited.iter().chain(&before).cloned().for_each(|entry| reader.pass_over(entry));
    if let (Some(warm_up), Some(_)) = (warm_up, begins) {
        let mut earlier = Reader::default();
        earlier.begin_process(&payloads);
        let commands = before.split_off(warm_up);
        inherited.into_iter().chain(before).for_each(|entry| earlier.pass_over(entry));
        commands.into_iter().for_each(|entry| earlier.add(entry));
        match warm_up::variables(earlier, &log.with_extension("warm-up")) {
            Ok(variables) => variables
                .into_iter()
                .for_each(|(program, bytes)| reader.set_variables(program, &bytes)),
            Err(error) => reader.gap(&format!(
                "the launches before the range, which did not run in Dovetail: {error}"
            )),
        }
    }
    within.into_iter().for_each(|entry| reader.add(entry));
    Ok(())
}
