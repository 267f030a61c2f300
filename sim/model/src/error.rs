use std::fmt::Display;
use std::path::Path;

/// The result of anything in Dovetail that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, by whose doing. Each variant has an exit code of its own.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The simulator or its surroundings failed: a full disk, a missing tool.
    #[error("{0}")]
    System(String),
    /// Bad usage or input. The message names the place, the cause and what to change.
    #[error("{0}")]
    Input(String),
    /// The simulated program faulted.
    #[error(transparent)]
    Program(#[from] Fault),
    /// A policy made an illegal decision, or its schedule failed the check.
    #[error("{0}")]
    Schedule(String),
}

impl Error {
    /// An [`Error::Input`].
    pub fn input(message: impl Display) -> Error {
        Error::Input(message.to_string())
    }

    /// A file that the user named cannot be read.
    pub fn reading(path: &Path, cause: impl Display) -> Error {
        Error::Input(format!("cannot read {}: {cause}", path.display()))
    }

    /// A result cannot be written.
    pub fn writing(path: &Path, cause: impl Display) -> Error {
        Error::System(format!("cannot write {}: {cause}", path.display()))
    }

    /// The same error, with `place` before its message.
    pub fn at(mut self, place: impl Display) -> Error {
        let (Error::System(message)
        | Error::Input(message)
        | Error::Schedule(message)
        | Error::Program(Fault { message, .. })) = &mut self;
        *message = format!("{place}: {message}");
        self
    }

    /// The exit code of a process that ends with this error.
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::System(_) => 1,
            Error::Input(_) => 2,
            Error::Program(_) => 3,
            Error::Schedule(_) => 4,
        }
    }

    /// The `status` column of a run that ends with this error.
    pub fn status(&self) -> &'static str {
        match self {
            Error::System(_) => "system-error",
            Error::Input(_) => "bad-input",
            Error::Program(fault) => fault.kind.name(),
            Error::Schedule(_) => "illegal-schedule",
        }
    }
}

/// A fault of the simulated program.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The kind of fault.
    pub kind: FaultKind,
    /// The whole account: kernel, work-item, source line and cause.
    pub message: String,
}

impl Fault {
    /// A fault of `kind`.
    pub fn new(kind: FaultKind, message: impl Display) -> Fault {
        Fault { kind, message: message.to_string() }
    }
}

/// The ways in which a simulated program can fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside its object, or through a pointer to none.
    OutOfBounds,
    /// Only some work-items of a group reached a barrier.
    DivergentBarrier,
    /// Other behaviour that OpenCL leaves undefined.
    Undefined,
    /// Unfinished work, and nothing left that could advance it.
    Deadlock,
    /// A launch ran for longer than the device allows.
    Watchdog,
    /// The instruction budget ran out.
    Budget,
    /// Kernels enqueued more children, or deeper, than the limits allow.
    LaunchLimit,
    /// The host waited for a command that failed, and did not handle it.
    FailedEvent,
    /// A `check` of the workload's script failed.
    Check,
    /// An `assert` in a kernel failed.
    Assertion,
    /// A kernel ran `trap`.
    Trap,
}

impl FaultKind {
    /// The name in the `status` column.
    pub fn name(self) -> &'static str {
        match self {
            FaultKind::OutOfBounds => "out-of-bounds",
            FaultKind::DivergentBarrier => "divergent-barrier",
            FaultKind::Undefined => "undefined-behaviour",
            FaultKind::Deadlock => "deadlock",
            FaultKind::Watchdog => "watchdog",
            FaultKind::Budget => "instruction-budget",
            FaultKind::LaunchLimit => "launch-limit",
            FaultKind::FailedEvent => "failed-event",
            FaultKind::Check => "check-failed",
            FaultKind::Assertion => "assertion-failed",
            FaultKind::Trap => "trap",
        }
    }
}

/// The end of a message about the unknown name `given`: the nearest of `known`, then all of them.
pub fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    if known.is_empty() {
        return "there are none".to_owned();
    }
    let given: String = given.to_lowercase().chars().take(64).collect();
    let nearest = known
        .iter()
        .map(|name| (strsim::jaro_winkler(&given, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match nearest {
        Some((_, name)) => format!("did you mean `{name}`? Known: {}", known.join(", ")),
        None => format!("use one of: {}", known.join(", ")),
    }
}
