//! Named results on their way to Python: plain values, and NumPy arrays that take over their memory.

use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Results are computed without the GIL, so each becomes an object only afterwards.
type Conversion = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

/// The rows of an array with two or three columns.
pub(super) fn points_of(array: &PyReadonlyArray2<f64>) -> Vec<[f64; 3]> {
    let point =
        |row: numpy::ndarray::ArrayView1<f64>| std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0));
    array.as_array().rows().into_iter().map(point).collect()
}

#[derive(Default)]
pub(super) struct Results(Vec<(&'static str, Conversion)>);

impl Results {
    pub fn value<T: for<'py> IntoPyObject<'py> + Send + 'static>(mut self, name: &'static str, value: T) -> Self {
        self.0.push((name, Box::new(|py| value.into_py_any(py))));
        self
    }

    /// The values run through the shape with the last index fastest.
    pub fn array<T: Element + 'static>(mut self, name: &'static str, values: Vec<T>, shape: &[usize]) -> Self {
        let shape = shape.to_vec();
        self.0.push((name, Box::new(|py| PyArray1::from_vec(py, values).reshape(shape)?.into_py_any(py))));
        self
    }

    pub fn vector<T: Element + 'static>(self, name: &'static str, values: Vec<T>) -> Self {
        let length = values.len();
        self.array(name, values, &[length])
    }

    pub fn indices(self, name: &'static str, indices: &[usize]) -> Self {
        self.vector(name, indices.iter().map(|&index| index as i64).collect())
    }

    /// An array with `dim` columns.
    pub fn points(self, name: &'static str, points: impl ExactSizeIterator<Item = [f64; 3]>, dim: usize) -> Self {
        let rows = points.len();
        self.array(name, points.flat_map(|point| point.into_iter().take(dim)).collect(), &[rows, dim])
    }
}

impl<'py> IntoPyObject<'py> for Results {
    type Target = PyDict;
    type Output = Bound<'py, PyDict>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let named = PyDict::new(py);
        self.0.into_iter().try_for_each(|(name, convert)| named.set_item(name, convert(py)?))?;
        Ok(named)
    }
}

impl<'py> IntoPyObject<'py> for crate::Message {
    type Target = pyo3::types::PyString;
    type Output = Bound<'py, Self::Target>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        self.to_string().into_pyobject(py)
    }
}
