//! The elastic tensor, by linear response.

use faer::Mat;
use nalgebra::DMatrix;

use super::Vibrations;
use crate::error::{Error, Result};
use crate::linear::factor::Factor;
use crate::model::space::AXIS_NAMES;

/// The independent strains, in Voigt's order.
const STRAINS: [[usize; 2]; 6] = [[0, 0], [1, 1], [2, 2], [1, 2], [0, 2], [0, 1]];
/// Lifts the zero modes, on which a strain exerts no force; a share of the largest ω².
const SHIFT: f64 = 1e-12;
/// Refining stops when the tensor changes by this share of its affine part.
const TOLERANCE: f64 = 1e-11;
const MOST_REFINEMENTS: u64 = 200;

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

    fn shear_moduli(&self, dim: usize) -> Vec<f64> {
        // Strains of unit norm. The column of a shear is for a sum of 1 over its two components.
        let (count, root) = (self.strains.len(), std::f64::consts::SQRT_2);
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

/// The response to a small strain s → (1 + ε) s with ε symmetric, the grains relaxed. Stresses, in the packing's units.
#[derive(Clone, Debug, PartialEq)]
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
    /// or undefined.
    pub longitudinal_speed: Option<f64>,
    /// √(G/ρ); `None` if G is undefined, or negative, as it may be in one sample.
    pub transverse_speed: Option<f64>,
    /// `false` if H has a negative eigenvalue, so that the moduli describe a saddle.
    pub stable: bool,
    /// What is left undefined, and why.
    pub warnings: Vec<String>,
}

impl Vibrations {
    /// The elastic tensor, from one sparse factorisation of H.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let vibrations = grainpack::Vibrations::new(&record, &Default::default())?;
    /// let moduli = vibrations.moduli()?;
    /// assert_eq!(moduli.shear, moduli.tensor.get([0, 1, 0, 1]));
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn moduli(&self) -> Result<Moduli> {
        let dim = self.backbone.space.dim;
        let strains: Vec<[usize; 2]> = STRAINS.into_iter().filter(|strain| strain[1] < dim).collect();
        let (affine, mut forces) = self.affine_response(&strains)?;
        let undefined: Vec<usize> = (0..strains.len()).filter(|&place| self.slides_on_walls(strains[place])).collect();
        undefined.iter().for_each(|&strain| forces.col_mut(strain).fill(0.0));
        let (mut non_affine, stable) = self.relaxation(&forces, affine.norm_max())?;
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
        let tensor = |values: Mat<f64>| ElasticTensor {
            strains: strains.clone(),
            values: values / self.backbone.space.volume(),
        };
        let (tensor, affine, non_affine) = (tensor(&affine - &non_affine), tensor(affine), tensor(non_affine));
        let bulk = tensor.values.submatrix(0, 0, dim, dim).sum() / (dim * dim) as f64;
        let shear = (dim..strains.len()).map(|strain| tensor.values[(strain, strain)]).sum::<f64>()
            / (strains.len() - dim) as f64;
        let speed = |modulus: f64| (modulus >= 0.0).then(|| (modulus / self.density).sqrt());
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
            warnings: (!undefined.is_empty()).then_some(warning).into_iter().collect(),
        })
    }

    /// Whether the grains can undo this strain by sliding along walls. GranE's wall springs hold them.
    fn slides_on_walls(&self, [a, b]: [usize; 2]) -> bool {
        let periodic = self.backbone.space.periodic_axes();
        a != b && !(periodic[a] && periodic[b]) && !self.options.grane_walls
    }

    /// ∂²U/∂ε∂ε at fixed grains, and M^-1/2 ∂²U/∂x∂ε over the typical frequency.
    fn affine_response(&self, strains: &[[usize; 2]]) -> Result<(Mat<f64>, Mat<f64>)> {
        let terms = self.terms()?;
        let mut affine = Mat::zeros(strains.len(), strains.len());
        let mut forces = Mat::<f64>::zeros(self.masses.len(), strains.len());
        terms.visit(|ends, springs| {
            for term in springs {
                let stretch = |[a, b]: [usize; 2]| {
                    (term.direction[a] * term.branch[b] + term.direction[b] * term.branch[a]) / 2.0
                };
                for (column, &strain) in strains.iter().enumerate() {
                    let tension = term.stiffness * stretch(strain);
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
        Ok((affine, forces / self.typical_frequency))
    }

    /// Fᵀ H⁺ F, and whether H is free of negative eigenvalues.
    fn relaxation(&self, forces: &Mat<f64>, scale: f64) -> Result<(Mat<f64>, bool)> {
        let matrix = self.dynamical_matrix();
        let shift = SHIFT * matrix.largest_eigenvalue();
        let mut factor = Factor::new(&matrix, 3.0 * 8.0 * (forces.nrows() * forces.ncols()) as f64)?;
        let stable = factor.try_definite(shift);
        if stable || factor.try_indefinite(shift) {
            let mut moves = Mat::zeros(forces.nrows(), forces.ncols());
            for _ in 0..MOST_REFINEMENTS {
                let mut correction = forces - matrix.times(moves.as_ref());
                factor.solve(correction.as_mut());
                moves += &correction;
                if (forces.transpose() * correction).norm_max() <= TOLERANCE * scale {
                    let energy = forces.transpose() * moves;
                    return Ok(((&energy + energy.transpose()) / 2.0, stable));
                }
            }
        }
        let reason =
            "the response to strain has no limit, as at an instability; `relax` the packing, or use `unstressed`";
        Err(Error::NotConverged { steps: MOST_REFINEMENTS, reason: reason.into() })
    }
}
