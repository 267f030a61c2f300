//! The simulated OpenCL platform's part in the program. Each call goes through the capture layer,
//! and then to `sim capture` as it is.
//!
//! The library is both an installable client driver and a loader, so a program needs no loader, and
//! one that it brings need not take layers.

#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc)]

/// Defines a function that serves for any of OpenCL's. Those take up to 14 integers or pointers, and
/// in the C conventions of 64-bit Linux a function may read more of them than it was passed.
macro_rules! function {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($words:ident) $body:block) => {
        $(#[$attribute])*
        $visibility unsafe extern "C" fn $name(
            a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64,
            h: u64, i: u64, j: u64, k: u64, l: u64, m: u64, n: u64,
        ) -> u64 {
            let $words = [a, b, c, d, e, f, g, h, i, j, k, l, m, n];
            // SAFETY: the program passes what OpenCL's specification says.
            unsafe { $body }
        }
    };
}

mod forward;
mod functions;
#[path = "../link.rs"]
mod link;
mod settings;

pub(crate) const API: &str = "opencl";
