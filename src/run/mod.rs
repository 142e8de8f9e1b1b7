//! The calls that run an engine, and what a run keeps and shows on its way.

pub(crate) mod bench;
pub(crate) mod checkpoint;
pub(crate) mod companions;
pub(crate) mod job;
pub(crate) mod live;
pub(crate) mod logs;
pub(crate) mod outputs;
pub(crate) mod pack;
pub(crate) mod relax;
