//! What looks implausible about a packing that has been read, whatever its format.

use super::ReadOptions;
use super::draft::Draft;
use crate::analysis::balance::largest_norm;
use crate::error::Result;
use crate::message::{Key, Message, message};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, Vector};

/// Coordinates this coarse, against the mean overlap, get a warning.
const COARSE: f64 = 1e-4;
/// Walls are suggested if they shrink the largest net force to this share.
const FAR_BETTER: f64 = 1e-2;
/// Among fewer grains nothing stands out from the rest.
const FEWEST_TO_COMPARE: usize = 10;
/// The largest grain over the next that stands out.
const GIANT: f64 = 2.0;
/// The deepest overlap across a face, over the deepest inside, that stands out.
const DWARFING: f64 = 5.0;
/// Where no grains touch inside the box, an overlap across a face stands out from this share of a diameter on.
const DEEP: f64 = 1e-3;

pub(super) fn doubts(draft: &Draft, record: &Record, options: &ReadOptions) -> Result<Vec<Message>> {
    let packing = &record.packing;
    let mut doubts = Vec::from_iter(beyond_walls(packing, draft.corner.unwrap_or_default()));
    // What grainpack has balanced is what was asked for.
    if record.tolerance.is_some() {
        return Ok(doubts);
    }
    let network = Network::of(packing)?;
    let is_boundary_unknown = draft.walls.is_none() && options.walls.is_none() && !packing.space.is_tilted();
    let walls = if is_boundary_unknown { likely_walls(&network)? } else { None };
    let others = [
        overfull(packing),
        giant(draft),
        repeated_id(draft),
        draft.resolution.and_then(|resolution| too_few_digits(&network, resolution)),
        walls.or_else(|| clashing_faces(&network)),
    ];
    doubts.extend(others.into_iter().flatten());
    Ok(doubts)
}

fn beyond_walls(packing: &Packing, corner: [f64; 3]) -> Option<Message> {
    let count = packing.centres_beyond_walls();
    let space = &packing.space;
    (count > 0).then(|| {
        let centred = |axis: usize| {
            let along = || packing.positions.iter().map(|position| position[axis]);
            let middle = (along().fold(f64::INFINITY, f64::min) + along().fold(f64::NEG_INFINITY, f64::max)) / 2.0;
            let is_about_zero = (middle + corner[axis]).abs() < 0.1 * space.width(axis);
            if is_about_zero { -space.width(axis) / 2.0 } else { corner[axis] + middle - space.width(axis) / 2.0 }
        };
        let guess = (0..space.dim).map(|axis| if space.wraps(axis) { corner[axis] } else { centred(axis) });
        message!(
            "{count} centres lie beyond the walls, so the box may stand elsewhere; give its lowest corner, \
             such as ",
            Key("origin")
                .set_to(guess.map(|coordinate| coordinate.to_string()).collect::<Vec<_>>().join(",").to_string())
        )
    })
}

fn overfull(packing: &Packing) -> Option<Message> {
    let fraction = packing.packing_fraction();
    (fraction > 1.0).then(|| {
        message!(
            "the packing fraction is {fraction:.3}, above 1; check ",
            Key("box"),
            ", that diameters are not taken for radii (",
            Key("columns"),
            "), and that the rows are one frame"
        )
    })
}

fn giant(draft: &Draft) -> Option<Message> {
    let radii = || draft.radii.iter().copied().enumerate();
    let (grain, largest) = radii().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let next = radii().filter(|&(other, _)| other != grain).map(|(_, radius)| radius).fold(0.0, f64::max);
    (draft.radii.len() >= FEWEST_TO_COMPARE && largest >= GIANT * next).then(|| {
        message!(
            format!(
                "{} is {:.1} times as large as any other grain; if it is a header or a container, remove it or give ",
                draft.place(grain),
                largest / next
            ),
            Key("skip_rows")
        )
    })
}

fn repeated_id(draft: &Draft) -> Option<Message> {
    let [first, second] = draft.repeated_id()?.map(|grain| draft.place(grain));
    Some(message!(
        "{first} and {second} have the same id, so the rows may be several frames; if so, name the column \
         that tells them apart ",
        Key("frame")
    ))
}

/// Grains that never met across a face overlap there by chance, and far more deeply than any others.
fn clashing_faces(network: &Network) -> Option<Message> {
    let Packing { space, positions, .. } = network.packing;
    let diameter = network.packing.largest_diameter();
    // A centre on a face or just beyond it stays on the side where the file has it.
    let placed = |grain: usize| {
        let wrapped = space.wrap(positions[grain]);
        let is_near = |axis: usize| (-diameter..=space.width(axis) + diameter).contains(&positions[grain][axis]);
        Vector::from_fn(
            |axis, _| if is_near(axis) && !space.is_tilted() { positions[grain][axis] } else { wrapped[axis] },
        )
    };
    let mut inside = 0.0f64;
    let mut across = [0.0f64; 3];
    for contact in &network.contacts {
        let [first, second] = contact.ends().map(placed);
        let shift = second - first - contact.normal * contact.distance;
        let mut crossed = (0..space.dim).filter(|&axis| space.image_of(&shift)[axis] != 0);
        match (crossed.next(), crossed.next()) {
            (None, _) => inside = inside.max(contact.overlap),
            (Some(axis), None) => across[axis] = across[axis].max(contact.overlap),
            _ => {}
        }
    }
    let limit = if inside > 0.0 { DWARFING * inside } else { DEEP * diameter };
    let clashing: Vec<usize> = (0..space.dim).filter(|&axis| across[axis] > limit.max(1e-9 * diameter)).collect();
    let names = |axes: &mut dyn Iterator<Item = usize>| {
        axes.map(|axis| AXIS_NAMES[axis].to_string()).collect::<Vec<_>>().join(",")
    };
    (positions.len() >= FEWEST_TO_COMPARE && !clashing.is_empty()).then(|| {
        message!(
            format!(
                "the overlaps across the faces in {} (up to {:.3e}) dwarf all others (up to {inside:.3e}), so the \
                 box may not be periodic there; give ",
                names(&mut clashing.iter().copied()),
                across.into_iter().fold(0.0, f64::max)
            ),
            Key("walls").set_to(
                names(&mut (0..space.dim).filter(|axis| clashing.contains(axis) || !space.wraps(*axis))).to_string()
            ),
            ", or check ",
            Key("box")
        )
    })
}

fn too_few_digits(network: &Network, resolution: f64) -> Option<Message> {
    let overlap = network.mean_overlap();
    (overlap > 0.0 && resolution > COARSE * overlap).then(|| {
        message!(
            "the coordinates have too few digits: they are good to {resolution:.0e}, and the mean overlap is {overlap:.1e}, so \
             contacts and forces are rough; save all 17 (in LAMMPS, `dump_modify ID format float %.17g`), or `relax` it"
        )
    })
}

fn likely_walls(periodic: &Network) -> Result<Option<Message>> {
    let packing = periodic.packing;
    let forces = periodic.net_normal_forces();
    let worst = largest_norm(&forces);
    // No boundary could mend the balance of a grain deep inside.
    let diameter = packing.largest_diameter();
    let inside = |position: &Vector| {
        (0..).zip(packing.space.sides()).all(|(axis, side)| (diameter..side - diameter).contains(&position[axis]))
    };
    let balanced = worst <= 1e-4 * periodic.mean_force();
    if balanced
        || packing
            .positions
            .iter()
            .zip(&forces)
            .any(|(position, force)| inside(position) && force.norm() > FAR_BETTER * worst)
    {
        return Ok(None);
    }
    for axes in
        [0b001, 0b010, 0b100, 0b011, 0b101, 0b110, 0b111].into_iter().filter(|axes| axes >> packing.space.dim == 0)
    {
        let mut walled = Packing { springs: Default::default(), ..packing.clone() };
        walled.space = packing.space.with_periodic_axes(std::array::from_fn(|axis| axes >> axis & 1 == 0));
        let network = Network::of(&walled)?;
        let largest = largest_norm(&network.net_normal_forces());
        if !network.walls.is_empty() && largest < FAR_BETTER * worst {
            let names: Vec<String> = walled.space.wall_axes().map(|axis| AXIS_NAMES[axis].to_string()).collect();
            return Ok(Some(message!(
                format!(
                    "the file does not state its boundary and is read as periodic, but walls balance it far better \
                     (residual {:.1e} against {:.1e}); give ",
                    largest / network.mean_force(),
                    worst / periodic.mean_force()
                ),
                Key("walls").set_to(names.join(",").to_string())
            )));
        }
    }
    Ok(None)
}
