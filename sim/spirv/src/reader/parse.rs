//! The first reading of a module, which takes in its declarations and finds its functions.

use dovetail_ir::{Entry, ReadError};
use dovetail_model::KernelInfo;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::module::{Body, Id, Module, Notes};
use super::names::source_name;
use super::words::{self, Instruction, Result, malformed, rounding};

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
                return Err(ReadError::Foreign(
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
                    self.entries.push(Entry {
                        name,
                        required_group_size,
                        literal_bytes,
                        symbol: None,
                        max_group_items: None,
                    });
                    self.entry_functions.push(function);
                }
            }
            Op::ExecutionMode if inst.word(1)? == ExecutionMode::LocalSize as u32 => {
                let (function, size) =
                    (inst.word(0)?, [inst.word(2)?, inst.word(3)?, inst.word(4)?]);
                let entries = self
                    .entries
                    .iter_mut()
                    .zip(&self.entry_functions)
                    .filter(|(_, id)| **id == function);
                entries.for_each(|(entry, _)| entry.required_group_size = Some(size));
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
            self.entries.push(Entry {
                name,
                required_group_size,
                literal_bytes,
                symbol: None,
                max_group_items: None,
            });
            self.entry_functions.push(function);
        }
        Ok(())
    }
}
