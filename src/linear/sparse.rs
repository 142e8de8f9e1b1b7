//! A symmetric sparse matrix.

use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Mat, MatRef};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::model::order::inverse;
use crate::support::groups::Groups;

/// Columns that go through the matrix together, so that it is read once for them all.
const SIDE_BY_SIDE: usize = 8;
const ROWS_PER_TASK: usize = 4096;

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
    /// Zeros, in square blocks of order `width`: one on the diagonal for each of `nodes`, and two for each link.
    pub(crate) fn of_blocks(nodes: usize, width: usize, links: impl Iterator<Item = [usize; 2]> + Clone) -> Self {
        let both_ways = links.flat_map(|[first, second]| [(first, second as u32), (second, first as u32)]);
        let linked = Groups::new(nodes, both_ways.chain((0..nodes).map(|node| (node, node as u32))));
        let blocks = nodes.checked_sub(1).map_or(0, |last| linked.range(last).end);
        let mut starts = vec![0];
        let mut indices = Vec::with_capacity(blocks * width * width);
        let mut others = Vec::new();
        for node in 0..nodes {
            linked.get(node).clone_into(&mut others);
            others.sort_unstable();
            others.dedup();
            for _ in 0..width {
                others.iter().for_each(|&other| indices.extend(other as usize * width..(other as usize + 1) * width));
                starts.push(indices.len());
            }
        }
        Self { starts, values: vec![0.0; indices.len()], indices }
    }

    /// Adds to a stored block, by row and column within it.
    pub(crate) fn add_to_block(&mut self, nodes: [usize; 2], width: usize, addend: impl Fn(usize, usize) -> f64) {
        let starts = &self.starts[nodes[0] * width..][..=width];
        let offset = self.indices[starts[0]..starts[1]].partition_point(|&column| column < nodes[1] * width);
        for (row, start) in starts[..width].iter().enumerate() {
            let values = &mut self.values[start + offset..][..width];
            values.iter_mut().enumerate().for_each(|(column, value)| *value += addend(row, column));
        }
    }

    /// The nodes that share a block with this one, itself included.
    pub(crate) fn linked_nodes(&self, node: usize, width: usize) -> impl Iterator<Item = usize> {
        let row = &self.indices[self.starts[node * width]..self.starts[node * width + 1]];
        row.iter().step_by(width).map(move |column| column / width)
    }

    /// The matrix whose node k is this one's node `order[k]`.
    pub(crate) fn reordered(&self, order: &[u32], width: usize) -> Self {
        let places = inverse(order);
        let entries = self.values.len();
        let mut starts = vec![0];
        let mut indices = Vec::with_capacity(entries);
        let mut values = Vec::with_capacity(entries);
        let mut blocks = Vec::new();
        for &node in order {
            blocks.clear();
            blocks.extend(self.linked_nodes(node as usize, width).map(|other| places[other] as usize).zip(0..));
            blocks.sort_unstable();
            for start in &self.starts[node as usize * width..][..width] {
                for &(place, block) in &blocks {
                    indices.extend(place * width..(place + 1) * width);
                    values.extend_from_slice(&self.values[start + block * width..][..width]);
                }
                starts.push(indices.len());
            }
        }
        Self { starts, indices, values }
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
    pub(crate) fn mass_weighted(mut self, masses: &[f64], unit: f64) -> Self {
        let weights: Vec<f64> = masses.iter().map(|mass| (mass * unit).sqrt().recip()).collect();
        for (bounds, weight) in self.starts.windows(2).zip(&weights) {
            let row = self.values[bounds[0]..bounds[1]].iter_mut().zip(&self.indices[bounds[0]..bounds[1]]);
            row.for_each(|(value, &column)| *value *= weight * weights[column]);
        }
        self
    }

    pub(crate) fn into_values(self) -> Vec<f64> {
        self.values
    }

    pub(super) fn as_faer(&self) -> SparseColMatRef<'_, usize, f64> {
        let pattern = SymbolicSparseColMatRef::new_checked(self.size(), self.size(), &self.starts, None, &self.indices);
        SparseColMatRef::new(pattern, &self.values)
    }

    /// The product with each column.
    pub(crate) fn times(&self, columns: MatRef<f64>) -> Mat<f64> {
        let mut product = Mat::zeros(self.size(), columns.ncols());
        for first in (0..columns.ncols()).step_by(SIDE_BY_SIDE) {
            let count = SIDE_BY_SIDE.min(columns.ncols() - first);
            let gather =
                |row| std::array::from_fn(|lane| if lane < count { columns[(row, first + lane)] } else { 0.0 });
            let rows: Vec<[f64; SIDE_BY_SIDE]> =
                (0..self.size()).into_par_iter().with_min_len(ROWS_PER_TASK).map(gather).collect();
            let tasks = product.subcols_mut(first, count).par_row_chunks_mut(ROWS_PER_TASK).enumerate();
            tasks.for_each(|(task, mut results)| {
                for row in 0..results.nrows() {
                    let mut sums = [0.0; SIDE_BY_SIDE];
                    for (index, value) in self.row(task * ROWS_PER_TASK + row) {
                        sums.iter_mut().zip(&rows[index]).for_each(|(sum, other)| *sum += value * other);
                    }
                    (0..count).for_each(|lane| results[(row, lane)] = sums[lane]);
                }
            });
        }
        product
    }

    /// |A x − λ x|.
    pub(crate) fn residual(&self, value: f64, vector: &[f64]) -> f64 {
        let product = |row: usize| self.row(row).map(|(column, entry)| entry * vector[column]).sum::<f64>();
        (0..self.size()).map(|row| (product(row) - value * vector[row]).powi(2)).sum::<f64>().sqrt()
    }

    /// The largest eigenvalue, from below, by Lanczos's method. Good to about a thousandth.
    pub(crate) fn largest_eigenvalue(&self) -> f64 {
        self.largest_scaled_eigenvalue(&vec![1.0; self.size()])
    }

    /// The same of S A S, for a diagonal S.
    pub(crate) fn largest_scaled_eigenvalue(&self, scales: &[f64]) -> f64 {
        const STEPS: usize = 60;
        let mut sign = super::random_signs(0);
        let mut vector = DVector::from_fn(self.size(), |row, _| sign() * (1.0 + row as f64 / self.size() as f64));
        vector.normalize_mut();
        let mut previous = DVector::zeros(self.size());
        let mut scaled = vector.clone();
        let mut coupling = 0.0;
        let mut tridiagonal = DMatrix::<f64>::zeros(STEPS + 1, STEPS + 1);
        for step in 0..STEPS.min(self.size()) {
            let inputs = scaled.as_mut_slice();
            let mut next = previous;
            inputs.iter_mut().zip(vector.as_slice()).zip(scales).for_each(|((input, x), scale)| *input = x * scale);
            next.as_mut_slice().par_iter_mut().with_min_len(ROWS_PER_TASK).enumerate().for_each(|(row, next)| {
                let product: f64 = self.row(row).map(|(column, value)| value * inputs[column]).sum();
                *next = scales[row] * product - coupling * *next;
            });
            let diagonal = next.dot(&vector);
            next.axpy(-diagonal, &vector, 1.0);
            tridiagonal[(step, step)] = diagonal;
            coupling = next.norm();
            if coupling <= 1e-10 * diagonal.abs() || step + 1 == STEPS.min(self.size()) {
                break;
            }
            tridiagonal[(step + 1, step)] = coupling;
            tridiagonal[(step, step + 1)] = coupling;
            previous = std::mem::replace(&mut vector, next / coupling);
        }
        tridiagonal.symmetric_eigenvalues().max()
    }
}
