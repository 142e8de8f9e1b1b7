//! The response to an oscillating strain.

use std::ops::ControlFlow;

use faer::{Mat, c64};

use super::{ElasticTensor, Oscillation, Vibrations};
use crate::error::{Result, require};
use crate::event::Event;
use crate::linear::dissection::Dissection;
use crate::linear::frontal::ComplexMatrix;
use crate::model::space::Vector;
use crate::support::tracker::{Tracker, tracked};

/// The stress that answers a small strain ε exp(iωt) is (C′ + iC″) ε exp(iωt).
///
/// Only the motion about the affine one has inertia, so the moduli do not depend on where the origin lies.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct ComplexModuli {
    /// ω.
    pub omega: f64,
    /// The contacts' dashpot γ.
    pub gamma: f64,
    /// B′.
    pub bulk_storage: f64,
    /// B″.
    pub bulk_loss: f64,
    /// G′.
    pub shear_storage: f64,
    /// G″.
    pub shear_loss: f64,
    /// C′, which tends to [`Moduli::tensor`](super::Moduli::tensor) as ω → 0.
    pub storage: ElasticTensor,
    /// C″.
    pub loss: ElasticTensor,
}

impl Vibrations {
    /// G*(ω) and B*(ω) of a periodic packing, for each damping in turn at every frequency.
    ///
    /// ```
    /// # use std::ops::ControlFlow;
    /// # let record = grainpack::jam(&Default::default(), |_| ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// let slow = grainpack::Oscillation::new(&[1e-5], &[0.1]);
    /// let found = vibrations.complex_moduli(&slow, |_| ControlFlow::Continue(()))?;
    /// assert!((found[0].bulk_storage / vibrations.moduli(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.bulk - 1.0).abs() < 1e-6);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn complex_moduli(
        &self,
        oscillation: &Oscillation,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<ComplexModuli>> {
        self.require_plausible(oscillation)?;
        let is_periodic = !self.backbone.space.has_walls();
        require!(is_periodic, "complex moduli need a box without walls", "use `waves` to drive a channel");
        tracked("complex moduli", oscillation.threads, &mut watcher, |tracker| self.strain_at(oscillation, tracker))
    }

    fn strain_at(&self, oscillation: &Oscillation, tracker: &Tracker) -> Result<Vec<ComplexModuli>> {
        let space = &self.backbone.space;
        let unit = self.typical_frequency;
        let size = self.masses.len();
        let points: Vec<Vector> = self.backbone.positions.iter().map(|&position| space.wrap(position)).collect();
        let all = (0..points.len() as u32).collect();
        let dissection = Dissection::new(&self.hessian, self.freedoms_per_grain(), &points, all);
        let count = self.strains().len();
        let other_bytes = (40 * self.hessian.values().len() + 48 * size * count) as f64;
        dissection.require_memory(count, other_bytes, "use fewer grains")?;
        let terms = self.terms()?;
        let matrix = self.dynamical_matrix();
        let elastic = self.affine_response(&terms, |term| term.stiffness);
        let mut results = Vec::new();
        for &gamma in &oscillation.damping {
            let viscous = self.affine_response(&terms, oscillation.dashpot_of(gamma));
            let damping = terms.assemble(oscillation.dashpot_of(gamma)).mass_weighted(&self.masses, unit).into_values();
            for &omega in &oscillation.omega {
                let joined = |real: &Mat<f64>, rate: &Mat<f64>| {
                    Mat::from_fn(real.nrows(), count, |i, j| c64::new(real[(i, j)], omega * rate[(i, j)]))
                };
                let forces = joined(&elastic.1, &viscous.1);
                let mut moves = Mat::zeros(size, count);
                let diagonal = &vec![c64::from(-(omega / unit).powi(2)); size];
                let system =
                    ComplexMatrix { real: &matrix, imaginary: &damping, imaginary_factor: omega / unit, diagonal };
                let part = tracker.part(results.len(), oscillation.solves());
                dissection.solve(&system, forces.as_ref(), moves.as_mut(), &part)?;
                let energy = joined(&elastic.0, &viscous.0) - forces.transpose() * moves;
                let [storage, loss] = [|it: c64| it.re, |it: c64| it.im].map(|part| {
                    self.tensor_of(Mat::from_fn(count, count, |i, j| part(energy[(i, j)] + energy[(j, i)]) / 2.0))
                });
                results.push(ComplexModuli {
                    omega,
                    gamma,
                    bulk_storage: storage.bulk(),
                    bulk_loss: loss.bulk(),
                    shear_storage: storage.shear(),
                    shear_loss: loss.shear(),
                    storage,
                    loss,
                });
            }
        }
        Ok(results)
    }
}
