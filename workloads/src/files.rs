//! Reading the files that a workload names.

use std::path::Path;
use std::{fs, io};

use dovetail_model::progress::Meter;
use dovetail_model::{Error, Limits, Result};

/// Refuses a pipe or a device, which could block or never end, and a file that would not fit if
/// it were held `copies` times. Gives its length.
fn screen(path: &Path, copies: u64, limits: Limits) -> Result<u64> {
    let metadata = fs::metadata(path).map_err(|cause| Error::reading(path, cause))?;
    if !metadata.is_file() {
        return Err(Error::reading(path, "it is not a regular file"));
    }
    let (needed, most) = (metadata.len().saturating_mul(copies), limits.buffer_bytes);
    // The largest buffer's file also has a header.
    if needed > most.saturating_add(1 << 20) {
        let what = format!("the memory for it, {needed} bytes,");
        return Err(Error::reading(path, Limits::refusal(what, "buffer_bytes", most)));
    }
    Ok(metadata.len())
}

/// For a file that is to be held whole. Gives its length too.
pub(crate) fn open_whole(path: &Path, limits: Limits) -> Result<(fs::File, u64)> {
    let len = screen(path, 1, limits)?;
    Ok((open(path)?, len))
}

/// For a file that is read piece by piece.
pub(crate) fn open(path: &Path) -> Result<fs::File> {
    screen(path, 0, Limits::default())?;
    fs::File::open(path).map_err(|cause| Error::reading(path, cause))
}

/// A file whose reading shows as progress.
pub(crate) struct Metered(fs::File, Meter);

impl Metered {
    pub fn new(file: fs::File) -> Metered {
        let bytes = file.metadata().map_or(0, |metadata| metadata.len());
        Metered(file, Meter::start("reading", bytes))
    }
}

impl io::Read for Metered {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|&count| _ = self.1.add(count as u64))
    }
}

pub(crate) fn read_bytes(path: &Path, limits: Limits) -> Result<Vec<u8>> {
    screen(path, 1, limits)?;
    fs::read(path).map_err(|cause| Error::reading(path, cause))
}

pub(crate) fn read_text(path: &Path, limits: Limits) -> Result<String> {
    screen(path, 2, limits)?;
    let text = dovetail_model::read_text(path, limits.buffer_bytes.max(1 << 20))?;
    if text.contains('\0') {
        return Err(Error::reading(path, "it is not text; save it as UTF-8"));
    }
    Ok(text)
}
