//! The SPIR-V reader.
//!
//! [`read`] takes in the declarations. Each kernel is turned into IR when it is first used, inlining
//! calls as they are met, so that what one kernel lacks support for troubles no other.

mod arithmetic;
mod body;
mod composites;
mod constants;
mod declarations;
mod folding;
mod geometry;
mod imports;
mod intrinsics;
mod library;
mod memory;
mod module;
mod names;
mod outline;
mod parse;
mod runtime;
mod signature;
mod specialise;
mod translator;
mod types;
mod wide;
mod words;
mod work_items;

use std::mem::take;

use dovetail_ir::{Function, Parameter, ReadError, Reader, ValueType};

pub use declarations::{Declaration, declarations};
pub use imports::is_imported;
use module::Module;
pub use names::{DEFINED, IMPORTED, REFUSED, unescape};
pub use outline::{Outline, outline};
pub use specialise::{specialisation_size, specialise};
pub use words::with_build_flags;

/// `adjust` may change the build flags that the module states.
pub fn read(
    bytes: &[u8],
    adjust: &dyn Fn(&mut dovetail_ir::BuildFlags),
) -> Result<dovetail_ir::Module, ReadError> {
    let mut module = Module::parse(bytes)?;
    adjust(&mut module.flags);
    Ok(dovetail_ir::Module {
        format: words::FORMAT,
        entries: module.entries.clone(),
        files: module.files.clone(),
        constant_data: take(&mut module.constant_data),
        globals: take(&mut module.globals),
        relocations: take(&mut module.relocations),
        symbols: Vec::new(),
        flags: module.flags,
        reader: Box::new(module),
    })
}

impl Reader for Module {
    fn parameters(&self, entry: usize) -> Result<Vec<Parameter>, ReadError> {
        self.signature(entry)
    }

    fn pointees(&self, entry: usize) -> Vec<Option<ValueType>> {
        let params = self.body(self.entry_functions[entry]).map_or(&[][..], |body| &body.params);
        params.iter().map(|(_, ty)| self.pointed_to(*ty)).collect()
    }

    fn function(&self, entry: usize) -> Result<Function, ReadError> {
        self.translate(entry)
    }
}
