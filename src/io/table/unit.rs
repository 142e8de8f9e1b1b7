//! The unit in the name of a column.

/// Each unit of length, in metres. A µ that was saved in another encoding comes back as some other letter or sign.
const LENGTHS: [(&[&str], f64); 6] = [
    (&["m", "metre", "metres", "meter", "meters"], 1.0),
    (&["cm"], 1e-2),
    (&["mm", "millimetre", "millimetres", "millimeter", "millimeters"], 1e-3),
    (
        &[
            "µm",
            "μm",
            "um",
            "\u{fffd}m",
            "mum",
            "micron",
            "microns",
            "micrometre",
            "micrometres",
            "micrometer",
            "micrometers",
        ],
        1e-6,
    ),
    (&["nm"], 1e-9),
    (&["in", "inch", "inches"], 0.0254),
];
const OTHERS: [&str; 7] = ["px", "pixel", "pixels", "vox", "kg", "g", "s"];

/// The length of a unit in metres.
pub(super) fn metres(unit: &str) -> Option<f64> {
    let unit = unit.trim().trim_end_matches('.').to_lowercase();
    LENGTHS.iter().find(|(names, _)| names.contains(&unit.as_str())).map(|&(_, metres)| metres)
}

/// A name in lower-case letters and digits, and the unit in brackets after it.
pub(super) fn name_and_unit(cell: &str) -> (String, &str) {
    let (name, unit) = cell.split_once(['(', '[']).unwrap_or((cell, ""));
    (simplified(name), unit.trim_matches([')', ']', ' ']))
}

/// The same for a name that ends in a known unit, as `x_mm`, `x/mm` and `x in mm` do.
pub(super) fn name_before_unit(cell: &str) -> Option<(String, &str)> {
    let (name, unit) = cell.trim().rsplit_once(['_', '/', ' ', '.', '-', ','])?;
    let is_known = metres(unit).is_some() || OTHERS.contains(&unit.to_lowercase().as_str());
    is_known.then(|| (simplified(name.trim_end_matches(" in").trim_end_matches("_in")), unit))
}

fn simplified(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The words of a name in lower case, with `%` as one of them.
pub(super) fn words(cell: &str) -> Vec<String> {
    let spaced = cell.to_lowercase().replace('%', " % ");
    let words = spaced.split(|letter: char| !(letter.is_alphanumeric() || matches!(letter, '%' | '\u{fffd}')));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
