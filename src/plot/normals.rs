//! The polar histogram of the contact normals.

use std::f64::consts::{PI, TAU};

use super::axes::{Frame, Key, Scale};
use super::colours::{CLEAR, GRID, INK, SKY, VERMILION, WHITE};
use super::text::{Anchor, NORMAL, SMALL};
use super::{Figure, Series};
use crate::error::{Result, require};
use crate::model::network::Network;

/// Over half a turn, since n and −n are one contact. The first is centred on the x-axis.
const BINS: usize = 18;
const RADIUS: f32 = 200.0;
const MARGIN: f32 = 50.0;

pub(super) fn draw(network: &Network, title: Option<&str>) -> Result<Figure> {
    let in_plane = network.contacts.iter().filter(|contact| contact.normal.xy().norm() > 0.0);
    let angles: Vec<f64> = in_plane.map(|contact| contact.normal.y.atan2(contact.normal.x)).collect();
    require!(!angles.is_empty(), "no grains touch, so there are no normals to count");
    let width = PI / BINS as f64;
    let mut densities = [0.0; BINS];
    for angle in &angles {
        densities[((angle + TAU) / width).round() as usize % BINS] += 1.0 / (2.0 * width * angles.len() as f64);
    }
    let scale = Scale::linear(0.0, 1.25 * densities.into_iter().fold(0.0, f64::max));
    let centre = [MARGIN + RADIUS, Frame::TOP + 30.0 + RADIUS];
    let at =
        |angle: f64, radius: f32| [centre[0] + radius * angle.cos() as f32, centre[1] - radius * angle.sin() as f32];
    let radius_of = |density: f64| RADIUS * scale.share(density) as f32;

    let mut figure = Figure::new([2.0 * centre[0], centre[1] + RADIUS + MARGIN + 14.0]);
    for degrees in (0..360).step_by(30) {
        let angle = f64::from(degrees).to_radians();
        figure.line([centre, at(angle, RADIUS)], GRID, 0.8);
        figure.text(&format!("{degrees}°"), at(angle, RADIUS + 20.0), SMALL, Anchor::Middle);
    }
    for bin in 0..2 * BINS {
        let arc = (-2..=2)
            .map(|quarter| at((bin as f64 + f64::from(quarter) / 4.0) * width, radius_of(densities[bin % BINS])));
        figure.polygon(arc.chain([centre]), SKY, (WHITE, 0.8));
    }
    for (value, label) in scale.ticks(5.0).into_iter().skip(1) {
        figure.circle(centre, radius_of(value), CLEAR, ([0, 0, 0, 60], 0.8));
        figure.text(&label, at(75f64.to_radians(), radius_of(value) - 9.0), SMALL, Anchor::Middle);
    }
    figure.circle(centre, RADIUS, CLEAR, (INK, 1.0));
    figure.circle(centre, radius_of(TAU.recip()), CLEAR, (VERMILION, 1.6));
    let projected = if network.packing.space.dim == 3 { ", projected on xy" } else { "" };
    let caption = "probability per radian, against the angle from x";
    figure.text(caption, [centre[0], centre[1] + RADIUS + 46.0], NORMAL, Anchor::Middle);
    let key = Key { entries: vec![("isotropic".into(), CLEAR, VERMILION)], bar: None };
    key.draw(&mut figure, [centre[0] + 0.85 * RADIUS, Frame::TOP], 0.0);
    let own_title = format!("Normals of {} contacts{projected}", angles.len());
    figure.fitted_text(title.unwrap_or(&own_title), [MARGIN, Frame::TOP / 2.0], 2.0 * RADIUS);
    let bar = |bin: usize| [(bin as f64 * width).to_degrees(), densities[bin % BINS], f64::NAN];
    let labels = ["degrees from x".into(), "probability per radian".into()];
    figure.series.push(Series { name: String::new(), labels, points: (0..2 * BINS).map(bar).collect() });
    Ok(figure)
}
