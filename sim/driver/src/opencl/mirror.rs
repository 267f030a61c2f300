//! The program's memory behind `CL_MEM_USE_HOST_PTR`.
//!
//! Programs that were written on a CPU's driver use it as the buffer itself, with no map. So what
//! either side changes is carried to the other, by comparing with what both last had.

use dovetail_model::Region;

use super::failure::Result;
use crate::process::Rows;
use crate::session::Session;

/// The bytes that are compared at once.
const STRETCH: usize = 4096;

pub struct Mirror {
    pub rows: Rows,
    common: Vec<u8>,
}

impl Mirror {
    /// `contents` are those of both `rows` and the buffer.
    pub fn new(rows: Rows, contents: Vec<u8>) -> Mirror {
        Mirror { rows, common: contents }
    }

    /// Where `region` lies in the program. Only an image has several rows, and it is used whole.
    pub fn rows_of(&self, region: Region) -> Rows {
        match self.rows.height {
            1 => Rows::flat(self.rows.address + u64::from(region.start), region.len.into()),
            _ => self.rows,
        }
    }

    /// Carries the program's changes to the device.
    pub fn push(&mut self, session: &mut Session, region: Region) -> Result {
        let host = session.process.gather(&self.rows_of(region))?;
        let common = &mut self.common[region.bytes()];
        if host != common {
            let mut device = session.peek(region)?;
            carry(common, &host, &mut device);
            session.poke(region, &device);
        }
        Ok(())
    }

    /// Carries the device's changes to the program.
    pub fn pull(&mut self, session: &mut Session, region: Region) -> Result {
        let (device, rows) = (session.peek(region)?, self.rows_of(region));
        let common = &mut self.common[region.bytes()];
        if device != common {
            let mut host = session.process.gather(&rows)?;
            carry(common, &device, &mut host);
            session.process.scatter(&rows, &host)?;
        }
        Ok(())
    }
}

/// Copies the bytes of `changed` that differ from `common` to that and to `other`.
fn carry(common: &mut [u8], changed: &[u8], other: &mut [u8]) {
    let pairs = changed.chunks(STRETCH).zip(other.chunks_mut(STRETCH));
    for (common, (changed, other)) in common.chunks_mut(STRETCH).zip(pairs) {
        if other == common {
            other.copy_from_slice(changed);
        } else if changed != common {
            (0..common.len())
                .filter(|&at| changed[at] != common[at])
                .for_each(|at| other[at] = changed[at]);
        }
        common.copy_from_slice(changed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_what_only_it_changed() {
        let (mut common, mut host, mut device) = ([1, 2, 3], [9, 2, 3], [1, 2, 7]);
        carry(&mut common, &host, &mut device);
        assert_eq!((common, device), ([9, 2, 3], [9, 2, 7]));
        carry(&mut common, &device, &mut host);
        assert_eq!((common, host), ([9, 2, 7], [9, 2, 7]));
    }
}
