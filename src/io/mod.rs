//! Files. Each format sees only packings and the results of analysis.

pub(crate) mod atomic;
pub(crate) mod mat;
pub(crate) mod text;
