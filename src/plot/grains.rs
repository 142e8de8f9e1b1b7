//! The colour of each grain.

use super::axes::{Key, Scale, can_show};
use super::colours::{self, BLUE, Colour, INK, PALE, SKY, VERMILION, WHITE};
use super::options::checked_range;
use super::text::number;
use super::{Mark, PictureOptions, Point, Series};
use crate::analysis::examine::Examined;
use crate::error::{Result, require};
use crate::model::grain::grain_volume;
use crate::model::packing::Packing;

/// Below this radius in a figure, an edge would hide the colour.
const SMALLEST_EDGED: f32 = 1.6;

/// What the grains' colours mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Colouring {
    /// The diameter.
    #[default]
    Size,
    /// The number of contacts.
    Coordination,
    /// Σ f R over the grain's volume, relative to its mean.
    Pressure,
}

crate::support::names::named!(
    Colouring,
    "colouring",
    Size = "size",
    Coordination = "coordination",
    Pressure = "pressure"
);

pub(super) struct Paint {
    fills: Vec<Colour>,
    pub key: Key,
    pub title: String,
    pub series: Option<Series>,
}

impl Paint {
    pub fn of(examined: &Examined, colouring: Colouring) -> Self {
        let Examined { network, backbone, .. } = examined;
        let packing = network.packing;
        let mut paint = match colouring {
            Colouring::Size => Self::by_size(packing),
            Colouring::Coordination => {
                Self::by_amount("contacts", network.coordination().into_iter().map(f64::from).collect())
            }
            Colouring::Pressure => {
                let mut loads = vec![0.0; packing.len()];
                network
                    .contacts
                    .iter()
                    .for_each(|contact| contact.ends().into_iter().for_each(|grain| loads[grain] += contact.force));
                let pressure = |(load, &radius): (f64, &f64)| load * radius / grain_volume(packing.space.dim, radius);
                let pressures: Vec<f64> = loads.into_iter().zip(&packing.radii).map(pressure).collect();
                let mean = (pressures.iter().sum::<f64>() / pressures.len() as f64).max(f64::MIN_POSITIVE);
                Self::by_amount("pressure / mean", pressures.into_iter().map(|pressure| pressure / mean).collect())
            }
        };
        // In a state that is not jammed, marking the rattlers would hide every colour.
        if (1..packing.len()).contains(&backbone.count()) {
            paint.fills.iter_mut().zip(&backbone.keep).filter(|(_, keep)| !**keep).for_each(|(fill, _)| *fill = WHITE);
            paint.key.entries.push(("rattler".into(), WHITE, VERMILION));
        }
        Self { title: headline(examined), ..paint }
    }

    pub fn by_size(packing: &Packing) -> Self {
        let sizes = [packing.smallest_diameter(), packing.largest_diameter()];
        let colours = [SKY, BLUE];
        let diameters = packing.radii.iter().map(|radius| 2.0 * radius);
        if !diameters.clone().all(|diameter| sizes.contains(&diameter)) {
            return Self::by_amount("diameter", diameters.collect());
        }
        let entry = |kind: usize| (format!("D = {}", number(sizes[kind], 4)), colours[kind], INK);
        Self {
            fills: diameters.map(|diameter| colours[usize::from(diameter > sizes[0])]).collect(),
            key: Key { entries: (0..=usize::from(sizes[1] > sizes[0])).map(entry).collect(), bar: None },
            title: String::new(),
            series: None,
        }
    }

    /// As a background for something else.
    pub fn pale(packing: &Packing) -> Self {
        Self { fills: vec![PALE; packing.len()], key: Key::default(), title: String::new(), series: None }
    }

    pub fn by_values(values: &[f64], options: &PictureOptions) -> Result<Self> {
        require!(values.iter().any(|&value| can_show(value, false)), "no grain has a finite value to colour it by");
        let scale = match checked_range("color_range", options.color_range, false)? {
            Some([low, high]) => Scale::linear(low, high),
            None => Scale::around(values.iter().copied(), false, 0.0),
        };
        Ok(Self::on_scale(options.color_label.as_deref().unwrap_or("value"), values, scale))
    }

    fn by_amount(name: &str, values: Vec<f64>) -> Self {
        Self::on_scale(name, &values, Scale::around(values.iter().copied(), false, 0.0))
    }

    fn on_scale(name: &str, values: &[f64], scale: Scale) -> Self {
        let palette: Vec<Colour> = (0..=255).map(|level| colours::amount(f64::from(level) / 255.0)).collect();
        let fill =
            |value: f64| if value.is_nan() { PALE } else { palette[usize::from((255.0 * scale.share(value)) as u8)] };
        let points = values.iter().enumerate().map(|(grain, &value)| [grain as f64, value, f64::NAN]).collect();
        Self {
            fills: values.iter().copied().map(fill).collect(),
            key: Key { entries: Vec::new(), bar: Some((name.into(), scale, false)) },
            title: String::new(),
            series: Some(Series { name: String::new(), labels: ["grain".into(), name.into()], points }),
        }
    }

    pub fn disc(&self, grain: usize, centre: Point, radius: f32, opacity: f32, shaded: bool) -> Mark {
        let fill = self.fills[grain];
        let edge = match fill {
            _ if radius < SMALLEST_EDGED => fill,
            WHITE => VERMILION,
            PALE => colours::GRID,
            _ => [fill[0] / 2, fill[1] / 2, fill[2] / 2, 255],
        };
        let [fill, edge] = [fill, edge].map(|colour| colours::with_opacity(colour, opacity));
        Mark::Disc { centre, radius, fill, edge, shaded }
    }
}

pub(super) fn headline(Examined { summary, is_given_in_stress, .. }: &Examined) -> String {
    let (symbol, pressure) = if *is_given_in_stress { ("p", summary.virial_pressure) } else { ("P", summary.pressure) };
    let fraction = number(summary.packing_fraction, 4);
    let pressure = number(pressure, 3);
    format!("N = {},  φ = {fraction},  {symbol} = {pressure},  z = {}", summary.n, number(summary.z_backbone, 4))
}
