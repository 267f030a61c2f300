//! Stands in for NVIDIA's `libcuda.so.1`, only to say that it was called.
//!
//! A static runtime and NVIDIA's libraries open it by name, and look up the first few functions here.

#![cfg_attr(panic = "abort", no_std)]
#![allow(unsafe_code)]

unsafe extern "C" {
    /// In the runtime's stub, which is loaded before this.
    fn dovetailDriverCall(name: *const u8, len: usize) -> i32;
}

#[cfg(panic = "abort")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}

macro_rules! refuse {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            const NAME: &str = stringify!($name);
            // SAFETY: it reads that many bytes.
            unsafe { dovetailDriverCall(const { NAME.as_ptr() }, const { NAME.len() }) }
        }
    )*};
}

refuse! {
    cuInit cuDriverGetVersion cuGetProcAddress cuGetProcAddress_v2 cuGetExportTable
    cuGetErrorName cuGetErrorString cuDeviceGet cuDeviceGetCount cuDeviceGetName
    cuDeviceGetAttribute cuDeviceComputeCapability cuDeviceTotalMem_v2 cuDevicePrimaryCtxRetain
    cuCtxCreate_v2 cuCtxCreate_v3 cuCtxCreate_v4 cuCtxDestroy_v2 cuCtxGetCurrent cuCtxSetCurrent
    cuCtxGetDevice cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 cuCtxSynchronize
    cuModuleLoad cuModuleLoadData cuModuleLoadDataEx cuModuleGetFunction cuModuleUnload
    cuLibraryLoadData cuLaunchKernel cuLaunchKernelEx cuFuncGetAttribute cuFuncSetAttribute
    cuMemAlloc_v2 cuMemFree_v2 cuMemGetInfo_v2 cuMemcpyHtoD_v2 cuMemcpyDtoH_v2
    cuMemCreate cuMemAddressReserve cuMemGetAllocationGranularity cuPointerGetAttribute
    cuStreamCreate cuStreamSynchronize cuStreamWaitValue32_v2 cuStreamWriteValue32_v2
    cuTensorMapEncodeTiled
}
