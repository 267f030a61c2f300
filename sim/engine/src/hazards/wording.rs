//! Hazards and their cures, in words.

use std::fmt;

use super::finding::{Cause, Hazard, HazardKind, Party, Placement, TriggerAfter};

/// The name of a party that is no command.
pub(super) const HOST: &str = "host";

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.launch, self.group) {
            (Some(launch), Some(group)) => {
                write!(f, "block {group} of launch {launch} (`{}`)", self.name)
            }
            (Some(launch), None) => write!(f, "a child of launch {launch} (`{}`)", self.name),
            (None, _) if self.name == HOST => f.write_str("the host"),
            (None, _) => write!(f, "a {} command", self.name),
        }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hazard { party, other, buffer, bytes, .. } = self;
        let verb = |party: &Party| if party.writes { "writes" } else { "reads" };
        let does = match (
            party.name == HOST && other.launch.is_none() && other.name == "read" && other.writes,
            self.kind,
        ) {
            (true, _) => "brings them to it",
            (_, HazardKind::WriteAfterWrite) => "writes them too",
            _ if other.writes => "writes them",
            _ => "reads them",
        };
        write!(f, "{party} {} bytes {bytes:?} of `{buffer}` at {}, ", verb(party), party.line)?;
        write!(f, "and {other} {does} at {}", other.line)
    }
}

impl fmt::Display for TriggerAfter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let then = if self.fence { ", a fence and a barrier" } else { " and a barrier" };
        match (self.wait, &self.line) {
            (false, None) => f.write_str("at the start"),
            (true, None) => f.write_str("after its own wait"),
            (false, Some(line)) => write!(f, "after {line}{then}"),
            (true, Some(line)) => write!(f, "after its own wait, {line}{then}"),
        }
    }
}

/// What the cure of a hazard depends on, beside the hazard itself.
#[derive(Default)]
pub(super) struct Circumstances {
    /// Those of the later party's kernel, and of the launch directly before it.
    pub own: Option<Placement>,
    pub previous: Option<Placement>,
    /// The launch in between that never waits, with its kernel's name.
    pub breaker: Option<(u32, String)>,
    /// Whether the later access stands before its wait, and whether a load is not coherent.
    pub is_early: bool,
    pub is_non_coherent: bool,
    /// Whether the earlier party is the launch directly before.
    pub is_adjacent: bool,
    pub is_same_queue: bool,
}

/// Why nothing orders `hazard`, and what to change.
pub(super) fn fix(hazard: &Hazard, around: &Circumstances) -> String {
    let Hazard { party, other, cause, .. } = hazard;
    let (name, own) = (&party.name, around.own.as_ref());
    let first = own.and_then(|it| it.wait_before.as_ref()).unwrap_or(&party.line);
    let wait =
        own.and_then(|it| it.wait.as_ref()).map_or(String::new(), |line| format!(" at {line}"));
    let previous = around.previous.as_ref().map_or("", |it| &it.kernel);
    let mut sentences = vec![match cause {
        Cause::BeforeWait => {
            format!("`{name}` gets there before its wait{wait}. Move the wait before {first}.")
        }
        Cause::NoWait => format!(
            "`{name}` is launched programmatically, and never waits. Put a wait before {first}."
        ),
        Cause::BlockSkipsWait => {
            format!("That block skips the wait{wait}. Make every block wait before {first}.")
        }
        Cause::ThreadSkipsWait => format!(
            "Only some threads of the block have run the wait{wait}. Make all wait before {first}, or put a barrier after the wait."
        ),
        Cause::EarlyTrigger => format!(
            "`{previous}` triggers before its own wait, so `{}` may still run when `{name}` starts. Make `{name}` wait before \
             {first}, or move the trigger of `{previous}` after its wait.",
            other.name
        ),
        Cause::BrokenChain => {
            let (launch, kernel) = around.breaker.clone().unwrap_or_default();
            let also = if around.is_early {
                format!(", and make `{name}` wait before {first}")
            } else {
                String::new()
            };
            format!(
                "Launch {launch} (`{kernel}`) never waits, so `{}` may outlast it, and no later wait covers that. Put a wait \
                 anywhere in `{kernel}`{also}.",
                other.name
            )
        }
        Cause::NonCoherent => "The two launches overlap.".to_owned(),
        Cause::MissingEvent => format!(
            "{}, and nothing orders them. Make the command at {} wait for an event of the one at {}.",
            if around.is_same_queue {
                "Their queue is out of order"
            } else {
                "They are in different streams"
            },
            party.issued,
            other.issued
        ),
        Cause::MissingHostWait => {
            format!(
                "The host has not waited for the command at {}. Wait for it, or for its stream, before {}.",
                other.issued, party.line
            )
        }
    }];
    if around.is_non_coherent {
        sentences.push(
            "The load is non-coherent (`ld.global.nc`, or a texture), so it may be moved above a wait or hit a stale line. \
             Load through a pointer that is not `const __restrict__`, and without `__ldg`."
                .to_owned(),
        );
    }
    let moves_wait = matches!(
        cause,
        Cause::BeforeWait | Cause::NoWait | Cause::BlockSkipsWait | Cause::ThreadSkipsWait
    );
    if let Some(after) =
        around.previous.as_ref().and_then(|it| it.trigger_after.as_ref()).filter(|_| moves_wait)
    {
        sentences.push(format!("The trigger of `{previous}` may then stand {after}."));
        if around.is_adjacent && hazard.kind == HazardKind::WriteAfterRead {
            sentences.push(format!(
                "To leave `{name}` as it is, put that trigger after {} and a barrier.",
                other.line
            ));
        }
    }
    sentences.join(" ")
}
