//! How a module's kernels are declared, as far as a host program can ask.

use dovetail_ir::Parameter;
use rustc_hash::FxHashMap;
use spirv::{ExecutionMode, Op};

use super::module::{Id, Module};
use super::names::source_name;
use super::words::{self, Instruction, Result};

/// The declaration of a kernel. It is known even if the kernel's body is not supported.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The kernel's name.
    pub name: String,
    /// Such as `reqd_work_group_size(64,1,1)`.
    pub attributes: Vec<String>,
    /// Each parameter, with its qualifiers as the source spells them, such as `const` or `read_only`.
    pub parameters: Vec<(Parameter, Vec<String>)>,
}

/// What the start of a module says of its kernels, and running them does not need.
#[derive(Default)]
struct Remarks {
    /// By function.
    attributes: Vec<(Id, String)>,
    /// By kernel, with commas between the parameters.
    qualifiers: FxHashMap<String, String>,
    /// By the type of an image.
    access: FxHashMap<Id, &'static str>,
}

/// The kernels of the SPIR-V module `bytes`, in the order of the source.
pub fn declarations(bytes: &[u8]) -> Result<Vec<Declaration>> {
    let module = Module::parse(bytes)?;
    let remarks = remarks(&module.words)?;
    let kernels =
        (0..module.entries.len()).filter(|&at| module.entries[at].literal_bytes.is_none());
    kernels.map(|entry| declaration(&module, &remarks, entry)).collect()
}

fn declaration(module: &Module, remarks: &Remarks, entry: usize) -> Result<Declaration> {
    let (name, function) = (module.entries[entry].name.clone(), module.entry_functions[entry]);
    let mut spelled = remarks.qualifiers.get(&name).map_or("", |all| all).split(',');
    let qualifiers = module.body(function)?.params.iter().map(|(_, ty)| {
        let of_type = spelled.next().unwrap_or_default().split_whitespace();
        of_type.chain(remarks.access.get(ty).copied()).map(str::to_owned).collect()
    });
    let parameters = module.signature(entry)?.into_iter().zip(qualifiers).collect();
    let own = remarks.attributes.iter().filter(|(of, _)| *of == function);
    Ok(Declaration { name, attributes: own.map(|(_, text)| text.clone()).collect(), parameters })
}

fn remarks(words: &[u32]) -> Result<Remarks> {
    let (mut remarks, mut at) = (Remarks::default(), words::HEADER);
    while at < words.len() {
        let inst = Instruction::at(words, &mut at)?;
        match inst.op {
            Op::ExecutionMode => {
                let function = inst.word(0)?;
                remarks.attributes.extend(attribute(inst)?.map(|text| (function, text)));
            }
            Op::String => {
                let text = inst.string(1).0.strip_prefix("kernel_arg_type_qual.").map(source_name);
                if let Some((kernel, all)) = text.as_ref().and_then(|text| text.split_once('.')) {
                    remarks.qualifiers.insert(kernel.to_owned(), all.to_owned());
                }
            }
            Op::TypeImage => {
                let names = ["read_only", "write_only", "read_write"];
                let access = inst.word(8).ok().and_then(|access| names.get(access as usize));
                remarks.access.insert(inst.word(0)?, access.unwrap_or(&names[0]));
            }
            Op::Function => break,
            _ => {}
        }
    }
    Ok(remarks)
}

fn attribute(mode: Instruction) -> Result<Option<String>> {
    let sizes = || mode.from(2).iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    Ok(match ExecutionMode::from_u32(mode.word(1)?) {
        Some(ExecutionMode::LocalSize) => Some(format!("reqd_work_group_size({})", sizes())),
        Some(ExecutionMode::LocalSizeHint) => Some(format!("work_group_size_hint({})", sizes())),
        Some(ExecutionMode::VecTypeHint) => {
            let (hint, types) =
                (mode.word(2)?, ["char", "short", "int", "long", "half", "float", "double"]);
            let width = if hint >> 16 > 1 { (hint >> 16).to_string() } else { String::new() };
            types.get(hint as usize & 0xffff).map(|ty| format!("vec_type_hint({ty}{width})"))
        }
        _ => None,
    })
}
