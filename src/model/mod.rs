//! Grains, their box and their contacts, in f64: what every layer above means by a packing.

pub(crate) mod bed;
pub(crate) mod cells;
pub(crate) mod contact;
pub(crate) mod grain;
pub(crate) mod makeup;
pub(crate) mod masses;
pub(crate) mod material;
pub(crate) mod neighbors;
pub(crate) mod network;
#[cfg(test)]
pub(crate) mod oracle;
pub(crate) mod order;
pub(crate) mod packing;
pub(crate) mod record;
pub(crate) mod sieve_curve;
pub(crate) mod space;
pub(crate) mod springs;
pub(crate) mod tolerance;
pub(crate) mod units;
