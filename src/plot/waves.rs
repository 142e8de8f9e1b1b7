//! Pictures of waves: the profiles with their fits, the field, and the curves against ωγ.

use std::f64::consts::TAU;
use std::path::PathBuf;

use super::text::number;
use super::{Chart, Figure, PictureOptions, Series, TableOptions};
use crate::error::{Result, bad_input, require};
use crate::io::table::columns::Columns;
use crate::io::waves::cell;
use crate::message::{Key, Message, message};
use crate::model::record::Record;
use crate::vibration::{Oscillation, Polarization, Vibrations, Wave};

/// A picture of the field shows so many wavelengths, unless the wave is spent sooner.
const WAVELENGTHS_SHOWN: f64 = 3.0;
/// It shows at most so many widths of the channel.
const WIDTHS_SHOWN: f64 = 15.0;

fn name(wave: &Wave) -> String {
    format!("ω = {}, γ = {}", number(wave.omega, 3), number(wave.gamma, 3))
}

/// The ends of the line of this slope through the fitted part of a profile.
fn fitted_line(wave: &Wave, values: impl Iterator<Item = f64>, slope: f64) -> [[f64; 2]; 2] {
    let fitted = wave.profile.x.iter().zip(values).filter(|(x, _)| (wave.fit_from..=wave.fit_to).contains(*x));
    let intercepts: Vec<f64> = fitted.map(|(x, value)| value - slope * x).collect();
    let intercept = intercepts.iter().sum::<f64>() / intercepts.len() as f64;
    [wave.fit_from, wave.fit_to].map(|x| [x, intercept + slope * x])
}

impl Figure {
    /// α/ω and the speed against ωγ, in their reduced forms. Figures that have a warning are left out.
    pub fn of_waves(waves: &[Wave], options: &TableOptions) -> Result<Self> {
        require!(!waves.is_empty(), "there are no waves to draw");
        let names = waves[0].figures().into_iter().map(|(name, _)| name).collect();
        let rows = waves.iter().map(|wave| wave.figures().iter().map(|figure| cell(figure.1)).collect()).collect();
        Self::of_columns(&Columns::new(names, rows), options)
    }

    /// The amplitude and the phase along the channel, with the fitted lines.
    pub fn of_wave_profiles(waves: &[Wave], options: &TableOptions) -> Result<Self> {
        let most = super::chart::MOST_SERIES;
        require!((1..=most).contains(&waves.len()), format!("there are {} profiles", waves.len()), "draw 1 to {most}");
        let chart = |title: &str, label: &str, log: bool| Chart {
            title: title.into(),
            labels: ["x".into(), label.into()],
            log: [false, log],
            ..Chart::default()
        };
        let mut amplitudes = chart("Amplitude", "|u|", true);
        let mut phases = chart("Phase", "radians", false);
        for wave in waves {
            // Beyond this the wave has sunk into rounding.
            let shown = wave.profile.amplitude.iter().take_while(|&&amplitude| amplitude > 1e-14).count();
            for (chart, values) in [(&mut amplitudes, &wave.profile.amplitude), (&mut phases, &wave.profile.phase)] {
                let points = wave.profile.x.iter().zip(values).take(shown).map(|(&x, &y)| [x, y, f64::NAN]);
                chart.series.push(Series::new(name(wave), points.collect()));
            }
            let decay = fitted_line(wave, wave.profile.amplitude.iter().map(|it| it.ln()), -wave.attenuation);
            amplitudes.guides.push(decay.map(|[x, logarithm]| [x, logarithm.exp()]));
            phases.guides.push(fitted_line(wave, wave.profile.phase.iter().copied(), -wave.wavenumber));
        }
        Self::of_charts_with(vec![amplitudes, phases], options.title.as_deref(), &options.axes)
    }

    /// The grains near the source, coloured by Re u along the polarization. The wave must have kept its field, and
    /// `vibrations` must be those of `record` that it came from.
    pub fn of_wave_field(
        record: &Record,
        vibrations: &Vibrations,
        wave: &Wave,
        polarization: Polarization,
        options: &PictureOptions,
    ) -> Result<Self> {
        let [real, _] = wave.field.as_ref().ok_or_else(|| bad_input!("the wave has no field", "set `keep_fields`"))?;
        let space = &record.packing.space;
        let mut values = vec![f64::NAN; record.packing.len()];
        let is_own = real.len() == vibrations.masses().len() && vibrations.grains().iter().all(|&it| it < values.len());
        require!(is_own && (polarization as usize) < space.dim, "the wave is of another packing", "give its own");
        for (&grain, moved) in vibrations.grains().iter().zip(real.chunks(vibrations.freedoms_per_grain())) {
            values[grain] = moved[polarization as usize];
        }
        let mut options = options.clone();
        let margin = record.packing.largest_diameter();
        let lengths = [space.width(0), WAVELENGTHS_SHOWN * TAU / wave.wavenumber.abs(), WIDTHS_SHOWN * space.width(1)];
        let length = lengths.into_iter().fold(f64::INFINITY, f64::min).max(space.width(1).min(space.width(0)));
        options.axes.x_range.get_or_insert([-margin, length + margin]);
        options.slice = options.slice.or((space.dim == 3).then(|| space.width(2) / 2.0));
        options.title.get_or_insert(name(wave));
        options.color_label.get_or_insert(format!("Re u along {polarization}"));
        options.color_range.get_or_insert([-1.0, 1.0]);
        Self::of_packing(record, &PictureOptions { values: Some(values), ..options })
    }
}

/// The table and the pictures that a front end has been asked for.
#[derive(Clone, Debug, Default)]
pub struct WaveFiles {
    /// The table.
    pub out: Option<PathBuf>,
    /// The curves against ωγ.
    pub plot: Option<PathBuf>,
    /// The amplitudes and the phases.
    pub profile: Option<PathBuf>,
    /// The grains near the source.
    pub field: Option<PathBuf>,
}

impl WaveFiles {
    /// Fails before the solves if [`save`](Self::save) would after them. Returns whether it needs their fields.
    pub fn prepare(&self, vibrations: &Vibrations, oscillation: &Oscillation) -> Result<bool> {
        let count = oscillation.solves();
        for (name, picture, most) in [("field", &self.field, 1), ("profile", &self.profile, super::chart::MOST_SERIES)]
        {
            require!(
                picture.is_none() || count <= most,
                message!(Key(name), " can show {most} of these {count} waves"),
                "give fewer"
            );
        }
        [&self.plot, &self.profile, &self.field].into_iter().flatten().try_for_each(|path| Figure::prepare(path))?;
        Ok(self.out.as_ref().map_or(Ok(false), |path| vibrations.prepare_waves(path, count))? || self.field.is_some())
    }

    /// Returns what the pictures leave out.
    pub fn save(
        &self,
        record: &Record,
        vibrations: &Vibrations,
        waves: &[Wave],
        polarization: Polarization,
    ) -> Result<Vec<Message>> {
        self.out.iter().try_for_each(|path| vibrations.save_waves(path, waves))?;
        if let Some(path) = &self.profile {
            Figure::of_wave_profiles(waves, &Default::default())?.save(path, None)?;
        }
        if let Some(path) = &self.field {
            Figure::of_wave_field(record, vibrations, &waves[0], polarization, &Default::default())?
                .save(path, None)?;
        }
        let Some(path) = &self.plot else { return Ok(Vec::new()) };
        let figure = Figure::of_waves(waves, &Default::default())?;
        figure.save(path, None).map(|()| figure.warnings)
    }
}
