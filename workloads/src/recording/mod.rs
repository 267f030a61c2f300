//! The file of a recording.
//!
//! Its first line is text: `dovetail recording`, the version of the format, the release, the layout,
//! the length of the rest, and a SHA-256 digest of all but itself. The rest is a [`Provenance`] and
//! then the compressed [`StoredRun`], each in postcard's encoding. The compression is LZ4's
//! block format after the plain size, which passes quickly over the offsets of a gather.

mod header;
#[cfg(test)]
mod layout;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dovetail_engine::{Device, Pass, StoredRun};
use dovetail_kernel::StoredPrograms;
use dovetail_model::progress::Meter;
use dovetail_model::{Analyser, Error, Limits, OutOfBounds, Result};
use lz4_flex::block::{DecompressError, decompress, uncompressed_size};
use serde::{Deserialize, Serialize};

use self::header::{Header, RELEASE};
use crate::files;

/// Room in a file for all but its run.
const SLACK: u64 = 1 << 20;

/// What a recording was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    /// The workload's SPEC.
    pub workload: String,
    /// The seed of its inputs.
    pub seed: u64,
    /// What the run made of an access out of bounds, if it said.
    pub out_of_bounds: Option<OutOfBounds>,
    /// Whether what its groups did can change with their order.
    pub order_dependent: bool,
}

impl Provenance {
    /// Why a replay may differ from a run of the workload, if it may.
    pub fn caveat(&self) -> Option<String> {
        let caveat = "The recording holds what the groups did under `barrier`. In another order they may do \
            other work, so the times of a replay are estimates: run the workload itself to be sure.";
        self.order_dependent.then(|| caveat.to_owned())
    }
}

/// A recording's file that is whole, and of a format that this release reads.
pub struct RecordingFile {
    header: Header,
    provenance: Provenance,
    compressed: Vec<u8>,
    limits: Limits,
    /// A sweep opens its workloads many times only to check them.
    run: OnceLock<Result<Arc<StoredRun>>>,
}

/// The digest of the stored types' layout. It takes long to work out, so a test keeps it current.
const LAYOUT: &str = "826940b1839110ab";

fn too_large(what: &str, limits: Limits) -> Error {
    Error::input(Limits::refusal(what, "recorded_bytes", limits.recorded_bytes))
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(|cause| header::damaged(&cause.to_string()))
}

impl RecordingFile {
    /// How the name of such a file ends.
    pub const EXTENSION: &str = "dovetail";

    /// The bytes of the file for `run`. They are read again as a test before they are given.
    pub fn encode(provenance: &Provenance, run: &StoredRun, limits: Limits) -> Result<Vec<u8>> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::System(format!("cannot encode the recording: {cause}"))
        };
        let plain = postcard::to_allocvec(run).map_err(|cause| failed(&cause))?;
        if plain.len() as u64 > limits.recorded_bytes.min(u32::MAX.into()) {
            return Err(too_large("the size of the recording", limits));
        }
        decode::<StoredRun>(&plain).map_err(|cause| failed(&cause))?;
        let start = postcard::to_allocvec(provenance).map_err(|cause| failed(&cause))?;
        let _meter = Meter::start("compressing", 0);
        let body = [start, lz4_flex::block::compress_prepend_size(&plain)].concat();
        Ok([Header::of(&body, LAYOUT.to_owned()).to_string().into_bytes(), body].concat())
    }

    pub(crate) fn open(path: &Path, limits: Limits) -> Result<RecordingFile> {
        let _meter = Meter::start("reading the recording", 0);
        let mut file = files::open(path)?;
        let mut read = |most: u64, bytes: &mut Vec<u8>| {
            let read = (&mut file).take(most).read_to_end(bytes);
            read.map_err(|cause| Error::reading(path, cause))
        };
        let mut bytes = Vec::new();
        read(header::LONGEST, &mut bytes)?;
        let (header, first) = Header::parse(&bytes).map_err(|it| it.at(path.display()))?;
        if header.length > limits.recorded_bytes.saturating_add(SLACK + limits.recorded_bytes / 128)
        {
            return Err(too_large("the size of the recording", limits).at(path.display()));
        }
        bytes.drain(..first);
        read(header.length + 1, &mut bytes)?;
        let contents = header.check(&bytes, LAYOUT).and_then(|()| decode(&bytes));
        let (provenance, rest) = contents.map_err(|error| error.at(path.display()))?;
        bytes.drain(..bytes.len() - rest.len());
        Ok(RecordingFile { header, provenance, compressed: bytes, limits, run: OnceLock::new() })
    }

    /// What it was made from.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// What it holds.
    pub fn run(&self) -> Result<Arc<StoredRun>> {
        let expand = || {
            let _meter = Meter::start("reading the recording", 0);
            let damaged = |cause: DecompressError| header::damaged(&cause.to_string());
            let (size, block) = uncompressed_size(&self.compressed).map_err(damaged)?;
            if size as u64 > self.limits.recorded_bytes {
                return Err(too_large("the size of the recording", self.limits));
            }
            let plain = decompress(block, size).map_err(damaged)?;
            match decode(&plain)? {
                (run, []) => Ok(Arc::new(run)),
                _ => Err(header::damaged("it goes on after its end")),
            }
        };
        self.run.get_or_init(expand).clone()
    }

    /// The reference of passes on `devices`, as [`StoredRun::restore`] makes it.
    pub fn restore(&self, devices: &[Device], limits: &Limits) -> Result<Pass> {
        let analyser: Arc<dyn Analyser> = Arc::new(StoredPrograms::default());
        self.run()?.restore(devices, limits, &analyser)
    }

    pub(crate) fn fingerprint(&self) -> String {
        self.header.digest.clone()
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        let Provenance { workload, seed, .. } = &self.provenance;
        let origin = format!(
            "This is a recording of `{workload}` with seed {seed}. It has no buffers, so no kernel is executed and nothing is compared."
        );
        let older = (self.header.release != RELEASE).then(|| {
            format!(
                "Dovetail {} counted its instructions, which this release may count differently.",
                self.header.release
            )
        });
        [origin].into_iter().chain(self.provenance.caveat()).chain(older).collect()
    }
}
