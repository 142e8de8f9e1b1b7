//! What the columns of a data file mean, under each `atom_style`.

use super::preamble::Preamble;
use crate::error::{Error, Result, bad_input, require};
use crate::io::ReadOptions;
use crate::io::table::Header;
use crate::io::text::TextLine;
use crate::message::{Key, Message, message};

/// The numbers that may end any row.
pub(super) const IMAGE_FLAGS: usize = 3;
const SPHERE: &str = "id type diameter density x y z";
const HYBRID: &str = "id type x y z";

#[derive(Clone, Copy, PartialEq)]
enum Body {
    Sphere,
    Point,
    /// With what such grains are called.
    Other(&'static str),
}

/// Each style with its columns. `granular` is LIGGGHTS's name for `sphere`.
const STYLES: [(&str, Body, &str); 15] = [
    ("sphere", Body::Sphere, SPHERE),
    ("granular", Body::Sphere, SPHERE),
    ("bpm/sphere", Body::Sphere, "id mol type diameter density x y z"),
    ("atomic", Body::Point, "id type x y z"),
    ("charge", Body::Point, "id type q x y z"),
    ("dipole", Body::Point, "id type q x y z mux muy muz"),
    ("bond", Body::Point, "id mol type x y z"),
    ("angle", Body::Point, "id mol type x y z"),
    ("molecular", Body::Point, "id mol type x y z"),
    ("full", Body::Point, "id mol type q x y z"),
    ("peri", Body::Point, "id type volume rho x y z"),
    ("ellipsoid", Body::Other("ellipsoids"), "id type flag rho x y z"),
    ("body", Body::Other("bodies"), "id type flag mass x y z"),
    ("line", Body::Other("lines"), "id mol type flag rho x y z"),
    ("tri", Body::Other("triangles"), "id mol type flag rho x y z"),
];

fn split(names: &str) -> Vec<String> {
    names.split(' ').map(str::to_owned).collect()
}

pub(super) fn column_names<'a>(
    preamble: &Preamble,
    rows: impl Iterator<Item = TextLine<'a>> + Clone,
    options: &ReadOptions,
    warnings: &mut Vec<Message>,
) -> Result<Vec<String>> {
    let own = stated_names(preamble, rows, options);
    let Some(given) = &options.columns else { return own };
    Header::given(given, options)?;
    if own.is_ok_and(|own| own != *given) {
        warnings
            .push(message!(Key("columns"), format!(" overrides the atom_style on line {}", preamble.section.place)));
    }
    Ok(given.clone())
}

fn stated_names<'a>(
    preamble: &Preamble,
    rows: impl Iterator<Item = TextLine<'a>> + Clone,
    options: &ReadOptions,
) -> Result<Vec<String>> {
    let Preamble { section, other_shapes, has_bonds, has_masses_by_type, .. } = *preamble;
    let comment = section.text.split_once('#').map_or("", |(_, comment)| comment);
    let words: Vec<String> = comment.split([' ', '\t', ',']).filter(|word| !word.is_empty()).map(Into::into).collect();
    let width = rows.clone().next().map_or(0, |row| row.words().len());
    let has_width = |columns: usize| width == columns || width == columns + IMAGE_FLAGS;
    // An accelerated style, such as sphere/kk, has the columns of the plain one.
    let style = words.first().map_or("", |word| word.trim_end_matches("/kk").trim_end_matches("/omp"));
    let named = STYLES.iter().find(|(name, ..)| *name == style);
    let shaped = || {
        STYLES
            .iter()
            .find(|(_, body, _)| other_shapes.is_some_and(|shapes| matches!(body, Body::Other(own) if *own == shapes)))
    };
    let unnamed = || {
        bad_input!(
            format!("line {}: the atom_style is not stated or not known, so the columns are unclear", section.place),
            message!(
                "write `Atoms # sphere` if that is the style, or name them, as in ",
                Key("columns").set_to("id,type,diameter,density,x,y,z")
            )
        )
    };
    let (style, body, names) = match named.or_else(shaped) {
        _ if style == "hybrid" => return hybrid_names(preamble, rows, options),
        Some(&style) => style,
        // A legend, as people write one.
        None if words.len() > 1 && Header::new(&words, options).is_ok() && has_width(words.len()) => return Ok(words),
        None if words.len() == 1 => return Err(unnamed()),
        None if has_width(5) && !has_bonds && rows.clone().all(|row| is_whole_from(&row, 5)) => STYLES[3],
        None if has_bonds && has_width(8) && !rows.clone().all(|row| is_whole(&row, 2)) => {
            return hybrid_names(preamble, rows, options);
        }
        None if has_bonds || has_masses_by_type || has_width(8) => return Err(unnamed()),
        None => STYLES[0],
    };
    match body {
        _ if options.gives_sizes() => {}
        Body::Sphere => {}
        Body::Point => return Err(without_diameters(section, style)),
        Body::Other(shapes) => return Err(no_spheres(section, shapes)),
    }
    Ok(split(names))
}

fn without_diameters(section: TextLine, style: &str) -> Error {
    bad_input!(
        format!("line {}: atom_style {style} has no diameters here", section.place),
        message!("write the file with sphere, or give one ", Key("diameter"), " for all")
    )
}

fn no_spheres(section: TextLine, shapes: &str) -> Error {
    bad_input!(
        format!("line {}: the atoms are {shapes}, and grainpack has only discs and spheres", section.place),
        message!(Key("diameter"), " puts one at each centre")
    )
}

fn is_whole(row: &TextLine, column: usize) -> bool {
    row.words().get(column).is_some_and(|word| word.parse::<i64>().is_ok())
}

fn is_whole_from(row: &TextLine, column: usize) -> bool {
    row.words().iter().skip(column).all(|word| word.parse::<i64>().is_ok())
}

/// The columns of each part follow the centre in an order that the file does not state. A diameter and a density stand
/// side by side, are positive, and the diameter fits the box.
fn hybrid_names<'a>(
    preamble: &Preamble,
    rows: impl Iterator<Item = TextLine<'a>> + Clone,
    options: &ReadOptions,
) -> Result<Vec<String>> {
    let section = preamble.section;
    let mut names = split(HYBRID);
    let start = names.len();
    let width = rows.clone().next().map_or(0, |row| row.words().len());
    names.resize(width.max(start), "-".into());
    if let Some(shapes) = preamble.other_shapes {
        return if options.gives_sizes() { Ok(names) } else { Err(no_spheres(section, shapes)) };
    }
    let longest = preamble.bounds.iter().map(|[low, high]| high - low).fold(0.0, f64::max);
    let mut places: Vec<usize> = (start..width.saturating_sub(1)).collect();
    // Only a molecule's number or a flag is whole in every row.
    let mut first_fraction = width;
    for numbers in rows.map(|row| row.numbers().unwrap_or_default()) {
        places.retain(|&place| {
            matches!(numbers.get(place..place + 2), Some(&[diameter, density]) if diameter > 0.0 && diameter <= longest && density > 0.0)
        });
        let fraction = (start..numbers.len()).find(|&column| numbers[column].fract() != 0.0);
        first_fraction = first_fraction.min(fraction.unwrap_or(width));
    }
    if places.len() > 1 && places[0] <= first_fraction {
        places.retain(|&place| place <= first_fraction);
    }
    let with_sphere_at = |place: usize| {
        let mut names = names.clone();
        names.splice(place..place + 2, split("diameter density"));
        names
    };
    require!(
        places.len() < 2,
        format!("line {}: under atom_style hybrid the diameters may stand in more than one column", section.place),
        message!(
            "give ",
            Key("columns").set_to(with_sphere_at(places[0]).join(",").to_string()),
            " or ",
            Key("columns").set_to(with_sphere_at(places[1]).join(",").to_string())
        )
    );
    match places.first() {
        Some(&place) => Ok(with_sphere_at(place)),
        None if options.gives_sizes() => Ok(names),
        None => Err(without_diameters(section, "hybrid")),
    }
}
