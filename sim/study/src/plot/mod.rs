//! Pictures for print, as SVG, PNG and PDF: charts of a [`Sheet`](crate::Sheet), timelines, matrices.

mod bars;
mod canvas;
mod chart;
mod figure;
mod frame;
mod grid;
mod heatmap;
mod lines;
mod matrix;
mod palette;
mod pdf;
mod render;
mod scale;
mod statistics;
mod timeline;
mod zoom;

pub use canvas::Picture;
pub use figure::{Figure, Kind};
pub use matrix::Matrix;
pub use timeline::{Track, timeline, zoomed_timeline};
pub use zoom::Zoom;

pub(crate) use timeline::{draw as draw_timeline, kernel_colour, kernels_by_time};
