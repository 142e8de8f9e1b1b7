//! The settings of a sample at a given void ratio, and of the compactions that are tried for it.

use super::keys::Role;
use super::{Config, ContactAnalysis, OutputFormat};
use crate::error::{Result, require, require_positive};
use crate::message::{Key, message};

impl Config {
    pub(super) fn check_void_ratio(&self) -> Result<()> {
        let Some(void_ratio) = self.void_ratio else { return Ok(()) };
        require_positive(Key("void_ratio"), void_ratio)?;
        require!(
            self.packing_fraction.is_none(),
            message!(Key("void_ratio"), " is reached at a stress"),
            message!("give ", Key("virial_pressure"), " in place of ", Key("packing_fraction"))
        );
        require!(
            self.is_frictional(),
            "frictionless grains have one void ratio at each stress",
            message!("give ", Key("friction"), ", or leave out ", Key("void_ratio"))
        );
        let ContactAnalysis { interval, coordination, rattlers, fabric_tensor, .. } = self.contact_analysis;
        let intervals = [interval, self.thermo.interval, self.trajectory.interval];
        let is_logged = intervals != [0; 3] || coordination || rattlers || fabric_tensor;
        require!(
            !(is_logged || self.plot || self.animation),
            message!(Key("void_ratio"), " tries several compactions, so there is no one run to show or log"),
            "leave out the pictures and logs"
        );
        Ok(())
    }

    /// The compaction of the same grains with this for their highest friction and all others in proportion, and with no
    /// further file. The settings must be resolved.
    pub(crate) fn compaction(&self, friction: f64) -> Self {
        let mut trial = Self { void_ratio: None, format: OutputFormat::Npz, ..self.without(&[Role::Output]) };
        let highest = self.highest_friction();
        let lower = |own: &mut f64| *own = if *own == highest { friction } else { *own * (friction / highest) };
        lower(&mut trial.friction);
        let of_materials = trial
            .materials
            .iter_mut()
            .flat_map(|own| [&mut own.friction, &mut own.rolling_friction, &mut own.twisting_friction]);
        let of_pairs = trial
            .pairs
            .iter_mut()
            .flat_map(|own| [&mut own.friction, &mut own.rolling_friction, &mut own.twisting_friction]);
        let others = [&mut trial.rolling_friction, &mut trial.twisting_friction, &mut trial.wall_friction];
        others.into_iter().chain(of_materials).chain(of_pairs).flatten().for_each(lower);
        trial.resolution.take_if(|resolution| resolution.mixture.is_some());
        if trial.is_frictional() {
            return trial;
        }
        let Self { protocol, kt_ratio, mindlin, gamma_normal, gamma_tangential, descent, .. } = Self::default();
        Self {
            protocol,
            kt_ratio,
            mindlin,
            gamma_normal,
            gamma_tangential,
            descent,
            inertial_number: None,
            rolling_ratio: None,
            twisting_ratio: None,
            ..trial
        }
    }
}
