//! Buffers from creation to release.

use dovetail_model::{Buffer, BufferId, Error, Limits, Region, Result};

use super::Runtime;
use crate::command::digest;
use crate::cost::BURST;
use crate::recording::BufferRecord;

impl Runtime {
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        let (limit, total) =
            (self.state.options.limits.buffer_bytes, self.live_bytes.saturating_add(bytes));
        if total > limit {
            return Err(Error::Input(Limits::refusal(
                format!("a total of {total} bytes in buffers"),
                "buffer_bytes",
                limit,
            )));
        }
        match u32::try_from(bytes) {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::input(format!(
                "a buffer of {bytes} bytes is too large: one must stay below 4 GiB"
            ))),
        }
    }

    pub fn add_buffer(&mut self, mut buffer: Buffer) -> Result<Region> {
        let len = buffer.bytes().len() as u64;
        self.reserve(len)?;
        self.live_bytes += len;
        self.cached_bytes += len.next_multiple_of(BURST.into());
        for (device, spec) in self.state.devices.iter_mut().zip(&*self.state.specs) {
            if !spec.rates.starts_with(self.cached_bytes) {
                device.model.set_cache_holds_everything(false);
            }
        }
        let id = BufferId(self.buffers.len() as u32);
        let initial_hash = self.has_observed.then(|| digest(buffer.bytes()));
        let expected = self.state.reference.buffers.get(id.index());
        if !self.state.options.replay
            && expected.is_none_or(|e| (u64::from(e.len), e.initial_hash) != (len, initial_hash))
        {
            self.depart();
        }
        buffer.watched = buffer.host_visible;
        let Buffer { name, host_visible, .. } = &buffer;
        let record = BufferRecord {
            name: name.clone(),
            len: len as u32,
            host_visible: *host_visible,
            initial_hash,
            released_hash: None,
        };
        self.buffers.push(record);
        self.released.push(false);
        self.log(|tracer| tracer.create(&buffer));
        Ok(self.state.memory.add(buffer))
    }

    pub fn release(&mut self, buffer: BufferId) -> Result<()> {
        self.check_alive(buffer)?;
        self.log(|tracer| tracer.release(buffer));
        self.released[buffer.index()] = true;
        self.live_bytes -= u64::from(self.buffers[buffer.index()].len);
        self.dying.push_back((buffer, self.commands.len()));
        self.free_dead_buffers();
        Ok(())
    }

    pub fn check_alive(&self, buffer: BufferId) -> Result<()> {
        match self.released.get(buffer.index()) {
            Some(false) => Ok(()),
            Some(true) => Err(Error::input(format!(
                "the buffer `{}` has been released",
                self.buffers[buffer.index()].name
            ))),
            None => Err(Error::input("there is no such buffer")),
        }
    }

    pub(super) fn free_dead_buffers(&mut self) {
        let is_complete = |&&task: &&u32| self.state.tasks[task as usize].complete;
        self.complete_commands +=
            self.commands[self.complete_commands..].iter().take_while(is_complete).count();
        while let Some((id, _)) =
            self.dying.pop_front_if(|(_, needs)| *needs <= self.complete_commands)
        {
            let buffer = &mut self.state.memory[id];
            self.buffers[id.index()].released_hash = Some(digest(buffer.bytes()));
            *buffer = Buffer::zeroed(buffer.name.clone(), buffer.element, 0);
            self.state.overwrites.forget(id.index());
        }
    }
}
