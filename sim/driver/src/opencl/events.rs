//! Events, markers and barriers.

use dovetail_engine::Operation;
use dovetail_model::Time;
use opencl_sys::*;

use super::arguments::{Info, Words, answer, list, store};
use super::commands::{Request, held};
use super::failure::{Result, require};
use super::objects::{Context, Event, Handle, Listener, Progress, Stage};
use super::state::{Action, Platform};
use crate::session::Halt;

/// What the device's clock shows at the start. Programs take a time of 0 for none.
const EPOCH_NS: u64 = 1_000_000;

fn nanoseconds(time: Time) -> u64 {
    EPOCH_NS + time.ns().round() as u64
}

pub fn wait(platform: &mut Platform, [count, events, ..]: Words) -> Result {
    let events = list(&platform.session.process, count, events, CL_INVALID_VALUE)?;
    let context =
        platform.handles.entry::<Event>(*events.first().ok_or(CL_INVALID_VALUE)?)?.context;
    let progress = |&event: &Handle| {
        require(platform.handles.entry::<Event>(event)?.context == context, CL_INVALID_CONTEXT)?;
        Ok(platform.handles.get::<Event>(event)?.progress.clone())
    };
    let all = events.iter().map(progress).collect::<Result<_>>()?;
    platform.block(all, true);
    Ok(())
}

pub fn create_user_event(platform: &mut Platform, [context, ..]: Words) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    platform.add(
        context,
        Event { queue: 0, command_type: CL_COMMAND_USER, queued: None, progress: held() },
    )
}

pub fn set_user_event(platform: &mut Platform, [event, status, ..]: Words) -> Result {
    let Event { queue, progress, .. } = platform.handles.get(event)?;
    require(*queue == 0, CL_INVALID_EVENT)?;
    require(status as i32 <= CL_COMPLETE, CL_INVALID_VALUE)?;
    require(matches!(*progress.borrow(), Stage::Held(_)), CL_INVALID_OPERATION)?;
    platform.reach(&progress.clone(), Stage::Ended(status as i32));
    platform.advance();
    Ok(())
}

pub fn set_callback(platform: &mut Platform, [event, status, function, data, ..]: Words) -> Result {
    let Event { queue, progress, .. } = platform.handles.get(event)?;
    let (listener, progress) =
        (Listener { event, status: status as i32, function, data }, progress.clone());
    require(
        function != 0 && (CL_COMPLETE..=CL_SUBMITTED).contains(&listener.status),
        CL_INVALID_VALUE,
    )?;
    if *queue == 0 && listener.status == CL_SUBMITTED {
        platform.notify(listener, None, 0);
    } else {
        platform.listen(&progress, listener);
    }
    platform.handles.retain(event);
    Ok(())
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let (entry, event) =
        (platform.handles.entry::<Event>(handle)?, platform.handles.get::<Event>(handle)?);
    let info: Info = match name as u32 {
        CL_EVENT_COMMAND_QUEUE => event.queue.into(),
        CL_EVENT_CONTEXT => entry.context.into(),
        CL_EVENT_COMMAND_TYPE => event.command_type.into(),
        CL_EVENT_REFERENCE_COUNT => entry.references.into(),
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            let while_held = if event.queue == 0 { CL_SUBMITTED } else { CL_QUEUED };
            status(platform, &event.progress.clone()).unwrap_or(while_held).into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

/// None while it is held.
fn status(platform: &mut Platform, progress: &Progress) -> Option<i32> {
    platform.advance();
    let stage = progress.borrow().clone();
    let event = match stage {
        Stage::Held(_) => {
            platform.catch_up();
            return None;
        }
        Stage::Ended(status) => return Some(status),
        Stage::Issued(event) => event,
    };
    let status = platform.session.status(event);
    platform.show_results();
    Some(match status {
        Ok(Some(status)) => status,
        Ok(None) | Err(Halt::Later) => CL_RUNNING,
        Err(Halt::Failed(_)) => CL_OUT_OF_RESOURCES,
    })
}

pub fn profiling_info(
    platform: &mut Platform,
    [handle, name, room, to, size_to, ..]: Words,
) -> Result {
    let Event { queued, progress, .. } = platform.handles.get(handle)?;
    let (queued, progress) = (queued.ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?, progress.clone());
    // On a GPU the command may well have ended while the program did something else.
    let outcome = platform.outcome(std::slice::from_ref(&progress));
    let times = match (outcome, &*progress.borrow()) {
        (Ok(Some(0)), Stage::Issued(event)) => platform.session.times(*event),
        _ => None,
    };
    let (start, end) = times.ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?;
    let time = match name as u32 {
        CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => queued,
        CL_PROFILING_COMMAND_START => start.max(queued),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => end.max(queued),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], nanoseconds(time).into())
}

/// The host and the device have one clock.
pub fn timers(platform: &mut Platform, [device, device_to, host_to, ..]: Words) -> Result {
    platform.handles.check_device(device)?;
    require(device_to != 0 && host_to != 0, CL_INVALID_VALUE)?;
    let now = nanoseconds(platform.session.now());
    [device_to, host_to].into_iter().try_for_each(|to| store(&platform.session.process, to, now))
}

pub fn host_timer(platform: &mut Platform, mut words: Words) -> Result {
    words[2] = words[1];
    timers(platform, words)
}

/// Enqueues a command that does nothing but wait.
pub fn mark(platform: &mut Platform, request: Request) -> Result {
    platform.enqueue(request, Action::OnDevice(Operation::Marker), &[])
}

pub fn marker(platform: &mut Platform, [queue, count, events, event, ..]: Words) -> Result {
    mark(platform, Request::new(queue, CL_COMMAND_MARKER, [count, events, event]))
}

pub fn barrier(platform: &mut Platform, [queue, count, events, event, ..]: Words) -> Result {
    mark(platform, Request::new(queue, CL_COMMAND_BARRIER, [count, events, event]))
}

pub fn old_marker(platform: &mut Platform, [queue, event, ..]: Words) -> Result {
    require(event != 0, CL_INVALID_VALUE)?;
    mark(platform, Request::new(queue, CL_COMMAND_MARKER, [0, 0, event]))
}

pub fn old_barrier(platform: &mut Platform, [queue, ..]: Words) -> Result {
    mark(platform, Request::new(queue, CL_COMMAND_BARRIER, [0; 3]))
}

pub fn old_wait(platform: &mut Platform, [queue, count, events, ..]: Words) -> Result {
    require(count as u32 != 0 && events != 0, CL_INVALID_VALUE)?;
    let marked = mark(platform, Request::new(queue, CL_COMMAND_BARRIER, [count, events, 0]));
    marked.map_err(
        |it| if it.code == CL_INVALID_EVENT_WAIT_LIST { CL_INVALID_EVENT.into() } else { it },
    )
}
