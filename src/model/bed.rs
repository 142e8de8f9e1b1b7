//! The figures of a bed: grains that lie on a floor under gravity, with a free surface.

use std::f64::consts::PI;

use super::grain::grain_volume;
use super::packing::Packing;

/// The depth, in diameters, to which the floor and the surface disturb the packing.
const DISTURBED_DEPTH: f64 = 2.5;

/// The volume of the part of a grain that lies below a plane this far above its centre.
pub(crate) fn volume_below(dim: usize, radius: f64, height: f64) -> f64 {
    let share = (height / radius).clamp(-1.0, 1.0);
    if dim == 2 {
        radius.powi(2) * (PI - share.acos() + share * (1.0 - share * share).sqrt())
    } else {
        radius.powi(3) * PI / 3.0 * (1.0 + share).powi(2) * (2.0 - share)
    }
}

impl Packing {
    fn mean_by_volume(&self, value: impl Fn(usize) -> f64) -> f64 {
        let volumes = || self.radii.iter().map(|&radius| grain_volume(self.space.dim, radius));
        volumes().enumerate().map(|(grain, volume)| volume * value(grain)).sum::<f64>() / volumes().sum::<f64>()
    }

    /// Twice the mean height of the solid, which a rough surface or a stray grain hardly changes. `None` without gravity.
    pub fn bed_height(&self) -> Option<f64> {
        let is_bed = self.makeup.has_gravity() && !self.is_empty();
        is_bed.then(|| 2.0 * self.mean_by_volume(|grain| self.positions[grain][self.space.dim - 1]))
    }

    /// The heights between which a bed is clear of the floor and of the surface, or the middle half of a shallow one.
    pub(crate) fn bulk_slab(&self) -> Option<[f64; 2]> {
        let height = self.bed_height().filter(|&height| height > 0.0)?;
        let bottom = (DISTURBED_DEPTH * 2.0 * self.mean_by_volume(|grain| self.radii[grain])).min(height / 4.0);
        Some([bottom, height - bottom])
    }

    pub(super) fn fraction_between(&self, [bottom, top]: [f64; 2]) -> f64 {
        let dim = self.space.dim;
        let in_slab = |(position, &radius): (&super::space::Vector, &f64)| {
            volume_below(dim, radius, top - position[dim - 1]) - volume_below(dim, radius, bottom - position[dim - 1])
        };
        self.positions.iter().zip(&self.radii).map(in_slab).sum::<f64>() / (self.space.floor_area() * (top - bottom))
    }

    /// Ends the box one diameter above the highest grain.
    pub(crate) fn crop_above_bed(&mut self) {
        let up = self.space.dim - 1;
        let top =
            self.positions.iter().zip(&self.radii).map(|(position, radius)| position[up] + radius).fold(0.0, f64::max);
        self.space =
            self.space.with_sides(std::array::from_fn(|axis| (axis == up).then(|| top + self.largest_diameter())));
    }
}
