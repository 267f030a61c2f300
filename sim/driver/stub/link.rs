//! Carries a stub's calls to the server in `sim capture`, and does what the server asks meanwhile.
//!
//! A process has one connection, under a lock. A call that must wait is answered "later" and comes
//! again, so no thread holds up another for long. This runs inside the user's program: it never
//! panics, and keeps nothing that would be gone while the program's destructors run.

#[allow(dead_code, reason = "some of it is for the server")]
#[path = "wire.rs"]
mod wire;

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU64};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

unsafe extern "C" {
    static stdout: *mut c_void;
    fn fwrite(bytes: *const u8, size: usize, count: usize, file: *mut c_void) -> usize;
    fn fflush(file: *mut c_void) -> c_int;
    fn mmap(at: usize, len: usize, access: c_int, flags: c_int, file: c_int, from: i64) -> isize;
    fn munmap(at: usize, len: usize) -> c_int;
    fn clock_gettime(clock: c_int, time: &mut [u64; 2]) -> c_int;
    fn getrusage(whose: c_int, usage: &mut [u64; 18]) -> c_int;
    fn close(file: c_int) -> c_int;
    fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> c_int;
    fn dlsym(library: *mut c_void, name: *const c_char) -> usize;
    fn _exit(code: c_int) -> !;
}

type Watch = unsafe extern "C" fn(ranges: *const [usize; 2], count: usize) -> u64;

const READ_WRITE: c_int = 3;
const PRIVATE_ANONYMOUS: c_int = 0x22;
/// What a call gives that a signal's handler makes in the middle of another: "shutting down".
const INTERRUPTED: u64 = 4;
const NAP: Duration = Duration::from_micros(100);

#[derive(Clone, Copy)]
struct Moment {
    wall: Instant,
    thread: u64,
    /// That thread's time on a processor, and how often it has given one up.
    computed: Duration,
    sleeps: u64,
}

impl Moment {
    fn now() -> Moment {
        const THREAD_CLOCK: c_int = 3;
        const THIS_THREAD: c_int = 1;
        let (mut time, mut usage) = ([0; 2], [0; 18]);
        // SAFETY: the arrays are as large as the structs that these fill.
        unsafe { (clock_gettime(THREAD_CLOCK, &mut time), getrusage(THIS_THREAD, &mut usage)) };
        let computed = Duration::new(time[0], time[1] as u32);
        Moment { wall: Instant::now(), thread: thread(), computed, sleeps: usage[16] }
    }

    /// The program's own time, which is less than the wall's where other programs took its processor.
    fn until(&self, later: &Moment) -> Duration {
        match (self.thread, self.sleeps) == (later.thread, later.sleeps) {
            true => later.computed.saturating_sub(self.computed),
            false => later.wall.duration_since(self.wall),
        }
    }
}

#[derive(Default)]
struct Link {
    socket: Option<UnixStream>,
    /// The calls under way, and when the last one returned.
    inside: u32,
    last_return: Option<Moment>,
}

/// A forked child starts without one, since the parent's may be locked.
static LINK: AtomicPtr<Mutex<Link>> = AtomicPtr::new(null_mut());
static DESCRIPTOR: AtomicI32 = AtomicI32::new(-1);

thread_local! {
    static THREAD: Cell<u64> = const { Cell::new(0) };
    static IS_CALLING: Cell<bool> = const { Cell::new(false) };
}

/// Has the server run the function `name`, with up to 16 `words` as its arguments.
pub fn call(name: &str, words: &[u64]) -> u64 {
    if IS_CALLING.replace(true) {
        return INTERRUPTED;
    }
    let (mut request, is_programs) = (request(name, words), name != wire::NEXT_CALLBACK);
    let mut idle = with_link(|link| {
        let idle =
            link.last_return.filter(|_| link.inside == 0).map(|since| since.until(&Moment::now()));
        link.inside += u32::from(is_programs);
        idle.filter(|_| is_programs).unwrap_or_default().as_nanos() as u64
    });
    let mut token = 0;
    let value = loop {
        wire::put(&mut request, 0, &[thread(), token, std::mem::take(&mut idle)]);
        match with_link(|link| exchange(link.socket.get_or_insert_with(connect), &request)) {
            Ok((wire::VALUE, value)) => break value,
            Ok((_, again)) => token = again,
            Err(cause) => give_up(&format!("the program has lost `sim capture`: {cause}")),
        }
        std::thread::sleep(if is_programs { NAP } else { 3 * NAP });
    };
    if is_programs {
        with_link(|link| {
            (link.inside, link.last_return) = (link.inside.saturating_sub(1), Some(Moment::now()));
        });
    }
    IS_CALLING.set(false);
    value
}

/// Whether this process has made a call.
#[allow(dead_code, reason = "not every stub asks")]
pub fn is_connected() -> bool {
    DESCRIPTOR.load(SeqCst) >= 0
}

/// Whether there is a server to call.
#[allow(dead_code, reason = "not every stub asks")]
pub fn is_captured() -> bool {
    std::env::var_os(wire::SOCKET_VARIABLE).is_some()
}

fn request(name: &str, words: &[u64]) -> [u8; wire::REQUEST_BYTES] {
    let mut request = [0; wire::REQUEST_BYTES];
    let (numbers, text) = request.split_at_mut(wire::NAME_AT);
    wire::put(numbers, wire::HEAD_WORDS, words);
    let len = name.len().min(text.len());
    text[..len].copy_from_slice(&name.as_bytes()[..len]);
    request
}

fn thread() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(1);
    if THREAD.get() == 0 {
        THREAD.set(THREADS.fetch_add(1, SeqCst));
    }
    THREAD.get()
}

fn with_link<T>(work: impl FnOnce(&mut Link) -> T) -> T {
    if LINK.load(SeqCst).is_null() {
        let _ = LINK.compare_exchange(null_mut(), Box::into_raw(Box::default()), SeqCst, SeqCst);
    }
    // SAFETY: it comes from a box that is never freed.
    let link = unsafe { &*LINK.load(SeqCst) };
    work(&mut link.lock().unwrap_or_else(PoisonError::into_inner))
}

fn connect() -> UnixStream {
    static WATCH_FORKS: Once = Once::new();
    let Some(path) = std::env::var_os(wire::SOCKET_VARIABLE) else {
        let command: Vec<_> = std::env::args_os().map(|it| it.display().to_string()).collect();
        give_up(&format!(
            "this program's GPU is simulated by Dovetail, so run it as\n  \
             sim capture --out DIR -- {}",
            command.join(" ")
        ))
    };
    let greet = |mut socket: UnixStream| {
        exchange(&mut socket, &request(crate::API, &[std::process::id().into()])).map(|_| socket)
    };
    let socket = UnixStream::connect(path).and_then(greet).unwrap_or_else(|cause| {
        give_up(&format!("the program cannot reach `sim capture`: {cause}"))
    });
    // SAFETY: the handler only closes a file and stores to atomics.
    WATCH_FORKS.call_once(|| _ = unsafe { pthread_atfork(0, 0, forget_parent) });
    DESCRIPTOR.store(socket.as_raw_fd(), SeqCst);
    socket
}

extern "C" fn forget_parent() {
    LINK.store(null_mut(), SeqCst);
    // SAFETY: the link that owns the descriptor is out of reach now.
    unsafe { close(DESCRIPTOR.swap(-1, SeqCst)) };
}

/// Gives the kind and the word of the reply that ends the request.
fn exchange(socket: &mut UnixStream, request: &[u8]) -> io::Result<(u64, u64)> {
    socket.write_all(request)?;
    loop {
        let mut reply = [0; wire::REPLY_BYTES];
        socket.read_exact(&mut reply)?;
        let (first, second) = (wire::word(&reply, 1), wire::word(&reply, 2));
        match wire::word(&reply, 0) {
            wire::PRINT => {
                let mut text = vec![0; first as usize];
                socket.read_exact(&mut text)?;
                // SAFETY: `text` is that long. C's stream keeps it in order with the program's own.
                unsafe { fwrite(text.as_ptr(), 1, text.len(), stdout) };
            }
            wire::ALLOCATE => {
                // SAFETY: a new mapping disturbs no other.
                let at = unsafe { mmap(0, first as usize, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0) };
                socket.write_all(&(if at == -1 { 0 } else { at as u64 }).to_ne_bytes())?;
            }
            // SAFETY: the server names only what it has had allocated.
            wire::FREE => _ = unsafe { munmap(first as usize, second as usize) },
            wire::START_CALLBACKS => {
                std::thread::Builder::new().stack_size(8 << 20).spawn(run_callbacks)?;
            }
            wire::WATCH => {
                let mut ranges = vec![[0usize; 2]; first as usize];
                // SAFETY: any bytes are numbers, and the library that has this function takes a slice.
                let log = unsafe {
                    let (start, len) = (ranges.as_mut_ptr().cast(), size_of_val(&ranges[..]));
                    socket.read_exact(std::slice::from_raw_parts_mut(start, len))?;
                    let found = dlsym(null_mut(), c"dovetailWatch".as_ptr());
                    std::mem::transmute::<usize, Option<Watch>>(found)
                        .map(|it| it(ranges.as_ptr(), ranges.len()))
                };
                socket.write_all(&log.unwrap_or(0).to_ne_bytes())?;
            }
            kind => return Ok((kind, first)),
        }
    }
}

fn run_callbacks() {
    let mut next = [0u64; 7];
    while call(wire::NEXT_CALLBACK, &[(&raw mut next) as u64]) == 1 {
        // SAFETY: the server has written a function of the program there, which takes at most six
        // words. In C's convention it ignores the rest.
        unsafe {
            let [function, a, b, c, d, e, f] = (&raw const next).read_volatile();
            let function: extern "C" fn(u64, u64, u64, u64, u64, u64) =
                std::mem::transmute(function as usize);
            function(a, b, c, d, e, f);
        }
    }
}

/// Ends the program without its destructors, which would call again.
fn give_up(message: &str) -> ! {
    // SAFETY: with a null pointer, this flushes every stream.
    unsafe { fflush(null_mut()) };
    let _ = writeln!(io::stderr(), "error: {message}");
    // SAFETY: it takes no pointer.
    unsafe { _exit(1) }
}
