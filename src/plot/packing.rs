//! Which picture of a packing the options ask for.

use std::ops::ControlFlow;

use super::grains::Paint;
use super::section::Section;
use super::text::number;
use super::{Axes, Chart, Colouring, Figure, PictureKind as Kind, PictureOptions, grading, normals, solid};
use crate::analysis::compare::{compare, in_order_of};
use crate::error::{Result, bad_input, require};
use crate::message::{Key, message};
use crate::model::packing::Packing;
use crate::model::record::Record;
use crate::structure::{MeasureOptions, Quantity, measure};
use crate::vibration::{VibrationOptions, Vibrations};

impl Kind {
    /// What it charts, if that can be pooled.
    fn curve(self) -> Option<Quantity> {
        match self {
            Self::Dos => Some(Quantity::ModeDistribution),
            Self::PairCorrelation => Some(Quantity::PairCorrelation),
            Self::ForceDistribution => Some(Quantity::ForceDistribution),
            Self::Gaps => Some(Quantity::Gaps),
            Self::StructureFactor => Some(Quantity::StructureFactor),
            Self::Profile => Some(Quantity::Profile),
            _ => None,
        }
    }
}

impl PictureOptions {
    /// The curve that these options ask for.
    #[doc(hidden)]
    pub fn curve(&self) -> Result<(Quantity, MeasureOptions)> {
        let no_curve = || {
            let kinds = " dos, pair_correlation, force_distribution, gaps, structure_factor or profile";
            bad_input!(
                "only a curve can be drawn of several packings",
                message!("draw one, or give as ", Key("kind"), kinds)
            )
        };
        let (kind, quantity) = self.kind.and_then(|kind| Some((kind, kind.curve()?))).ok_or_else(no_curve)?;
        self.require_all_used(kind, 2)?;
        let Self { reach, by_pair, largest_k, largest_gap, axis, unstressed, .. } = *self;
        let bins = self.bins.or((kind == Kind::ForceDistribution).then_some(40));
        let log_bins = self.axes.log_x;
        Ok((
            quantity,
            MeasureOptions { bins, log_bins, reach, by_pair, largest_k, largest_gap, axis, lowest: None, unstressed },
        ))
    }

    fn require_all_used(&self, kind: Kind, dim: usize) -> Result<()> {
        let is_chart = kind == Kind::Grading || kind.curve().is_some();
        let is_solid = kind == Kind::Packing && dim == 3 && self.slice.is_none() && self.arrows.is_none();
        require!(
            !is_solid || self.axes == Axes::default(),
            "a view of spheres has no axes to set",
            message!("give ", Key("slice"))
        );
        for (option, is_idle) in [
            ("color", self.color != Colouring::Size && (kind != Kind::Packing || self.values.is_some())),
            ("values", self.values.is_some() && kind != Kind::Packing),
            ("arrows", self.arrows.is_some() && kind != Kind::Packing),
            ("color_label", self.color_label.is_some() && self.values.is_none()),
            (
                "color_range",
                self.color_range.is_some() && self.values.is_none() && !matches!(kind, Kind::Voronoi | Kind::BondOrder),
            ),
            ("mode", self.mode.is_some() && kind != Kind::Mode),
            ("slice", self.slice.is_some() && (is_chart || kind == Kind::Normals)),
            ("unstressed", self.unstressed && !matches!(kind, Kind::Mode | Kind::Dos)),
            ("bins", self.bins.is_some() && (!is_chart || kind == Kind::Grading)),
            ("reach", self.reach.is_some() && kind != Kind::PairCorrelation),
            ("by_pair", self.by_pair && kind != Kind::PairCorrelation),
            ("largest_k", self.largest_k.is_some() && kind != Kind::StructureFactor),
            ("largest_gap", self.largest_gap.is_some() && kind != Kind::Gaps),
            ("axis", self.axis.is_some() && kind != Kind::Profile),
            ("size", self.size.is_some() && kind != Kind::Voxels),
            ("a logarithmic axis", (self.axes.log_x || self.axes.log_y) && !is_chart),
            ("a setting of the axes", self.axes != Axes::default() && kind == Kind::Normals),
        ] {
            require!(!is_idle, "{option} has no effect on this picture of the kind {kind}", "leave it out");
        }
        Ok(())
    }
}

impl Figure {
    /// A picture of a packing.
    ///
    /// ```
    /// # let record = grainpack::jam(&Default::default(), |_| std::ops::ControlFlow::Continue(()))?.record;
    /// # let folder = tempfile::tempdir().unwrap();
    /// let mut options = grainpack::PictureOptions::default();
    /// options.values = Some(record.packing.positions().iter().map(|centre| centre[1]).collect());
    /// grainpack::Figure::of_packing(&record, &options)?.save(folder.path().join("height.svg"), None)?;
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn of_packing(record: &Record, options: &PictureOptions) -> Result<Self> {
        let packing = &record.packing;
        require!(!packing.is_empty(), "there are no grains to draw");
        let kind = options.kind.unwrap_or(if options.mode.is_some() { Kind::Mode } else { Kind::Packing });
        options.require_all_used(kind, packing.space.dim)?;
        let vibrations =
            || Vibrations::new(record, &VibrationOptions { unstressed: options.unstressed, ..Default::default() });
        let section = || Section::new(packing, options.slice, &options.axes);
        let title = options.title.as_deref();
        let chart = |chart: Chart| Self::of_charts_with(vec![chart], title, &options.axes);
        let measured =
            |quantity, options: &MeasureOptions| measure(record, quantity, options, |_| ControlFlow::Continue(()));
        let painted = |quantity, column: &str, label: &str| {
            let found = measured(quantity, &MeasureOptions::default())?;
            let labelled = PictureOptions { color_label: Some(label.into()), ..options.clone() };
            Paint::by_values(found.column(column).unwrap_or_default(), &labelled)
        };
        match kind {
            Kind::Packing => Self::of_grains(record, options),
            Kind::Chains => Ok(section()?.chains(&record.examine()?, title)),
            Kind::Mode => Self::of_mode(packing, &vibrations()?, options),
            Kind::Grading => chart(grading::chart(packing, record.origin.sieve_curve().as_deref())),
            Kind::Dos if !options.axes.log_x => chart(Chart::of_density(&vibrations()?.density_of_states(
                options.bins.unwrap_or(100),
                &Default::default(),
                |_| std::ops::ControlFlow::Continue(()),
            )?)),
            Kind::Normals => normals::draw(&record.examine()?.network, title),
            Kind::Voronoi => section()?.cells(painted(Quantity::Voronoi, "local_packing_fraction", "local φ")?, title),
            Kind::BondOrder => {
                let [column, label] = if packing.space.dim == 2 { ["psi6", "ψ₆"] } else { ["q6", "q₆"] };
                let section = section()?;
                let paint = painted(Quantity::BondOrder, column, label)?;
                let figure = section.grains(&paint, title);
                Ok(Self { series: paint.series.into_iter().collect(), ..figure })
            }
            Kind::Voxels => section()?.voxels(record, options.size, title),
            Kind::Dos
            | Kind::PairCorrelation
            | Kind::ForceDistribution
            | Kind::Gaps
            | Kind::StructureFactor
            | Kind::Profile => {
                let (quantity, how) = options.curve()?;
                Self::of_measurement(&measured(quantity, &how)?, title, &options.axes)
            }
        }
    }

    fn of_mode(packing: &Packing, vibrations: &Vibrations, options: &PictureOptions) -> Result<Self> {
        let place = options.mode.unwrap_or(1);
        // A mistake in the options shows before the solve.
        Section::new(packing, options.slice, &options.axes)?;
        let (omega, vector) =
            vibrations.positive_mode(place, &Default::default(), &mut |_| ControlFlow::Continue(()))?;
        let moves = vibrations.grains().iter().copied().zip(vector.chunks(vibrations.freedoms_per_grain()));
        let amplitude = |moved: &[f64]| moved[..packing.space.dim].iter().map(|part| part * part).sum::<f64>();
        let largest =
            moves.clone().max_by(|a, b| amplitude(a.1).total_cmp(&amplitude(b.1))).filter(|_| packing.space.dim == 3);
        let height = |(grain, _): (usize, &[f64])| {
            packing.space.wrap(packing.positions[grain]).z.clamp(0.0, packing.space.width(2))
        };
        let section = Section::new(packing, options.slice.or(largest.map(height)), &options.axes)?;
        let own_title = format!("Mode {place},  ω = {}", number(omega, 4));
        Ok(section.arrows(moves, &Paint::pale(packing), own_title, options.title.as_deref()))
    }

    fn of_grains(record: &Record, options: &PictureOptions) -> Result<Self> {
        let packing = &record.packing;
        let title = options.title.as_deref();
        let counts =
            [("values", options.values.as_ref().map(Vec::len)), ("arrows", options.arrows.as_ref().map(Vec::len))];
        for (name, count) in counts {
            let count = count.unwrap_or(packing.len());
            let grains = packing.len();
            require!(
                count == grains,
                "there are {count} {name} for {grains} grains",
                "give one for each, rattlers too"
            );
        }
        let paint = match &options.values {
            Some(values) => Paint::by_values(values, options)?,
            None if options.arrows.is_some() && options.color == Colouring::Size => Paint::pale(packing),
            None => Paint::of(&record.examine()?, options.color),
        };
        let section = || Section::new(packing, options.slice, &options.axes);
        let figure = match &options.arrows {
            Some(arrows) => {
                section()?.arrows(arrows.iter().map(|it| &it[..]).enumerate(), &paint, paint.title.clone(), title)
            }
            None if packing.space.dim == 3 && options.slice.is_none() => solid::draw(packing, &paint, title),
            None => section()?.grains(&paint, title),
        };
        Ok(Self { series: paint.series.into_iter().collect(), ..figure })
    }

    /// The later state, with each grain's non-affine displacement since the earlier one.
    pub fn of_change(before: &Record, after: &Record, options: &PictureOptions) -> Result<Self> {
        let PictureOptions { slice, title, axes, .. } = options.clone();
        require!(
            *options == PictureOptions { slice, title, axes, ..Default::default() },
            "a picture of displacements has no other kind, colour or mode",
            "leave those out"
        );
        let after = in_order_of(before, after)?;
        let change = compare(before, &after)?;
        Ok(Section::new(&after.packing, options.slice, &options.axes)?.change(&change, options.title.as_deref()))
    }

    /// The grains of a run in progress, in which every grain may still be a rattler.
    pub(crate) fn of_frame(packing: &Packing, title: &str) -> Result<Self> {
        let paint = Paint::by_size(packing);
        if packing.space.dim == 3 {
            return Ok(solid::draw(packing, &paint, Some(title)));
        }
        Ok(Section::new(packing, None, &Axes::default())?.grains(&paint, Some(title)))
    }
}
