//! The ways in which a pass can fail its check, and their messages.

use dovetail_model::{BufferId, Error};

use super::stamps::Violation;
use crate::decision::Unit;
use crate::pass::Pass;

/// Groups and transfers go by their ids in the pass.
#[derive(Debug)]
pub(super) enum Failure {
    NoSchedule,
    NotOnce(u32),
    NeverRan(u32),
    OverCapacity {
        unit: Unit,
        group: u32,
    },
    BeforeWaitFlag {
        launch: u32,
    },
    BeforeTrigger {
        early: u32,
        late: u32,
    },
    Conflict(Violation),
    DeclaredEdge {
        early: u32,
        late: u32,
    },
    /// A released buffer has no first `byte` that differs.
    BufferDiffers {
        buffer: BufferId,
        byte: Option<usize>,
    },
}

impl Failure {
    pub fn into_error(self, pass: &Pass) -> Error {
        let too_early = |early: u32, late: u32, cause: &str| {
            let stays = &pass.schedule.stays;
            let (start, end) = (stays[late as usize].start, stays[early as usize].end);
            let [late, early] = [late, early].map(|id| name(pass, id));
            format!(
                "{late} started at {start}, but must wait for {early}, which ended at {end}: {cause}"
            )
        };
        Error::Schedule(match self {
            Failure::NoSchedule => "the pass has no whole schedule to audit".to_owned(),
            Failure::NotOnce(id) => format!("{} did not run exactly once", name(pass, id)),
            Failure::NeverRan(id) => format!("{} never ran", name(pass, id)),
            Failure::OverCapacity { unit: Unit { device, id }, group } => {
                let name = name(pass, group);
                format!("unit {id} of device {device} was over capacity when it took {name}")
            }
            Failure::BeforeWaitFlag { launch } => {
                format!("launch {launch} started before its wait flag allows")
            }
            Failure::BeforeTrigger { early, late } => {
                format!(
                    "{} started before {} had triggered or ended",
                    name(pass, late),
                    name(pass, early)
                )
            }
            Failure::Conflict(Violation { early, late, hazard, bytes }) => {
                let (bytes, buffer) = (bytes.bytes(), pass.recording.buffer_name(bytes.buffer));
                too_early(early, late, &format!("{hazard} of bytes {bytes:?} of `{buffer}`"))
            }
            Failure::DeclaredEdge { early, late } => too_early(early, late, "a declared edge"),
            Failure::BufferDiffers { buffer, byte } => {
                let place = byte.map_or("when it was released".to_owned(), |byte| {
                    format!("from byte {byte} on")
                });
                format!(
                    "the buffer `{}` differs from the reference's {place}",
                    pass.recording.buffer_name(buffer)
                )
            }
        })
    }
}

/// How messages name a group of `pass`, or a transfer.
fn name(pass: &Pass, id: u32) -> String {
    let launches = (0..).zip(pass.schedule.launches());
    let mut owners = launches
        .filter(|(_, run)| (run.first.0..run.first.0 + run.range.groups() as u32).contains(&id));
    if let Some((number, run)) = owners.next() {
        return format!("group {} of launch {number} (`{}`)", id - run.first.0, run.kernel.name);
    }
    let is_it = |command: usize| {
        pass.evidence.firsts[command] == Some(id) && !pass.recording.ids(command).is_empty()
    };
    (0..pass.evidence.firsts.len())
        .find(|&command| is_it(command))
        .map_or_else(String::new, |c| pass.recording.describe(c, 0))
}
