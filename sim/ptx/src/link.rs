//! Joins the modules of a text into one program, and lays out its variables.

use std::sync::OnceLock;

use dovetail_ir::pointer::{self, Kind};
use dovetail_ir::{ConstantData, ReadError, Relocation, Symbol};
use dovetail_model::KernelInfo;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::names::source_name;
use crate::syntax::{Body, Files, Function, Linkage, MAX_BYTES, Outline, StateSpace, Variable};

const MAX_TEXT_BYTES: usize = 1 << 30;
const MAX_FILES: usize = 1 << (32 - KernelInfo::LINE_BITS);

const HEAP: &str = include_str!("heap.ptx");
/// The two words on which nvcc's cooperative groups build the barrier of a grid.
pub const GRID_WORDS: &str = "__dovetail_grid";
/// How compilers start the names of strings and tables of their own, which nothing writes.
const LITERALS: [&str; 8] = [
    "$str",
    "_$_str",
    "__const_$_",
    "__unnamed_",
    "__cudart_",
    "__PRETTY_FUNCTION__",
    "__func__",
    "switch_$_table",
];

/// The faults that the reader's own code finds. Each is the index of its message among the constants.
#[derive(Clone, Copy)]
pub enum Fault {
    Overflow,
    BadCall,
    TornAtomic,
}

const FAULTS: [&str; 3] = [
    "the thread's stack overflows, by recursion or `alloca`",
    "a call through a pointer leads to no function of that type",
    "a 128-bit atomic met another block's in a buffer that is polled, which is not supported",
];

pub struct Program {
    text: String,
    pub functions: Vec<Function>,
    /// Indices into `functions`.
    pub kernels: Vec<usize>,
    pub files: Vec<String>,
    /// The shared variables outside functions.
    pub shared: Vec<Variable>,
    /// The functions whose addresses initialisers hold.
    pub in_tables: Vec<usize>,
    /// Those, and the ones whose addresses instructions take.
    pub addressed: OnceLock<Vec<usize>>,
    /// The first module of the reader's own.
    pub first_built_in: usize,
    units: Vec<Unit>,
    public: FxHashMap<String, (Meaning, u8)>,
}

#[derive(Default)]
struct Unit {
    private: FxHashMap<String, Meaning>,
    files: Files,
}

/// What a name outside functions stands for.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Function(usize),
    /// An offset among the program's variables.
    Global(u32),
    /// An index into the program's constants.
    Literal(u32),
    /// An index into [`Program::shared`].
    Shared(usize),
    Undefined,
    Opaque,
}

/// The initial contents of memory.
#[derive(Default)]
pub struct Data {
    pub globals: Vec<u8>,
    pub constants: Vec<ConstantData>,
    pub relocations: Vec<Relocation>,
    pub symbols: Vec<Symbol>,
}

/// What stands for a function in a pointer. It is even, as pointers to members need.
pub fn function_address(function: usize) -> u64 {
    pointer::to(Kind::Invalid, 0, 0) + 16 * function as u64
}

impl Program {
    pub fn link(text: &str) -> Result<(Program, Data)> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(ReadError::limit("the PTX has more than 1 GiB"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let mut text = if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
        let mut outline = Outline::parse(&text)?;
        let (first_built_in, own_length) = (outline.units.len(), text.len());
        let has = |name: &str, body: bool| {
            outline.functions.iter().any(|it| it.name == name && it.body.is_some() == body)
        };
        if (has("malloc", false) || has("free", false)) && !has("malloc", true) {
            text = format!("{text}\n{HEAP}");
        }
        if text.contains("%envreg") {
            text += &format!("\n.version 8.0 .visible .global .u32 {GRID_WORDS}[2];");
        }
        if text.len() > own_length {
            outline = Outline::parse(&text)?;
        }
        let (kernels, files, shared, in_tables, addressed, public) = Default::default();
        let mut program = Program {
            text,
            functions: std::mem::take(&mut outline.functions),
            units: outline.units.iter().map(|_| Unit::default()).collect(),
            first_built_in,
            kernels,
            files,
            shared,
            in_tables,
            addressed,
            public,
        };
        program.name_files(&outline);
        program.name_functions(&outline);
        let data = program.lay_out(&outline)?;
        Ok((program, data))
    }

    pub fn find(&self, unit: usize, name: &str) -> Option<Meaning> {
        let private = self.units.get(unit).and_then(|unit| unit.private.get(name));
        private.copied().or_else(|| Some(self.public.get(name)?.0))
    }

    pub fn body(&self, function: usize) -> Result<Body<'_>> {
        let function = &self.functions[function];
        Body::parse(&self.text, function, &self.units[function.unit].files)
    }

    fn name_files(&mut self, outline: &Outline) {
        for (unit, declared) in self.units.iter_mut().zip(&outline.units) {
            for (number, path) in &declared.files {
                let known = self.files.iter().position(|it| it == path);
                if known.is_none() && self.files.len() == MAX_FILES - 1 {
                    continue;
                }
                let index = known.unwrap_or(self.files.len()) as u32;
                self.files.extend(known.is_none().then(|| path.clone()));
                let is_in_toolkit = path.contains("/include/")
                    && ["/bin/../", "/targets/", "/usr/", "/nvidia/"]
                        .iter()
                        .any(|it| path.contains(it));
                unit.files
                    .numbered
                    .insert(*number, (index << KernelInfo::LINE_BITS, is_in_toolkit));
            }
        }
        let own = (self.files.len() as u32) << KernelInfo::LINE_BITS;
        self.units.iter_mut().for_each(|unit| unit.files.own = own);
        self.files.push("<ptx>".to_owned());
    }

    /// How surely a declaration is the one that its name means. The first of the surest wins.
    fn strength(linkage: Linkage, is_defined: bool) -> u8 {
        u8::from(is_defined) * (2 - u8::from(linkage.is_weak))
    }

    fn declare(
        &mut self,
        unit: usize,
        name: &str,
        meaning: Meaning,
        linkage: Linkage,
        is_defined: bool,
    ) {
        let strength = Program::strength(linkage, is_defined);
        // Modules that were compiled whole may each have their own of one name.
        if is_defined && (!linkage.is_weak || !linkage.is_public) {
            self.units[unit].private.insert(name.to_owned(), meaning);
        }
        if (linkage.is_public || !is_defined)
            && self.public.get(name).is_none_or(|old| old.1 < strength)
        {
            self.public.insert(name.to_owned(), (meaning, strength));
        }
    }

    fn name_functions(&mut self, outline: &Outline) {
        for at in 0..self.functions.len() {
            let Function { name, unit, linkage, is_kernel, body, .. } = &self.functions[at];
            self.kernels.extend((*is_kernel && body.is_some()).then_some(at));
            self.declare(*unit, &name.clone(), Meaning::Function(at), *linkage, body.is_some());
        }
        for (unit, declared) in outline.units.iter().enumerate() {
            for (alias, meant) in &declared.aliases {
                let linkage = Linkage { is_public: true, ..Linkage::default() };
                self.declare(
                    unit,
                    alias,
                    self.find(unit, meant).unwrap_or(Meaning::Undefined),
                    linkage,
                    true,
                );
            }
        }
    }

    fn lay_out(&mut self, outline: &Outline) -> Result<Data> {
        let (mut data, mut end, mut placed) = (Data::default(), 0u32, Vec::new());
        let message = |text: &str| ConstantData {
            name: String::new(),
            bytes: [text.as_bytes(), &[0]].concat(),
        };
        data.constants.extend(FAULTS.map(message));
        let units = outline.units.iter().enumerate();
        let mut all: Vec<_> =
            units.flat_map(|(at, unit)| unit.variables.iter().map(move |it| (at, it))).collect();
        all.sort_by_key(|(_, (_, linkage))| linkage.is_weak);
        for (unit, (variable, linkage)) in all {
            let is_dynamic = variable.space == StateSpace::Shared && variable.bytes == 0;
            let is_defined = !linkage.is_external || is_dynamic;
            let name = &variable.name;
            if linkage.is_weak && self.public.get(name).is_some_and(|known| known.1 > 0) {
                continue;
            }
            let meaning = if variable.is_opaque {
                Meaning::Opaque
            } else if !is_defined {
                Meaning::Undefined
            } else if variable.space == StateSpace::Shared {
                self.shared.push(variable.clone());
                Meaning::Shared(self.shared.len() - 1)
            } else if is_literal(variable) && data.constants.len() < 1 << 20 {
                let mut bytes = variable.data.clone();
                bytes.resize(variable.bytes as usize, 0);
                data.constants.push(ConstantData { name: source_name(name), bytes });
                Meaning::Literal(data.constants.len() as u32 - 1)
            } else {
                let start = end.next_multiple_of(variable.align);
                end = start.saturating_add(variable.bytes);
                if end > MAX_BYTES {
                    return Err(ReadError::limit("the program's variables have more than 2 GiB"));
                }
                data.symbols.push(Symbol {
                    name: source_name(name),
                    symbol: name.clone(),
                    bytes: start..end,
                });
                placed.push((unit, variable, start));
                Meaning::Global(start)
            };
            self.declare(unit, name, meaning, *linkage, is_defined);
        }
        data.globals = vec![0; end as usize];
        for (unit, variable, start) in placed {
            self.initialise(&mut data, unit, variable, start)?;
        }
        Ok(data)
    }

    fn initialise(
        &mut self,
        data: &mut Data,
        unit: usize,
        variable: &Variable,
        start: u32,
    ) -> Result {
        let bytes = &mut data.globals[start as usize..][..variable.bytes as usize];
        bytes[..variable.data.len()].copy_from_slice(&variable.data);
        for (offset, name, added) in &variable.addresses {
            let address = match self.find(unit, name) {
                Some(Meaning::Global(at)) => {
                    data.relocations.push(Relocation { constant: None, offset: start + offset });
                    pointer::GLOBALS_START + u64::from(at)
                }
                Some(Meaning::Literal(index)) => pointer::to(Kind::Constant, index, 0),
                Some(Meaning::Function(function)) => {
                    self.in_tables.push(function);
                    function_address(function)
                }
                // Only a kernel that follows it fails.
                _ => pointer::to(Kind::Invalid, 1, 0),
            };
            let room = bytes
                .get_mut(*offset as usize..*offset as usize + 8)
                .ok_or(ReadError::Initialiser)?;
            room.copy_from_slice(&address.wrapping_add_signed(*added).to_le_bytes());
        }
        Ok(())
    }
}

fn is_literal(variable: &Variable) -> bool {
    let is_plain = variable.addresses.is_empty() && variable.bytes <= 1 << 16;
    is_plain && LITERALS.iter().any(|start| variable.name.starts_with(start))
}
