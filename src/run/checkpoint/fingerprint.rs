//! The identities of the runs that start from a given state. Their texts are stored, so they never change.

use super::Identity;
use crate::config::Deformation;
use crate::model::contact::{DEFAULT_KT_RATIO, Friction, Model, Tangential, customary_diameter};
use crate::model::packing::Packing;
use crate::model::record::Target;
use crate::model::space::name_axes;
use crate::protocol::{Balance, Conditions, Goal, Protocol, Route};

impl Identity {
    pub fn of_relaxation(packing: &Packing, balance: &Balance, packing_fraction: Option<f64>, route: Route) -> Self {
        let fraction = packing_fraction.map_or(String::new(), |fraction| format!(" fraction={fraction}"));
        let text_with = |model| relaxation(packing, model, balance.target, route, balance.conditions()) + &fraction;
        Self::Fingerprint {
            own: text_with(packing.model),
            released: model_read_by_first_release(packing).map(text_with),
        }
    }

    pub fn of_deformation(packing: &Packing, deformation: &Deformation, protocol: Protocol) -> Self {
        let path = serde_json::json!(deformation);
        let own = format!("deform {:08x} {protocol} {path}", fingerprint(packing, packing.model, None));
        Self::Fingerprint { own, released: None }
    }
}

/// Settings at their defaults add nothing, as in released ones.
fn relaxation(packing: &Packing, model: Model, target: Option<Target>, route: Route, conditions: Conditions) -> String {
    let Route { protocol, dashpots, .. } = route;
    let Conditions { free_axes, independent_sides, .. } = conditions;
    let mut identity = format!("relax {:08x} {protocol}", fingerprint(packing, model, target));
    if target.is_some() && (independent_sides || free_axes[..packing.space.dim].contains(&false)) {
        identity += &format!(" free={free_axes:?} independent={independent_sides}");
    }
    if conditions.shear_stabilized {
        identity += " stabilized";
    }
    if dashpots.normal + dashpots.tangential > 0.0 {
        identity += &format!(" dashpots={},{}", dashpots.normal, dashpots.tangential);
    }
    identity
}

/// For a file that states no Kt, 0.1.0 took the default from the smallest grain.
fn model_read_by_first_release(packing: &Packing) -> Option<Model> {
    let model = packing.model;
    let friction = packing.model.friction?;
    let default_at = |diameter| Tangential::from_ratio(DEFAULT_KT_RATIO, model.law, model.stiffness, diameter);
    let is_default =
        friction.tangential == default_at(customary_diameter(packing.radii.iter().map(|radius| 2.0 * radius)));
    let tangential = default_at(packing.smallest_diameter());
    is_default.then_some(Model { friction: Some(Friction { tangential, ..friction }), ..model })
}

/// A checksum of all in the input that the run depends on.
fn fingerprint(packing: &Packing, model: Model, target: Option<Target>) -> u32 {
    let Packing { space, positions, radii, springs, .. } = packing;
    let targets = match target {
        None => [0.0, 0.0],
        Some(Target::Pressure(pressure)) => [pressure, 0.0],
        Some(Target::VirialPressure(pressure)) => [0.0, pressure],
    };
    let friction = model.friction.map_or([0.0; 3], |friction| {
        let (constant, ratio) = friction.tangential.terms();
        [friction.coefficient, constant, ratio]
    });
    let sides = space.lengths();
    let vectors = positions
        .iter()
        .copied()
        .chain(springs.iter().map(|spring| spring.force))
        .chain([sides])
        .flat_map(<[f64; 3]>::from);
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(format!("{} {}", model.law, name_axes(space.periodic_axes())).as_bytes());
    model.law.stated_exponent().into_iter().for_each(|exponent| hasher.update(&exponent.to_le_bytes()));
    for number in vectors.chain(radii.iter().copied()).chain(targets).chain(friction).chain([model.stiffness]) {
        hasher.update(&number.to_le_bytes());
    }
    space.tilt().iter().filter(|_| space.is_tilted()).for_each(|tilt| hasher.update(&tilt.to_le_bytes()));
    if packing.is_extended() {
        extensions(packing).for_each(|number| hasher.update(&number.to_le_bytes()));
    }
    hasher.finalize()
}

/// All that release 0.2.0 did not have.
fn extensions(Packing { space, model, springs, makeup, .. }: &Packing) -> impl Iterator<Item = f64> {
    let of_friction = model
        .friction
        .into_iter()
        .flat_map(|own| [own.rolling, own.twisting, own.rolling_ratio, own.twisting_ratio, own.wall]);
    let of_materials = makeup.materials.iter().flat_map(|own| {
        own.table.iter().flat_map(|pair| pair.values()).chain(own.types.iter().map(|&own| f64::from(own)))
    });
    let couples = springs.iter().flat_map(|spring| <[f64; 3]>::from(spring.couple));
    let scalars = [model.restitution, space.tube_diameter().unwrap_or(0.0)];
    scalars.into_iter().chain(of_friction).chain(of_materials).chain(couples).chain(makeup.weights.iter().copied())
}
