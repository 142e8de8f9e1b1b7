//! A packing together with what its file says about it.

use crate::analysis::balance::{Summary, Target};
use crate::analysis::rattlers::{Backbone, CleanOptions, clean_rats, customary_min_contacts};
use crate::error::Result;
use crate::network::Network;
use crate::packing::Packing;

/// A packing, and what is known about how it was made.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// All grains, rattlers included.
    pub packing: Packing,
    /// The pressure that grainpack landed on, if it did.
    pub target: Option<Target>,
    /// The residual limit that grainpack met, if it balanced this packing.
    pub tolerance: Option<f64>,
    /// The fewest contacts of a backbone grain. `None` leaves it to [`clean_rats`](crate::clean_rats).
    pub min_contacts: Option<u32>,
    /// M, the mass of every grain, which modes and speeds of sound depend on. 1 unless the file says otherwise.
    pub mass: f64,
    /// Whether masses are proportional to volume instead, M being that of a grain of diameter 1.
    pub mass_by_volume: bool,
    pub(crate) origin: Origin,
}

/// Empty for the packings of other codes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Origin {
    /// As RON.
    pub config: String,
    pub backend: String,
    pub steps: u64,
}

impl From<Packing> for Record {
    fn from(packing: Packing) -> Self {
        Self {
            packing,
            target: None,
            tolerance: None,
            min_contacts: None,
            mass: 1.0,
            mass_by_volume: false,
            origin: Origin::default(),
        }
    }
}

/// What every report on a record starts from.
pub(crate) struct Examined<'a> {
    pub network: Network<'a>,
    pub backbone: Backbone,
    pub summary: Summary,
}

impl Record {
    /// The backbone as a record of its own, and what was removed. The record's own rule is the default.
    ///
    /// ```
    /// let packed = grainpack::jam(&grainpack::Config::default(), |_| std::ops::ControlFlow::Continue(()))?;
    /// let (cleaned, _) = packed.record.cleaned(&grainpack::CleanOptions::default())?;
    /// assert_eq!(cleaned.packing.len(), packed.summary.n_backbone);
    /// # Ok::<(), grainpack::Error>(())
    /// ```
    pub fn cleaned(&self, options: &CleanOptions) -> Result<(Self, Backbone)> {
        let options = CleanOptions { min_contacts: options.min_contacts.or(self.min_contacts), ..*options };
        let backbone = clean_rats(&self.packing, &options)?;
        let cleaned = Self {
            // Grains that were kept for their near contacts must not fall to the record's own rule.
            min_contacts: Some(if options.gap > 0.0 { 0 } else { backbone.min_contacts }),
            tolerance: self.tolerance.filter(|_| options.min_contacts == self.min_contacts),
            mass: self.mass,
            mass_by_volume: self.mass_by_volume,
            ..backbone.extract(&self.packing)?.into()
        };
        Ok((cleaned, backbone))
    }

    pub(crate) fn mass_of(&self, radius: f64) -> f64 {
        crate::space::grain_mass(self.packing.space.dim, radius, self.mass, self.mass_by_volume)
    }

    pub(crate) fn examine(&self) -> Result<Examined<'_>> {
        let network = Network::of(&self.packing)?;
        let backbone =
            Backbone::of(&network, self.min_contacts.unwrap_or_else(|| customary_min_contacts(&self.packing)));
        let summary = Summary::of(&network, &backbone);
        Ok(Examined { network, backbone, summary })
    }
}
