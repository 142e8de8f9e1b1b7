//! How the contacts and the stress of a mixture divide among its materials.

use nalgebra::Matrix3;

use crate::model::network::Network;

/// What the grains of one material have of those of another, or of their own.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct MaterialContacts {
    /// The names of the two.
    pub materials: [String; 2],
    /// The contacts between them.
    pub contacts: usize,
    /// The mean number of grains of the second that a grain of the first touches.
    pub coordination: f64,
    /// Their share of the stress. Unlike materials have half in either order, so all add up to the stress without walls.
    pub stress: [[f64; 3]; 3],
}

impl MaterialContacts {
    pub(super) fn of(network: &Network) -> Vec<Self> {
        let Some(materials) = &network.packing.makeup.materials else { return Vec::new() };
        let count = materials.names.len();
        let mut grains = vec![0usize; count];
        materials.types.iter().for_each(|&own| grains[usize::from(own)] += 1);
        // Each contact counts from both ends.
        let mut sums = vec![(0, Matrix3::zeros()); count * count];
        for (contact, tangential) in network.loaded_contacts() {
            let virial = (contact.normal * contact.force - tangential) * contact.normal.transpose() * contact.distance;
            let [first, second] = contact.ends().map(|grain| usize::from(materials.types[grain]));
            for place in [first * count + second, second * count + first] {
                sums[place].0 += 1;
                sums[place].1 += virial / 2.0;
            }
        }
        let of_pair = |(place, (ends, virial)): (usize, (usize, Matrix3<f64>))| {
            let [first, second] = [place / count, place % count];
            Self {
                materials: [first, second].map(|own| materials.names[own].clone()),
                contacts: if first == second { ends / 2 } else { ends },
                coordination: ends as f64 / grains[first].max(1) as f64,
                // nalgebra's arrays go column by column.
                stress: (virial.transpose() / network.packing.space.volume()).into(),
            }
        };
        sums.into_iter().enumerate().map(of_pair).collect()
    }
}
