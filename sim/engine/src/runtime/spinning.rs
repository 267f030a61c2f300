//! Parked groups, the writes that wake them, and the host's stores to memory that kernels poll.

use std::collections::BTreeMap;

use dovetail_model::{BufferId, Memory, Region, Spin, Time};

use super::State;
use super::events::Event;
use super::slices::Next;
use super::task::Task;

/// The memory that a parked group polls, with the values that it has seen there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Watch {
    pub polled: Vec<Region>,
    pub seen: Vec<u8>,
}

impl Watch {
    pub fn new(Spin { polled, .. }: Spin, memory: &Memory) -> Watch {
        let seen = polled.iter().flat_map(|&region| memory.read(region)).copied().collect();
        Watch { polled, seen }
    }

    pub fn changed(&self, memory: &Memory) -> bool {
        !self.polled.iter().flat_map(|&region| memory.read(region)).eq(&self.seen)
    }
}

#[derive(Default)]
pub(super) struct Spinners {
    /// Residents by what they watch.
    pub parked: BTreeMap<Watch, Vec<u32>>,
    /// The version of each polled buffer at the last look.
    versions: BTreeMap<BufferId, u64>,
    /// The host's stores that are on their way, by number.
    stores: BTreeMap<u32, (Region, Vec<u8>)>,
    stores_made: u32,
    last_arrival: Time,
    /// By device, the launches that use a buffer that is polled or host-visible.
    pub users: BTreeMap<(BufferId, usize), Vec<u32>>,
    /// The launches that poll a buffer, once they have started.
    pollers: BTreeMap<BufferId, Vec<u32>>,
}

impl Spinners {
    pub fn note_start(&mut self, index: u32, task: &Task) {
        for polled in task.shape().iter().flat_map(|shape| &shape.buffers).filter(|it| it.polled) {
            self.pollers.entry(polled.region.buffer).or_default().push(index);
        }
    }
}

/// One of `launches` that is not done. Those that it passes are forgotten.
fn unfinished<'a>(launches: &mut Vec<u32>, tasks: &'a [Task]) -> Option<&'a Task> {
    while launches.pop_if(|last| tasks[*last as usize].done).is_some() {}
    launches.last().map(|last| &tasks[*last as usize])
}

impl State {
    pub(super) fn park(&mut self, slot: u32) {
        if let Next::Park(_, watch) = &self.residents[slot as usize].next {
            for region in &watch.polled {
                self.spinners.versions.insert(region.buffer, self.memory[region.buffer].version());
            }
            self.spinners.parked.entry((**watch).clone()).or_default().push(slot);
        }
    }

    /// Wakes the groups whose polled memory has changed.
    #[inline]
    pub(super) fn wake_spinners(&mut self) {
        if self.spinners.parked.is_empty() {
            return;
        }
        let mut written = false;
        for (&buffer, version) in &mut self.spinners.versions {
            written |= std::mem::replace(version, self.memory[buffer].version()) != *version;
        }
        if !written {
            return;
        }
        let woken: Vec<_> =
            self.spinners.parked.extract_if(.., |watch, _| watch.changed(&self.memory)).collect();
        for slot in woken.into_iter().flat_map(|(_, slots)| slots) {
            self.events.add(self.now, Event::Slice(slot));
        }
    }

    /// Says, once for each launch, what a group that spins relies on.
    pub(super) fn note_spin(&mut self, slot: u32, spin: &Spin) {
        let task = &mut self.tasks[self.residents[slot as usize].task as usize];
        let Some(region) =
            spin.polled.first().filter(|_| !std::mem::replace(&mut task.has_spun, true))
        else {
            return;
        };
        let (kernel, buffer) =
            (task.command.operation.name().to_owned(), &self.memory[region.buffer].name);
        self.note(format!(
            "`{kernel}` spins until something else writes `{buffer}`. OpenCL does not promise that groups or commands run together, or in any order."
        ));
        if spin.plain {
            self.note(format!(
                "`{kernel}` spins on a plain pointer. OpenCL does not promise that the loop reads it again; make it volatile or atomic."
            ));
        }
    }

    /// A transfer has written `buffer`.
    pub(super) fn transfer_wrote(&mut self, buffer: BufferId) {
        let pollers = self.spinners.pollers.get_mut(&buffer);
        if let Some(task) = pollers.and_then(|all| unfinished(all, &self.tasks)) {
            self.note(format!(
                "A transfer writes `{}` while `{}` polls it. OpenCL does not promise that the transfer runs meanwhile, or that the kernel sees it; wait on a user event instead.",
                self.memory[buffer].name,
                task.command.operation.name()
            ));
        }
        self.wake_spinners();
    }

    /// The host stores to host-visible memory. Kernels see it after their device's delay.
    pub(super) fn host_store(&mut self, region: Region, bytes: &[u8]) {
        let users = self.spinners.users.range_mut((region.buffer, 0)..=(region.buffer, usize::MAX));
        let delays = users.filter_map(|(&(_, device), all)| {
            unfinished(all, &self.tasks).map(|_| self.specs[device].visibility)
        });
        let delay = delays.max();
        if delay.is_some() {
            self.note(format!(
                "The host stores to `{}` while a kernel may read it. OpenCL does not promise that the kernel sees that, except through fine-grained SVM with atomics.",
                self.memory[region.buffer].name
            ));
        }
        let spinners = &mut self.spinners;
        spinners.stores_made += 1;
        spinners.stores.insert(spinners.stores_made, (region, bytes.to_vec()));
        // Stores arrive in the order in which they were made.
        spinners.last_arrival = spinners.last_arrival.max(self.now + delay.unwrap_or_default());
        self.events.add(spinners.last_arrival, Event::Visible(spinners.stores_made));
    }

    pub(super) fn store_arrives(&mut self, store: u32) {
        if let Some((region, bytes)) = self.spinners.stores.remove(&store) {
            let buffer = self.memory[region.buffer].bytes_mut();
            // The buffer is empty if the host has released it since.
            buffer
                .get_mut(region.bytes())
                .into_iter()
                .for_each(|place| place.copy_from_slice(&bytes));
            self.wake_spinners();
        }
    }

    /// What the host sees in `region`: memory, under its own stores that are still on their way.
    pub(super) fn host_load(&self, region: Region) -> Vec<u8> {
        let mut seen = self.memory.read(region).to_vec();
        for (stored, bytes) in
            self.spinners.stores.values().filter(|(stored, _)| stored.overlaps(region))
        {
            for (offset, &byte) in
                stored.bytes().zip(bytes).filter(|(offset, _)| region.bytes().contains(offset))
            {
                seen[offset - region.start as usize] = byte;
            }
        }
        seen
    }
}
