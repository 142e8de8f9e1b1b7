//! Everything computed from a finished packing. All of it is f64, and none of it knows the engines.

pub(crate) mod balance;
pub(crate) mod compare;
pub(crate) mod contacts;
pub(crate) mod examine;
pub(crate) mod grading;
mod jamming;
mod lattice_map;
pub(crate) mod materials;
pub(crate) mod rattlers;
pub(crate) mod shrink;
pub(crate) mod tile;
pub(crate) mod verify;
