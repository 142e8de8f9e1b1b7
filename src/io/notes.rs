//! The `key=value` words in which a comment carries what its format has no place for.

use super::draft::Draft;
use crate::error::{Result, bad_input};
use crate::model::contact::{Law, Tangential};
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, Space};
use crate::support::number::Number;

/// No line that holds nothing but our keys is longer.
const LONGEST_OF_OURS: usize = 1000;

const TILTED: &str = "-tilted";
const EXTENDED: &str = "-extended";
const TILT_KEYS: [&str; 3] = ["xy", "xz", "yz"];

/// For a format without a place for the tilt. It ends in a blank, unless it is empty.
pub(super) fn describe_tilt(space: &Space) -> String {
    let tilts = TILT_KEYS.iter().zip(space.tilt()).filter(|_| space.is_tilted());
    tilts.map(|(key, &tilt)| format!("{key}={} ", Number(tilt))).collect()
}

/// The boundaries and the model, without a comma or a quote that a spreadsheet would act on.
pub(super) fn describe(record: &Record) -> String {
    let Packing { space, model, .. } = &record.packing;
    let walls: String = space.wall_axes().map(|axis| AXIS_NAMES[axis]).collect();
    let walls = if walls.is_empty() { "none" } else { &walls };
    // Earlier releases pass over keys that they do not know, but refuse such a dimension.
    let mark = if record.packing.is_extended() {
        EXTENDED
    } else if space.is_tilted() {
        TILTED
    } else {
        ""
    };
    let mut notes =
        format!("dim={}{mark} walls={walls} law={} stiffness={}", space.dim, model.law, Number(model.stiffness));
    if let Some(friction) = model.friction {
        let key = tangential_key(friction.tangential);
        notes += &format!(" friction={} {key}={}", Number(friction.coefficient), Number(friction.tangential.value()));
    }
    let of_friction = model.friction.into_iter().flat_map(|own| {
        [
            ("rolling_friction", own.rolling, 0.0),
            ("twisting_friction", own.twisting, 0.0),
            ("rolling_ratio", own.rolling_ratio, 1.0),
            ("twisting_ratio", own.twisting_ratio, 1.0),
            ("wall_friction", own.wall, 0.0),
        ]
    });
    let others = [
        ("exponent", model.law.stated_exponent().unwrap_or(2.0), 2.0),
        ("restitution", model.restitution, 1.0),
        ("tube_diameter", space.tube_diameter().unwrap_or(0.0), 0.0),
        ("gravity", record.packing.gravity(), 0.0),
    ];
    for (key, value, _) in of_friction.chain(others).filter(|(_, value, default)| value != default) {
        notes += &format!(" {key}={}", Number(value));
    }
    if let Some(ratio) = record.poisson_ratio {
        notes += &format!(" poisson_ratio={}", Number(ratio));
    }
    if record.sheared != 0.0 {
        notes += &format!(" sheared={}", Number(record.sheared));
    }
    if record.masses.scale() != 1.0 || record.masses.is_by_volume() {
        notes += &format!(
            " {}={}",
            if record.masses.is_by_volume() { "unit_mass" } else { "mass" },
            Number(record.masses.scale())
        );
    }
    if record.fixed_axes.contains(&true) {
        let fixed = AXIS_NAMES.into_iter().zip(record.fixed_axes).filter_map(|(name, fixed)| fixed.then_some(name));
        notes += &format!(" fixed_axes={}", fixed.collect::<String>());
    }
    if record.independent_sides {
        notes += " independent_sides=true";
    }
    if record.shear_stabilized {
        notes += " shear_stabilized=true";
    }
    if let Some(count) = record.min_contacts {
        notes += &format!(" min_contacts={count}");
    }
    notes
}

pub(super) fn tangential_key(tangential: Tangential) -> &'static str {
    if matches!(tangential, Tangential::Mindlin(_)) { "mindlin_ratio" } else { "kt" }
}

/// Each key in lower case, with its value. Values may stand in quotes or brackets.
pub(super) fn pairs(text: &str) -> impl Iterator<Item = (String, &str)> {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let pieces = text.split('=');
    let pairs = pieces.clone().zip(pieces.skip(1)).map(move |(before, after)| {
        (before.trim_end().rsplit(|letter| !is_name(letter)).next().unwrap_or_default(), value_at(after.trim_start()))
    });
    // In this one spelling, it is a temperature.
    pairs.filter(|(key, _)| *key != "kT").map(|(key, value)| (key.to_lowercase(), value))
}

fn value_at(text: &str) -> &str {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next().unwrap_or_default(),
        Some('[' | '{') => text.rfind([']', '}']).map_or(text, |end| &text[..=end]),
        _ => {
            let word = text.split(|letter: char| letter.is_whitespace() || matches!(letter, ';' | '"' | '|')).next();
            // A comma is a decimal mark only before a digit.
            let word = word.unwrap_or_default();
            let mut commas = word.match_indices(',').map(|(place, _)| place);
            let end = commas.find(|&place| !word[place + 1..].starts_with(|letter: char| letter.is_ascii_digit()));
            &word[..end.unwrap_or(word.len())]
        }
    }
}

pub(super) fn value_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    pairs(text).find(|(own, _)| own == key).map(|(_, value)| value)
}

/// The items of a value that is a list, or a list of lists.
pub(super) fn items(value: &str) -> impl Iterator<Item = &str> {
    value.split(|letter: char| letter.is_whitespace() || ",[]{}".contains(letter)).filter(|item| !item.is_empty())
}

const BOX_KEYS: [&str; 4] = ["dim", "lx", "ly", "lz"];
const MODEL_KEYS: [&str; 26] = [
    "rolling_friction",
    "twisting_friction",
    "rolling_ratio",
    "twisting_ratio",
    "wall_friction",
    "restitution",
    "exponent",
    "tube_diameter",
    "gravity",
    "poisson_ratio",
    "sheared",
    "xy",
    "xz",
    "yz",
    "shear_stabilized",
    "walls",
    "fixed_axes",
    "independent_sides",
    "law",
    "stiffness",
    "friction",
    "mass",
    "unit_mass",
    "min_contacts",
    "kt",
    "mindlin_ratio",
];

/// Other programs use our keys for other things, and titles mention them in passing. So they count only where the text
/// shows that it means ours: it names one of our laws, or a law and a stiffness, or holds nothing but our keys.
fn is_ours(text: &str) -> bool {
    let is_known = |key: &str| BOX_KEYS.contains(&key) || MODEL_KEYS.contains(&key);
    let words = text.split(|letter: char| letter.is_whitespace() || "#%=,;|\"".contains(letter));
    let mut names =
        words.filter(|word| word.starts_with(char::is_alphabetic) && !pairs(text).any(|pair| pair.1 == *word));
    value_of(text, "law").is_some_and(|law| law.parse::<Law>().is_ok() || value_of(text, "stiffness").is_some())
        || (text.len() < LONGEST_OF_OURS && names.all(|name| name != "kT" && is_known(&name.to_lowercase())))
}

/// Fills in what the text states, and warns of a model that it mentions but does not set.
pub(super) fn apply(text: &str, draft: &mut Draft) -> Result<()> {
    apply_if(is_ours(text), text, draft)
}

/// The same for a line above a table, where a box or a stiffness is a sign of ours too.
pub(super) fn apply_above_table(text: &str, draft: &mut Draft) -> Result<()> {
    let is_comment = text.trim_start_matches(['"', ' ']).starts_with(['#', '%']);
    let has = |key: &str| value_of(text, key).is_some();
    apply_if(has("lx") || (is_comment && has("stiffness")) || is_ours(text), text, draft)
}

fn apply_if(is_ours: bool, text: &str, draft: &mut Draft) -> Result<()> {
    let mut passed_over = Vec::new();
    for (key, value) in pairs(text) {
        if is_ours {
            set(&key, value, draft)?;
        } else if BOX_KEYS.contains(&key.as_str()) {
            // Whatever else another program means by these, it is no fault of the file.
            let _ = set(&key, value, draft);
        } else if MODEL_KEYS.contains(&key.as_str()) && passed_over.len() < MODEL_KEYS.len() {
            passed_over.push(format!("{key}={value:.20}"));
        }
    }
    if !passed_over.is_empty() {
        draft.warnings.push(format!(
            "the file mentions {}, which is not taken for grainpack's model; if it is meant so, give it as an option, or \
             write law=hooke or another law beside it",
            passed_over.join(" and ")
        ).into());
    }
    Ok(())
}

fn set(key: &str, value: &str, draft: &mut Draft) -> Result<()> {
    let unusable = || bad_input!("the comment says {key}={value}, which cannot be used", "mend or remove it");
    let number = || value.replace(',', ".").parse::<f64>().map_err(|_| unusable());
    // ASE writes them back as T and F.
    let flag = || match value.to_lowercase().as_str() {
        "true" | "t" => Ok(true),
        "false" | "f" => Ok(false),
        _ => Err(unusable()),
    };
    match key {
        "dim" => {
            draft.dim = Some(
                value
                    .trim_end_matches(TILTED)
                    .trim_end_matches(EXTENDED)
                    .parse()
                    .ok()
                    .filter(|dim| matches!(dim, 2 | 3))
                    .ok_or_else(unusable)?,
            )
        }
        "lx" => draft.sides[0] = Some(number()?),
        "ly" => draft.sides[1] = Some(number()?),
        "lz" => draft.sides[2] = Some(number()?),
        "xy" => draft.tilt[0] = number()?,
        "xz" => draft.tilt[1] = number()?,
        "yz" => draft.tilt[2] = number()?,
        "shear_stabilized" => draft.shear_stabilized = flag()?,
        "walls" => draft.walls = Some(crate::model::space::parse_axes(value)?),
        "fixed_axes" => draft.fixed_axes = crate::model::space::parse_axes(value)?,
        "independent_sides" => draft.independent_sides = flag()?,
        "law" => draft.law = Some(value.parse()?),
        "exponent" => draft.exponent = Some(number()?),
        "stiffness" => draft.stiffness = Some(number()?),
        "friction" => draft.friction = Some(number()?),
        "rolling_friction" => draft.extensions.coefficients.rolling = Some(number()?),
        "twisting_friction" => draft.extensions.coefficients.twisting = Some(number()?),
        "wall_friction" => draft.extensions.coefficients.wall = Some(number()?),
        "restitution" => draft.extensions.coefficients.restitution = Some(number()?),
        "rolling_ratio" => draft.extensions.rolling_ratio = Some(number()?),
        "twisting_ratio" => draft.extensions.twisting_ratio = Some(number()?),
        "tube_diameter" => draft.extensions.tube_diameter = Some(number()?),
        "gravity" => draft.extensions.gravity = Some(number()?),
        "mass" | "unit_mass" => {
            draft.mass = Some(number()?);
            draft.mass_by_volume = key == "unit_mass";
        }
        "min_contacts" => draft.min_contacts = Some(value.parse().map_err(|_| unusable())?),
        "poisson_ratio" => draft.poisson_ratio = Some(number()?),
        "sheared" => draft.sheared = number()?,
        "kt" => draft.tangential = Some(Tangential::Constant(number()?)),
        "mindlin_ratio" => draft.tangential = Some(Tangential::Mindlin(number()?)),
        _ => {}
    }
    Ok(())
}
