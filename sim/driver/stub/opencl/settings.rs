//! What `sim` and the stub agree on.

/// The environment variable that holds the path of the capture layer.
pub const LAYER_VARIABLE: &str = "DOVETAIL_OPENCL_LAYER";
/// The word after a call's arguments. It has the address of the platform's handle, which the
/// device's follows, and then a function that makes an event's callback and releases the event.
pub const ROOTS: usize = 14;
/// The word after that: where a callback that is due goes, as a function and two arguments.
pub const DUE: usize = 15;
/// The call that only asks for the next of those.
pub const NEXT_DUE: &str = "dovetailNextDue";
