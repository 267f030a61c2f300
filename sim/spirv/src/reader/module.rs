//! What a SPIR-V module declares.

use std::ops::Range;

use dovetail_ir::{
    BuildFlags, ConstantData, Entry, Object, ReadError, Rounding, Space, Ty, Variable,
};
use rustc_hash::FxHashMap;
use spirv::BuiltIn;

use super::words::{Result, malformed};

pub type Id = u32;

#[derive(Default)]
pub struct Module {
    pub entries: Vec<Entry>,
    /// The function of each entry.
    pub entry_functions: Vec<Id>,
    /// The source files, the main one first.
    pub files: Vec<String>,
    pub constant_data: Vec<ConstantData>,
    /// The initial bytes of the program-scope global variables.
    pub globals: Vec<u8>,
    pub relocations: Vec<dovetail_ir::Relocation>,
    pub flags: BuildFlags,
    pub words: Vec<u32>,
    pub types: FxHashMap<Id, Type>,
    pub constants: FxHashMap<Id, Constant>,
    pub locals: Vec<Variable>,
    pub functions: FxHashMap<Id, Body>,
    pub notes: FxHashMap<Id, Notes>,
    pub strings: FxHashMap<Id, String>,
    /// The types of each kernel's parameters as the source spells them.
    pub source_types: FxHashMap<String, String>,
    pub file_indices: FxHashMap<Id, u32>,
    pub instruction_sets: FxHashMap<Id, String>,
    pub variable_bytes: u64,
    /// The length of arrays that stands for 0.
    pub empty_length: Option<u64>,
}

/// Where a function stands among the words.
#[derive(Default)]
pub struct Body {
    /// Each with its type.
    pub params: Vec<(Id, Id)>,
    pub first: Option<Id>,
    pub blocks: FxHashMap<Id, Range<usize>>,
}

/// The name and the decorations of an id.
#[derive(Clone, Default)]
pub struct Notes {
    pub name: String,
    pub built_in: Option<BuiltIn>,
    pub rounding: Option<Rounding>,
    pub alignment: u32,
    pub saturated: bool,
    pub packed: bool,
    pub by_value: bool,
    pub restricted: bool,
    pub constant: bool,
    pub imported: bool,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    pub size: u32,
    pub align: u32,
    /// The scalars that a value of it has.
    pub scalars: u64,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Void,
    /// An integer or a boolean.
    Integer(Ty),
    /// An integer of 128 bits.
    Wide,
    Float(Ty),
    Vector(Id, u32),
    Array(Id, u32),
    /// The offset and the type of each field.
    Struct(Vec<(u32, Id)>),
    Pointer(Space, Id),
    /// Whether it is two-dimensional and no array.
    Image(bool),
    Sampler,
    SampledImage,
    /// An event, a queue or a pipe.
    Handle,
}

pub struct Constant {
    pub ty: Id,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// Also what is undefined.
    Zero,
    Bits(u64),
    /// The low and the high half of 128 bits.
    Wide([u64; 2]),
    Composite(Vec<Id>),
    Address(Object, u64),
    BuiltIn(BuiltIn),
    /// What it is, for the refusal when a kernel uses it.
    Unsupported(String),
}

impl Module {
    pub fn block_entry(&self, function: Id) -> Option<usize> {
        let mut entries = self.entries.iter().zip(&self.entry_functions);
        entries.position(|(entry, id)| *id == function && entry.literal_bytes.is_some())
    }

    pub fn notes(&self, id: Id) -> &Notes {
        static NONE: std::sync::LazyLock<Notes> = std::sync::LazyLock::new(Notes::default);
        self.notes.get(&id).unwrap_or(&NONE)
    }

    pub fn body(&self, function: Id) -> Result<&Body> {
        self.functions
            .get(&function)
            .ok_or_else(|| malformed(format!("%{function} is no function")))
    }

    /// The refusal of `what` at the source position `line`.
    pub fn unsupported(&self, what: impl std::fmt::Display, line: u32) -> ReadError {
        ReadError::unsupported(&self.files, what, line)
    }

    pub fn constant(&self, id: Id) -> Result<&Constant> {
        self.constants.get(&id).ok_or_else(|| malformed(format!("%{id} is not defined")))
    }

    /// The value of the integer constant `id`.
    pub fn integer(&self, id: Id) -> Result<u64> {
        match self.constant(id)?.content {
            Content::Zero => Ok(0),
            Content::Bits(bits) => Ok(bits),
            _ => Err(malformed(format!("%{id} is no number"))),
        }
    }
}
