//! The SPIR-V reader, and the only part that knows SPIR-V.
//!
//! [`Module::parse`] takes in the declarations. [`Module::translate`] then turns one kernel into
//! IR, inlining calls as it meets them, so that what one kernel lacks support for troubles no other.

mod arithmetic;
mod body;
mod composites;
mod constants;
mod geometry;
mod imports;
mod intrinsics;
mod library;
mod memory;
mod names;
mod outline;
mod runtime;
mod signature;
mod types;
mod words;

use std::ops::Range;

use dovetail_model::{Error, KernelInfo, Result};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use rustc_hash::FxHashMap;

use crate::ir::{Rounding, Variable};
use constants::Constant;
pub use imports::is_imported;
use names::source_name;
pub use names::{DEFINED, IMPORTED, REFUSED, unescape};
pub use outline::{Outline, outline};
use types::Type;
pub use words::with_build_flags;
use words::{Instruction, malformed};

type Id = u32;

/// What the build options say beyond the code itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BuildFlags {
    /// `-g`: device-side enqueue gives specific error codes.
    pub debug: bool,
    /// `-cl-uniform-work-group-size`, or a language before 2.0.
    pub uniform_groups: bool,
    /// `-cl-fast-relaxed-math`.
    pub relaxed_maths: bool,
}

/// A kernel, or a block that a kernel enqueues.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub required_group_size: Option<[u32; 3]>,
    /// The size of a block's literal. None for a kernel.
    pub literal_bytes: Option<u32>,
    function: Id,
}

/// A program-scope constant variable.
#[derive(Clone, Debug)]
pub struct ConstantData {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Module {
    pub entries: Vec<Entry>,
    /// The source files, the main one first.
    pub files: Vec<String>,
    pub constant_data: Vec<ConstantData>,
    /// The initial bytes of the program-scope global variables.
    pub globals: Vec<u8>,
    pub flags: BuildFlags,
    words: Vec<u32>,
    types: FxHashMap<Id, Type>,
    constants: FxHashMap<Id, Constant>,
    locals: Vec<Variable>,
    functions: FxHashMap<Id, Body>,
    notes: FxHashMap<Id, Notes>,
    strings: FxHashMap<Id, String>,
    /// The types of each kernel's parameters as the source spells them.
    source_types: FxHashMap<String, String>,
    file_indices: FxHashMap<Id, u32>,
    instruction_sets: FxHashMap<Id, String>,
    variable_bytes: u64,
    /// The length of arrays that stands for 0.
    empty_length: Option<u64>,
}

/// Where a function stands among the words.
#[derive(Default)]
struct Body {
    /// Each with its type.
    params: Vec<(Id, Id)>,
    first: Option<Id>,
    blocks: FxHashMap<Id, Range<usize>>,
}

/// The name and the decorations of an id.
#[derive(Clone, Default)]
struct Notes {
    name: String,
    built_in: Option<BuiltIn>,
    rounding: Option<Rounding>,
    alignment: u32,
    saturated: bool,
    packed: bool,
    by_value: bool,
    restricted: bool,
    constant: bool,
    imported: bool,
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Module> {
        let words = words::from_bytes(bytes)?;
        let mut module = Module::default();
        let (mut function, mut label) = (None, None);
        let mut stated_flags = None;
        let mut at = words::HEADER;
        while at < words.len() {
            let inst = Instruction::at(&words, &mut at)?;
            match (inst.op, function) {
                (Op::Function, _) => {
                    function = Some(inst.word(1)?);
                    module.functions.insert(inst.word(1)?, Body::default());
                }
                (Op::FunctionEnd, _) => (function, label) = (None, None),
                (Op::Line, _) => module.add_file(inst.word(0)?),
                (Op::SourceExtension, None) => {
                    let extension = inst.string(0).0;
                    stated_flags = stated_flags.or(words::build_flags(&extension));
                    module.empty_length = module.empty_length.or(words::empty_length(&extension));
                }
                (Op::EnqueueKernel, Some(_)) => module.add_block_entry(inst)?,
                (_, None) => module.declare(inst)?,
                _ => {}
            }
            let Some(body) = function.and_then(|id| module.functions.get_mut(&id)) else {
                continue;
            };
            match inst.op {
                Op::FunctionParameter => body.params.push((inst.word(1)?, inst.word(0)?)),
                Op::Label => {
                    label = Some(inst.word(0)?);
                    body.first = body.first.or(label);
                    body.blocks.insert(inst.word(0)?, at..at);
                }
                _ => {
                    if let Some(block) = label.and_then(|label| body.blocks.get_mut(&label)) {
                        block.end = at;
                    }
                }
            }
        }
        if function.is_some() {
            return Err(malformed("it ends inside a function"));
        }
        module.flags = stated_flags.unwrap_or(module.flags);
        module.words = words;
        Ok(module)
    }

    fn declare(&mut self, inst: Instruction) -> Result<()> {
        match inst.op {
            Op::MemoryModel if inst.operands != [2, 2] => {
                return Err(Error::input(
                    "this SPIR-V is not for 64-bit OpenCL; compile it with `-target spir64`",
                ));
            }
            Op::Source => self.flags.uniform_groups = inst.word(1)? < 200_000,
            Op::ExtInstImport => {
                self.instruction_sets.insert(inst.word(0)?, inst.string(1).0);
            }
            Op::EntryPoint => {
                let (function, name) = (inst.word(1)?, inst.string(2).0);
                if !(name.starts_with("__") && name.contains("_block_invoke")) {
                    let name = source_name(&name);
                    let (required_group_size, literal_bytes) = (None, None);
                    self.entries.push(Entry { name, function, required_group_size, literal_bytes });
                }
            }
            Op::ExecutionMode if inst.word(1)? == ExecutionMode::LocalSize as u32 => {
                let (function, size) =
                    (inst.word(0)?, [inst.word(2)?, inst.word(3)?, inst.word(4)?]);
                let entries = self.entries.iter_mut().filter(|entry| entry.function == function);
                entries.for_each(|entry| entry.required_group_size = Some(size));
            }
            Op::String => {
                let text = inst.string(1).0;
                let types = text.strip_prefix("kernel_arg_type.").map(source_name);
                if let Some((kernel, types)) =
                    types.as_ref().and_then(|types| types.split_once('.'))
                {
                    self.source_types.insert(kernel.to_owned(), types.to_owned());
                }
                self.strings.insert(inst.word(0)?, text);
            }
            Op::Name => self.notes.entry(inst.word(0)?).or_default().name = inst.string(1).0,
            Op::Decorate => self.decorate(inst)?,
            Op::GroupDecorate => {
                let notes = Notes { name: String::new(), ..self.notes(inst.word(0)?).clone() };
                self.notes.extend(inst.from(1).iter().map(|id| (*id, notes.clone())));
            }
            Op::ExtInst => {
                // DebugInfo.100 numbers: only full debug information describes types and variables.
                const BASIC_TYPE: u32 = 2;
                const LOCAL_VARIABLE: u32 = 26;
                const SOURCE: u32 = 35;
                match inst.word(3)? {
                    BASIC_TYPE | LOCAL_VARIABLE => self.flags.debug = true,
                    SOURCE => self.add_file(inst.word(4)?),
                    _ => {}
                }
            }
            _ => {
                if !self.declare_type(inst)? {
                    self.declare_constant(inst)?;
                }
            }
        }
        Ok(())
    }

    fn decorate(&mut self, inst: Instruction) -> Result<()> {
        const BY_VALUE: u32 = 2;
        const NO_ALIAS: u32 = 4;
        const IMPORT: u32 = 1;
        let notes = self.notes.entry(inst.word(0)?).or_default();
        match Decoration::from_u32(inst.word(1)?) {
            Some(Decoration::BuiltIn) => notes.built_in = BuiltIn::from_u32(inst.word(2)?),
            Some(Decoration::FPRoundingMode) => notes.rounding = Some(rounding(inst.word(2)?)),
            Some(Decoration::Alignment) => notes.alignment = inst.word(2)?,
            Some(Decoration::SaturatedConversion) => notes.saturated = true,
            Some(Decoration::CPacked) => notes.packed = true,
            Some(Decoration::Constant) => notes.constant = true,
            Some(Decoration::FuncParamAttr) => {
                notes.by_value |= inst.word(2)? == BY_VALUE;
                notes.restricted |= inst.word(2)? == NO_ALIAS;
            }
            Some(Decoration::LinkageAttributes) => {
                let (name, next) = inst.string(2);
                notes.name = name;
                notes.imported = inst.word(next)? == IMPORT;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_file(&mut self, string: Id) {
        let room = self.files.len() < 1 << (32 - KernelInfo::LINE_BITS);
        if let Some(path) = self.strings.get(&string)
            && room
            && !self.file_indices.contains_key(&string)
        {
            let path = path.trim_start_matches("./");
            let known = self.files.iter().position(|file| file == path);
            self.file_indices.insert(string, known.unwrap_or(self.files.len()) as u32);
            self.files.extend(known.is_none().then(|| path.to_owned()));
        }
    }

    fn add_block_entry(&mut self, enqueue: Instruction) -> Result<()> {
        let function = enqueue.word(8)?;
        if self.block_entry(function).is_none() {
            let bytes = self.integer(enqueue.word(10)?)?.min(u32::MAX.into()) as u32;
            let name = self.notes(function).name.trim_start_matches("__");
            let name =
                name.strip_suffix("_kernel").unwrap_or(name).replace("_block_invoke", "_block");
            let (required_group_size, literal_bytes) = (None, Some(bytes));
            self.entries.push(Entry { name, function, required_group_size, literal_bytes });
        }
        Ok(())
    }

    fn block_entry(&self, function: Id) -> Option<usize> {
        self.entries.iter().position(|e| e.function == function && e.literal_bytes.is_some())
    }

    fn notes(&self, id: Id) -> &Notes {
        static NONE: std::sync::LazyLock<Notes> = std::sync::LazyLock::new(Notes::default);
        self.notes.get(&id).unwrap_or(&NONE)
    }

    fn body(&self, function: Id) -> Result<&Body> {
        self.functions
            .get(&function)
            .ok_or_else(|| malformed(format!("%{function} is no function")))
    }

    /// The refusal of `what` at the source position `line`.
    pub fn unsupported(&self, what: impl std::fmt::Display, line: u32) -> Error {
        let info = KernelInfo { files: self.files.clone(), ..KernelInfo::default() };
        Error::input(format!("{}: {what} is not supported", info.place(line)))
    }
}

fn rounding(mode: u32) -> Rounding {
    [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down][mode as usize % 4]
}
