//! The number of resident groups over time, stacked by launch.

use dovetail_model::Time;

use super::Track;
use super::clock::Clock;
use super::colours::{Colours, DISCARDED, WAITING};
use crate::plot::canvas::{Pen, Picture, Point, Rect};
use crate::plot::palette::{Colour, MUTED, SHADE};
use crate::plot::scale::{AxisUnit, Scale};

/// Less than this is left over from rounding.
const NOTHING: f64 = 1e-6;

pub(super) struct Residents {
    /// By device and band, the mean number of groups in each pixel column. Empty if there are none.
    devices: Vec<Vec<Vec<f64>>>,
    colours: Vec<Colour>,
    /// The groups of each launch, and the pixels that it spans.
    launches: Vec<(u64, f64)>,
}

impl Residents {
    pub fn new(track: &Track, colours: &Colours, clock: Clock) -> Residents {
        let (bands, mut colours) = colours.bands(track.schedule);
        let (discarded, waiting) = (colours.len(), colours.len() + 1);
        colours.extend([DISCARDED, WAITING]);
        let mut devices = vec![vec![Vec::new(); colours.len()]; track.devices.len()];
        for group in track.schedule.groups() {
            let running = if group.discarded { discarded } else { bands[group.launch as usize] };
            let own = &mut devices[group.device.index()];
            let mut add = |band: usize, from: Time, to: Time| {
                if from.0 < to.0 && clock.shows(from, to) {
                    clock.add(&mut own[band], [from, to], 1.0);
                }
            };
            add(waiting, group.dispatch, group.start);
            add(running, group.start, group.wait[0]);
            add(waiting, group.wait[0], group.wait[1]);
            add(running, group.wait[1], group.end);
        }
        devices.iter_mut().flatten().for_each(|steps| clock.sum(steps));
        let launches = track.schedule.launches().iter();
        let launches =
            launches.map(|it| (it.range.groups(), clock.length(it.start, it.end))).collect();
        Residents { devices, colours, launches }
    }

    pub fn peak(&self, device: usize) -> f64 {
        let bands = self.devices.get(device).map_or(&[][..], Vec::as_slice);
        let columns = bands.iter().map(Vec::len).max().unwrap_or(0);
        let total = |column| bands.iter().filter_map(|band| band.get(column)).sum();
        (0..columns).map(total).fold(1.0, f64::max)
    }

    /// Whether launches that a linear scale up to `peak` would hide take a tenth of the time.
    pub fn has_few(&self, peak: f64) -> bool {
        let below = |most: f64| -> f64 {
            self.launches.iter().filter(|it| (it.0 as f64) < most).map(|it| it.1).sum()
        };
        10.0 * below(peak / 64.0) > below(f64::INFINITY)
    }

    /// Draws one device, with `peak` groups at the top and on a square-root scale if `is_root`. Gives
    /// the axis's name.
    pub fn draw(
        &self,
        picture: &mut Picture,
        area: Rect,
        device: usize,
        peak: f64,
        is_root: bool,
    ) -> &'static str {
        picture.fill(area, SHADE);
        let share =
            |groups: f64| if is_root { (groups.max(0.0) / peak).sqrt() } else { groups / peak };
        let ticks = match is_root {
            true => {
                let powers =
                    (0..9).map(|power| 10_u32.pow(power)).map(|it| (it.into(), it.to_string()));
                powers.filter(|it| it.0 <= peak).collect()
            }
            false => {
                Scale::exact(0.0, peak, AxisUnit::Plain, (area.height() / 36.0).min(peak)).ticks
            }
        };
        let mut above = f64::MIN;
        for (value, text) in ticks.iter().rev() {
            let y = area.y(share(*value)).clamp(area.top + 4.0, area.bottom - 4.0);
            if y > above + 10.0 {
                picture.text(text, (area.left - 6.0, y), Pen::TICK.ending().coloured(MUTED));
                above = y;
            }
        }
        let mut floor = vec![0.0; area.width().ceil() as usize];
        for (band, &colour) in self.devices[device].iter().zip(&self.colours) {
            let mut first = 0;
            for run in band.chunk_by(|a, b| (*a > NOTHING) == (*b > NOTHING)) {
                let floor = &mut floor[first..first + run.len()];
                if run[0] > NOTHING {
                    let edge = |levels: &[f64]| outline(area, first, levels, &share);
                    let mut corners = edge(floor);
                    floor.iter_mut().zip(run).for_each(|(level, groups)| *level += groups);
                    corners.extend(edge(floor).into_iter().rev());
                    picture.polygon(corners, colour);
                }
                first += run.len();
            }
        }
        if is_root { "groups, √ scale" } else { "groups" }
    }
}

/// A line along `levels` from the column `first` on, without the points inside level stretches.
pub(super) fn outline(
    area: Rect,
    first: usize,
    levels: &[f64],
    share: &dyn Fn(f64) -> f64,
) -> Vec<Point> {
    let heights: Vec<f64> =
        levels.iter().map(|level| (area.y(share(*level)) * 3.0).round() / 3.0).collect();
    let (left, last) = (area.left + first as f64, heights.len() - 1);
    let turns =
        (1..last).filter(|&at| heights[at - 1] != heights[at] || heights[at] != heights[at + 1]);
    let inner = turns.map(|at| (left + at as f64 + 0.5, heights[at]));
    let ends = [(left, heights[0]), (left + last as f64 + 1.0, heights[last])];
    ends[..1].iter().copied().chain(inner).chain([ends[1]]).collect()
}
