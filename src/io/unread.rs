//! Names the files that users bring but grainpack does not read, each with a way forward.

use super::text::Text;
use crate::error::{Result, bad_input, require};

const AS_TABLE: &str = "save the centres and radii as a table";
const UNPACK: &str = "unpack it, or compress it with gzip instead";
const AS_TEXT_DUMP: &str = "write a text dump with `dump ID all custom N FILE id x y z radius mass`";
const FROM_PARAVIEW: &str = "read the file that it was made from, or save it from ParaView as .csv";

/// What a file has at a place, what it then is, and the way forward.
const SIGNATURES: [(usize, &[u8], &str, &str); 15] = [
    (0, b"# vtk", "VTK, which is only written, for viewing", FROM_PARAVIEW),
    (0, b"<VTKFile", "VTK's XML", FROM_PARAVIEW),
    (0, b"<?xml", "XML", AS_TABLE),
    (0, b"\x89HDF", "HDF5", AS_TABLE),
    (0, b"CDF\x02", "NetCDF", AS_TABLE),
    (0, b"\x93NUMPY", "a lone NumPy array", "save `positions` and `radii` together with numpy.savez"),
    (0, b"\xd0\xcf\x11\xe0", "a spreadsheet's workbook", "save the sheet as .csv"),
    (0, b"BZh91AY", "compressed with bzip2", UNPACK),
    (0, b"\xfd7zXZ", "compressed with xz", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK),
    (0, b"LammpS RestartT", "a restart file of LAMMPS", "convert it with `lmp -restart2data FILE out.data`"),
    (8, b"DUMPCUSTOM", "a binary dump of LAMMPS", AS_TEXT_DUMP),
    (8, b"DUMPATOM", "a binary dump of LAMMPS", AS_TEXT_DUMP),
    (0, b"---\ncreator: LAMMPS", "a YAML dump of LAMMPS", AS_TEXT_DUMP),
    (0, b"grainpack checkpoint", "a checkpoint", "repeat the command that left it, and read the result"),
];

pub(super) fn refuse_known(bytes: &[u8]) -> Result<()> {
    match SIGNATURES
        .iter()
        .find(|(place, signature, ..)| bytes.get(*place..).is_some_and(|at| at.starts_with(signature)))
    {
        Some((.., kind, way)) => Err(bad_input!("the file is {kind}", "{way}")),
        None => Ok(()),
    }
}

pub(super) fn refuse_known_text(text: Text) -> Result<()> {
    const SEARCHED_LINES: usize = 100;
    let is_kratos = text.lines().take(SEARCHED_LINES).any(|line| line.words().starts_with(&["Begin", "Nodes"]));
    require!(!is_kratos, "the file is a model part of Kratos", "{AS_TABLE}");
    Ok(())
}
