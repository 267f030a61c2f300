//! The lines that make programs, queues and buffers.

use dovetail_model::trace::{Buffer, Data};
use dovetail_model::{BufferId, Element, QueueId, Result};

use super::data::is_zero;
use super::writer::Writer;
use crate::literals::trailing;
use crate::programs::Build;

impl<'a> Writer<'a> {
    /// Builds the programs that can be built at the start. One whose variables have an address
    /// waits for its turn, since a buffer may have that address before.
    pub fn build_unplaced(&mut self) -> Result<()> {
        for build in &self.programs.builds {
            if self.variables_of(build).is_none() {
                self.build(build, None, self.captured.variables.get(&build.index))?;
            }
        }
        Ok(())
    }

    fn variables_of(&self, build: &Build) -> Option<BufferId> {
        let variables = self.trace.programs[build.index as usize].variables;
        variables.filter(|buffer| self.trace.buffers[buffer.index()].len > 0)
    }

    fn build(&mut self, build: &Build, address: Option<u64>, values: Option<&Data>) -> Result<()> {
        let mut settings = Vec::from_iter(address.map(|address| format!("address: {address:#x}")));
        if let Some(values) = values {
            settings.push(format!("variables: {}", self.data.spell(values, Element::U8)?));
        }
        self.needs_version_2 |= !settings.is_empty() || build.sources.is_linked();
        self.lines.push(format!("program = {};", build.sources.call(&settings)));
        self.lines.extend(build.lines.iter().cloned());
        Ok(())
    }

    pub fn queue(&mut self, id: QueueId) -> String {
        if !std::mem::replace(&mut self.declared_queues[id.index()], true) {
            let queue = &self.trace.queues[id.index()];
            let device =
                (queue.device.0 > 0).then(|| format!("device: {} % devices().len()", queue.device));
            let order = queue.out_of_order.then(|| "out_of_order: true".to_owned());
            let options = trailing(&device.into_iter().chain(order).collect::<Vec<_>>());
            self.lines.push(format!("q.q{id} = queue({});", options.trim_start_matches(", ")));
        }
        format!("q.q{id}")
    }

    /// Makes every buffer that a kernel could reach through a pointer in memory.
    pub fn declare_placed(&mut self) -> Result<()> {
        std::mem::take(&mut self.unnamed).into_iter().try_for_each(|id| self.buffer(id).map(drop))
    }

    pub fn buffer(&mut self, id: BufferId) -> Result<String> {
        let (buffer, name) = (&self.trace.buffers[id.index()], self.memories.name(id));
        if std::mem::replace(&mut self.declared[id.index()], true) {
            return Ok(format!("b.{name}"));
        }
        let builds: &'a [Build] = &self.programs.builds;
        if let Some(build) = builds.iter().find(|build| self.variables_of(build) == Some(id)) {
            self.build(build, buffer.address, buffer.contents.as_ref())?;
            self.lines.push(format!("b.{name} = program.variables();"));
        } else {
            self.make(id, buffer, &name)?;
            self.lines.extend(buffer.address.map(|at| format!("b.{name}.place({at:#x});")));
        }
        Ok(format!("b.{name}"))
    }

    fn make(&mut self, id: BufferId, buffer: &Buffer, name: &str) -> Result<()> {
        let element = self.memories.element(id);
        let count = buffer.len as usize / element.size();
        let contents = match &buffer.contents {
            Some(contents) if !is_zero(contents)? => Some(contents),
            _ => None,
        };
        let made = match (buffer.part_of, contents) {
            (Some((whole, start)), _) => {
                format!("{}.sub({}, {count})", self.buffer(whole)?, start as usize / element.size())
            }
            _ if buffer.host_visible => format!("host_visible(\"{name}\", \"{element}\", {count})"),
            (_, None) => format!("zeros(\"{name}\", \"{element}\", {count})"),
            (_, Some(contents)) => match self.data.file(contents, element)? {
                Some(file) => format!("load(\"{name}\", \"{file}\")"),
                None => {
                    let values = self.data.spell(contents, element)?;
                    format!("buffer(\"{name}\", \"{element}\", {values})")
                }
            },
        };
        self.lines.push(format!("b.{name} = {made};"));
        if let Some(contents) = contents.filter(|_| buffer.host_visible) {
            let values = self.data.spell(contents, element)?;
            self.lines.push(format!("b.{name}.store(0, {values});"));
        }
        Ok(())
    }

    /// As [`Writer::buffer`], for a command that may write to it.
    pub fn target(&mut self, id: BufferId) -> Result<String> {
        self.defined[self.trace.whole(id).0.index()] = true;
        self.buffer(id)
    }
}
