//! Programs and their kernels.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dovetail_ir::analysis::{self, Effects, Usage};
use dovetail_ir::pointer::GLOBALS_START;
use dovetail_ir::{
    ConstantData, Flow, Function, Module, Op, Parameter, ParameterKind, Relocation, Space,
    ValueType, access, price,
};
use dovetail_model::{Error, KernelInfo, Result, suggest};

use crate::accelerators::{Accelerators, Execution, Executor};
use crate::bytecode::{self, Code};
use crate::bytes::{read_bits, write_bits};
use crate::digest::hash_of;
use crate::executable::{Executable, Storage};
use crate::warnings::Warnings;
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
    pub executable: Executable,
    pub code: Code,
    pub info: Arc<KernelInfo>,
    pub effects: Effects,
    symbol: Option<Arc<str>>,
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

    /// Reads PTX. Several modules in one text are linked.
    pub fn from_ptx(text: &str) -> Result<Program> {
        Ok(Program::from_module(dovetail_ptx::read(text)?, text.as_bytes()))
    }

    /// Whether its kernels are launched by [`Kernel::bind_grid`].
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

    /// The kernel called `name`, mangled or not. It is compiled on first use, with every block that it may enqueue,
    /// and refused if it needs what Dovetail does not support.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let entry = self.entry(name)?;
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
        Ok(Kernel { program: self.clone(), entry, info, usage, execution, warnings: None })
    }

    fn entry(&self, name: &str) -> Result<usize> {
        let entries = &self.module().entries;
        let kernels = || (0..entries.len()).filter(|at| entries[*at].literal_bytes.is_none());
        if let Some(entry) = kernels().find(|at| entries[*at].symbol.as_deref() == Some(name)) {
            return Ok(entry);
        }
        // Spaces among a template's arguments are free, and its only instance needs none of them.
        let plain = |name: &str| name.replace(' ', "");
        let mut found: Vec<_> =
            kernels().filter(|at| plain(&entries[*at].name) == plain(name)).collect();
        if found.is_empty() {
            found.extend(kernels().filter(|at| entries[*at].name.split('<').next() == Some(name)));
        }
        let symbol = |at: &usize| entries[*at].symbol.as_deref().unwrap_or(name);
        match found[..] {
            [] => {
                let advice = suggest(name, self.kernel_names());
                Err(Error::input(format!("the program has no kernel `{name}`; {advice}")))
            }
            [entry, ..] if found.iter().all(|at| symbol(at) == symbol(&entry)) => Ok(entry),
            _ => {
                let both = |at: &usize| format!("`{}` ({})", entries[*at].name, symbol(at));
                let all = found.iter().take(8).map(both).collect::<Vec<_>>().join(", ");
                Err(Error::input(format!("`{name}` may mean several kernels: {all}; name one")))
            }
        }
    }

    /// The initial bytes of the program-scope global variables, if there are any. The host makes
    /// one buffer of them, and passes it to every [`Kernel::bind`].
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

    /// The address of the global variables, if the host or the initialisers have fixed it.
    pub(crate) fn variables_address(&self) -> Option<u64> {
        let fixed = (!self.module().relocations.is_empty()).then_some(GLOBALS_START);
        self.placed.as_ref().map(|placed| placed.address).or(fixed)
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

    fn compile(&self, entry: usize) -> Result<&CompiledEntry> {
        self.library.compiled[entry]
            .get_or_init(|| self.build(entry))
            .as_ref()
            .map_err(Error::clone)
    }

    fn build(&self, entry: usize) -> Result<CompiledEntry> {
        let module = self.module();
        let signature = module.reader.parameters(entry)?;
        let (mut function, flow) = module.function(entry)?;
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
            global_atomics: effects.global_atomics,
            enqueues: !effects.children.is_empty(),
            files: module.files.clone(),
        });
        Ok(CompiledEntry {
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
    pub(crate) warnings: Option<Warnings>,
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

    /// What each parameter points to, as far as that is known.
    pub fn pointees(&self) -> Vec<Option<ValueType>> {
        self.program.module().reader.pointees(self.entry)
    }

    /// Its mangled name, where its language has those.
    pub fn symbol(&self) -> Option<&Arc<str>> {
        self.compiled().symbol.as_ref()
    }

    /// The local memory that it declares: for CUDA, its static shared memory.
    pub fn local_bytes(&self) -> u32 {
        let CompiledEntry { function, executable, .. } = self.compiled();
        match self.program.is_cuda() {
            true => function.locals.first().map_or(0, |shared| shared.bytes),
            false => executable.layout.locals.iter().map(|it| it.bytes).sum(),
        }
    }

    /// The memory that a work-item needs for what does not fit in registers.
    pub fn private_bytes(&self) -> u32 {
        Storage::end(&self.compiled().executable.layout.privates)
    }

    /// What `__launch_bounds__` says.
    pub fn max_group_items(&self) -> Option<u32> {
        self.program.module().entries[self.entry].max_group_items
    }

    /// Whether it reads the device's clock, which only estimates the time.
    pub fn reads_clock(&self) -> bool {
        self.compiled().code.calls.iter().any(|call| call.op == Op::Clock)
    }

    /// The same kernel, whose accesses out of bounds go to `warnings` and end no run.
    pub fn with_warnings(&self, warnings: &Warnings) -> Kernel {
        Kernel { warnings: Some(warnings.clone()), ..self.clone() }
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
        let CompiledEntry { function, flow, effects, info, inputs, summary, .. } = self.compiled();
        summary.get_or_init(|| {
            let reach = access::Reach {
                variables: self.program.variables().is_some(),
                allocations: self.program.is_cuda(),
            };
            access::Summary::new(
                function,
                flow,
                &effects.origins,
                reach,
                info.clone(),
                inputs.clone(),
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
