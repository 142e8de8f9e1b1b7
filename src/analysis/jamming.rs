//! How far a packing is from the jamming point, in density and in contacts.

use crate::analysis::examine::Examined;
use crate::model::grain::freedoms_per_grain;
use crate::model::network::Network;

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
    /// frictional contact removes d freedoms and any other one, so with friction this may be a fraction.
    pub fn excess_contacts(&self, independent_axes: Option<[bool; 3]>, are_tilts_free: bool) -> f64 {
        let Network { packing, contacts, walls } = &self.network;
        let dim = packing.space.dim;
        let is_frictional = packing.model.friction.is_some();
        let keep = &self.backbone.keep;
        let mut pair_counts = vec![0; packing.len()];
        for ends in contacts.iter().map(|contact| contact.ends()).filter(|ends| ends.iter().all(|&grain| keep[grain])) {
            ends.into_iter().for_each(|grain| pair_counts[grain] += 1);
        }
        let wall_contacts = walls.iter().filter(|wall| keep[wall.grain]).count();
        // A sphere on two contacts is free to roll about the line through them.
        let rolling = pair_counts.iter().filter(|&&count| is_frictional && dim == 3 && count == 2).count();
        let translations = packing.space.is_periodic().iter().filter(|&&periodic| periodic).count();
        let stretches = independent_axes.map_or(1, |axes| axes.iter().filter(|&&free| free).count());
        let box_freedoms = if are_tilts_free { dim * (dim + 1) / 2 } else { stretches };
        let freedoms = (self.backbone.count() * freedoms_per_grain(dim, is_frictional) + box_freedoms) as f64;
        let left_to_pairs = freedoms - (translations + rolling + wall_contacts) as f64;
        self.backbone.contacts as f64 - left_to_pairs / if is_frictional { dim as f64 } else { 1.0 }
    }
}
