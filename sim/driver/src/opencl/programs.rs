//! Programs: where they come from, and what the host can ask of them.

use std::ffi::CStr;

use opencl_sys::*;

use super::arguments::{Info, Words, answer, list, store};
use super::failure::{Failure, Result, lacks, require};
use super::objects::{Context, Handle, Origin, Product, Program};
use super::state::Platform;
use super::{binaries, builds};
use crate::process::Process;

const PAGE: u64 = 4096;
/// The compiler refuses more than a quarter of this, in its own words.
const MOST_BYTES: u64 = 256 << 20;

/// A piece of source, which need not be UTF-8. A `len` of 0 means that it ends with a zero.
fn piece(process: &Process, mut address: u64, len: u64) -> Result<Vec<u8>> {
    require(address != 0, CL_INVALID_VALUE)?;
    let (mut bytes, len) = (Vec::new(), if len == 0 { u64::MAX } else { len });
    while (bytes.len() as u64) < len {
        require((bytes.len() as u64) < MOST_BYTES, CL_OUT_OF_HOST_MEMORY)?;
        let page = process.read(address, (PAGE - address % PAGE).min(len - bytes.len() as u64))?;
        // Lengths often count the zero too.
        if let Ok(last) = CStr::from_bytes_until_nul(&page) {
            bytes.extend_from_slice(last.to_bytes());
            break;
        }
        address += page.len() as u64;
        bytes.extend(page);
    }
    Ok(bytes)
}

pub fn with_source(
    platform: &mut Platform,
    [context, count, texts, lengths, ..]: Words,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    let process = &platform.session.process;
    let texts = list(process, count, texts, CL_INVALID_VALUE)?;
    require(!texts.is_empty(), CL_INVALID_VALUE)?;
    let lengths = if lengths == 0 {
        vec![0; texts.len()]
    } else {
        list(process, count, lengths, CL_INVALID_VALUE)?
    };
    let pieces = texts.into_iter().zip(lengths).map(|(text, len)| piece(process, text, len));
    let source = pieces.collect::<Result<Vec<_>>>()?.concat();
    platform.add(context, Program::new(Origin::Source(source)))
}

pub fn with_intermediate(
    platform: &mut Platform,
    [context, module, len, ..]: Words,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    require(module != 0 && len != 0, CL_INVALID_VALUE)?;
    let module = platform.session.process.read(module, len)?;
    dovetail_kernel::Program::from_spirv(&module)
        .map_err(|cause| Failure::told(CL_INVALID_VALUE, cause))?;
    platform.add(context, Program::new(Origin::Intermediate(module, Vec::new())))
}

pub fn with_binary(
    platform: &mut Platform,
    [context, count, devices, lengths, binaries, statuses, ..]: Words,
) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    let listed = |address| list(&platform.session.process, count, address, CL_INVALID_VALUE);
    let devices = listed(devices)?;
    require(!devices.is_empty(), CL_INVALID_VALUE)?;
    devices.iter().try_for_each(|&device| platform.handles.check_device(device))?;
    let (address, len) = (listed(binaries)?[0], listed(lengths)?[0]);
    let product = product_of(platform, address, len);
    let status = product.as_ref().map_or_else(|failure| failure.code, |_| CL_SUCCESS);
    store(&platform.session.process, statuses, Info(status.to_ne_bytes().repeat(devices.len())))?;
    platform.add(context, Program { product: product?, ..Program::new(Origin::Binary) })
}

fn product_of(platform: &mut Platform, address: u64, len: u64) -> Result<Product> {
    require(address != 0 && len != 0, CL_INVALID_VALUE)?;
    let binary = platform.session.process.read(address, len)?;
    let product = binaries::decode(&binary).map_or_else(|| builds::load(platform, binary), Ok);
    let advice = "if it comes from another driver, empty the program's cache of kernels";
    product.map_err(|cause| Failure::told(CL_INVALID_BINARY, format!("{cause}; {advice}")))
}

pub fn with_built_ins(platform: &mut Platform, [context, ..]: Words) -> Result<Handle> {
    platform.handles.get::<Context>(context)?;
    Err(Failure::told(CL_INVALID_VALUE, lacks("built-in kernels")))
}

pub fn specialise(platform: &mut Platform, [handle, id, len, value, ..]: Words) -> Result {
    let Origin::Intermediate(module, values) =
        &mut platform.handles.get_mut::<Program>(handle)?.origin
    else {
        return Err(CL_INVALID_PROGRAM.into());
    };
    let size =
        dovetail_capture::specialisation_size(module, id as u32).ok_or(CL_INVALID_SPEC_ID)?;
    require(value != 0 && len == size as u64, CL_INVALID_VALUE)?;
    let value = platform.session.process.read(value, len)?;
    values.retain(|(known, _)| *known != id as u32);
    values.push((id as u32, value));
    Ok(())
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let (handles, process) = (&platform.handles, &platform.session.process);
    let (entry, program) = (handles.entry::<Program>(handle)?, handles.get::<Program>(handle)?);
    let info: Info = match (name as u32, &program.origin) {
        (CL_PROGRAM_REFERENCE_COUNT, _) => entry.references.into(),
        (CL_PROGRAM_CONTEXT, _) => entry.context.into(),
        (CL_PROGRAM_NUM_DEVICES, _) => 1u32.into(),
        (CL_PROGRAM_DEVICES, _) => handles.device.into(),
        (CL_PROGRAM_SOURCE, Origin::Source(source)) => Info([source, &[0][..]].concat()),
        (CL_PROGRAM_SOURCE, _) => "".into(),
        (CL_PROGRAM_IL, Origin::Intermediate(module, _)) => Info(module.clone()),
        (CL_PROGRAM_IL, _) => Info(Vec::new()),
        (CL_PROGRAM_BINARY_SIZES, _) => binaries::encode(&program.product).len().into(),
        // The answer is the program's own array, which says where each binary goes.
        (CL_PROGRAM_BINARIES, _) => {
            let place = if to != 0 && room >= 8 { process.word(to)? } else { 0 };
            store(process, place, Info(binaries::encode(&program.product)))?;
            place.into()
        }
        (CL_PROGRAM_NUM_KERNELS, _) => program.executable()?.program.kernel_names().len().into(),
        (CL_PROGRAM_KERNEL_NAMES, _) => {
            program.executable()?.program.kernel_names().join(";").into()
        }
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
            false.into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(process, [room, to, size_to], info)
}

pub fn build_info(
    platform: &mut Platform,
    [handle, device, name, room, to, size_to, ..]: Words,
) -> Result {
    let program = platform.handles.get::<Program>(handle)?;
    platform.handles.check_device(device)?;
    let info: Info = match name as u32 {
        CL_PROGRAM_BUILD_STATUS => program.status.into(),
        CL_PROGRAM_BUILD_OPTIONS => program.options.as_str().into(),
        CL_PROGRAM_BUILD_LOG => program.log.as_str().into(),
        CL_PROGRAM_BINARY_TYPE => match program.product {
            Product::None => CL_PROGRAM_BINARY_TYPE_NONE.into(),
            Product::Object(_) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT.into(),
            Product::Library(_) => CL_PROGRAM_BINARY_TYPE_LIBRARY.into(),
            Product::Executable(_) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE.into(),
        },
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let variables = program.executable().ok().and_then(|executable| executable.variables);
            variables.map_or(0, |region| u64::from(region.len)).into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}
