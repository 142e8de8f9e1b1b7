//! Flags that several commands share.

use clap::Args;
use grainpack::{Backend, FixedSides, Protocol};

#[derive(Args, Clone)]
#[command(next_help_heading = "Material")]
pub struct MaterialFlags {
    /// With --poisson-ratio, selects Hertz's law and its stiffness, and with friction Mindlin's
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub youngs_modulus: Option<f64>,
    /// Goes with --youngs-modulus
    #[arg(long, value_name = "NU", allow_hyphen_values = true)]
    pub poisson_ratio: Option<f64>,
    /// Gives the masses; in 2D it is a mass per area
    #[arg(long, value_name = "RHO", allow_hyphen_values = true)]
    pub density: Option<f64>,
    /// Mass of every grain [default: the file's, else 1]
    #[arg(long, value_name = "M", allow_hyphen_values = true)]
    pub mass: Option<f64>,
    /// Make masses proportional to volume, M being that of a grain of diameter 1
    #[arg(long)]
    pub mass_by_volume: bool,
}

#[derive(Args, Clone)]
pub struct ContactFlags {
    /// A contact resists rolling with a torque of up to this times R* f [default: 0]
    #[arg(long, value_name = "MU_R", allow_hyphen_values = true)]
    pub rolling_friction: Option<f64>,
    /// The same for twisting about the normal, in 3D [default: 0]
    #[arg(long, value_name = "MU_W", allow_hyphen_values = true)]
    pub twisting_friction: Option<f64>,
    /// Coulomb coefficient at the walls [default: 0]
    #[arg(long, value_name = "MU", allow_hyphen_values = true)]
    pub wall_friction: Option<f64>,
    /// The share of its speed with which a collision rebounds, in pouring and in flow [default: 1; 0.5 to pour]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub restitution: Option<f64>,
}

#[derive(Args, Clone)]
pub struct ContainerFlags {
    /// A cylinder about z, of which only the length changes
    #[arg(long, value_name = "D", allow_hyphen_values = true)]
    pub tube_diameter: Option<f64>,
    /// Along minus the last axis, onto a floor; `pack` then pours a bed into a tube or between --fixed-sides
    #[arg(long, value_name = "G", allow_hyphen_values = true)]
    pub gravity: Option<f64>,
}

#[derive(Args, serde::Serialize)]
#[command(next_help_heading = "Engine")]
pub struct EngineFlags {
    /// auto, gpu or cpu; auto takes a hardware GPU from 20,000 grains on [default: auto]
    #[arg(long)]
    pub backend: Option<Backend>,
    /// The GPU to use: its index in `grainpack devices`, or part of its name
    #[arg(long)]
    pub adapter: Option<String>,
    /// CPU threads; the result does not depend on them [default: all cores]
    #[arg(long)]
    pub threads: Option<usize>,
    /// quench, anneal, swap or verlet [default: verlet with friction, else quench, or anneal to pack 10,000 grains and more]
    #[arg(long)]
    pub protocol: Option<Protocol>,
    /// The largest net force on a grain, over the mean contact force [default: 1e-8, or 1e-5 with friction]
    #[arg(long, allow_hyphen_values = true)]
    pub tol: Option<f64>,
    /// Fail after this many steps [default: 2e7]
    #[arg(long, value_name = "STEPS", value_parser = count::<u64>, allow_hyphen_values = true)]
    pub max_steps: Option<u64>,
    /// The least time between two periodic checkpoints [default: 60]
    #[arg(long, value_name = "SECONDS", allow_hyphen_values = true)]
    pub checkpoint_seconds: Option<f64>,
}

#[derive(Args)]
pub struct BoxFlags {
    /// The proportions of the sides [default: equal; in `relax`, the file's]
    #[arg(long, value_name = "X,Y[,Z]", value_delimiter = ',', allow_hyphen_values = true)]
    pub aspect: Option<Vec<f64>>,
    /// Sides that keep a length while the others compress, such as y=7 or y=7,z=5 [default: none; in `relax`, the file's]
    #[arg(long, value_name = "AXIS=L,...", value_parser = fixed_sides)]
    pub fixed_sides: Option<FixedSides>,
    /// Let each free side move on its own, until their normal stresses are equal
    #[arg(long)]
    pub independent_sides: bool,
    /// Let the sides and the tilts move, until the stress is isotropic
    #[arg(long)]
    pub shear_stabilized: bool,
}

#[derive(Args)]
pub struct DashpotFlags {
    /// Extra normal dashpot, a rate [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub gamma_normal: Option<f64>,
    /// Tangential dashpot, a rate [default: 0]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    pub gamma_tangential: Option<f64>,
}

/// A whole number, also when written as `1e5`.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let whole = text.replace('_', "").parse::<f64>().ok().filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.and_then(|number| T::try_from(number as u64).ok()).ok_or("give a whole number, such as 100000 or 1e5")
}

/// Lengths by axis, such as `y=7,z=5`, or `none`.
fn fixed_sides(text: &str) -> Result<FixedSides, &'static str> {
    const FORM: &str = "give lengths by axis, such as y=7 or y=7,z=5, or none";
    let mut sides = FixedSides::default();
    for entry in text.to_lowercase().split(',').filter(|entry| entry.trim() != "none") {
        let (axis, length) = entry.split_once('=').ok_or(FORM)?;
        let side = match axis.trim() {
            "x" => &mut sides.x,
            "y" => &mut sides.y,
            "z" => &mut sides.z,
            _ => return Err(FORM),
        };
        if side.replace(length.trim().parse().map_err(|_| FORM)?).is_some() {
            return Err("an axis is named twice");
        }
    }
    Ok(sides)
}

/// Copies each flag that was given over the setting of the same name.
macro_rules! apply {
    ($flags:expr => $settings:expr; $($name:ident),+) => {
        $(if let Some(value) = $flags.$name {
            $settings.$name = value.into();
        })+
    };
}

pub(super) use apply;

/// The copies of a tiling along each axis.
#[derive(Clone)]
pub struct Copies(pub Vec<usize>);

impl std::str::FromStr for Copies {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let counts: Result<_, _> = text.split(['x', 'X', '×', ',']).map(|count| count.trim().parse()).collect();
        counts.map(Self).map_err(|_| "give a count for each axis, such as 2x2")
    }
}

pub fn pair<T: std::str::FromStr>(text: &str) -> Result<[T; 2], &'static str> {
    let parsed: Option<Vec<T>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    parsed.and_then(|parts| parts.try_into().ok()).ok_or("give two, with a comma between them")
}
