//! What buffers are called in the script and what they hold, from the kernels that take them.

use dovetail_model::trace::{Operation, Trace};
use dovetail_model::{BufferId, Element};

use super::literals::identifier;
use super::pixels::Format;
use super::programs::Programs;

pub(super) struct Memories {
    names: Vec<Option<String>>,
    elements: Vec<Element>,
}

impl Memories {
    pub fn new(trace: &Trace, programs: &Programs) -> Memories {
        let whole = |buffer: BufferId| trace.whole(buffer).0.index();
        let ids = || (0..trace.buffers.len() as u32).map(BufferId);
        let mut names = vec![None; trace.buffers.len()];
        let mut elements: Vec<Option<Element>> =
            trace.buffers.iter().map(|it| Some(Format::of(it.pixel_format?)?.element)).collect();
        // The bits of every offset and size that is used: an element must divide them all.
        let mut granules = vec![0u64; trace.buffers.len()];
        ids().for_each(|id| {
            granules[whole(id)] |= trace.whole(id).1 | trace.buffers[id.index()].len
        });
        for command in &trace.commands {
            for area in command.operation.areas().into_iter().flatten() {
                let bits =
                    area.spans.iter().fold(0, |bits, it| bits | it.start | it.len | it.stride);
                granules[whole(area.buffer)] |= u64::from(bits);
            }
            let Operation::Launch(launch) = &command.operation else { continue };
            let parameters = programs.kernel(launch).parameters.iter().flatten();
            for (parameter, argument) in parameters.zip(&launch.arguments) {
                if let Some(buffer) = argument.region().map(|region| region.buffer) {
                    names[buffer.index()].get_or_insert_with(|| identifier(&parameter.name));
                    elements[whole(buffer)] =
                        elements[whole(buffer)].or(pointee(&parameter.source_type));
                }
            }
        }
        let element = |whole: usize| {
            elements[whole].filter(|element| granules[whole].is_multiple_of(element.size() as u64))
        };
        let elements = ids().map(|id| element(whole(id)).unwrap_or(Element::U8)).collect();
        Memories { names, elements }
    }

    pub fn name(&self, buffer: BufferId) -> String {
        format!("{}_{buffer}", self.names[buffer.index()].as_deref().unwrap_or("buffer"))
    }

    /// The same for a buffer and all its parts.
    pub fn element(&self, buffer: BufferId) -> Element {
        self.elements[buffer.index()]
    }
}

fn pointee(source_type: &str) -> Option<Element> {
    let name = source_type.trim_end_matches(|c: char| !c.is_alphabetic());
    // In the order of `Element::ALL`.
    let names =
        ["char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "float", "double"];
    names.iter().position(|known| *known == name).map(|index| Element::ALL[index])
}
