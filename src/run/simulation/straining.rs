//! The affine moves of a simulation.

use super::{Role, Simulation};
use crate::error::{Result, require};
use crate::model::space::{AXIS_NAMES, SHEAR_AXES, Strain, Vector};

/// A larger entry is more likely that of the deformation gradient.
const LARGEST_STRAIN: f64 = 0.5;
/// In the largest diameter. A rate's strain is not quite its exponential, so this has a margin.
const THINNEST_BOX: f64 = 1.05;
/// By which one call may widen the box.
const MOST_GROWTH: f64 = 1e3;

impl Simulation {
    /// The strain, or its rate, that the user's matrix states.
    pub(super) fn strain_of(&self, name: &str, matrix: &[[f64; 3]; 3]) -> Result<Strain> {
        let space = &self.record.packing.space;
        require!(
            matrix.as_flattened().iter().all(|entry| entry.is_finite()),
            "{name} is {matrix:?}",
            "give finite numbers"
        );
        require!(
            SHEAR_AXES.iter().all(|&[along, across]| matrix[across][along] == 0.0),
            "{name} has an entry below the diagonal, which would turn the box",
            "add it to the one above, which differs by a rotation"
        );
        require!(space.dim == 3 || matrix.iter().all(|row| row[2] == 0.0), "{name} has a z, but the box has two sides");
        for [along, across] in SHEAR_AXES {
            let [first, second] = [along, across].map(|axis| AXIS_NAMES[axis]);
            require!(
                matrix[along][across] == 0.0 || (space.wraps(along) && space.wraps(across)),
                "{name} shears in {first}{second}, which a box with walls there cannot",
                "pin layers of grains and move those"
            );
        }
        require!(
            space.tube_diameter().is_none() || [matrix[0][0], matrix[1][1]] == [0.0; 2],
            "{name} has an x or a y, but only the length of a tube changes"
        );
        let shear = SHEAR_AXES.map(|[along, across]| matrix[along][across]).into();
        Ok(Strain { stretch: Vector::from_fn(|axis, _| matrix[axis][axis]), shear })
    }

    /// Refuses to multiply the sides by factors that leave no room for the grains.
    pub(super) fn require_room(&mut self, name: &str, factors: Vector) -> Result<()> {
        require!(
            factors.max() <= MOST_GROWTH,
            format!("{name} would widen the box {:.1e} times", factors.max()),
            "give less"
        );
        if factors.min() >= 1.0 {
            return Ok(());
        }
        let space = self.driver()?.measure()?.space;
        let least = THINNEST_BOX * self.record.packing.largest_diameter();
        for axis in (0..space.dim).filter(|&axis| factors[axis] < 1.0) {
            let side = space.width(axis) * self.driver.frame.units.length * factors[axis];
            require!(
                side >= least,
                format!("{name} would leave the box {side:.4e} long in {}, too thin for its grains", AXIS_NAMES[axis]),
                "give less"
            );
        }
        Ok(())
    }

    /// These sides will no longer have the very lengths that the user gave.
    pub(super) fn release_sides(&mut self, stretch: &Vector) {
        (0..3).filter(|&axis| stretch[axis] != 0.0).for_each(|axis| self.driver.frame.sides[axis] = None);
    }

    /// Moves the box and every grain by x → x + ε x, which takes no time and loads the tangential springs as slip does.
    ///
    /// `strain[a][b]` is ε_ab, so `strain[0][1]` is a simple shear along x. Below the diagonal it must be 0.
    pub fn strain(&mut self, strain: &[[f64; 3]; 3]) -> Result<()> {
        let strain = self.strain_of("the strain", strain)?;
        require!(
            strain.size() < LARGEST_STRAIN,
            format!("the strain has an entry of {:?}", strain.size()),
            "give ε of x → x + ε x, without the identity, in parts below {LARGEST_STRAIN}"
        );
        let map = strain.as_map();
        self.require_room("the strain", map.scale)?;
        self.synchronise_velocities()?;
        self.forget_claims();
        self.release_sides(&strain.stretch);
        if let Role::Relaxing(relaxation) = &mut self.role {
            relaxation.is_strained = true;
        }
        let outcome = self.driver()?.strain(map, &[]);
        outcome.inspect_err(|_| self.is_lost = true)
    }
}
