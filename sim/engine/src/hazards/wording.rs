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

impl Party {
    /// Its whole command, and where the host issued that.
    fn command(&self) -> String {
        match self.launch {
            Some(launch) => format!("launch {launch} ({})", self.issued),
            None => format!("the {} at {}", self.name, self.issued),
        }
    }
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Hazard { party, other, buffer, bytes, .. } = self;
        let verb = |party: &Party| if party.writes { "writes" } else { "reads" };
        let does = match (other.writes, party.writes) {
            // All that a read writes is the host's copy.
            (true, _) if other.launch.is_none() && other.name == "read" => "brings them to it",
            (false, _) if party.name == HOST && other.launch.is_none() && other.name == "write" => {
                "takes them from it"
            }
            (true, true) => "writes them too",
            (true, false) => "writes them",
            (false, _) => "reads them",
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
    /// Whether the later party polls flags.
    pub polls: bool,
}

/// Why nothing orders `hazard`, and what to change.
pub(super) fn fix(hazard: &Hazard, around: &Circumstances) -> String {
    let Hazard { party, other, cause, .. } = hazard;
    let (name, own) = (&party.name, around.own.as_ref());
    let first = own.and_then(|it| it.wait_before.as_ref()).unwrap_or(&party.line);
    let wait =
        own.and_then(|it| it.wait.as_ref()).map_or(String::new(), |line| format!(" at {line}"));
    let previous = around.previous.as_ref().map_or("", |it| &it.kernel);
    let earlier = other.launch.unwrap_or_default();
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
            "The launch before (`{previous}`) triggers before its own wait, so launch {earlier} may still be running. Make \
             `{name}` wait before {first}, or move the trigger of `{previous}` after its wait."
        ),
        Cause::BrokenChain => {
            let (launch, kernel) = around.breaker.clone().unwrap_or_default();
            let also = if around.is_early {
                format!(", and make `{name}` wait before {first}")
            } else {
                String::new()
            };
            format!(
                "Launch {launch} (`{kernel}`) never waits, so launch {earlier} may outlast it, and no later wait covers that. Put a \
                 wait anywhere in `{kernel}`{also}."
            )
        }
        Cause::NonCoherent => "The two launches overlap.".to_owned(),
        Cause::MissingEvent => format!(
            "{}, and nothing orders them. Make {} wait for an event after {}.",
            if around.is_same_queue {
                "Their queue is out of order"
            } else {
                "They are in different streams"
            },
            party.command(),
            other.command()
        ),
        Cause::MissingHostWait => {
            format!(
                "The host has not waited for {}. Wait for it, or for its stream, before {}.",
                other.command(),
                party.line
            )
        }
    }];
    if around.polls && *cause != Cause::NonCoherent {
        sentences.push(
            "Polls do not cover these bytes: the flag must be set after the one access and a barrier, and seen \
             before a barrier and the other."
                .to_owned(),
        );
    }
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
