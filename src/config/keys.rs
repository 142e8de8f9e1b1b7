//! Every key of a [`Config`], once: its default, its role, and where else it shows.
//!
//! The table makes the struct's `Default`, so a field that it lacks does not compile. `defaults.rs` has the values
//! of the keys that others can imply.

use super::{
    Cadence, Config, ContactAnalysis, DEFAULT_CHECKPOINT_SECONDS, DEFAULT_MAX_STEPS, Deformation, Distribution,
    FixedSides, OutputFormat,
};
use crate::engine::Backend;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Decides which packing results, so a file or a checkpoint with another value is another run's.
    Identity,
    /// Decides when a run is done, or gives up. It is stored, but may change before a run resumes.
    Stopping,
    /// Suits the run to a machine.
    Machine,
    /// Decides what is written or shown, and where.
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    /// The result's name tells its values apart, so in a sweep they need no folders.
    InFileName,
    /// One value is a list itself, so only a list of lists varies it in a sweep.
    ListValued,
    /// Likewise, one value is a list of lists.
    TableValued,
    /// A sweep's tables show it whether or not it varies, in the order of this table.
    Column,
    /// It has no meaning for a run in memory.
    NeedsFolder,
}

macro_rules! keys {
    ($($key:ident = $default:expr, $role:ident $(, $mark:ident)*;)+) => {
        impl Default for Config {
            fn default() -> Self {
                Self { $($key: $default,)+ resolution: None }
            }
        }

        impl Config {
            /// The same settings, but those of these roles at their defaults.
            pub(super) fn without(&self, roles: &[Role]) -> Self {
                let mut config = self.clone();
                $(if roles.contains(&Role::$role) {
                    config.$key = $default;
                })+
                config
            }
        }

        const MARKS: &[(&str, &[Mark])] = &[$((stringify!($key), &[$(Mark::$mark),*])),+];
    };
}

keys! {
    n = None, Identity, InFileName, Column;
    dim = 2, Identity, InFileName, Column;
    pressure = None, Identity, InFileName, Column;
    virial_pressure = None, Identity, InFileName, Column;
    packing_fraction = None, Identity, InFileName;
    void_ratio = None, Identity, InFileName;
    law = None, Identity, InFileName, Column;
    exponent = None, Identity, InFileName;
    seed = 1, Identity, InFileName;
    protocol = None, Identity, Column;
    stiffness = None, Identity, Column;
    diameter = None, Identity, Column;
    distribution = Distribution::Binary, Identity, Column;
    size_ratio = 1.4, Identity, Column;
    number_fraction = 0.5, Identity, Column;
    polydispersity = 0.2, Identity, Column;
    size_exponent = None, Identity;
    diameters = None, Identity, ListValued;
    diameters_file = None, Identity;
    sieve = None, Identity;
    sieve_columns = None, Identity, ListValued;
    sieve_kind = None, Identity;
    sieve_unit = None, Identity;
    smallest = None, Identity;
    largest = None, Identity;
    sieve_curve = None, Identity, TableValued;
    youngs_modulus = None, Identity;
    poisson_ratio = None, Identity;
    density = None, Identity;
    mass = None, Identity, Column;
    friction = 0.0, Identity, Column;
    kt_ratio = None, Identity, Column;
    aspect = None, Identity, ListValued, Column;
    walls = [false; 3], Identity, Column;
    fixed_sides = FixedSides::default(), Identity, Column;
    independent_sides = false, Identity, Column;
    shear_stabilized = false, Identity, InFileName;
    mass_by_volume = None, Identity, Column;
    mindlin = None, Identity, Column;
    gamma_normal = 0.0, Identity, Column;
    gamma_tangential = 0.0, Identity, Column;
    inertial_number = None, Identity;
    rolling_friction = None, Identity;
    twisting_friction = None, Identity;
    rolling_ratio = None, Identity;
    twisting_ratio = None, Identity;
    wall_friction = None, Identity;
    restitution = None, Identity;
    tube_diameter = None, Identity;
    gravity = None, Identity;
    materials = Vec::new(), Identity, ListValued;
    pairs = Vec::new(), Identity, ListValued;
    descent = true, Identity, Column;
    swap_rounds = None, Identity;

    tol = None, Stopping, Column;
    max_steps = DEFAULT_MAX_STEPS, Stopping;

    backend = Backend::Auto, Machine;
    adapter = None, Machine;
    threads = None, Machine;
    checkpoint_seconds = DEFAULT_CHECKPOINT_SECONDS, Machine;

    out = "junkyard".into(), Output;
    format = OutputFormat::Mat, Output, NeedsFolder;
    force = false, Output, NeedsFolder;
    plot = false, Output, NeedsFolder;
    animation = false, Output, NeedsFolder;
    save_friction_state = false, Output, NeedsFolder;
    tile = None, Output, ListValued, NeedsFolder;
    no_overlap = false, Output, NeedsFolder;
    gap = 0.0, Output, NeedsFolder;
    deform = Deformation::default(), Output, NeedsFolder;
    eig = false, Output, NeedsFolder;
    unstressed = false, Output, Column;
    contact_analysis = ContactAnalysis::default(), Output, NeedsFolder;
    thermo = Cadence::default(), Output, NeedsFolder;
    trajectory = Cadence::default(), Output, NeedsFolder;
}

impl Mark {
    pub fn keys(self) -> impl Iterator<Item = &'static str> {
        MARKS.iter().filter(move |(_, marks)| marks.contains(&self)).map(|&(key, _)| key)
    }

    pub fn is_on(self, key: &str) -> bool {
        self.keys().any(|marked| marked == key)
    }
}
