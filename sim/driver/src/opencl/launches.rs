//! Launches, and what the device refuses of them.

use std::array::from_fn;

use dovetail_engine::Operation;
use dovetail_kernel::{Argument, ParameterKind};
use dovetail_model::NdRange;
use opencl_sys::*;

use super::arguments::{Words, list};
use super::capacity::Capacity;
use super::commands::Request;
use super::events::mark;
use super::failure::{Failure, Result, require};
use super::kernels::local_bytes;
use super::objects::{Given, Handle, Kernel, Memory};
use super::state::{Action, Platform};

/// The sizes of a launch as the program gave them. Those of unused dimensions are 1, and their offset 0.
struct Sizes {
    dimensions: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: Option<[u64; 3]>,
}

pub fn nd_range(platform: &mut Platform, words: Words) -> Result {
    let [queue, kernel, dimensions, offset, global, local, count, events, event, ..] = words;
    platform.handles.beside::<Kernel>(queue, kernel)?;
    require((1..=3).contains(&(dimensions as u32)), CL_INVALID_WORK_DIMENSION)?;
    let read = |address: u64, rest: u64| {
        let given = (address != 0)
            .then(|| list(&platform.session.process, dimensions, address, CL_INVALID_VALUE));
        Ok::<_, Failure>(
            given
                .transpose()?
                .map(|given| from_fn(|axis| given.get(axis).copied().unwrap_or(rest))),
        )
    };
    let (offset, global, local) = (
        read(offset, 0)?.unwrap_or_default(),
        read(global, 1)?.unwrap_or_default(),
        read(local, 1)?,
    );
    let request = Request::new(queue, CL_COMMAND_NDRANGE_KERNEL, [count, events, event]);
    launch(
        platform,
        request,
        kernel,
        Sizes { dimensions: dimensions as u32, offset, global, local },
    )
}

pub fn task(platform: &mut Platform, [queue, kernel, count, events, event, ..]: Words) -> Result {
    let sizes = Sizes { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    launch(platform, Request::new(queue, CL_COMMAND_TASK, [count, events, event]), kernel, sizes)
}

fn launch(platform: &mut Platform, request: Request, handle: Handle, sizes: Sizes) -> Result {
    let kernel = platform.handles.beside::<Kernel>(request.queue, handle)?;
    let code =
        kernel.code.as_ref().map_err(|error| Failure::refused(CL_INVALID_OPERATION, error))?;
    let named = |(code, cause)| Failure::told(code, format!("`{}`: {cause}", kernel.name));
    let (arguments, mut objects) = arguments(platform, request.queue, kernel).map_err(named)?;
    let capacity = Capacity::of(&platform.session);
    let range = range(code, &sizes, capacity.group_items).map_err(named)?;
    // Since OpenCL 2.1 an empty launch succeeds once what it waits for has.
    if sizes.global.contains(&0) {
        return mark(platform, request);
    }
    check_memory(kernel, &arguments, &capacity)
        .map_err(|cause| named((CL_OUT_OF_RESOURCES, cause)))?;
    let work = code.bind(range, &arguments, kernel.executable.variables)?;
    objects.push(kernel.program);
    platform.enqueue(request, Action::OnDevice(Operation::Launch(work)), &objects)
}

/// The arguments, and the memory objects among them.
fn arguments(
    platform: &Platform,
    queue: Handle,
    kernel: &Kernel,
) -> Result<(Vec<Argument>, Vec<Handle>), (i32, String)> {
    let (mut arguments, mut objects) = (Vec::new(), Vec::new());
    for (index, (given, parameter)) in kernel.arguments.iter().zip(&*kernel.parameters).enumerate()
    {
        let wrong = |how: &str| {
            (CL_INVALID_KERNEL_ARGS, format!("argument {index}, `{}`, {how}", parameter.name))
        };
        arguments.push(match given.as_ref().ok_or_else(|| wrong("is not set"))? {
            Given::Plain(argument) => argument.clone(),
            &Given::Memory(handle) => {
                let memory = platform.handles.beside::<Memory>(queue, handle);
                let memory =
                    memory.map_err(|_| wrong("has been released, or is of another context"))?;
                objects.push(handle);
                memory.image.map_or(Argument::Buffer(memory.region), Argument::Image)
            }
        });
    }
    Ok((arguments, objects))
}

fn range(
    code: &dovetail_kernel::Kernel,
    sizes: &Sizes,
    most: u64,
) -> Result<NdRange, (i32, String)> {
    let Sizes { dimensions, offset, global, local } = *sizes;
    let (required, axes) =
        (code.required_group_size().map(|size| size.map(u64::from)), dimensions as usize);
    let picked = || NdRange::pick_local(global, code.allows_short_groups()).map(u64::from);
    // Drivers take a local size of zeros for none.
    let local = local
        .filter(|local| local[..axes].iter().any(|&size| size != 0))
        .or(required)
        .unwrap_or_else(picked);
    let shown = |sizes: [u64; 3]| format!("{:?}", &sizes[..axes]);
    let wrong =
        |code: i32, how: String| Err((code, format!("the local size {} {how}", shown(local))));
    if required
        .is_some_and(|required| required != local || required[axes..].iter().any(|&size| size != 1))
    {
        return wrong(
            CL_INVALID_WORK_GROUP_SIZE,
            format!("is not the {:?} that it requires", required.unwrap_or_default()),
        );
    }
    if !(1..=most).contains(&local.into_iter().fold(1, u64::saturating_mul)) {
        return wrong(
            CL_INVALID_WORK_GROUP_SIZE,
            format!("must have 1 to {most} work-items on this device"),
        );
    }
    if !code.allows_short_groups() && (0..3).any(|axis| global[axis] % local[axis] != 0) {
        return wrong(
            CL_INVALID_WORK_GROUP_SIZE,
            format!("does not divide the global size {}", shown(global)),
        );
    }
    if (0..3).any(|axis| offset[axis].checked_add(global[axis]).is_none()) {
        return Err((
            CL_INVALID_GLOBAL_OFFSET,
            format!("the offset {} is too large", shown(offset)),
        ));
    }
    Ok(NdRange { dimensions, offset, global, local: local.map(|size| size as u32) })
}

fn check_memory(
    kernel: &Kernel,
    arguments: &[Argument],
    capacity: &Capacity,
) -> Result<(), String> {
    let Capacity { local_bytes: most, constant_bytes, .. } = *capacity;
    if local_bytes(kernel) > most {
        return Err(format!(
            "a group needs {} bytes of local memory, and the device has {most}",
            local_bytes(kernel)
        ));
    }
    for (parameter, argument) in kernel.parameters.iter().zip(arguments) {
        let len = argument.region().map_or(0, |region| u64::from(region.len));
        if parameter.kind == ParameterKind::Constant && len > constant_bytes {
            return Err(format!(
                "the constant argument `{}` has {len} bytes, and the device allows {constant_bytes}; raise its constant_bytes",
                parameter.name
            ));
        }
    }
    Ok(())
}
