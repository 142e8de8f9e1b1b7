//! The data file, which `read_data` takes under `atom_style sphere`.

use std::io::Write;

use super::{bounds_of, settle, tilted};
use crate::error::{Result, bad_input, require};
use crate::io::draft::Draft;
use crate::io::notes;
use crate::io::text::{Digits, TextLine, check_ending, numbered_lines};
use crate::model::grain::grain_volume;
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

pub(crate) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    writeln!(
        out,
        "LAMMPS data file by grainpack: {}\n\n{} atoms\n1 atom types\n",
        notes::describe(record),
        packing.len()
    )?;
    for ([low, high], name) in bounds_of(packing).into_iter().zip(AXIS_NAMES) {
        writeln!(out, "{} {} {name}lo {name}hi", Number(low), Number(high))?;
    }
    writeln!(out, "\nAtoms # sphere\n")?;
    for (id, (position, &radius)) in (1..).zip(packing.positions().iter().zip(&packing.radii)) {
        // LAMMPS takes every grain for a sphere; this density gives it unit mass.
        let [diameter, density] = [2.0 * radius, grain_volume(3, radius).recip()].map(Number);
        let [x, y, z] = position.map(Number);
        writeln!(out, "{id} 1 {diameter} {density} {x} {y} {z}")?;
    }
    Ok(())
}

pub(crate) fn recognises(text: &str) -> bool {
    numbered_lines(text).take(100).any(|line| line.words().ends_with(&["xlo", "xhi"]))
}

pub(crate) fn read(text: &str) -> Result<Draft> {
    let mut draft = Draft::default();
    notes::apply(text.lines().next().unwrap_or_default(), &mut draft)?;
    check_ending(text, draft.stiffness.is_some(), &mut draft.warnings)?;
    let mut lines = numbered_lines(text).skip(1).filter(|line| !line.words().is_empty()).peekable();
    let (mut count, mut bounds) = (None, [None, None, Some([-0.5, 0.5])]);
    let mut other_style = false;
    let section = loop {
        let line =
            lines.next().ok_or_else(|| bad_input!("the file has no Atoms section; it may have been cut short"))?;
        match line.words()[..] {
            [atoms, "atoms"] => count = Some(line.count(atoms)?),
            [low, high, name @ ("xlo" | "ylo" | "zlo"), _] => {
                bounds[usize::from(name.as_bytes()[0] - b'x')] = Some([line.number(low)?, line.number(high)?]);
            }
            [xy, xz, yz, "xy", "xz", "yz"] if [xy, xz, yz].iter().all(|tilt| tilt.parse() == Ok(0.0)) => {}
            [.., "yz" | "avec" | "bvec" | "cvec"] => return Err(tilted(line.place)),
            ["Atoms"] => break line,
            ["Masses"] | [_, "bonds" | "angles"] => other_style = true,
            _ => {}
        }
    };
    let style = section
        .text
        .split_once('#')
        .and_then(|(_, style)| style.split_whitespace().next())
        .unwrap_or(if other_style { "with masses by type or bonds" } else { "sphere" });
    require!(
        style == "sphere",
        "line {}: atom_style {style} has no diameters; write the file with sphere",
        section.place
    );
    let count = count.ok_or_else(|| bad_input!("the header has no line `N atoms`; add it"))?;
    let [Some(x), Some(y), Some(z)] = bounds else {
        return Err(bad_input!("the header lacks `xlo xhi` or `ylo yhi`; add it"));
    };
    let is_row = |line: &TextLine| line.text.trim_start().starts_with(|letter: char| letter.is_ascii_digit());
    let (mut ids, mut digits) = (Vec::new(), Digits::default());
    while let Some(line) = lines.next_if(is_row) {
        let ([id, _, diameter, density, x, y, z] | [id, _, diameter, density, x, y, z, _, _, _]) = line.words()[..]
        else {
            return Err(bad_input!("line {}: a sphere's row is `id type diameter density x y z`; mend it", line.place));
        };
        require!(
            line.number(density)? > 0.0,
            "line {}: the density is {density:.20}; the atom_style must be sphere",
            line.place
        );
        ids.push(line.number(id)?);
        draft.radii.push(line.number(diameter)? / 2.0);
        draft.positions.push(digits.position(&line, &[x, y, z])?);
        draft.lines.push(line.place);
    }
    require!(
        ids.len() == count,
        "the header states {count} atoms, but {} follow; the file may have been cut short",
        ids.len()
    );
    while let Some(line) = lines.next() {
        let rows = std::iter::from_fn(|| lines.next_if(is_row)).count();
        require!(line.words() != ["Velocities"] || rows == count, "the Velocities section was cut short");
    }
    draft.resolution = digits.resolution();
    settle(&mut draft, [x, y, z], &ids)?;
    Ok(draft)
}
