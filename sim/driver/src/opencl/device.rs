//! What the platform and its one device say of themselves.

use opencl_sys::*;

use super::arguments::{Info, Words, answer, enumerate};
use super::capacity::{ALIGNMENT, Capacity, IMAGE_SIDE, WARP};
use super::failure::{Failure, Result, lacks, require};
use super::state::Platform;

const NAME: &str = "Dovetail";
const VERSION: &str = concat!("OpenCL 3.0 Dovetail ", env!("CARGO_PKG_VERSION"));
const PROFILE: &str = "FULL_PROFILE";
const EXTENSIONS: &str = "cl_khr_icd cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_subgroups cl_khr_subgroup_extended_types cl_khr_il_program \
    cl_khr_create_command_queue";
const FEATURES: &str = "__opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst \
    __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices __opencl_c_device_enqueue \
    __opencl_c_fp64 __opencl_c_generic_address_space __opencl_c_images __opencl_c_int64 \
    __opencl_c_program_scope_global_variables __opencl_c_read_write_images __opencl_c_subgroups \
    __opencl_c_work_group_collective_functions";
const FLOATING_POINT: u64 = CL_FP_DENORM
    | CL_FP_INF_NAN
    | CL_FP_ROUND_TO_NEAREST
    | CL_FP_ROUND_TO_ZERO
    | CL_FP_ROUND_TO_INF
    | CL_FP_FMA;
const ATOMICS: u64 = CL_DEVICE_ATOMIC_ORDER_RELAXED
    | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
const VARIABLE_BYTES: u64 = 256 << 20;

const fn version(major: u32, minor: u32) -> u32 {
    major << 22 | minor << 12
}

/// An array of `cl_name_version`.
fn versioned<'a>(items: impl IntoIterator<Item = (&'a str, u32)>) -> Info {
    let item = |(name, version): (&str, u32)| {
        [&version.to_ne_bytes(), format!("{name:\0<64}").as_bytes()].concat()
    };
    Info(items.into_iter().flat_map(item).collect())
}

fn each_of(names: &str, version: u32) -> Info {
    versioned(names.split(' ').map(|name| (name, version)))
}

pub fn platforms(platform: &mut Platform, [room, to, count_to, ..]: Words) -> Result {
    require(to != 0 || count_to != 0, CL_INVALID_VALUE)?;
    enumerate(&platform.session.process, [room, to, count_to], &[platform.handles.platform])
}

pub fn platform_info(
    platform: &mut Platform,
    [handle, name, room, to, size_to, ..]: Words,
) -> Result {
    platform.handles.check_platform(handle)?;
    let info = match name as u32 {
        CL_PLATFORM_PROFILE => PROFILE.into(),
        CL_PLATFORM_VERSION => VERSION.into(),
        CL_PLATFORM_NUMERIC_VERSION => version(3, 0).into(),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => NAME.into(),
        CL_PLATFORM_EXTENSIONS => EXTENSIONS.into(),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => each_of(EXTENSIONS, version(1, 0)),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer(&platform.session.process, [room, to, size_to], info)
}

/// Fails unless the device is of one of the `types`. The model of a CPU passes for either.
pub fn find(platform: &mut Platform, types: u64) -> Result {
    let known = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
    require(
        types & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL || types != 0 && types & !known == 0,
        CL_INVALID_DEVICE_TYPE,
    )?;
    let cpu = if platform.session.device().rates.lockstep { 0 } else { CL_DEVICE_TYPE_CPU };
    let found = types & (CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU | cpu) != 0;
    platform.found_no_device = !found && platform.buffers_made == 0;
    require(found, CL_DEVICE_NOT_FOUND)
}

pub fn devices(platform: &mut Platform, [handle, types, room, to, count_to, ..]: Words) -> Result {
    platform.handles.check_platform(handle)?;
    require(to != 0 || count_to != 0, CL_INVALID_VALUE)?;
    let found = find(platform, types);
    let devices = if found.is_ok() { &[platform.handles.device][..] } else { &[] };
    enumerate(&platform.session.process, [room, to, count_to], devices).and(found)
}

pub fn info(platform: &mut Platform, [handle, name, room, to, size_to, ..]: Words) -> Result {
    platform.handles.check_device(handle)?;
    let info = of_model(platform, name as u32).or_else(|| of_executor(name as u32));
    answer(&platform.session.process, [room, to, size_to], info.ok_or(CL_INVALID_VALUE)?)
}

/// What follows from the simulated device.
fn of_model(platform: &Platform, name: u32) -> Option<Info> {
    let (device, capacity) = (platform.session.device(), Capacity::of(&platform.session));
    Some(match name {
        CL_DEVICE_PLATFORM => platform.handles.platform.into(),
        CL_DEVICE_NAME => format!("{NAME} {}", device.name).into(),
        CL_DEVICE_MAX_COMPUTE_UNITS => device.units.into(),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => ((device.rates.clock_ghz * 1e3).round() as u32).into(),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => capacity.group_items.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => [capacity.group_items; 3][..].into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => (capacity.group_items.div_ceil(WARP) as u32).into(),
        CL_DEVICE_LOCAL_MEM_SIZE => capacity.local_bytes.into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => capacity.constant_bytes.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => capacity.memory_bytes.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => capacity.buffer_bytes.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => {
            device.rates.cache_bytes.min(capacity.memory_bytes).into()
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE if device.rates.cache_bytes == 0 => CL_NONE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY => device.host_memory.into(),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => {
            capacity.queue_bytes.into()
        }
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => device.device_events.min(1 << 20).into(),
        _ => return None,
    })
}

/// What holds on any device.
fn of_executor(name: u32) -> Option<Info> {
    Some(match name {
        CL_DEVICE_TYPE => CL_DEVICE_TYPE_GPU.into(),
        CL_DEVICE_VENDOR => NAME.into(),
        CL_DEVICE_PROFILE => PROFILE.into(),
        CL_DEVICE_VERSION => VERSION.into(),
        CL_DRIVER_VERSION => env!("CARGO_PKG_VERSION").into(),
        CL_DEVICE_NUMERIC_VERSION => version(3, 0).into(),
        // The form that the specification gives for none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 Dovetail".into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => versioned(
            [(1, 0), (1, 1), (1, 2), (3, 0)]
                .map(|(major, minor)| ("OpenCL C", version(major, minor))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => each_of(FEATURES, version(3, 0)),
        CL_DEVICE_EXTENSIONS => EXTENSIONS.into(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => each_of(EXTENSIONS, version(1, 0)),
        CL_DEVICE_IL_VERSION => "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2".into(),
        CL_DEVICE_ILS_WITH_VERSION => {
            versioned([0, 1, 2].map(|minor| ("SPIR-V", version(1, minor))))
        }
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info(Vec::new()),

        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => true.into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT | CL_DEVICE_PIPE_SUPPORT => false.into(),
        CL_DEVICE_VENDOR_ID
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        CL_DEVICE_PARENT_DEVICE
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_SVM_CAPABILITIES
        | CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => 0u64.into(),
        CL_DEVICE_REFERENCE_COUNT
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => 1u32.into(),

        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => WARP.into(),
        CL_DEVICE_ADDRESS_BITS => 64u32.into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (8 * ALIGNMENT as u32).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => {
            (ALIGNMENT as u32).into()
        }
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_MAX_CONSTANT_ARGS => 128u32.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => 4096u64.into(),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => IMAGE_SIDE.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            VARIABLE_BYTES.into()
        }
        CL_DEVICE_PRINTF_BUFFER_SIZE => (16u64 << 20).into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => 1u64.into(),
        CL_DEVICE_LOCAL_MEM_TYPE => CL_LOCAL.into(),
        CL_DEVICE_SINGLE_FP_CONFIG => (FLOATING_POINT | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => FLOATING_POINT.into(),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ATOMICS.into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (ATOMICS | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into(),
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE).into()
        }
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            (CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT).into()
        }
        _ => return None,
    })
}

/// Retaining or releasing a whole device does nothing.
pub fn check(platform: &mut Platform, [device, ..]: Words) -> Result {
    platform.handles.check_device(device)
}

pub fn partition(platform: &mut Platform, [device, ..]: Words) -> Result {
    platform.handles.check_device(device)?;
    Err(Failure::told(CL_INVALID_VALUE, lacks("sub-devices")))
}
