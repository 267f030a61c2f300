//! Tests of the PTX reader, through both interpreters. They need no compiler.

mod calls;
mod errors;
mod forms;
mod fuzz;
mod hardware;
mod hardware_maths;
mod machine;
mod modules;
mod shapes;
mod textures;
