//! A thread that runs groups ahead.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use dovetail_model::{Access, AccessKind, Counters, Memory, NoDeviceQueue};

use super::changes::Changes;
use super::outcome::Outcomes;
use super::shift::Shift;
use super::spin;
use crate::exec::{Halt, Start, Surroundings, run, with_scratch};

/// How long an idle helper stays awake for the next shift.
const PATIENCE: Duration = Duration::from_micros(300);

pub struct Helper {
    post: Arc<Post>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Post {
    /// The helper holds it while it works.
    desk: Mutex<Desk>,
    assignments: AtomicUsize,
    quits: AtomicBool,
}

#[derive(Default)]
struct Desk {
    /// With the helper's number.
    shift: Option<(Arc<Shift>, usize)>,
    memory: Memory,
    /// What the helper itself has written in this shift.
    changes: Changes,
}

impl Helper {
    /// None if the system refuses another thread.
    pub fn spawn() -> Option<Helper> {
        let post = Arc::new(Post::default());
        let own = post.clone();
        let thread = std::thread::Builder::new().spawn(move || own.serve()).ok()?;
        Some(Helper { post, thread: Some(thread) })
    }

    pub fn assign(&self, shift: &Arc<Shift>, number: usize, equip: impl FnOnce(&mut Memory)) {
        let mut desk = self.post.desk();
        equip(&mut desk.memory);
        desk.shift = Some((shift.clone(), number));
        drop(desk);
        self.wake();
    }

    /// Waits for the end of the helper's present chunk.
    pub fn dismiss(&self, collect: impl FnOnce(&mut Memory)) {
        let mut desk = self.post.desk();
        desk.shift = None;
        collect(&mut desk.memory);
    }

    fn wake(&self) {
        self.post.assignments.fetch_add(1, Ordering::Release);
        self.thread.iter().for_each(|handle| handle.thread().unpark());
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.post.quits.store(true, Ordering::Relaxed);
        self.wake();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl Post {
    fn desk(&self) -> MutexGuard<'_, Desk> {
        spin(PATIENCE, || self.desk.try_lock().ok())
            .unwrap_or_else(|| self.desk.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn serve(&self) {
        let mut seen = 0;
        while !self.quits.load(Ordering::Relaxed) {
            let news = || Some(self.assignments.load(Ordering::Acquire)).filter(|it| *it != seen);
            match spin(PATIENCE, news) {
                Some(assignments) => {
                    seen = assignments;
                    self.desk().work();
                }
                None => std::thread::park(),
            }
        }
    }
}

impl Desk {
    fn work(&mut self) {
        let Some((shift, number)) = self.shift.take() else { return };
        self.changes.restart(&shift.launch);
        let mut claimed = shift.exchange(None, true);
        while let Some((chunk, mut outcomes)) = claimed {
            outcomes.clear();
            outcomes.helper = number;
            let mut groups = shift.groups(chunk).iter();
            let all = || groups.all(|group| self.run_ahead(&shift, *group, &mut outcomes));
            // The chunk is handed in whatever happens. A bug shows again where the group runs next.
            let succeeded = catch_unwind(AssertUnwindSafe(all)).unwrap_or(false);
            claimed = shift.exchange(Some((chunk, outcomes)), succeeded);
        }
    }

    /// False unless the group ends within its first slice, having seen nothing of another's.
    fn run_ahead(&mut self, shift: &Shift, group: u32, outcomes: &mut Outcomes) -> bool {
        let (launch, first_access) = (&*shift.launch, outcomes.accesses.len());
        let first_update = outcomes.updates.len();
        let ended = with_scratch(|scratch| {
            let mut frame = scratch.pool.take(launch, &launch.words, group);
            let mut counters = Counters::default();
            let around = Surroundings {
                counters: &mut counters,
                words: &launch.words,
                memory: &mut self.memory,
                queue: &mut NoDeviceQueue,
                printed: &mut outcomes.printed,
                instructions: shift.instructions,
                deferred: Some(&mut outcomes.updates),
            };
            let halt = run(launch, &mut frame, scratch, around, Start::First);
            matches!(halt, Halt::Done).then(|| {
                frame.footprint.finish(&mut scratch.bitmap, &mut outcomes.accesses);
                scratch.pool.give_back(frame);
                counters
            })
        });
        let Some(counters) = ended else { return false };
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
