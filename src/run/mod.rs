//! The calls that run an engine, and what a run keeps and shows on its way.

pub(crate) mod bench;
pub(crate) mod checkpoint;
pub(crate) mod companions;
pub(crate) mod deform;
pub(crate) mod deformed_companion;
mod driver;
pub(crate) mod earlier;
mod fallback;
mod growing_file;
mod live;
mod logs;
mod outputs;
pub(crate) mod pack;
pub(crate) mod packed;
mod physical;
mod pipeline;
pub(crate) mod relax;
pub(crate) mod self_test;
pub(crate) mod simulation;
mod thermo_log;
mod void_ratio;
