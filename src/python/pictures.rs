//! Pictures, on their way to a file or to a notebook.

use std::path::PathBuf;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::calls::interruptible;
use super::record::Grains;
use super::results::{Results, points_of};
use super::settings;
use crate::error::Result;
use crate::{Figure, PictureOptions, Series};

/// The picture's file, its width, and the file for its series.
type Destination = (Option<PathBuf>, Option<u32>, Option<PathBuf>);

/// Saves the figure if there is a path, and otherwise returns it as PNG.
fn delivered(figure: &Figure, (path, width, data): Destination) -> Result<Results> {
    data.iter().try_for_each(|path| figure.save_series(path))?;
    let png = path.map_or_else(|| figure.to_png(width), |path| figure.save(&path, width).map(|()| Vec::new()))?;
    let described = |Series { name, labels, points }: &Series| {
        Results::default().value("name", name.clone()).value("labels", labels.clone()).points(
            "points",
            points.iter().copied(),
            3,
        )
    };
    let series: Vec<Results> = figure.series().iter().map(described).collect();
    Ok(Results::default().value("png", png).value("series", series).value("warnings", figure.warnings().to_vec()))
}

#[pyfunction]
pub(super) fn draw_packing(
    py: Python,
    grains: &Grains,
    json: String,
    values: Option<PyReadonlyArray1<f64>>,
    arrows: Option<PyReadonlyArray2<f64>>,
    since: Option<&Grains>,
    destination: Destination,
) -> PyResult<Results> {
    let values = values.map(|values| values.as_array().to_vec());
    let arrows = arrows.as_ref().map(points_of);
    let record = grains.0.clone();
    let since = since.map(|earlier| earlier.0.clone());
    interruptible(py, move || {
        let options = PictureOptions { values, arrows, ..settings(&json)? };
        let figure = match since {
            Some(earlier) => Figure::of_change(&earlier, &record, &options),
            None => Figure::of_packing(&record, &options),
        }?;
        delivered(&figure, destination)
    })
}

#[pyfunction]
pub(super) fn draw_table(py: Python, table: PathBuf, json: String, destination: Destination) -> PyResult<Results> {
    interruptible(py, move || delivered(&Figure::of_table(table, &settings(&json)?)?, destination))
}
