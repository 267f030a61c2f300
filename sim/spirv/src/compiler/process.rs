//! Running one of the compilers. Its output comes through pipes, so that a full disk cannot hide it.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const MAX_DURATION: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
const MAX_MESSAGE_LINES: usize = 60;

pub type Output = Result<Vec<u8>, Failure>;

/// Why a program gave no output.
pub enum Failure {
    /// It refused its input or crashed on it, with this message.
    Refused(String),
    /// It went past this limit.
    Limit(&'static str),
    /// The system did not let it run to its end.
    System(String),
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Failure {
        Failure::System(cause.to_string())
    }
}

/// What `command` writes to its standard output.
pub fn output(command: &mut Command) -> Output {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (output, log) = (drain(child.stdout.take())?, drain(child.stderr.take())?);
    let started = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started.elapsed() < MAX_DURATION => thread::sleep(Duration::from_millis(1)),
            None => {
                child.kill().and_then(|()| child.wait())?;
                return Err(Failure::Limit("120 s"));
            }
        }
    };
    let [output, log] = [output, log].map(|reader| reader.join().expect("reading does not panic"));
    let (output, log) = (output?, log?);
    if output.len() as u64 == MAX_OUTPUT_BYTES {
        return Err(Failure::Limit("1 GiB of output"));
    }
    if status.success() {
        return Ok(output);
    }
    let log = String::from_utf8_lossy(&log);
    let lines = log.lines().take_while(|line| !line.starts_with("PLEASE submit"));
    let lines: Vec<_> = lines.take(MAX_MESSAGE_LINES).map(|l| l.trim_start_matches("./")).collect();
    let starved = |line: &&str| {
        line.starts_with("LLVM ERROR: out of memory") || line.ends_with(":  std::bad_alloc")
    };
    Err(
        match was_stopped(status)
            || lines.is_empty() && status.code().is_some()
            || lines.iter().any(starved)
        {
            true => Failure::System(format!("it ended with {status}\n{}", lines.join("\n"))),
            false => Failure::Refused(lines.join("\n")),
        },
    )
}

/// Whether a signal from outside ended the program, as when memory runs out.
fn was_stopped(status: ExitStatus) -> bool {
    // SIGILL, SIGTRAP, SIGABRT, SIGFPE and SIGSEGV are a program's own doing.
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return ![4, 5, 6, 8, 11].contains(&signal);
    }
    status.code().is_none()
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> io::Result<JoinHandle<io::Result<Vec<u8>>>> {
    let mut pipe = pipe.expect("the stream is piped").take(MAX_OUTPUT_BYTES);
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        pipe.read_to_end(&mut bytes).map(|_| bytes)
    })
}
