//! Runs `sim` in a scratch folder and reads what it leaves.

use std::ops::Deref;
use std::process::Command;

pub use dovetail_testing::{Row, repository, rows};
use serde_json::Value;

pub const SIM: &str = env!("CARGO_BIN_EXE_sim");

/// A working folder for `sim` and other programs.
pub struct Scratch(dovetail_testing::Scratch);

impl Deref for Scratch {
    type Target = dovetail_testing::Scratch;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(dovetail_testing::Scratch::new())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Scratch {
        self.0.write(name, contents);
        self
    }

    /// `program`, set to run here. The cache of compiled kernels is shared by all tests.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// `sim` with the arguments in `line`, split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(SIM);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Runs [`Scratch::command`] to its end.
    pub fn sim(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The JSON report of a run that must succeed.
    #[track_caller]
    pub fn report(&self, line: &str) -> Value {
        self.sim(&format!("{line} --format json")).exits(0).json()
    }
}

/// What a finished process left.
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Ran {
        let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
            command: format!("{command:?}"),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "{}\n{}\n{}", self.command, self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "no `{text}` from {}:\n{}", self.command, self.stderr);
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Ran {
        assert!(self.stdout.contains(text), "no `{text}` from {}:\n{}", self.command, self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("{cause}:\n{}", self.stdout))
    }
}
