//! Tells the formats apart: on reading by content, on writing by extension.

use std::io::{BufRead, BufReader, Cursor};
use std::path::Path;

use super::draft::{Draft, ReadOptions};
use super::{atomic, gsd, lammps, mat, npz, table, text, vtk, xyz};
use crate::error::{Error, Result, bad_input, require};
use crate::model::contact::{DEFAULT_STIFFNESS, Law, Model};
use crate::model::network::Network;
use crate::model::record::Record;

/// For the formats that are read whole.
const LARGEST_FILE: u64 = 4 << 30;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Mat,
    Table(char),
    LammpsData,
    LammpsDump,
    Xyz,
    Npz,
    Gsd,
    Vtk,
}

fn by_extension(path: &Path) -> Option<Format> {
    Some(match super::extension(path).as_str() {
        "mat" => Format::Mat,
        "csv" => Format::Table(','),
        "tsv" => Format::Table('\t'),
        "txt" | "dat" => Format::Table(' '),
        "data" | "lmp" => Format::LammpsData,
        "dump" | "lammpstrj" => Format::LammpsDump,
        "xyz" | "extxyz" => Format::Xyz,
        "npz" => Format::Npz,
        "gsd" => Format::Gsd,
        "vtk" => Format::Vtk,
        _ => return None,
    })
}

pub(crate) fn read(path: &Path, options: &ReadOptions) -> Result<Draft> {
    let mut file = BufReader::new(text::open(path)?);
    let start = file.fill_buf().map_err(Error::io("read", path))?;
    let (is_mat, is_npz) = (start.starts_with(b"MATLAB "), start.starts_with(npz::MAGIC));
    // These two may hold gigabytes of other arrays, which are skipped unread. A pipe cannot skip.
    let draft = if is_mat && path.is_file() {
        mat::read(file)
    } else if is_npz && path.is_file() {
        npz::read(file)
    } else {
        parse(text::read_limited(file, path, LARGEST_FILE)?, by_extension(path), options)
    };
    draft.map_err(|error| error.in_file(path))
}

fn parse(bytes: Vec<u8>, named: Option<Format>, options: &ReadOptions) -> Result<Draft> {
    require!(!bytes.is_empty(), "the file is empty");
    require!(!bytes.starts_with(b"\x1f\x8b"), "the file is compressed; unpack it with gunzip");
    require!(!bytes.starts_with(b"# vtk"), "VTK is only written, for viewing; read the file that this was made from");
    if bytes.starts_with(gsd::MAGIC) || named == Some(Format::Gsd) {
        return gsd::read(&bytes, options);
    } else if bytes.starts_with(npz::MAGIC) || named == Some(Format::Npz) {
        return npz::read(Cursor::new(bytes));
    } else if bytes.starts_with(b"MATLAB ") || named == Some(Format::Mat) {
        return mat::read(Cursor::new(bytes));
    }
    let text = text::decode(bytes);
    require!(!text.contains('\0'), "the file is neither text nor .mat, NPZ or GSD; convert it to one of these");
    let by_content = [
        (Format::LammpsDump, lammps::dump::recognises as fn(&str) -> bool),
        (Format::LammpsData, lammps::data::recognises),
        (Format::Xyz, xyz::recognises),
    ];
    match by_content.into_iter().find(|(_, recognises)| recognises(&text)).map(|(format, _)| format).or(named) {
        Some(Format::LammpsDump) => lammps::dump::read(&text, options),
        Some(Format::LammpsData) => lammps::data::read(&text),
        Some(Format::Xyz) => xyz::read(&text, options),
        _ => table::read(&text, options),
    }
}

fn output_format(path: &Path) -> Result<Format> {
    by_extension(path).ok_or_else(|| {
        bad_input!("the extension names no format; use .mat, .csv, .tsv, .txt, .data, .dump, .xyz, .npz, .gsd or .vtk")
            .in_file(path)
    })
}

/// For a check before a long run: whether the extension names a format, and one with room for so large a packing.
pub(crate) fn require_format_holds(path: &Path, grains: usize, dim: usize, springs: usize) -> Result<()> {
    if output_format(path)? == Format::Mat { mat::require_holds(grains, dim, springs) } else { Ok(()) }
}

/// The settings that made a result of `pack`, without reading its arrays.
pub(crate) fn stored_config(path: &Path) -> Result<String> {
    if output_format(path)? == Format::Npz {
        Ok(npz::stored_provenance(path)?.config)
    } else {
        mat::stored_config(path)
    }
}

/// Likewise its packing fraction and its steps.
pub(crate) fn stored_figures(path: &Path) -> Result<[Option<f64>; 2]> {
    if output_format(path)? == Format::Npz {
        return npz::stored_provenance(path).map(|stored| [Some(stored.packing_fraction), Some(stored.steps as f64)]);
    }
    mat::stored_scalars(path, ["scalPackingFractionFull", "scalSteps"])
}

/// Returns a warning for each thing that the format cannot hold.
pub(crate) fn write(path: &Path, record: &Record) -> Result<Vec<String>> {
    let (format, packing) = (output_format(path)?, &record.packing);
    require_format_holds(path, packing.len(), packing.space.dim, packing.springs.len())?;
    match format {
        Format::Mat => mat::write(path, record),
        Format::Table(separator) => atomic::write(path, |out| table::write(out, record, separator)),
        Format::LammpsData => atomic::write(path, |out| lammps::data::write(out, record)),
        Format::LammpsDump => {
            let network = Network::of(packing)?;
            atomic::write(path, |out| lammps::dump::write(out, &network, record.origin.steps))
        }
        Format::Xyz => atomic::write(path, |out| xyz::write(out, record)),
        Format::Npz => atomic::write(path, |out| npz::write(out, record)),
        Format::Gsd => atomic::write(path, |out| gsd::write(out, record)),
        Format::Vtk => {
            let network = Network::of(packing)?;
            atomic::write(path, |out| vtk::write(out, &network))
        }
    }?;
    let losses = [
        (
            !packing.springs.is_empty() && !matches!(format, Format::Mat | Format::Npz | Format::Vtk),
            "cannot hold the tangential springs, so its forces will not balance; .mat and .npz keep them",
        ),
        (
            format == Format::Gsd,
            "gives other programs f32 coordinates, too coarse for small overlaps; the f64 ones are in its log",
        ),
        (
            format == Format::LammpsDump
                && (packing.model != Model::new(Law::Hooke, DEFAULT_STIFFNESS) || record.mass_of(1.0) != 1.0),
            "cannot hold the contact model or the masses; give `law`, `stiffness`, `friction` and `mass` when you read it",
        ),
    ];
    Ok(losses.iter().filter(|(lost, _)| *lost).map(|(_, loss)| format!("{} {loss}", path.display())).collect())
}
