//! How far a packing is from the jamming point, in density and in contacts.

use crate::analysis::examine::Examined;
use crate::model::contact::{Friction, Model};
use crate::model::grain::freedoms_per_grain;
use crate::model::network::Network;

/// The freedoms that a stuck contact removes.
fn constraints(model: &Model, dim: usize) -> usize {
    let of_friction = |friction: Friction| {
        (dim - 1) * (1 + usize::from(friction.rolling > 0.0)) + usize::from(friction.twisting > 0.0)
    };
    1 + model.friction.map_or(0, of_friction)
}

impl Examined<'_> {
    /// φ_J: the packing fraction at which the pressure would vanish if the box were opened and the contacts kept their
    /// shares of the load. By virtual work, the sides grow by Σ f δ/Σ f r until then, whatever the law.
    pub fn jamming_fraction(&self) -> f64 {
        let network = &self.network;
        let strain = network.mean(|contact| contact.force * contact.overlap)
            / network.mean(|contact| contact.force * contact.distance);
        self.summary.packing_fraction / (1.0 + strain).powi(network.packing.space.dim as i32)
    }

    /// The backbone's contacts, those with walls included, less the fewest that can hold it at a pressure. A stuck
    /// frictional contact removes several freedoms, so with friction this may be a fraction.
    pub fn excess_contacts(&self) -> f64 {
        let Network { packing, contacts, walls } = &self.network;
        let dim = packing.space.dim;
        let is_frictional = packing.model.friction.is_some();
        let keep = &self.backbone.keep;
        let mut pair_counts = vec![0; packing.len()];
        for ends in contacts.iter().map(|contact| contact.ends()).filter(|ends| ends.iter().all(|&grain| keep[grain])) {
            ends.into_iter().for_each(|grain| pair_counts[grain] += 1);
        }
        let of_walls =
            walls.iter().filter(|wall| keep[wall.grain]).count() * constraints(&packing.model.at_wall(), dim);
        // A sphere on two contacts is free to roll about the line through them.
        let may_roll = is_frictional && dim == 3 && !packing.model.has_couples();
        let rolling = pair_counts.iter().filter(|&&count| may_roll && count == 2).count();
        // The whole packing may slide along smooth walls, and turn in a smooth tube.
        let rigid_moves = packing.space.is_periodic().iter().filter(|&&periodic| periodic).count()
            + usize::from(packing.space.tube_diameter().is_some());
        let rigid_moves = if packing.model.has_rough_walls() { 0 } else { rigid_moves };
        let freedoms = (self.backbone.count() * freedoms_per_grain(dim, is_frictional) + self.box_freedoms) as f64;
        let left_to_pairs = freedoms - (rigid_moves + rolling + of_walls) as f64;
        self.backbone.contacts as f64 - left_to_pairs / constraints(&packing.model, dim) as f64
    }
}
