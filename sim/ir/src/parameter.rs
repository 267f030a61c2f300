//! Kernels' parameters, and the arguments that are bound to them.

use dovetail_model::{Element, Region};

use crate::ir::ImageQuery;

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The name in the source.
    pub name: String,
    /// The type as the source spells it, such as `float4*`. Empty where the SPIR-V does not say.
    pub source_type: String,
    /// What it takes.
    pub kind: ParameterKind,
}

/// What a parameter takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory.
    Local,
    /// A value.
    Value(ValueType),
    /// An image.
    Image,
    /// A sampler.
    Sampler,
}

/// The layout of a value. An integer is signed unless its source type says otherwise, which the
/// name of a `typedef` or of a struct does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// A number.
    Scalar(Element),
    /// A `half`.
    Half,
    /// A vector of this many components. Three take the room of four.
    Vector(Box<ValueType>, u32),
    /// An array of this many elements.
    Array(Box<ValueType>, u32),
    /// A struct.
    Struct {
        /// Its bytes, with padding.
        size: u32,
        /// The offset and the type of each field.
        fields: Vec<(u32, ValueType)>,
    },
}

impl ValueType {
    /// The size in bytes.
    pub fn size(&self) -> u32 {
        match self {
            ValueType::Scalar(element) => element.size() as u32,
            ValueType::Half => 2,
            ValueType::Vector(component, count) => component.size() * count.next_power_of_two(),
            ValueType::Array(element, count) => element.size() * count,
            ValueType::Struct { size, .. } => *size,
        }
    }
}

/// What is passed for a parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A buffer or sub-buffer, for a global or constant pointer.
    Buffer(Region),
    /// A null pointer.
    Null,
    /// This many bytes of local memory.
    Local(u32),
    /// The bytes of a value, little-endian.
    Value(Vec<u8>),
    /// An image.
    Image(Image),
    /// The `CLK_` bits of a sampler.
    Sampler(u32),
}

/// A two-dimensional image, with nothing between its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    /// Its bytes.
    pub region: Region,
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// A `CL_` constant, such as 0x10B5 for `CL_RGBA`.
    pub channel_order: u32,
    /// A `CL_` constant, such as 0x10DE for `CL_FLOAT`.
    pub channel_type: u32,
}

impl Image {
    /// The channel orders that have a name in scripts: the constant, and each channel's place in a colour.
    pub const ORDERS: [(&str, (u32, &[usize])); 9] = [
        ("r", (0x10B0, &[0])),
        ("a", (0x10B1, &[3])),
        ("rg", (0x10B2, &[0, 1])),
        ("ra", (0x10B3, &[0, 3])),
        ("rgba", (0x10B5, &[0, 1, 2, 3])),
        ("bgra", (0x10B6, &[2, 1, 0, 3])),
        ("argb", (0x10B7, &[3, 0, 1, 2])),
        ("intensity", (0x10B8, &[0])),
        ("luminance", (0x10B9, &[0])),
    ];

    /// The same for channel types: the constant, and the element that holds a channel.
    pub const TYPES: [(&str, (u32, Element)); 12] = [
        ("snorm8", (0x10D0, Element::I8)),
        ("snorm16", (0x10D1, Element::I16)),
        ("unorm8", (0x10D2, Element::U8)),
        ("unorm16", (0x10D3, Element::U16)),
        ("i8", (0x10D7, Element::I8)),
        ("i16", (0x10D8, Element::I16)),
        ("i32", (0x10D9, Element::I32)),
        ("u8", (0x10DA, Element::U8)),
        ("u16", (0x10DB, Element::U16)),
        ("u32", (0x10DC, Element::U32)),
        ("f16", (0x10DD, Element::U16)),
        ("f32", (0x10DE, Element::F32)),
    ];

    #[doc(hidden)]
    pub fn property(&self, query: ImageQuery) -> u32 {
        match query {
            ImageQuery::Width => self.width,
            ImageQuery::Height => self.height,
            ImageQuery::ChannelOrder => self.channel_order,
            ImageQuery::ChannelType => self.channel_type,
        }
    }
}
