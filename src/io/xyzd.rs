//! The `.xyzd` of the program packing-generation: x, y, z and the diameter of each sphere, as little-endian f64.
//!
//! It keeps the diameters that the run started with. The `.nfo` beside it has the box and the porosity that it reached.

use std::path::Path;

use super::binary::Storage;
use super::draft::Draft;
use super::text::read_text;
use crate::error::{Result, bad_input, require};
use crate::model::grain::grain_volume;

const LARGEST_NFO: u64 = 1 << 20;

pub(super) fn read(bytes: &[u8], path: &Path) -> Result<Draft> {
    require!(
        bytes.len().is_multiple_of(size_of::<[f64; 4]>()),
        "the file does not hold four f64 numbers for each sphere",
        "it may have been cut short, so copy it again"
    );
    let numbers = Storage::F64.decode(bytes, false);
    let (positions, radii) =
        numbers.as_chunks().0.iter().map(|&[x, y, z, diameter]| ([x, y, z], diameter / 2.0)).unzip();
    let mut draft = Draft { positions, radii, arrays: "the spheres".into(), ..Draft::of_format("xyzd") };
    let nfo = if super::gzip::is_named_in(path) { path.with_extension("") } else { path.into() }.with_extension("nfo");
    if nfo.is_file() {
        rescale(&mut draft, &read_text(&nfo, LARGEST_NFO)?).map_err(|error| error.in_file(&nfo))?;
    } else {
        draft.warnings.push(
            format!(
                "{} is missing, so the diameters stay as they are; packing-generation leaves them unscaled",
                nfo.display()
            )
            .into(),
        );
    }
    Ok(draft)
}

fn rescale(draft: &mut Draft, nfo: &str) -> Result<()> {
    let numbers = |key: &str| -> Vec<f64> {
        let words = nfo.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap_or_default().split_whitespace();
        words.map_while(|word| word.parse().ok()).collect()
    };
    let (&[count], &[x, y, z], &[porosity]) =
        (&numbers("N:")[..], &numbers("Dimensions:")[..], &numbers("Final Porosity:")[..])
    else {
        return Err(bad_input!("it lacks N, Dimensions or Final Porosity", "copy it again, or remove it"));
    };
    let spheres = draft.radii.len();
    require!(count == spheres as f64, "it is of {count} spheres, not {spheres}", "remove it");
    let volume: f64 = draft.radii.iter().map(|&radius| grain_volume(3, radius)).sum();
    let factor = ((1.0 - porosity) * x * y * z / volume).cbrt();
    draft.radii.iter_mut().for_each(|radius| *radius *= factor);
    draft.sides = [x, y, z].map(Some);
    draft.format += ", scaled by its .nfo";
    Ok(())
}
