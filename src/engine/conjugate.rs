//! The scalar half of the minimiser; `shaders/step/conjugate.wgsl` is its twin.
//!
//! Conjugate gradients at one force evaluation a step. The grains sit at a trial point on a line that starts at a
//! base point. The slopes at the two give the line's minimum by the secant rule, and the forces there by the same
//! interpolation. That minimum is the next base, so on a quadratic this is exact CG. Energies are never compared:
//! they lack the digits.

use bytemuck::{Pod, Zeroable};

use crate::engine::{FORCE_GAIN, Minimisation, State};
use crate::model::space::{Space, Strain, Vector, to_f64};

/// The secant rule is trusted for a minimum from this fraction of the way to the trial point.
pub(super) const NEAREST_MINIMUM: f32 = 0.2;
/// It is trusted up to this multiple of that way.
pub(super) const FARTHEST_MINIMUM: f32 = 4.0;
/// Overshoots in a row after which the interpolated base is given up.
pub(super) const MOST_RETREATS: u32 = 4;
/// The first step, per unit force: stable for contacts of unit stiffness.
pub(super) const FIRST_STEP: f32 = 0.2 / FORCE_GAIN;
/// The most that one step moves a grain, in reduced lengths, so that none jumps over a neighbour.
pub(super) const LONGEST_MOVE: f32 = 0.1;
/// The most that one step strains the box.
pub(super) const LONGEST_STRAIN: f32 = 0.005;

/// The current line, apart from its per-grain vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SearchLine {
    pub box_force: [f32; 3],
    /// The trial point is this multiple of the direction from the base; 0 before the first step.
    pub step: f32,
    pub box_direction: [f32; 3],
    pub retreats: u32,
    pub shear_force: [f32; 3],
    pub padding: u32,
    pub shear_direction: [f32; 3],
    pub end_padding: u32,
}

/// Products over the grains of the force F at the trial point, the force G at the base and the direction d. Those of
/// two forces, and the forces' peaks, have the preconditioner M⁻¹ applied to one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Products {
    pub force_direction: f64,
    pub base_direction: f64,
    pub force_force: f64,
    pub force_base: f64,
    pub base_base: f64,
    /// −∂U/∂strain along each axis.
    pub virial: Vector,
    /// −∂U/∂shear, if the tilts are free.
    pub shear_virial: Vector,
    /// The largest components.
    pub force_peak: f64,
    pub base_peak: f64,
    pub direction_peak: f64,
}

impl Products {
    /// Over the grains of both.
    pub fn combined(self, other: Self) -> Self {
        Self {
            force_direction: self.force_direction + other.force_direction,
            base_direction: self.base_direction + other.base_direction,
            force_force: self.force_force + other.force_force,
            force_base: self.force_base + other.force_base,
            base_base: self.base_base + other.base_base,
            virial: self.virial + other.virial,
            shear_virial: self.shear_virial + other.shear_virial,
            force_peak: self.force_peak.max(other.force_peak),
            base_peak: self.base_peak.max(other.base_peak),
            direction_peak: self.direction_peak.max(other.direction_peak),
        }
    }
}

/// What every grain does next: G += α (F − G); x += rewind d; d = steer M⁻¹G + β d + noise; x += step d.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Update {
    pub alpha: f32,
    pub rewind: f32,
    pub steer: f32,
    pub beta: f32,
    pub step: f32,
    /// The range of the noise, at unit mass.
    pub noise: f32,
}

/// The sums that scale the box's own coordinate, so that the box is about as stiff as a grain.
#[derive(Clone, Copy, Debug)]
pub(super) struct BoxScale {
    /// Σ R², and Σ m R².
    areas: f64,
    inertia: f64,
}

impl BoxScale {
    pub fn of(State { packing, masses, .. }: &State) -> Self {
        let areas = || packing.radii.iter().map(|radius| radius * radius);
        Self { areas: areas().sum(), inertia: areas().zip(masses).map(|(area, mass)| area * mass).sum() }
    }

    pub fn strain_per_length(&self, minimisation: &Minimisation) -> f64 {
        (2.0 * if minimisation.preconditioned { self.inertia } else { self.areas }).sqrt().recip()
    }
}

/// The minimiser's barostat: the box as one more coordinate, under the load p V.
pub(super) struct BoxRelax<'a> {
    pub minimisation: &'a Minimisation,
    pub anchor: &'a Space,
    pub strain_per_length: f64,
}

/// One number for each freedom of the box: its three stretches, and its three shears.
type BoxVector = nalgebra::Matrix3x2<f64>;

fn as_strain(vector: BoxVector) -> Strain {
    Strain { stretch: vector.column(0).into(), shear: vector.column(1).into() }
}

fn dot(a: &BoxVector, b: &BoxVector) -> f64 {
    a.column(0).dot(&b.column(0)) + a.column(1).dot(&b.column(1))
}

impl BoxRelax<'_> {
    fn force(&self, grains: &Products, strain: &Strain) -> BoxVector {
        let Minimisation { pressure, free_axes, independent, free_tilts, load_excess, .. } = *self.minimisation;
        let free = Vector::from(free_axes.map(f64::from));
        let load = pressure * self.anchor.strained(strain).volume();
        let loads =
            strain.stretch.zip_map(&load_excess.into(), |strain, excess| load / (1.0 + strain) * (1.0 + excess));
        let mut force = (grains.virial - loads).component_mul(&free);
        if !independent {
            force = free * (force.sum() / free.sum().max(1.0));
        }
        // A shear keeps the volume, so the load does no work on it.
        let shear_force = if free_tilts { grains.shear_virial } else { Vector::zeros() };
        BoxVector::from_columns(&[force, shear_force]) * self.strain_per_length * f64::from(FORCE_GAIN)
    }
}

impl SearchLine {
    /// Chooses the next move, and makes the box's share of it.
    pub(super) fn decide(&mut self, grains: &Products, box_relax: &BoxRelax, strain: &mut Strain) -> Update {
        let force = box_relax.force(grains, strain);
        let [mut base, mut direction] =
            [[self.box_force, self.shear_force], [self.box_direction, self.shear_direction]]
                .map(|columns| BoxVector::from_columns(&columns.map(to_f64)));
        let products = grains.combined(Products {
            force_direction: dot(&force, &direction),
            base_direction: dot(&base, &direction),
            force_force: dot(&force, &force),
            force_base: dot(&force, &base),
            base_base: dot(&base, &base),
            ..Products::default()
        });
        let mut update = match box_relax.minimisation.bath {
            Some(bath) if self.step == 0.0 => Update { beta: 0.0, ..bath.update() },
            Some(bath) => bath.update(),
            None => self.choose(products),
        };
        let [alpha, rewind, steer, beta] = [update.alpha, update.rewind, update.steer, update.beta].map(f64::from);

        base += (force - base) * alpha;
        *strain += as_strain(direction * (rewind * box_relax.strain_per_length));
        direction = base * steer + direction * beta;
        let Products { force_peak, base_peak, direction_peak, .. } = *grains;
        let farthest = steer * (alpha * force_peak + (1.0 - alpha).abs() * base_peak) + beta * direction_peak;
        update.step = (update.step.min(LONGEST_MOVE / farthest as f32))
            .min(LONGEST_STRAIN / (direction.amax() * box_relax.strain_per_length) as f32);
        *strain += as_strain(direction * (f64::from(update.step) * box_relax.strain_per_length));

        [self.box_force, self.shear_force] = as_strain(base).to_f32();
        [self.box_direction, self.shear_direction] = as_strain(direction).to_f32();
        self.step = update.step;
        update
    }

    fn choose(&mut self, products: Products) -> Update {
        let Products {
            force_direction: trial_slope,
            base_direction: base_slope,
            force_force: ff,
            force_base: fg,
            base_base: gg,
            ..
        } = products;
        let retreats = std::mem::take(&mut self.retreats);
        let step = self.step;
        if step == 0.0 || base_slope <= 0.0 || retreats >= MOST_RETREATS {
            return Update { alpha: 1.0, rewind: 0.0, steer: 1.0, beta: 0.0, step: FIRST_STEP, noise: 0.0 };
        }
        let drop = base_slope - trial_slope;
        let minimum = if drop > 0.0 { (base_slope / drop) as f32 } else { f32::MAX };
        if minimum > FARTHEST_MINIMUM {
            let step = step * (minimum - 1.0).min(FARTHEST_MINIMUM);
            return Update { alpha: 1.0, rewind: 0.0, steer: 0.0, beta: 1.0, step, noise: 0.0 };
        }
        if minimum < NEAREST_MINIMUM {
            self.retreats = retreats + 1;
            let shorter = step * minimum.max(NEAREST_MINIMUM / 2.0);
            return Update { alpha: 0.0, rewind: -step, steer: 0.0, beta: 1.0, step: shorter, noise: 0.0 };
        }
        // Hestenes and Stiefel's rule, which holds for any two points of the line.
        let beta = (((fg - gg) + f64::from(minimum) * (ff - 2.0 * fg + gg)) / drop).max(0.0) as f32;
        Update { alpha: minimum, rewind: (minimum - 1.0) * step, steer: 1.0, beta, step: minimum * step, noise: 0.0 }
    }
}
