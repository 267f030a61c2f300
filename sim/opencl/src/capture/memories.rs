//! What buffers are called in the script and what they hold, from the kernels that take them.

use dovetail_kernel::Image;
use dovetail_model::Element;

use super::literals::identifier;
use super::log::{Area, Operation, Pixels};
use super::programs::Programs;
use super::trace::{Object, Trace};

/// An image format that scripts have.
pub(super) struct Format {
    pub order: &'static str,
    pub channel_type: &'static str,
    channels: &'static [usize],
    element: Element,
}

impl Format {
    pub fn of(pixels: &Pixels) -> Option<Format> {
        let (order, (_, channels)) =
            Image::ORDERS.into_iter().find(|it| it.1.0 == pixels.channel_order)?;
        let (channel_type, (_, element)) =
            Image::TYPES.into_iter().find(|it| it.1.0 == pixels.channel_type)?;
        Some(Format { order, channel_type, channels, element })
    }

    /// The pixel that `clEnqueueFillImage` makes of `colour`.
    pub fn pixel(&self, colour: &[u8]) -> Vec<u8> {
        let (words, size) = (colour.as_chunks::<4>().0, self.element.size());
        let (unsigned, signed) = (u32::MAX >> (32 - 8 * size), i32::MAX >> (32 - 8 * size));
        let channel = |&place: &usize| {
            let word = u32::from_ne_bytes(words[place]);
            let float = f32::from_bits(word);
            let bits = match self.channel_type {
                "unorm8" | "unorm16" => {
                    (float.clamp(0.0, 1.0) * unsigned as f32).round_ties_even() as u32
                }
                "snorm8" | "snorm16" => {
                    (float.clamp(-1.0, 1.0) * signed as f32).round_ties_even() as i32 as u32
                }
                "i8" | "i16" => (word as i32).clamp(-signed - 1, signed) as u32,
                "u8" | "u16" => word.min(unsigned),
                "f16" => half::f16::from_f32(float).to_bits().into(),
                _ => word,
            };
            bits.to_le_bytes().into_iter().take(size)
        };
        self.channels.iter().flat_map(channel).collect()
    }
}

pub(super) struct Memories {
    names: Vec<Option<String>>,
    elements: Vec<Element>,
}

impl Memories {
    pub fn new(trace: &Trace, programs: &Programs) -> Memories {
        let root = |memory: usize| trace.memories[memory].root;
        let mut names = vec![None; trace.memories.len()];
        let mut elements: Vec<Option<Element>> = trace
            .memories
            .iter()
            .map(|memory| Some(Format::of(memory.pixels.as_ref()?)?.element))
            .collect();
        // The bits of every offset and size that is used: an element must divide them all.
        let mut granules = vec![0usize; trace.memories.len()];
        trace
            .memories
            .iter()
            .for_each(|memory| granules[memory.root] |= memory.offset | memory.size);
        for command in trace.commands.iter().flatten() {
            let Operation::Launch { launch } = &command.operation else {
                for &mut Area { memory, offset, width, row_pitch, slice_pitch, .. } in
                    command.operation.clone().areas()
                {
                    granules[root(memory)] |= offset | width | row_pitch | slice_pitch;
                }
                continue;
            };
            let parameters =
                programs.kernel(launch.program, &launch.kernel).parameters.iter().flatten();
            for (parameter, object) in parameters.zip(&command.objects) {
                if let Some(Object::Memory(memory)) = *object {
                    names[memory].get_or_insert_with(|| identifier(&parameter.name));
                    elements[root(memory)] =
                        elements[root(memory)].or(pointee(&parameter.source_type));
                }
            }
        }
        let element = |root: usize| {
            elements[root].filter(|element| granules[root].is_multiple_of(element.size()))
        };
        let elements = trace
            .memories
            .iter()
            .map(|memory| element(memory.root).unwrap_or(Element::U8))
            .collect();
        Memories { names, elements }
    }

    pub fn name(&self, memory: usize) -> String {
        format!("{}_{memory}", self.names[memory].as_deref().unwrap_or("buffer"))
    }

    /// The same for a buffer and all its parts.
    pub fn element(&self, memory: usize) -> Element {
        self.elements[memory]
    }
}

fn pointee(source_type: &str) -> Option<Element> {
    let name = source_type.trim_end_matches(|c: char| !c.is_alphabetic());
    // In the order of `Element::ALL`.
    let names =
        ["char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "float", "double"];
    names.iter().position(|known| *known == name).map(|index| Element::ALL[index])
}
