//! The bandwidth that a device's groups take from its shared cache and from memory.

use super::Track;
use super::clock::Clock;
use super::residents::outline;
use crate::bandwidth::rates;
use crate::plot::canvas::{Pen, Picture, Rect};
use crate::plot::frame::Swatch;
use crate::plot::palette::{BROWN, Colour, MUTED, SAND, SHADE};

pub(super) const HEIGHT: f64 = 30.0;
const SOURCES: [(&str, Colour); 2] = [("from the L2 cache", SAND), ("from memory", BROWN)];

/// By device and source, the mean GB/s in each pixel column. Empty if nothing moved.
pub(super) struct Traffic(Vec<[Vec<f64>; 2]>);

impl Traffic {
    pub fn new(track: &Track, clock: Clock) -> Traffic {
        let mut devices = vec![<[Vec<f64>; 2]>::default(); track.devices.len()];
        let launches = track.schedule.launches();
        if launches.iter().all(|it| it.traffic.shared_cache + it.traffic.memory == 0) {
            return Traffic(devices);
        }
        for (group, rates) in rates(track.schedule) {
            let sources = devices[group.device.index()].iter_mut().zip(rates);
            for (steps, rate) in sources.filter(|(_, rate)| *rate > 0.0) {
                clock.add(steps, [group.start, group.wait[0]], rate);
                clock.add(steps, [group.wait[1], group.end], rate);
            }
        }
        devices.iter_mut().flatten().for_each(|steps| clock.sum(steps));
        Traffic(devices)
    }

    pub fn peak(&self, device: usize) -> f64 {
        self.0.get(device).map_or(0.0, |[all, _]| all.iter().copied().fold(0.0, f64::max))
    }

    pub fn legend(all: &[Traffic]) -> impl Iterator<Item = (String, Swatch)> {
        let is_shown = |source: &usize| {
            all.iter().flat_map(|it| &it.0).any(|device| !device[*source].is_empty())
        };
        let entry =
            |(name, colour): (&str, Colour)| (name.to_owned(), Swatch::Blocks(vec![colour]));
        (0..SOURCES.len()).filter(is_shown).map(move |source| entry(SOURCES[source]))
    }

    /// Draws one device, with `peak` at the top.
    pub fn draw(&self, picture: &mut Picture, area: Rect, device: usize, peak: f64) {
        picture.fill(area, SHADE);
        for (rates, (_, colour)) in self.0[device].iter().zip(SOURCES).filter(|it| !it.0.is_empty())
        {
            let mut corners = outline(area, 0, rates, &|rate| rate / peak);
            corners.extend([(area.right, area.bottom), (area.left, area.bottom)]);
            picture.polygon(corners, colour);
        }
        let (pen, decimals) = (Pen::TICK.ending().coloured(MUTED), if peak < 10.0 { 2 } else { 0 });
        picture.text(&format!("{peak:.decimals$} GB/s"), (area.left - 6.0, area.top + 5.0), pen);
        picture.text("0", (area.left - 6.0, area.bottom - 4.0), pen);
    }
}
