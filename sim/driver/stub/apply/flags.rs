//! Gives a sequence of launches its flags, once `sim apply` has analysed their footprints.

use std::sync::{Arc, OnceLock};

use super::launch::Launch;
use super::link;
use super::memory::Memory;
use super::messages::{Described, Sequence, Tables, kind};
use super::modules::Kernel;
use super::runtime::{Code, address, get, own};

/// As in the rewritten kernels.
const FLAG_BYTES: u64 = 32;
const MOST_BYTES: u64 = 512 << 20;
const TO_DEVICE: u64 = 1;

/// The answer that is on its way.
pub struct Analysis(Arc<OnceLock<Tables>>);

impl Analysis {
    /// The program goes on meanwhile, unless it is simulated and so must do the same in every run.
    pub fn start(launches: &[Launch], kernels: &[Kernel], memory: &Memory) -> Analysis {
        let fits = |launch: &Launch| {
            let kernel = &kernels[launch.kernel];
            kernel.flags(launch.grid.threads).is_some()
                && memory.resolves(&kernel.facts, &launch.words)
        };
        let describe = |(at, launch): (usize, &Launch)| Described {
            kernel: kernels[launch.kernel].facts.number,
            blocks: launch.grid.blocks,
            threads: launch.grid.threads,
            shared_bytes: launch.grid.shared_bytes as u32,
            words: launch.words.clone(),
            polls: launch.wants_flags && at > 0 && fits(&launches[at - 1]) && fits(launch),
        };
        let described = launches.iter().enumerate().map(describe).collect();
        let sequence = Sequence { allocations: memory.allocations(), launches: described };
        let unresolved = launches.windows(2).filter(|pair| pair[1].wants_flags).flatten();
        let unresolved =
            unresolved.filter(|it| kernels[it.kernel].flags(it.grid.threads).is_some());
        let unresolved = unresolved.filter(|it| !fits(it)).map(|it| &kernels[it.kernel].facts.name);
        let warning = unresolved.take(1).next().map(|name| {
            format!(
                "a launch of `{name}` has a pointer to memory that is not from cudaMalloc, so it has \
                 barriers in place of flags"
            )
        });
        let answer = Arc::new(OnceLock::new());
        let result = answer.clone();
        let work = move || {
            // The program may have ended, and `sim apply` with it.
            warning.iter().for_each(|it| _ = link::try_to_ask::<()>(kind::WARNING, it));
            result.get_or_init(|| link::try_to_ask(kind::FLAGS, &sequence).unwrap_or_default());
        };
        match link::settings().is_simulated {
            true => work(),
            false => _ = std::thread::Builder::new().spawn(work),
        }
        Analysis(answer)
    }

    pub fn tables(&self) -> Option<&Tables> {
        self.0.get()
    }
}

/// The device's allocations for flags and their tables.
#[derive(Default)]
pub struct FlagMemory {
    pub addresses: Vec<u64>,
    bytes: u64,
}

/// The `launches` with flags, as far as they have tables. `stream` is the library's own.
pub fn add(
    launches: &[Launch],
    Tables { launches: tables, rows }: &Tables,
    kernels: &[Kernel],
    allocated: &mut FlagMemory,
    stream: u64,
) -> Result<Vec<Launch>, Code> {
    if tables.iter().all(Option::is_none) || allocated.bytes > MOST_BYTES {
        return Ok(launches.to_vec());
    }
    let taking_part =
        launches.iter().zip(tables).filter_map(|(it, table)| Some((it, table.as_ref()?)));
    let ends =
        taking_part.map(|(launch, table)| u64::from(table.first) + launch.grid.block_count());
    let flag_bytes = ends.max().unwrap_or(1) * FLAG_BYTES;
    let rows = &rows.0;
    let bytes = flag_bytes + rows.len() as u64;
    let memory: u64 = get("cudaMalloc", &[bytes])?;
    allocated.addresses.push(memory);
    allocated.bytes += bytes;
    own("cudaMemsetAsync", &[memory, 0, flag_bytes, stream])?;
    let all_rows = memory + flag_bytes;
    own("cudaMemcpyAsync", &[all_rows, address(&rows[..]), rows.len() as u64, TO_DEVICE, stream])?;
    own("cudaStreamSynchronize", &[stream])?;

    let mut launches = launches.to_vec();
    for (launch, table) in launches.iter_mut().zip(tables) {
        let handle = kernels[launch.kernel].flags(launch.grid.threads);
        launch.wants_flags = table.as_ref().is_some_and(|table| table.width > 0);
        let (Some(table), Some(handle)) = (table, handle) else { continue };
        let own_flags = memory + u64::from(table.first) * FLAG_BYTES;
        launch.words.extend([own_flags, all_rows + table.offset, table.width.into()]);
        launch.handle = handle;
        launch.is_early |= table.width > 0;
    }
    Ok(launches)
}
