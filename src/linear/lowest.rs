//! The lowest eigenpairs of a large matrix, by a block Davidson method on an inverse, exact or approximate.
//!
//! The block is wider than the number of pairs wanted, so every copy of a repeated eigenvalue has room in it.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par, Side};

use super::factor::{Factor, PRODUCT_MAPPING};
use super::polynomial::Polynomial;
use super::{SparseMatrix, random_signs, unconverged};
use crate::error::{Result, problem};
use crate::message::{Key, message};
use crate::support::memory;
use crate::support::tracker::Tracker;

/// |A x − λ x| that counts as converged, over the largest eigenvalue.
const TOLERANCE: f64 = 1e-9;
/// The first shift, over the largest eigenvalue: just enough to lift the zero modes.
const FIRST_SHIFT: f64 = 1e-8;
/// The basis is cut back to one block when it has grown to this many.
const BLOCKS: usize = 5;
/// New vectors that are this independent are orthogonal to 1e-11 after one round.
const ONE_ROUND: f64 = 1e-5;
/// Of block Davidson.
const MOST_ITERATIONS: usize = 600;

pub(crate) fn block_size(count: usize) -> usize {
    count + (count / 5).max(8)
}

/// Whether the matrix is large enough for the method to have room.
pub(crate) fn suits(size: usize, count: usize) -> bool {
    count < size && (BLOCKS + 1) * block_size(count) <= size
}

/// What the method holds beside the inverse.
pub(crate) fn bytes(size: usize, count: usize) -> f64 {
    8.0 * (size * block_size(count) * (BLOCKS + 4)) as f64
}

/// Refuses a search that would not fit beside an inverse of so many bytes.
pub(crate) fn require_memory(size: usize, count: usize, inverse_bytes: f64) -> Result<()> {
    let mapped = PRODUCT_MAPPING * (rayon::current_num_threads() + 1) as f64;
    memory::require_mapping(bytes(size, count) + inverse_bytes, mapped, "the sparse solver", |_| {
        message!("ask for fewer modes, or use fewer grains or ", Key("density_of_states"))
    })
}

pub(crate) enum Inverse<'a> {
    Exact(Box<Factor<'a>>),
    Approximate(Polynomial<'a>),
}

/// The eigenvalues in ascending order, and the unit eigenvectors one after another.
pub(crate) fn lowest(
    matrix: &SparseMatrix,
    count: usize,
    largest: f64,
    mut inverse: Inverse,
    tracker: &Tracker,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let size = matrix.size();
    let block = block_size(count);
    tracker.report(0.0, 0)?;
    if let Inverse::Exact(factor) = &mut inverse {
        shift_below_spectrum(factor, largest, tracker)?;
    }
    let mut basis = Basis { vectors: Mat::zeros(size, BLOCKS * block), used: 0, projected: Mat::zeros(0, 0) };
    let mut sign = random_signs(1);
    let mut directions = Mat::from_fn(size, block, |_, _| sign());
    let mut worst = f64::INFINITY;
    for iteration in 0..MOST_ITERATIONS {
        match &mut inverse {
            Inverse::Exact(factor) => factor.solve(directions.as_mut()),
            Inverse::Approximate(polynomial) => polynomial.apply(directions.as_mut())?,
        }
        basis.extend(matrix, directions)?;
        let eigen = basis
            .projected
            .self_adjoint_eigen(Side::Lower)
            .map_err(|_| unconverged(iteration, problem!("the projected problem failed")))?;
        let width = block.min(basis.used);
        let values: Vec<f64> = eigen.S().column_vector().iter().take(width).copied().collect();
        let ritz = basis.current() * eigen.U().subcols(0, width);
        let mut residuals = matrix.times(ritz.as_ref());
        for (column, &value) in values.iter().enumerate() {
            faer::zip!(residuals.col_mut(column), ritz.col(column))
                .for_each(|faer::unzip!(residual, x)| *residual -= value * x);
        }
        let norms: Vec<f64> = residuals.col_iter().map(|residual| residual.norm_l2() / largest).collect();
        worst = norms.iter().take(count).copied().fold(0.0, f64::max);
        tracker.report(worst.ln() / TOLERANCE.ln(), iteration)?;
        if let Inverse::Approximate(polynomial) = &mut inverse {
            polynomial.aim_at(values[width - 1], ritz.col(width - 1));
        }
        if width >= count && worst <= TOLERANCE {
            let vectors = ritz.col_iter().take(count).flat_map(|vector| vector.iter().copied()).collect();
            return Ok((values[..count].to_vec(), vectors));
        }
        // Solving on the residual spans what solving on the vector would, without the cancellation.
        let open: Vec<usize> = (0..width).filter(|&column| norms[column] > TOLERANCE).collect();
        // Fresh vectors replace those that the solve crushed onto the zero modes.
        let fresh = block - width;
        directions = Mat::from_fn(size, open.len() + fresh, |row, column| {
            open.get(column).map_or_else(&mut sign, |&open| residuals[(row, open)])
        });
        if basis.used + directions.ncols() > BLOCKS * block {
            basis.restart(ritz.as_ref(), &values);
        }
    }
    let reason =
        problem!("the sparse eigensolver is left with a residual of {worst:.1e}", "try another count of modes");
    Err(unconverged(MOST_ITERATIONS, reason))
}

/// Leaves the factor at a shift within a factor of two of the least that makes the matrix definite.
fn shift_below_spectrum(factor: &mut Factor, largest: f64, tracker: &Tracker) -> Result<()> {
    let mut fails = (FIRST_SHIFT * largest).max(1e-150);
    let mut works = 1e3 * largest;
    if factor.try_definite(fails) {
        return Ok(());
    }
    while works > 2.0 * fails {
        tracker.check(0)?;
        let middle = (works * fails).sqrt();
        if factor.try_definite(middle) {
            works = middle;
        } else {
            fails = middle;
        }
    }
    if factor.try_definite(works) {
        Ok(())
    } else {
        Err(unconverged(0, problem!("the matrix is too unstable to factorise", "`relax` the packing")))
    }
}

struct Basis {
    /// The first `used` columns are orthonormal.
    vectors: Mat<f64>,
    used: usize,
    /// Vᵀ A V; only its lower triangle is kept.
    projected: Mat<f64>,
}

impl Basis {
    fn current(&self) -> MatRef<'_, f64> {
        self.vectors.subcols(0, self.used)
    }

    fn restart(&mut self, ritz: MatRef<f64>, values: &[f64]) {
        self.used = values.len();
        self.vectors.subcols_mut(0, self.used).copy_from(ritz);
        self.projected =
            Mat::from_fn(self.used, self.used, |row, column| if row == column { values[row] } else { 0.0 });
    }

    fn extend(&mut self, matrix: &SparseMatrix, mut new: Mat<f64>) -> Result<()> {
        // The second round removes what rounding left of the first.
        for _ in 0..2 {
            let overlaps = self.current().transpose() * &new;
            let removed: Vec<f64> = overlaps.col_iter().map(|column| column.squared_norm_l2()).collect();
            matmul(new.as_mut(), Accum::Add, self.current(), overlaps, -1.0, Par::rayon(0));
            let independence;
            (new, independence) = orthonormalised(&new, &removed)?;
            if independence > ONE_ROUND {
                break;
            }
        }
        let first = self.used;
        let added = new.ncols();
        self.vectors.subcols_mut(first, added).copy_from(&new);
        self.used += added;
        let rows = matrix.times(new.as_ref()).transpose() * self.current();
        self.projected.resize_with(self.used, self.used, |_, _| 0.0);
        self.projected.subrows_mut(first, added).copy_from(rows);
        Ok(())
    }
}

/// An orthonormal basis of the columns' span, without the directions that rounding cannot resolve.
///
/// It comes with the inverse of the most by which rounding has been magnified, here and in taking these squared lengths
/// off the columns.
fn orthonormalised(columns: &Mat<f64>, removed: &[f64]) -> Result<(Mat<f64>, f64)> {
    let gram = columns.transpose() * columns;
    let count = gram.ncols();
    let scales: Vec<f64> =
        (0..count).map(|column| gram[(column, column)].max(f64::MIN_POSITIVE).sqrt().recip()).collect();
    let cosines = Mat::from_fn(count, count, |row, column| gram[(row, column)] * scales[row] * scales[column]);
    let eigen = cosines
        .self_adjoint_eigen(Side::Lower)
        .map_err(|_| unconverged(0, problem!("the sparse eigensolver broke down")))?;
    let weights = eigen.S().column_vector();
    let kept: Vec<usize> = (0..count).filter(|&column| weights[column] > 1e-13 * weights[count - 1]).collect();
    let mixing = Mat::from_fn(count, kept.len(), |row, column| {
        scales[row] * eigen.U()[(row, kept[column])] / weights[kept[column]].sqrt()
    });
    let shrinking = removed.iter().zip(&scales).map(|(square, scale)| square * scale * scale).fold(1.0, f64::max);
    Ok((columns * mixing, weights.iter().copied().fold(1.0, f64::min) / shrinking))
}
