//! Programs, from source, from SPIR-V, or from the binary of an earlier one.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::driver::{self, slice, string, value, values};
use super::locks::lock;
use super::log::{Constant, Handle, Record};
use super::predefined::Compiler;
use super::range::{Phase, has_begun, phase};
use super::recorder::Call;
use super::source::{Gathered, Quoting, decode, gather, words};
use super::variables::{self, SPIRV_MAGIC};

const PROGRAM_CONTEXT: u32 = 0x1161;
const PROGRAM_SOURCE: u32 = 0x1164;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BINARIES: u32 = 0x1166;
const BUILD_FAILED: i32 = -11;

#[derive(Clone, Default)]
enum Origin {
    Source,
    /// With the specialisation constants that have been set.
    Module(Vec<u8>, Vec<Constant>),
    /// Some drivers also give a source for these.
    #[default]
    Other,
}

#[derive(Default)]
struct Program {
    origin: Origin,
    may_have_variables: bool,
    was_launched: bool,
}

static PROGRAMS: Mutex<BTreeMap<Handle, Program>> = Mutex::new(BTreeMap::new());

pub fn may_have_variables(program: Handle) -> bool {
    lock(&PROGRAMS).get(&program).is_some_and(|known| known.may_have_variables)
}

pub fn is_first_launch(program: Handle) -> bool {
    !std::mem::replace(&mut lock(&PROGRAMS).entry(program).or_default().was_launched, true)
}

unsafe fn source_of(program: Handle) -> Vec<u8> {
    values(driver::program_info, program, PROGRAM_SOURCE)
}

/// Logged before the build, whose callback may already launch a kernel. Tells whether anything was.
unsafe fn building(
    call: &Call,
    program: Handle,
    devices: &[Handle],
    options: *const c_char,
    embedded: &[(String, Vec<u8>)],
) -> bool {
    let origin = lock(&PROGRAMS).get(&program).map(|known| known.origin.clone());
    match origin.filter(|_| phase() != Phase::After).unwrap_or_default() {
        Origin::Source => {
            let context = value(driver::program_info, program, PROGRAM_CONTEXT).unwrap_or(0);
            let device = devices.first().copied().or_else(|| driver::first_device(context));
            let (compiler, options) =
                (Compiler { context, device: device.unwrap_or(0) }, decode(driver::bytes(options)));
            let options = words(&options, compiler.quoting(&options));
            let Gathered { mut unit, drivers_names, is_incomplete } =
                gather(&source_of(program), options, embedded, Path::new("."));
            if is_incomplete {
                call.gap(
                    "a header that a macro names: it is not copied, and must stay where it is",
                );
            }
            match compiler.macros(&drivers_names, &unit.options) {
                Some(macros) => unit.driver_macros = macros,
                None => call.gap(
                    "the macros that the driver defines: a kernel that asks for them did not run",
                ),
            }
            let texts = || unit.headers.iter().map(|header| &header.text).chain([&unit.text]);
            let may_have_variables = !has_begun() && texts().any(|text| variables::in_source(text));
            lock(&PROGRAMS).insert(
                program,
                Program { origin: Origin::Source, may_have_variables, was_launched: false },
            );
            call.log(Record::Source { program, unit });
        }
        Origin::Module(module, constants) => call.log(Record::Spirv { program, module, constants }),
        Origin::Other => return false,
    }
    true
}

/// Passes on the `status` of a build that `was_logged`.
fn built(call: &Call, program: Handle, was_logged: bool, status: i32) -> i32 {
    if was_logged && ![0, BUILD_FAILED].contains(&status) {
        call.log(Record::Unchanged { program });
    }
    status
}

fn made(program: Handle, origin: Origin, may_have_variables: bool) {
    lock(&PROGRAMS).insert(program, Program { origin, may_have_variables, was_launched: false });
}

pub fn made_from_module<'a>(
    call: &Call,
    program: Handle,
    module: impl FnOnce() -> &'a [u8],
) -> Handle {
    if program != 0 {
        let module = module().to_vec();
        made(program, Origin::Module(module.clone(), Vec::new()), variables::in_module(&module));
        call.log(Record::Spirv { program, module, constants: Vec::new() });
    }
    program
}

type Linked = unsafe extern "system" fn(Handle, usize);

/// A call of `clLinkProgram`, whose callback may get the program and launch it before the call returns.
struct Link {
    inputs: Vec<Handle>,
    options: Vec<String>,
    is_logged: Mutex<bool>,
}

impl Link {
    fn log(&self, call: &Call, program: Handle) -> Handle {
        let mut is_logged = lock(&self.is_logged);
        if program != 0 && !std::mem::replace(&mut *is_logged, true) {
            made(program, Origin::Other, self.inputs.iter().copied().any(may_have_variables));
            call.log(Record::Linked {
                program,
                inputs: self.inputs.clone(),
                options: self.options.clone(),
            });
        }
        program
    }
}

unsafe extern "system" fn on_linked(program: Handle, data: usize) {
    let (link, notify, data) = *Box::from_raw(data as *mut (Arc<Link>, Linked, usize));
    link.log(&Call::begin(), program);
    notify(program, data);
}

unsafe fn hashes(binaries: &[*const u8], sizes: &[usize]) -> Vec<u64> {
    let hash = |(&binary, &size)| {
        let mut hasher = DefaultHasher::new();
        hasher.write(slice(binary, size));
        hasher.finish()
    };
    binaries.iter().zip(sizes).map(hash).collect()
}

hooks! {
    26 fn create_with_source(context: Handle, count: u32, texts: usize, lengths: usize, status: usize) -> Handle {
        let program = forward!();
        made(program, Origin::Source, false);
        program
    }
    27 fn create_with_binary(
        context: Handle, count: u32, devices: usize, sizes: *const usize, binaries: *const *const u8,
        statuses: usize, status: usize,
    ) -> Handle {
        let (call, program) = (Call::begin(), forward!());
        if program != 0 {
            let (binaries, sizes) = (slice(binaries, count as usize), slice(sizes, count as usize));
            let first = binaries.iter().zip(sizes).map(|(binary, size)| slice(*binary, *size)).next();
            let module = first.filter(|binary| binary.starts_with(&SPIRV_MAGIC));
            // The binary of any other program may be this one.
            let any_has = || lock(&PROGRAMS).values().any(|known| known.may_have_variables);
            made(program, Origin::Other, module.map_or_else(any_has, variables::in_module));
            call.log(Record::Imported { program, hashes: hashes(binaries, sizes), module: module.map(<[u8]>::to_vec) });
        }
        program
    }
    138 fn create_with_il(context: Handle, module: *const u8, size: usize, status: usize) -> Handle {
        made_from_module(&Call::begin(), forward!(), || slice(module, size))
    }
    145 fn specialise(program: Handle, id: u32, size: usize, value: *const u8) -> i32 {
        let status = forward!();
        if status == 0 && let Some(Program { origin: Origin::Module(_, constants), .. }) = lock(&PROGRAMS).get_mut(&program) {
            constants.retain(|constant| constant.id != id);
            constants.push(Constant { id, value: slice(value, size).to_vec() });
        }
        status
    }
    97 fn create_with_built_ins(context: Handle, count: u32, devices: usize, names: usize, status: usize) -> Handle {
        let (call, program) = (Call::begin(), forward!());
        made(program, Origin::Other, false);
        call.log(Record::Imported { program, hashes: Vec::new(), module: None });
        program
    }
    30 fn build(program: Handle, count: u32, devices: *const Handle, options: *const c_char, notify: usize, data: usize) -> i32 {
        let call = Call::begin();
        built(&call, program, building(&call, program, slice(devices, count as usize), options, &[]), forward!())
    }
    98 fn compile(
        program: Handle, count: u32, devices: *const Handle, options: *const c_char, headers: u32,
        sources: *const Handle, names: *const *const c_char, notify: usize, data: usize,
    ) -> i32 {
        let call = Call::begin();
        let given = slice(names, headers as usize).iter().zip(slice(sources, headers as usize));
        let embedded: Vec<_> = given.map(|(&name, &header)| (string(name), source_of(header))).collect();
        built(&call, program, building(&call, program, slice(devices, count as usize), options, &embedded), forward!())
    }
    99 fn link(
        context: Handle, count: u32, devices: usize, options: *const c_char, units: u32, inputs: *const Handle,
        notify: Option<Linked>, data: usize, status: usize,
    ) -> Handle {
        let call = Call::begin();
        let link = Arc::new(Link {
            inputs: slice(inputs, units as usize).to_vec(),
            options: words(&string(options), Quoting::default()),
            is_logged: Mutex::new(false),
        });
        if let Some(theirs) = notify {
            (notify, data) = (Some(on_linked as Linked), Box::into_raw(Box::new((link.clone(), theirs, data))) as usize);
        }
        link.log(&call, forward!())
    }
    32 fn program_info(program: Handle, name: u32, size: usize, out: *const *const u8, len: usize) -> i32 {
        let (call, status) = (Call::begin(), forward!());
        if status == 0 && name == PROGRAM_BINARIES && !out.is_null() {
            let sizes = driver::values(driver::program_info, program, PROGRAM_BINARY_SIZES);
            let binaries = slice(out, sizes.len().min(size / size_of::<usize>()));
            call.log(Record::Exported { program, hashes: hashes(binaries, &sizes) });
        }
        status
    }
}
