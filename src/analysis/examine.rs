//! The backbone of a record, and what every report on it starts from.

use crate::analysis::balance::Summary;
use crate::analysis::rattlers::{Backbone, CleanOptions, clean_rats, customary_min_contacts};
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;

pub(crate) struct Examined<'a> {
    pub network: Network<'a>,
    pub backbone: Backbone,
    pub summary: Summary,
    pub is_given_in_stress: bool,
    /// The strains by which the box was free to find its pressure.
    pub box_freedoms: usize,
}

impl<'a> Examined<'a> {
    /// As if no grain touched anything.
    pub fn without_contacts(packing: &'a Packing) -> Self {
        let network = Network { packing, contacts: Vec::new(), walls: Vec::new() };
        let backbone = Backbone::of(&network, u32::MAX);
        let summary = Summary::of(&network, &backbone);
        Self { network, backbone, summary, is_given_in_stress: false, box_freedoms: 0 }
    }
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
            tolerance: self.tolerance.filter(|_| options.min_contacts == self.min_contacts && options.min_force == 0.0),
            masses: self.masses.relisted(|own| backbone.grains().filter_map(|grain| own.get(grain).copied()).collect()),
            types: backbone.grains().filter_map(|grain| self.types.get(grain).copied()).collect(),
            poisson_ratio: self.poisson_ratio,
            sheared: self.sheared,
            fixed_axes: self.fixed_axes,
            ..backbone.extract(&self.packing)?.into()
        };
        Ok((cleaned, backbone))
    }

    pub(crate) fn examine(&self) -> Result<Examined<'_>> {
        let network = Network::of(&self.packing)?;
        let backbone =
            Backbone::of(&network, self.min_contacts.unwrap_or_else(|| customary_min_contacts(&self.packing)));
        let summary = Summary::of(&network, &backbone);
        Ok(Examined {
            network,
            backbone,
            summary,
            is_given_in_stress: self.is_given_in_stress(),
            box_freedoms: self.box_freedoms(),
        })
    }

    fn box_freedoms(&self) -> usize {
        let dim = self.packing.space.dim;
        if self.shear_stabilized {
            dim * (dim + 1) / 2
        } else if self.independent_sides {
            self.free_axes().iter().filter(|&&free| free).count()
        } else {
            usize::from(!self.packing.makeup.has_gravity())
        }
    }
}
