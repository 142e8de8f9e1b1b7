//! Contacts, and what is summed over them: coordination, fabric and stress.

use nalgebra::{DMatrix, Matrix3};

use crate::analysis::balance::Summary;
use crate::analysis::examine::Examined;
use crate::analysis::materials::MaterialContacts;
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{Vector, Wall};

/// Over the mean force.
const WEAK_FORCE: f64 = 1e-4;

/// Two grains that overlap. In 2D every z component is 0.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Contact {
    /// The index i, from 0.
    pub first: usize,
    /// The index j, above i.
    pub second: usize,
    /// δ = R_i + R_j − r.
    pub overlap: f64,
    /// x_i + (R_i − δ/2) n.
    pub point: [f64; 3],
    /// The unit vector n from i to j.
    pub normal: [f64; 3],
    /// The size f of the normal force; i feels −f n.
    pub normal_force: f64,
    /// The tangential force on i; j feels the opposite.
    pub tangential_force: [f64; 3],
    /// The torque on i against rolling and twisting; j feels the opposite. In 2D it points along z.
    pub torque: [f64; 3],
}

/// Every contact between grains, sorted by i and then j.
///
/// ```
/// use grainpack::{Law, Model, Packing, Space};
/// let centres = [[0.0, 0.0, 0.0], [0.9, 0.0, 0.0]];
/// let pair = Packing::new(Space::periodic(&[9.0; 3])?, &centres, &[0.5; 2], Model::new(Law::Hooke, 100.0))?;
/// let contact = grainpack::contacts(&pair)?[0];
/// assert_eq!(contact.normal, [1.0, 0.0, 0.0]);
/// assert!((contact.normal_force - 10.0).abs() < 1e-12);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn contacts(packing: &Packing) -> Result<Vec<Contact>> {
    let network = Network::of(packing)?;
    let count = network.contacts.len();
    let bytes = (size_of::<Contact>() * count) as f64;
    crate::support::memory::require(bytes, &format!("a list of {count} contacts"), |_| "use fewer grains".into())?;
    Ok(list(&network))
}

pub(crate) fn list(network: &Network) -> Vec<Contact> {
    let Packing { positions, radii, .. } = network.packing;
    (network.sprung_contacts())
        .map(|(contact, spring)| {
            let [first, second] = contact.ends();
            let overlap = contact.overlap;
            let point = (positions[first] + contact.normal * (radii[first] - overlap / 2.0)).into();
            let normal = contact.normal.into();
            let tangential_force = spring.force.into();
            let torque = network.packing.torque_of(&spring).into();
            Contact { first, second, overlap, point, normal, normal_force: contact.force, tangential_force, torque }
        })
        .collect()
}

/// The contact structure of a packing. Walls count only in the stress. In 2D every z component is 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// Pressure and balance.
    pub summary: Summary,
    /// Nc, the number of contacts.
    pub contacts: usize,
    /// The contacts of each grain.
    pub coordination: Vec<u32>,
    /// The mean of `coordination`.
    pub coord_avg: f64,
    /// Its least value.
    pub coord_min: u32,
    /// Its greatest value.
    pub coord_max: u32,
    /// Grains with fewer than d + 1 contacts, counted in one pass: not those that [`clean_rats`](crate::clean_rats)
    /// removes.
    pub n_rattlers: usize,
    /// Their share of all grains.
    pub rattler_fraction: f64,
    /// The grains that are not in the backbone.
    pub n_outside_backbone: usize,
    /// The packing fraction at which the pressure would vanish. NaN without contacts.
    pub phi_j: f64,
    /// The backbone's contacts, less the fewest that can hold it.
    pub excess_contacts: f64,
    /// The surface of the grains over their volume.
    pub specific_surface: f64,
    /// The contacts that carry less than 1e-4 of the mean normal force.
    pub weak_contacts: usize,
    /// Σ n_a n_b/Nc; all zero without contacts.
    pub fabric: [[f64; 3]; 3],
    /// The d eigenvalues of the fabric, largest first.
    pub fabric_eigenvalues: Vec<f64>,
    /// Their unit eigenvectors, each with its largest component positive.
    pub fabric_axes: Vec<[f64; 3]>,
    /// √(d/(d − 1)) |F − I/d|: 0 when isotropic, and 1 when all contacts are parallel. In 2D, the eigenvalues'
    /// difference.
    pub fabric_anisotropy: f64,
    /// σ_ab = Σ (force on j)_a (x_j − x_i)_b/V: positive under compression, with a trace of d times the virial
    /// pressure. A wall adds its force times the distance to the centre, so σ_aa is the force on a wall over its area.
    pub stress: [[f64; 3]; 3],
    /// The whole force that the grains exert on each wall, by its name: `x_low` to `z_high`, and `tube`.
    pub wall_forces: Vec<(String, [f64; 3])>,
    /// For each ordered pair of materials, if the packing has any.
    pub material_pairs: Vec<MaterialContacts>,
}

/// Coordination, rattlers, fabric and stress, in f64 and O(N).
///
/// ```
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// let analysis = grainpack::analyze(&packed.record)?;
/// assert!((analysis.fabric[0][0] + analysis.fabric[1][1] - 1.0).abs() < 1e-12);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn analyze(record: &Record) -> Result<Analysis> {
    Ok(Analysis::of(&record.examine()?))
}

fn force_on(network: &Network, wall: Wall) -> Vector {
    network.walls.iter().filter(|contact| contact.wall == wall).map(|contact| network.push_on(contact)).sum()
}

impl Analysis {
    pub(crate) fn of(examined: &Examined) -> Self {
        let Examined { network, summary, .. } = examined;
        let space = &network.packing.space;
        let dim = space.dim;
        let contacts = network.contacts.len();
        let grains = summary.n.max(1) as f64;
        let mut fabric = Matrix3::<f64>::zeros();
        for contact in &network.contacts {
            fabric += contact.normal * contact.normal.transpose();
        }
        fabric /= contacts.max(1) as f64;
        let in_space = DMatrix::from_fn(dim, dim, |row, column| fabric[(row, column)]);
        let deviator = &in_space - DMatrix::identity(dim, dim) * (in_space.trace() / dim as f64);
        let eigen = in_space.symmetric_eigen();
        let mut order: Vec<usize> = (0..dim).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let axis = |&index: &usize| {
            let vector = eigen.eigenvectors.column(index);
            std::array::from_fn(|axis| vector.get(axis).map_or(0.0, |value| value * vector[vector.iamax()].signum()))
        };
        let coordination = network.coordination();
        let weak_force = WEAK_FORCE * network.mean_force();
        let n_rattlers = coordination.iter().filter(|&&count| count as usize <= dim).count();
        Self {
            summary: *summary,
            contacts,
            coord_avg: 2.0 * contacts as f64 / grains,
            coord_min: coordination.iter().copied().min().unwrap_or(0),
            coord_max: coordination.iter().copied().max().unwrap_or(0),
            coordination,
            n_rattlers,
            n_outside_backbone: summary.n - summary.n_backbone,
            rattler_fraction: n_rattlers as f64 / grains,
            phi_j: examined.jamming_fraction(),
            excess_contacts: examined.excess_contacts(),
            specific_surface: network.packing.specific_surface(),
            weak_contacts: network.contacts.iter().filter(|contact| contact.force < weak_force).count(),
            fabric: fabric.into(),
            fabric_eigenvalues: order.iter().map(|&index| eigen.eigenvalues[index]).collect(),
            fabric_axes: order.iter().map(axis).collect(),
            fabric_anisotropy: (dim as f64 / (dim as f64 - 1.0)).sqrt() * deviator.norm(),
            // nalgebra's arrays go column by column.
            stress: (network.virial().transpose() / space.volume()).into(),
            wall_forces: space.walls().map(|wall| (wall.name(), force_on(network, wall).into())).collect(),
            material_pairs: MaterialContacts::of(network),
        }
    }
}
