//! Listens for the processes of a program, and serves each on a thread of its own.

use std::fs::Permissions;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{env, io};

use dovetail_model::{Error, Result};
use tempfile::TempDir;

use crate::api::{Answer, Api, Call};
use crate::context::{Context, lock};
use crate::process::Process;
use crate::session::{Halt, PAUSE, Session};
use crate::wire;

/// Readers and optimisers recurse. Only the part in use takes memory.
pub const STACK_BYTES: usize = 64 << 20;

/// Makes the interface with this name for a new process.
pub type Interfaces = dyn Fn(&str, Session) -> Option<Box<dyn Api>> + Send + Sync;

/// A thread, and the id of its process once that has said it.
type Serving = (JoinHandle<()>, Arc<OnceLock<u32>>);

pub struct Server {
    socket: PathBuf,
    threads: Arc<Mutex<Vec<Serving>>>,
    _folder: TempDir,
}

/// Listens in a folder that only this user can enter. `spare` is where it may make one.
pub fn listen(spare: &Path) -> Result<(UnixListener, PathBuf, TempDir)> {
    let within = |parent: &Path| -> io::Result<_> {
        let mut builder = tempfile::Builder::new();
        let folder = builder
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent.canonicalize()?)?;
        let socket = folder.path().join("socket");
        Ok((UnixListener::bind(&socket)?, socket, folder))
    };
    // The path of a socket must be short.
    within(&env::temp_dir())
        .or_else(|_| within(Path::new("/tmp")))
        .or_else(|_| within(spare))
        .map_err(|cause| Error::writing(&env::temp_dir(), cause))
}

impl Server {
    /// `spare` is as for [`listen`].
    pub fn start(
        context: Arc<Context>,
        spare: &Path,
        interfaces: Arc<Interfaces>,
    ) -> Result<Server> {
        let (listener, socket, folder) = listen(spare)?;
        let threads = Arc::<Mutex<Vec<Serving>>>::default();
        let started = threads.clone();
        let accept = move || {
            for socket in listener.incoming().map_while(Result::ok) {
                let (own, interfaces, id) = (context.clone(), interfaces.clone(), Arc::default());
                let known = Arc::clone(&id);
                // Held until the thread is listed, so that no process is served and yet unknown.
                let mut started = lock(&started);
                let work = move || greet(socket, &id, &own, &*interfaces);
                match thread::Builder::new().stack_size(STACK_BYTES).spawn(work) {
                    Ok(thread) => started.push((thread, known)),
                    Err(cause) => {
                        context.messages.refuse(&format!("cannot start a thread: {cause}"))
                    }
                }
            }
        };
        let listening = thread::Builder::new().spawn(accept);
        listening.map_err(|cause| Error::System(format!("cannot start a thread: {cause}")))?;
        Ok(Server { socket, threads, _folder: folder })
    }

    /// The environment variable by which a stub finds this server, and its value.
    pub fn variable(&self) -> (&'static str, &Path) {
        (wire::SOCKET_VARIABLE, &self.socket)
    }

    /// The processes that are still being served.
    pub fn processes(&self) -> Vec<u32> {
        let mut threads = lock(&self.threads);
        threads.retain(|(thread, _)| !thread.is_finished());
        threads.iter().filter_map(|(_, id)| id.get().copied()).collect()
    }
}

/// The next call and the pause before it, unless the socket's timeout passes first.
fn receive(mut socket: &UnixStream) -> io::Result<Option<(Call, Duration)>> {
    let mut request = [0; wire::REQUEST_BYTES];
    let first = match socket.read(&mut request) {
        Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            return Ok(None);
        }
        read => read?,
    };
    socket.read_exact(&mut request[first..])?;
    let name = std::ffi::CStr::from_bytes_until_nul(&request[wire::NAME_AT..]).unwrap_or_default();
    let call = Call {
        name: name.to_string_lossy().into_owned(),
        words: std::array::from_fn(|index| wire::word(&request, wire::HEAD_WORDS + index)),
        thread: wire::word(&request, 0),
        resumed: wire::word(&request, 1),
    };
    Ok(Some((call, Duration::from_nanos(wire::word(&request, 2)))))
}

fn greet(socket: UnixStream, id: &OnceLock<u32>, context: &Arc<Context>, interfaces: &Interfaces) {
    let Ok(Some((greeting, _))) = receive(&socket) else { return };
    let id = *id.get_or_init(|| greeting.words[0] as u32);
    let process = socket.try_clone().and_then(|socket| Process::open(id, socket)).map_err(|cause| {
        Error::System(format!(
            "cannot open /proc/{id}/mem, the memory of the program: {cause}. It must run as the same \
             user and in the same container as `sim`, with kernel.yama.ptrace_scope at most 1"
        ))
    });
    match process.and_then(|process| Session::new(process, context.clone())) {
        Ok(session) => {
            session.process.reply(wire::VALUE, [0, 0]);
            if let Some(mut api) = interfaces(&greeting.name, session) {
                serve(&socket, &mut *api);
            }
        }
        Err(error) => context.messages.refuse(&error.to_string()),
    }
}

/// Answers calls until the process has gone.
fn serve(socket: &UnixStream, api: &mut dyn Api) {
    // When the device is to work without being asked. It is not while that would change nothing.
    let mut unasked: Option<Instant> = None;
    let mut had_timeout = false;
    loop {
        let wait = unasked.map(|at| at.saturating_duration_since(Instant::now()));
        if wait.is_some() || had_timeout {
            let _ = socket.set_read_timeout(wait.map(|wait| wait.max(Duration::from_micros(1))));
        }
        had_timeout = wait.is_some();
        match receive(socket) {
            Err(_) => return,
            Ok(None) => {}
            Ok(Some((call, _))) if call.name == wire::NEXT_CALLBACK => {
                let answer = next_callback(api, call.words[0]);
                reply(api.session(), answer);
            }
            Ok(Some((call, pause))) => {
                api.session().pause = pause;
                let answer = match api.session().make_room() {
                    Err(Halt::Later) => {
                        api.attend();
                        Answer::Later(call.resumed)
                    }
                    _ => api.call(&call),
                };
                reply(api.session(), answer);
                unasked = api.session().is_watched().then(|| Instant::now() + PAUSE);
            }
        }
        if unasked.is_some_and(|at| at <= Instant::now()) {
            let settled = api.session().settle();
            api.attend();
            let rest =
                if matches!(settled, Err(Halt::Later)) { Duration::ZERO } else { PAUSE / 20 };
            unasked = api.session().is_watched().then(|| Instant::now() + rest);
        }
    }
}

fn next_callback(api: &mut dyn Api, address: u64) -> Answer {
    if api.session().finish_callback() {
        api.attend();
        api.session().start_callback(address);
        Answer::Value(1)
    } else if api.session().has_callbacks() {
        Answer::Later(0)
    } else {
        Answer::Value(0)
    }
}

fn reply(session: &Session, answer: Answer) {
    match answer {
        Answer::Value(value) => session.process.reply(wire::VALUE, [value, 0]),
        Answer::Later(token) => session.process.reply(wire::LATER, [token, 0]),
    }
}
