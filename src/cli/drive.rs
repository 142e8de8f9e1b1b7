//! The flags of a harmonic drive, which `waves` and `moduli` share.

use clap::Args;
use grainpack::Oscillation;

/// The values of one entry of a list.
#[derive(Clone)]
struct Values(Vec<f64>);

fn values(text: &str) -> grainpack::Result<Values> {
    grainpack::internal::parse_range(text).map(Values)
}

#[derive(Args)]
pub struct DriveFlags {
    /// The angular frequencies, or a range such as 0.1:10:25:log
    #[arg(long, value_name = "W,...", value_delimiter = ',', value_parser = values, allow_hyphen_values = true, requires = "damping")]
    omega: Vec<Values>,
    /// The contacts' dashpots, each a mass per time, or a range
    #[arg(long, value_name = "GAMMA,...", value_delimiter = ',', value_parser = values, allow_hyphen_values = true, requires = "omega")]
    damping: Vec<Values>,
    /// The dashpot against slip at frictional contacts [default: each GAMMA]
    #[arg(long, value_name = "GAMMA_T", allow_hyphen_values = true, requires = "omega")]
    damping_tangential: Option<f64>,
}

impl DriveFlags {
    /// It is empty without the flags.
    pub fn oscillation(&self, threads: Option<usize>) -> Oscillation {
        let joined = |lists: &[Values]| lists.iter().flat_map(|list| &list.0).copied().collect::<Vec<f64>>();
        let mut oscillation = Oscillation::new(&joined(&self.omega), &joined(&self.damping));
        oscillation.damping_tangential = self.damping_tangential;
        oscillation.threads = threads;
        oscillation
    }
}
