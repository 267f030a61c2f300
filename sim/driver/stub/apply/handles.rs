//! Redirects the calls that name a kernel or a variable of a module that has been replaced.

use super::link;
use super::modules::{self, Modules};
use super::runtime::{Code, INVALID_VALUE, Words, address, read, words, write};

/// What becomes of a call.
pub enum Redirected {
    Call(&'static str, Words),
    Done(Code),
}

/// Room for a `cudaKernelNodeParams`, which must outlive the call.
pub type Node = [u64; 7];

/// Whether the function `base` takes a kernel or a variable, so that modules must be loaded first.
pub fn concerns(base: &str) -> bool {
    let parts = ["Func", "Kernel", "Occupancy", "Symbol", "cudaGraphAddNode", "NodeSetParams"];
    parts.iter().any(|part| base.contains(part)) && base != "cudaLaunchHostFunc"
}

/// `base` is `name` without the suffix for a thread's own stream.
pub fn redirect(
    modules: &Modules,
    name: &'static str,
    base: &str,
    mut a: Words,
    node: &mut Node,
) -> Redirected {
    let mut of_node = |at: usize, a: &mut Words| {
        *node = read(a[at]);
        node[0] = modules.handle(node[0]);
        a[at] = address(node);
    };
    match base {
        _ if !modules.replaces_any => {}
        "cudaLaunchKernel"
        | "cudaLaunchCooperativeKernel"
        | "cudaFuncSetAttribute"
        | "cudaFuncSetCacheConfig"
        | "cudaFuncSetSharedMemConfig"
        | "cudaFuncGetParamInfo"
        | "cudaFuncGetParamCount" => {
            a[0] = modules.handle(a[0]);
        }
        "cudaGetKernel" if modules.handle(a[1]) != a[1] => {
            write(a[0], modules.handle(a[1]));
            return Redirected::Done(0);
        }
        "cudaLaunchKernelExC" | "cudaFuncGetAttributes" | "cudaFuncGetName" => {
            a[1] = modules.handle(a[1]);
        }
        _ if base.starts_with("cudaOccupancy") => a[1] = modules.handle(a[1]),
        "cudaGraphAddKernelNode" if a[4] != 0 => of_node(4, &mut a),
        "cudaGraphKernelNodeSetParams" if a[1] != 0 => of_node(1, &mut a),
        "cudaGraphExecKernelNodeSetParams" if a[2] != 0 => of_node(2, &mut a),
        "cudaGraphAddNode"
        | "cudaGraphAddNode_v2"
        | "cudaGraphKernelNodeGetParams"
        | "cudaGraphNodeSetParams"
        | "cudaGraphExecNodeSetParams" => unsupported(base),
        _ if base.starts_with("cudaGraph") && base.contains("Symbol") => unsupported(base),
        _ if base.contains("Symbol") => return symbol(modules, name, base, a),
        _ => {}
    }
    Redirected::Call(name, a)
}

fn unsupported(name: &str) -> ! {
    link::refuse(format!(
        "the program calls `{name}`, which cannot be redirected to rewritten kernels and their \
         variables. Build it with nvcc, and use a plan from `sim advise --using graph`"
    ))
}

fn symbol(modules: &Modules, name: &'static str, base: &str, a: Words) -> Redirected {
    let is_written = base.starts_with("cudaMemcpyToSymbol");
    let Some(variable) = modules.variables.get(&a[usize::from(!is_written)]) else {
        return Redirected::Call(name, a);
    };
    let [start, bytes] = match modules::variable(variable) {
        Ok(found) => found,
        Err(code) => return Redirected::Done(code),
    };
    if base.starts_with("cudaGet") {
        write(a[0], if base == "cudaGetSymbolSize" { bytes } else { start });
        return Redirected::Done(0);
    }
    if a[2].checked_add(a[3]).is_none_or(|end| end > bytes) {
        return Redirected::Done(INVALID_VALUE);
    }
    let copy = match (base.ends_with("Async"), name == base) {
        (false, true) => "cudaMemcpy",
        (false, false) => "cudaMemcpy_ptds",
        (true, true) => "cudaMemcpyAsync",
        (true, false) => "cudaMemcpyAsync_ptsz",
    };
    let (to, from) = if is_written { (start + a[3], a[1]) } else { (a[0], start + a[3]) };
    Redirected::Call(copy, words(&[to, from, a[2], a[4], a[5]]))
}
