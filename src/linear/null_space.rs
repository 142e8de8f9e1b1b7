//! The zero modes that need no solver: uniform moves, and those of one node alone.

use nalgebra::DMatrix;

use super::SparseMatrix;
use super::recurrence::{Bundle, LANES};

/// Orthonormal vectors, each as its first row and its values from there on.
#[derive(Default)]
pub(crate) struct NullSpace(Vec<(usize, Vec<f64>)>);

impl NullSpace {
    /// Of a matrix with blocks of this width, whose eigenvalues up to `zero` count as 0. Those of the `candidates` that
    /// are zero modes join it.
    pub fn new(matrix: &SparseMatrix, width: usize, zero: f64, candidates: impl Iterator<Item = Vec<f64>>) -> Self {
        let mut space = Self::default();
        for first in (0..matrix.size()).step_by(width) {
            let mut block = DMatrix::zeros(width, width);
            for row in 0..width {
                let own = matrix.row(first + row).filter(|(column, _)| (first..first + width).contains(column));
                own.for_each(|(column, value)| block[(row, column - first)] = value);
            }
            if (&block - DMatrix::identity(width, width) * zero).cholesky().is_none() {
                let eigen = block.symmetric_eigen();
                let pairs = eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter());
                let free = pairs.filter(|(value, _)| value.abs() <= zero);
                space.0.extend(free.map(|(_, vector)| (first, vector.iter().copied().collect())));
            }
        }
        for mut vector in candidates {
            let norm = |vector: &[f64]| vector.iter().map(|value| value * value).sum::<f64>().sqrt();
            if matrix.residual(0.0, &vector) <= zero * norm(&vector) {
                space.remove_from(&mut vector);
                let norm = norm(&vector);
                space.0.push((0, vector.into_iter().map(|value| value / norm).collect()));
            }
        }
        space
    }

    pub fn dimension(&self) -> usize {
        self.0.len()
    }

    fn remove_from(&self, vector: &mut [f64]) {
        for (first, mode) in &self.0 {
            let share: f64 = mode.iter().zip(&vector[*first..]).map(|(own, other)| own * other).sum();
            mode.iter().zip(&mut vector[*first..]).for_each(|(own, other)| *other -= share * own);
        }
    }

    /// The same vectors, without any part in it.
    pub(super) fn removed_from(&self, mut bundle: Bundle) -> Bundle {
        for lane in 0..LANES {
            let mut vector: Vec<f64> = bundle.iter().map(|row| f64::from(row.0[lane])).collect();
            self.remove_from(&mut vector);
            bundle.iter_mut().zip(vector).for_each(|(row, value)| row.0[lane] = value as f32);
        }
        bundle
    }
}
