//! Full eigendecompositions: through LAPACK where the build found one, and else through faer.

use faer::{Mat, c64};
use rayon::prelude::*;

use super::{SparseMatrix, unconverged};
use crate::error::{Result, problem};
use crate::message::{Key, message};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Solver {
    #[cfg(has_lapack)]
    Lapack,
    #[cfg_attr(has_lapack, allow(dead_code, reason = "the tests compare it with LAPACK"))]
    Faer,
}

/// dsyevd counts its 2 n² words of workspace in 32 bits.
pub(crate) const LARGEST_SIZE: usize = 32_000;

/// The address space of OpenBLAS's buffer, for which it would wait without end.
pub(crate) const SOLVER_MAPPING: f64 = if cfg!(has_lapack) { 150e6 } else { 0.0 };

/// A solution whose own error exceeds this share of the matrix's scale is not returned. Sound ones reach about 1e-14.
const WORST_RESIDUAL: f64 = 1e-10;

/// The eigenvalues of a real matrix, and if wanted its right eigenvectors as columns.
pub(crate) type ComplexPairs = (Vec<c64>, Option<Mat<c64>>);

impl Solver {
    #[cfg(has_lapack)]
    pub const BUILT_IN: Self = Self::Lapack;
    #[cfg(not(has_lapack))]
    pub const BUILT_IN: Self = Self::Faer;

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(has_lapack)]
            Self::Lapack => "lapack",
            Self::Faer => "faer",
        }
    }

    /// The eigenvalues in ascending order, and the unit eigenvectors one after another.
    pub fn symmetric(self, matrix: &SparseMatrix) -> Result<(Vec<f64>, Vec<f64>)> {
        // faer loses digits in proportion to the entries' size.
        let unit = matrix.values().iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let matrix = matrix.mapped(|_, _, value| value / unit);
        let (values, vectors) = self.symmetric_of_unit_size(&matrix)?;
        let scale = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let is_sound = |(vector, &value): (&[f64], &f64)| matrix.residual(value, vector) <= WORST_RESIDUAL * scale;
        if !vectors.par_chunks(matrix.size()).zip(&values).all(is_sound) {
            return Err(self.failure());
        }
        Ok((values.into_iter().map(|value| value * unit).collect(), vectors))
    }

    fn symmetric_of_unit_size(self, matrix: &SparseMatrix) -> Result<(Vec<f64>, Vec<f64>)> {
        let size = matrix.size();
        let mut dense = vec![0.0; size * size];
        matrix.entries().for_each(|(row, column, value)| dense[row * size + column] = value);
        require_finite(&dense)?;
        match self {
            #[cfg(has_lapack)]
            Self::Lapack => alone_in_lapack(|| dsyevd(&mut dense, size)).map(|values| (values, dense)),
            Self::Faer => {
                let view = faer::MatRef::from_column_major_slice(&dense, size, size);
                view.self_adjoint_eigen(faer::Side::Lower).ok().map(|eigen| {
                    faer::MatMut::from_column_major_slice_mut(&mut dense, size, size).copy_from(eigen.U());
                    (eigen.S().column_vector().iter().copied().collect(), dense)
                })
            }
        }
        .ok_or_else(|| self.failure())
    }

    pub fn general(self, mut matrix: nalgebra::DMatrix<f64>, with_vectors: bool) -> Result<ComplexPairs> {
        require_finite(matrix.as_slice())?;
        let unit = matrix.amax().max(f64::MIN_POSITIVE);
        matrix /= unit;
        // Without vectors there is no residual, but the sums of λ and of λ² are the traces of A and of A².
        let traces = [matrix.trace(), matrix.tr_dot(&matrix)];
        let scale = matrix.norm_squared();
        let (values, vectors) = self.general_of_unit_size(matrix, with_vectors)?;
        let sums: [c64; 2] = [values.iter().sum(), values.iter().map(|value| value * value).sum()];
        if !sums.iter().zip(traces).all(|(sum, trace)| (sum - trace).norm() <= WORST_RESIDUAL * scale) {
            return Err(self.failure());
        }
        Ok((values.into_iter().map(|value| value * unit).collect(), vectors))
    }

    fn general_of_unit_size(self, matrix: nalgebra::DMatrix<f64>, with_vectors: bool) -> Result<ComplexPairs> {
        let size = matrix.nrows();
        match self {
            #[cfg(has_lapack)]
            Self::Lapack => alone_in_lapack(|| nalgebra_lapack::Eigen::new(matrix, false, with_vectors)).map(|eigen| {
                let imaginary = &eigen.eigenvalues_im;
                // A conjugate pair shares two columns, its real and its imaginary part.
                let unpack = |packed: nalgebra::DMatrix<f64>| {
                    Mat::from_fn(size, size, |row, column| match imaginary[column] {
                        0.0 => c64::new(packed[(row, column)], 0.0),
                        0.0.. => c64::new(packed[(row, column)], packed[(row, column + 1)]),
                        _ => c64::new(packed[(row, column - 1)], -packed[(row, column)]),
                    })
                };
                let values = eigen.eigenvalues_re.iter().zip(imaginary).map(|(&re, &im)| c64::new(re, im));
                (values.collect(), eigen.eigenvectors.map(unpack))
            }),
            Self::Faer => {
                let view = faer::MatRef::from_column_major_slice(matrix.as_slice(), size, size);
                if with_vectors {
                    view.eigen()
                        .ok()
                        .map(|eigen| (eigen.S().column_vector().iter().copied().collect(), Some(eigen.U().to_owned())))
                } else {
                    view.eigenvalues().ok().map(|values| (values, None))
                }
            }
        }
        .ok_or_else(|| self.failure())
    }

    fn failure(self) -> crate::error::Error {
        unconverged(
            0,
            problem!(
                format!("the dense eigensolver ({}) found no accurate solution", self.name()),
                message!("try ", Key("lowest"))
            ),
        )
    }
}

/// LAPACK answers an infinity with NaNs and a status of success, and a NaN by writing outside its arrays.
fn require_finite(entries: &[f64]) -> Result<()> {
    let is_tame = entries.iter().all(|entry| entry.abs() < 1e150);
    crate::error::require!(is_tame, "the matrix overflows", "use a smaller damping or stiffness, or a larger mass");
    Ok(())
}

/// OpenBLAS is safe from several threads only in some builds, and each call uses all cores anyway. The call must not
/// enter rayon, whose thread could take up another solve meanwhile.
#[cfg(has_lapack)]
fn alone_in_lapack<T>(call: impl FnOnce() -> T) -> T {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    call()
}

/// Divide and conquer. nalgebra-lapack offers only dsyev, which is several times slower. The vectors replace the
/// matrix.
#[cfg(has_lapack)]
#[allow(unsafe_code)]
fn dsyevd(matrix: &mut [f64], size: usize) -> Option<Vec<f64>> {
    assert!((1..=LARGEST_SIZE).contains(&size) && matrix.len() == size * size);
    let mut values = vec![0.0; size];
    // LAPACK's stated minimum, and room for its blocked reduction at small sizes.
    let mut work = vec![0.0; 1 + 70 * size + 2 * size * size];
    let mut integer_work = vec![0; 3 + 5 * size];
    let size = size as i32;
    let words = work.len() as i32;
    let integers = integer_work.len() as i32;
    let mut status = 0;
    // SAFETY: every slice has the length that is passed with it, or that LAPACK derives from `size`.
    unsafe {
        lapack::dsyevd(
            b'V',
            b'L',
            size,
            matrix,
            size,
            &mut values,
            &mut work,
            words,
            &mut integer_work,
            integers,
            &mut status,
        );
    }
    (status == 0).then_some(values)
}

#[cfg(all(test, has_lapack))]
mod tests {
    use super::*;

    #[test]
    fn sixteen_threads_solve_at_once() {
        // A ring of n springs has the eigenvalues 2 − 2 cos(2πk/n).
        let solve = |size: u32| {
            let ring = crate::linear::recurrence::trial::ring(size as usize, 1);
            let mut expected: Vec<f64> =
                (0..size).map(|k| 2.0 - 2.0 * (std::f64::consts::TAU * f64::from(k) / f64::from(size)).cos()).collect();
            expected.sort_by(f64::total_cmp);
            let found = Solver::Lapack.symmetric(&ring).unwrap().0;
            assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12));
        };
        std::thread::scope(|scope| (200..216).for_each(|size| drop(scope.spawn(move || solve(size)))));
    }

    #[test]
    fn lapack_and_faer_agree() {
        let mut matrix = SparseMatrix::of_blocks(1, 150, std::iter::empty());
        matrix.add_to_block([0, 0], 150, |row, column| ((row * column + row + column) as f64).sin());
        let [ours, theirs] = [Solver::Lapack, Solver::Faer].map(|solver| solver.symmetric(&matrix).unwrap());
        for (mode, (a, b)) in ours.1.chunks(150).zip(theirs.1.chunks(150)).enumerate() {
            assert!((ours.0[mode] - theirs.0[mode]).abs() < 1e-11);
            assert!((a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>().abs() - 1.0).abs() < 1e-10);
        }
        let general = nalgebra::DMatrix::from_fn(40, 40, |row, column| {
            ((row * row * 3 + row * column * column + column) as f64).sin()
        });
        let complex = Mat::from_fn(40, 40, |row, column| c64::new(general[(row, column)], 0.0));
        let [ours, theirs] =
            [Solver::Lapack, Solver::Faer].map(|solver| solver.general(general.clone(), true).unwrap());
        assert!(ours.0.iter().all(|a| theirs.0.iter().any(|b| (a - b).norm() < 1e-10)));
        for (values, vectors) in [ours, theirs] {
            let vectors = vectors.unwrap();
            let scaled = Mat::from_fn(40, 40, |row, column| vectors[(row, column)] * values[column]);
            assert!((&complex * &vectors - scaled).norm_l2() < 1e-10 * vectors.norm_l2());
        }
    }
}
