//! The settings for what a run writes as it goes.

use serde::{Deserialize, Serialize};

use super::lenient;

/// Contact files during a run, and the quantities that join its thermo log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContactAnalysis {
    /// Steps between the files `<out>/contact/<file_prefix>_<step>_rank0.csv`, from step 0. The default, 0, is none.
    #[serde(deserialize_with = "lenient::count")]
    pub interval: u64,
    /// Logs `coord_avg`, `coord_min` and `coord_max`.
    pub coordination: bool,
    /// Logs `n_rattlers` and `rattler_fraction`, and implies `coordination`.
    pub rattlers: bool,
    /// Logs the six components of the fabric tensor, and `contacts`.
    pub fabric_tensor: bool,
    /// The start of each file's name: `contact`.
    pub file_prefix: String,
}

impl Default for ContactAnalysis {
    fn default() -> Self {
        Self { interval: 0, coordination: false, rattlers: false, fabric_tensor: false, file_prefix: "contact".into() }
    }
}

/// How often a run adds to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cadence {
    /// Steps between two entries, from step 0. The default, 0, is none.
    #[serde(deserialize_with = "lenient::count")]
    pub interval: u64,
}

/// A format in which `pack` saves. Each holds every digit, the springs, the certificate and the settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OutputFormat {
    /// MATLAB's level 5, with GranE's variables. It holds 2 GiB a variable.
    #[default]
    Mat,
    /// NumPy's archive, which holds a packing of any size.
    Npz,
}

crate::support::names::named!(OutputFormat, "format", Mat = "mat", Npz = "npz");
