//! Tests of the compiler and the executor. They need `clang` and `llvm-spirv` 15 and 19 on `PATH`.

mod accelerators;
mod analysis;
mod comparison;
mod compiler;
mod counters;
mod enqueue;
mod fuzz;
mod gotos;
mod machine_code;
mod pointers;
mod program_test;
mod random;
mod slices;
mod suites;
mod support;
mod threads;
mod uneven_loops;
mod values;
mod widths;
