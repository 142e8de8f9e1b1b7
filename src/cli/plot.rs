//! `grainpack plot`.

use std::path::PathBuf;

use clap::Args;
use grainpack::internal::{GrainTable, is_plain_table};
use grainpack::{Axes, Colouring, Error, Figure, PictureKind, PictureOptions, ProfileAxis, TableOptions};

use super::batch::{Batch, for_one_packing};
use super::flags::{apply, pair};
use super::input::Input;
use super::progress::{Monitor, warn};
use super::report::{Failure, Report};

#[derive(Args)]
#[command(mut_arg("file", |file| file.help("A packing, a run's _thermo.csv, or the table of a sweep, a deformation, waves or a distribution")))]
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
    /// Also write every plotted series to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    data: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    batch: Batch,
    #[command(flatten)]
    picture: PictureFlags,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    axes: AxisFlags,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Of a packing")]
#[group(conflicts_with_all = ["x", "by"])]
struct PictureFlags {
    /// packing, chains, mode, dos, normals, grading, pair_correlation, force_distribution, gaps, structure_factor, profile, voronoi, bond_order or voxels [default: packing, or mode with --mode]
    #[arg(long)]
    kind: Option<PictureKind>,
    /// Colour the grains by size, coordination or pressure
    #[arg(long, default_value = "size")]
    color: Colouring,
    /// A table with a row for each grain, to colour the grains or draw arrows by
    #[arg(long, value_name = "FILE")]
    per_grain: Option<PathBuf>,
    /// Its column for the colours, by name, or by number if it has no header [default: its only one]
    #[arg(long, value_name = "COLUMN", requires = "per_grain")]
    color_by: Option<String>,
    /// Its two columns for the arrows
    #[arg(long, value_name = "X,Y", value_parser = pair::<String>, requires = "per_grain")]
    arrows: Option<[String; 2]>,
    /// The text beside the colour bar [default: the column's name]
    #[arg(long, value_name = "TEXT", requires = "per_grain", allow_hyphen_values = true)]
    color_label: Option<String>,
    /// The ends of the colour bar
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair::<f64>, allow_hyphen_values = true)]
    color_range: Option<[f64; 2]>,
    /// Cut a 3D packing at this z [default: a shaded view; for a mode, its largest move; else the middle]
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
    /// The bins of a distribution [default: 100, or 40 for the forces]
    #[arg(long)]
    bins: Option<usize>,
    /// The largest r of g(r) [default: four mean diameters]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    reach: Option<f64>,
    /// Add g(r) for each pair of types, or of the two sizes of a mixture
    #[arg(long)]
    by_pair: bool,
    /// The end of S(k) [default: 5π over the mean diameter]
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    largest_k: Option<f64>,
    /// The largest gap [default: 0.5]
    #[arg(long, value_name = "H", allow_hyphen_values = true)]
    largest_gap: Option<f64>,
    /// The direction of a profile: x, y, z, or r from a tube's axis
    #[arg(long)]
    axis: Option<ProfileAxis>,
    /// The edge of a voxel [default: a tenth of the mean diameter]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    size: Option<f64>,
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
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    by: Option<Vec<String>>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Axes")]
struct AxisFlags {
    /// The text under the x-axis
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    x_label: Option<String>,
    /// The text beside the y-axis
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    y_label: Option<String>,
    /// The ends of the x-axis, or the part of the box to show
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair::<f64>, allow_hyphen_values = true)]
    x_range: Option<[f64; 2]>,
    /// The same for y
    #[arg(long, value_name = "LOW,HIGH", value_parser = pair::<f64>, allow_hyphen_values = true)]
    y_range: Option<[f64; 2]>,
    /// A logarithmic x-axis, and bins to match
    #[arg(long)]
    log_x: bool,
    /// A logarithmic y-axis
    #[arg(long)]
    log_y: bool,
}

impl Plot {
    pub fn run(self, monitor: &mut Monitor) -> Result<Report, Failure> {
        Figure::prepare(&self.out)?;
        let mut inputs = [&self.picture.per_grain, &self.picture.from].into_iter().flatten().chain([&self.input.file]);
        let outputs = [Some(self.out.clone()), self.data.clone()];
        inputs.try_for_each(|file| self.input.of_file(file).require_spared_by(&outputs))?;
        let finish = |figure: Figure| -> Result<Report, Failure> {
            self.data.iter().try_for_each(|path| figure.save_series(path))?;
            figure.warnings().iter().for_each(warn);
            figure.save(&self.out, self.width)?;
            Ok(Report::default().with("file", self.out.to_string_lossy()))
        };
        let TableFlags { x, y, by } = &self.table;
        if self.batch.is_wanted() {
            if x.is_some() || by.is_some() || self.picture.from.is_some() {
                return Err(for_one_packing("a table's chart, or `--from`,"));
            }
            let (quantity, options) = self.picture_options()?.curve()?;
            let mut rows = self.batch.open(&self.input, &outputs.each_ref())?;
            rows.fill(None, monitor, |record, _| Ok((Report::default().with("n", record.packing.len()), ())))?;
            let Some(pooled) = rows.pool(quantity, &options, monitor)? else { return rows.finish(Report::default()) };
            return rows.finish(finish(Figure::of_measurement(&pooled, self.title.as_deref(), &self.axes())?)?);
        }
        if x.is_none() && by.is_none() && !is_plain_table(&self.input.file) {
            let options = self.picture_options()?;
            return self.input.read_for(|record| {
                finish(match &self.picture.from {
                    Some(file) => Figure::of_change(&self.input.of_file(file).load()?.record, &record, &options)?,
                    None => Figure::of_packing(&record, &options)?,
                })
            });
        }
        if self.input.has_flags() {
            let refusal =
                grainpack::Problem::new("a table is drawn as it stands", "leave out the flags that describe a packing");
            return Err(Error::Input(refusal).into());
        }
        let mut options = TableOptions::default();
        options.columns = x.clone().zip(y.clone()).map(Into::into);
        options.by = by.clone();
        options.title = self.title.clone();
        options.axes = self.axes();
        finish(Figure::of_table(&self.input.file, &options)?)
    }

    fn axes(&self) -> Axes {
        let flags = self.axes.clone();
        let mut axes = Axes::default();
        apply!(flags => axes; x_label, y_label, x_range, y_range);
        axes.log_x = flags.log_x;
        axes.log_y = flags.log_y;
        axes
    }

    fn picture_options(&self) -> grainpack::Result<PictureOptions> {
        let flags = self.picture.clone();
        let mut options = PictureOptions::default();
        apply!(flags => options; kind, color_label, color_range, slice, mode, bins, reach, largest_k, largest_gap, axis, size);
        options.by_pair = flags.by_pair;
        options.color = flags.color;
        options.unstressed = flags.unstressed;
        options.title = self.title.clone();
        options.axes = self.axes();
        let Some(table) = flags.per_grain.as_deref().map(GrainTable::read).transpose()? else { return Ok(options) };
        if let Some([x, y]) = &flags.arrows {
            options.arrows =
                Some(table.column(x)?.into_iter().zip(table.column(y)?).map(|(x, y)| [x, y, 0.0]).collect());
        }
        if flags.color_by.is_some() || flags.arrows.is_none() {
            let name = flags.color_by.as_deref().map_or_else(|| table.only_column(), Ok)?;
            options.values = Some(table.column(name)?);
            options.color_label.get_or_insert(name.to_owned());
        }
        Ok(options)
    }
}
