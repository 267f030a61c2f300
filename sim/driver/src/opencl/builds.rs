//! Building, compiling and linking. They use the capture's own code, so its script runs the same kernels.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use dovetail_kernel::device_address;
use dovetail_model::trace::{self, Data};
use dovetail_model::{Buffer, Element, Error};
use dovetail_opencl::capture::gather;
use opencl_sys::*;

use super::arguments::{Words, list, text};
use super::failure::{Failure, Result, require};
use super::objects::{Context, Executable, Handle, Origin, Product, Program};
use super::state::Platform;

/// What the device's version adds to the options of every source.
const VERSION_MACRO: &str = "-D__OPENCL_VERSION__=300";
const LINK_OPTIONS: &[&str] = &[
    "-create-library",
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

/// Makes the SPIR-V `module` ready to run.
pub fn load(platform: &mut Platform, module: Vec<u8>) -> Result<Product, Error> {
    let mut program = dovetail_kernel::Program::from_spirv(&module)?;
    let room = program
        .variables()
        .map(|initial| Buffer::zeroed("program variables", Element::U8, initial.len()));
    let variables = room.map(|buffer| platform.session.add_buffer(buffer)).transpose()?;
    if let Some(region) = variables {
        program = program.placed_at(device_address(region.buffer.0).unwrap_or(0));
        platform.session.poke(region, program.variables().unwrap_or_default());
    }
    Ok(Product::Executable(Rc::new(Executable {
        module,
        program,
        variables,
        declarations: OnceCell::new(),
    })))
}

/// Checks the arguments that all three calls have, and gives the options.
fn options(
    platform: &Platform,
    [count, devices, options]: [u64; 3],
    [notify, data]: [u64; 2],
) -> Result<String> {
    let devices = list(&platform.session.process, count, devices, CL_INVALID_VALUE)?;
    devices.into_iter().try_for_each(|device| platform.handles.check_device(device))?;
    require(notify != 0 || data == 0, CL_INVALID_VALUE)?;
    text(&platform.session.process, options)
}

/// A program that has no kernels, and so may change.
fn unused(platform: &Platform, handle: Handle) -> Result<&Program> {
    let program = platform.handles.get::<Program>(handle)?;
    let has_kernels =
        matches!(&program.product, Product::Executable(it) if Rc::strong_count(it) > 1);
    require(!has_kernels, CL_INVALID_OPERATION)?;
    Ok(program)
}

/// The source or the intermediate language of `program`, with all that compiling it needs.
fn code(
    platform: &Platform,
    program: &Program,
    options: &str,
    headers: &[(String, Vec<u8>)],
) -> Option<trace::Program> {
    match &program.origin {
        Origin::Source(source) => {
            let folder = PathBuf::from(format!("/proc/{}/cwd", platform.session.process.id));
            let folder = folder.read_link().unwrap_or(folder);
            Some(gather(source, &format!("{VERSION_MACRO} {options}"), headers, &folder))
        }
        Origin::Intermediate(module, specialisations) => {
            let (spirv, specialisations) = (Some(Data::from(&module[..])), specialisations.clone());
            Some(trace::Program { spirv, specialisations, ..trace::Program::default() })
        }
        Origin::Binary | Origin::Link => None,
    }
}

/// Keeps the `outcome` of a call in the program, and tells `notify`. A failure has the first of the
/// `codes` if the options are at fault, and else the second.
fn conclude(
    platform: &mut Platform,
    handle: Handle,
    (options, outcome): (String, Result<Product, Error>),
    [notify, data]: [u64; 2],
    codes: [i32; 2],
) -> Result {
    let program = platform.handles.get_mut::<Program>(handle)?;
    program.options = options;
    (program.product, program.status, program.log) = match &outcome {
        Ok(product) => (product.clone(), CL_BUILD_SUCCESS, String::new()),
        Err(error) => (Product::None, CL_BUILD_ERROR, format!("{error}\n")),
    };
    platform.due.extend((notify != 0).then_some([notify, handle, data]));
    outcome.map(drop).map_err(|error| match error {
        Error::Input(message) if message.starts_with("in the build options") => {
            Failure::told(codes[0], message)
        }
        Error::Input(message) => {
            let first =
                message.lines().find(|line| line.contains("error:")).or(message.lines().next());
            Failure::told(codes[1], first.unwrap_or_default())
        }
        error => Failure::refused(codes[1], error),
    })
}

pub fn build(
    platform: &mut Platform,
    [handle, count, devices, given, notify, data, ..]: Words,
) -> Result {
    let program = unused(platform, handle)?;
    let options = options(platform, [count, devices, given], [notify, data])?;
    require(!matches!(program.origin, Origin::Link), CL_INVALID_OPERATION)?;
    let module = match (code(platform, program, &options, &[]), &program.product) {
        (Some(code), _) => dovetail_capture::compile(&code),
        (None, Product::Object(code) | Product::Library(code)) => dovetail_capture::compile(code),
        (None, Product::Executable(executable)) => Ok(executable.module.clone()),
        (None, Product::None) => return Err(CL_INVALID_BINARY.into()),
    };
    let outcome = module.and_then(|module| load(platform, module));
    conclude(
        platform,
        handle,
        (options, outcome),
        [notify, data],
        [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE],
    )
}

pub fn compile(platform: &mut Platform, words: Words) -> Result {
    let [handle, count, devices, given, number, headers, names, notify, data, ..] = words;
    let (program, process) = (unused(platform, handle)?, &platform.session.process);
    let options = options(platform, [count, devices, given], [notify, data])?;
    let header =
        |(header, name): (Handle, u64)| match &platform.handles.get::<Program>(header)?.origin {
            Origin::Source(source) => Ok((process.string(name)?, source.clone())),
            _ => Err(CL_INVALID_OPERATION.into()),
        };
    let named = list(process, number, headers, CL_INVALID_VALUE)?.into_iter().zip(list(
        process,
        number,
        names,
        CL_INVALID_VALUE,
    )?);
    let headers = named.map(header).collect::<Result<Vec<_>>>()?;
    let code = code(platform, program, &options, &headers).ok_or(CL_INVALID_OPERATION)?;
    let outcome = dovetail_capture::check(&code).map(|()| Product::Object(code));
    conclude(
        platform,
        handle,
        (options, outcome),
        [notify, data],
        [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE],
    )
}

pub fn link(platform: &mut Platform, words: Words) -> Result<Handle> {
    let [context, count, devices, given, number, inputs, notify, data, ..] = words;
    platform.handles.get::<Context>(context)?;
    let options = options(platform, [count, devices, given], [notify, data])?;
    let mut units = Vec::new();
    for input in list(&platform.session.process, number, inputs, CL_INVALID_VALUE)? {
        match &platform.handles.get::<Program>(input)?.product {
            Product::Object(unit) => units.push(unit.clone()),
            Product::Library(library) => units.extend_from_slice(&library.units),
            _ => return Err(CL_INVALID_OPERATION.into()),
        }
    }
    require(!units.is_empty(), CL_INVALID_VALUE)?;
    if let Some(word) = options.split_whitespace().find(|word| !LINK_OPTIONS.contains(word)) {
        return Err(Failure::told(
            CL_INVALID_LINKER_OPTIONS,
            format!("`{word}` is not an OpenCL linker option"),
        ));
    }
    let code = trace::Program { units, options: options.clone(), ..trace::Program::default() };
    let outcome = match options.contains(LINK_OPTIONS[0]) {
        true => Ok(Product::Library(trace::Program { options: String::new(), ..code })),
        false => dovetail_capture::compile(&code).and_then(|module| load(platform, module)),
    };
    let made = platform.add(context, Program::new(Origin::Link))?;
    let linked = conclude(
        platform,
        made,
        (options, outcome),
        [notify, data],
        [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE],
    );
    linked.map(|()| made).map_err(|failure| Failure { made, ..failure })
}
