use std::path::PathBuf;

use dovetail_model::Error;

use crate::sweep::plan::Shard;

/// Why a sweep on Slurm is not complete. It becomes an [`Error`] with the same message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SlurmError {
    /// There is no `sbatch`.
    #[error("sbatch is not on PATH; --slurm needs Slurm, and --shard serves other schedulers")]
    NotInstalled,
    /// `sbatch` failed, and said this.
    #[error("sbatch refused the job: {}", .0.trim())]
    Refused(String),
    /// `sbatch` only said this, as under `--test-only`.
    #[error("sbatch ran no job: {}", .0.trim())]
    NoJob(String),
    /// The job ran, and some rows are missing. Submitting it again runs only their shards.
    #[error(
        "{} of {shards} shards failed{}\n{said}finished rows are kept, and the same command submits the rest",
        failed.len(),
        String::from_iter(failed.iter().map(FailedShard::line))
    )]
    Shards {
        /// Those that lack rows.
        failed: Vec<FailedShard>,
        /// How many the sweep has.
        shards: u32,
        /// What `sbatch` printed beside the job's id.
        said: String,
    },
    /// A file cannot be read or written, or `sbatch` cannot be started.
    #[error(transparent)]
    Other(#[from] Error),
}

/// A shard that lacks rows after its job has ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FailedShard {
    /// Which it is.
    pub shard: Shard,
    /// The file with its output.
    pub log: PathBuf,
    /// The last line there.
    pub last_line: Option<String>,
}

impl FailedShard {
    fn line(&self) -> String {
        let last = self.last_line.as_deref().unwrap_or("it left no message");
        format!("\n  shard {}: {last} (see {})", self.shard, self.log.display())
    }
}

impl From<SlurmError> for Error {
    fn from(error: SlurmError) -> Error {
        match error {
            SlurmError::Other(error) => error,
            error => Error::System(error.to_string()),
        }
    }
}
