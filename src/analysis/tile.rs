//! Repeats a periodic packing to fill a larger box.

use crate::error::{Result, require};
use crate::model::contact::Model;
use crate::model::network::{Network, analysis_bytes};
use crate::model::packing::{MOST_GRAINS, Packing, most_springs};
use crate::model::record::{Movement, Record};
use crate::model::space::{AXIS_NAMES, Vector};
use crate::model::springs::{Spring, Springs};
use crate::model::tolerance::attainable_tolerance;
use crate::support::memory;

/// Copies the whole state `counts[a]` times along each axis a, springs included. The copies follow each other x
/// fastest.
///
/// Larger coordinates round more coarsely, so the record's tolerance may rise.
///
/// ```
/// let packed = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
/// let tiled = grainpack::tile(&packed.record, &[3, 2])?;
/// assert_eq!(tiled.packing.len(), 600);
/// assert!(grainpack::verify(&tiled, None)?.failures.is_empty());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn tile(record: &Record, counts: &[usize]) -> Result<Record> {
    let source = &record.packing;
    let counts = checked_counts(counts, source.space.is_periodic(), source.len(), &source.model)?;
    let copies: usize = counts.iter().product();
    let place = |copy: usize| [copy % counts[0], copy / counts[0] % counts[1], copy / (counts[0] * counts[1])];
    let space = source.space.repeated(counts);
    let shifted = |copy: usize| {
        let shift = source.space.point_at(&Vector::from(place(copy).map(|index| index as f64)));
        source.positions.iter().map(move |&position| space.wrap(source.space.wrap(position) + shift))
    };
    let positions = (0..copies).flat_map(shifted).collect();
    let mut packing = Packing::unchecked(space, source.model, positions, source.radii.repeat(copies));
    packing.makeup = source.makeup.repeated(copies);
    if !source.springs.is_empty() {
        let network = Network::of(source)?;
        let mut springs = Springs::default();
        for (contact, spring) in network.sprung_contacts() {
            let image = network.image(contact);
            for copy in 0..copies {
                let [x, y, z] = [0, 1, 2]
                    .map(|axis| (place(copy)[axis] as i64 + image[axis]).rem_euclid(counts[axis] as i64) as usize);
                let [first, second] = [(copy, contact.first), (x + counts[0] * (y + counts[1] * z), contact.second)]
                    .map(|(copy, grain)| (copy * source.len()) as u32 + grain);
                springs.push(Spring { first, second, ..spring }.ordered());
            }
        }
        for (spring, copy) in source.springs.on_walls().flat_map(|spring| (0..copies).map(move |copy| (spring, copy))) {
            springs.push(Spring { first: (copy * source.len()) as u32 + spring.first, ..spring });
        }
        packing.springs = springs.sorted();
    }
    let tolerance = match record.tolerance {
        Some(tolerance) => Some(tolerance.max(attainable_tolerance(&Network::of(&packing)?))),
        None => None,
    };
    let masses = record.masses.relisted(|own| own.repeat(copies));
    let movement = record
        .movement
        .as_ref()
        .map(|own| Movement { velocities: own.velocities.repeat(copies), spins: own.spins.repeat(copies) });
    let types = record.types.repeat(copies);
    Ok(Record {
        packing,
        tolerance,
        masses,
        types,
        ids: Vec::new(),
        origin: record.origin.clone(),
        movement,
        ..*record
    })
}

/// The counts along x, y and z, or why they cannot tile so many grains in a box with these boundaries.
pub(crate) fn checked_counts(counts: &[usize], periodic: &[bool], grains: usize, model: &Model) -> Result<[usize; 3]> {
    let dim = periodic.len();
    let example = if dim == 2 { "2x2" } else { "2x2x1" };
    require!(
        (2..=3).contains(&counts.len()) && counts.get(dim).is_none_or(|&count| count == 1) && !counts.contains(&0),
        "a {dim}D packing cannot be tiled {counts:?}",
        "give a count of 1 or more for each axis, as in {example}"
    );
    for ((&count, &periodic), name) in counts.iter().zip(periodic).zip(AXIS_NAMES) {
        require!(
            periodic || count == 1,
            "the box has walls in {name}, so it cannot be repeated along {name}",
            "give 1 there"
        );
    }
    let total = counts.iter().map(|&count| count as f64).product::<f64>() * grains.max(1) as f64;
    require!(
        total <= MOST_GRAINS as f64,
        "the tiling would have {total} grains, and the limit is {MOST_GRAINS}",
        "use fewer copies"
    );
    let grains = total as usize;
    let own =
        size_of::<[f64; 4]>() * grains + size_of::<[f64; 4]>() * most_springs(grains, dim, model.friction.is_some());
    memory::require(own as f64 + analysis_bytes(grains, dim, model), "the tiling", |_| "use fewer copies".into())?;
    Ok(std::array::from_fn(|axis| counts.get(axis).copied().unwrap_or(1)))
}
