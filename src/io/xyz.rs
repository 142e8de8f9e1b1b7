//! XYZ: plain, or extended as ASE and OVITO read and write it.

use std::io::Write;

use super::draft::Draft;
use super::size::Size;
use super::table::Header;
use super::text::{Text, TextLine};
use super::{ReadOptions, notes};
use crate::error::{Result, bad_input, require};
use crate::message::{Key, Message, message};
use crate::model::record::Record;
use crate::model::space::padded;
use crate::support::number::Number;

const MOST_COLUMNS: usize = 100_000;

pub(super) fn write(out: &mut impl Write, record: &Record) -> std::io::Result<()> {
    let packing = &record.packing;
    let space = &packing.space;
    let [x, y, z] = <[f64; 3]>::from(space.lengths()).map(Number);
    let [xy, xz, yz] = padded(space.tilt()).map(Number);
    let pbc = [0, 1, 2].map(|axis| if space.is_periodic().get(axis) == Some(&true) { "T" } else { "F" }).join(" ");
    writeln!(out, "{}", packing.len())?;
    let has_masses = !record.has_unit_masses();
    let masses = if has_masses { ":masses:R:1" } else { "" };
    let types = if record.types.is_empty() { "" } else { ":type:I:1" };
    write!(
        out,
        "Lattice=\"{x} 0 0 {xy} {y} 0 {xz} {yz} {z}\" Properties=species:S:1:pos:R:3:radius:R:1{masses}{types} pbc=\"{pbc}\" "
    )?;
    writeln!(out, "{}", notes::describe(record))?;
    let grains = packing.positions().iter().zip(&packing.radii).zip(record.grain_masses());
    for (grain, ((position, &radius), mass)) in grains.enumerate() {
        let [x, y, z] = position.map(Number);
        write!(out, "X {x} {y} {z} {}", Number(radius))?;
        has_masses.then_some(Number(mass)).iter().try_for_each(|mass| write!(out, " {mass}"))?;
        record.types.get(grain).iter().try_for_each(|own| write!(out, " {own}"))?;
        writeln!(out)?;
    }
    Ok(())
}

fn is_filled(line: &TextLine) -> bool {
    !line.text.trim().is_empty()
}

/// A count, a comment and the rows. Plain XYZ has no other mark, and a table too may start with its count. But a
/// table's second line is a row already, and so one row is missing at the end.
pub(super) fn recognises(text: Text, is_named: bool) -> bool {
    let mut lines = text.lines().skip_while(|line| !is_filled(line));
    let (Some(Ok(count)), Some(comment)) = (lines.next().map(|line| line.text.trim().parse::<usize>()), lines.next())
    else {
        return false;
    };
    if notes::value_of(comment.text, "properties").or(notes::value_of(comment.text, "lattice")).is_some() {
        return true;
    }
    let first = lines.clone().next().map_or("", |row| row.text.trim_start());
    let is_whole = count > 0 && lines.by_ref().take(count).filter(is_filled).count() == count;
    let is_followed_well = lines.find(is_filled).map_or(is_named, |next| next.text.trim().parse::<usize>().is_ok());
    !first.contains([',', ';'])
        && ((is_whole && is_followed_well) || (is_named && first.starts_with(char::is_alphabetic)))
}

pub(super) fn read(text: Text, options: &ReadOptions) -> Result<Draft> {
    let mut draft = Draft::of_format("XYZ");
    let mut lines = text.lines().peekable();
    let mut frames = Vec::new();
    let mut broken = None;
    while let Some(line) = lines.find(is_filled) {
        let count = line.count(line.text.trim())?;
        let start = lines.clone();
        // A lone frame may have been typed, and is checked for its ending below.
        if lines.nth(count).is_some() && (text.is_ended() || lines.peek().is_some() || frames.is_empty()) {
            frames.push((count, start));
        } else {
            broken = Some(line.place);
        }
    }
    let is_lone = frames.len() == 1 && broken.is_none();
    let (count, mut lines) = frames.swap_remove(draft.choose_whole_frame(frames.len(), broken, options)?);
    let comment = lines.next().ok_or_else(|| bad_input!("the comment line is missing"))?;
    notes::apply(comment.text, &mut draft)?;
    if is_lone {
        text.check_ending(draft.stiffness.is_some(), &mut draft.warnings)?;
    }
    let rows = lines.take(count);
    let mut species = rows
        .clone()
        .filter_map(|row| row.text.split_whitespace().next())
        .filter(|word| word.starts_with(char::is_alphabetic));
    draft
        .unread
        .extend(species.next().is_some_and(|first| species.any(|other| other != first)).then(|| "species".into()));
    header(&comment, options, &mut draft.warnings)?.read_lines(rows, 0, &mut draft)?;
    read_box(&comment, &mut draft)?;
    Ok(draft)
}

fn read_box(comment: &TextLine, draft: &mut Draft) -> Result<()> {
    let value = |key: &str| notes::value_of(comment.text, key);
    let numbers = |value: &str| notes::items(value).map(|item| comment.number(item)).collect::<Result<Vec<f64>>>();
    if let Some(origin) = value("origin").map(numbers).transpose()? {
        draft.set_corner(std::array::from_fn(|axis| origin.get(axis).copied().unwrap_or(0.0)));
    }
    if let Some(lattice) = value("lattice") {
        draft.set_lattice(&numbers(lattice)?, &format!("line {}", comment.place))?;
    }
    let Some(pbc) = value("pbc") else { return Ok(()) };
    let open = match notes::items(pbc).map(|flag| flag.starts_with(['F', 'f', '0'])).collect::<Vec<bool>>()[..] {
        [all] => [all; 3],
        [x, y, z] => [x, y, z],
        _ => {
            return Err(bad_input!(
                format!("line {}: pbc needs three flags, or one for all", comment.place),
                "mend it"
            ));
        }
    };
    draft.walls = Some(open);
    // One layer with nothing above or below it is how ASE holds a 2D system.
    let height = draft.positions.first().map(|position| position[2]);
    if open[2] && draft.dim.is_none() && draft.positions.iter().all(|position| Some(position[2]) == height) {
        draft.dim = Some(2);
    }
    Ok(())
}

fn header(comment: &TextLine, options: &ReadOptions, warnings: &mut Vec<Message>) -> Result<Header> {
    let properties = notes::value_of(comment.text, "properties");
    let own = match properties {
        Some(properties) => Header::new(&property_names(comment, properties)?, options),
        None => {
            let legend: Vec<&str> = comment.text.trim_start_matches('#').split_whitespace().collect();
            Header::new(&legend, options).or_else(|_| Header::new(&["species", "x", "y", "z"], options))
        }
    };
    if let Some(given) = &options.columns {
        if own.is_ok() && properties.is_some() {
            warnings.push(message!(Key("columns"), format!(" overrides the Properties on line {}", comment.place)));
        }
        return Header::given(given, options);
    }
    own.map_err(|_| {
        bad_input!(
            format!("line {}: no column is named as a radius or a diameter", comment.place),
            message!(
                "give ",
                Key("columns").set_to("species,x,y,z,radius"),
                " or the like, or one ",
                Key("diameter"),
                " for all, or state Properties=species:S:1:pos:R:3:radius:R:1"
            )
        )
    })
}

/// A name for each column, which for those that are not read is none that a header knows.
fn property_names(comment: &TextLine, properties: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = Vec::new();
    for [name, _, count] in properties.split(':').collect::<Vec<&str>>().as_chunks().0 {
        let name = name.to_lowercase();
        let count = comment.count(count)?;
        let start = names.len();
        let end = names.len().saturating_add(count);
        require!(
            end <= MOST_COLUMNS,
            format!("line {}: there are more than {MOST_COLUMNS} columns", comment.place),
            "save fewer"
        );
        let meant = match (name.as_str(), count, Size::named(&name)) {
            ("pos" | "position" | "positions", 3, _) => &["x", "y", "z"][..],
            ("mass" | "masses", 1, _) => &["mass"],
            ("id", 1, _) => &["id"],
            ("type", 1, _) => &["type"],
            (_, 1, Some(Size::Radius)) => &["radius"],
            (_, 1, Some(Size::Diameter)) => &["diameter"],
            _ => &[],
        };
        names.resize(end, String::new());
        if meant.first().is_some_and(|first| !names.iter().any(|name| name == first)) {
            names.splice(start.., meant.iter().map(|&name| name.to_owned()));
        } else if count > 0 && name != "species" {
            names[start] = format!("the property {name}");
        }
    }
    Ok(names)
}
