//! The log's files, the numbering of calls, and the host's time between them.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::{Instant, SystemTime};
use std::{env, process};

use super::locks::lock;
use super::log::{Entry, FAILURE_FILE, FOLDER_VARIABLE, Payload, Record, Wire};
use super::range::{self, Phase, phase};

/// They are not buffered, so that a crash loses nothing.
struct Files {
    process: u32,
    name: String,
    log: File,
    /// The bytes in `log`. Its position is no help, since a forked child shares that.
    logged: u64,
    data: File,
}

struct Clock {
    calls: u64,
    inside: u32,
    last_return: Option<Instant>,
    /// What no entry has taken yet.
    idle_ns: u64,
}

static FOLDER: OnceLock<PathBuf> = OnceLock::new();
/// Gone after a failed write.
static FILES: Mutex<Option<Files>> = Mutex::new(None);
static CLOCK: Mutex<Clock> =
    Mutex::new(Clock { calls: 0, inside: 0, last_return: None, idle_ns: 0 });

/// Opens the log, and tells whether that worked.
pub fn start() -> bool {
    let open = || {
        FOLDER.set(env::var_os(FOLDER_VARIABLE)?.into()).ok()?;
        range::start(FOLDER.get()?)?;
        *lock(&FILES) = Some(Files::create().ok()?);
        Some(())
    };
    open().is_some()
}

impl Files {
    fn create() -> io::Result<Files> {
        // Names sort by the time at which each process began.
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let name = format!("{:024}-{}", time.as_nanos(), process::id());
        let path = FOLDER.get().ok_or(io::ErrorKind::NotFound)?.join(&name);
        let data = File::create(path.with_extension("data"))?;
        let log = File::create(path.with_extension("log"))?;
        Ok(Files { process: process::id(), name, log, logged: 0, data })
    }

    fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let mut bytes = Vec::new();
        entry.put(&mut bytes);
        self.logged += bytes.len() as u64;
        self.log.write_all(&bytes)
    }

    /// A forked child gets files of its own, which say what it inherits.
    fn own(&mut self) -> io::Result<&mut Files> {
        if self.process != process::id() {
            let parents = std::mem::replace(self, Files::create()?);
            let record = Record::Forked { parent: parents.name.clone(), logged: parents.logged };
            // The child may have closed their descriptors, and reused the numbers.
            std::mem::forget(parents);
            self.write(&Entry { began: 0, ended: 0, idle_ns: 0, record })?;
        }
        Ok(self)
    }
}

fn with_files<T>(action: impl FnOnce(&mut Files) -> io::Result<T>) -> Option<T> {
    // Memory that the program has unmapped gives "bad address", which is no fault of the disk.
    const BAD_ADDRESS: i32 = 14;
    let mut files = lock(&FILES);
    let outcome = files.as_mut()?.own().and_then(action);
    if outcome.as_ref().is_err_and(|cause| cause.raw_os_error() != Some(BAD_ADDRESS)) {
        std::mem::forget(files.take());
        let _ = File::create(FOLDER.get()?.join(FAILURE_FILE));
    }
    outcome.ok()
}

/// Adds `bytes` to the data file.
pub fn store(bytes: &[u8]) -> Option<Payload> {
    with_files(|files| {
        let start = files.data.stream_position()?;
        files.data.write_all(bytes).map(|()| Payload { start, len: bytes.len() as u64 })
    })
}

/// From here to [`leave`], time is the driver's and not the host's.
pub fn enter() {
    let mut clock = lock(&CLOCK);
    let idle = clock.last_return.filter(|_| clock.inside == 0).map(|since| since.elapsed());
    clock.idle_ns += idle.unwrap_or_default().as_nanos() as u64;
    clock.inside += 1;
}

pub fn leave() {
    let mut clock = lock(&CLOCK);
    clock.inside = clock.inside.saturating_sub(1);
    clock.last_return = Some(Instant::now());
}

/// The other threads, which may have been inside calls, are gone.
pub fn forked() {
    lock(&CLOCK).inside = 0;
}

/// A call of the program, from its beginning to its return.
pub struct Call {
    pub number: u64,
    idle_ns: Cell<u64>,
}

impl Call {
    pub fn begin() -> Call {
        enter();
        let mut clock = lock(&CLOCK);
        clock.calls += 1;
        Call { number: clock.calls, idle_ns: std::mem::take(&mut clock.idle_ns).into() }
    }

    pub fn log(&self, record: Record) {
        if matches!(record, Record::Transferred { .. }) || phase() != Phase::After {
            let ended = lock(&CLOCK).calls;
            let entry = Entry { began: self.number, ended, idle_ns: self.idle_ns.take(), record };
            with_files(|files| files.write(&entry));
        }
    }

    pub fn gap(&self, what: &str) {
        self.log(Record::Gap { what: what.to_owned() });
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // Idle time that no entry took goes to the next call.
        lock(&CLOCK).idle_ns += self.idle_ns.get();
        leave();
    }
}

/// Names something that a script cannot represent.
pub fn gap(what: &str) {
    Call::begin().gap(what);
}
