//! Fᵀ A⁺ F for a few forces F, and whether A is free of negative eigenvalues.

use faer::{Col, ColRef, Mat, MatRef, Scale};
use rayon::prelude::*;

use super::factor::Factor;
use super::polynomial::Polynomial;
use super::{SparseMatrix, random_signs, unconverged};
use crate::error::{self, Result, problem};
use crate::message::{Key, message};
use crate::support::tracker::Tracker;

/// Over the largest eigenvalue: it lifts exact zero modes, on which F exerts no force, above the rounding.
pub(crate) const SHIFT: f64 = 1e-12;
/// The error that may be left in the result, over its scale.
const TOLERANCE: f64 = 1e-11;
/// Conjugate gradients meet that tolerance for every mode above this share of the largest eigenvalue.
const SOFTEST: f64 = 1e-9;
/// Of a solution by the factor.
const MOST_REFINEMENTS: usize = 200;
/// Of conjugate gradients.
const MOST_ITERATIONS: usize = 5000;

fn no_limit() -> error::Problem {
    problem!(
        "the response to strain has no limit, as at an instability",
        message!("`relax` the packing, or use ", Key("unstressed"))
    )
}

pub(crate) struct Problem<'a> {
    pub matrix: &'a SparseMatrix,
    pub largest: f64,
    /// An eigenvalue above minus this is no instability. It is at least the shift.
    pub zero: f64,
    pub forces: MatRef<'a, f64>,
    /// The size of what the result will be subtracted from.
    pub scale: f64,
}

pub(crate) struct Response {
    pub energy: Mat<f64>,
    pub is_stable: bool,
}

impl Problem<'_> {
    /// What a solver holds beside its preconditioner.
    pub fn bytes(&self) -> f64 {
        8.0 * 7.0 * (self.forces.nrows() * (self.forces.ncols() + 1)) as f64
    }

    fn residual_goal(&self) -> f64 {
        (TOLERANCE * self.scale * SOFTEST * self.largest).sqrt()
    }

    /// In the form that errs only in the second order of the residuals.
    fn energy(&self, moves: &Mat<f64>, residuals: &Mat<f64>) -> Mat<f64> {
        symmetric_part(self.forces.transpose() * moves + moves.transpose() * residuals)
    }

    pub fn by_factor(&self, mut factor: Factor, tracker: &Tracker) -> Result<Response> {
        let shift = SHIFT * self.largest;
        tracker.report(0.0, 0)?;
        let is_definite = factor.try_definite(shift);
        let mut energy = None;
        if is_definite || factor.try_indefinite(shift) {
            energy = self.refine(&factor, is_definite, tracker)?;
        }
        let is_stable = is_definite || (self.zero > shift && factor.try_definite(self.zero));
        if energy.is_none() && is_stable && !is_definite {
            // The larger shift converges more slowly, but is clear of every eigenvalue.
            energy = self.refine(&factor, is_definite, tracker)?;
        }
        energy.map(|energy| Response { energy, is_stable }).ok_or_else(|| unconverged(MOST_REFINEMENTS, no_limit()))
    }

    /// Modes just below zero grow in every refinement. Unless there are none, it stops as soon as the residuals allow.
    fn refine(&self, factor: &Factor, is_definite: bool, tracker: &Tracker) -> Result<Option<Mat<f64>>> {
        let Self { matrix, forces, .. } = self;
        let mut moves = Mat::zeros(forces.nrows(), forces.ncols());
        for refinement in 0..MOST_REFINEMENTS {
            tracker.check(refinement)?;
            let mut correction = forces - matrix.times(moves.as_ref());
            if !is_definite && correction.col_iter().all(|residual| residual.norm_l2() <= self.residual_goal()) {
                return Ok(Some(self.energy(&moves, &correction)));
            }
            factor.solve(correction.as_mut());
            moves += &correction;
            let change = forces.transpose() * correction;
            if !change.is_all_finite() {
                break;
            } else if change.norm_max() <= TOLERANCE * self.scale {
                return Ok(Some(symmetric_part(forces.transpose() * moves)));
            }
        }
        Ok(None)
    }

    /// Conjugate gradients in f64, in the flexible form that a preconditioner in f32 needs.
    ///
    /// One more column relaxes a random displacement. Until it meets negative curvature, no step shrinks its residual
    /// along an unstable mode, so its convergence shows that there is none.
    pub fn by_iteration(&self, mut polynomial: Polynomial, tracker: &Tracker) -> Result<Response> {
        let Self { matrix, forces, largest, zero, .. } = self;
        let mut sign = random_signs(2);
        let probe = matrix.times(Mat::from_fn(matrix.size(), 1, |_, _| sign()).as_ref());
        let goal = self.residual_goal();
        let mut descents: Vec<Descent> = forces.col_iter().map(|force| Descent::new(force, goal)).collect();
        descents.push(Descent::new(probe.col(0), SOFTEST * largest));
        let shortfall = |descents: &[Descent]| descents.iter().map(Descent::shortfall).fold(1.0, f64::max);
        let first_shortfall = shortfall(&descents);
        for _ in 0..MOST_ITERATIONS {
            let is_stable = descents.iter().all(|descent| descent.least_curvature > -zero);
            descents.truncate(forces.ncols() + usize::from(is_stable));
            tracker.report(1.0 - shortfall(&descents).ln() / first_shortfall.ln(), polynomial.steps)?;
            let mut open: Vec<&mut Descent> = descents.iter_mut().filter(|it| it.shortfall() > 1.0).collect();
            if open.is_empty() {
                let moves = side_by_side(descents[..forces.ncols()].iter().map(|descent| &descent.moves));
                let residuals = forces - matrix.times(moves.as_ref());
                if residuals.col_iter().all(|residual| residual.norm_l2() <= 10.0 * goal) {
                    return Ok(Response { energy: self.energy(&moves, &residuals), is_stable });
                }
                descents.iter_mut().zip(residuals.col_iter()).for_each(|(descent, residual)| descent.restart(residual));
                continue;
            }
            let degree = polynomial.degree();
            let mut directions = side_by_side(open.iter().map(|it| &it.residual));
            polynomial.apply(directions.as_mut())?;
            let is_same_preconditioner = degree == polynomial.degree();
            open.par_iter_mut().zip(directions.par_col_iter_mut()).for_each(|(descent, mut direction)| {
                if let Some([last, image]) = descent.last.take().filter(|_| is_same_preconditioner) {
                    let share = (image.transpose() * direction.as_ref()) / (image.transpose() * &last);
                    direction -= Scale(share) * last;
                }
            });
            let images = matrix.times(directions.as_ref());
            (open.par_iter_mut().enumerate()).for_each(|(place, it)| it.step(directions.col(place), images.col(place)));
            if open.iter().any(|descent| !descent.norm.is_finite()) {
                return Err(unconverged(polynomial.steps, no_limit()));
            }
        }
        let reason = problem!(
            format!("the iterative solver is left with {:.0e} times the residual allowed", shortfall(&descents)),
            message!("`relax` the packing, or try ", Key("method").set_to("direct"))
        );
        Err(unconverged(polynomial.steps, reason))
    }
}

fn symmetric_part(matrix: Mat<f64>) -> Mat<f64> {
    (&matrix + matrix.transpose()) / 2.0
}

fn side_by_side<'a>(columns: impl Iterator<Item = &'a Col<f64>>) -> Mat<f64> {
    let columns: Vec<&Col<f64>> = columns.collect();
    let mut matrix = Mat::zeros(columns[0].nrows(), columns.len());
    matrix.par_col_iter_mut().zip(columns).for_each(|(mut place, column)| place.copy_from(column));
    matrix
}

/// Conjugate gradients for one force.
struct Descent {
    moves: Col<f64>,
    residual: Col<f64>,
    norm: f64,
    goal: f64,
    /// The last direction, and A times it.
    last: Option<[Col<f64>; 2]>,
    least_curvature: f64,
}

impl Descent {
    fn new(force: ColRef<f64>, goal: f64) -> Self {
        let moves = Col::zeros(force.nrows());
        let residual = force.to_owned();
        Self { moves, residual, norm: force.norm_l2(), goal, last: None, least_curvature: f64::INFINITY }
    }

    fn shortfall(&self) -> f64 {
        self.norm / self.goal
    }

    /// From the true residual, which rounding has moved away from the one that was carried along.
    fn restart(&mut self, residual: ColRef<f64>) {
        self.residual = residual.to_owned();
        self.norm = residual.norm_l2();
        self.last = None;
    }

    fn step(&mut self, direction: ColRef<f64>, image: ColRef<f64>) {
        let curvature = direction.transpose() * image;
        let length = (direction.transpose() * &self.residual) / curvature;
        faer::zip!(&mut self.moves, &mut self.residual, direction, image).for_each(
            |faer::unzip!(moved, residual, direction, image)| {
                *moved += length * direction;
                *residual -= length * image;
            },
        );
        self.norm = self.residual.norm_l2();
        self.least_curvature = self.least_curvature.min(curvature / direction.squared_norm_l2());
        self.last = Some([direction.to_owned(), image.to_owned()]);
    }
}
