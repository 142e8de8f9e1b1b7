//! The `key=value` words in which a comment carries what its format has no place for.

use super::draft::Draft;
use crate::error::{Result, bad_input};
use crate::model::contact::Tangential;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::AXIS_NAMES;
use crate::support::number::Number;

/// The boundaries and the model, without a comma or a quote that a spreadsheet would act on.
pub(super) fn describe(record: &Record) -> String {
    let Packing { space, model, .. } = &record.packing;
    let walls: String = space.wall_axes().map(|axis| AXIS_NAMES[axis]).collect();
    let walls = if walls.is_empty() { "none" } else { &walls };
    let mut notes = format!("dim={} walls={walls} law={} stiffness={}", space.dim, model.law, Number(model.stiffness));
    if let Some(friction) = model.friction {
        let key = if matches!(friction.tangential, Tangential::Mindlin(_)) { "mindlin_ratio" } else { "kt" };
        notes += &format!(" friction={} {key}={}", Number(friction.coefficient), Number(friction.tangential.value()));
    }
    if record.mass != 1.0 || record.mass_by_volume {
        notes += &format!(" {}={}", if record.mass_by_volume { "unit_mass" } else { "mass" }, Number(record.mass));
    }
    if record.fixed_axes.contains(&true) {
        let fixed = AXIS_NAMES.into_iter().zip(record.fixed_axes).filter_map(|(name, fixed)| fixed.then_some(name));
        notes += &format!(" fixed_axes={}", fixed.collect::<String>());
    }
    if record.independent_sides {
        notes += " independent_sides=true";
    }
    if let Some(count) = record.min_contacts {
        notes += &format!(" min_contacts={count}");
    }
    notes
}

/// Each key in lower case, with its value. Values may be quoted.
pub(super) fn pairs(text: &str) -> impl Iterator<Item = (String, &str)> {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let pieces = text.split('=');
    pieces.clone().zip(pieces.skip(1)).map(move |(before, after)| {
        let key = before.trim_end().rsplit(|letter| !is_name(letter)).next().unwrap_or_default();
        let after = after.trim_start();
        let value = match after.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => after.split(|letter: char| letter.is_whitespace() || matches!(letter, ';' | '"' | '|')).next(),
        };
        // A comma is a decimal mark only before a digit.
        let value = value.unwrap_or_default();
        let mut commas = value.match_indices(',').map(|(place, _)| place);
        let end = commas.find(|&place| !value[place + 1..].starts_with(|letter: char| letter.is_ascii_digit()));
        (key.to_lowercase(), &value[..end.unwrap_or(value.len())])
    })
}

/// Fills in what the comment states. Other keys belong to other programs.
pub(super) fn apply(text: &str, draft: &mut Draft) -> Result<()> {
    for (key, value) in pairs(text) {
        let unusable = || bad_input!("the comment says {key}={value}, which cannot be used; mend or remove it");
        let number = || value.replace(',', ".").parse::<f64>().map_err(|_| unusable());
        match key.as_str() {
            "dim" => draft.dim = Some(value.parse().ok().filter(|dim| matches!(dim, 2 | 3)).ok_or_else(unusable)?),
            "lx" => draft.sides[0] = Some(number()?),
            "ly" => draft.sides[1] = Some(number()?),
            "lz" => draft.sides[2] = Some(number()?),
            "walls" => draft.walls = Some(crate::model::space::parse_axes(value)?),
            "fixed_axes" => draft.fixed_axes = crate::model::space::parse_axes(value)?,
            "independent_sides" => draft.independent_sides = value.to_lowercase().parse().map_err(|_| unusable())?,
            "law" => draft.law = Some(value.parse()?),
            "stiffness" => draft.stiffness = Some(number()?),
            "friction" => draft.friction = Some(number()?),
            "mass" | "unit_mass" => (draft.mass, draft.mass_by_volume) = (Some(number()?), key == "unit_mass"),
            "min_contacts" => draft.min_contacts = Some(value.parse().map_err(|_| unusable())?),
            "kt" => draft.tangential = Some(Tangential::Constant(number()?)),
            "mindlin_ratio" => draft.tangential = Some(Tangential::Mindlin(number()?)),
            _ => {}
        }
    }
    Ok(())
}
