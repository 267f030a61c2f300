//! The commands that calibrate and validate a device.

mod commands;
mod cpu;
mod cuda;
mod predictions;
mod saved_files;
mod traces;
