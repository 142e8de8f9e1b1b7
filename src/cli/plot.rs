//! `grainpack plot`.

use std::path::PathBuf;

use clap::Args;
use grainpack::internal::{Chart, Colouring, Figure, Kind, PictureOptions, TableOptions};

use super::input::Input;
use super::progress::warn;
use super::report::{Failure, Report};

#[derive(Args)]
#[command(mut_arg("file", |file| file.help("A packing, a run's _thermo.csv, or a sweep's table")))]
pub struct Plot {
    /// The picture, as .png or .svg
    #[arg(short, long)]
    out: PathBuf,
    /// The width of a PNG in pixels [default: about 1500]
    #[arg(long)]
    width: Option<u32>,
    /// The line above the picture
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    picture: PictureFlags,
    #[command(flatten)]
    table: TableFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Of a packing")]
#[group(conflicts_with = "x")]
struct PictureFlags {
    /// packing, chains, mode, dos or normals [default: packing, or mode with --mode]
    #[arg(long)]
    kind: Option<Kind>,
    /// Colour the grains by size, coordination or pressure
    #[arg(long, alias = "colour", default_value = "size")]
    color: Colouring,
    /// Cut a 3D packing at this z [default: a shaded view; for chains and modes, the middle]
    #[arg(long, value_name = "Z", allow_hyphen_values = true)]
    slice: Option<f64>,
    /// The mode to draw; 1 is the lowest above zero
    #[arg(long, value_name = "PLACE")]
    mode: Option<usize>,
    /// Draw the non-affine displacements since this earlier state
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Leave the prestress out of the modes
    #[arg(long)]
    unstressed: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Of a table")]
struct TableFlags {
    /// The column along x
    #[arg(short, long, value_name = "COLUMN", requires = "y")]
    x: Option<String>,
    /// The column along y, with error bars over the seeds
    #[arg(short, long, value_name = "COLUMN", requires = "x")]
    y: Option<String>,
    /// One curve for each value of these columns [default: a sweep's other settings that vary]
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', requires = "x")]
    by: Option<Vec<String>>,
    /// A logarithmic x-axis
    #[arg(long, requires = "x")]
    log_x: bool,
    /// A logarithmic y-axis
    #[arg(long, requires = "x")]
    log_y: bool,
}

impl Plot {
    pub fn run(self) -> Result<Report, Failure> {
        Figure::prepare(&self.out)?;
        let (TableFlags { x, y, by, log_x, log_y }, title) = (self.table, self.title);
        let save = |figure: Figure| {
            figure.save(&self.out, self.width)?;
            Ok(Report::default().with("file", self.out.to_string_lossy()))
        };
        if x.is_none() && !Chart::suits(&self.input.file) {
            let PictureFlags { kind, color, slice, mode, from, unstressed } = self.picture;
            let options = PictureOptions { kind, color, slice, mode, unstressed, title };
            return self.input.read_for(|record| {
                save(match from {
                    Some(file) => Figure::of_change(&self.input.of_file(&file).load()?.record, &record, &options)?,
                    None => Figure::of_packing(&record, &options)?,
                })
            });
        }
        if self.input.has_flags() {
            let refusal = "a table is drawn as it stands; leave out the flags that describe a packing";
            return Err(grainpack::Error::Input(refusal.into()).into());
        }
        let options = TableOptions { columns: x.zip(y).map(Into::into), by, log: [log_x, log_y], title };
        let charts = Chart::of_table(&self.input.file, &options)?;
        match charts.iter().map(Chart::hidden_points).sum() {
            0 => {}
            hidden => warn(&format!("{hidden} points have no value, or none that a logarithmic axis can show")),
        }
        save(Figure::of_charts(&charts)?)
    }
}
