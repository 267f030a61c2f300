//! CUDA's error codes, and the other ways in which a call does not simply succeed.

use dovetail_model::{Error, EventId, FaultKind};

use crate::process::BadAddress;
use crate::session::Halt;

pub type Outcome<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The call returns this `cudaError_t`.
    Code(i32),
    /// The call is to be made again from its start. It has done nothing that it would do twice.
    Later,
    /// The call has done its part, and returns once this command is complete.
    Await(EventId),
}

macro_rules! codes {
    ($($constant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        $(pub const $constant: Stop = Stop::Code($code);)*
        const GIVEN: &[(i32, &str, &str)] = &[$(($code, $name, $text)),*];
    };
}

codes! {
    INVALID_VALUE = 1, "cudaErrorInvalidValue", "invalid argument";
    NO_MEMORY = 2, "cudaErrorMemoryAllocation", "out of memory";
    INVALID_CONFIGURATION = 9, "cudaErrorInvalidConfiguration", "invalid configuration argument";
    INVALID_PITCH = 12, "cudaErrorInvalidPitchValue", "invalid pitch argument";
    INVALID_SYMBOL = 13, "cudaErrorInvalidSymbol", "invalid device symbol";
    INVALID_TEXTURE = 18, "cudaErrorInvalidTexture", "invalid texture reference";
    INVALID_CHANNELS = 20, "cudaErrorInvalidChannelDescriptor", "invalid channel descriptor";
    INVALID_DIRECTION = 21, "cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy";
    INVALID_FILTER = 26, "cudaErrorInvalidFilterSetting", "linear filtering not supported for non-float type";
    INVALID_NORM = 27, "cudaErrorInvalidNormSetting", "read as normalized float not supported for data type";
    MISSING_CONFIGURATION = 52, "cudaErrorMissingConfiguration", "__global__ function call is not configured";
    INVALID_FUNCTION = 98, "cudaErrorInvalidDeviceFunction", "invalid device function";
    INVALID_DEVICE = 101, "cudaErrorInvalidDevice", "invalid device ordinal";
    NO_IMAGE = 209, "cudaErrorNoKernelImageForDevice", "no kernel image is available for execution on the device";
    UNSUPPORTED_LIMIT = 215, "cudaErrorUnsupportedLimit", "limit is not supported on this architecture";
    PEER_UNSUPPORTED = 217, "cudaErrorPeerAccessUnsupported", "peer access is not supported between these two devices";
    INVALID_PTX = 218, "cudaErrorInvalidPtx", "a PTX JIT compilation failed";
    INVALID_HANDLE = 400, "cudaErrorInvalidResourceHandle", "invalid resource handle";
    ILLEGAL_STATE = 401, "cudaErrorIllegalState", "the operation cannot be performed in the present state";
    SYMBOL_NOT_FOUND = 500, "cudaErrorSymbolNotFound", "named symbol not found";
    NOT_READY = 600, "cudaErrorNotReady", "device not ready";
    ILLEGAL_ADDRESS = 700, "cudaErrorIllegalAddress", "an illegal memory access was encountered";
    OUT_OF_RESOURCES = 701, "cudaErrorLaunchOutOfResources", "too many resources requested for launch";
    TIMEOUT = 702, "cudaErrorLaunchTimeout", "the launch timed out and was terminated";
    PEER_NOT_ENABLED = 705, "cudaErrorPeerAccessNotEnabled", "peer access has not been enabled";
    ASSERT = 710, "cudaErrorAssert", "device-side assert triggered";
    ALREADY_REGISTERED = 712, "cudaErrorHostMemoryAlreadyRegistered", "part or all of the requested memory range is already mapped";
    NOT_REGISTERED = 713, "cudaErrorHostMemoryNotRegistered", "pointer does not correspond to a registered memory region";
    LAUNCH_FAILURE = 719, "cudaErrorLaunchFailure", "unspecified launch failure";
    COOPERATIVE_TOO_LARGE = 720, "cudaErrorCooperativeLaunchTooLarge", "too many blocks in cooperative launch";
    NOT_SUPPORTED = 801, "cudaErrorNotSupported", "operation not supported";
    CAPTURE_UNSUPPORTED = 900, "cudaErrorStreamCaptureUnsupported", "operation not permitted when stream is capturing";
    CAPTURE_INVALIDATED = 901, "cudaErrorStreamCaptureInvalidated", "operation failed due to a previous error during capture";
    CAPTURE_MERGE = 902, "cudaErrorStreamCaptureMerge", "operation would result in a merge of separate capture sequences";
    CAPTURE_UNMATCHED = 903, "cudaErrorStreamCaptureUnmatched", "capture was not ended in the same stream as it began";
    CAPTURE_UNJOINED = 904, "cudaErrorStreamCaptureUnjoined", "capturing stream has unjoined work";
    CAPTURE_ISOLATION = 905, "cudaErrorStreamCaptureIsolation", "dependency created on uncaptured work in another stream";
    CAPTURE_IMPLICIT = 906, "cudaErrorStreamCaptureImplicit", "operation would make the legacy stream depend on a capturing blocking stream";
    CAPTURED_EVENT = 907, "cudaErrorCapturedEvent", "operation not permitted on an event last recorded in a capturing stream";
    CAPTURE_WRONG_THREAD = 908, "cudaErrorStreamCaptureWrongThread", "attempt to terminate a thread-local capture sequence from another thread";
    UPDATE_FAILURE = 910, "cudaErrorGraphExecUpdateFailure", "the graph update was not performed";
}

/// Codes that no call fails with here, and that programs print all the same.
const OTHERS: &[(i32, &str, &str)] = &[
    (0, "cudaSuccess", "no error"),
    (3, "cudaErrorInitializationError", "initialization error"),
    (4, "cudaErrorCudartUnloading", "driver shutting down"),
    (17, "cudaErrorInvalidDevicePointer", "invalid device pointer"),
    (
        35,
        "cudaErrorInsufficientDriver",
        "CUDA driver version is insufficient for CUDA runtime version",
    ),
    (46, "cudaErrorDevicesUnavailable", "CUDA-capable device(s) is/are busy or unavailable"),
    (100, "cudaErrorNoDevice", "no CUDA-capable device is detected"),
    (200, "cudaErrorInvalidKernelImage", "device kernel image is invalid"),
    (704, "cudaErrorPeerAccessAlreadyEnabled", "peer access is already enabled"),
    (708, "cudaErrorSetOnActiveProcess", "cannot set while device is active in this process"),
    (709, "cudaErrorContextIsDestroyed", "context is destroyed"),
    (715, "cudaErrorIllegalInstruction", "an illegal instruction was encountered"),
    (716, "cudaErrorMisalignedAddress", "misaligned address"),
    (717, "cudaErrorInvalidAddressSpace", "operation not supported on global/shared address space"),
    (800, "cudaErrorNotPermitted", "operation not permitted"),
    (909, "cudaErrorTimeout", "wait operation timed out"),
    (999, "cudaErrorUnknown", "unknown error"),
];

/// What `cudaGetErrorName` and `cudaGetErrorString` give.
pub fn describe(code: i32) -> [&'static str; 2] {
    let found = GIVEN.iter().chain(OTHERS).find(|known| known.0 == code);
    found.map_or(["unrecognized error code"; 2], |known| [known.1, known.2])
}

/// Fails with `code` unless something `holds`.
pub fn require(holds: bool, code: Stop) -> Outcome {
    if holds { Ok(()) } else { Err(code) }
}

impl From<BadAddress> for Stop {
    fn from(_: BadAddress) -> Stop {
        INVALID_VALUE
    }
}

impl From<&Error> for Stop {
    fn from(error: &Error) -> Stop {
        let Error::Program(fault) = error else { return LAUNCH_FAILURE };
        match fault.kind {
            FaultKind::OutOfBounds => ILLEGAL_ADDRESS,
            FaultKind::Assertion => ASSERT,
            FaultKind::Watchdog | FaultKind::Deadlock | FaultKind::Budget => TIMEOUT,
            _ => LAUNCH_FAILURE,
        }
    }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Stop {
        match halt {
            Halt::Later => Stop::Later,
            Halt::Failed(error) => Stop::from(&error),
        }
    }
}
