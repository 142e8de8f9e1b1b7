//! A symmetric sparse matrix.

use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Mat, MatRef};
use rayon::prelude::*;

use crate::support::groups::Groups;

/// A symmetric matrix with both triangles stored, so that its arrays are compressed rows and compressed columns alike.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
/// let hessian = vibrations.hessian();
/// let first_row = &hessian.values()[hessian.starts()[0]..hessian.starts()[1]];
/// assert!(first_row.iter().sum::<f64>().abs() < 1e-9);
/// # Ok::<(), grainpack::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    starts: Vec<usize>,
    indices: Vec<usize>,
    values: Vec<f64>,
}

impl SparseMatrix {
    /// Entries at the same place add up.
    pub(crate) fn from_entries(size: usize, entries: &[(u32, u32, f64)]) -> Self {
        let rows = Groups::new(size, entries.iter().map(|&(row, column, value)| (row as usize, (column, value))));
        let mut matrix = Self { starts: vec![0], indices: Vec::new(), values: Vec::new() };
        for row in 0..size {
            let mut row = rows.get(row).to_vec();
            row.sort_by_key(|entry| entry.0);
            for same_place in row.chunk_by(|a, b| a.0 == b.0) {
                matrix.indices.push(same_place[0].0 as usize);
                matrix.values.push(same_place.iter().map(|entry| entry.1).sum());
            }
            matrix.starts.push(matrix.indices.len());
        }
        matrix
    }

    pub(crate) fn diagonal(values: &[f64]) -> Self {
        Self { starts: (0..=values.len()).collect(), indices: (0..values.len()).collect(), values: values.to_vec() }
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    /// Row r is stored at `starts()[r]..starts()[r + 1]` of [`indices`](Self::indices) and [`values`](Self::values).
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    /// The column of each stored entry, ascending within a row.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The stored entries.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = self.starts[row]..self.starts[row + 1];
        self.indices[range.clone()].iter().copied().zip(self.values[range].iter().copied())
    }

    /// (row, column, value), row by row.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.size()).flat_map(|row| self.row(row).map(move |(column, value)| (row, column, value)))
    }

    /// The matrix with the same places and other values.
    pub(crate) fn mapped(&self, new_value: impl Fn(usize, usize, f64) -> f64) -> Self {
        let values = self.entries().map(|(row, column, value)| new_value(row, column, value)).collect();
        Self { starts: self.starts.clone(), indices: self.indices.clone(), values }
    }

    /// M^-1/2 A M^-1/2 for a diagonal M, in the given unit.
    pub(crate) fn mass_weighted(&self, masses: &[f64], unit: f64) -> Self {
        self.mapped(|row, column, value| value / (masses[row] * masses[column]).sqrt() / unit)
    }

    pub(super) fn as_faer(&self) -> SparseColMatRef<'_, usize, f64> {
        let pattern = SymbolicSparseColMatRef::new_checked(self.size(), self.size(), &self.starts, None, &self.indices);
        SparseColMatRef::new(pattern, &self.values)
    }

    /// The product with each column.
    pub(crate) fn times(&self, columns: MatRef<f64>) -> Mat<f64> {
        let mut product = Mat::zeros(self.size(), columns.ncols());
        product.par_col_iter_mut().enumerate().for_each(|(column, result)| {
            let vector = columns.col(column);
            for (row, result) in result.iter_mut().enumerate() {
                *result = self.row(row).map(|(index, value)| value * vector[index]).sum();
            }
        });
        product
    }

    /// |A x − λ x|.
    pub(crate) fn residual(&self, value: f64, vector: &[f64]) -> f64 {
        let product = |row: usize| self.row(row).map(|(column, entry)| entry * vector[column]).sum::<f64>();
        (0..self.size()).map(|row| (product(row) - value * vector[row]).powi(2)).sum::<f64>().sqrt()
    }

    /// The largest eigenvalue, from below, by Lanczos's method. Good to about a thousandth.
    pub(crate) fn largest_eigenvalue(&self) -> f64 {
        const STEPS: usize = 60;
        let mut sign = super::random_signs(0);
        let mut vector = Mat::from_fn(self.size(), 1, |row, _| sign() * (1.0 + row as f64 / self.size() as f64));
        vector /= vector.norm_l2();
        let (mut previous, mut coupling) = (Mat::zeros(self.size(), 1), 0.0);
        let mut tridiagonal = nalgebra::DMatrix::<f64>::zeros(STEPS + 1, STEPS + 1);
        for step in 0..STEPS.min(self.size()) {
            let mut next = self.times(vector.as_ref()) - &previous * coupling;
            let diagonal = next.col(0).transpose() * vector.col(0);
            next -= &vector * diagonal;
            tridiagonal[(step, step)] = diagonal;
            coupling = next.norm_l2();
            if coupling <= 1e-10 * diagonal.abs() || step + 1 == STEPS.min(self.size()) {
                break;
            }
            (tridiagonal[(step + 1, step)], tridiagonal[(step, step + 1)]) = (coupling, coupling);
            previous = std::mem::replace(&mut vector, next / coupling);
        }
        tridiagonal.symmetric_eigenvalues().max()
    }
}
