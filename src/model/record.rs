//! A packing together with what its file says about it.

use crate::error::{Error, Result, bad_input, require, require_unit};
use crate::message::{Key, message};
use crate::model::masses::Masses;
use crate::model::packing::Packing;
use crate::model::space::Vector;

/// A packing, and what is known about how it was made.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// All grains, rattlers included.
    pub packing: Packing,
    /// The pressure that grainpack landed on, if it did.
    pub target: Option<Target>,
    /// The residual limit that grainpack met, if it balanced this packing.
    pub tolerance: Option<f64>,
    /// The fewest contacts of a backbone grain. `None` leaves it to [`clean_rats`](crate::clean_rats).
    pub min_contacts: Option<u32>,
    /// What the grains weigh. [`grain_masses`](Self::grain_masses) lists it.
    pub masses: Masses,
    /// For x, y and z, whether the side keeps its length while the others are brought to a pressure.
    pub fixed_axes: [bool; 3],
    /// Whether the other sides each moved on their own, so that their normal stresses must be equal.
    pub independent_sides: bool,
    /// Whether the tilts moved too, so that the whole stress must be isotropic.
    pub shear_stabilized: bool,
    pub(crate) origin: Origin,
    /// One for each grain, or none. With materials they count those from 1, and otherwise mean nothing to the physics.
    pub(crate) types: Vec<u32>,
    /// Likewise, as the file that was read gives them.
    pub(crate) ids: Vec<f64>,
    /// Of the material, if that gave the stiffness.
    pub(crate) poisson_ratio: Option<f64>,
    /// The γ of all simple shear by `deform`, of which the tilt keeps only a part.
    pub(crate) sheared: f64,
    pub(crate) is_unjammed: bool,
    /// Whether the target is a virial pressure of the pairs alone, between walls, as in formats 1 and 2.
    pub(crate) target_omits_walls: bool,
    /// Of a state that a flow has left.
    pub(crate) movement: Option<Movement>,
}

/// Velocities beyond any affine flow, and angular velocities: one of each for every grain.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Movement {
    pub velocities: Vec<Vector>,
    pub spins: Vec<Vector>,
}

/// What every later state takes over from a record.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Traits {
    pub masses: Masses,
    pub types: Vec<u32>,
    pub poisson_ratio: Option<f64>,
    pub sheared: f64,
}

/// Why a figure that needs masses is missing.
pub(crate) fn no_masses() -> Error {
    bad_input!("the material has no density, so its grains have no masses", message!("give ", Key("density")))
}

/// Empty for the packings of other codes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Origin {
    /// As RON.
    pub config: String,
    pub backend: String,
    pub steps: u64,
    /// Of a sample that was prepared at a void ratio.
    pub compaction_friction: Option<f64>,
}

impl Origin {
    /// That of its settings, if they have one.
    pub fn sieve_curve(&self) -> Option<Vec<[f64; 2]>> {
        #[derive(serde::Deserialize)]
        struct Settings {
            sieve_curve: Option<Vec<Vec<f64>>>,
        }

        let options = ron::Options::default().with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        let curve = options.from_str::<Settings>(&self.config).ok()?.sieve_curve?;
        curve.into_iter().map(|point| point.try_into().ok()).collect()
    }
}

impl From<Packing> for Record {
    fn from(packing: Packing) -> Self {
        let types = packing.makeup.materials.iter().flat_map(|own| &own.types).map(|&own| u32::from(own) + 1).collect();
        Self {
            packing,
            movement: None,
            target: None,
            tolerance: None,
            min_contacts: None,
            masses: Masses::Unstated,
            fixed_axes: [false; 3],
            independent_sides: false,
            shear_stabilized: false,
            origin: Origin::default(),
            types,
            ids: Vec::new(),
            poisson_ratio: None,
            sheared: 0.0,
            is_unjammed: false,
            target_omits_walls: false,
        }
    }
}

impl Record {
    /// The same grains in another state, of which nothing is claimed.
    pub(crate) fn with_packing(&self, packing: Packing) -> Self {
        let Self { min_contacts, fixed_axes, .. } = *self;
        Self { min_contacts, fixed_axes, ..packing.into() }.with_traits(self.traits())
    }

    pub(crate) fn traits(&self) -> Traits {
        let Self { poisson_ratio, sheared, .. } = *self;
        Traits { masses: self.masses.clone(), types: self.types.clone(), poisson_ratio, sheared }
    }

    pub(crate) fn with_traits(self, Traits { masses, types, poisson_ratio, sheared }: Traits) -> Self {
        let types = if self.packing.makeup.materials.is_some() { self.types } else { types };
        Self { masses, types, poisson_ratio, sheared, ..self }
    }

    /// The same grains under this g, along minus the last axis. That needs walls, of which only the floor is kept.
    /// 0 takes gravity off.
    pub fn with_gravity(&self, gravity: f64) -> Result<Self> {
        let mut record = self.with_packing(self.packing.clone());
        record.set_gravity(gravity).map(|()| record)
    }

    pub(crate) fn set_gravity(&mut self, gravity: f64) -> Result<()> {
        let space = self.packing.space;
        if gravity != 0.0 {
            require_unit(Key("gravity"), gravity)?;
            self.require_masses()?;
            require!(
                !space.wraps(space.dim - 1),
                message!(Key("gravity"), " acts along minus the last axis, but there is no floor"),
                message!("give ", Key("walls").set_to(super::space::AXIS_NAMES[space.dim - 1].to_string()))
            );
        }
        self.packing.space = space.with_lid(gravity == 0.0);
        self.packing.makeup.gravity = gravity;
        self.weigh();
        Ok(())
    }

    /// After a change of the masses, of the radii or of gravity.
    pub(crate) fn weigh(&mut self) {
        let gravity = self.packing.makeup.gravity;
        let weights = self.grain_masses().take_while(|_| gravity > 0.0).map(|mass| mass * gravity).collect();
        self.packing.makeup.weights = weights;
    }

    /// Whether its user thinks in stresses, and not in P.
    #[doc(hidden)]
    pub fn is_given_in_stress(&self) -> bool {
        self.target.map_or(self.poisson_ratio.is_some(), |target| matches!(target, Target::VirialPressure(_)))
    }

    /// Whether it is of a real material, but nothing says what it weighs.
    pub(crate) fn lacks_masses(&self) -> bool {
        self.poisson_ratio.is_some() && self.masses == Masses::Unstated
    }

    /// For a figure that needs them.
    pub(crate) fn require_masses(&self) -> Result<()> {
        if self.lacks_masses() { Err(no_masses()) } else { Ok(()) }
    }

    /// The types as formats want them that count from 1.
    pub(crate) fn types_from_one(&self) -> Vec<u32> {
        let shift = u32::from(self.types.contains(&0));
        self.types.iter().map(|own| own + shift).collect()
    }

    /// The types from 1, or without any, 1 and 2 for the small and the large grains of a mixture of two sizes.
    pub(crate) fn species(&self) -> Result<Vec<u32>> {
        if !self.types.is_empty() {
            return Ok(self.types_from_one());
        }
        let sizes = [self.packing.smallest_diameter(), self.packing.largest_diameter()];
        let of_grain = |radius: &f64| sizes.iter().position(|&size| size == 2.0 * radius).map(|place| place as u32 + 1);
        let species: Option<Vec<u32>> = self.packing.radii.iter().map(of_grain).collect();
        species.ok_or_else(|| {
            bad_input!("the grains have no types, and more than two sizes", "give the file a column of types")
        })
    }

    pub(crate) fn free_axes(&self) -> [bool; 3] {
        std::array::from_fn(|axis| axis < self.packing.space.dim && !self.fixed_axes[axis])
    }

    /// Whether grainpack has brought it to a packing fraction below jamming, where no grains overlap.
    pub fn is_unjammed(&self) -> bool {
        self.is_unjammed
    }

    /// The mass of each grain.
    pub fn grain_masses(&self) -> impl Iterator<Item = f64> {
        let listed = self.listed_masses();
        let mass = move |(grain, &radius): (usize, &f64)| listed.map_or_else(|| self.mass_of(radius), |own| own[grain]);
        self.packing.radii.iter().enumerate().map(mass)
    }

    /// The same record with a mass of its own for each grain.
    pub fn with_masses(self, masses: &[f64]) -> Result<Self> {
        let grains = self.packing.len();
        require!(
            masses.len() == grains,
            format!("there are {} masses for {grains} grains", masses.len()),
            "give one for each"
        );
        masses.iter().try_for_each(|&mass| require_unit("a mass", mass))?;
        let mut record = Self { masses: Masses::Listed(masses.to_vec()), ..self };
        record.weigh();
        Ok(record)
    }

    /// The grains' own masses, unless the packing has since been replaced by one of another size.
    pub(crate) fn listed_masses(&self) -> Option<&[f64]> {
        self.masses.listed().filter(|masses| masses.len() == self.packing.len() && !masses.is_empty())
    }

    pub(crate) fn has_unit_masses(&self) -> bool {
        self.grain_masses().all(|mass| mass == 1.0)
    }

    /// By the rule for the masses; among grains with their own, the mean.
    pub(crate) fn mass_of(&self, radius: f64) -> f64 {
        self.masses.at_radius(self.packing.space.dim, radius)
    }
}

/// A pressure to land on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// The overlap scale P of [`Summary::pressure`](crate::Summary::pressure).
    Pressure(f64),
    /// The stress p of [`Summary::virial_pressure`](crate::Summary::virial_pressure).
    VirialPressure(f64),
}

impl Target {
    pub(crate) fn value(self) -> f64 {
        let (Self::Pressure(value) | Self::VirialPressure(value)) = self;
        value
    }

    pub(crate) fn with_value(self, value: f64) -> Self {
        match self {
            Self::Pressure(_) => Self::Pressure(value),
            Self::VirialPressure(_) => Self::VirialPressure(value),
        }
    }

    /// The targeted one of two pressures, over its target.
    pub(crate) fn ratio(self, pressure: f64, virial_pressure: f64) -> f64 {
        match self {
            Self::Pressure(target) => pressure / target,
            Self::VirialPressure(target) => virial_pressure / target,
        }
    }
}
