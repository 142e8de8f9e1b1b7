//! Extended XYZ, as ASE and OVITO read and write it.

use std::io::Write;

use super::draft::{Draft, ReadOptions, Size};
use super::notes;
use super::text::{Digits, TextLine, check_ending, numbered_lines};
use crate::error::{Result, bad_input, require};
use crate::model::record::Record;
use crate::support::number::Number;

pub(super) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let space = &packing.space;
    let [x, y, z] = <[f64; 3]>::from(space.lengths()).map(Number);
    let pbc = [0, 1, 2].map(|axis| if space.is_periodic().get(axis) == Some(&true) { "T" } else { "F" }).join(" ");
    writeln!(out, "{}", packing.len())?;
    write!(out, "Lattice=\"{x} 0 0 0 {y} 0 0 0 {z}\" Properties=species:S:1:pos:R:3:radius:R:1 pbc=\"{pbc}\" ")?;
    writeln!(out, "{}", notes::describe(record))?;
    for (position, &radius) in packing.positions().iter().zip(&packing.radii) {
        let [x, y, z] = position.map(Number);
        writeln!(out, "X {x} {y} {z} {}", Number(radius))?;
    }
    Ok(())
}

pub(super) fn recognises(text: &str) -> bool {
    let mut lines = text.lines();
    lines.next().is_some_and(|count| count.trim().parse::<usize>().is_ok())
        && lines.next().is_some_and(|comment| notes::pairs(comment).any(|(key, _)| key == "properties"))
}

/// Where the values of a grain stand in its row.
struct Columns {
    position: usize,
    /// At least one.
    sizes: Vec<(usize, Size)>,
    width: usize,
}

pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    let mut lines = numbered_lines(text);
    let mut frames = Vec::new();
    while let Some(line) = lines.find(|line| !line.text.trim().is_empty()) {
        let (count, start) = (line.count(line.text.trim())?, lines.clone());
        let complete = lines.nth(count).is_some();
        require!(complete, "line {} states {count} grains, but the file ends first; it was cut short", line.place);
        frames.push((count, start));
    }
    let (count, mut lines) = frames.swap_remove(draft.choose_frame(frames.len(), options)?);
    let comment = lines.next().ok_or_else(|| bad_input!("the comment line is missing"))?;
    notes::apply(comment.text, &mut draft)?;
    check_ending(text, draft.stiffness.is_some(), &mut draft.warnings)?;
    let value = |wanted: &str| notes::pairs(comment.text).find(|(key, _)| key == wanted).map(|(_, value)| value);
    let numbers = |text: &str| text.split_whitespace().map(|word| comment.number(word)).collect::<Result<Vec<f64>>>();
    let columns = columns(&comment, value("properties").unwrap_or_default())?;
    let origin = value("origin").map_or(Ok(Vec::new()), numbers)?;
    let mut digits = Digits::default();
    for line in lines.take(count) {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        require!(words.len() == columns.width, "line {} has {} values, not {}", line.place, words.len(), columns.width);
        let mut position = digits.position(&line, &words[columns.position..][..3])?;
        position.iter_mut().zip(&origin).for_each(|(coordinate, origin)| *coordinate -= origin);
        draft.positions.push(position);
        let radius = columns.sizes[0].1.radius(line.number(words[columns.sizes[0].0])?);
        for &(column, size) in &columns.sizes[1..] {
            size.require_agreement(line.number(words[column])?, radius, || format!("line {}", line.place))?;
        }
        draft.radii.push(radius);
        draft.lines.push(line.place);
    }
    draft.resolution = digits.resolution();
    if let Some(lattice) = value("lattice") {
        let [x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, z] = numbers(lattice)?[..] else {
            return Err(bad_input!(
                "line {}: the Lattice is tilted, or not nine numbers; only rectangular boxes can be read",
                comment.place
            ));
        };
        draft.sides = [x, y, z].map(|side| (side != 0.0).then_some(side));
    }
    if let Some(pbc) = value("pbc") {
        let open: Vec<bool> = pbc.split_whitespace().map(|flag| flag.starts_with(['F', 'f', '0'])).collect();
        let open: [bool; 3] =
            open.try_into().map_err(|_| bad_input!("line {}: pbc needs three flags", comment.place))?;
        draft.walls = Some(open);
        // One layer with nothing above or below it is how ASE holds a 2D system.
        let height = draft.positions.first().map(|position| position[2]);
        if open[2] && draft.dim.is_none() && draft.positions.iter().all(|position| Some(position[2]) == height) {
            draft.dim = Some(2);
            draft.positions.iter_mut().for_each(|position| position[2] = 0.0);
        }
    }
    Ok(draft)
}

fn columns(comment: &TextLine, properties: &str) -> Result<Columns> {
    let (mut position, mut sizes, mut width) = (None, Vec::new(), 0usize);
    for [name, _, count] in properties.split(':').collect::<Vec<&str>>().as_chunks().0 {
        let (name, count) = (name.to_lowercase(), comment.count(count)?);
        match (name.as_str(), count) {
            ("pos" | "position" | "positions", 3) => position = Some(width),
            (_, 1) => sizes.extend(Size::named(&name).map(|kind| (width, kind))),
            _ => {}
        }
        width = width.saturating_add(count);
    }
    let position = position.filter(|_| !sizes.is_empty()).ok_or_else(|| {
        bad_input!(
            "line {}: the columns are not named; state them, as in Properties=species:S:1:pos:R:3:radius:R:1 (or diameter)",
            comment.place
        )
    })?;
    Ok(Columns { position, sizes, width })
}
