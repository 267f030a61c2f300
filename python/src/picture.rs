//! Timelines and charts.

use std::path::PathBuf;
use std::sync::Arc;

use dovetail_study::Sheet;
use dovetail_study::plot::{self, Figure, Track, Zoom};
use pyo3::prelude::*;

use crate::convert::{InputError, exception};
use crate::outcome::Outcome;

/// A figure. A notebook shows it, and `save` writes it.
#[pyclass(frozen, module = "dovetail")]
pub struct Picture(plot::Picture);

#[pymethods]
impl Picture {
    /// Writes an SVG, a PNG or a PDF file, as the ending of `path` says.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(&path)).map_err(exception)
    }

    /// The text of its SVG file.
    #[getter]
    fn svg(&self, py: Python<'_>) -> PyResult<String> {
        Ok(py.detach(|| self.0.svg())?)
    }

    fn _repr_svg_(&self, py: Python<'_>) -> PyResult<String> {
        self.svg(py)
    }
}

/// The runs above each other, on one time axis.
#[pyfunction]
pub fn timeline(
    py: Python<'_>,
    runs: Vec<Py<Outcome>>,
    title: Option<String>,
) -> PyResult<Picture> {
    let mut outcomes = runs.iter().map(|run| &run.get().outcome);
    let tracks: Vec<Track<'_>> =
        outcomes.clone().map(|outcome| Track::of(&outcome.report.policy, outcome)).collect();
    let title =
        title.or_else(|| Some(dovetail_sim::embedding::title(&outcomes.next_back()?.report)));
    // Runs of different workloads would give one id several names.
    let mut names = runs.iter().map(|run| run.get().subject.task_names());
    let first = names.next().flatten();
    let names = first.filter(|first| names.all(|it| it.is_some_and(|it| Arc::ptr_eq(&it, first))));
    let title = title.unwrap_or_default();
    let draw = || plot::zoomed_timeline(&title, &tracks, names.as_deref(), Zoom::default());
    py.detach(draw).map(Picture).map_err(exception)
}

/// Draws `rows` as `figure` says, which has the keys of a `[[figure]]` as JSON.
#[pyfunction]
pub fn chart(
    py: Python<'_>,
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    figure: &str,
) -> PyResult<Picture> {
    // Through a value, so that a message has no position in text that the user never saw.
    let figure = serde_json::from_str(figure).and_then(serde_json::from_value::<Figure>);
    let figure = figure.map_err(|cause| InputError::new_err(cause.to_string()))?;
    py.detach(|| figure.draw(&Sheet { columns, rows })).map(Picture).map_err(exception)
}
