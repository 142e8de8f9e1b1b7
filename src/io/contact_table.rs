//! The contact CSV of the `dirt_contact_analysis` crate, and histograms as CSV.

use std::io::Write;
use std::path::Path;

use super::atomic;
use super::text::Number;
use crate::analysis::contacts::Contact;
use crate::analysis::distributions::Histogram;
use crate::error::Result;

/// Saves contacts as CSV, under the header `i_tag,j_tag,overlap,cx,cy,cz,nx,ny,nz`, with every digit.
///
/// `with_forces` adds the columns `fn,ftx,fty,ftz`: the size of the normal force, and the tangential force on i.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// grainpack::save_contacts(folder.join("contacts.csv"), &grainpack::contacts(&record.packing)?, true)?;
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn save_contacts(path: impl AsRef<Path>, contacts: &[Contact], with_forces: bool) -> Result<()> {
    atomic::write(path.as_ref(), |out| {
        writeln!(out, "i_tag,j_tag,overlap,cx,cy,cz,nx,ny,nz{}", if with_forces { ",fn,ftx,fty,ftz" } else { "" })?;
        for contact in contacts {
            write!(out, "{},{}", contact.first, contact.second)?;
            let geometry = [contact.overlap].into_iter().chain(contact.point).chain(contact.normal);
            let forces = [contact.normal_force].into_iter().chain(contact.tangential_force).filter(|_| with_forces);
            // Rust's plain form, without exponents, is dirt's. Adding 0 turns −0 into 0.
            geometry.chain(forces).try_for_each(|value| write!(out, ",{}", value + 0.0))?;
            writeln!(out)?;
        }
        Ok(())
    })
}

impl Histogram {
    /// Saves the centres and values of the bins as CSV, under a header of [`names`](Self::names).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_columns(path.as_ref(), &self.names.join(","), &[&self.centres, &self.values])
    }
}

pub(crate) fn save_columns(path: &Path, header: &str, columns: &[&[f64]]) -> Result<()> {
    let row = |row: usize| columns.iter().map(|column| Number(column[row]).to_string()).collect::<Vec<_>>().join(",");
    let rows = columns.iter().map(|column| column.len()).min().unwrap_or(0);
    atomic::write(path, |out| {
        [header.to_owned()].into_iter().chain((0..rows).map(row)).try_for_each(|line| writeln!(out, "{line}"))
    })
}
