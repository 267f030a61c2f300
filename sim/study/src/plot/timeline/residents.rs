//! The number of resident groups over time, stacked by launch.

use dovetail_model::Time;

use super::colours::{Colours, DISCARDED, WAITING};
use super::{Clock, Track};
use crate::plot::canvas::{Pen, Picture, Point, Rect};
use crate::plot::palette::{Colour, MUTED, SHADE};
use crate::plot::scale::{AxisUnit, Scale};

/// Less than this is left over from rounding.
const NOTHING: f64 = 1e-6;

pub(super) struct Residents {
    /// By device and band, the mean number of groups in each pixel column. Empty if there are none.
    devices: Vec<Vec<Vec<f64>>>,
    colours: Vec<Colour>,
}

impl Residents {
    pub fn new(track: &Track, colours: &Colours, clock: Clock) -> Residents {
        let (bands, mut colours) = colours.bands(track.schedule);
        let (discarded, waiting) = (colours.len(), colours.len() + 1);
        colours.extend([DISCARDED, WAITING]);
        let mut devices = vec![vec![Vec::new(); colours.len()]; track.devices.len()];
        // Each group adds steps, and a running sum follows, so a long group costs no more than a short.
        let step = |steps: &mut Vec<f64>, time: Time, change: f64| {
            let offset = clock.offset(time);
            let (column, share) = (offset as usize, offset.fract());
            steps.resize(clock.columns() + 2, 0.0);
            steps[column] += change * (1.0 - share);
            steps[column + 1] += change * share;
        };
        for group in track.schedule.groups() {
            let running = if group.discarded { discarded } else { bands[group.launch as usize] };
            let times = [group.dispatch, group.start, group.wait[0], group.wait[1], group.end];
            for (at, band) in [waiting, running, waiting, running].into_iter().enumerate() {
                let (from, to) = (times[at], times[at + 1]);
                if from < to {
                    step(&mut devices[group.device.index()][band], from, 1.0);
                    step(&mut devices[group.device.index()][band], to, -1.0);
                }
            }
        }
        for band in devices.iter_mut().flatten() {
            band.truncate(clock.columns());
            for column in 1..band.len() {
                band[column] += band[column - 1];
            }
        }
        Residents { devices, colours }
    }

    pub fn peak(&self, device: usize) -> f64 {
        let bands = self.devices.get(device).map_or(&[][..], Vec::as_slice);
        let columns = bands.iter().map(Vec::len).max().unwrap_or(0);
        let total = |column| bands.iter().filter_map(|band| band.get(column)).sum();
        (0..columns).map(total).fold(1.0, f64::max)
    }

    /// Draws one device, with `peak` groups at the top. Gives the axis's name.
    pub fn draw(
        &self,
        picture: &mut Picture,
        area: Rect,
        device: usize,
        peak: f64,
    ) -> &'static str {
        picture.fill(area, SHADE);
        let scale = Scale::exact(0.0, peak, AxisUnit::Plain, (area.height() / 36.0).min(peak));
        for (value, text) in &scale.ticks {
            let y = area.y(scale.fraction(*value)).clamp(area.top + 4.0, area.bottom - 4.0);
            picture.text(text, (area.left - 6.0, y), Pen::TICK.ending().coloured(MUTED));
        }
        let mut floor = vec![0.0; area.width().ceil() as usize];
        for (band, &colour) in self.devices[device].iter().zip(&self.colours) {
            let mut first = 0;
            for run in band.chunk_by(|a, b| (*a > NOTHING) == (*b > NOTHING)) {
                let floor = &mut floor[first..first + run.len()];
                if run[0] > NOTHING {
                    let edge = |levels: &[f64]| outline(area, first, levels, peak);
                    let mut corners = edge(floor);
                    floor.iter_mut().zip(run).for_each(|(level, groups)| *level += groups);
                    corners.extend(edge(floor).into_iter().rev());
                    picture.polygon(corners, colour);
                }
                first += run.len();
            }
        }
        "groups"
    }
}

/// A line along `levels` from the column `first` on, without the points inside level stretches.
fn outline(area: Rect, first: usize, levels: &[f64], peak: f64) -> Vec<Point> {
    let heights: Vec<f64> =
        levels.iter().map(|level| (area.y(level / peak) * 3.0).round() / 3.0).collect();
    let (left, last) = (area.left + first as f64, heights.len() - 1);
    let turns =
        (1..last).filter(|&at| heights[at - 1] != heights[at] || heights[at] != heights[at + 1]);
    let inner = turns.map(|at| (left + at as f64 + 0.5, heights[at]));
    let ends = [(left, heights[0]), (left + last as f64 + 1.0, heights[last])];
    ends[..1].iter().copied().chain(inner).chain([ends[1]]).collect()
}
