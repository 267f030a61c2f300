//! Programs and their kernels.

use std::sync::Arc;

use dovetail_kernel::{Kernel, Program};
use dovetail_model::{Buffer, Element, Region, Result};
use rhai::{Array, Dynamic};

use crate::script::LoadedProgram;
use crate::script::call::{Call, Function};

pub(super) const FUNCTIONS: &[Function] = &[
    Function { usage: "build(path, options?)", run: build },
    Function { usage: "program.kernel(name)", run: kernel },
    Function { usage: "program.kernels()", run: kernels },
    Function {
        usage: "kernel.name",
        run: |call| Ok(handle(call).kernel.info().name.clone().into()),
    },
    Function {
        usage: "kernel.registers",
        run: |call| Ok(i64::from(handle(call).kernel.info().registers).into()),
    },
    Function { usage: "kernel.with_registers(count)", run: with_registers },
    Function { usage: "kernel.with_executor(name)", run: with_executor },
];

#[derive(Clone)]
pub(super) struct ProgramHandle {
    pub built: Arc<LoadedProgram>,
    program: Program,
    /// The program's global variables, which each `build` makes afresh.
    pub variables: Option<Region>,
}

#[derive(Clone)]
pub(super) struct KernelHandle {
    pub program: ProgramHandle,
    pub kernel: Kernel,
}

fn handle(call: &Call) -> KernelHandle {
    call.receiver()
}

fn build(call: &Call) -> Result<Dynamic> {
    let options = call.optional(1).map(|options| options.text()).transpose()?.unwrap_or_default();
    let built = call.session.script.library.build(&call.argument(0).text()?, &options)?;
    let name = format!("{} variables", built.code.path.file_stem().unwrap_or_default().display());
    let program = built.program.placed_in(call.session.host.next_buffer());
    let variables = program
        .variables()
        .map(|initial| call.session.add_buffer(Buffer::from_bytes(name, Element::U8, initial)));
    let variables = variables.transpose()?;
    Ok(Dynamic::from(ProgramHandle { built, program, variables }))
}

fn kernel(call: &Call) -> Result<Dynamic> {
    let program: ProgramHandle = call.receiver();
    let kernel = program.program.kernel(&call.argument(0).text()?)?;
    Ok(Dynamic::from(KernelHandle { program, kernel }))
}

fn kernels(call: &Call) -> Result<Dynamic> {
    let program: ProgramHandle = call.receiver();
    Ok(program.built.program.kernel_names().into_iter().map(Into::into).collect::<Array>().into())
}

fn with_executor(call: &Call) -> Result<Dynamic> {
    let KernelHandle { program, kernel } = handle(call);
    let kernel = kernel.with_executor(call.argument(0).text()?.parse()?);
    Ok(Dynamic::from(KernelHandle { program, kernel }))
}

fn with_registers(call: &Call) -> Result<Dynamic> {
    let KernelHandle { program, kernel } = handle(call);
    let kernel = kernel.with_registers(call.argument(0).count::<u16>(1)?.into());
    Ok(Dynamic::from(KernelHandle { program, kernel }))
}
