//! Tests of the compiler and the executor. They need `clang` and `llvm-spirv` 15 and 19 on `PATH`.

mod analysis;
mod compiler;
mod counters;
mod enqueue;
mod fuzz;
mod gotos;
mod program_test;
mod ragged;
mod random;
mod slices;
mod suites;
mod support;
mod threads;
mod values;
