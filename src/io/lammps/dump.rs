//! The text dump of `dump custom`, with any columns in any order.

use std::io::Write;
use std::iter::Peekable;

use super::{bounds_of, general_triclinic, settle};
use crate::error::{Result, bad_input, require};
use crate::io::ReadOptions;
use crate::io::draft::{Bounds, Draft};
use crate::io::table::Header;
use crate::io::text::{Text, TextLine};
use crate::message::{Key, message};
use crate::model::network::Network;
use crate::model::space::{AXIS_NAMES, padded};
use crate::support::number::Number;

const ITEM: &str = "ITEM:";

/// Writes one frame; a trajectory is several in a row.
pub(crate) fn write(
    out: &mut impl Write,
    network: &Network,
    (masses, types): (Option<&[f64]>, &[u32]),
    step: u64,
) -> std::io::Result<()> {
    let packing = network.packing;
    let [x, y, z] = packing.space.periodic_axes().map(|periodic| if periodic { "pp" } else { "ff" });
    let tilt = padded(packing.space.tilt());
    let is_tilted = packing.space.is_tilted();
    writeln!(out, "ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{}", packing.len())?;
    writeln!(out, "ITEM: BOX BOUNDS {}{x} {y} {z}", if is_tilted { "xy xz yz " } else { "" })?;
    for (([low, high], [below, above]), tilt) in bounds_of(packing).into_iter().zip(overhangs(tilt)).zip(tilt) {
        write!(out, "{} {}", Number(low + below), Number(high + above))?;
        if is_tilted { writeln!(out, " {}", Number(tilt)) } else { writeln!(out) }?;
    }
    writeln!(out, "ITEM: ATOMS id type x y z radius coordination{}", if masses.is_some() { " mass" } else { "" })?;
    for (grain, coordination) in network.coordination().into_iter().enumerate() {
        let [x, y, z] = packing.positions()[grain].map(Number);
        let radius = Number(packing.radii[grain]);
        write!(out, "{} {} {x} {y} {z} {radius} {coordination}", grain + 1, types.get(grain).unwrap_or(&1))?;
        masses.iter().try_for_each(|masses| write!(out, " {}", Number(masses[grain])))?;
        writeln!(out)?;
    }
    Ok(())
}

pub(in crate::io) fn recognises(text: Text) -> bool {
    text.filled_lines().next().is_some_and(|line| line.text.trim_start().starts_with(ITEM))
}

struct Frame<'a, Rows> {
    count: usize,
    boundaries: TextLine<'a>,
    ends: [TextLine<'a>; 3],
    columns: TextLine<'a>,
    rows: Rows,
}

/// `None` if it was cut short: the file ends in it, or a restarted run has appended its own frames.
fn next_frame<'a, Lines: Iterator<Item = TextLine<'a>> + Clone>(
    lines: &mut Peekable<Lines>,
) -> Result<Option<Frame<'a, Peekable<Lines>>>> {
    let mut count = None;
    let mut boxed = None;
    while let Some(line) = lines.next() {
        let mut value = || lines.next_if(|line| !line.text.contains(ITEM));
        // A restarted run may go on in the middle of a line.
        let item = line.text.rsplit_once(ITEM).map(|(_, item)| item.split_whitespace().collect::<Vec<&str>>());
        match item.as_deref() {
            Some(["NUMBER", "OF", "ATOMS"]) => count = value(),
            Some(["NUMBER", "OF", "ENTRIES"] | ["ENTRIES", ..] | ["DIMENSION" | "GRID", ..]) => {
                return Err(bad_input!(
                    format!(
                        "line {}: this is a `dump local` or a `dump grid`, of contacts or cells, and holds no grains",
                        line.place
                    ),
                    "write those with `dump ID all custom N FILE id x y z radius mass`"
                ));
            }
            Some(["BOX", "BOUNDS", "abc", ..]) => return Err(general_triclinic(line.place)),
            Some(["BOX", "BOUNDS", ..]) => {
                boxed = value().zip(value()).zip(value()).map(|((x, y), z)| (line, [x, y, z]))
            }
            Some(["ATOMS", ..]) => {
                let (Some(count), Some((boundaries, ends))) = (count, boxed) else {
                    return Err(bad_input!(format!(
                        "line {}: NUMBER OF ATOMS and BOX BOUNDS must come first",
                        line.place
                    )));
                };
                let count = count.count(count.text.trim())?;
                let rows = lines.clone();
                let found = std::iter::from_fn(|| lines.next_if(|line| !line.text.contains(ITEM))).take(count).count();
                return Ok((found == count).then_some(Frame { count, boundaries, ends, columns: line, rows }));
            }
            Some(_) => drop(value()),
            None if lines.peek().is_none() && ITEM.starts_with(line.text.trim()) => {}
            None => {
                return Err(bad_input!(
                    format!("line {}: expected `ITEM:`", line.place),
                    "the number of atoms may be wrong"
                ));
            }
        }
    }
    Ok(None)
}

/// How far the bounds of a dump, which enclose the tilted box, lie beyond its ends.
fn overhangs([xy, xz, yz]: [f64; 3]) -> Bounds {
    [[xy.min(0.0) + xz.min(0.0), xy.max(0.0) + xz.max(0.0)], [yz.min(0.0), yz.max(0.0)], [0.0; 2]]
}

/// The ends of the box, and its tilt.
fn read_box(lines: [TextLine; 3]) -> Result<(Bounds, [f64; 3])> {
    let mut bounds = Bounds::default();
    let mut tilt = [0.0; 3];
    for (axis, line) in lines.into_iter().enumerate() {
        let ([low, high] | [low, high, _]) = line.words()[..] else {
            return Err(bad_input!(format!("line {}: expected the two ends of the box", line.place)));
        };
        bounds[axis] = [line.number(low)?, line.number(high)?];
        tilt[axis] = line.words().get(2).map_or(Ok(0.0), |tilt| line.number(tilt))?;
    }
    bounds
        .as_flattened_mut()
        .iter_mut()
        .zip(overhangs(tilt).as_flattened())
        .for_each(|(end, overhang)| *end -= overhang);
    Ok((bounds, tilt))
}

/// Renames the best column for each axis as that axis, and returns which of them are scaled to the box.
fn choose_coordinates(names: &mut [String]) -> [bool; 3] {
    AXIS_NAMES.map(|axis| {
        let column = |kind: &str| names.iter().position(|name| name.eq_ignore_ascii_case(&format!("{axis}{kind}")));
        let found = ["", "u", "s", "su"].into_iter().find_map(|kind| Some((column(kind)?, kind.contains('s'))));
        found.is_some_and(|(column, is_scaled)| {
            names[column] = axis.to_string();
            is_scaled
        })
    })
}

/// Leaves only LAMMPS's own names of what is read, each once: a compute's column may be called anything.
fn keep_attributes(names: &mut [String]) {
    let has_radius = names.iter().any(|name| name.eq_ignore_ascii_case("radius"));
    let mut wanted =
        vec!["id", "type", "x", "y", "z", "mass", "density", if has_radius { "radius" } else { "diameter" }];
    for name in names {
        match wanted.iter().position(|own| own.eq_ignore_ascii_case(name)) {
            Some(place) => drop(wanted.swap_remove(place)),
            None => name.clear(),
        }
    }
}

/// With whether each axis is scaled to the box.
fn header(
    line: TextLine,
    options: &ReadOptions,
    Draft { warnings, unread, .. }: &mut Draft,
) -> Result<(Header, [bool; 3])> {
    let stated: Vec<String> = line.words().into_iter().skip(2).map(str::to_owned).collect();
    let mut names = stated.clone();
    let are_scaled = choose_coordinates(&mut names);
    keep_attributes(&mut names);
    let own = Header::new(&names, options);
    if let Some(given) = &options.columns {
        if own.is_ok() && *given != stated {
            warnings.push(message!(Key("columns"), format!(" overrides the names on line {}", line.place)));
        }
        let mut names = given.clone();
        let are_scaled = choose_coordinates(&mut names);
        return Ok((Header::given(&names, options)?, are_scaled));
    }
    // The coordination is ours, and follows from the rest.
    let dropped = stated.iter().zip(&names).filter(|(stated, name)| name.is_empty() && *stated != "coordination");
    unread.extend(dropped.map(|(stated, _)| stated.clone()));
    let has = |wanted: &str| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
    let shape = stated.iter().find(|name| name.to_lowercase().contains("shape"));
    if let Some(shape) = shape.filter(|_| own.is_ok()) {
        warnings.push(
            format!("the column {shape} suggests grains that are no spheres, but they are read as spheres").into(),
        );
    }
    own.map(|own| (own, are_scaled)).map_err(|_| match shape {
        _ if !(has("x") && has("y")) => bad_input!(
            format!("line {}: the dump has no coordinates x and y", line.place),
            message!("add them to `dump custom`, or name them with ", Key("columns"))
        ),
        Some(shape) => bad_input!(
            format!(
                "line {}: going by the column {shape}, these are ellipsoids or superquadrics, and grainpack has \
                 only spheres",
                line.place
            ),
            message!(Key("diameter"), " puts one at each centre")
        ),
        None => bad_input!(
            format!("line {}: the dump has no column radius or diameter", line.place),
            message!(
                "add it to `dump custom`, name it with ",
                Key("columns"),
                ", or give one ",
                Key("diameter"),
                " for all, or for each type, as in ",
                Key("diameter").set_to("1=0.9,2=1.1")
            )
        ),
    })
}

fn read_boundaries(line: TextLine, draft: &mut Draft) -> Result<()> {
    let [_, _, _, .., last] = line.words()[..] else { return Ok(()) };
    let is_style = |style: &&str| style.len() == 2 && style.chars().all(|letter| "pfsm".contains(letter));
    let [x, y, z] = line.words().into_iter().filter(is_style).collect::<Vec<&str>>()[..] else {
        return Err(bad_input!(format!(
            "line {}: expected three boundaries such as `pp pp ff`, not {last:.20}",
            line.place
        )));
    };
    draft.walls = Some([x, y, z].map(|boundary| boundary != "pp"));
    if [x, y, z].iter().any(|boundary| boundary.contains(['s', 'm'])) {
        draft.warnings.push("a shrink-wrapped face is read as a wall where it now stands".into());
    }
    Ok(())
}

pub(in crate::io) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format("LAMMPS dump");
    let mut lines = text.filled_lines().peekable();
    let mut frames = Vec::new();
    let mut broken = None;
    while let Some(start) = lines.peek().map(|line| line.place) {
        match next_frame(&mut lines)?.filter(|_| text.is_ended() || lines.peek().is_some()) {
            Some(frame) => frames.push(frame),
            None => broken = broken.or(Some(start)),
        }
    }
    let frame = frames.swap_remove(draft.choose_whole_frame(frames.len(), broken, options)?);
    let (bounds, tilt @ [xy, xz, yz]) = read_box(frame.ends)?;
    let (header, are_scaled) = header(frame.columns, options, &mut draft)?;
    header.read_lines(frame.rows.take(frame.count), 0, &mut draft)?;
    require!(
        tilt == [0.0; 3] || are_scaled[0] == are_scaled[1] && (are_scaled[1] == are_scaled[2] || draft.dim == Some(2)),
        format!("line {}: in a tilted box, the coordinates must be all scaled or none", frame.columns.place),
        "dump x y z"
    );
    for (axis, [low, high]) in bounds.into_iter().enumerate().filter(|&(axis, _)| are_scaled[axis]) {
        let slide = |[_, y, z]: [f64; 3]| [xy * y + xz * z, yz * z, 0.0][axis];
        draft.positions.iter_mut().for_each(|it| it[axis] = low + it[axis] * (high - low) + slide(*it));
    }
    draft.tilt = tilt;
    let [low, high] = bounds[0];
    draft.resolution = draft.resolution.map(|resolution| resolution * if are_scaled[0] { high - low } else { 1.0 });
    read_boundaries(frame.boundaries, &mut draft)?;
    let [floor, ceiling] = bounds[2];
    require!(
        draft.dim.is_none() || (floor < 0.0 && ceiling > 0.0) || options.dim == Some(2),
        format!("line {}: the dump has no coordinate z, though the box is 3D", frame.columns.place),
        message!("add it to `dump custom`, or give ", Key("dim").set_to("2"))
    );
    settle(&mut draft, bounds)?;
    Ok(draft)
}
