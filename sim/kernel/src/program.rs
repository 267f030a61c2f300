//! Programs and their kernels.

use std::fmt;
use std::sync::{Arc, OnceLock};

use dovetail_ir::analysis::{self, Effects, Usage};
use dovetail_ir::{
    ConstantData, Flow, Function, Module, Parameter, ParameterKind, Relocation, Space, access,
    pointer, price,
};
use dovetail_model::{BufferId, Error, KernelInfo, Result, suggest};

use crate::accelerators::{Accelerators, Execution, Executor};
use crate::bytecode::{self, Code};
use crate::bytes::{read_bits, write_bits};
use crate::digest::hash_of;
use crate::executable::Executable;

/// A set of kernels. Clones share it.
#[derive(Clone)]
pub struct Program {
    library: Arc<Library>,
    placed: Option<Arc<Placed>>,
}

/// The initial values of variables, with the addresses of the buffer that holds the global ones.
struct Placed {
    buffer: BufferId,
    globals: Vec<u8>,
    constants: Vec<ConstantData>,
}

struct Library {
    module: Module,
    hash: u64,
    /// One for each of the module's entries, made on first use.
    compiled: Vec<OnceLock<Result<CompiledEntry>>>,
}

/// One entry of a module, compiled.
pub(crate) struct CompiledEntry {
    pub function: Function,
    pub flow: Flow,
    pub parameters: Vec<Parameter>,
    /// Where each argument starts among a launch's argument bytes, and then their end.
    pub offsets: Vec<u32>,
    pub executable: Executable,
    pub code: Code,
    pub info: Arc<KernelInfo>,
    pub effects: Effects,
    summary: OnceLock<access::Summary>,
}

impl Program {
    /// Reads a module. What [`compile`](crate::compile) made remembers its build options.
    pub fn from_spirv(bytes: &[u8]) -> Result<Program> {
        Program::from_spirv_with_options(bytes, "")
    }

    /// Reads a module, and applies the options that act after compilation: `-g`,
    /// `-cl-uniform-work-group-size` and `-cl-fast-relaxed-math`.
    pub fn from_spirv_with_options(bytes: &[u8], options: &str) -> Result<Program> {
        Ok(Program::from_module(dovetail_spirv::read(bytes, options)?, bytes))
    }

    /// The program that a reader made of `source`, by which its kernels are told from all others.
    pub fn from_module(module: Module, source: &[u8]) -> Program {
        let compiled = module.entries.iter().map(|_| OnceLock::new()).collect();
        let library = Arc::new(Library { hash: hash_of((source, module.flags)), module, compiled });
        Program { library, placed: None }
    }

    /// The names of the kernels, in the order of the source.
    pub fn kernel_names(&self) -> Vec<&str> {
        let kernels = self.module().entries.iter().filter(|entry| entry.literal_bytes.is_none());
        kernels.map(|entry| entry.name.as_str()).collect()
    }

    /// The kernel called `name`. It is compiled on first use, with every block that it may enqueue,
    /// and refused if it needs what Dovetail does not support.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let mut entries = self.module().entries.iter();
        let Some(entry) = entries.position(|e| e.name == name && e.literal_bytes.is_none()) else {
            let advice = suggest(name, self.kernel_names());
            return Err(Error::input(format!("the program has no kernel `{name}`; {advice}")));
        };
        let mut family = vec![(entry, self.compile(entry)?)];
        let mut next = 0;
        while let Some(&(_, compiled)) = family.get(next) {
            for (child, _) in &compiled.effects.children {
                if family.iter().all(|(known, _)| known != child) {
                    family.push((*child, self.compile(*child)?));
                }
            }
            next += 1;
        }
        let global_atomics = family.iter().any(|(_, compiled)| compiled.effects.global_atomics);
        let info = Arc::new(KernelInfo { global_atomics, ..KernelInfo::clone(&family[0].1.info) });
        let (usage, execution) = (usage_with_descendants(&family), Execution::default());
        Ok(Kernel { program: self.clone(), entry, info, usage, execution })
    }

    /// The initial bytes of the program-scope global variables, if there are any. The host makes
    /// one buffer of them, and passes it to every [`Kernel::bind`].
    pub fn variables(&self) -> Option<&[u8]> {
        let bytes = self.placed.as_ref().map_or(&self.module().globals, |placed| &placed.globals);
        Some(&bytes[..]).filter(|bytes| !bytes.is_empty())
    }

    /// The same program, for a host that keeps its [variables](Program::variables) at the start of
    /// `buffer`. Without this, a program whose initialisers hold addresses of variables has those at a
    /// fixed address, and cannot exchange pointers to them with another program.
    pub fn placed_in(&self, buffer: BufferId) -> Program {
        let module = self.module();
        let start = pointer::into_buffer(buffer.0, 0).filter(|_| !module.relocations.is_empty());
        let Some(start) = start else { return self.clone() };
        let (mut globals, mut constants) = (module.globals.clone(), module.constant_data.clone());
        for Relocation { constant, offset } in &module.relocations {
            let bytes = constant.map_or(&mut globals, |at| &mut constants[at as usize].bytes);
            let within = read_bits(bytes, *offset as usize, 8).wrapping_sub(pointer::GLOBALS_START);
            write_bits(bytes, *offset as usize, 8, start.wrapping_add(within));
        }
        let placed = Some(Arc::new(Placed { buffer, globals, constants }));
        Program { library: self.library.clone(), placed }
    }

    /// The address that the initialisers take for the global variables, if they hold any.
    pub(crate) fn variables_address(&self) -> Option<u64> {
        match &self.placed {
            Some(placed) => pointer::into_buffer(placed.buffer.0, 0),
            None => (!self.module().relocations.is_empty()).then_some(pointer::GLOBALS_START),
        }
    }

    #[inline]
    pub(crate) fn constants(&self) -> &[ConstantData] {
        self.placed.as_ref().map_or(&self.module().constant_data, |placed| &placed.constants)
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

    fn compile(&self, entry: usize) -> Result<&CompiledEntry> {
        self.library.compiled[entry]
            .get_or_init(|| self.build(entry))
            .as_ref()
            .map_err(Error::clone)
    }

    fn build(&self, entry: usize) -> Result<CompiledEntry> {
        let module = self.module();
        let parameters = module.reader.parameters(entry)?;
        let (mut function, flow) = module.function(entry)?;
        let is_block = module.entries[entry].literal_bytes.is_some();
        let space = |parameter: &Parameter| match parameter.kind {
            ParameterKind::Global | ParameterKind::Image => Some(Space::Global),
            ParameterKind::Constant => Some(Space::Constant),
            ParameterKind::Local => Some(Space::Local),
            ParameterKind::Value(_) | ParameterKind::Sampler => is_block.then_some(Space::Generic),
        };
        let spaces: Vec<_> = parameters.iter().map(space).collect();
        let effects = analysis::effects(&mut function, &flow, &spaces);
        let mut offsets = vec![0];
        for (index, parameter) in parameters.iter().enumerate() {
            let size = if let ParameterKind::Value(ty) = &parameter.kind { ty.size() } else { 8 };
            offsets.push(offsets[index] + size.next_multiple_of(8));
        }
        let locals = parameters.iter().filter(|p| p.kind == ParameterKind::Local).count() as u32;
        let constants = module.constant_data.iter().map(|it| it.bytes.len() as u64).collect();
        let executable = Executable::new(&function, &flow, &effects.origins, constants, locals)
            .map_err(|it| module.refusal(it))?;
        let code = bytecode::lower(&executable, &offsets, &spaces);
        let info = Arc::new(KernelInfo {
            name: module.entries[entry].name.clone(),
            identity: hash_of((self.library.hash, entry)),
            registers: price::registers(&function, &flow),
            global_atomics: effects.global_atomics,
            enqueues: !effects.children.is_empty(),
            files: module.files.clone(),
        });
        Ok(CompiledEntry {
            function,
            flow,
            parameters,
            offsets,
            executable,
            code,
            info,
            effects,
            summary: OnceLock::new(),
        })
    }
}

/// What the first of `family` does, with all that the others do for it.
fn usage_with_descendants(family: &[(usize, &CompiledEntry)]) -> Usage {
    let mut usages: Vec<Usage> =
        family.iter().map(|(_, compiled)| compiled.effects.usage).collect();
    loop {
        let before = usages.clone();
        for (usage, (_, compiled)) in usages.iter_mut().zip(family) {
            for (child, arguments) in &compiled.effects.children {
                let known = family.iter().zip(&before).filter(|((entry, _), _)| entry == child);
                known.for_each(|(_, of_child)| usage.include(*of_child, arguments));
            }
        }
        if usages == before {
            return usages[0];
        }
    }
}

/// A kernel of a [`Program`]. Clones share it.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Program,
    pub(crate) entry: usize,
    pub(crate) usage: Usage,
    pub(crate) execution: Execution,
    info: Arc<KernelInfo>,
}

impl Kernel {
    /// What holds for every launch.
    pub fn info(&self) -> &Arc<KernelInfo> {
        &self.info
    }

    /// The parameters, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.compiled().parameters
    }

    /// What `reqd_work_group_size` says.
    pub fn required_group_size(&self) -> Option<[u32; 3]> {
        self.program.module().entries[self.entry].required_group_size
    }

    /// Whether the local size need not divide the global size.
    pub fn allows_short_groups(&self) -> bool {
        !self.program.module().flags.uniform_groups
    }

    /// The same kernel, with `registers` in place of the estimate.
    pub fn with_registers(&self, registers: u32) -> Kernel {
        let info = Arc::new(KernelInfo { registers, ..KernelInfo::clone(&self.info) });
        Kernel { info, ..self.clone() }
    }

    /// The same kernel, whose groups and those of its children `executor` runs.
    pub fn with_executor(&self, executor: Executor) -> Kernel {
        Kernel { execution: Execution::new(executor), ..self.clone() }
    }

    /// The accelerators that have served any launch of this kernel, or of a clone of it.
    pub fn accelerators_used(&self) -> Accelerators {
        self.execution.used()
    }

    /// The optimised IR, for reading. Its form may change from release to release.
    pub fn listing(&self) -> String {
        self.compiled().function.to_string()
    }

    #[inline]
    pub(crate) fn compiled(&self) -> &CompiledEntry {
        self.program.built(self.entry)
    }

    pub(crate) fn summary(&self) -> &access::Summary {
        let CompiledEntry { function, flow, effects, info, parameters, summary, .. } =
            self.compiled();
        summary.get_or_init(|| {
            let (origins, has_variables) = (&effects.origins, self.program.variables().is_some());
            access::Summary::new(
                function,
                flow,
                origins,
                has_variables,
                info.clone(),
                parameters.clone(),
            )
        })
    }

    /// A block that this kernel enqueues.
    pub(crate) fn child(&self, entry: usize) -> Kernel {
        let mut child = Kernel { entry, ..self.clone() };
        child.info = child.compiled().info.clone();
        child
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.kernel_names()).finish()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.info.name).finish()
    }
}
