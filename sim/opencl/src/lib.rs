//! Dovetail's link to real OpenCL drivers: capture, calibration and validation.
//!
//! The driver's library is loaded on first use, so nothing else needs it installed.

pub mod calibrate;
pub mod capture;
mod choice;
mod driver;
mod timing;
pub mod validate;

pub use choice::DeviceError;
pub use driver::RealDevice;
