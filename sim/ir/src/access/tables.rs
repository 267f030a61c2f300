//! Look-ups in the program's constant variables, whose contents are known.

use super::case::{Case, Step};
use super::expression::Id;
use super::form::Form;
use super::summary::Cause;
use crate::ir::pointer::{self, Kind};

/// Entries over which a least and a greatest are looked for, at most.
const MAX_ENTRIES: i128 = 1024;

impl Case<'_, '_> {
    /// The value of `id`, which is loaded from `offset` bytes past `pointer` in `table`.
    pub(super) fn entry(&mut self, id: Id, table: u32, pointer: Id, offset: i32) -> Step<Form> {
        let ty = self.expression(id).ty;
        let bytes = &self.group.launch.constant_data()[table as usize].bytes;
        let start = i128::from(pointer::to(Kind::Constant, table, 0));
        let at = self.value(pointer)?.shifted(i128::from(offset) - start);
        let at = self.wrap(at, pointer, true)?;
        let (first, last) =
            self.settle(&at, pointer)?.map_or_else(|| self.ends(&at), |at| (at, at));
        let step = at.terms.divisor().max(1);
        // Outside the table the load faults, and what it would give is of no account.
        let first = if first < 0 { first.rem_euclid(step) } else { first };
        let last = last.min(bytes.len() as i128 - i128::from(ty.bytes()));
        if last - first > MAX_ENTRIES * step {
            return Ok(self.unknown(id, true));
        }
        let read = |at: i128| {
            let entry = bytes[at as usize..][..ty.bytes() as usize].iter().rev();
            i128::from(ty.signed(entry.fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
        };
        let entries = (first..=last).step_by(step as usize).map(read);
        Ok(match entries.clone().min().zip(entries.max()) {
            Some((least, most)) if least == most => Form::constant(least),
            Some((least, most)) => {
                self.note_cause(Cause::NotLinear, id);
                self.any(least, most)
            }
            None => Form::constant(0),
        })
    }
}
