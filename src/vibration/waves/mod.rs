//! Sound in a channel that is shaken at one end: the steady state, from one complex solve.

mod measure;
mod profile;

use std::ops::ControlFlow;

use faer::{Mat, c64};

pub use self::measure::Wave;
pub use self::profile::Profile;

use self::measure::Solution;
use super::{Oscillation, Vibrations};
use crate::error::{Result, require};
use crate::event::Event;
use crate::linear::dissection::Dissection;
use crate::linear::frontal::ComplexMatrix;
use crate::message::{Key, message};
use crate::model::packing::Packing;
use crate::model::space::Vector;
use crate::support::tracker::{Tracker, tracked};

/// The share of the length that absorbs.
const ABSORBER: f64 = 0.25;
/// In mean diameters. A shorter channel has too few slabs for a fit.
const SHORTEST: f64 = 12.0;
/// Likewise: how closely the twins in a tiling agree.
const SAME: f64 = 1e-9;
/// The longest period of a crystal, in mean diameters.
const LONGEST_CRYSTAL: f64 = 2.5;

/// The direction in which the source shakes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Polarization {
    /// Along the channel: a longitudinal wave.
    #[default]
    X,
    /// Across it: a transverse wave.
    Y,
    /// The other transverse wave of a 3D channel.
    Z,
}

crate::support::names::named!(Polarization, "polarization", X = "x", Y = "y", Z = "z");

/// What happens to a wave at the end of the channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FarEnd {
    /// A drag of 2 m ω s² swallows it, with s rising from 0 to 1 over the last quarter.
    #[default]
    Absorbing,
    /// It echoes from the held grains, as in GranE.
    Pinned,
}

crate::support::names::named!(FarEnd, "far end", Absorbing = "absorbing", Pinned = "pinned");

/// How a packing serves as a channel along x.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WaveOptions {
    /// `X`.
    pub polarization: Polarization,
    /// `Absorbing`.
    pub far_end: FarEnd,
    /// Whether each [`Wave`] keeps its grains' displacements: no.
    pub keep_fields: bool,
}

/// The backbone, opened along x.
struct Channel<'a> {
    vibrations: &'a Vibrations,
    options: WaveOptions,
    /// The centres, with the distance from the driven face in the place of x.
    points: Vec<Vector>,
    length: f64,
    /// The length after which its grains repeat, if it is a tiling.
    period: Option<f64>,
}

impl Vibrations {
    /// Shakes the grains within their radius of x = 0 with unit amplitude, holds those as near to the far end, and
    /// measures the wave between them. Contacts through the x faces are dropped. The results run through every
    /// frequency for each damping in turn.
    ///
    /// ```
    /// # use std::ops::ControlFlow;
    /// # use grainpack::{Oscillation, Vibrations};
    /// # let cell = grainpack::jam(&Default::default(), |_| ControlFlow::Continue(()))?.record;
    /// let channel = Vibrations::new(&grainpack::tile(&cell, &[40, 1])?, &Default::default())?;
    /// let waves = channel.waves(&Oscillation::new(&[1.0], &[2.0]), &Default::default(), |_| ControlFlow::Continue(()))?;
    /// assert!(waves[0].attenuation > 0.0 && waves[0].speed > 0.0);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn waves(
        &self,
        oscillation: &Oscillation,
        options: &WaveOptions,
        mut watcher: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<Vec<Wave>> {
        self.require_plausible(oscillation)?;
        let space = &self.backbone.space;
        require!(
            (options.polarization as usize) < space.dim,
            "a 2D packing has no z",
            message!("use ", Key("polarization").set_to("y"))
        );
        let across = space.edge(1).cross(&if space.dim == 3 { space.edge(2) } else { Vector::z() }).normalize();
        let place = |&position: &Vector| {
            let point = space.wrap_into_cell(position);
            Vector::new(point.dot(&across), point.y, point.z)
        };
        let points = self.backbone.positions.iter().map(place).collect();
        let length = space.edge(0).dot(&across);
        let diameters = length / self.mean_diameter;
        require!(
            diameters >= SHORTEST,
            "the channel is {diameters:.1} diameters long in x, and a fit needs {SHORTEST}",
            "`tile` it along x"
        );
        let channel =
            Channel { vibrations: self, options: *options, period: self.period_along_x(length), points, length };
        tracked("waves", oscillation.threads, &mut watcher, |tracker| channel.solve(oscillation, tracker))
    }

    /// From the twins of one grain, which have its size and lie in line with it. A crystal's own period is none.
    fn period_along_x(&self, length: f64) -> Option<f64> {
        let Packing { space, positions, radii, .. } = &self.backbone;
        let middle = positions.iter().position(|&position| space.wrap(position).x >= space.width(0) / 2.0)?;
        let is_twin = |&(position, radius): &(&Vector, &f64)| {
            let apart = space.nearest_image(position - positions[middle]);
            apart.yz().norm().max((radius - radii[middle]).abs()) <= SAME * self.mean_diameter
        };
        let copies = positions.iter().zip(radii).filter(is_twin).count();
        Some(length / copies as f64).filter(|&period| copies > 1 && period > LONGEST_CRYSTAL * self.mean_diameter)
    }
}

impl Channel<'_> {
    fn axis(&self) -> usize {
        self.options.polarization as usize
    }

    /// Where the absorber begins, or the far end.
    fn clear_length(&self) -> f64 {
        self.length * if self.options.far_end == FarEnd::Absorbing { 1.0 - ABSORBER } else { 1.0 }
    }

    fn solve(&self, oscillation: &Oscillation, tracker: &Tracker) -> Result<Vec<Wave>> {
        let Vibrations { backbone, masses, typical_frequency: unit, .. } = self.vibrations;
        let width = self.vibrations.freedoms_per_grain();
        let size = masses.len();
        let is_driven = |grain: usize| self.points[grain].x < backbone.radii[grain];
        let is_held = |grain: usize| self.points[grain].x > self.length - backbone.radii[grain];
        require!(
            (0..backbone.len()).any(is_driven),
            "no grain of the backbone reaches x = 0, so none is driven",
            message!("check the box and ", Key("origin"))
        );
        let free = (0..backbone.len()).filter(|&grain| !is_driven(grain) && !is_held(grain));
        let terms = self.vibrations.terms()?.opened_along_x();
        let matrix = terms.assemble(|term| term.stiffness).mass_weighted(masses, unit * unit);
        let dissection = Dissection::new(&matrix, width, &self.points, free.map(|grain| grain as u32).collect());
        let kept = if self.options.keep_fields { oscillation.solves() } else { 0 };
        let slabs = (self.length / self.vibrations.mean_diameter) as usize;
        let other_bytes = 16 * matrix.values().len() + 16 * size * (kept + 4) + 24 * slabs * oscillation.solves();
        dissection.require_memory(1, other_bytes as f64, "use a narrower or shorter channel, or keep fewer fields")?;
        // The unknowns are √m u.
        let source = |row: usize, _| {
            c64::from(if row % width == self.axis() && is_driven(row / width) { masses[row].sqrt() } else { 0.0 })
        };
        let no_forces = Mat::zeros(size, 1);
        let mut waves = Vec::new();
        for &gamma in &oscillation.damping {
            let damping = terms.assemble(oscillation.dashpot_of(gamma)).mass_weighted(masses, *unit).into_values();
            for &omega in &oscillation.omega {
                let diagonal = &self.inertia_and_drag(omega / unit, width);
                let system =
                    ComplexMatrix { real: &matrix, imaginary: &damping, imaginary_factor: omega / unit, diagonal };
                let mut moves = Mat::from_fn(size, 1, source);
                let part = tracker.part(waves.len(), oscillation.solves());
                let residual = dissection.solve(&system, no_forces.as_ref(), moves.as_mut(), &part)?;
                let field = moves.col(0).iter().zip(masses).map(|(moved, mass)| moved / mass.sqrt()).collect();
                waves.push(self.measure(Solution { omega, gamma, field, residual }));
            }
        }
        Ok(waves)
    }

    fn inertia_and_drag(&self, omega: f64, width: usize) -> Vec<c64> {
        let of_grain = |point: &Vector| {
            let depth = match self.options.far_end {
                FarEnd::Absorbing => (point.x - self.clear_length()).max(0.0) / (ABSORBER * self.length),
                FarEnd::Pinned => 0.0,
            };
            std::iter::repeat_n(c64::new(-1.0, 2.0 * depth * depth) * (omega * omega), width)
        };
        self.points.iter().flat_map(of_grain).collect()
    }
}
