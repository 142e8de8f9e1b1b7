//! Damped modes: the quadratic eigenproblem, solved as a linear one of twice the order.
//!
//! With q the amplitudes of the undamped modes, the unknowns are ω q and λ q. In the more usual q and λ q, every zero
//! mode is a defective eigenvalue, which rounding moves by the square root of its error.

use faer::{Mat, MatRef, c64};
use nalgebra::DMatrix;

use super::{Vibrations, require_dense_fits};
use crate::error::Result;
use crate::linear::dense::Solver;

/// An eigenvalue under this share of the largest is the rounding of a zero.
const ROUNDING: f64 = 1e-13;

/// The 2n solutions of (H + λΓ + λ²M) ψ = 0, by rising |Im λ|.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct DampedModes {
    /// The damping γ.
    pub gamma: f64,
    /// Re λ: minus the decay rate.
    pub re: Vec<f64>,
    /// Im λ: plus or minus the frequency.
    pub im: Vec<f64>,
    /// If asked for, the real and imaginary parts of the displacements ψ, one mode after another, each of unit length.
    pub vectors: Option<[Vec<f64>; 2]>,
}

impl Vibrations {
    /// All damped modes, by a dense solver, for the Γ of [`damping`](Self::damping).
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// let damped = vibrations.damped_modes(0.1, None, false)?;
    /// assert!(damped.re.iter().all(|&growth| growth < 1e-5));
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn damped_modes(&self, gamma: f64, gamma_tangential: Option<f64>, with_vectors: bool) -> Result<DampedModes> {
        self.require_masses()?;
        let size = self.masses.len();
        require_dense_fits(2 * size, if with_vectors { 8.0 } else { 3.0 }, 0.0)?;
        let unit = self.typical_frequency;
        let damping = self.damping(gamma, gamma_tangential)?.mass_weighted(&self.masses, unit);
        let (mut squares, shapes) = Solver::BUILT_IN.symmetric(&self.dynamical_matrix())?;
        let shapes = MatRef::from_column_major_slice(&shapes, size, size);
        let least_square = ROUNDING * squares[size - 1].abs();
        squares.iter_mut().filter(|square| square.abs() < least_square).for_each(|square| *square = 0.0);
        let couplings = shapes.transpose() * damping.times(shapes);
        let mut system = DMatrix::zeros(2 * size, 2 * size);
        for (mode, square) in squares.iter().enumerate() {
            system[(mode, size + mode)] = square.abs().sqrt();
            system[(size + mode, mode)] = -square.abs().sqrt().copysign(*square);
            (0..size).for_each(|other| system[(size + other, size + mode)] = -couplings[(other, mode)]);
        }
        drop(couplings);
        let (mut values, vectors) = Solver::BUILT_IN.general(system, with_vectors)?;
        let least = ROUNDING * values.iter().fold(0.0, |largest, value| value.norm().max(largest));
        values.iter_mut().filter(|value| value.norm() < least).for_each(|value| *value = c64::ZERO);
        let vectors = vectors.map(|vectors| {
            // At λ = 0 the second half may vanish, and the first half of the zero modes then holds q.
            let amplitudes = Mat::from_fn(size, 2 * size, |mode, column| {
                vectors[(size + mode, column)] + if squares[mode] == 0.0 { vectors[(mode, column)] } else { c64::ZERO }
            });
            Mat::from_fn(size, size, |row, column| c64::from(shapes[(row, column)])) * amplitudes
        });

        let mut order: Vec<usize> = (0..2 * size).collect();
        let key = |mode: usize| [values[mode].im.abs(), -values[mode].re, -values[mode].im];
        order.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal));
        let (re, im) = order.iter().map(|&mode| (values[mode].re * unit, values[mode].im * unit)).unzip();
        let vectors = vectors.map(|vectors| {
            let displacements = |&mode: &usize| {
                let components: Vec<_> = (0..size).map(|row| vectors[(row, mode)] / self.masses[row].sqrt()).collect();
                let length = components.iter().map(|component| component.norm_sqr()).sum::<f64>().sqrt();
                components.into_iter().map(move |component| (component.re / length, component.im / length))
            };
            order.iter().flat_map(displacements).unzip::<_, _, Vec<f64>, Vec<f64>>().into()
        });
        Ok(DampedModes { gamma, re, im, vectors })
    }
}
