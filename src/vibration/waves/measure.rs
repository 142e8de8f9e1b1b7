//! The figures of one wave, and the doubts about them.

use std::f64::consts::TAU;

use faer::c64;

use super::profile::{Fitted, Line, Profile, Sample, fit};
use super::{ABSORBER, Channel, FarEnd};
use crate::message::{Key, Message, message};
use crate::model::space::Vector;
use crate::support::number::printf_g;

/// The largest error of a good fit, over its slope, and its least R².
const GOOD_DECAY: [f64; 2] = [0.2, 0.8];
/// The same two for the fit of the phase.
const GOOD_PHASE: [f64; 2] = [0.05, 0.98];
/// The absorber echoes unless it is so many wavelengths long.
const ABSORBING_WAVELENGTHS: f64 = 1.5;
/// An echo does no harm to a wave that has decayed by e to this power on its way out.
const SPENT: f64 = 5.0;
/// k d at which slabs no longer resolve the phase.
const SHORTEST_WAVE: f64 = 2.0;
/// The reduced γ from which the dashpots blur a tiling's band gaps. At 0.1 its α is within about a fifth of a whole
/// channel's on average, and at 0.01 off by up to a factor of 4.
const DAMPED_TILING: f64 = 0.099;

/// The steady wave at one frequency and damping, in the packing's units. A figure that no line could be fitted for is
/// NaN.
///
/// The reduced forms use the mean mass m, the mean diameter d and the spring constant K of grains of that diameter.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Wave {
    /// ω.
    pub omega: f64,
    /// The contacts' dashpot γ.
    pub gamma: f64,
    /// α, in |u| ∝ exp(−α x).
    pub attenuation: f64,
    /// k, by which the phase lags in a unit of length.
    pub wavenumber: f64,
    /// ω/k.
    pub speed: f64,
    /// The larger of α's standard error and half its difference between the halves of the range.
    pub attenuation_error: f64,
    /// The same for k.
    pub wavenumber_error: f64,
    /// R² of the line through ln|u|.
    pub attenuation_r_squared: f64,
    /// R² of the line through the phase.
    pub wavenumber_r_squared: f64,
    /// `false` if a warning bears on α.
    pub attenuation_ok: bool,
    /// `false` if a warning bears on k and the speed.
    pub speed_ok: bool,
    /// The x at which both fits begin.
    pub fit_from: f64,
    /// The x at which they end: at the absorber, or where the wave sinks into rounding or into scattered motion.
    pub fit_to: f64,
    /// ω √(m/K).
    pub reduced_omega: f64,
    /// γ/√(K m).
    pub reduced_gamma: f64,
    /// α d.
    pub reduced_attenuation: f64,
    /// k d.
    pub reduced_wavenumber: f64,
    /// The speed over d √(K/m).
    pub reduced_speed: f64,
    /// ω γ/K.
    pub reduced_omega_gamma: f64,
    /// The reduced α over the reduced ω.
    pub reduced_attenuation_over_omega: f64,
    /// The minor over the major axis of a grain's orbit, averaged over the range of the fits.
    pub ellipse_aspect: f64,
    /// The angle between its major axis and the polarization, from 0 to π/2, averaged likewise.
    pub ellipse_tilt: f64,
    /// The solver's largest net force, over the largest sum of the forces on a grain.
    pub residual: f64,
    /// Why a figure should not be trusted.
    pub warnings: Vec<Message>,
    /// What the lines were fitted to.
    pub profile: Profile,
    /// If asked for, the real and the imaginary part of u, for each freedom of the backbone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<[Vec<f64>; 2]>,
}

impl Wave {
    /// A light copy, for tables.
    pub(crate) fn without_arrays(&self) -> Self {
        Self { warnings: self.warnings.clone(), profile: Profile::default(), field: None, ..*self }
    }
}

pub(super) struct Solution {
    pub omega: f64,
    pub gamma: f64,
    pub field: Vec<c64>,
    pub residual: f64,
}

/// The aspect and the tilt of the orbit Re(u exp(iωt)).
fn ellipse(moved: &[c64], axis: usize) -> [f64; 2] {
    // At this phase the real and the imaginary part are the two axes.
    let turn = c64::cis(-moved.iter().map(|part| part * part).sum::<c64>().arg() / 2.0);
    let turned = |row: usize| moved.get(row).map_or(c64::ZERO, |part| part * turn);
    let mut major = Vector::from_fn(|row, _| turned(row).re);
    let minor = Vector::from_fn(|row, _| turned(row).im);
    let length = major.norm();
    let along = std::mem::take(&mut major[axis]).abs();
    [if length > 0.0 { minor.norm() / length } else { 0.0 }, major.norm().atan2(along)]
}

fn is_good(line: Line, [most_error, least_r_squared]: [f64; 2]) -> bool {
    line.error < -most_error * line.slope && line.r_squared > least_r_squared
}

impl Channel<'_> {
    pub(super) fn measure(&self, Solution { omega, gamma, field, residual }: Solution) -> Wave {
        let vibrations = self.vibrations;
        let model = &self.vibrations.backbone.model;
        let diameter = vibrations.mean_diameter;
        let mass = vibrations.mean_mass;
        let grains = || self.points.iter().map(|point| point.x).zip(field.chunks(vibrations.freedoms_per_grain()));
        let dim = vibrations.backbone.space.dim;
        let sample = |(x, moved): (f64, &[c64])| {
            let across = [1, 2].map(|turn| if turn < dim { moved[(self.axis() + turn) % dim] } else { c64::ZERO });
            Sample { x, along: moved[self.axis()], across }
        };
        let fitted = fit(grains().map(sample).collect(), diameter, self.clear_length());
        let xs = &fitted.profile.x[fitted.slabs.clone()];
        let [fit_from, fit_to] = [xs.first(), xs.last()].map(|x| x.copied().unwrap_or(f64::NAN));
        let orbits: Vec<[f64; 2]> = (grains().filter(|(x, _)| (fit_from..=fit_to).contains(x)))
            .map(|(_, moved)| ellipse(&moved[..dim], self.axis()))
            .collect();
        let mean = |kind: usize| orbits.iter().map(|orbit| orbit[kind]).sum::<f64>() / orbits.len() as f64;
        let attenuation = -fitted.decay.slope;
        let wavenumber = -fitted.phase.slope;
        let spring = model.stiffness * model.law.spring_constant(diameter);
        let doubts = self.doubts(&fitted, gamma / (spring * mass).sqrt());
        let reduced_omega = omega * (mass / spring).sqrt();
        let [short_omega, short_gamma] = [omega, gamma].map(|value| printf_g(value, 4));
        Wave {
            omega,
            gamma,
            attenuation,
            wavenumber,
            speed: omega / wavenumber,
            attenuation_error: fitted.decay.error,
            wavenumber_error: fitted.phase.error,
            attenuation_r_squared: fitted.decay.r_squared,
            wavenumber_r_squared: fitted.phase.r_squared,
            attenuation_ok: doubts.iter().all(|(spoils, _)| !spoils[0]),
            speed_ok: doubts.iter().all(|(spoils, _)| !spoils[1]),
            fit_from,
            fit_to,
            reduced_omega,
            reduced_gamma: gamma / (spring * mass).sqrt(),
            reduced_attenuation: attenuation * diameter,
            reduced_wavenumber: wavenumber * diameter,
            reduced_speed: reduced_omega / (wavenumber * diameter),
            reduced_omega_gamma: omega * gamma / spring,
            reduced_attenuation_over_omega: attenuation * diameter / reduced_omega,
            ellipse_aspect: mean(0),
            ellipse_tilt: mean(1),
            residual,
            warnings: doubts
                .iter()
                .map(|(_, doubt)| message!("at ω = {short_omega}, γ = {short_gamma}: ", doubt))
                .collect(),
            profile: fitted.profile,
            field: self.options.keep_fields.then(|| field.iter().map(|part| (part.re, part.im)).unzip().into()),
        }
    }

    /// Each with whether it spoils α, and whether k.
    fn doubts(&self, Fitted { decay, phase, .. }: &Fitted, reduced_gamma: f64) -> Vec<([bool; 2], Message)> {
        if decay.slope.is_nan() {
            let doubt = message!(
                "the wave is lost within a few grains of the source, so there is no fit; lower ",
                Key("omega")
            );
            return vec![([true; 2], doubt)];
        }
        let mut doubts = Vec::new();
        let wavenumber = phase.slope.abs();
        let wavelengths = self.length * wavenumber / TAU;
        let echoes = -decay.slope * self.clear_length() < SPENT;
        if echoes && self.options.far_end == FarEnd::Pinned {
            doubts.push((
                [true; 2],
                message!("the wave echoes from the pinned end; use ", Key("far_end").set_to("absorbing")),
            ));
        } else if echoes && ABSORBER * wavelengths < ABSORBING_WAVELENGTHS {
            let needed = ABSORBING_WAVELENGTHS / ABSORBER;
            let doubt = message!(
                "the channel is too short, at {wavelengths:.1} wavelengths where the absorber needs {needed}; \
                 `tile` it along x, or raise ",
                Key("omega")
            );
            doubts.push(([true; 2], doubt));
        }
        if self.period.is_some_and(|period| -decay.slope * period < 1.0) && reduced_gamma < DAMPED_TILING {
            let doubt = message!(
                "the channel is a tiling, whose copies scatter in step, so at this low damping α shows its band \
                 gaps and not the material; `pack` the whole channel, with ",
                Key("aspect")
            );
            doubts.push(([true, false], doubt));
        }
        if wavenumber * self.vibrations.mean_diameter > SHORTEST_WAVE {
            doubts.push((
                [false, true],
                message!("a wavelength spans too few grains to follow the phase; lower ", Key("omega")),
            ));
        }
        for (place, line, good, name) in [(0, decay, GOOD_DECAY, "attenuation"), (1, phase, GOOD_PHASE, "wavenumber")] {
            if !is_good(*line, good) {
                let value = -line.slope;
                let Line { error, r_squared, .. } = line;
                let doubt = format!("the fit of the {name} is poor: {value:.2e} ± {error:.1e}, R² = {r_squared:.2}");
                doubts.push(([place == 0, place == 1], doubt.into()));
            }
        }
        doubts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_orbit_gives_back_its_axes() {
        let (sine, cosine) = 0.3f64.sin_cos();
        // Axes of 2 and 0.5, turned by 0.3, at any phase.
        let moved =
            [c64::new(2.0 * cosine, -0.5 * sine), c64::new(2.0 * sine, 0.5 * cosine)].map(|it| it * c64::cis(1.9));
        let [aspect, tilt] = ellipse(&moved, 0);
        assert!((aspect - 0.25).abs() < 1e-14 && (tilt - 0.3).abs() < 1e-14);
    }
}
