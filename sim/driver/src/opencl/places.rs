//! The bytes that a transfer names, in a buffer, an image or the program's memory.

use dovetail_model::{Area, Image, Region};
use opencl_sys::*;

use super::arguments::triple;
use super::failure::{Result, require};
use super::objects::{Handle, Memory};
use super::state::Platform;
use crate::process::Rows;

/// A box of `[bytes, rows, slices]` at `origin` in what starts at `base`. A pitch of 0 means packed.
pub fn rectangle(base: u64, origin: [u64; 3], size: [u64; 3], pitches: [u64; 2]) -> Result<Rows> {
    let ([x, y, z], [width, height, depth], [row, slice]) =
        (origin.map(u128::from), size.map(u128::from), pitches.map(u128::from));
    // So nothing below overflows.
    require(
        origin.iter().chain(&size).chain(&pitches).all(|&number| number < 1 << 40),
        CL_INVALID_VALUE,
    )?;
    let row = if row == 0 { width } else { row };
    let slice = if slice == 0 { row * height } else { slice };
    require(!size.contains(&0) && row >= width && slice >= row * height, CL_INVALID_VALUE)?;
    let start = u128::from(base) + x + y * row + z * slice;
    require(start + depth * slice <= u64::MAX.into(), CL_INVALID_VALUE)?;
    let [width, height, depth] = size;
    Ok(Rows {
        address: start as u64,
        width,
        height,
        depth,
        pitch: row as u64,
        slice_pitch: slice as u64,
    })
}

/// The bytes of `region` that `rows` name, whose address counts from its start.
pub fn within(region: Region, rows: &Rows) -> Result<Area> {
    require(rows.bounds().end <= region.len.into(), CL_INVALID_VALUE)?;
    let size = [rows.width, rows.height, rows.depth].map(|it| it as u32);
    let pitch = if rows.height > 1 { rows.pitch } else { rows.width };
    let slice_pitch = if rows.depth > 1 { rows.slice_pitch } else { pitch * rows.height };
    Ok(Area::rectangle(
        region.buffer,
        region.start + rows.address as u32,
        size,
        [pitch as u32, slice_pitch as u32],
    ))
}

/// `len` bytes of `region` from `offset`.
pub fn stretch(region: Region, offset: u64, len: u64) -> Result<Area> {
    require(offset.saturating_add(len) <= region.len.into(), CL_INVALID_VALUE)?;
    Ok(Region { start: region.start + offset as u32, len: len as u32, ..region }.into())
}

impl Platform {
    /// A buffer or a sub-buffer that `queue` may use.
    pub(super) fn buffer(&self, queue: Handle, handle: Handle) -> Result<&Memory> {
        let memory = self.handles.beside::<Memory>(queue, handle)?;
        require(memory.image.is_none(), CL_INVALID_MEM_OBJECT)?;
        Ok(memory)
    }

    /// An image that `queue` may use, and the rows of it that the origin and the region at these addresses name.
    pub(super) fn pixels(
        &self,
        queue: Handle,
        handle: Handle,
        origin: u64,
        region: u64,
    ) -> Result<(Image, Rows)> {
        let image =
            self.handles.beside::<Memory>(queue, handle)?.image.ok_or(CL_INVALID_MEM_OBJECT)?;
        let ([x, y, z], [width, height, depth]) =
            (triple(&self.session.process, origin)?, triple(&self.session.process, region)?);
        let fits = x.saturating_add(width) <= image.width.into()
            && y.saturating_add(height) <= image.height.into();
        require(fits && z == 0 && depth == 1, CL_INVALID_VALUE)?;
        let pixel = u64::from(image.pixel_len());
        let rows = rectangle(
            0,
            [x * pixel, y, 0],
            [width * pixel, height, 1],
            [u64::from(image.width) * pixel, 0],
        )?;
        Ok((image, rows))
    }
}

#[cfg(test)]
mod tests {
    use dovetail_model::BufferId;

    use super::*;

    #[test]
    fn a_box_names_the_bytes_that_three_loops_do() {
        let region = Region { buffer: BufferId(0), start: 128, len: 400 };
        for seed in 0..3u64.pow(8) {
            let [x, y, z, width, height, depth, row_gap, slice_gap] =
                std::array::from_fn(|digit| seed / 3u64.pow(digit as u32) % 3);
            let size = [width + 1, height + 1, depth + 1];
            let row = size[0] + 9 * row_gap;
            let slice = row * (size[1] + slice_gap);
            let mut expected = Vec::new();
            for (k, j) in (z..z + size[2]).flat_map(|k| (y..y + size[1]).map(move |j| (k, j))) {
                expected.extend((x..x + size[0]).map(|i| (128 + i + j * row + k * slice) as usize));
            }
            let area = within(region, &rectangle(0, [x, y, z], size, [row, slice]).unwrap());
            let named = area.ok().map(|area| area.rows().flatten().collect::<Vec<_>>());
            assert_eq!(named, expected.iter().all(|&at| at < 528).then_some(expected));
        }
    }

    #[test]
    fn huge_numbers_are_refused() {
        assert!(rectangle(0, [0, u64::MAX, 0], [1, 1, 1], [0, 0]).is_err());
        assert!(rectangle(0, [0; 3], [1 << 39; 3], [0, 0]).is_err());
        assert!(rectangle(u64::MAX, [0; 3], [8, 1, 1], [0, 0]).is_err());
    }
}
