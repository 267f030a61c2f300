//! 2D images, which are logged as buffers of packed rows.

use super::commands::{Enqueue, Parameters};
use super::driver::{self, slice, value};
use super::host_area::HostArea;
use super::log::{Area, Handle, Operation, Pixels};
use super::objects::{self, add_memory, add_part, unrepresented};
use super::recorder::Call;
use super::transfers::{Triple, begin_map, end_map, triple};

const IMAGE_2D: u32 = 0x10F1;
const IMAGE_ELEMENT_SIZE: u32 = 0x1111;
const OTHER_IMAGES: &str = "images that are not 2D, or that lie over a buffer with padded rows";

/// `cl_image_desc`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Description {
    kind: u32,
    width: usize,
    height: usize,
    depth: usize,
    array_size: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: u32,
    samples: u32,
    buffer: Handle,
}

unsafe fn made(
    call: &Call,
    image: Handle,
    format: *const [u32; 2],
    description: *const Description,
    host: usize,
) -> Handle {
    if image == 0 {
        return image;
    }
    let ([channel_order, channel_type], Description { kind, width, height, row_pitch, buffer, .. }) =
        (*format, *description);
    let pixel_bytes = value(driver::image_info, image, IMAGE_ELEMENT_SIZE).unwrap_or(0);
    let row = width * pixel_bytes;
    if kind != IMAGE_2D || (buffer != 0 && ![0, row].contains(&row_pitch)) {
        return unrepresented(image, OTHER_IMAGES);
    }
    let pixels = Some(Pixels { width, height, pixel_bytes, channel_order, channel_type });
    if buffer != 0 {
        add_part(call, image, buffer, 0, row * height, pixels);
    } else {
        let contents =
            HostArea::like(&Area { height, ..Area::linear(image, 0, row) }, host, row_pitch, 0);
        add_memory(call, image, row * height, pixels, (host != 0).then_some(contents));
    }
    image
}

/// A rectangle of pixels. It is empty for an image that is not represented.
unsafe fn area(memory: Handle, origin: Triple, region: Triple) -> Area {
    let pixels = objects::find(memory).and_then(|known| known.pixels);
    let Some(Pixels { width: image_width, pixel_bytes, .. }) = pixels else {
        return Area::linear(memory, 0, 0);
    };
    let ([x, y, _], [width, height, _], row_pitch) =
        (triple(origin), triple(region), image_width * pixel_bytes);
    let stretch = Area::linear(memory, y * row_pitch + x * pixel_bytes, width * pixel_bytes);
    Area { height, row_pitch, slice_pitch: row_pitch * height, ..stretch }
}

fn with_host(area: Area, address: usize, row_pitch: usize) -> (Area, HostArea) {
    let host = HostArea::like(&area, address, row_pitch, 0);
    (area, host)
}

/// The rows of `pixels`, packed into `buffer` from `offset`.
fn packed(pixels: &Area, buffer: Handle, offset: usize) -> Area {
    Area { memory: buffer, ..HostArea::like(pixels, offset, 0, 0).0 }
}

hooks! {
    96 fn create(
        context: Handle, flags: u64, format: *const [u32; 2], description: *const Description,
        host: usize, status: usize,
    ) -> Handle {
        made(&Call::begin(), forward!(), format, description, host)
    }
    147 fn create_with_properties(
        context: Handle, properties: usize, flags: u64, format: *const [u32; 2],
        description: *const Description, host: usize, status: usize,
    ) -> Handle {
        made(&Call::begin(), forward!(), format, description, host)
    }
    15 fn create_2d(
        context: Handle, flags: u64, format: *const [u32; 2], width: usize, height: usize,
        row_pitch: usize, host: usize, status: usize,
    ) -> Handle {
        let description = Description { kind: IMAGE_2D, width, height, row_pitch, ..Description::default() };
        made(&Call::begin(), forward!(), format, &description, host)
    }
    16 fn create_3d(
        context: Handle, flags: u64, format: usize, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: usize, status: usize,
    ) -> Handle {
        unrepresented(forward!(), OTHER_IMAGES)
    }
    51 fn read(
        queue: Handle, image: Handle, blocking: u32, origin: Triple, region: Triple, row: usize,
        slice: usize, host: usize, waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        let areas = with_host(area(image, origin, region), host, row);
        Enqueue::read(Parameters(queue, &mut waits, &mut after, &mut event), blocking, areas).end(forward!())
    }
    52 fn write(
        queue: Handle, image: Handle, blocking: u32, origin: Triple, region: Triple, row: usize,
        slice: usize, host: usize, waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        let areas = with_host(area(image, origin, region), host, row);
        Enqueue::write(Parameters(queue, &mut waits, &mut after, &mut event), blocking, areas).end(forward!())
    }
    53 fn copy(
        queue: Handle, from: Handle, to: Handle, from_origin: Triple, to_origin: Triple,
        region: Triple, waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        Enqueue::begin(Parameters(queue, &mut waits, &mut after, &mut event), || Operation::Copy {
            from: area(from, from_origin, region),
            to: area(to, to_origin, region),
        }).end(forward!())
    }
    54 fn copy_to_buffer(
        queue: Handle, image: Handle, buffer: Handle, origin: Triple, region: Triple, offset: usize,
        waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        Enqueue::begin(Parameters(queue, &mut waits, &mut after, &mut event), || {
            let from = area(image, origin, region);
            Operation::Copy { to: packed(&from, buffer, offset), from }
        }).end(forward!())
    }
    55 fn copy_from_buffer(
        queue: Handle, buffer: Handle, image: Handle, offset: usize, origin: Triple, region: Triple,
        waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        Enqueue::begin(Parameters(queue, &mut waits, &mut after, &mut event), || {
            let to = area(image, origin, region);
            Operation::Copy { from: packed(&to, buffer, offset), to }
        }).end(forward!())
    }
    103 fn fill(
        queue: Handle, image: Handle, colour: *const u8, origin: Triple, region: Triple,
        waits: u32, after: *const Handle, event: *mut Handle,
    ) -> i32 {
        Enqueue::begin(Parameters(queue, &mut waits, &mut after, &mut event), || Operation::FillImage {
            to: area(image, origin, region),
            colour: slice(colour, 16).to_vec(),
        }).end(forward!())
    }
    57 fn map(
        queue: Handle, image: Handle, blocking: u32, flags: u64, origin: Triple, region: Triple,
        row: *const usize, slice: usize, waits: u32, after: *const Handle, event: *mut Handle,
        status: usize,
    ) -> usize {
        let area = area(image, origin, region);
        let (enqueue, address) = (begin_map(Parameters(queue, &mut waits, &mut after, &mut event), blocking, flags, &area), forward!());
        end_map(enqueue, flags, area, address, row.as_ref().copied().unwrap_or(0))
    }
}
