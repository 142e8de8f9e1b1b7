//! The header of a data file.

use super::general_triclinic;
use crate::error::{Result, bad_input};
use crate::io::draft::Bounds;
use crate::io::text::TextLine;

/// What stands above the rows of the atoms.
pub(super) struct Preamble<'a> {
    pub count: usize,
    pub bounds: Bounds,
    pub tilt: [f64; 3],
    /// What the header counts of grains that are no spheres.
    pub other_shapes: Option<&'a str>,
    pub has_bonds: bool,
    pub has_masses_by_type: bool,
    /// The line `Atoms`.
    pub section: TextLine<'a>,
}

pub(super) fn preamble<'a>(lines: &mut impl Iterator<Item = TextLine<'a>>) -> Result<Preamble<'a>> {
    let mut count = None;
    let mut tilt = [0.0; 3];
    let mut bounds = [None, None, Some([-0.5, 0.5])];
    let mut other_shapes = None;
    let mut has_bonds = false;
    let mut has_masses_by_type = false;
    let section = loop {
        let line =
            lines.next().ok_or_else(|| bad_input!("the file has no Atoms section", "it may have been cut short"))?;
        match line.words()[..] {
            [atoms, "atoms"] => count = Some(line.count(atoms)?),
            [low, high, name @ ("xlo" | "ylo" | "zlo"), _] => {
                bounds[usize::from(name.as_bytes()[0] - b'x')] = Some([line.number(low)?, line.number(high)?]);
            }
            [xy, xz, yz, "xy", "xz", "yz"] => {
                tilt = [line.number(xy)?, line.number(xz)?, line.number(yz)?];
            }
            [.., "yz"] => {
                return Err(bad_input!(
                    format!("line {}: expected three tilts before `xy xz yz`", line.place),
                    "mend it"
                ));
            }
            [.., "avec" | "bvec" | "cvec"] => return Err(general_triclinic(line.place)),
            [number, shapes @ ("ellipsoids" | "bodies" | "lines" | "triangles")] if number != "0" => {
                other_shapes = Some(shapes);
            }
            ["Atoms"] => break line,
            ["Masses"] => has_masses_by_type = true,
            [_, "bonds" | "angles"] => has_bonds = true,
            _ => {}
        }
    };
    let count = count.ok_or_else(|| bad_input!("the header has no line `N atoms`", "add it"))?;
    let [Some(x), Some(y), Some(z)] = bounds else {
        return Err(bad_input!("the header lacks `xlo xhi` or `ylo yhi`", "add it"));
    };
    Ok(Preamble { count, bounds: [x, y, z], tilt, other_shapes, has_bonds, has_masses_by_type, section })
}
