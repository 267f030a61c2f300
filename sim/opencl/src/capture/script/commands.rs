//! A command as a call of a queue's method.

use dovetail_kernel::ParameterKind;
use dovetail_model::trace::{Data, Launch, Operation};
use dovetail_model::{Area, Argument, EventId, Image, Result, Span};

use super::{INLINE_ELEMENTS, Writer};
use crate::capture::literals::{array, blob, trailing, value};
use crate::capture::pixels::Format;

/// The largest group that GPUs take. Drivers for CPUs take more.
const GPU_ITEMS: u32 = 1024;

impl Writer<'_> {
    /// The bytes that moved to or from `area`, if they are known.
    fn data(&mut self, bytes: Option<&Data>, area: &Area) -> Result<Option<String>> {
        let Some(bytes) = bytes.map(Data::load).transpose()? else { return Ok(None) };
        let element = self.memories.element(area.buffer);
        Ok(Some(match bytes.len() / element.size() {
            ..=INLINE_ELEMENTS => array(&bytes, element),
            _ => format!("data(\"{}\")", self.data_file(&bytes, element)?),
        }))
    }

    /// The options that pick the box `area`, in units of `size` bytes. `side` is `from_`, `to_` or empty.
    fn place(&self, area: &Area, size: usize, side: &str) -> Vec<String> {
        let (Span { start, len, stride, count }, depth) = (area.spans[0], area.spans.len());
        let next_slice = area.spans.get(1).map_or(start, |next| next.start);
        let [offset, width, height, row_pitch, slice_pitch] =
            [start, len, count, stride, next_slice - start].map(|it| it as usize);
        let mut options =
            Vec::from_iter((offset > 0).then(|| format!("{side}offset: {}", offset / size)));
        let axes = if depth > 1 { 3 } else { 2 };
        if height * depth > 1 {
            options.push(format!(
                "{side}pitch: {:?}",
                &[row_pitch / size, slice_pitch / size][..axes - 1]
            ));
            options.extend(
                (side != "to_")
                    .then(|| format!("size: {:?}", &[width / size, height, depth][..axes])),
            );
        } else if side != "to_" && width as u64 != self.trace.buffers[area.buffer.index()].len {
            options.push(format!("count: {}", width / size));
        }
        options
    }

    pub(super) fn command(&mut self, event: EventId) -> Result<String> {
        let (command, mut options) = (&self.trace.commands[event.index()], Vec::new());
        let start = match &command.operation {
            Operation::Launch(launch) => {
                let offset = &launch.range.offset[..launch.range.dimensions as usize];
                if offset.iter().any(|&offset| offset > 0) {
                    options.push(format!("offset: {offset:?}"));
                }
                self.launch(event, launch)?
            }
            other => self.transfer(other, &mut options)?,
        };
        let after = (!command.after.is_empty()).then(|| self.events(&command.after));
        let Some(start) = start else {
            let name = if command.operation == Operation::Barrier { "barrier" } else { "marker" };
            let call = format!(
                "{name}({})",
                after.map_or(String::new(), |after| format!("#{{ after: {after} }}"))
            );
            return Ok(if command.blocking { format!("{call}.wait()") } else { call });
        };
        options.extend(after.map(|after| format!("after: {after}")));
        // Reads block unless told otherwise, and the rest do not.
        let is_read = matches!(command.operation, Operation::Read { .. });
        if start.starts_with("read") {
            options.push("blocking: false".to_owned());
            return Ok(format!(
                "{start}{}){}",
                trailing(&options),
                if command.blocking { ".wait()" } else { "" }
            ));
        } else if command.blocking != is_read {
            options.push(format!("blocking: {}", command.blocking));
        }
        Ok(format!("{start}{})", trailing(&options)))
    }

    /// A call up to its options, unless it has no effect that a script can have.
    fn transfer(
        &mut self,
        operation: &Operation,
        options: &mut Vec<String>,
    ) -> Result<Option<String>> {
        let Some(area) = operation.areas().into_iter().flatten().find(|area| area.bytes() > 0)
        else {
            return Ok(None);
        };
        let element = self.memories.element(area.buffer);
        *options = self.place(area, element.size(), "");
        Ok(Some(match operation {
            Operation::Read { bytes, .. } => {
                let buffer = self.buffer(area.buffer)?;
                let is_defined = self.defined[self.trace.whole(area.buffer).0.index()];
                match self.data(bytes.as_ref().filter(|_| is_defined), area)? {
                    Some(expected) => {
                        self.summary.compared_reads += 1;
                        options.push("tolerance: tolerance".to_owned());
                        format!("compare({buffer}, {expected}")
                    }
                    None => format!("read({buffer}"),
                }
            }
            Operation::Write { bytes, .. } => match self.data(bytes.as_ref(), area)? {
                Some(values) => format!("write({}, {values}", self.target(area.buffer)?),
                None => {
                    return Ok(
                        self.gap("a write whose bytes were lost as the program ended".to_owned())
                    );
                }
            },
            Operation::Copy { from, to } => {
                let alike = element == self.memories.element(to.buffer);
                let (size, view) = if alike { (element.size(), "") } else { (1, ".view(\"u8\")") };
                *options = [self.place(from, size, "from_"), self.place(to, size, "to_")].concat();
                format!(
                    "copy({}{view}, {}{view}",
                    self.buffer(from.buffer)?,
                    self.target(to.buffer)?
                )
            }
            Operation::Fill { pattern, .. } => {
                let pattern = pattern.repeat(element.size().div_ceil(pattern.len()));
                format!("fill({}, {}", self.target(area.buffer)?, array(&pattern, element))
            }
            _ => return Ok(None),
        }))
    }

    fn gap(&mut self, what: String) -> Option<String> {
        self.gaps.insert(what);
        None
    }

    fn launch(&mut self, event: EventId, launch: &Launch) -> Result<Option<String>> {
        let (kernel, axes) = (self.programs.kernel(launch), launch.range.dimensions as usize);
        let mut arguments = Vec::new();
        for (index, argument) in launch.arguments.iter().enumerate() {
            let parameter = kernel.parameters.as_ref().and_then(|parameters| parameters.get(index));
            let spelled = match (self.handles.get(&(event, index)), parameter.map(|it| &it.kind)) {
                (Some(handle), Some(ParameterKind::Value(of))) => {
                    Some(value(&handle.to_ne_bytes(), of))
                }
                (_, kind) => self.argument(argument, kind)?,
            };
            match spelled {
                Some(argument) => arguments.push(argument),
                None => {
                    let what = format!(
                        "launches of `{}`, whose argument {index} is an object that is not captured",
                        launch.kernel
                    );
                    return Ok(self.gap(what));
                }
            }
        }
        if axes == 0 {
            return Ok(None);
        }
        self.summary.launches += 1;
        if launch.range.items_per_group() > GPU_ITEMS && self.summary.warnings.is_empty() {
            self.summary.warnings.push(format!(
                "`{}` has groups of more than {GPU_ITEMS} work-items, which GPUs refuse; simulate it \
                 with --device cpu, or capture it again with POCL_MAX_WORK_GROUP_SIZE={GPU_ITEMS}",
                launch.kernel
            ));
        }
        let local = if launch.any_group_size {
            "()".to_owned()
        } else {
            format!("{:?}", &launch.range.local[..axes])
        };
        Ok(Some(format!(
            "launch({}, {:?}, {local}, [{}]",
            kernel.variable,
            &launch.range.global[..axes],
            arguments.join(", ")
        )))
    }

    fn argument(
        &mut self,
        argument: &Argument,
        kind: Option<&ParameterKind>,
    ) -> Result<Option<String>> {
        let is_pointer = matches!(kind, Some(ParameterKind::Global | ParameterKind::Constant));
        Ok(Some(match (argument, kind) {
            (Argument::Buffer(region), _) => self.target(region.buffer)?,
            (&Argument::Image(Image { region, width, height, channel_order, channel_type }), _) => {
                let Some(Format { order, channel_type, .. }) =
                    Format::of([channel_order, channel_type])
                else {
                    return Ok(None);
                };
                let buffer = self.target(region.buffer)?;
                format!("{buffer}.image({width}, {height}, \"{order}\", \"{channel_type}\")")
            }
            (Argument::Sampler(bits), _) => {
                let modes = ["none", "clamp_to_edge", "clamp", "repeat", "mirrored_repeat"];
                let (normalized, addressing) = (bits & 1 == 1, modes[(bits >> 1 & 7) as usize]);
                let filter = if bits & 0x20 == 0 { "nearest" } else { "linear" };
                format!(
                    "sampler(#{{ normalized: {normalized}, addressing: \"{addressing}\", filter: \"{filter}\" }})"
                )
            }
            (Argument::Local(size), _) if !is_pointer => format!("local({size})"),
            (Argument::Local(_) | Argument::Null, _) => "()".to_owned(),
            (Argument::Value(bytes), Some(ParameterKind::Value(of))) => value(bytes, of),
            (Argument::Value(bytes), None) => blob(bytes),
            (Argument::Value(bytes), _) if is_pointer && bytes.iter().all(|&byte| byte == 0) => {
                "()".to_owned()
            }
            (Argument::Value(_), _) => return Ok(None),
        }))
    }
}
