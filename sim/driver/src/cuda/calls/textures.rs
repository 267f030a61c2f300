//! Arrays, texture and surface objects, and the references that came before those.

use dovetail_kernel::Texture;

use crate::cuda::arguments::{Arguments, Fields};
use crate::cuda::error::*;
use crate::cuda::gpu::Kind;
use crate::cuda::runtime::{Calls, Runtime};
use crate::cuda::textures::{Array, Format, Modes};

/// What all versions have of a `cudaResourceDesc` and a `cudaTextureDesc`.
const RESOURCE_BYTES: u64 = 64;
const MODES_BYTES: u64 = 64;

pub const CALLS: Calls = &[
    ("cudaMallocArray", |rt, a| allocate(rt, a, [a[2], a[3], 0], a.unsigned(4))),
    ("cudaMalloc3DArray", |rt, a| {
        rt.fields(a[2], 24).and_then(|it| allocate(rt, a, it.words(0), a.unsigned(3)))
    }),
    ("cudaFreeArray", |rt, a| {
        if a[0] == 0 {
            return Ok(());
        }
        array(rt, a[0]).and_then(|_| rt.outside_capture(a)).and_then(|()| rt.gpu.wait_to_free())?;
        rt.objects.arrays.remove(&a[0]);
        rt.gpu.free(a[0])
    }),
    ("cudaGetChannelDesc", |rt, a| {
        rt.put(a[0], &Fields::default().and_unsigneds(&array(rt, a[1])?.format.0))
    }),
    ("cudaArrayGetInfo", |rt, a| {
        let (Array { format, extent, flags }, none) = (array(rt, a[3])?, Fields::default);
        let all = [
            none().and_unsigneds(&format.0),
            none().and_words(&extent),
            none().and_unsigneds(&[flags]),
        ];
        (0..3).filter(|at| a[*at] != 0).try_for_each(|at| rt.put(a[at], &all[at]))
    }),
    ("cudaCreateTextureObject", |rt, a| {
        let (resource, fields) = (rt.fields(a[1], RESOURCE_BYTES)?, rt.fields(a[2], MODES_BYTES)?);
        let modes = Modes::of_object(&fields);
        if a[3] != 0 || modes.is_srgb {
            return Err(rt.unsupported("a texture with a resource view, or with sRGB values"));
        }
        let texture = modes.apply(texture(rt, &resource)?)?;
        create(rt, a[0], texture, [resource, fields])
    }),
    ("cudaCreateSurfaceObject", |rt, a| {
        let resource = rt.fields(a[1], RESOURCE_BYTES)?;
        require(resource.unsigned(0) == 0, INVALID_VALUE)?;
        let surface = texture(rt, &resource)?;
        create(rt, a[0], surface, [resource, Fields::default()])
    }),
    ("cudaDestroyTextureObject cudaDestroySurfaceObject", |rt, a| {
        match rt.objects.descriptors.remove(&a[0]) {
            Some(_) => rt.gpu.free(a[0]),
            None => require(a[0] == 0, INVALID_VALUE),
        }
    }),
    ("cudaGetTextureObjectResourceDesc cudaGetSurfaceObjectResourceDesc", |rt, a| {
        made_from(rt, a, 0)
    }),
    ("cudaGetTextureObjectTextureDesc", |rt, a| made_from(rt, a, 1)),
    ("cudaBindTexture", |rt, a| {
        // The size may be left out, as the largest number.
        let len = a[4].min(room(rt, a[2])?);
        let texture = bound_format(rt, a)?.linear(a[2], len)?;
        bind(rt, a[0], a[1], Some(texture))
    }),
    ("cudaBindTexture2D", |rt, a| {
        let texture =
            room(rt, a[2]).and_then(|_| bound_format(rt, a))?.pitched(a[2], [a[4], a[5], a[6]])?;
        bind(rt, a[0], a[1], Some(texture))
    }),
    ("cudaBindTextureToArray cudaBindSurfaceToArray", |rt, a| {
        let texture = array(rt, a[1])?.texture(a[1])?;
        bind(rt, 0, a[0], Some(texture))
    }),
    ("cudaUnbindTexture", |rt, a| bind(rt, 0, a[0], None)),
    ("cudaGetTextureAlignmentOffset", |rt, a| rt.put_word(a[0], 0)),
    ("cudaGetTextureReference cudaGetSurfaceReference", |rt, a| {
        if rt.references.contains_key(&a[1]) {
            return rt.put_word(a[0], a[1]);
        }
        let name = rt.gpu.session.process.string(a[1]).or(Err(INVALID_TEXTURE))?;
        let mangled = format!("_ZL{}{name}", name.len());
        let mut named =
            rt.references.iter().filter(|it| [&name, &mangled].contains(&&it.1.name.symbol));
        rt.put_word(a[0], *named.next().ok_or(INVALID_TEXTURE)?.0)
    }),
];

fn format(rt: &Runtime, address: u64) -> Outcome<Format> {
    Ok(Format(rt.fields(address, 20)?.unsigneds(0)))
}

/// The format that a call binds a reference with, or else the reference's own.
fn bound_format(rt: &Runtime, a: Arguments<'_>) -> Outcome<Format> {
    format(rt, if a[3] == 0 { a[1].wrapping_add(20) } else { a[3] })
}

fn array(rt: &Runtime, handle: u64) -> Outcome<Array> {
    rt.objects.arrays.get(&handle).copied().ok_or(INVALID_HANDLE)
}

fn allocate(rt: &mut Runtime, a: Arguments<'_>, extent: [u64; 3], flags: u32) -> Outcome {
    let array = Array::new(format(rt, a[1])?, extent, flags)?;
    rt.outside_capture(a).and_then(|()| rt.put_word(a[0], 0))?;
    let address = rt.gpu.allocate(Kind::Internal, array.rows(0).bytes())?;
    rt.objects.arrays.insert(address, array);
    rt.put_word(a[0], address)
}

/// The bytes from `address` to the end of its allocation, which kernels can reach from now on.
fn room(rt: &mut Runtime, address: u64) -> Outcome<u64> {
    rt.gpu.expose(address)?;
    rt.gpu.find(address).map(|found| found.address + found.len - address).ok_or(INVALID_VALUE)
}

/// The texels that a `cudaResourceDesc` names.
fn texture(rt: &mut Runtime, resource: &Fields) -> Outcome<Texture> {
    let (address, format) = (resource.word(8), Format(resource.unsigneds(16)));
    match resource.unsigned(0) {
        0 => array(rt, address)?.texture(address),
        1 => Err(rt.unsupported("a mipmapped texture")),
        2 => format.linear(address, resource.word(40).min(room(rt, address)?)),
        3 => room(rt, address).and_then(|_| format.pitched(address, resource.words(40))),
        _ => Err(INVALID_VALUE),
    }
}

fn create(rt: &mut Runtime, result: u64, texture: Texture, made_from: [Fields; 2]) -> Outcome {
    let handle = rt.gpu.allocate_with(&texture.to_bytes())?;
    rt.objects.descriptors.insert(handle, made_from);
    rt.put_word(result, handle)
}

fn made_from(rt: &mut Runtime, a: Arguments<'_>, which: usize) -> Outcome {
    rt.put(a[0], &rt.objects.descriptors.get(&a[1]).ok_or(INVALID_VALUE)?[which])
}

/// Any address will do for a texture here, so the `offset` that a program is to add is 0.
fn bind(rt: &mut Runtime, offset: u64, reference: u64, texture: Option<Texture>) -> Outcome {
    rt.references.get_mut(&reference).ok_or(INVALID_TEXTURE)?.bound = texture;
    if offset == 0 { Ok(()) } else { rt.put_word(offset, 0) }
}
