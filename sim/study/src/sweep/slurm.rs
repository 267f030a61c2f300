//! Runs the shards of a sweep as a Slurm job array. The nodes share the working folder.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dovetail_model::{Error, Result};

use super::plan::Shard;
use super::store::Sweep;
use crate::write_file;

const DEFAULT_SHARDS: u32 = 16;
const POLL: Duration = Duration::from_millis(100);
const POLLS_PER_COUNT: u32 = 50;

static JOB: Mutex<Option<String>> = Mutex::new(None);

fn job() -> MutexGuard<'static, Option<String>> {
    JOB.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cancels the job array that this process waits for, if there is one.
pub fn cancel_slurm_job() {
    if let Some(job) = job().take() {
        let _ = Command::new("scancel").arg(job).status();
    }
}

/// How to submit a sweep.
#[derive(Clone, Debug)]
pub struct Slurm {
    command: Vec<OsString>,
    shards: Option<u32>,
    options: Vec<String>,
}

impl Slurm {
    /// `command` runs one shard when `--shard I/N` follows it. `options` go to `sbatch`.
    pub fn new(command: Vec<OsString>, shards: Option<u32>, options: Vec<String>) -> Slurm {
        Slurm { command, shards, options }
    }

    fn shards(&self, sweep: &Sweep) -> u32 {
        let usual = (sweep.plan.recordings() as u32).clamp(2, DEFAULT_SHARDS);
        self.shards.unwrap_or(usual).clamp(1, sweep.plan.points() as u32)
    }

    fn unfinished(&self, sweep: &Sweep) -> Vec<Shard> {
        let count = self.shards(sweep);
        let shards = (1..=count).map(|index| Shard { index, count });
        shards.filter(|&shard| !sweep.missing(Some(shard)).is_empty()).collect()
    }

    /// The batch script for the shards that lack rows.
    pub fn script(&self, sweep: &Sweep) -> Result<String> {
        let quote = |word: &OsString| {
            let quoted = word.to_str().and_then(|word| shlex::try_quote(word).ok());
            let quoted =
                quoted.ok_or_else(|| Error::input(format!("{word:?} cannot stand in a script")));
            quoted.map(String::from)
        };
        let words = self.command.iter().map(quote).collect::<Result<Vec<_>>>()?;
        let indices: Vec<u32> = self.unfinished(sweep).iter().map(|shard| shard.index).collect();
        let span = |run: &[u32]| format!("{}-{}", run[0], run[run.len() - 1]);
        let spans: Vec<String> = indices.chunk_by(|a, b| a + 1 == *b).map(span).collect();
        // Slurm reads directives only up to the first command, so no name can add one.
        Ok(format!(
            "#!/bin/sh\n#SBATCH --job-name=dovetail\n#SBATCH --array={}\n\
             exec {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n",
            spans.join(","),
            words.join(" "),
            self.shards(sweep)
        ))
    }

    /// Submits the shards that lack rows and waits for them. The error names those that failed.
    pub fn run(&self, sweep: &mut Sweep) -> Result<()> {
        let _only_submitter = sweep.journal("all")?;
        if self.unfinished(sweep).is_empty() {
            return Ok(());
        }
        let (script, text) = (sweep.parts.join("job.sh"), self.script(sweep)?);
        write_file(&script, |out| out.write_all(text.as_bytes()))?;
        let complaint = self.submit(&script, sweep)?;
        sweep.refresh()?;
        let failed = self.unfinished(sweep);
        if failed.is_empty() {
            return Ok(());
        }
        let mut message = format!("{} of {} shards failed", failed.len(), self.shards(sweep));
        for shard in failed {
            let log = log_path(&sweep.parts, &shard.index.to_string());
            let said = std::fs::read_to_string(&log).unwrap_or_default();
            let last = said.lines().last().unwrap_or("it left no message");
            message += &format!("\n  shard {shard}: {last} (see {})", log.display());
        }
        let advice = "finished rows are kept, and the same command submits the rest";
        Err(Error::System(format!("{message}\n{complaint}{advice}")))
    }

    /// Gives what `sbatch` said on standard error, once the job has ended.
    fn submit(&self, script: &Path, sweep: &mut Sweep) -> Result<String> {
        let failure = |cause: std::io::Error| match cause.kind() {
            ErrorKind::NotFound => Error::System(
                "sbatch is not on PATH; --slurm needs Slurm, and --shard serves other schedulers"
                    .to_owned(),
            ),
            _ => Error::System(format!("cannot run sbatch: {cause}")),
        };
        let logs = log_path(Path::new(&sweep.parts.to_string_lossy().replace('%', "%%")), "%a");
        let mut sbatch = Command::new("sbatch")
            .args(["--parsable", "--wait", &format!("--output={}", logs.display())])
            .args(&self.options)
            .arg(Path::new(".").join(script))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failure)?;
        let (Some(said), Some(mut errors)) = (sbatch.stdout.take(), sbatch.stderr.take()) else {
            unreachable!("both are piped");
        };
        let complaint = std::thread::spawn(move || {
            let mut text = String::new();
            errors.read_to_string(&mut text).map(|_| text).unwrap_or_default()
        });
        let (mut said, mut line) = (BufReader::new(said), String::new());
        said.read_line(&mut line).map_err(failure)?;
        let id = line.trim().split(';').next().filter(|id| !id.is_empty()).map(str::to_owned);
        job().clone_from(&id);
        let observer = sweep.plan.options.observer.clone().zip(id.as_ref());
        if let Some((observer, id)) = &observer {
            observer.print(&format!("submitted Slurm job {id}\n"));
        }
        let mut polls = 0;
        while sbatch.try_wait().map_err(failure)?.is_none() {
            if let Some((observer, _)) = observer.as_ref().filter(|_| polls % POLLS_PER_COUNT == 0)
            {
                // The count is only shown, and a failure of it must not leave the job unwatched.
                let _ = sweep.refresh();
                let total = sweep.plan.points();
                observer.progress(
                    "Slurm",
                    (total - sweep.missing(None).len()) as u64,
                    total as u64,
                );
            }
            polls += 1;
            std::thread::sleep(POLL);
        }
        // Ctrl-C ends sbatch too, and its job must not be left running.
        if sbatch.wait().is_ok_and(|status| status.code().is_none()) {
            cancel_slurm_job();
        }
        job().take();
        let complaint = complaint.join().unwrap_or_default();
        match id {
            Some(_) => Ok(complaint),
            None => Err(Error::System(format!("sbatch refused the job: {}", complaint.trim()))),
        }
    }
}

fn log_path(parts: &Path, shard: &str) -> PathBuf {
    parts.join(format!("shard-{shard}.log"))
}
