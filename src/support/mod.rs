//! Helpers that know nothing of grains.

pub(crate) mod bins;
pub(crate) mod groups;
pub(crate) mod memory;
pub(crate) mod names;
pub(crate) mod number;
pub(crate) mod range;
pub(crate) mod statistics;
pub(crate) mod threads;
pub(crate) mod tracker;
