//! The measured times in an earlier result.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use dovetail_model::spreadsheet::{Mistake, Spreadsheet, unguarded};
use dovetail_model::{Error, Result, Spec, read_text};

use super::rows::Measured;

const MOST_FILE_BYTES: u64 = 1 << 30;
const COLUMNS: [&str; 5] = ["workload", "kernel", "measured_ns", "empty_kernel_ns", "launches"];

pub struct Saved {
    pub path: PathBuf,
    text: String,
}

/// A script or a program may have been named from another folder.
fn file_name(path: &str) -> Option<&OsStr> {
    Path::new(path).file_name()
}

impl Saved {
    pub fn read(path: &Path) -> Result<Saved> {
        Ok(Saved { path: path.to_owned(), text: read_text(path, MOST_FILE_BYTES)? })
    }

    pub fn of_workload(&self, workload: &Spec) -> Result<Vec<Measured>> {
        let is_same = |it: Spec| {
            file_name(&it.name) == file_name(&workload.name) && it.settings == workload.settings
        };
        let what = format!("the workload `{workload}`");
        let rows = self.rows(&what, &|cell| cell.parse().is_ok_and(is_same))?;
        Ok(rows.into_iter().map(|(measured, _)| measured).collect())
    }

    /// Each kernel has the number of its launches that were compared, if the file says.
    #[cfg(unix)]
    pub fn of_program(&self, command: &str) -> Result<Vec<(Measured, Option<usize>)>> {
        fn plain(command: &str) -> (Option<&OsStr>, &str) {
            let (program, arguments) = command.split_once(' ').unwrap_or((command, ""));
            (file_name(program), arguments)
        }
        self.rows(&format!("the command `{command}`"), &|cell| plain(cell.trim()) == plain(command))
    }

    fn rows(
        &self,
        what: &str,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<(Measured, Option<usize>)>> {
        let found = kernels(&self.text, is_wanted).map_err(|it| it.in_file(&self.path))?;
        match found.is_empty() {
            true => Err(Error::input(format!("no row is for {what}")).at(self.path.display())),
            false => Ok(found),
        }
    }
}

/// Each kernel of the workloads that are wanted, with the mean of its rows.
fn kernels(
    text: &str,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<(Measured, Option<usize>)>, Mistake> {
    let header = "as `sim validate --format csv` writes it";
    let (file, [workload, kernel, time, empty]) =
        Spreadsheet::with_columns(text, &COLUMNS, header)?;
    let launches = file.column("launches").map_err(|cause| Mistake { line: file.line, cause })?;
    let numbers = file.numbers(&[time, empty]);
    let (mut found, mut places) = (Vec::<(Measured, _)>::new(), HashMap::new());
    file.rows(time, |row| {
        if !is_wanted(unguarded(row.cell(workload))) {
            return Ok(());
        }
        let read = |at: usize| {
            numbers
                .nanoseconds(row.cell(at))
                .map_err(|cause| format!("{}: {cause}", file.names[at]))
        };
        let (name, ns, empty_ns) = (unguarded(row.cell(kernel)), read(time)?, read(empty)?);
        let (place, rows) = places.entry(name.to_owned()).or_insert((found.len(), 0.0));
        if *place == found.len() {
            let launches = launches.and_then(|at| numbers.whole(row.cell(at)).ok());
            let measured = Measured { kernel: name.to_owned(), ns, empty_ns };
            found.push((measured, launches.map(|it| it as usize)));
        }
        *rows += 1.0;
        found[*place].0.ns += (ns - found[*place].0.ns) / *rows;
        Ok(())
    })?;
    Ok(found)
}
