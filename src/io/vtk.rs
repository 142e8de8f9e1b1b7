//! Legacy VTK polydata for ParaView: a vertex for each grain, and a line for each contact.

use std::io::Write;

use crate::model::network::Network;
use crate::model::space::Vector;
use crate::support::number::Number;

pub(super) fn write(
    out: &mut impl Write,
    network: &Network,
    masses: Option<Vec<f64>>,
    types: &[u32],
) -> std::io::Result<()> {
    let packing = network.packing;
    let grains = packing.len();
    let contacts = network.contacts.len();
    let mut points: Vec<Vector> = packing.positions.iter().map(|&position| packing.space.wrap(position)).collect();
    let mut lines = Vec::with_capacity(contacts);
    for contact in &network.contacts {
        let [first, mut second] = contact.ends();
        // A contact through a periodic face ends at an image point of radius 0, not across the whole box.
        if network.image(contact) != [0; 3] {
            second = points.len();
            points.push(points[first] + contact.normal * contact.distance);
        }
        lines.push([first, second]);
    }
    writeln!(out, "# vtk DataFile Version 3.0\ngrainpack\nASCII\nDATASET POLYDATA\nPOINTS {} double", points.len())?;
    points.iter().try_for_each(|point| writeln!(out, "{} {} {}", Number(point.x), Number(point.y), Number(point.z)))?;
    writeln!(out, "VERTICES {grains} {}", 2 * grains)?;
    (0..grains).try_for_each(|grain| writeln!(out, "1 {grain}"))?;
    writeln!(out, "LINES {contacts} {}", 3 * contacts)?;
    lines.iter().try_for_each(|[first, second]| writeln!(out, "2 {first} {second}"))?;

    let zeros = |count| std::iter::repeat_n(0.0, count);
    writeln!(
        out,
        "POINT_DATA {}\nFIELD grains {}",
        points.len(),
        2 + usize::from(masses.is_some()) + usize::from(!types.is_empty())
    )?;
    let images = points.len() - grains;
    write_array(out, "radius", packing.radii.iter().copied().chain(zeros(images)))?;
    write_array(out, "coordination", network.coordination().into_iter().map(f64::from).chain(zeros(images)))?;
    masses.into_iter().try_for_each(|masses| write_array(out, "mass", masses.into_iter().chain(zeros(images))))?;
    if !types.is_empty() {
        write_array(out, "type", types.iter().copied().map(f64::from).chain(zeros(images)))?;
    }
    writeln!(out, "CELL_DATA {}\nFIELD contacts 3", grains + contacts)?;
    write_array(out, "overlap", zeros(grains).chain(network.contacts.iter().map(|contact| contact.overlap)))?;
    write_array(out, "normal_force", zeros(grains).chain(network.contacts.iter().map(|contact| contact.force)))?;
    write_array(out, "tangential_force", zeros(grains).chain(network.loaded_contacts().map(|(_, force)| force.norm())))
}

fn write_array(out: &mut impl Write, name: &str, values: impl Iterator<Item = f64>) -> std::io::Result<()> {
    let values: Vec<f64> = values.collect();
    writeln!(out, "{name} 1 {} double", values.len())?;
    values.into_iter().try_for_each(|value| writeln!(out, "{}", Number(value)))
}
