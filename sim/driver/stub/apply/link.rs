//! Asks `sim apply`, which does all that needs more than the standard library.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;

use super::messages::{Message, SOCKET_VARIABLE, Settings, kind};

unsafe extern "C" {
    fn fflush(file: *mut c_void) -> c_int;
    safe fn _exit(code: c_int) -> !;
}

const REFUSED: c_int = 2;

pub fn settings() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| ask(kind::SETTINGS, &()))
}

/// Ends the program if there is no answer.
pub fn ask<T: Message>(kind: u64, request: &impl Message) -> T {
    try_to_ask(kind, request).unwrap_or_else(|cause| {
        let _ = writeln!(io::stderr(), "error: the program has lost `sim apply`: {cause}");
        end()
    })
}

pub fn try_to_ask<T: Message>(kind: u64, request: &impl Message) -> io::Result<T> {
    // The program may change its environment.
    static PATH: OnceLock<std::ffi::OsString> = OnceLock::new();
    let path = PATH.get_or_init(|| std::env::var_os(SOCKET_VARIABLE).unwrap_or_default());
    let (mut socket, mut bytes) = (UnixStream::connect(path)?, Vec::new());
    kind.put(&mut bytes);
    std::process::id().put(&mut bytes);
    request.put(&mut bytes);
    socket.write_all(&bytes)?;
    socket.shutdown(Shutdown::Write)?;
    bytes.clear();
    socket.read_to_end(&mut bytes)?;
    T::take(&mut &bytes[..]).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
}

pub fn warn(sentence: impl Into<String>) {
    ask(kind::WARNING, &sentence.into())
}

pub fn refuse(sentence: impl Into<String>) -> ! {
    ask::<()>(kind::REFUSAL, &sentence.into());
    end()
}

/// Ends the program without its destructors, which would call again.
pub fn end() -> ! {
    // SAFETY: with a null pointer, this flushes every stream.
    unsafe { fflush(std::ptr::null_mut()) };
    _exit(REFUSED)
}
