//! Kernels, their arguments, and what the host can ask of them.

use dovetail_kernel::{Argument, ParameterKind};
use opencl_sys::*;

use super::arguments::{Info, Words, answer, enumerate, list};
use super::capacity::{Capacity, WARP};
use super::failure::{Failure, Result, require};
use super::images::sampler_argument;
use super::objects::{Given, Handle, Kernel, Memory, Program, Sampler};
use super::state::Platform;

fn add(platform: &mut Platform, program: Handle, name: String) -> Result<Handle> {
    let executable = platform.handles.get::<Program>(program)?.executable()?.clone();
    let code = executable.program.kernel(&name).map(|code| match platform.session.warnings() {
        Some(warnings) => code.with_warnings(warnings),
        None => code,
    });
    let parameters = match &code {
        Ok(code) => code.parameters().to_vec(),
        Err(error) => {
            let declared = executable
                .declaration(&name)
                .ok_or_else(|| Failure::refused(CL_INVALID_KERNEL_DEFINITION, error))?;
            declared.parameters.iter().map(|(parameter, _)| parameter.clone()).collect()
        }
    };
    let arguments = vec![None; parameters.len()];
    platform.add(
        program,
        Kernel { name, program, executable, code, parameters: parameters.into(), arguments },
    )
}

fn names(platform: &Platform, program: Handle) -> Result<Vec<&str>> {
    Ok(platform.handles.get::<Program>(program)?.executable()?.program.kernel_names())
}

pub fn create(platform: &mut Platform, [program, name, ..]: Words) -> Result<Handle> {
    let names = names(platform, program)?;
    require(name != 0, CL_INVALID_VALUE)?;
    let name = platform.session.process.string(name)?;
    require(names.contains(&name.as_str()), CL_INVALID_KERNEL_NAME)?;
    add(platform, program, name)
}

pub fn create_all(platform: &mut Platform, [program, room, to, count_to, ..]: Words) -> Result {
    let names: Vec<String> = names(platform, program)?.into_iter().map(str::to_owned).collect();
    require(to == 0 || room as u32 as usize >= names.len(), CL_INVALID_VALUE)?;
    let kernel = |name| if to == 0 { Ok(0) } else { add(platform, program, name) };
    let kernels = names.into_iter().map(kernel).collect::<Result<Vec<_>>>()?;
    enumerate(&platform.session.process, [u32::MAX.into(), to, count_to], &kernels)
}

pub fn clone(platform: &mut Platform, [kernel, ..]: Words) -> Result<Handle> {
    let copy = platform.handles.get::<Kernel>(kernel)?.clone();
    platform.add(copy.program, copy)
}

pub fn set_argument(platform: &mut Platform, [handle, index, size, value, ..]: Words) -> Result {
    let (handles, process, index) =
        (&platform.handles, &platform.session.process, index as u32 as usize);
    let kernel = handles.get::<Kernel>(handle)?;
    let parameter = kernel.parameters.get(index).ok_or(CL_INVALID_ARG_INDEX)?;
    let wanted = match &parameter.kind {
        ParameterKind::Value(of) => of.size().into(),
        ParameterKind::Local => size.max(1),
        _ => 8,
    };
    if size != wanted {
        let cause = format!(
            "argument {index} of `{}`, `{} {}`, cannot have {size} bytes",
            kernel.name, parameter.source_type, parameter.name
        );
        return Err(Failure::told(CL_INVALID_ARG_SIZE, cause));
    }
    let is_pointer = matches!(parameter.kind, ParameterKind::Global | ParameterKind::Constant);
    require(
        is_pointer || (value == 0) == (parameter.kind == ParameterKind::Local),
        CL_INVALID_ARG_VALUE,
    )?;
    let given = match parameter.kind {
        ParameterKind::Local => Given::Plain(Argument::Local(size.try_into().unwrap_or(u32::MAX))),
        ParameterKind::Value(_) => Given::Plain(Argument::Value(process.read(value, size)?)),
        ParameterKind::Sampler => {
            Given::Plain(sampler_argument(handles.get::<Sampler>(process.word(value)?)?))
        }
        _ => match if value == 0 { 0 } else { process.word(value)? } {
            0 if is_pointer => Given::Plain(Argument::Null),
            memory => {
                let &Memory { image, flags, .. } = handles.get(memory)?;
                require(image.is_none() == is_pointer, CL_INVALID_MEM_OBJECT)?;
                let denied = if flags & CL_MEM_READ_ONLY != 0 { "write_only" } else { "read_only" };
                let is_limited =
                    image.is_some() && flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) != 0;
                require(
                    !is_limited || !has_qualifier(kernel, index, denied),
                    CL_INVALID_ARG_VALUE,
                )?;
                Given::Memory(memory)
            }
        },
    };
    platform.handles.get_mut::<Kernel>(handle)?.arguments[index] = Some(given);
    Ok(())
}

fn has_qualifier(kernel: &Kernel, index: usize, qualifier: &str) -> bool {
    let declared =
        kernel.executable.declaration(&kernel.name).and_then(|it| it.parameters.get(index));
    declared.is_some_and(|(_, qualifiers)| qualifiers.iter().any(|it| it == qualifier))
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    let (entry, kernel) =
        (platform.handles.entry::<Kernel>(handle)?, platform.handles.get::<Kernel>(handle)?);
    let info: Info = match name as u32 {
        CL_KERNEL_FUNCTION_NAME => kernel.name.as_str().into(),
        CL_KERNEL_NUM_ARGS => (kernel.parameters.len() as u32).into(),
        CL_KERNEL_REFERENCE_COUNT => entry.references.into(),
        CL_KERNEL_CONTEXT => entry.context.into(),
        CL_KERNEL_PROGRAM => kernel.program.into(),
        CL_KERNEL_ATTRIBUTES => kernel
            .executable
            .declaration(&kernel.name)
            .map_or(String::new(), |it| it.attributes.join(" "))
            .into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

pub fn argument_info(
    platform: &mut Platform,
    [handle, index, name, room, to, size_to, ..]: Words,
) -> Result {
    let (kernel, index) = (platform.handles.get::<Kernel>(handle)?, index as u32 as usize);
    let parameter = kernel.parameters.get(index).ok_or(CL_INVALID_ARG_INDEX)?;
    require(!parameter.source_type.is_empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    let has = |qualifier: &str| has_qualifier(kernel, index, qualifier);
    let info: Info = match name as u32 {
        CL_KERNEL_ARG_NAME => parameter.name.as_str().into(),
        CL_KERNEL_ARG_TYPE_NAME => parameter.source_type.as_str().into(),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => match parameter.kind {
            ParameterKind::Global | ParameterKind::Image => CL_KERNEL_ARG_ADDRESS_GLOBAL.into(),
            ParameterKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT.into(),
            ParameterKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL.into(),
            ParameterKind::Value(_) | ParameterKind::Sampler => {
                CL_KERNEL_ARG_ADDRESS_PRIVATE.into()
            }
        },
        CL_KERNEL_ARG_ACCESS_QUALIFIER => {
            let mut all =
                (CL_KERNEL_ARG_ACCESS_READ_ONLY..).zip(["read_only", "write_only", "read_write"]);
            all.find(|it| has(it.1)).map_or(CL_KERNEL_ARG_ACCESS_NONE, |it| it.0).into()
        }
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let all = [
                (CL_KERNEL_ARG_TYPE_CONST, "const"),
                (CL_KERNEL_ARG_TYPE_RESTRICT, "restrict"),
                (CL_KERNEL_ARG_TYPE_VOLATILE, "volatile"),
            ];
            all.into_iter().filter(|it| has(it.1)).map(|it| u64::from(it.0)).sum::<u64>().into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

/// The local memory of a group: what the kernel declares, and the arguments that are set.
pub fn local_bytes(kernel: &Kernel) -> u64 {
    let of_argument =
        |given: &Given| if let Given::Plain(Argument::Local(bytes)) = given { *bytes } else { 0 };
    let declared = kernel.code.as_ref().map_or(0, |code| code.local_bytes());
    kernel.arguments.iter().flatten().map(of_argument).chain([declared]).map(u64::from).sum()
}

/// A kernel, for a query about `device`, which may be null.
fn queried(
    platform: &Platform,
    kernel: Handle,
    device: Handle,
) -> Result<(&Kernel, Option<[u64; 3]>, u64)> {
    let kernel = platform.handles.get::<Kernel>(kernel)?;
    require([0, platform.handles.device].contains(&device), CL_INVALID_DEVICE)?;
    let required = kernel.code.as_ref().ok().and_then(|code| code.required_group_size());
    Ok((
        kernel,
        required.map(|size| size.map(u64::from)),
        Capacity::of(&platform.session).group_items,
    ))
}

pub fn group_info(
    platform: &mut Platform,
    [handle, device, name, room, to, size_to, ..]: Words,
) -> Result {
    let (kernel, required, most) = queried(platform, handle, device)?;
    let info: Info = match name as u32 {
        CL_KERNEL_WORK_GROUP_SIZE => most.into(),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => required.unwrap_or_default()[..].into(),
        CL_KERNEL_LOCAL_MEM_SIZE => local_bytes(kernel).into(),
        CL_KERNEL_PRIVATE_MEM_SIZE => {
            kernel.code.as_ref().map_or(0, |code| u64::from(code.private_bytes())).into()
        }
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => WARP.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

pub fn sub_group_info(platform: &mut Platform, words: Words) -> Result {
    let [handle, device, name, input_size, input, room, to, size_to, ..] = words;
    let (_, required, most) = queried(platform, handle, device)?;
    let product = || {
        require([8, 16, 24].contains(&input_size), CL_INVALID_VALUE)?;
        let sizes = list(&platform.session.process, input_size / 8, input, CL_INVALID_VALUE)?;
        Ok::<_, Failure>(sizes.into_iter().fold(1, u64::saturating_mul))
    };
    let info: Info = match name as u32 {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => product().map(|_| WARP)?.into(),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => product()?.div_ceil(WARP).into(),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => most.div_ceil(WARP).into(),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0u64.into(),
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let items = product()?.saturating_mul(WARP);
            let size = required.unwrap_or([items, 1, 1]);
            let size_items = size.into_iter().fold(1, u64::saturating_mul);
            let fits =
                (1..=most).contains(&size_items) && size_items.next_multiple_of(WARP) == items;
            let axes = if to == 0 { 3 } else { (room / 8).clamp(1, 3) as usize };
            (if fits { size } else { [0; 3] })[..axes].into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}
