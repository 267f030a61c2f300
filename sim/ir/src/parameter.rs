//! Kernels' parameters, and the arguments that are bound to them.

use dovetail_model::Element;
pub use dovetail_model::{Argument, Image};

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
