//! Helpers that know nothing of grains.

pub(crate) mod memory;
pub(crate) mod names;
