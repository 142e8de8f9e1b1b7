//! Whether a packing that should be a glass has crystallised, or sorted its grains by size.

use super::bond_order;
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::support::tracker::Tracker;

/// The mean ψ₆, and the mean q₆, above those of glasses. Crystals have 1 and 0.57.
const ORDERED: [(&str, f64); 2] = [("mean_psi6", 0.8), ("mean_q6", 0.48)];
/// The correlation between the radii of touching grains. In a mixed packing it is near 0, or below.
const DEMIXED: f64 = 0.3;

pub(crate) fn doubts_about_glass(packing: &Packing) -> Result<Vec<String>> {
    let (name, limit) = ORDERED[packing.space.dim - 2];
    let order = bond_order::measure(packing, &Tracker::UNWATCHED)?.figure(name).unwrap_or_default();
    let network = Network::of(packing)?;
    let over_contacts =
        |term: &dyn Fn([f64; 2]) -> f64| network.mean(|contact| term(contact.ends().map(|grain| packing.radii[grain])));
    let mean = over_contacts(&|[own, other]| (own + other) / 2.0);
    let variance = over_contacts(&|radii| radii.iter().map(|radius| (radius - mean).powi(2) / 2.0).sum());
    let correlation = over_contacts(&|[own, other]| (own - mean) * (other - mean)) / variance;
    let crystallised =
        (order > limit).then(|| format!("the packing has crystallised, to a {name} of {order:.2}; widen the sizes"));
    let demixed = (correlation > DEMIXED)
        .then(|| format!("the sizes have demixed: those of touching grains are correlated by {correlation:.2}; widen them, or take fewer rounds"));
    Ok(crystallised.into_iter().chain(demixed).collect())
}
