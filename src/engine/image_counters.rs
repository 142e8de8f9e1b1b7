//! Follows the grains through the faces of a periodic box, which the engines wrap them back from.

use crate::model::packing::Packing;
use crate::model::space::{Affine, Space, Strain, Vector};

/// The share of the narrowest periodic side that a grain may travel between two surveys. Below a half, its image is
/// plain.
const REACH: f64 = 0.45;

/// The unwrapped centres at the last survey, and bounds on what has happened since.
pub(super) struct ImageCounters {
    space: Space,
    unwrapped: Vec<Vector>,
    /// About the strain since then. The box alone cannot tell a shear from one that slides it by a whole side more.
    strain: Strain,
    travel: f64,
}

impl ImageCounters {
    pub fn new(space: Space, unwrapped: Vec<Vector>) -> Self {
        Self { space, unwrapped, strain: Strain::ZERO, travel: 0.0 }
    }

    pub fn expect(&mut self, map: &Affine) {
        self.strain = self.strain.then(map);
    }

    /// Counts the travel from one anchor to the next. Returns whether the one after that could be too much.
    pub fn add_travel(&mut self, travel: f64, next_travel: f64) -> bool {
        self.travel += travel;
        let space = self.space.strained(&self.strain);
        let widths = (0..space.dim).filter(|&axis| space.wraps(axis)).map(|axis| space.width(axis));
        self.travel + next_travel > REACH * widths.fold(f64::INFINITY, f64::min)
    }

    /// The unwrapped centres of this later state.
    pub fn read(&self, Packing { space, positions, .. }: &Packing) -> Vec<Vector> {
        let rest = self.space.strained(&self.strain).map_to(space);
        let strain = self.strain.then(&rest);
        let unwrap = |(last, now): (&Vector, &Vector)| {
            let carried = last + strain.displacement(last);
            carried + space.nearest_image(now - carried)
        };
        self.unwrapped.iter().zip(positions).map(unwrap).collect()
    }

    pub fn survey(&mut self, packing: &Packing) {
        *self = Self::new(packing.space, self.read(packing));
    }
}
