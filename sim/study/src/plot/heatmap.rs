//! A value as a colour, over two inputs.

use super::canvas::{Pen, Picture, Rect};
use super::chart::Chart;
use super::grid::Grid;
use super::palette::Colour;
use super::scale::{AxisUnit, Scale, extent};

const KEY_ROOM: f64 = 84.0;
/// Values within a tenth of the reference stay pale.
const LEAST_REACH: f64 = 0.1;
const KEY_STEPS: u32 = 48;

/// Colours that part at a reference, by ratio, or else rise with the value.
struct Shading {
    low: f64,
    high: f64,
    centre: Option<f64>,
}

impl Shading {
    fn colour(&self, value: f64) -> Colour {
        match self.centre {
            Some(centre) => {
                let (gain, loss) = ((self.high / centre).ln(), (centre / self.low).ln());
                // Each side uses its whole ramp, unless it is slight beside the other.
                let reach =
                    if value > centre { gain.max(loss / 4.0) } else { loss.max(gain / 4.0) }
                        .max(LEAST_REACH);
                Colour::diverging(0.5 + 0.5 * (value / centre).ln() / reach)
            }
            None => Colour::sequential((value - self.low) / (self.high - self.low).max(1e-300)),
        }
    }
}

pub(super) fn draw(chart: &Chart) -> Picture {
    let measure = &chart.measures[0];
    let cells = chart.panels.iter().flat_map(|panel| panel.cells.values());
    let means: Vec<f64> = cells.map(|cell| cell.estimate().mean).collect();
    let (low, high) = extent(&means).unwrap_or((0.0, 1.0));
    let shading = Shading { low, high, centre: measure.reference.filter(|&at| at.min(low) > 0.0) };
    let side = &chart.figure.y[0];
    let y_label = chart.figure.labels.get(side).cloned().unwrap_or_else(|| AxisUnit::of(side).1);
    let grid = Grid {
        chart,
        x: chart.x.bands(),
        x_label: chart.x.measure.name.clone(),
        y: vec![(Scale::bands(&chart.series), y_label); chart.panels.len()],
        legend: Vec::new(),
        panel_width: (chart.x.names.len() as f64 * 46.0).clamp(210.0, 700.0),
        square: false,
        right_room: KEY_ROOM,
    };
    let mut first = None;
    let mut picture = grid.draw(&mut |picture, area, panel, _| {
        first.get_or_insert(area);
        let columns = chart.x.names.len().max(1);
        let (width, height) =
            (area.width() / columns as f64, area.height() / chart.series.len() as f64);
        let seam = if width.min(height) > 8.0 { 1.0 } else { 0.0 };
        for (&(row, level), cell) in &panel.cells {
            let (value, top) = (cell.estimate().mean, area.bottom - (row + 1) as f64 * height);
            // A row to which `x` does not apply has one value all along.
            let (left, width) = level
                .map_or((area.left, area.width()), |at| (area.left + at as f64 * width, width));
            let (tile, colour) =
                (Rect::new(left, top, width - seam, height - seam), shading.colour(value));
            picture.fill(tile, colour);
            let text = measure.unit.show_even(value);
            if Pen::TICK.width(&text) + 3.0 < width && height > 12.0 {
                picture.text(&text, tile.centre(), Pen::TICK.centred().coloured(colour.legible()));
            }
        }
    });
    if let Some(beside) = first {
        let key = Rect::new(picture.width - KEY_ROOM, beside.top, 12.0, beside.height());
        let scale = Scale::exact(low, high, measure.unit, 5.0);
        for step in 0..KEY_STEPS {
            let share = f64::from(step) / f64::from(KEY_STEPS);
            picture.fill(
                Rect { bottom: key.y(share), ..key },
                shading.colour(low + (high - low) * share),
            );
        }
        for (value, text) in &scale.ticks {
            picture.text(text, (key.right + 5.0, key.y(scale.fraction(*value))), Pen::TICK);
        }
        let at = (key.right + 18.0 + Pen::TICK.widest(scale.tick_texts()), key.centre().1);
        picture.text(&scale.label(&measure.name), at, Pen::LABEL.centred().upright());
    }
    picture
}
