//! Loads and saves packings in every format, and says what looks wrong with a file.

use std::path::Path;

use crate::analysis::balance::largest_norm;
use crate::error::Result;
use crate::io::{self, ReadOptions};
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::model::space::{AXIS_NAMES, Vector};

/// Coordinates this coarse, against the mean overlap, get a warning.
const COARSE: f64 = 1e-4;
/// Walls are suggested if they shrink the largest net force to this share.
const FAR_BETTER: f64 = 1e-2;

/// What [`load`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The packing, and what the file says about it.
    pub record: Record,
    /// Doubts that the user should see, such as too few digits or a likely wall.
    pub warnings: Vec<String>,
}

/// Reads a packing from `.mat`, a table, LAMMPS data or dump, extended XYZ, NPZ or GSD, told apart by content.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("grains.csv");
/// std::fs::write(&path, "x;y;Diameter\n1,0;1,0;1\n1,9;1,0;1\n").unwrap();
/// let mut options = grainpack::ReadOptions::default();
/// options.sides = Some(vec![10.0, 10.0]);
/// assert_eq!(grainpack::load(&path, &options)?.record.packing.radii(), [0.5, 0.5]);
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Loaded> {
    let path = path.as_ref();
    let mut draft = io::read(path, options)?;
    let record = draft.complete(options).map_err(|error| error.in_file(path))?;
    let boundary_unknown = draft.walls.is_none() && options.walls.is_none();
    let (mut warnings, resolution) = (draft.warnings, draft.resolution);
    if boundary_unknown || resolution.is_some() {
        let network = Network::of(&record.packing).map_err(|error| error.in_file(path))?;
        warnings.extend(resolution.and_then(|resolution| too_few_digits(&network, resolution)));
        if boundary_unknown {
            warnings.extend(likely_walls(&network)?);
        }
    }
    let warnings = warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
    Ok(Loaded { record, warnings })
}

/// Writes a packing, whole or not at all, in the format of the extension: `mat`, `csv`, `tsv`, `txt`, `data`, `dump`,
/// `xyz`, `npz`, `gsd` or `vtk`. Returns a warning for each thing that the format cannot hold.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// assert!(grainpack::save(folder.join("packing.npz"), &record)?.is_empty());
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn save(path: impl AsRef<Path>, record: &Record) -> Result<Vec<String>> {
    io::write(path.as_ref(), record)
}

fn too_few_digits(network: &Network, resolution: f64) -> Option<String> {
    let overlap = network.mean_overlap();
    (overlap > 0.0 && resolution > COARSE * overlap).then(|| {
        format!(
            "the coordinates have too few digits: they are good to {resolution:.0e}, and the mean overlap is {overlap:.1e}, so \
             contacts and forces are rough; save all 17 (in LAMMPS, `dump_modify ID format float %.17g`), or `relax` it"
        )
    })
}

fn likely_walls(periodic: &Network) -> Result<Option<String>> {
    let packing = periodic.packing;
    let forces = periodic.net_normal_forces();
    let worst = largest_norm(&forces);
    // No boundary could mend the balance of a grain deep inside.
    let diameter = packing.largest_diameter();
    let inside = |position: &Vector| {
        (0..).zip(packing.space.sides()).all(|(axis, side)| (diameter..side - diameter).contains(&position[axis]))
    };
    let balanced = worst <= 1e-4 * periodic.mean_force();
    if balanced
        || packing
            .positions
            .iter()
            .zip(&forces)
            .any(|(position, force)| inside(position) && force.norm() > FAR_BETTER * worst)
    {
        return Ok(None);
    }
    for axes in
        [0b001, 0b010, 0b100, 0b011, 0b101, 0b110, 0b111].into_iter().filter(|axes| axes >> packing.space.dim == 0)
    {
        let mut walled = Packing { springs: Vec::new(), ..packing.clone() };
        walled.space = packing.space.with_periodic_axes(std::array::from_fn(|axis| axes >> axis & 1 == 0));
        let network = Network::of(&walled)?;
        let largest = largest_norm(&network.net_normal_forces());
        if !network.walls.is_empty() && largest < FAR_BETTER * worst {
            let names: Vec<String> = walled.space.wall_axes().map(|axis| AXIS_NAMES[axis].to_string()).collect();
            return Ok(Some(format!(
                "the file does not state its boundary and is read as periodic, but walls balance it far better (residual {:.1e} \
                 against {:.1e}); give `walls = {}`",
                largest / network.mean_force(),
                worst / periodic.mean_force(),
                names.join(",")
            )));
        }
    }
    Ok(None)
}
