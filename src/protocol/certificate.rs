//! The one certificate: every goal has its state judged in f64 by [`Verdict`], on the very numbers that are saved.

use crate::analysis::balance::Summary;
use crate::analysis::examine::Examined;
use crate::analysis::rattlers::load_bearing_min_contacts;
use crate::analysis::verify::{Criteria, Verdict};
use crate::error::Result;
use crate::model::network::Network;
use crate::model::packing::Packing;
use crate::model::record::Record;

pub(crate) enum Finding {
    Reached(Box<Certified>),
    NotYet,
    /// A contact spans half of the box, so a list of pairs does not say which images touch.
    TooNarrow,
}

pub(crate) struct Certified {
    pub record: Record,
    pub summary: Summary,
}

/// An engine's state as a record that claims nothing yet. Its springs are those that the friction law admits in f64.
pub(super) fn candidate(mut packing: Packing) -> Result<Record> {
    if packing.model.friction.is_some() {
        packing.springs = Network::of(&packing)?.admissible_springs();
    }
    Ok(Record { min_contacts: Some(load_bearing_min_contacts(&packing)), ..packing.into() })
}

/// Tests all that the record claims. `criteria` sees its contacts first, and may add outside forces to its residuals.
pub(super) fn certify(mut record: Record, criteria: impl FnOnce(&mut Examined) -> Criteria) -> Result<Finding> {
    let mut examined = record.examine()?;
    if examined.network.spans_half_the_box() {
        return Ok(Finding::TooNarrow);
    }
    let criteria = criteria(&mut examined);
    let Verdict { summary, tolerance, failures } = Verdict::of(&record, &examined, criteria);
    if !failures.is_empty() {
        return Ok(Finding::NotYet);
    }
    record.tolerance = Some(tolerance);
    Ok(Finding::Reached(Certified { record, summary }.into()))
}
