//! The pixels of images as addresses.

use super::case::{Case, Step};
use super::expression::Id;
use super::form::Form;
use super::summary::{Cause, Target};
use crate::ir::{ImageQuery, Ty, to_float};
use crate::parameter::Image;

const NORMALIZED_COORDINATES: i128 = 1;
const ADDRESSING: i128 = 0xe;
/// The addressing modes above this one wrap around.
const CLAMP: i128 = 4;
const LINEAR: i128 = 0x20;

impl Case<'_, '_> {
    pub(super) fn image_property(&mut self, id: Id, query: ImageQuery, argument: u32) -> Form {
        let bound = self.group.launch.bound(Target::Argument(argument));
        let Some(image) = bound.first().and_then(|bound| bound.image) else {
            return self.unknown(id, true);
        };
        Form::constant(i128::from(image.property(query)))
    }

    /// The offset of the pixel at `place`, or of the nearest one.
    pub(super) fn pixel(&mut self, image: &Image, place: [Id; 2]) -> Step<Form> {
        let x = self.number(place[0], true)?;
        let y = self.number(place[1], true)?;
        self.nearest(image, place, [x, y])
    }

    /// The offsets of the pixels that `sampler` may take for `place`.
    pub(super) fn sample(
        &mut self,
        image: &Image,
        sampler: Id,
        place: [Id; 2],
        floats: bool,
    ) -> Step<Form> {
        let bits = self.number(sampler, false)?;
        let bits = self.settle(&bits, sampler)?.filter(|bits| bits & ADDRESSING <= CLAMP);
        if !floats && bits.is_some_and(|bits| bits & (NORMALIZED_COORDINATES | LINEAR) == 0) {
            return self.pixel(image, place);
        }
        let mut along = |coordinate: Id, size: u32| -> Step<Form> {
            let ends = if floats { self.float_ends(coordinate)? } else { None };
            let Some((bits, ends)) = bits.zip(ends) else {
                self.cause.get_or_insert(Cause::Sampled);
                return Ok(self.any(0, i128::from(size) - 1));
            };
            let scale = if bits & NORMALIZED_COORDINATES == 0 { 1.0 } else { size as f32 };
            let [low, high] = ends.map(|end| to_float(Ty::I32, end) as f32 * scale);
            let (back, on) = if bits & LINEAR == 0 { (0.0, 0) } else { (0.5, 1) };
            let pixel = |end: f32| i128::from((end - back).floor() as i64);
            Ok(self.any(pixel(low), pixel(high) + on))
        };
        let coordinates = [along(place[0], image.width)?, along(place[1], image.height)?];
        self.nearest(image, place, coordinates)
    }

    fn nearest(&mut self, image: &Image, place: [Id; 2], [x, y]: [Form; 2]) -> Step<Form> {
        let mut clamp = |id: Id, coordinate: Form, size: u32| {
            let raised = self.least_or_most(id, coordinate, Form::constant(0), false)?;
            self.least_or_most(id, raised, Form::constant(i128::from(size) - 1), true)
        };
        let (x, y) = (clamp(place[0], x, image.width)?, clamp(place[1], y, image.height)?);
        Ok(x.plus(&y, image.width.into()).times(image.pixel_len().into()))
    }
}
