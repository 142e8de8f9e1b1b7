//! The `.xyzd` of the program packing-generation: x, y, z and the diameter of each sphere, as little-endian f64.

use super::binary::Storage;
use super::draft::Draft;
use crate::error::{Result, require};

pub(super) fn read(bytes: &[u8]) -> Result<Draft> {
    require!(
        bytes.len().is_multiple_of(size_of::<[f64; 4]>()),
        "the file does not hold four f64 numbers for each sphere; it may have been cut short, so copy it again"
    );
    let numbers = Storage::F64.decode(bytes, false);
    let (positions, radii) =
        numbers.as_chunks().0.iter().map(|&[x, y, z, diameter]| ([x, y, z], diameter / 2.0)).unzip();
    Ok(Draft { positions, radii, arrays: "the spheres".into(), ..Draft::of_format("xyzd") })
}
