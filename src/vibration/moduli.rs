//! The elastic tensor, by linear response.

use std::ops::ControlFlow;

use faer::Mat;
use nalgebra::DMatrix;

use super::modes::ZERO;
use super::solver::{Solved, Sorted};
use super::terms::{Term, Terms};
use super::{SolverOptions, Vibrations};
use crate::error::Result;
use crate::event::Event;
use crate::gpu::Backend;
use crate::linear::factor::Factor;
use crate::linear::polynomial::Polynomial;
use crate::linear::recurrence::Processor;
use crate::linear::response::{Problem, Response, SHIFT};
use crate::message::Message;
use crate::model::space::AXIS_NAMES;
use crate::support::memory;
use crate::support::tracker::{Tracker, tracked};

/// The independent strains, in Voigt's order.
const STRAINS: [[usize; 2]; 6] = [[0, 0], [1, 1], [2, 2], [1, 2], [0, 2], [0, 1]];
/// Measured; see [`Vibrations::solve_by_either`].
const CROSSOVER: f64 = 45.0;

/// A tensor C_abcd, symmetric in a and b, in c and d, and between the two pairs.
#[derive(Clone, Debug, PartialEq)]
pub struct ElasticTensor {
    strains: Vec<[usize; 2]>,
    values: Mat<f64>,
}

impl ElasticTensor {
    /// C_abcd, with 0 for x. It is 0 if an axis lies beyond the dimension.
    pub fn get(&self, [a, b, c, d]: [usize; 4]) -> f64 {
        let place = |pair: [usize; 2]| {
            self.strains.iter().position(|&strain| strain == [pair[0].min(pair[1]), pair[0].max(pair[1])])
        };
        place([a, b]).zip(place([c, d])).map_or(0.0, |place| self.values[place])
    }

    fn dim(&self) -> usize {
        self.strains.iter().filter(|[a, b]| a == b).count()
    }

    pub(super) fn bulk(&self) -> f64 {
        self.values.submatrix(0, 0, self.dim(), self.dim()).sum() / self.dim().pow(2) as f64
    }

    pub(super) fn shear(&self) -> f64 {
        let shears = self.dim()..self.strains.len();
        shears.clone().map(|strain| self.values[(strain, strain)]).sum::<f64>() / shears.len() as f64
    }

    fn shear_moduli(&self, dim: usize) -> Vec<f64> {
        // Strains of unit norm. The column of a shear is for a sum of 1 over its two components.
        let count = self.strains.len();
        let root = std::f64::consts::SQRT_2;
        let diagonals = [[1.0, -1.0, 0.0].map(|it| it / root), [1.0, 1.0, -2.0].map(|it| it / 6f64.sqrt())];
        let basis = DMatrix::from_fn(count, count - 1, |row, column| match (row < dim, column + 1 < dim) {
            (true, true) => diagonals[column][row],
            _ => root * f64::from(row >= dim && row == column + 1),
        });
        let tensor = DMatrix::from_fn(count, count, |row, column| self.values[(row, column)]);
        let mut moduli: Vec<f64> = (basis.transpose() * tensor * basis / 2.0).symmetric_eigenvalues().data.into();
        moduli.sort_by(f64::total_cmp);
        moduli
    }

    /// The 6 or 21 independent components, under names such as `xxyy`.
    pub fn components(&self) -> Vec<(String, f64)> {
        let count = self.strains.len();
        let name = |row: usize, column: usize| {
            [self.strains[row], self.strains[column]].as_flattened().iter().map(|&axis| AXIS_NAMES[axis]).collect()
        };
        (0..count)
            .flat_map(|row| (row..count).map(move |column| (name(row, column), self.values[(row, column)])))
            .collect()
    }
}

/// As a map of its [`components`](ElasticTensor::components).
impl serde::Serialize for ElasticTensor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.components())
    }
}

/// The response to a small strain s → (1 + ε) s with ε symmetric, the grains relaxed. Stresses, in the packing's units.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Moduli {
    /// C = (1/V) ∂²U/∂ε∂ε: the affine part less the non-affine part. NaN for a shear across walls, which carry none.
    pub tensor: ElasticTensor,
    /// What C would be if every grain followed the strain.
    pub affine: ElasticTensor,
    /// What the grains' relaxation takes off that.
    pub non_affine: ElasticTensor,
    /// B = Σ C_aabb/d².
    pub bulk: f64,
    /// G, the mean of C_abab over a < b. Simple shear gives G − p/2. NaN in a box with walls.
    pub shear: f64,
    /// The eigenvalues of ε:C:ε/(2|ε|²) on strains without a trace, ascending: two in 2D and five in 3D. Their mean is
    /// G averaged over all directions. Empty in a box with walls.
    pub shear_moduli: Vec<f64>,
    /// Whether the least of those exceeds p/2, so that no shear lowers the enthalpy; `None` if there are none.
    pub shear_stable: Option<bool>,
    /// √((B + 2 G (d − 1)/d)/ρ), with the rattlers in the density ρ; `None` if the modulus is negative
    /// or undefined, or a material has no density.
    pub longitudinal_speed: Option<f64>,
    /// √(G/ρ); `None` if G is undefined, or negative, as it may be in one sample.
    pub transverse_speed: Option<f64>,
    /// `false` if H has a negative eigenvalue, so that the moduli describe a saddle.
    pub stable: bool,
    /// What is left undefined, and why.
    pub warnings: Vec<Message>,
    /// `sparse` for the sparse factor, or `iterative`.
    pub solver: &'static str,
    /// Where it ran. Never `Auto`.
    pub backend: Backend,
}

impl Vibrations {
    /// The elastic tensor.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// let moduli = vibrations.moduli(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?;
    /// assert_eq!(moduli.shear, moduli.tensor.get([0, 1, 0, 1]));
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn moduli(&self, options: &SolverOptions, mut watcher: impl FnMut(Event) -> ControlFlow<()>) -> Result<Moduli> {
        tracked("moduli", options.threads, &mut watcher, |tracker| self.find_moduli(options, tracker))
    }

    pub(super) fn strains(&self) -> Vec<[usize; 2]> {
        STRAINS.into_iter().filter(|strain| strain[1] < self.backbone.space.dim).collect()
    }

    /// From the second derivatives of the energy.
    pub(super) fn tensor_of(&self, energy: Mat<f64>) -> ElasticTensor {
        ElasticTensor { strains: self.strains(), values: energy / self.backbone.space.volume() }
    }

    fn find_moduli(&self, options: &SolverOptions, tracker: &Tracker) -> Result<Moduli> {
        let dim = self.backbone.space.dim;
        let strains = self.strains();
        let (affine, mut forces) = self.affine_response(&self.terms()?, |term| term.stiffness);
        let undefined: Vec<usize> = (0..strains.len()).filter(|&place| self.slides_on_walls(strains[place])).collect();
        undefined.iter().for_each(|&strain| forces.col_mut(strain).fill(0.0));
        let Solved { found: Response { energy: mut non_affine, is_stable: stable }, solver, backend } =
            self.relaxation(forces, affine.norm_max(), options, tracker)?;
        for &strain in &undefined {
            non_affine.col_mut(strain).fill(f64::NAN);
            non_affine.row_mut(strain).fill(f64::NAN);
        }
        let planes: Vec<String> =
            undefined.iter().map(|&strain| strains[strain].iter().map(|&axis| AXIS_NAMES[axis]).collect()).collect();
        let warning = format!(
            "frictionless walls carry no shear, so the response to shear in {} is undefined, and so are G and the \
             speeds of sound; a periodic box has them",
            planes.join(", ")
        );
        let [tensor, affine, non_affine] = [&affine - &non_affine, affine, non_affine].map(|it| self.tensor_of(it));
        let bulk = tensor.bulk();
        let shear = tensor.shear();
        let massless =
            self.require_masses().err().map(|error| error.problem().after("there are no speeds of sound: ").message());
        let speed = |modulus: f64| (modulus >= 0.0 && !self.lacks_masses).then(|| (modulus / self.density).sqrt());
        let longitudinal_speed = speed(bulk + 2.0 * shear * (dim - 1) as f64 / dim as f64);
        let shear_moduli = if undefined.is_empty() { tensor.shear_moduli(dim) } else { Vec::new() };
        Ok(Moduli {
            shear_stable: shear_moduli.first().map(|&least| least > self.virial_pressure / 2.0),
            shear_moduli,
            tensor,
            affine,
            non_affine,
            bulk,
            shear,
            longitudinal_speed,
            transverse_speed: speed(shear),
            stable,
            solver,
            backend,
            warnings: (!undefined.is_empty()).then_some(warning.into()).into_iter().chain(massless).collect(),
        })
    }

    /// Whether the grains can undo this strain by sliding along walls. GranE's wall springs hold them.
    fn slides_on_walls(&self, [a, b]: [usize; 2]) -> bool {
        let periodic = self.backbone.space.periodic_axes();
        let walls_hold = self.options.grane_walls || self.backbone.model.has_rough_walls();
        a != b && !(walls_hold || periodic[a] && periodic[b])
    }

    /// ∂²U/∂ε∂ε at fixed grains, and M^-1/2 ∂²U/∂x∂ε over the typical frequency.
    pub(super) fn affine_response(&self, terms: &Terms, stiffness: impl Fn(&Term) -> f64) -> (Mat<f64>, Mat<f64>) {
        let strains = self.strains();
        let mut affine = Mat::zeros(strains.len(), strains.len());
        let mut forces = Mat::<f64>::zeros(self.masses.len(), strains.len());
        terms.visit(|ends, springs| {
            for term in springs {
                let stretch = |[a, b]: [usize; 2]| {
                    (term.direction[a] * term.branch[b] + term.direction[b] * term.branch[a]) / 2.0
                };
                for (column, &strain) in strains.iter().enumerate() {
                    let tension = stiffness(term) * stretch(strain);
                    strains
                        .iter()
                        .enumerate()
                        .for_each(|(row, &other)| affine[(row, column)] += tension * stretch(other));
                    for (grain, gradient) in ends.iter().zip(&term.gradient) {
                        for (row, weight) in (grain * terms.freedoms..).zip(&gradient[..terms.freedoms]) {
                            forces[(row, column)] += tension * weight / self.masses[row].sqrt();
                        }
                    }
                }
            }
        });
        (affine, forces / self.typical_frequency)
    }

    /// Fᵀ H⁺ F, and whether H is free of negative eigenvalues.
    fn relaxation(
        &self,
        forces: Mat<f64>,
        scale: f64,
        options: &SolverOptions,
        tracker: &Tracker,
    ) -> Result<Solved<Response>> {
        let sorted = self.sorted()?;
        let Sorted { matrix, width, largest, .. } = &sorted;
        let sorted_forces =
            Mat::from_fn(forces.nrows(), forces.ncols(), |row, column| forces[(sorted.source_row(row), column)]);
        drop(forces);
        // Frictional packings are balanced less closely, which shows in the modes of the grains that can roll.
        let zero = largest * if self.backbone.model.friction.is_some() { ZERO } else { SHIFT };
        let problem = Problem { matrix, largest: *largest, zero, forces: sorted_forces.as_ref(), scale };
        let direct = || problem.by_factor(Factor::new(matrix, problem.bytes() / 2.0)?, tracker);
        let iterative = |processor: Processor| {
            let bytes = problem.bytes() + processor.bytes(matrix, 1);
            memory::require(bytes, "the iterative solver", |_| "use fewer grains".into())?;
            problem.by_iteration(Polynomial::new(matrix, *width, processor, tracker)?, tracker)
        };
        self.solve_by_either(options, CROSSOVER, tracker, direct, iterative)
    }
}
