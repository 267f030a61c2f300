//! What the code that compilers add to a program calls.

use crate::cuda::arguments::Arguments;
use crate::cuda::error::Outcome;
use crate::cuda::modules::Name;
use crate::cuda::runtime::{Calls, Runtime};
use crate::cuda::textures::Reference;

pub const CALLS: Calls = &[
    ("__cudaRegisterFatBinary", |rt, a| {
        rt.modules.add(a[0], a[1]);
        Ok(())
    }),
    ("__cudaUnregisterFatBinary", |rt, a| {
        rt.modules.remove(a[0]);
        rt.references.retain(|_, reference| reference.name.module != a[0]);
        Ok(())
    }),
    ("__cudaRegisterFunction", |rt, a| name(rt, a).map(|name| rt.modules.add_function(a[1], name))),
    ("__cudaRegisterVar", |rt, a| {
        name(rt, a).map(|name| _ = rt.modules.variables.entry(a[1]).or_insert(name))
    }),
    ("__cudaRegisterManagedVar", |rt, a| {
        name(rt, a).map(|name| rt.modules.add_managed(a[1], name))
    }),
    ("__cudaRegisterTexture", |rt, a| reference(rt, a, Some(a.int(5) != 0))),
    ("__cudaRegisterSurface", |rt, a| reference(rt, a, None)),
    ("__cudaRegisterHostVar __cudaRegisterUnifiedTable", |_, _| Ok(())),
    ("__cudaInitModule", |rt, a| rt.modules.load(a[0], &mut rt.gpu).map(drop)),
    // A kernel's handle is the address of its function.
    ("__cudaGetKernel cudaGetKernel", |rt, a| rt.put_word(a[0], a[1])),
    ("exit", |rt, _| rt.gpu.finish()),
];

fn name(rt: &Runtime, a: Arguments<'_>) -> Outcome<Name> {
    Ok(Name { module: a[0], symbol: rt.gpu.session.process.string(a[3])? })
}

fn reference(rt: &mut Runtime, a: Arguments<'_>, normalized_values: Option<bool>) -> Outcome {
    let name = name(rt, a)?;
    rt.references.insert(a[1], Reference { name, normalized_values, bound: None, written: None });
    Ok(())
}
