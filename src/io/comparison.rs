//! A comparison of two states as CSV.

use std::path::{Path, PathBuf};

use super::replace::{Claim, require_replaceable};
use super::{beside, csv};
use crate::analysis::compare::Comparison;
use crate::error::Result;
use crate::support::number::Number;

impl Comparison {
    /// Saves a row for each grain, and beside that as `<name>_contacts.csv` one for each contact that was made or
    /// broken. Returns both paths.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<[PathBuf; 2]> {
        let paths = [path.as_ref().to_owned(), beside(path.as_ref(), "_contacts.csv")];
        let claims = [Claim::Named, Claim::Kind("i_tag,j_tag,change")];
        require_replaceable(&paths.iter().cloned().zip(claims).collect::<Vec<_>>(), &[], None)?;
        let of_grain = |(grain, moved): (usize, &[f64; 3])| {
            let figures = moved.iter().chain(self.d2min.get(grain)).map(|&value| Number(value + 0.0).to_string());
            let backbone = u8::from(self.backbone.get(grain) == Some(&true));
            [grain.to_string()].into_iter().chain(figures).chain([backbone.to_string()]).collect()
        };
        let header = ["tag", "ux", "uy", "uz", "d2min", "backbone"];
        csv::save(&paths[0], &header, self.nonaffine.iter().enumerate().map(of_grain))?;
        let changes = [("made", &self.contacts_made), ("broken", &self.contacts_broken)].into_iter();
        let rows = changes.flat_map(|(change, pairs)| {
            pairs.iter().map(move |[first, second]| vec![first.to_string(), second.to_string(), change.to_owned()])
        });
        csv::save(&paths[1], &["i_tag", "j_tag", "change"], rows)?;
        Ok(paths)
    }
}
