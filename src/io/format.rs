//! Tells the formats apart: on reading by content, on writing by extension.

use std::io::{BufRead, BufReader, Cursor};
use std::path::Path;

use super::draft::Draft;
use super::gzip::{self, Unpacked};
use super::text::{self, Text};
use super::{ReadOptions, atomic, gsd, lammps, mat, mercury, npz, table, torquato, unread, vtk, xyz, xyzd};
use crate::error::{Error, Result, bad_input, require};
use crate::message::{Key, Message, message};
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

pub(super) fn extension_within_gzip(path: &Path) -> String {
    super::extension(&if gzip::is_named_in(path) { path.with_extension("") } else { path.to_owned() })
}

fn by_extension(path: &Path) -> Option<Format> {
    Some(match extension_within_gzip(path).as_str() {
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
    let is_mat = start.starts_with(b"MATLAB ");
    let is_npz = start.starts_with(npz::MAGIC);
    // These archives may hold gigabytes of other arrays, which are skipped unread. A pipe cannot skip.
    let draft = if start.starts_with(mat::HDF5_START) && path.is_file() {
        require_no_text_options(options).and_then(|()| mat::read_hdf5(hdf5_pure::File::open_streaming(path), options))
    } else if is_mat && path.is_file() {
        require_no_text_options(options).and_then(|()| mat::read(file, options))
    } else if is_npz && path.is_file() {
        require_no_text_options(options).and_then(|()| npz::read(file, options))
    } else {
        unpack_and_parse(text::read_limited(file, path, LARGEST_FILE)?, path, options)
    };
    draft.map_err(|error| error.in_file(path))
}

fn require_no_text_options(options: &ReadOptions) -> Result<()> {
    require!(
        options.columns.is_none() && options.skip_rows == 0,
        "the file is not text, so it has no rows or columns to choose",
        message!("leave out ", Key("columns"), " and ", Key("skip_rows"))
    );
    Ok(())
}

fn unpack_and_parse(bytes: Vec<u8>, path: &Path, options: &ReadOptions) -> Result<Draft> {
    let Unpacked { bytes, was_compressed, is_cut_short } = gzip::unpack(bytes, LARGEST_FILE)?;
    let parsed = parse(bytes, path, options);
    // Only the frames of a trajectory state their length, and so show whether they are whole.
    let has_whole_frame = parsed.as_ref().is_ok_and(|draft| draft.frame.is_some() && draft.format != table::FORMAT);
    require!(!is_cut_short || has_whole_frame, gzip::CUT_SHORT.to_string(), "copy it again");
    let mut draft = parsed?;
    if was_compressed {
        draft.format += ", gzip";
    }
    if is_cut_short {
        draft.warnings.push(format!("{}, so later frames may be missing", gzip::CUT_SHORT).into());
    }
    Ok(draft)
}

fn parse(bytes: Vec<u8>, path: &Path, options: &ReadOptions) -> Result<Draft> {
    require!(!bytes.is_empty(), "the file is empty");
    unread::refuse_known(&bytes)?;
    let named = by_extension(path);
    let as_binary = require_no_text_options(options);
    if bytes.starts_with(gsd::MAGIC) || named == Some(Format::Gsd) {
        return as_binary.and_then(|()| gsd::read(&bytes, options));
    } else if bytes.starts_with(npz::MAGIC) || named == Some(Format::Npz) {
        return as_binary.and_then(|()| npz::read(Cursor::new(bytes), options));
    } else if bytes.starts_with(mat::HDF5_START) {
        return as_binary.and_then(|()| mat::read_hdf5(hdf5_pure::File::from_bytes(bytes), options));
    } else if bytes.starts_with(b"MATLAB ") || named == Some(Format::Mat) {
        return as_binary.and_then(|()| mat::read(Cursor::new(bytes), options));
    } else if extension_within_gzip(path) == "xyzd" && bytes.iter().any(|&byte| byte < b'\t') {
        return as_binary.and_then(|()| xyzd::read(&bytes, path));
    }
    let content = text::decode(bytes);
    require!(
        !content.contains('\0'),
        "the file is neither text nor .mat, NPZ or GSD",
        "convert it to one of these, and text to UTF-8"
    );
    let text = Text::new(&content).after(options.skip_rows);
    require!(
        options.skip_rows == 0 || !text.content.is_empty(),
        message!(Key("skip_rows"), " skips the whole file"),
        "give fewer"
    );
    unread::refuse_known_text(text)?;
    let read = if lammps::dump::recognises(text) {
        lammps::dump::read
    } else if lammps::data::recognises(text, named == Some(Format::LammpsData)) {
        lammps::data::read
    } else if torquato::recognises(text) {
        torquato::read
    } else if xyz::recognises(text, named == Some(Format::Xyz)) {
        xyz::read
    } else if mercury::recognises(text) {
        mercury::read
    } else {
        table::read
    };
    read(text, options)
}

fn output_format(path: &Path) -> Result<Format> {
    by_extension(path).ok_or_else(|| {
        bad_input!(
            "the extension names no format",
            "use .mat, .csv, .tsv, .txt, .data, .dump, .xyz, .npz, .gsd or .vtk"
        )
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
pub(crate) fn write(path: &Path, record: &Record) -> Result<Vec<Message>> {
    let format = output_format(path)?;
    let packing = &record.packing;
    require_format_holds(path, packing.len(), packing.space.dim, packing.springs.len())?;
    let masses = || (!record.has_unit_masses()).then(|| record.grain_masses().collect::<Vec<f64>>());
    match format {
        Format::Mat => mat::write(path, record),
        Format::Table(separator) => atomic::write(path, |out| table::write(out, record, separator)),
        Format::LammpsData => atomic::write(path, |out| lammps::data::write(out, record)),
        Format::LammpsDump => {
            let network = Network::of(packing)?;
            atomic::write(path, |out| {
                lammps::dump::write(out, &network, (masses().as_deref(), &record.types_from_one()), record.origin.steps)
            })
        }
        Format::Xyz => atomic::write(path, |out| xyz::write(out, record)),
        Format::Npz => atomic::write(path, |out| npz::write(out, record)),
        Format::Gsd => atomic::write(path, |out| gsd::write(out, record)),
        Format::Vtk => {
            let network = Network::of(packing)?;
            atomic::write(path, |out| vtk::write(out, &network, masses(), &record.types))
        }
    }?;
    let losses = [
        (
            !packing.springs.is_empty() && !matches!(format, Format::Mat | Format::Npz | Format::Vtk),
            Message::from(
                "cannot hold the tangential springs, so its forces will not balance; .mat and .npz keep them",
            ),
        ),
        (
            packing.makeup.materials.is_some() && !matches!(format, Format::Mat | Format::Npz),
            Message::from("holds each grain's type, but not the constants of its material; .mat and .npz keep them"),
        ),
        (
            record.movement.is_some() && !matches!(format, Format::Mat | Format::Npz),
            Message::from("does not get the velocities; .mat and .npz keep them"),
        ),
        (
            matches!(format, Format::LammpsDump | Format::Vtk)
                && (packing.gravity() > 0.0 || packing.space.tube_diameter().is_some()),
            Message::from("cannot hold gravity or a tube; .mat and .npz keep them"),
        ),
        (
            format == Format::LammpsData && record.lacks_masses(),
            message!("needs densities, and gets those of a mass of 1 for each grain; give ", Key("density")),
        ),
        (
            format == Format::Gsd,
            Message::from(
                "gives other programs f32 coordinates, too coarse for small overlaps; the f64 ones are in its log",
            ),
        ),
        (
            format == Format::LammpsDump && packing.model != Model::new(Law::Hooke, DEFAULT_STIFFNESS),
            message!(
                "cannot hold the contact model; give ",
                Key("law"),
                ", ",
                Key("stiffness"),
                " and ",
                Key("friction"),
                " when you read it"
            ),
        ),
    ];
    Ok(losses
        .iter()
        .filter(|(lost, _)| *lost)
        .map(|(_, loss)| message!(format!("{} ", path.display()), loss))
        .collect())
}
