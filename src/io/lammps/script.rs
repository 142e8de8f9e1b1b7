//! The input script that gives LAMMPS a data file's contact model, its container and a safe time step.

use std::io::Write;
use std::path::Path;

use crate::error::{Result, bad_input, require};
use crate::io::atomic;
use crate::io::format::extension_within_gzip;
use crate::message::Message;
use crate::model::contact::{ContactGeometry, Law, Model};
use crate::model::neighbors::mean_diameter;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, Wall};
use crate::support::number::Number;

/// The overlap over the diameter, at least, for which Hertz's stiffness sets the time step.
const LEAST_STRAIN: f64 = 0.01;
/// The time step over √(m/k) of the fastest grain. A collision then takes over 20 steps, and spins are stable.
const STEP_SHARE: f64 = 0.1;

/// Writes the script that reads `data`, a `.data` file of the same record, and runs no steps yet. Returns a warning for
/// each way in which LAMMPS will differ.
pub fn save_lammps_script(path: impl AsRef<Path>, data: impl AsRef<Path>, record: &Record) -> Result<Vec<Message>> {
    let [path, data] = [path.as_ref(), data.as_ref()];
    let packing = &record.packing;
    require!(
        extension_within_gzip(data) == "data",
        "a script for LAMMPS goes with a data file",
        "end the packing's name in .data"
    );
    require!(path != data, "the script would replace the data file", "give it another name");
    require!(
        !packing.model.law.is_harmonic(),
        "LAMMPS's granular pair style has no harmonic law",
        "give hooke or hertz"
    );
    record.require_masses()?;
    let is_beside = path.parent() == data.parent();
    let name = if is_beside { data.file_name().map(Into::into) } else { std::path::absolute(data).ok() };
    let name = name.and_then(|name| name.into_os_string().into_string().ok());
    let name = name.filter(|name| !name.contains(|letter: char| letter == '"' || letter.is_control()));
    let name =
        name.ok_or_else(|| bad_input!("LAMMPS could not read the data file's name", "use one without quotes"))?;
    let network = Network::of(packing)?;
    let differences = differences(packing);
    atomic::write(path, |out| write(out, record, &network, &name, &differences))?;
    Ok(differences.into_iter().map(|difference| format!("{}: {difference}", path.display()).into()).collect())
}

fn differences(Packing { space, model, springs, .. }: &Packing) -> Vec<&'static str> {
    let all = [
        (
            !springs.is_empty(),
            "LAMMPS takes tangential springs only from its own restart files, so they start at 0; a dense sample shifts a little, and a loose one may collapse",
        ),
        (
            model.has_couples(),
            "LAMMPS's springs against rolling and twisting have one stiffness, and its bound on twisting one lever, so these are those of the mean contact",
        ),
        (
            space.tube_diameter().is_some() && model.law == Law::Hertz,
            "LAMMPS counts the tube's curvature in R*, so its wall is slightly stiffer",
        ),
    ];
    all.into_iter().filter_map(|(applies, difference)| applies.then_some(difference)).collect()
}

/// The words of a `granular` model, with the constants of a contact like this one where LAMMPS wants constants.
fn coefficients(model: Model, typical: ContactGeometry, dim: usize) -> String {
    let is_hertz = model.law == Law::Hertz;
    let (law, stiffness) = if is_hertz { ("hertz", 4.0 / 3.0 * model.stiffness) } else { ("hooke", model.stiffness) };
    let (damping, amount) =
        if model.restitution < 1.0 { ("coeff_restitution", model.restitution) } else { ("velocity", 0.0) };
    let mut words = format!("{law} {} {} damping {damping} tangential ", Number(stiffness), Number(amount));
    let Some(friction) = model.friction else { return words + "linear_nohistory 0 0" };
    let tangential = friction.tangential.stiffness(model.stiffness * model.law.stiffness(typical));
    let (style, constant) = match friction.tangential.terms() {
        (_, ratio) if is_hertz && ratio > 0.0 => ("mindlin/force", 2.0 * model.stiffness * ratio),
        _ => ("linear_history", tangential),
    };
    words += &format!("{style} {} 0 {}", Number(constant), Number(friction.coefficient));
    if friction.rolling > 0.0 {
        words +=
            &format!(" rolling sds {} 0 {}", Number(friction.rolling_ratio * tangential), Number(friction.rolling));
    }
    if friction.twisting > 0.0 && dim == 3 {
        let lever = typical.reduced_radius;
        let stiffness = friction.twisting_ratio * tangential * lever * lever;
        words += &format!(" twisting sds {} 0 {}", Number(stiffness), Number(friction.twisting * lever));
    }
    words
}

fn time_step(record: &Record, network: &Network) -> f64 {
    let Packing { model, radii, makeup, .. } = &record.packing;
    let strain =
        network.contacts.iter().map(|contact| 4.0 * contact.overlap / contact.distance).fold(LEAST_STRAIN, f64::max);
    let pairs = makeup.materials.iter().flat_map(|own| own.table.iter().map(|pair| pair.applied_to(*model)));
    let models: Vec<Model> = pairs.chain([*model]).collect();
    let shortest = |(&radius, mass): (&f64, f64)| {
        let normal = model.law.stiffness(ContactGeometry::wall(radius, 2.0 * radius * strain));
        let stiffest = |own: &Model| {
            let of_springs = own.friction.map_or(0.0, |friction| {
                friction.couple_ratio().max(1.0) * friction.tangential.stiffness(own.stiffness * normal)
            });
            of_springs.max(own.stiffness * normal)
        };
        (mass / models.iter().map(stiffest).fold(0.0, f64::max)).sqrt()
    };
    STEP_SHARE * radii.iter().zip(record.grain_masses()).map(shortest).fold(f64::INFINITY, f64::min)
}

fn write(
    out: &mut impl Write,
    record: &Record,
    network: &Network,
    data: &str,
    differences: &[&str],
) -> std::io::Result<()> {
    let packing @ Packing { space, model, radii, makeup, .. } = &record.packing;
    let dim = space.dim;
    let radius = mean_diameter(radii) / 2.0;
    let overlap = if network.contacts.is_empty() { 2.0 * radius * LEAST_STRAIN } else { network.mean_overlap() };
    writeln!(out, "# By grainpack. All numbers are in the packing's own units, which are consistent, as SI is.")?;
    differences.iter().try_for_each(|difference| writeln!(out, "# {difference}."))?;
    let boundary = |axis: usize| {
        if space.wraps(axis) {
            "p"
        } else if axis + 1 == dim && !space.has_lid() {
            "fm"
        } else {
            "f"
        }
    };
    writeln!(out, "units si\ndimension {dim}\nboundary {}\natom_style sphere", [0, 1, 2].map(boundary).join(" "))?;
    if model.has_couples() {
        writeln!(
            out,
            "# Otherwise a rolling spring may change its sign at a rebuild.\nnewton off\natom_modify sort 0 0"
        )?;
    }
    writeln!(
        out,
        "comm_modify vel yes\nread_data \"{data}\"\nneighbor {} bin\nneigh_modify delay 0\npair_style granular",
        Number(0.2 * radius)
    )?;
    let types =
        makeup.materials.as_ref().map_or(1, |own| own.types.iter().max().map_or(1, |&last| usize::from(last) + 1));
    let between = |first: usize, second: usize| {
        makeup.materials.as_ref().map_or(*model, |own| own.table[first * own.names.len() + second].applied_to(*model))
    };
    let label = |own: usize| if makeup.materials.is_some() { (own + 1).to_string() } else { "*".into() };
    let typical = ContactGeometry::pair(radius, radius, 2.0 * radius - overlap);
    for (first, second) in (0..types).flat_map(|first| (first..types).map(move |second| (first, second))) {
        writeln!(
            out,
            "pair_coeff {} {} {}",
            label(first),
            label(second),
            coefficients(between(first, second), typical, dim)
        )?;
    }
    if let Some(diameter) = space.tube_diameter() {
        writeln!(
            out,
            "region tube cylinder z {0} {0} {0} INF INF side in open 1 open 2 units box",
            Number(diameter / 2.0)
        )?;
    }
    for own in (0..types).filter(|_| space.has_walls()) {
        let group = if makeup.materials.is_some() { format!("material{}", own + 1) } else { "all".into() };
        if makeup.materials.is_some() {
            writeln!(out, "group {group} type {}", own + 1)?;
        }
        let words = coefficients(between(own, own).at_wall(), ContactGeometry::wall(radius, overlap), dim);
        for wall in space.walls() {
            let id = format!("{}_{group}", wall.name());
            match wall {
                Wall::Tube => writeln!(out, "fix {id} {group} wall/gran/region granular {words} region tube"),
                Wall::Flat { axis, is_far } => {
                    let planes = if is_far { format!("NULL {}", Number(space.width(axis))) } else { "0 NULL".into() };
                    writeln!(out, "fix {id} {group} wall/gran granular {words} {}plane {planes}", AXIS_NAMES[axis])
                }
            }?;
        }
    }
    if packing.gravity() > 0.0 {
        writeln!(
            out,
            "fix gravity all gravity {} vector {}",
            Number(packing.gravity()),
            if dim == 2 { "0 -1 0" } else { "0 0 -1" }
        )?;
    }
    writeln!(out, "fix motion all nve/sphere{}", if dim == 2 { " disc\nfix plane all enforce2d" } else { "" })?;
    writeln!(out, "timestep {:.3e}\nrun 0", time_step(record, network))
}
