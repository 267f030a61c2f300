//! What can be settled only once all calls are known.

use std::collections::{BTreeSet, HashMap};

use dovetail_model::trace::{Call, Data, Operation, Trace};
use dovetail_model::{BufferId, EventId, Result};

/// Makes a buffer's leftovers its contents, if the host read some of them back.
pub(super) fn keep_seen(trace: &mut Trace, mut leftovers: HashMap<BufferId, Data>) -> Result<()> {
    const RUN: usize = 4;
    for command in &trace.commands {
        let Operation::Read { from, bytes: Some(read) } = &command.operation else { continue };
        let (whole, offset) = trace.whole(from.buffer);
        let (Some(all), Some(row)) = (leftovers.get(&whole), from.rows().next()) else { continue };
        let before = all.load_part(offset + row.start as u64..offset + row.end as u64)?;
        let read = read.load_part(0..row.len() as u64)?;
        if before.chunks(RUN).zip(read.chunks(RUN)).any(|(old, new)| old == new && old != [0; RUN])
        {
            trace.buffers[whole.index()].contents = leftovers.remove(&whole);
        }
    }
    Ok(())
}

/// Commands behind a user event that was never set did not run, as when a signal ended the program.
/// A script would wait for them for ever.
pub(super) fn fail_unset_events(trace: &mut Trace) {
    let awaited = trace.commands.iter().flat_map(|command| &command.after);
    let mut unset: BTreeSet<EventId> =
        awaited.copied().filter(|it| trace.commands[it.index()].queue.is_none()).collect();
    for call in &trace.calls {
        if let Call::SetEvent { event, .. } = call {
            unset.remove(event);
        }
    }
    trace.calls.extend(unset.into_iter().map(|event| Call::SetEvent { event, status: -1 }));
}
