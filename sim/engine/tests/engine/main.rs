//! The engine with real kernels and scripts.

mod children;
mod cost_model;
mod determinism;
mod device_files;
mod edges;
mod faults;
mod kernel_cache;
mod live;
mod races;
mod several_devices;
mod spinning;
mod support;
