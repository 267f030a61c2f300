//! A program, as every reader gives it.

use std::fmt::Display;

use dovetail_model::{Error, KernelInfo};

use crate::ir::{Flow, Function, Unsupported, verify};
use crate::parameter::{Parameter, ValueType};
use crate::passes;

/// The kernels of a program, and its variables.
pub struct Module {
    /// What it was read from, for messages.
    pub format: &'static str,
    /// Its kernels in the order of the source, and the blocks that they enqueue.
    pub entries: Vec<Entry>,
    /// The source files, the main one first.
    pub files: Vec<String>,
    /// What [`Object::Constant`](crate::Object::Constant) indexes.
    pub constant_data: Vec<ConstantData>,
    /// The initial bytes of the program-scope global variables.
    pub globals: Vec<u8>,
    /// Where variables start out with the address of a global one.
    pub relocations: Vec<Relocation>,
    /// The variables in `globals` that a host can name.
    pub symbols: Vec<Symbol>,
    /// How it was built.
    pub flags: BuildFlags,
    /// The source of its functions.
    pub reader: Box<dyn Reader>,
}

/// Reads one entry of a module at a time, so that what one lacks support for troubles no other.
pub trait Reader: Send + Sync {
    /// The parameters of the entry with this index.
    fn parameters(&self, entry: usize) -> Result<Vec<Parameter>, ReadError>;

    /// What each of those points to, as far as the format tells.
    fn pointees(&self, _entry: usize) -> Vec<Option<ValueType>> {
        Vec::new()
    }

    /// Its code, with calls inlined. The control flow may have any shape, and variables may stay in
    /// private memory: [`Module::function`] checks and optimises it.
    fn function(&self, entry: usize) -> Result<Function, ReadError>;
}

/// What the build options say beyond the code itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BuildFlags {
    /// `-g`: device-side enqueue gives specific error codes.
    pub debug: bool,
    /// `-cl-uniform-work-group-size`, or a language before 2.0.
    pub uniform_groups: bool,
    /// `-cl-fast-relaxed-math`.
    pub relaxed_maths: bool,
    /// Whether it follows CUDA's rules: any value may be a pointer into any allocation.
    pub cuda: bool,
}

/// A kernel, or a block that a kernel enqueues.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As in the source.
    pub name: String,
    /// The only size of group that it may run with.
    pub required_group_size: Option<[u32; 3]>,
    /// The size of a block's literal. None for a kernel.
    pub literal_bytes: Option<u32>,
    /// The mangled name, where the language has those.
    pub symbol: Option<String>,
    /// The most work-items that a group may have, if it says.
    pub max_group_items: Option<u32>,
}

/// A program-scope global variable.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// As in the source.
    pub name: String,
    /// The mangled name.
    pub symbol: String,
    /// Its part of [`Module::globals`].
    pub bytes: std::ops::Range<u32>,
}

/// A program-scope constant variable.
#[derive(Clone, Debug)]
pub struct ConstantData {
    /// As in the source.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// Eight bytes of an initialiser that hold an address in the allocation
/// [`GLOBALS`](crate::pointer::GLOBALS), since the variables' buffer is not known when it is read.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// An index into [`Module::constant_data`], or none for [`Module::globals`].
    pub constant: Option<u32>,
    /// The first of the bytes there.
    pub offset: u32,
}

impl Module {
    /// The optimised code of the entry with this index.
    pub fn function(&self, entry: usize) -> Result<(Function, Flow), ReadError> {
        let mut f = self.reader.function(entry)?;
        let flow = passes::make_reducible(&mut f).map_err(|it| self.refusal(it))?;
        verify(&f, &flow).map_err(|cause| ReadError::Damaged { format: self.format, cause })?;
        let flow = passes::optimise(&mut f).map_err(|it| self.refusal(it))?;
        Ok((f, flow))
    }

    /// The error that names what is not supported, and its place in the source.
    pub fn refusal(&self, Unsupported { what, line }: Unsupported) -> ReadError {
        ReadError::unsupported(&self.files, what, line)
    }
}

/// Why a module, or one of its entries, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ReadError {
    /// It is in another format, or for another kind of device.
    #[error("{0}")]
    Foreign(&'static str),
    #[error("the {format} is damaged: {cause}; build it again from its source")]
    Damaged { format: &'static str, cause: String },
    /// A sentence that names the limit which it is past.
    #[error("{0}")]
    Limit(String),
    #[error("{place}: {what} is not supported")]
    Unsupported { place: String, what: String },
    #[error("numbers of {0} bits are not supported")]
    Width(u32),
    #[error("a variable's initialiser is not supported")]
    Initialiser,
}

impl ReadError {
    /// A [`ReadError::Limit`].
    pub fn limit(sentence: &str) -> ReadError {
        ReadError::Limit(sentence.to_owned())
    }

    /// The refusal of `what` at the source position `line`.
    pub fn unsupported(files: &[String], what: impl Display, line: u32) -> ReadError {
        let info = KernelInfo { files: files.to_vec(), ..KernelInfo::default() };
        ReadError::Unsupported { place: info.place(line), what: what.to_string() }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Error {
        Error::input(error)
    }
}
