//! Damped modes: the quadratic eigenproblem, solved as a linear one of twice the order.

use nalgebra::DMatrix;

use super::{Vibrations, require_dense_fits};
use crate::error::Result;
use crate::linear::dense::Solver;

/// The 2n solutions of (H + λΓ + λ²M) ψ = 0, by rising |Im λ|.
#[derive(Clone, Debug, PartialEq)]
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
        let size = self.masses.len();
        require_dense_fits(2 * size, if with_vectors { 6.0 } else { 2.0 }, 0.0)?;
        let damping = self.damping(gamma, gamma_tangential)?.mass_weighted(&self.masses);
        // In the time unit of a typical contact, the four blocks are of one magnitude.
        let unit = self.typical_frequency;
        let mut companion = DMatrix::zeros(2 * size, 2 * size);
        companion.view_mut((0, size), (size, size)).fill_with_identity();
        self.dynamical_matrix()
            .entries()
            .for_each(|(row, column, value)| companion[(size + row, column)] = -value / unit / unit);
        damping.entries().for_each(|(row, column, value)| companion[(size + row, size + column)] = -value / unit);
        let (values, vectors) = Solver::BUILT_IN.general(companion, with_vectors)?;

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
