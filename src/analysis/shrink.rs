//! Shrinks the grains until none overlap, for meshing and for codes that start without forces.

use crate::error::{Result, require, require_not_negative};
use crate::message::{Key, message};
use crate::model::masses::Masses;
use crate::model::neighbors::PairSearch;
use crate::model::packing::Packing;
use crate::model::record::Record;

/// What [`without_overlap`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shrunk {
    /// The same centres, without tangential forces or a certificate.
    pub record: Record,
    /// What every radius was multiplied by: 1 or less.
    pub factor: f64,
}

/// Multiplies all radii by the largest factor that leaves `gap` between all surfaces, walls included. The grains keep
/// their densities, unless all have the default mass of 1.
///
/// ```
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// let shrunk = grainpack::without_overlap(&packed.record, 0.0)?;
/// assert!(shrunk.factor < 1.0 && grainpack::contacts(&shrunk.record.packing)?.is_empty());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn without_overlap(record: &Record, gap: f64) -> Result<Shrunk> {
    require_not_negative(Key("gap"), gap)?;
    let Packing { space, positions, radii, .. } = &record.packing;
    require!(
        gap < record.packing.largest_diameter().max(f64::MIN_POSITIVE),
        message!(Key("gap"), " is wider than any grain"),
        "lower it"
    );
    require!(
        record.packing.centres_beyond_walls() == 0,
        "centres lie beyond the walls",
        message!("check ", Key("origin"), " and ", Key("box"))
    );
    // So that no other program's rounding of a distance brings an overlap back.
    let clearance = gap + 8.0 * f64::EPSILON * space.longest_side();
    let of_pairs = PairSearch::new(space, positions, radii, clearance).map_contacts(|pair| {
        Some((pair.separation.norm() - clearance) / (radii[pair.first as usize] + radii[pair.second as usize]))
    })?;
    let of_walls = space.walls().flat_map(|wall| {
        positions
            .iter()
            .zip(radii)
            .map(move |(position, radius)| (space.distance_to(wall, position) - clearance) / radius)
    });
    let factor = of_pairs.into_iter().chain(of_walls).fold(1.0, f64::min);
    require!(
        factor > 0.0,
        message!(Key("gap"), " is wider than the room between some centres, or between a centre and a wall"),
        "lower it"
    );
    let radii = radii.iter().map(|radius| radius * factor).collect();
    let packing = Packing { radii, springs: Default::default(), ..record.packing.clone() };
    let weight = factor.powi(space.dim as i32);
    let masses = match &record.masses {
        Masses::Equal(mass) => Masses::Equal(mass * weight),
        masses => masses.relisted(|own| own.iter().map(|mass| mass * weight).collect()),
    };
    let mut record = Record { masses, ..Record::from(packing).with_traits(record.traits()) };
    record.weigh();
    Ok(Shrunk { record, factor })
}
