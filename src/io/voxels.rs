//! Voxels as NumPy's `.npy`, multi-page TIFF, and VTK's `.vti`, each written as its bands come.

use std::io::{self, Seek, Write};
use std::ops::ControlFlow;
use std::path::Path;

use npyz::WriterBuilder;
use tiff::encoder::colortype::{ColorType, Gray8, Gray32Float};
use tiff::encoder::{TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard, TiffValue};

use super::{atomic, extension};
use crate::error::{Result, require};
use crate::event::Event;
use crate::model::record::Record;
use crate::structure::voxels::{Raster, Voxel, VoxelOptions, Voxels};
use crate::support::number::Number;
use crate::support::tracker::{Tracker, tracked};

/// Plain TIFF counts bytes in 32 bits. Each page also has a directory.
const LARGEST_PLAIN_TIFF: f64 = 4e9;
const BYTES_PER_PAGE: f64 = 256.0;

/// Writes the solid as `.npy`, `.tif` or `.vti`, by the extension. Arrays are indexed by z, y and x.
///
/// ```
/// # let go_on = |_| std::ops::ControlFlow::Continue(());
/// # let record = grainpack::jam(&Default::default(), go_on)?.record;
/// # let folder = tempfile::tempdir().unwrap();
/// let mut options = grainpack::VoxelOptions::default();
/// options.size = 0.1;
/// let voxels = grainpack::save_voxels(folder.path().join("solid.tif"), &record, &options, go_on)?;
/// assert_eq!(voxels.counts.len(), 2);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn save_voxels(
    path: impl AsRef<Path>,
    record: &Record,
    options: &VoxelOptions,
    mut watcher: impl FnMut(Event) -> ControlFlow<()>,
) -> Result<Voxels> {
    let path = path.as_ref();
    let format = extension(path);
    let is_known = ["npy", "tif", "tiff", "vti"].contains(&format.as_str());
    require!(is_known, format!("{}: voxels are saved as .npy, .tif or .vti", path.display()), "give one of these");
    atomic::require_writable(path)?;
    tracked("voxels", None, &mut watcher, |tracker| {
        let mut raster = Raster::new(record, options)?;
        let bytes = raster.bytes(options) + BYTES_PER_PAGE * raster.counts[2] as f64;
        let free = atomic::free_space(path);
        require!(
            bytes <= free,
            format!("the voxels would take {:.3} GB, but the disk has {:.3} GB free", bytes / 1e9, free / 1e9),
            raster.size_that_fits(options, free / bytes)
        );
        raster.warn_of_tilt(tracker);
        let is_big = bytes > LARGEST_PLAIN_TIFF;
        let raster = &mut raster;
        let written = atomic::write(path, |out| match (format.as_str(), options.fraction) {
            ("npy", false) => write_npy::<u8>(out, raster, tracker),
            ("npy", true) => write_npy::<f32>(out, raster, tracker),
            ("vti", false) => write_vti::<u8>(out, "UInt8", raster, tracker),
            ("vti", true) => write_vti::<f32>(out, "Float32", raster, tracker),
            (_, false) if is_big => write_tiff::<Gray8, TiffKindBig>(out, raster, tracker),
            (_, true) if is_big => write_tiff::<Gray32Float, TiffKindBig>(out, raster, tracker),
            (_, false) => write_tiff::<Gray8, TiffKindStandard>(out, raster, tracker),
            (_, true) => write_tiff::<Gray32Float, TiffKindStandard>(out, raster, tracker),
        });
        // A wish to stop ends the writing with an error, which is no fault of the disk.
        tracker.check(0).and(written).map(|()| raster.summary())
    })
}

fn for_each_band<T: Voxel>(
    raster: &mut Raster,
    tracker: &Tracker,
    mut write: impl FnMut(Vec<T>) -> io::Result<()>,
) -> io::Result<()> {
    (0..raster.counts[2])
        .try_for_each(|slice| raster.slice(slice, tracker).try_for_each(|band| write(band.map_err(io::Error::other)?)))
}

fn write_npy<T: Voxel + npyz::AutoSerialize>(
    out: &mut impl Write,
    raster: &mut Raster,
    tracker: &Tracker,
) -> io::Result<()> {
    let shape: Vec<u64> = raster.counts[..raster.dim()].iter().rev().map(|&count| count as u64).collect();
    let mut array = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
    for_each_band(raster, tracker, |band: Vec<T>| array.extend(band))?;
    array.finish()
}

fn write_vti<T: Voxel>(out: &mut impl Write, kind: &str, raster: &mut Raster, tracker: &Tracker) -> io::Result<()> {
    let [x, y, z] = raster.counts;
    let extent = format!("0 {x} 0 {y} 0 {}", if raster.dim() == 2 { 0 } else { z });
    let [dx, dy, dz] = [0, 1, raster.dim() - 1].map(|axis| Number(raster.size[axis]));
    let order = if cfg!(target_endian = "little") { "LittleEndian" } else { "BigEndian" };
    write!(
        out,
        r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{order}" header_type="UInt64">
<ImageData WholeExtent="{extent}" Origin="0 0 0" Spacing="{dx} {dy} {dz}">
<Piece Extent="{extent}">
<CellData Scalars="solid"><DataArray type="{kind}" Name="solid" format="appended" offset="0"/></CellData>
</Piece>
</ImageData>
<AppendedData encoding="raw">
_"#
    )?;
    out.write_all(&((x * y * z * size_of::<T>()) as u64).to_ne_bytes())?;
    for_each_band(raster, tracker, |band: Vec<T>| out.write_all(bytemuck::cast_slice(&band)))?;
    writeln!(out, "\n</AppendedData>\n</VTKFile>")
}

fn write_tiff<Colour: ColorType<Inner: Voxel>, Kind: TiffKind>(
    out: &mut (impl Write + Seek),
    raster: &mut Raster,
    tracker: &Tracker,
) -> io::Result<()>
where
    [Colour::Inner]: TiffValue,
{
    let [width, height, pages] = raster.counts;
    let mut encoder = TiffEncoder::<_, Kind>::new_generic(out).map_err(io::Error::other)?;
    for slice in 0..pages {
        let mut page = encoder.new_image::<Colour>(width as u32, height as u32).map_err(io::Error::other)?;
        page.rows_per_strip(raster.rows_per_band() as u32).map_err(io::Error::other)?;
        for band in raster.slice::<Colour::Inner>(slice, tracker) {
            page.write_strip(&band.map_err(io::Error::other)?).map_err(io::Error::other)?;
        }
        page.finish().map_err(io::Error::other)?;
    }
    Ok(())
}
