//! Modules that a program loads from PTX while it runs.

use crate::cuda::arguments::Arguments;
use crate::cuda::error::*;
use crate::cuda::images;
use crate::cuda::modules::Name;
use crate::cuda::runtime::{Calls, Runtime};

/// Sets these handles apart from the addresses that stand for the program's own modules and kernels.
const NO_ADDRESS: u64 = 1 << 62;

pub const CALLS: Calls = &[
    ("cudaLibraryLoadData", load),
    ("cudaLibraryGetKernel", kernel),
    ("cudaLibraryGetGlobal cudaLibraryGetManaged", variable),
    ("cudaLibraryUnload", unload),
];

/// The options are for a compiler that is not here, and change nothing.
fn load(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    require(a[0] != 0, INVALID_VALUE)?;
    let ptx = rt.gpu.session.process.string(a[1])?;
    if images::is_binary(&rt.gpu.session.process, a[1]) {
        return Err(rt.unsupported("loading a library that is not PTX text"));
    }
    let handle = rt.handle() | NO_ADDRESS;
    rt.modules.add_library(handle, ptx, &mut rt.gpu)?;
    rt.put_word(a[0], handle)
}

fn kernel(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    let (symbol, fresh) = (rt.gpu.session.process.string(a[2])?, rt.handle() | NO_ADDRESS);
    let known = rt.modules.library(a[1])?.kernels.get_mut(&symbol).ok_or(SYMBOL_NOT_FOUND)?;
    let handle = *known.get_or_insert(fresh);
    rt.modules.add_function(handle, Name { module: a[1], symbol });
    rt.put_word(a[0], handle)
}

fn variable(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    require(a[0] != 0 || a[1] != 0, INVALID_VALUE)?;
    let symbol = rt.gpu.session.process.string(a[3])?;
    let is_managed = rt.modules.library(a[2])?.managed.contains(&symbol);
    require(is_managed || a.name == "cudaLibraryGetGlobal", SYMBOL_NOT_FOUND)?;
    let bytes = rt.modules.load(a[2], &mut rt.gpu)?.variable(&symbol).ok_or(SYMBOL_NOT_FOUND)?;
    let results = [(a[0], bytes.address), (a[1], bytes.bytes())];
    results.into_iter().filter(|it| it.0 != 0).try_for_each(|(at, value)| rt.put_word(at, value))
}

fn unload(rt: &mut Runtime, a: Arguments<'_>) -> Outcome {
    rt.modules.library(a[0])?;
    if let Some(variables) = rt.modules.placed_variables(a[0]) {
        rt.gpu.wait_for_all()?;
        rt.gpu.free(variables)?;
    }
    rt.modules.remove(a[0]);
    Ok(())
}
