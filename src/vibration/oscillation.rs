//! The frequencies and dampings at which a packing is driven.

use super::Vibrations;
use super::terms::Term;
use crate::error::{Result, require, require_not_negative, require_positive};
use crate::message::{Key, message};

const MOST_SOLVES: usize = 100_000;
/// A frequency or a rate of damping beyond this many times the typical frequency, or a frequency below its inverse, is
/// a mistake of units.
const FARTHEST: f64 = 1e9;

/// A drive of the form exp(iωt). Every frequency is solved with every damping.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Oscillation {
    /// The angular frequencies ω.
    pub omega: Vec<f64>,
    /// The contacts' dashpots γ, each a mass per time, as in [`Vibrations::damping`].
    pub damping: Vec<f64>,
    /// The dashpot against slip at frictional contacts: each γ.
    pub damping_tangential: Option<f64>,
    /// CPU threads: all cores.
    pub threads: Option<usize>,
}

impl Oscillation {
    /// At these frequencies and dampings.
    pub fn new(omega: &[f64], damping: &[f64]) -> Self {
        Self { omega: omega.to_vec(), damping: damping.to_vec(), ..Self::default() }
    }

    pub(crate) fn solves(&self) -> usize {
        self.omega.len() * self.damping.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
        require!(
            self.solves() > 0,
            "there is nothing to solve",
            message!("give at least one ", Key("omega"), " and one ", Key("damping"))
        );
        let solves = self.solves();
        require!(solves <= MOST_SOLVES, "there would be {solves} solves, and the limit is {MOST_SOLVES}", "give fewer");
        self.omega.iter().try_for_each(|&omega| require_positive(Key("omega"), omega))?;
        self.dashpots().try_for_each(|gamma| require_not_negative(Key("damping"), gamma))
    }

    fn dashpots(&self) -> impl Iterator<Item = f64> {
        self.damping.iter().copied().chain(self.damping_tangential)
    }

    /// A term's dashpot, when the contacts have this one.
    pub(super) fn dashpot_of(&self, gamma: f64) -> impl Fn(&Term) -> f64 + Copy + use<> {
        let tangential = self.damping_tangential.unwrap_or(gamma);
        move |term| term.damping[0] * gamma + term.damping[1] * tangential
    }
}

impl Vibrations {
    pub(super) fn require_plausible(&self, oscillation: &Oscillation) -> Result<()> {
        self.require_masses()?;
        oscillation.check()?;
        let typical = self.typical_frequency;
        for &omega in &oscillation.omega {
            require!(
                (FARTHEST.recip()..=FARTHEST).contains(&(omega / typical)),
                message!(Key("omega"), " is {omega:e}, but these grains vibrate at about {typical:.1e}"),
                "check its unit"
            );
        }
        let critical = typical * self.mean_mass;
        for gamma in oscillation.dashpots() {
            require!(
                gamma <= FARTHEST * critical,
                message!(Key("damping"), " is {gamma:e}, but about {critical:.1e} damps a contact critically"),
                "check its unit"
            );
        }
        Ok(())
    }
}
