//! The one writer of tables.

use std::io::Write;
use std::path::Path;

use super::atomic;
use crate::error::Result;
use crate::support::number::Number;

/// Quotes cells where needed, and keeps a spreadsheet from running any text as a formula.
pub(crate) fn write_rows<Row: IntoIterator<Item: AsRef<str>>>(
    out: impl Write,
    separator: u8,
    rows: impl IntoIterator<Item = Row>,
) -> std::io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    for row in rows {
        for cell in row {
            let cell = cell.as_ref();
            let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err();
            if is_formula { writer.write_field(format!("'{cell}")) } else { writer.write_field(cell) }?;
        }
        writer.write_record(None::<&str>)?;
    }
    writer.flush()
}

/// Saves rows under a header.
pub fn save(path: &Path, header: &[impl AsRef<str>], rows: impl Iterator<Item = Vec<String>>) -> Result<()> {
    let header: Vec<String> = header.iter().map(|name| name.as_ref().to_owned()).collect();
    atomic::write(path, |out| write_rows(out, b',', [header].into_iter().chain(rows)))
}

/// Saves columns of numbers, each with its name.
pub(crate) fn save_columns(path: &Path, columns: &[(&str, &[f64])]) -> Result<()> {
    let (names, columns): (Vec<&str>, Vec<&[f64]>) = columns.iter().copied().unzip();
    let length = columns.iter().map(|column| column.len()).min().unwrap_or(0);
    save(path, &names, (0..length).map(|row| columns.iter().map(|column| Number(column[row]).to_string()).collect()))
}
