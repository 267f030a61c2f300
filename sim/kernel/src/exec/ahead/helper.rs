//! A thread that runs groups ahead.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use dovetail_model::{Access, AccessKind, Counters, Memory, NoDeviceQueue};

use super::batch::Batch;
use super::changes::Changes;
use super::outcome::Outcomes;
use super::wait::spin;
use crate::exec::slice::{Surroundings, run_whole};

/// How long an idle helper stays awake for the next batch.
const PATIENCE: Duration = Duration::from_micros(300);

pub struct Helper {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    /// The helper holds it while it works.
    workspace: Mutex<Workspace>,
    assignments: AtomicUsize,
    quits: AtomicBool,
}

#[derive(Default)]
struct Workspace {
    /// With the helper's number.
    batch: Option<(Arc<Batch>, usize)>,
    memory: Memory,
    /// What the helper itself has written in this batch.
    changes: Changes,
}

impl Helper {
    /// None if the system refuses another thread.
    pub fn spawn() -> Option<Helper> {
        let shared = Arc::new(Shared::default());
        let own = shared.clone();
        let thread = std::thread::Builder::new().spawn(move || own.serve()).ok()?;
        Some(Helper { shared, thread: Some(thread) })
    }

    pub fn assign(&self, batch: &Arc<Batch>, number: usize, supply: impl FnOnce(&mut Memory)) {
        let mut workspace = self.shared.workspace();
        supply(&mut workspace.memory);
        workspace.batch = Some((batch.clone(), number));
        drop(workspace);
        self.wake();
    }

    /// Waits for the end of the helper's present chunk.
    pub fn stop(&self, collect: impl FnOnce(&mut Memory)) {
        let mut workspace = self.shared.workspace();
        workspace.batch = None;
        collect(&mut workspace.memory);
    }

    fn wake(&self) {
        self.shared.assignments.fetch_add(1, Ordering::Release);
        self.thread.iter().for_each(|handle| handle.thread().unpark());
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.shared.quits.store(true, Ordering::Relaxed);
        self.wake();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Shared {
    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        spin(PATIENCE, || self.workspace.try_lock().ok())
            .unwrap_or_else(|| self.workspace.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn serve(&self) {
        let mut seen = 0;
        while !self.quits.load(Ordering::Relaxed) {
            let news = || Some(self.assignments.load(Ordering::Acquire)).filter(|it| *it != seen);
            match spin(PATIENCE, news) {
                Some(assignments) => {
                    seen = assignments;
                    self.workspace().work();
                }
                None => std::thread::park(),
            }
        }
    }
}

impl Workspace {
    fn work(&mut self) {
        let Some((batch, number)) = self.batch.take() else { return };
        self.changes.restart(&batch.launch);
        let mut claimed = batch.exchange(None, true);
        while let Some((chunk, mut outcomes)) = claimed {
            outcomes.clear();
            outcomes.helper = number;
            let mut groups = batch.groups(chunk).iter();
            let all = || groups.all(|group| self.run_ahead(&batch, *group, &mut outcomes));
            // The chunk is handed in whatever happens. A bug shows again where the group runs next.
            let succeeded = catch_unwind(AssertUnwindSafe(all)).unwrap_or(false);
            claimed = batch.exchange(Some((chunk, outcomes)), succeeded);
        }
    }

    /// False unless the group ends within its first slice, having seen nothing of another's.
    fn run_ahead(&mut self, batch: &Batch, group: u32, outcomes: &mut Outcomes) -> bool {
        let (first_access, first_update) = (outcomes.accesses.len(), outcomes.updates.len());
        let mut counters = Counters::default();
        let around = Surroundings {
            memory: &mut self.memory,
            queue: &mut NoDeviceQueue,
            printed: &mut outcomes.printed,
            counters: &mut counters,
            footprint: &mut outcomes.accesses,
            instructions: batch.instructions,
            deferred: Some(&mut outcomes.updates),
        };
        if !run_whole(&batch.launch, group, around) {
            return false;
        }
        let footprint = &outcomes.accesses[first_access..];
        if outcomes.updates.len() > first_update && mixes_updates(footprint) {
            return false;
        }
        if self.changes.affect(footprint) {
            return false;
        }
        for access in footprint.iter().filter(|access| access.kind.writes()) {
            self.changes.note(access.buffer, access.span);
        }
        outcomes.finish_group(&counters, first_access, &self.memory);
        true
    }
}

/// Whether a buffer has deferred updates and other accesses, whose order would be lost.
fn mixes_updates(footprint: &[Access]) -> bool {
    let (mut updated, is_update) = (Vec::new(), |it: &&Access| it.kind == AccessKind::Update);
    for access in footprint.iter().filter(is_update) {
        if !updated.contains(&access.buffer) {
            updated.push(access.buffer);
        }
    }
    footprint.iter().any(|access| !is_update(&access) && updated.contains(&access.buffer))
}
