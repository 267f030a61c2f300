//! Lines and scatters.

use super::canvas::{Pen, Picture, Point, Rect};
use super::chart::{Chart, Measure, Panel};
use super::figure::Kind;
use super::frame::Swatch;
use super::grid::Grid;
use super::palette::{Colour, GREY, MUTED};
use super::scale::{Scale, extent, is_geometric};
use super::statistics::Estimate;

pub(super) fn draw(chart: &Chart) -> Picture {
    let figure = chart.figure;
    let scatter = figure.kind == Kind::Scatter;
    let mut y: Vec<_> = chart.panels.iter().map(|panel| y_axis(chart, panel)).collect();
    let x = match &chart.x.numbers {
        None => chart.x.bands(),
        Some(numbers) if figure.diagonal => {
            let mut all = numbers.clone();
            all.extend(chart.panels.iter().flat_map(|panel| heights(chart, panel)));
            let both = axis(&all, &chart.x.measure, figure.log_y || is_wide(&all, figure.log_x));
            for ((scale, label), panel) in y.iter_mut().zip(&chart.panels) {
                (*scale, *label) = (both.clone(), both.label(&chart.measures[panel.measure].name));
            }
            both
        }
        Some(numbers) if is_wide(numbers, figure.log_x) => axis(numbers, &chart.x.measure, true),
        Some(numbers) => {
            let (low, high) = extent(numbers).unwrap_or((0.0, 1.0));
            let margin = if high > low { 0.0 } else { low.abs().max(1.0) };
            Scale::exact(low - margin, high + margin, chart.x.measure.unit, 5.0).padded(0.04)
        }
    };
    let swatch = |series: usize| {
        let mut keys = chart.panels.iter().flat_map(|panel| panel.cells.keys());
        match keys.any(|key| key.0 == series && key.1.is_some()) {
            _ if scatter => Swatch::Marker(series),
            true => Swatch::Line(series),
            false => Swatch::Dashes(Colour::series(series)),
        }
    };
    let named = chart.series.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let grid = Grid {
        chart,
        x_label: x.label(&chart.x.measure.name),
        x,
        y,
        legend: named.map(|(series, name)| (name.clone(), swatch(series))).collect(),
        panel_width: if chart.panels.len() <= 2 { 310.0 } else { 225.0 },
        square: figure.diagonal,
        right_room: 0.0,
    };
    grid.draw(&mut |picture, area, panel, y| {
        let plane = Plane { chart, area, x: &grid.x, y };
        reference_line(picture, area, y, &chart.measures[panel.measure]);
        if figure.diagonal {
            picture.line(&[(area.left, area.bottom), (area.right, area.top)], 1.0, GREY);
        }
        if scatter { plane.scatter(picture, panel) } else { plane.lines(picture, panel) }
    })
}

/// Whether an axis of these rising numbers reads better in logarithms.
fn is_wide(numbers: &[f64], asked: Option<bool>) -> bool {
    let wide = extent(numbers).is_some_and(|(low, high)| low > 0.0 && high >= 100.0 * low);
    asked.unwrap_or(wide || is_geometric(numbers))
}

fn axis(values: &[f64], measure: &Measure, logarithmic: bool) -> Scale {
    if logarithmic {
        Scale::logarithmic(values, measure.unit)
    } else {
        Scale::linear(values, measure.unit)
    }
}

fn heights(chart: &Chart, panel: &Panel) -> Vec<f64> {
    let cells = panel.cells.values();
    match chart.figure.kind {
        Kind::Scatter => cells.flat_map(|cell| cell.samples.iter().copied()).collect(),
        _ => cells.map(|cell| cell.estimate()).flat_map(|at| [at.low, at.mean, at.high]).collect(),
    }
}

fn y_axis(chart: &Chart, panel: &Panel) -> (Scale, String) {
    let measure = &chart.measures[panel.measure];
    let mut values: Vec<f64> =
        chart.sharing(panel).flat_map(|other| heights(chart, other)).collect();
    // Without a reference to judge by, heights are honest only from zero.
    values.push(measure.reference.unwrap_or(0.0));
    let scale = axis(&values, measure, chart.figure.log_y).padded(0.025);
    let label = scale.label(&measure.name);
    (scale, label)
}

pub(super) fn reference_line(picture: &mut Picture, area: Rect, y: &Scale, measure: &Measure) {
    if let Some(level) = measure.reference.filter(|&level| y.holds(level)) {
        let height = area.y(y.fraction(level));
        picture.line(&[(area.left, height), (area.right, height)], 0.9, MUTED);
    }
}

/// A confidence interval, as a capped line at `x`.
pub(super) fn whisker(picture: &mut Picture, x: f64, ends: [f64; 2], colour: Colour) {
    if (ends[0] - ends[1]).abs() >= 1.0 {
        picture.line(&[(x, ends[0]), (x, ends[1])], 1.0, colour);
        for end in ends {
            picture.line(&[(x - 3.0, end), (x + 3.0, end)], 1.0, colour);
        }
    }
}

/// One panel with its axes.
struct Plane<'a> {
    chart: &'a Chart<'a>,
    area: Rect,
    x: &'a Scale,
    y: &'a Scale,
}

impl Plane<'_> {
    fn height(&self, value: f64) -> f64 {
        self.area.y(self.y.fraction(value))
    }

    fn place(&self, level: usize, value: f64) -> Option<Point> {
        let x = self.chart.x.numbers.as_ref().map_or(level as f64, |numbers| numbers[level]);
        (self.x.holds(x) && self.y.holds(value))
            .then(|| (self.area.x(self.x.fraction(x)), self.height(value)))
    }

    fn lines(&self, picture: &mut Picture, panel: &Panel) {
        for series in 0..self.chart.series.len() {
            let colour = Colour::series(series);
            let mut points: Vec<(Point, Estimate)> = Vec::new();
            for (&(_, level), cell) in panel.cells.range((series, None)..(series + 1, None)) {
                let estimate = cell.estimate();
                match level {
                    Some(level) => {
                        points.extend(self.place(level, estimate.mean).zip(Some(estimate)))
                    }
                    None => {
                        let y = self.height(estimate.mean);
                        picture.dashes((self.area.left, y), (self.area.right, y), 1.5, colour);
                    }
                }
            }
            // Later series are finer, so that one which coincides with another leaves it visible.
            let weight = 1.2 - 0.45 * series as f64 / self.chart.series.len().max(2) as f64;
            picture.line(
                &points.iter().map(|point| point.0).collect::<Vec<_>>(),
                1.7 * weight,
                colour,
            );
            let crowded = points.len() as f64 * 8.0 > self.area.width();
            for (at, estimate) in points {
                whisker(
                    picture,
                    at.0,
                    [estimate.low, estimate.high].map(|end| self.height(end)),
                    colour,
                );
                if !crowded {
                    picture.marker(series, at, 2.9 * weight * weight, colour);
                }
            }
        }
    }

    fn scatter(&self, picture: &mut Picture, panel: &Panel) {
        let mut named: Vec<(Point, &String)> = Vec::new();
        for (&(series, level), cell) in &panel.cells {
            for (index, &value) in cell.samples.iter().enumerate() {
                let Some(at) = level.and_then(|level| self.place(level, value)) else { continue };
                picture.marker(series, at, 3.0, Colour::series(series));
                named.extend(cell.names.get(index).map(|name| (at, name)));
            }
        }
        // A name goes to the first side of its mark where it covers nothing, or is left out.
        named.truncate(500);
        let mut taken: Vec<Rect> =
            named.iter().map(|((x, y), _)| Rect::new(x - 3.0, y - 3.0, 6.0, 6.0)).collect();
        for ((x, y), name) in named {
            let width = Pen::SMALL.width(name);
            let sides = [(6.0, -5.0), (-6.0 - width, -5.0), (3.0, 4.0), (-3.0 - width, -14.0)];
            let free = |spot: &Rect| {
                let clear = |other: &Rect| {
                    spot.right <= other.left
                        || other.right <= spot.left
                        || spot.bottom <= other.top
                        || other.bottom <= spot.top
                };
                spot.left > self.area.left
                    && spot.right < self.area.right
                    && taken.iter().all(clear)
            };
            let spots = sides.map(|(dx, dy)| Rect::new(x + dx, y + dy, width, 10.0));
            if let Some(spot) = spots.into_iter().find(free) {
                picture.text(name, (spot.left, spot.centre().1), Pen::SMALL.coloured(MUTED));
                taken.push(spot);
            }
        }
    }
}
