//! A picture of which rows relate to which columns.

use std::ops::Range;

use super::canvas::{Pen, Picture, Rect};
use super::frame::{MARGIN, Swatch, left_room};
use super::palette::{Colour, MUTED, SHADE};
use super::scale::{AxisUnit, Scale};

/// Cells along a side. A larger matrix shares them, so that the picture stays small.
const MOST_CELLS: u64 = 256;
const SIDE: f64 = 512.0;

/// A matrix of any size, whose entries are marked in layers.
#[derive(Clone, Debug)]
pub struct Matrix {
    rows: u64,
    columns: u64,
    /// The first layer that marks each cell.
    cells: Vec<Option<usize>>,
}

impl Matrix {
    /// A matrix without marks.
    pub fn new(rows: u32, columns: u32) -> Matrix {
        let (rows, columns) = (u64::from(rows.max(1)), u64::from(columns.max(1)));
        let cells = vec![None; (rows.min(MOST_CELLS) * columns.min(MOST_CELLS)) as usize];
        Matrix { rows, columns, cells }
    }

    /// Marks `columns` of `row`. Where layers meet, the lowest shows.
    pub fn mark(&mut self, layer: usize, row: u32, columns: Range<u32>) {
        let cell =
            |index: u32, of: u64| (u64::from(index).min(of - 1) * of.min(MOST_CELLS) / of) as usize;
        if !columns.is_empty() {
            let start = cell(row, self.rows) * self.columns.min(MOST_CELLS) as usize;
            let marked = cell(columns.start, self.columns)..=cell(columns.end - 1, self.columns);
            for cell in &mut self.cells[start..][marked] {
                *cell = Some(cell.map_or(layer, |other| other.min(layer)));
            }
        }
    }

    /// Draws the matrix with row 0 at the bottom. `layers` names each layer for the legend.
    pub fn draw(&self, title: &str, rows: &str, columns: &str, layers: &[&str]) -> Picture {
        let axis = |count: u64| {
            Scale::exact(-0.5, count as f64 - 0.5, AxisUnit::Plain, count.min(6) as f64)
        };
        let (x, y) = (axis(self.columns), axis(self.rows));
        let left = MARGIN + left_room(&y);
        let mut picture = Picture::new(left + SIDE + 2.0 * MARGIN);
        picture.add_line(title, Pen::TITLE);
        let key = |(layer, name): (usize, &&str)| {
            (name.to_string(), Swatch::Blocks(vec![Colour::series(layer)]))
        };
        picture.add_legend(left, &layers.iter().enumerate().map(key).collect::<Vec<_>>());
        let area = Rect::new(left, picture.height.max(MARGIN) + 6.0, SIDE, SIDE);
        picture.fill(area, SHADE);
        picture.left_axis(area, &y, rows);
        let across = self.columns.min(MOST_CELLS) as usize;
        let lines: Vec<&[Option<usize>]> = self.cells.chunks(across).collect();
        let (width, height) = (SIDE / across as f64, SIDE / lines.len() as f64);
        let mut bottom = area.bottom;
        for alike in lines.chunk_by(|a, b| a == b) {
            let (mut left, top) = (area.left, bottom - alike.len() as f64 * height);
            for run in alike[0].chunk_by(|a, b| a == b) {
                let right = left + run.len() as f64 * width;
                if let Some(layer) = run[0] {
                    picture.fill(Rect { left, top, right, bottom }, Colour::series(layer));
                }
                left = right;
            }
            bottom = top;
        }
        picture.bottom_axis(area, &x, columns);
        picture.height = area.bottom + 48.0;
        if self.rows.max(self.columns) > MOST_CELLS {
            let (high, wide) = (self.rows.div_ceil(MOST_CELLS), self.columns.div_ceil(MOST_CELLS));
            let note = format!(
                "A cell stands for up to {high} by {wide} entries, and is marked if any is."
            );
            picture.add_line(&note, Pen::SMALL.coloured(MUTED));
        }
        picture
    }
}
