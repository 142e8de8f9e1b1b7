//! The contact CSV of the `dirt_contact_analysis` crate.

use std::path::Path;

use super::csv;
use crate::analysis::contacts::Contact;
use crate::error::Result;

const GEOMETRY: [&str; 9] = ["i_tag", "j_tag", "overlap", "cx", "cy", "cz", "nx", "ny", "nz"];
const TORQUES: [&str; 3] = ["tx", "ty", "tz"];
const FORCES: [&str; 4] = ["fn", "ftx", "fty", "ftz"];

/// Saves contacts as CSV, under the header `i_tag,j_tag,overlap,cx,cy,cz,nx,ny,nz`, with every digit.
///
/// `with_forces` adds the columns `fn,ftx,fty,ftz`: the size of the normal force, and the tangential force on i. Where
/// contacts resist rolling or twisting, `tx,ty,tz` follow, for the torque on i.
///
/// ```
/// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// grainpack::save_contacts(folder.join("contacts.csv"), &grainpack::contacts(&record.packing)?, true)?;
/// assert!(std::fs::read_to_string(folder.join("contacts.csv")).unwrap().starts_with("i_tag,j_tag,overlap,"));
/// # Ok::<(), grainpack::Error>(())
/// ```
pub fn save_contacts(path: impl AsRef<Path>, contacts: &[Contact], with_forces: bool) -> Result<()> {
    let with_torques = with_forces && contacts.iter().any(|contact| contact.torque != [0.0; 3]);
    let torque_names = TORQUES.into_iter().filter(|_| with_torques);
    let header: Vec<&str> =
        GEOMETRY.into_iter().chain(FORCES.into_iter().filter(|_| with_forces)).chain(torque_names).collect();
    let row = |contact: &Contact| {
        let geometry = [contact.overlap].into_iter().chain(contact.point).chain(contact.normal);
        let forces = [contact.normal_force].into_iter().chain(contact.tangential_force).filter(|_| with_forces);
        // Rust's plain form, without exponents, is dirt's. Adding 0 turns −0 into 0.
        let values = geometry
            .chain(forces)
            .chain(contact.torque.into_iter().filter(|_| with_torques))
            .map(|value| (value + 0.0).to_string());
        [contact.first, contact.second].iter().map(usize::to_string).chain(values).collect()
    };
    csv::save(path.as_ref(), &header, contacts.iter().map(row))
}
