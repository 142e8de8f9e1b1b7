//! A table with a row for each grain, such as the one that `compare` writes.

use std::path::{Path, PathBuf};

use super::columns::Columns;
use crate::error::{Result, require};
use crate::message::{Key, message};

/// The rows are put in the order of a column with one of these names.
const KEYS: [&str; 3] = ["tag", "id", "grain"];

/// Columns of any meaning. Without a header they are called 1, 2, 3 and so on.
pub struct GrainTable {
    path: PathBuf,
    table: Columns,
    order: Vec<usize>,
}

impl GrainTable {
    /// Reads a table with any of the usual separators.
    pub fn read(path: &Path) -> Result<Self> {
        let table = Columns::read_with_or_without_names(path)?;
        let mut order: Vec<usize> = (0..table.rows.len()).collect();
        if let Some(key) = KEYS.iter().find_map(|name| table.find(name).ok()) {
            let keys = table.numbers(key).map_err(|error| error.in_file(path))?;
            order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
            let is_distinct = order.windows(2).all(|pair| keys[pair[0]] < keys[pair[1]]);
            require!(
                is_distinct,
                format!("{}: each row needs a {} of its own", path.display(), table.names[key]),
                "mend them"
            );
        }
        Ok(Self { path: path.to_owned(), table, order })
    }

    /// The name of the only column, beside any that numbers the grains.
    pub fn only_column(&self) -> Result<&str> {
        let names: Vec<&str> =
            self.table.names.iter().map(String::as_str).filter(|name| !KEYS.contains(name)).collect();
        require!(
            names.len() == 1,
            message!(
                format!("choose among the columns {} with ", names.join(", ")),
                Key("color_by"),
                " or ",
                Key("arrows")
            )
        );
        Ok(names[0])
    }

    /// An empty cell is NaN.
    pub fn column(&self, name: &str) -> Result<Vec<f64>> {
        let values = self.table.find(name).and_then(|column| self.table.numbers(column));
        values
            .map(|values| self.order.iter().map(|&row| values[row]).collect())
            .map_err(|error| error.in_file(&self.path))
    }
}
