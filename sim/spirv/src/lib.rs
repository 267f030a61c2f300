//! OpenCL C to SPIR-V, and SPIR-V to Dovetail's IR. No other crate knows either language.

mod compiler;
mod reader;

use dovetail_ir::Module;
use dovetail_model::Result;

use compiler::Options;
pub use compiler::{Compiler, compile, join_options, tools};
pub use compiler::{Unit, check_unit, directives, link};
pub use reader::{Declaration, declarations, specialisation_size, specialise};

/// Reads a module, and applies those of the build `options` that act after compilation: `-g`,
/// `-cl-uniform-work-group-size` and `-cl-fast-relaxed-math`.
pub fn read(bytes: &[u8], options: &str) -> Result<Module> {
    let given = Options::parse(options)?.flags;
    Ok(reader::read(bytes, &|flags| {
        flags.debug |= given.debug;
        flags.relaxed_maths |= given.relaxed_maths;
        flags.uniform_groups |= options.contains("-cl-uniform-work-group-size");
    })?)
}
