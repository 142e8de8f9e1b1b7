//! The data file, which `read_data` takes under `atom_style sphere`.

use std::collections::HashMap;
use std::io::Write;

use super::preamble::preamble;
use super::style::{self, IMAGE_FLAGS};
use super::{bounds_of, settle};
use crate::error::{Result, bad_input, require};
use crate::io::draft::Draft;
use crate::io::table::Header;
use crate::io::text::{Text, TextLine};
use crate::io::{ReadOptions, notes};
use crate::message::{Key, message};
use crate::model::grain::grain_volume;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, padded};
use crate::support::number::Number;

pub(crate) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let types = record.types_from_one();
    writeln!(
        out,
        "LAMMPS data file by grainpack: {}\n\n{} atoms\n{} atom types\n",
        notes::describe(record),
        packing.len(),
        types.iter().max().unwrap_or(&1)
    )?;
    for ([low, high], name) in bounds_of(packing).into_iter().zip(AXIS_NAMES) {
        writeln!(out, "{} {} {name}lo {name}hi", Number(low), Number(high))?;
    }
    if packing.space.is_tilted() {
        let [xy, xz, yz] = padded(packing.space.tilt()).map(Number);
        writeln!(out, "{xy} {xz} {yz} xy xz yz")?;
    }
    writeln!(out, "\nAtoms # sphere\n")?;
    let grains = packing.positions().iter().zip(&packing.radii).zip(record.grain_masses());
    for (id, ((position, &radius), mass)) in (1..).zip(grains) {
        // LAMMPS takes every grain for a sphere. Fifteen digits bring back a density that a mass was made from.
        let density = mass / grain_volume(3, radius);
        let [diameter, density] = [2.0 * radius, format!("{density:.14e}").parse().unwrap_or(density)].map(Number);
        let [x, y, z] = position.map(Number);
        let own_type = types.get(id - 1).unwrap_or(&1);
        writeln!(out, "{id} {own_type} {diameter} {density} {x} {y} {z}")?;
    }
    Ok(())
}

/// The lines that are searched for the signs of a data file.
const LONGEST_HEADER: usize = 100;

/// A file that is named as one needs only the count of its atoms, so that a missing box is reported as such.
pub(in crate::io) fn recognises(text: Text, is_named: bool) -> bool {
    let is_sign =
        |words: Vec<&str>| words.ends_with(&["xlo", "xhi"]) || (is_named && matches!(words[..], [_, "atoms"]));
    text.lines().take(LONGEST_HEADER).any(|line| is_sign(line.words()))
}

fn is_row(line: &TextLine) -> bool {
    line.text.trim_start().starts_with(|letter: char| letter.is_ascii_digit())
}

/// The rows of the section with this title.
fn rows_of<'a>(text: Text<'a>, title: &str) -> Option<impl Iterator<Item = TextLine<'a>>> {
    let mut lines = text.filled_lines();
    lines.find(|line| !is_row(line) && line.words() == [title])?;
    Some(lines.take_while(is_row))
}

pub(in crate::io) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format("LAMMPS data");
    notes::apply(text.content.lines().next().unwrap_or_default(), &mut draft)?;
    text.check_ending(draft.stiffness.is_some(), &mut draft.warnings)?;
    // The first line is a title, whatever it says, unless the user has skipped that.
    let mut lines = text.after(usize::from(options.skip_rows == 0)).filled_lines();
    let preamble = preamble(&mut lines)?;
    let rows = lines.take_while(is_row);
    let count = preamble.count;
    let names = style::column_names(&preamble, rows.clone(), options, &mut draft.warnings)?;
    Header::new(&names, options)?.read_lines(rows.clone(), IMAGE_FLAGS, &mut draft)?;
    require!(
        draft.positions.len() == count,
        format!("the header states {count} atoms, but {} follow", draft.positions.len()),
        "the file may have been cut short"
    );
    if let Some(grain) = draft.densities.iter().position(|&density| density.is_nan() || density <= 0.0) {
        let place = draft.place(grain);
        return Err(bad_input!(
            "{place}: the density is not above 0",
            message!("if the atom_style is not sphere, give ", Key("columns"))
        ));
    }
    require!(
        rows_of(text, "Velocities").is_none_or(|rows| rows.count() == count),
        "the Velocities section was cut short"
    );
    let types =
        names.iter().position(|name| name == "type").filter(|_| draft.densities.is_empty() && draft.masses.is_empty());
    if let Some((column, masses)) = types.zip(rows_of(text, "Masses")) {
        let by_type: HashMap<&str, f64> =
            masses.filter_map(|row| Some((*row.words().first()?, row.words().get(1)?.parse().ok()?))).collect();
        draft.masses = rows.map(|row| by_type.get(row.words()[column]).copied().unwrap_or(f64::NAN)).collect();
    }
    let is_moving = |row: TextLine| row.numbers().is_some_and(|numbers| numbers.iter().skip(1).any(|&it| it != 0.0));
    draft.unread.extend(rows_of(text, "Velocities").into_iter().flatten().any(is_moving).then(|| "velocities".into()));
    draft.unread.extend(preamble.has_bonds.then(|| "bonds".into()));
    draft.tilt = preamble.tilt;
    draft.weighs_spheres = true;
    settle(&mut draft, preamble.bounds)?;
    Ok(draft)
}
