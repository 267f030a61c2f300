//! Answers the library in the processes of one run.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use dovetail_model::{Error, Result};
use tempfile::TempDir;

use super::kernels::Kernels;
use super::messages::{Message, Report, SOCKET_VARIABLE, Sequence, Settings, kind};
use super::tables::tables;
use crate::context::{Messages, lock};
use crate::cuda::{images, linkage};
use crate::elf::Elf;
use crate::process::Process;
use crate::server::{STACK_BYTES, listen};

pub struct Shared {
    pub settings: Settings,
    pub kernels: Mutex<Kernels>,
    pub messages: Arc<Messages>,
    /// Of each process that has ended.
    pub reports: Mutex<Vec<Report>>,
    /// Whether any process has called its runtime.
    pub is_used: AtomicBool,
}

pub struct Service {
    socket: PathBuf,
    _folder: TempDir,
}

impl Service {
    pub fn start(shared: Arc<Shared>, spare: &Path) -> Result<Service> {
        let (listener, socket, folder) = listen(spare)?;
        let started = thread::Builder::new().spawn(move || accept(&listener, &shared));
        started.map_err(|cause| Error::System(format!("cannot start a thread: {cause}")))?;
        Ok(Service { socket, _folder: folder })
    }

    /// The environment variable by which the library finds it, and its value.
    pub fn variable(&self) -> (&'static str, &Path) {
        (SOCKET_VARIABLE, &self.socket)
    }
}

/// A request that gets no answer ends its program, with a message.
fn accept(listener: &UnixListener, shared: &Arc<Shared>) {
    for mut socket in listener.incoming().map_while(Result::ok) {
        let shared = shared.clone();
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let mut request = Vec::new();
            socket.read_to_end(&mut request).ok()?;
            socket.write_all(&shared.answer(&mut &request[..], &socket)?).ok()
        });
    }
}

fn encoded(message: &impl Message) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    message.put(&mut bytes);
    Some(bytes)
}

impl Shared {
    fn answer(&self, request: &mut &[u8], socket: &UnixStream) -> Option<Vec<u8>> {
        let (kind, id) = (u64::take(request)?, u32::take(request)?);
        let process = || {
            let opened = socket.try_clone().and_then(|socket| Process::open(id, socket));
            opened.map_err(|cause| {
                format!("cannot open /proc/{id}/mem, the memory of the program: {cause}")
            })
        };
        match kind {
            kind::SETTINGS => {
                self.is_used.store(true, Ordering::Relaxed);
                return encoded(&self.settings);
            }
            kind::LIBRARIES => {
                let checked = process().and_then(|process| check_files(&process.files()));
                return encoded(&checked.map_err(|cause| self.messages.refuse(&cause)).is_ok());
            }
            kind::MODULES => {
                let request = Message::take(request)?;
                let loaded = process()
                    .and_then(|it| lock(&self.kernels).load(&request, &it, &self.messages));
                return encoded(&loaded.map_err(|cause| self.messages.refuse(&cause)).ok());
            }
            kind::FLAGS => {
                let sequence = Sequence::take(request)?;
                let code = sequence.launches.iter().map(|it| lock(&self.kernels).code(it.kernel));
                return encoded(&tables(&sequence, &Vec::from_iter(code), &self.messages));
            }
            kind::WARNING => self.messages.warn(&String::take(request)?),
            kind::REFUSAL => self.messages.refuse(&String::take(request)?),
            kind::REPORT => lock(&self.reports).push(Report::take(request)?),
            _ => return None,
        }
        encoded(&())
    }
}

/// Refuses a program or library that launches kernels past the shared runtime.
pub fn check_files(files: &[PathBuf]) -> Result<(), String> {
    for file in files {
        let Some(elf) = Elf::read(file) else { continue };
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        // These are parts of the driver.
        if name.starts_with("libnvidia-") || name.starts_with("libcuda") {
            continue;
        }
        if let Some(refusal) = linkage::static_runtime(file, &elf) {
            return Err(refusal);
        }
        let library = [&*name]
            .into_iter()
            .filter(|it| it.contains(".so"))
            .chain(elf.needed.iter().map(|it| &**it));
        let library = library.into_iter().find_map(linkage::library_of);
        if let Some(used) = library.or(elf.needs("libcuda.so").then_some("CUDA's driver")) {
            return Err(format!(
                "the program uses {used}, whose launches go past the runtime, so their order with \
                 the others cannot be kept"
            ));
        }
    }
    Ok(())
}

/// Where NVIDIA's runtime may be, for a program that `sim cc` has built.
pub fn runtimes() -> Vec<String> {
    let homes = images::toolkit_homes().filter_map(|home| home.to_str().map(str::to_owned));
    let folders = homes.flat_map(|home| ["lib64", "lib"].map(|lib| format!("{home}/{lib}/")));
    let folders = [String::new()].into_iter().chain(folders);
    folders
        .flat_map(|folder| [13, 12].map(|version| format!("{folder}libcudart.so.{version}")))
        .collect()
}
