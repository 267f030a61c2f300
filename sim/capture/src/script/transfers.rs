//! Reads, writes, copies and fills.

use dovetail_model::trace::Operation;
use dovetail_model::{Area, Result, Span};

use super::writer::Writer;
use crate::literals::array;

impl Writer<'_> {
    /// A call up to its options, unless it has no effect that a script can have.
    pub fn transfer(
        &mut self,
        operation: &Operation,
        options: &mut Vec<String>,
    ) -> Result<Option<String>> {
        let Some(area) = operation.areas().into_iter().flatten().find(|area| area.bytes() > 0)
        else {
            return Ok(None);
        };
        let element = self.memories.element(area.buffer);
        *options = self.place(area, element.size(), "");
        Ok(Some(match operation {
            Operation::Read { bytes, .. } => {
                let buffer = self.buffer(area.buffer)?;
                let is_defined = self.defined[self.trace.whole(area.buffer).0.index()];
                let Some(bytes) = bytes.as_ref().filter(|_| is_defined) else {
                    self.needs_version_2 = true;
                    return Ok(Some(format!("compare({buffer}, ()")));
                };
                self.compared_reads += 1;
                options.push("tolerance: tolerance".to_owned());
                format!("compare({buffer}, {}", self.data.spell(bytes, element)?)
            }
            Operation::Write { bytes: Some(bytes), .. } => {
                format!("write({}, {}", self.target(area.buffer)?, self.data.spell(bytes, element)?)
            }
            Operation::Write { bytes: None, .. } => {
                return Ok(
                    self.gap("a write whose bytes were lost as the program ended".to_owned())
                );
            }
            Operation::Copy { from, to } => {
                let alike = element == self.memories.element(to.buffer);
                let (size, view) = if alike { (element.size(), "") } else { (1, ".view(\"u8\")") };
                let Some([from, to]) = of_one_shape(from, to) else {
                    return Ok(self.gap("copies between rectangles of different shapes".to_owned()));
                };
                *options =
                    [self.place(&from, size, "from_"), self.place(&to, size, "to_")].concat();
                format!(
                    "copy({}{view}, {}{view}",
                    self.buffer(from.buffer)?,
                    self.target(to.buffer)?
                )
            }
            Operation::Fill { pattern, .. } => {
                let pattern = pattern.repeat(element.size().div_ceil(pattern.len()));
                format!("fill({}, {}", self.target(area.buffer)?, array(&pattern, element))
            }
            _ => return Ok(None),
        }))
    }

    /// The options that pick the box `area`, in units of `size` bytes. `side` is `from_`, `to_` or empty.
    fn place(&self, area: &Area, size: usize, side: &str) -> Vec<String> {
        let (Span { start, len, stride, count }, depth) = (area.spans[0], area.spans.len());
        let next_slice = area.spans.get(1).map_or(start, |next| next.start);
        let [offset, width, height, row_pitch, slice_pitch] =
            [start, len, count, stride.max(len), next_slice - start].map(|it| it as usize);
        let mut options =
            Vec::from_iter((offset > 0).then(|| format!("{side}offset: {}", offset / size)));
        let axes = if depth > 1 { 3 } else { 2 };
        if height * depth > 1 {
            options.push(format!(
                "{side}pitch: {:?}",
                &[row_pitch / size, slice_pitch / size][..axes - 1]
            ));
            options.extend(
                (side != "to_")
                    .then(|| format!("size: {:?}", &[width / size, height, depth][..axes])),
            );
        } else if side != "to_" && width as u64 != self.trace.buffers[area.buffer.index()].len {
            options.push(format!("count: {}", width / size));
        }
        options
    }
}

/// A script gives one size for both sides of a copy, so each is cut where the other is, if that
/// leaves two boxes.
fn of_one_shape(from: &Area, to: &Area) -> Option<[Area; 2]> {
    let shape = |area: &Area| (area.spans[0].len, area.spans[0].count, area.spans.len());
    if shape(from) == shape(to) {
        return Some([from.clone(), to.clone()]);
    }
    let len = from.spans[0].len.min(to.spans[0].len);
    let starts = [from, to]
        .map(|area| area.rows().flat_map(|row| row.step_by(len as usize)).collect::<Vec<_>>());
    let rows = (from.bytes() / u64::from(len)) as u32;
    let as_box = |area: &Area, starts: &[usize], count: u32| {
        let stride =
            starts.get(1).filter(|_| count > 1).map_or(len, |second| (second - starts[0]) as u32);
        let slice = starts.get(count as usize).map_or(0, |next| (next - starts[0]) as u32);
        let span = |z: u32| Span { start: starts[0] as u32 + z * slice, len, stride, count };
        let cut = Area { buffer: area.buffer, spans: (0..rows / count).map(span).collect() };
        cut.rows().map(|row| row.start).eq(starts.iter().copied()).then_some(cut)
    };
    let heights =
        [from, to].map(|area| area.spans[0]).map(|it| [it.len * it.count / len, it.len / len]);
    let both = |count| Some([as_box(from, &starts[0], count)?, as_box(to, &starts[1], count)?]);
    heights.into_iter().flatten().find_map(both)
}

#[cfg(test)]
mod tests {
    use dovetail_model::BufferId;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_sides_of_a_copy_keep_their_bytes(size in [1..4u32, 1..4, 1..4], padding in [0..2u32, 0..2, 0..2, 0..2]) {
            let area = |row: u32, slice: u32| {
                let row = size[0] + row;
                Area::rectangle(BufferId(0), 3, size, [row, row * size[1] + slice])
            };
            let given = [area(padding[0], padding[1]), area(padding[2], padding[3])];
            let [from, to] = of_one_shape(&given[0], &given[1]).unwrap();
            prop_assert!(from.rows().map(|row| row.len()).eq(to.rows().map(|row| row.len())));
            prop_assert!(from.rows().flatten().eq(given[0].rows().flatten()));
            prop_assert!(to.rows().flatten().eq(given[1].rows().flatten()));
        }
    }
}
