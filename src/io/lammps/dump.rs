//! The text dump of `dump custom`, with any columns in any order.

use std::io::Write;

use super::{Bounds, bounds_of, settle, tilted};
use crate::error::{Error, Result, bad_input, require};
use crate::io::draft::{Draft, ReadOptions, Size};
use crate::io::text::{Digits, TextLine, check_ending, numbered_lines};
use crate::model::network::Network;
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

/// Writes one frame; a trajectory is several in a row.
pub(crate) fn write(out: &mut impl Write, network: &Network, step: u64) -> std::io::Result<()> {
    let packing = network.packing;
    let [x, y, z] = packing.space.periodic_axes().map(|periodic| if periodic { "pp" } else { "ff" });
    writeln!(out, "ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{}\nITEM: BOX BOUNDS {x} {y} {z}", packing.len())?;
    bounds_of(packing).iter().try_for_each(|&[low, high]| writeln!(out, "{} {}", Number(low), Number(high)))?;
    writeln!(out, "ITEM: ATOMS id type x y z radius coordination")?;
    for (grain, coordination) in network.coordination().into_iter().enumerate() {
        let ([x, y, z], radius) = (packing.positions()[grain].map(Number), Number(packing.radii[grain]));
        writeln!(out, "{} 1 {x} {y} {z} {radius} {coordination}", grain + 1)?;
    }
    Ok(())
}

pub(crate) fn recognises(text: &str) -> bool {
    text.trim_start().starts_with("ITEM:")
}

struct Frame<'a, Rows> {
    count: usize,
    bounds: Bounds,
    boundaries: TextLine<'a>,
    columns: TextLine<'a>,
    rows: Rows,
}

fn cut_short() -> Error {
    bad_input!("the file ends inside a frame, so it was cut short; copy it again, or remove that frame")
}

fn next_frame<'a, Rows: Iterator<Item = TextLine<'a>> + Clone>(lines: &mut Rows) -> Result<Frame<'a, Rows>> {
    let (mut count, mut boxed) = (None, None);
    loop {
        let mut next = || lines.next().ok_or_else(cut_short);
        let line = next()?;
        match line.words()[..] {
            ["ITEM:", "NUMBER", "OF", "ATOMS"] => count = Some(next().and_then(|line| line.count(line.text.trim()))?),
            ["ITEM:", "BOX", "BOUNDS", "abc", ..] => return Err(tilted(line.place)),
            ["ITEM:", "BOX", "BOUNDS", ..] => boxed = Some((line, [ends(next()?)?, ends(next()?)?, ends(next()?)?])),
            ["ITEM:", "ATOMS", ..] => {
                let (Some(count), Some((boundaries, bounds))) = (count, boxed) else {
                    return Err(bad_input!("line {}: NUMBER OF ATOMS and BOX BOUNDS must come first", line.place));
                };
                let frame = Frame { count, bounds, boundaries, columns: line, rows: lines.clone() };
                return if lines.take(count).count() == count { Ok(frame) } else { Err(cut_short()) };
            }
            ["ITEM:", ..] => drop(next()?),
            _ => return Err(bad_input!("line {}: expected `ITEM:`; the number of atoms may be wrong", line.place)),
        }
    }
}

fn ends(line: TextLine) -> Result<[f64; 2]> {
    match line.words()[..] {
        [_, _, tilt] if line.number(tilt)? != 0.0 => Err(tilted(line.place)),
        [low, high] | [low, high, _] => Ok([line.number(low)?, line.number(high)?]),
        _ => Err(bad_input!("line {}: expected the two ends of the box", line.place)),
    }
}

pub(crate) fn read(text: &str, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::default();
    check_ending(text, true, &mut draft.warnings)?;
    let mut lines = numbered_lines(text).filter(|line| !line.text.trim().is_empty()).peekable();
    let mut frames = Vec::new();
    while lines.peek().is_some() {
        frames.push(next_frame(&mut lines)?);
    }
    let frame = frames.swap_remove(draft.choose_frame(frames.len(), options)?);
    let names = &frame.columns.words()[2..];
    let column = |name: &str| names.iter().position(|own| *own == name);
    let lacks =
        |what: &str| bad_input!("line {}: the dump has no {what}; add it to `dump custom`", frame.columns.place);
    let (size_column, size) = ([("radius", Size::Radius), ("diameter", Size::Diameter)].into_iter())
        .find_map(|(name, size)| Some((column(name)?, size)))
        .ok_or_else(|| lacks("column radius or diameter"))?;
    // Each axis's column, and whether it is scaled to the box.
    let axes: Vec<(usize, bool)> = (AXIS_NAMES.iter())
        .map_while(|axis| {
            ["", "u", "s", "su"].iter().find_map(|kind| Some((column(&format!("{axis}{kind}"))?, kind.contains('s'))))
        })
        .collect();
    require!(axes.len() >= 2, "{}", lacks("coordinates x and y"));
    let (mut ids, mut digits) = (Vec::new(), Digits::default());
    for line in frame.rows.take(frame.count) {
        let words = line.words();
        require!(
            words.len() == names.len(),
            "line {} has {} values for {} columns",
            line.place,
            words.len(),
            names.len()
        );
        let mut position =
            digits.position(&line, &axes.iter().map(|&(column, _)| words[column]).collect::<Vec<_>>())?;
        for ((coordinate, [low, high]), _) in
            position.iter_mut().zip(frame.bounds).zip(&axes).filter(|(_, axis)| axis.1)
        {
            *coordinate = low + *coordinate * (high - low);
        }
        ids.push(column("id").map_or(Ok(ids.len() as f64), |id| line.number(words[id]))?);
        draft.radii.push(size.radius(line.number(words[size_column])?));
        draft.positions.push(position);
        draft.lines.push(line.place);
    }
    let [low, high] = frame.bounds[0];
    draft.resolution = digits.resolution().map(|resolution| resolution * if axes[0].1 { high - low } else { 1.0 });
    if let [_, _, _, .., last] = frame.boundaries.words()[..] {
        let is_style = |style: &&str| style.len() == 2 && style.chars().all(|letter| "pfsm".contains(letter));
        let styles: Vec<&str> = frame.boundaries.words().into_iter().filter(is_style).collect();
        let [x, y, z] = styles[..] else {
            return Err(bad_input!(
                "line {}: expected three boundaries such as `pp pp ff`, not {last:.20}",
                frame.boundaries.place
            ));
        };
        draft.walls = Some([x, y, z].map(|boundary| boundary != "pp"));
        if [x, y, z].iter().any(|boundary| boundary.contains(['s', 'm'])) {
            draft.warnings.push("a shrink-wrapped face is read as a wall where it now stands".into());
        }
    }
    settle(&mut draft, frame.bounds, &ids)?;
    require!(axes.len() == 3 || draft.dim == Some(2), "{}", lacks("coordinate z, though the box is 3D"));
    Ok(draft)
}
