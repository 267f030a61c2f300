//! The job array that this process waits for, and how to cancel it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A job array as `scancel` takes it.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Job {
    Known {
        id: String,
        cluster: Option<String>,
    },
    /// `sbatch` has not said its id, as under `--quiet`. No other job has this script.
    Running(PathBuf),
}

static JOB: Mutex<Option<Job>> = Mutex::new(None);

pub(super) fn job() -> MutexGuard<'static, Option<Job>> {
    JOB.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cancels the job array that this process waits for, if there is one.
pub fn cancel_slurm_job() {
    let arguments = match job().take() {
        Some(Job::Known { id, cluster }) => {
            cluster.map(|name| format!("--clusters={name}")).into_iter().chain([id]).collect()
        }
        Some(Job::Running(script)) => jobs_of(&script),
        None => Vec::new(),
    };
    if !arguments.is_empty() {
        let _ = Command::new("scancel").args(arguments).status();
    }
}

/// The ids of the user's job arrays that run `script`.
fn jobs_of(script: &Path) -> Vec<String> {
    let listed = Command::new("squeue").args(["--me", "--noheader", "--format=%F %o"]).output();
    let text =
        listed.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default();
    let jobs = text.lines().filter_map(|line| line.split_once(' '));
    jobs.filter(|(_, path)| Path::new(path) == script).map(|(id, _)| id.to_owned()).collect()
}

/// The job that a line of `sbatch` announces. Sites add lines of their own.
pub(super) fn announced(line: &str) -> Option<Job> {
    let line = line.trim().trim_start_matches("Submitted batch job ");
    let (id, cluster) = match line.split_once(';').or(line.split_once(" on cluster ")) {
        Some((id, cluster)) => (id, Some(cluster.to_owned())),
        None => (line, None),
    };
    id.parse::<u64>().ok().map(|_| Job::Known { id: id.to_owned(), cluster })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_announces_a_job() {
        let job = |cluster: Option<&str>| {
            Some(Job::Known { id: "42".to_owned(), cluster: cluster.map(str::to_owned) })
        };
        assert_eq!(announced("42"), job(None));
        assert_eq!(announced("42;north"), job(Some("north")));
        assert_eq!(announced("Submitted batch job 42 on cluster north"), job(Some("north")));
        for line in ["", "slurm 22.05.8", "sbatch: Job 42 to start at noon", "42 hours are left"] {
            assert_eq!(announced(line), None, "{line}");
        }
    }
}
