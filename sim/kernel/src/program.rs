//! Programs, whose entries are compiled on first use.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dovetail_ir::analysis::{self, Effects};
use dovetail_ir::pointer::GLOBALS_START;
use dovetail_ir::{
    ConstantData, Flow, Function, Module, Op, Parameter, ParameterKind, Relocation, Space, Ty,
    access, price,
};
use dovetail_model::{Code as Source, Error, KernelInfo, Result};

use crate::bytecode::{self, Code};
use crate::bytes::{read_bits, write_bits};
use crate::digest::hash_of;
use crate::executable::Executable;
use crate::words;

/// A set of kernels. Clones share it.
#[derive(Clone)]
pub struct Program {
    library: Arc<Library>,
    placed: Option<Arc<Placed>>,
}

/// Where the global variables are.
struct Placed {
    address: u64,
    /// The initial values of the global and the constant variables, if those hold addresses.
    relocated: Option<(Vec<u8>, Vec<ConstantData>)>,
}

struct Library {
    module: Module,
    /// What the module was read from, for recordings.
    source: Option<Arc<Source>>,
    hash: u64,
    /// One for each of the module's entries, made on first use.
    compiled: Vec<OnceLock<Result<CompiledEntry>>>,
}

/// One entry of a module, compiled.
pub(crate) struct CompiledEntry {
    pub function: Function,
    pub flow: Flow,
    /// What a host passes.
    pub parameters: Vec<Parameter>,
    /// What the function reads: the same, or for CUDA its [words](crate::words).
    pub inputs: Vec<Parameter>,
    /// Where each argument starts among a launch's argument bytes, and then their end.
    pub offsets: Vec<u32>,
    /// For each of the outline's arguments that is no pointer: where it is among those bytes.
    pub numbers: Vec<Option<(u32, Ty)>>,
    pub executable: Executable,
    pub code: Code,
    pub info: Arc<KernelInfo>,
    pub effects: Effects,
    pub symbol: Option<Arc<str>>,
    pub summary: OnceLock<access::Summary>,
}

impl Program {
    /// Reads a module. What [`compile`](crate::compile) made remembers its build options.
    pub fn from_spirv(bytes: &[u8]) -> Result<Program> {
        Program::from_spirv_with_options(bytes, "")
    }

    /// Reads a module, and applies the options that act after compilation: `-g`,
    /// `-cl-uniform-work-group-size` and `-cl-fast-relaxed-math`.
    pub fn from_spirv_with_options(bytes: &[u8], options: &str) -> Result<Program> {
        Program::from_code(Arc::new(Source::Spirv {
            module: bytes.into(),
            options: options.into(),
        }))
    }

    /// Reads PTX. Several modules in one text are linked.
    pub fn from_ptx(text: &str) -> Result<Program> {
        Program::from_code(Arc::new(Source::Ptx { text: text.into(), file: None }))
    }

    /// The same for the text of `file`, by which messages name the lines of the PTX itself.
    pub fn from_ptx_file(text: &str, file: &str) -> Result<Program> {
        Program::from_code(Arc::new(Source::Ptx { text: text.into(), file: Some(file.into()) }))
    }

    pub(crate) fn from_code(code: Arc<Source>) -> Result<Program> {
        let (module, bytes) = match &*code {
            Source::Spirv { module, options } => {
                (dovetail_spirv::read(module, options)?, &module[..])
            }
            Source::Ptx { text, file } => {
                let mut module = dovetail_ptx::read(text)?;
                module
                    .files
                    .last_mut()
                    .into_iter()
                    .zip(file)
                    .for_each(|(own, file)| own.clone_from(file));
                (module, text.as_bytes())
            }
        };
        Ok(Program::new(module, bytes, Some(code.clone())))
    }

    /// Whether its kernels are launched by [`Kernel::bind_grid`](crate::Kernel::bind_grid).
    pub fn is_cuda(&self) -> bool {
        self.module().flags.cuda
    }

    /// The bytes among its [variables](Program::variables) of the one with this name, mangled or not.
    pub fn symbol(&self, name: &str) -> Option<Range<u32>> {
        let all = || self.module().symbols.iter();
        let found = all().find(|it| it.symbol == name).or_else(|| all().find(|it| it.name == name));
        found.map(|found| found.bytes.clone())
    }

    /// The names of the variables that a host can reach.
    pub fn symbol_names(&self) -> Vec<&str> {
        self.module().symbols.iter().map(|symbol| symbol.name.as_str()).collect()
    }

    fn new(module: Module, bytes: &[u8], source: Option<Arc<Source>>) -> Program {
        let compiled = module.entries.iter().map(|_| OnceLock::new()).collect();
        let library =
            Arc::new(Library { hash: hash_of((bytes, module.flags)), module, source, compiled });
        Program { library, placed: None }
    }

    /// The names of the kernels, in the order of the source.
    pub fn kernel_names(&self) -> Vec<&str> {
        let kernels = self.module().entries.iter().filter(|entry| entry.literal_bytes.is_none());
        kernels.map(|entry| entry.name.as_str()).collect()
    }

    /// The initial bytes of the program-scope global variables, if there are any. The host makes
    /// one buffer of them, and passes it to every [`Kernel::bind`](crate::Kernel::bind).
    pub fn variables(&self) -> Option<&[u8]> {
        let bytes = self.relocated().map_or(&self.module().globals, |(globals, _)| globals);
        Some(&bytes[..]).filter(|bytes| !bytes.is_empty())
    }

    /// The same program, for a host that keeps its [variables](Program::variables) at `address`: the
    /// [`device_address`](crate::device_address) of their buffer, or for CUDA that of any allocation.
    /// Without this, a program whose initialisers hold addresses of variables has those at a fixed
    /// address, and cannot exchange pointers to them with another program.
    pub fn placed_at(&self, address: u64) -> Program {
        let module = self.module();
        let relocated = (!module.relocations.is_empty()).then(|| {
            let (mut globals, mut constants) =
                (module.globals.clone(), module.constant_data.clone());
            for Relocation { constant, offset } in &module.relocations {
                let bytes = constant.map_or(&mut globals, |at| &mut constants[at as usize].bytes);
                let within = read_bits(bytes, *offset as usize, 8).wrapping_sub(GLOBALS_START);
                write_bits(bytes, *offset as usize, 8, address.wrapping_add(within));
            }
            (globals, constants)
        });
        let placed = Some(Arc::new(Placed { address, relocated }));
        Program { library: self.library.clone(), placed }
    }

    pub(crate) fn placed_address(&self) -> Option<u64> {
        self.placed.as_ref().map(|placed| placed.address)
    }

    pub(crate) fn source(&self) -> Option<&Arc<Source>> {
        self.library.source.as_ref()
    }

    /// The address of the global variables, if the host or the initialisers have fixed it.
    pub(crate) fn variables_address(&self) -> Option<u64> {
        let fixed = (!self.module().relocations.is_empty()).then_some(GLOBALS_START);
        self.placed_address().or(fixed)
    }

    #[inline]
    pub(crate) fn constants(&self) -> &[ConstantData] {
        self.relocated().map_or(&self.module().constant_data, |(_, constants)| constants)
    }

    #[inline]
    fn relocated(&self) -> Option<&(Vec<u8>, Vec<ConstantData>)> {
        self.placed.as_ref()?.relocated.as_ref()
    }

    pub(crate) fn module(&self) -> &Module {
        &self.library.module
    }

    #[inline]
    pub(crate) fn built(&self, entry: usize) -> &CompiledEntry {
        match self.library.compiled[entry].get() {
            Some(Ok(compiled)) => compiled,
            _ => unreachable!("a kernel is made only once its family has compiled"),
        }
    }

    pub(crate) fn compile(&self, entry: usize) -> Result<&CompiledEntry> {
        self.library.compiled[entry]
            .get_or_init(|| self.build(entry))
            .as_ref()
            .map_err(Error::clone)
    }

    fn build(&self, entry: usize) -> Result<CompiledEntry> {
        let module = self.module();
        let signature = module.reader.parameters(entry)?;
        let (mut function, flow) = module.function(entry)?;
        let required = module.entries[entry].required_group_size;
        function.group_size = required.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        function.is_cuda = module.flags.cuda;
        let mut parameters = match module.flags.cuda {
            true => words::split(&mut function, &signature, &offsets_of(&signature)),
            false => signature.clone(),
        };
        let is_block = module.entries[entry].literal_bytes.is_some();
        let space = |parameter: &Parameter| match parameter.kind {
            ParameterKind::Global | ParameterKind::Image => Some(Space::Global),
            ParameterKind::Constant => Some(Space::Constant),
            ParameterKind::Local => Some(Space::Local),
            ParameterKind::Value(_) | ParameterKind::Sampler => is_block.then_some(Space::Generic),
        };
        let spaces: Vec<_> = parameters.iter().map(space).collect();
        let effects = analysis::effects(&mut function, &flow, &spaces, module.flags);
        if module.flags.cuda {
            words::find_numbers(&mut parameters, &effects.usage);
        }
        let (offsets, spaces) =
            (offsets_of(&parameters), Vec::from_iter(parameters.iter().map(space)));
        let locals = parameters.iter().filter(|p| p.kind == ParameterKind::Local).count() as u32;
        let constants = module.constant_data.iter().map(|it| it.bytes.len() as u64).collect();
        let executable = Executable::new(&function, &flow, &effects.origins, constants, locals)
            .map_err(|it| module.refusal(it))?;
        let code = bytecode::lower(&executable, &offsets, &spaces);
        let info = Arc::new(KernelInfo {
            name: module.entries[entry].name.clone(),
            identity: hash_of((self.library.hash, entry)),
            registers: price::registers(&function, &flow),
            spilled_bytes: 0,
            private_bytes: executable.private_array_bytes,
            float_atomics: executable.float_atomics,
            instructions: executable.instructions,
            global_atomics: effects.global_atomics,
            prints: function
                .instructions()
                .any(|it| matches!(function[it].op, Op::Printf | Op::PrintList)),
            enqueues: !effects.children.is_empty(),
            files: module.files.clone(),
            outline: executable.outline.clone(),
        });
        let starts = offsets_of(&signature);
        let number = |&[index, offset, bytes]: &[u32; 3]| {
            let at = starts.get(index as usize)? + offset;
            let input = parameters.get(offsets.partition_point(|start| *start <= at) - 1)?;
            matches!(input.kind, ParameterKind::Value(_)).then_some((at, Ty::of_bytes(bytes)?))
        };
        let numbers = info.outline.iter().flat_map(|it| &it.arguments).map(number).collect();
        Ok(CompiledEntry {
            numbers,
            function,
            flow,
            parameters: signature,
            inputs: parameters,
            offsets,
            executable,
            code,
            info,
            effects,
            symbol: module.entries[entry].symbol.as_deref().map(Arc::from),
            summary: OnceLock::new(),
        })
    }
}

/// Where each argument starts among a launch's argument bytes, and then their end.
fn offsets_of(parameters: &[Parameter]) -> Vec<u32> {
    let mut offsets = vec![0];
    for (index, parameter) in parameters.iter().enumerate() {
        let size = if let ParameterKind::Value(ty) = &parameter.kind { ty.size() } else { 8 };
        offsets.push(offsets[index] + size.next_multiple_of(8));
    }
    offsets
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.kernel_names()).finish()
    }
}
