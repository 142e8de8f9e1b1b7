//! The energy of small motions as a sum of squares, from which H, Γ and the response to strain all follow.

use super::VibrationOptions;
use crate::analysis::rattlers::weak_grains;
use crate::error::Result;
use crate::linear::SparseMatrix;
use crate::model::grain::freedoms_per_grain;
use crate::model::network::{ContactPair, Grip, Network, WallContact};
use crate::model::packing::Packing;
use crate::model::space::{Vector, Wall};
use crate::model::springs::Spring;
use crate::support::groups::Groups;

/// A contact this close to the Coulomb limit counts as sliding.
const AT_LIMIT: f64 = 1e-6;
/// A grain whose contacts all carry less than this share of the mean force merely floats against them.
const AFLOAT: f64 = 1e-4;
/// Of a sphere that turns.
const MOST_FREEDOMS: usize = 6;

/// A spring along one direction. Its stretch is `gradient` · the freedoms of its grains, plus `direction` · ε `branch`.
pub(super) struct Term {
    pub stiffness: f64,
    /// The factors of γ and of γ_t.
    pub damping: [f64; 2],
    pub direction: Vector,
    pub branch: Vector,
    pub gradient: [[f64; MOST_FREEDOMS]; 2],
}

/// The one way in which a frictional sphere on two contacts can move without stretching a spring: it rolls about the
/// line through the two points. Forces at those points have no torque about that line, so nothing ever drives or
/// resists this motion.
#[derive(Clone, Copy)]
struct Rolling {
    axis: Vector,
    /// Of the centre, for a unit angle.
    shift: Vector,
}

impl Rolling {
    /// `normals` point from the centre to the contacts.
    fn new(radius: f64, normals: [Vector; 2]) -> Self {
        let axis = (normals[0] - normals[1]).normalize();
        Self { axis, shift: normals[0].cross(&axis) * radius }
    }

    /// For each grain of a frictional packing of spheres, its rolling if it has one. A grain that floats against it
    /// gives way, and so is no third contact.
    fn of_each(network: &Network) -> Vec<Option<Self>> {
        let is_afloat = &weak_grains(network, AFLOAT);
        let both_ends = |contact: &ContactPair| {
            let [first, second] = contact.ends();
            [(first, second, contact.normal), (second, first, -contact.normal)]
                .into_iter()
                .filter(|&(own, other, _)| is_afloat[own] || !is_afloat[other])
                .map(|(own, _, normal)| (own, normal))
        };
        let normals = Groups::new(network.packing.len(), network.contacts.iter().flat_map(both_ends));
        let rolling = |(grain, &radius): (usize, &f64)| Some(Self::new(radius, normals.get(grain).try_into().ok()?));
        let mut rollings: Vec<Option<Self>> = network.packing.radii.iter().enumerate().map(rolling).collect();
        network.walls.iter().for_each(|wall| rollings[wall.grain] = None);
        rollings
    }

    /// Makes a term blind to the rolling, which so becomes an exact zero mode. A symmetric H cannot otherwise be
    /// neutral there: the true response is not symmetric.
    fn remove_from(&self, gradient: &mut [f64; MOST_FREEDOMS]) {
        let (translation, rotation) = gradient.split_at_mut(3);
        let stretch =
            Vector::from_row_slice(translation).dot(&self.shift) + Vector::from_row_slice(rotation).dot(&self.axis);
        // The angle takes all of the change, so that translations of the whole packing stay free.
        rotation.iter_mut().zip(&self.axis).for_each(|(weight, share)| *weight -= stretch * share);
    }
}

pub(super) struct Terms<'a> {
    network: Network<'a>,
    /// Empty unless the grains are frictional spheres that nothing keeps from rolling.
    rollings: Vec<Option<Rolling>>,
    options: VibrationOptions,
    /// Of one grain.
    pub freedoms: usize,
}

impl<'a> Terms<'a> {
    pub fn new(backbone: &'a Packing, options: &VibrationOptions) -> Result<Self> {
        let freedoms = freedoms_per_grain(backbone.space.dim, backbone.model.friction.is_some());
        let network = Network::of(backbone)?;
        let rollings = if freedoms == MOST_FREEDOMS && !backbone.model.has_couples() {
            Rolling::of_each(&network)
        } else {
            Vec::new()
        };
        Ok(Self { network, rollings, options: *options, freedoms })
    }

    /// Without the contacts through the x faces, or with the x walls.
    pub fn opened_along_x(mut self) -> Self {
        let Packing { space, positions, .. } = self.network.packing;
        self.network.contacts.retain(|contact| {
            let [first, second] = contact.ends().map(|grain| space.wrap_into_cell(positions[grain]));
            space.image_of(&(first + contact.normal * contact.distance - second))[0] == 0
        });
        self.network.walls.retain(|wall| !matches!(wall.wall, Wall::Flat { axis: 0, .. }));
        self
    }

    pub fn mean_normal_stiffness(&self) -> f64 {
        self.network.mean(|contact| self.network.normal_stiffness(contact))
    }

    /// Visits each contact's two grains, or a wall contact's one, with its terms.
    pub fn visit(&self, mut visit: impl FnMut(&[usize], &[Term])) {
        for (contact, spring) in self.network.sprung_contacts() {
            visit(&contact.ends(), &self.of_contact(contact, spring));
        }
        let Packing { space, model, positions, radii, .. } = self.network.packing;
        if !self.options.grane_walls {
            return self.network.walls.iter().for_each(|wall| visit(&[wall.grain], &self.of_wall(wall)));
        }
        let faces = if space.has_walls() { *space } else { space.with_periodic_axes([false, true, true]) };
        for grain in (0..radii.len()).filter(|&grain| faces.touches_wall(&space.wrap(positions[grain]), radii[grain])) {
            visit(
                &[grain],
                &(0..space.dim)
                    .map(|axis| self.holding(Vector::ith(axis, 1.0), model.stiffness, Vector::zeros()))
                    .collect::<Vec<Term>>(),
            );
        }
    }

    /// A spring between one grain's centre and something that stays put.
    fn holding(&self, direction: Vector, stiffness: f64, branch: Vector) -> Term {
        let gradient = [self.freedom_weights(-direction, Vector::zeros()), [0.0; MOST_FREEDOMS]];
        Term { stiffness, damping: [0.0; 2], direction, branch, gradient }
    }

    fn of_wall(&self, wall: &WallContact) -> Vec<Term> {
        let Packing { space, positions, radii, .. } = self.network.packing;
        let mut terms = vec![self.holding(wall.normal, self.network.wall_stiffness(wall), wall.branch())];
        if wall.wall == Wall::Tube && !self.options.unstressed {
            // A grain that moves straight along the curved wall presses into it.
            let prestress = wall.force / space.off_axis(&positions[wall.grain]).norm();
            terms.push(self.holding(Vector::z().cross(&wall.normal), prestress, Vector::zeros()));
        }
        if let Some(grip) = self.network.wall_grip(wall) {
            let radius = radii[wall.grain];
            let sliding = self.sliding_terms(&grip, [radius, 0.0], wall.branch());
            terms.extend(sliding.map(|term| Term { damping: [0.0; 2], ..term }));
            terms.extend(self.couple_terms(&grip, radius));
        }
        terms
    }

    fn tangents(&self, normal: Vector) -> impl Iterator<Item = Vector> {
        let dim = self.network.packing.space.dim;
        let away = if dim == 2 { 2 } else { normal.iamin() };
        let tangent = Vector::ith(away, 1.0).cross(&normal).normalize();
        [tangent, normal.cross(&tangent)].into_iter().take(dim - 1)
    }

    /// That of a spring which holds `load`, under a bound with this coefficient.
    fn stuck_stiffness(&self, grip: &Grip, load: Vector, coefficient: f64) -> f64 {
        let slides = self.options.free_sliding && load.norm() >= (1.0 - AT_LIMIT) * coefficient * grip.force;
        if slides || coefficient == 0.0 { 0.0 } else { grip.stiffness }
    }

    fn sliding_terms(&self, grip: &Grip, radii: [f64; 2], branch: Vector) -> impl Iterator<Item = Term> {
        let stiffness = self.stuck_stiffness(grip, grip.spring.force, grip.friction.coefficient);
        self.tangents(grip.normal).map(move |direction| {
            // t · (θ × n) = θ · (n × t).
            let [first, second] = radii.map(|radius| direction.cross(&grip.normal) * radius);
            let gradient = [self.freedom_weights(-direction, first), self.freedom_weights(direction, second)];
            Term { stiffness, damping: [0.0, 1.0], direction, branch, gradient }
        })
    }

    /// The springs against rolling and twisting, which R* (θ_i − θ_j) stretches.
    fn couple_terms(&self, grip: &Grip, reduced_radius: f64) -> impl Iterator<Item = Term> {
        let Grip { normal, friction, .. } = *grip;
        let [rolling, twisting] = grip.rolling_and_twisting();
        let against_rolling = friction.rolling_ratio * self.stuck_stiffness(grip, rolling, friction.rolling);
        let against_twisting = friction.twisting_ratio * self.stuck_stiffness(grip, twisting, friction.twisting);
        let axes = self.tangents(normal).map(move |tangent| (normal.cross(&tangent), against_rolling));
        axes.chain([(normal, against_twisting)]).filter(|&(_, stiffness)| stiffness > 0.0).map(
            move |(axis, stiffness)| {
                let gradient =
                    [1.0, -1.0].map(|sign| self.freedom_weights(Vector::zeros(), axis * (sign * reduced_radius)));
                Term { stiffness, damping: [0.0; 2], direction: Vector::zeros(), branch: Vector::zeros(), gradient }
            },
        )
    }

    fn freedom_weights(&self, translation: Vector, rotation: Vector) -> [f64; MOST_FREEDOMS] {
        let t = translation;
        let r = rotation;
        if self.network.packing.space.dim == 2 {
            [t.x, t.y, r.z, 0.0, 0.0, 0.0]
        } else {
            [t.x, t.y, t.z, r.x, r.y, r.z]
        }
    }

    fn of_contact(&self, contact: &ContactPair, spring: Spring) -> Vec<Term> {
        let packing = self.network.packing;
        let branch = contact.normal * contact.distance;
        let between_centres = |stiffness: f64, damping: f64, direction: Vector| {
            let gradient =
                [-direction, direction].map(|translation| self.freedom_weights(translation, Vector::zeros()));
            Term { stiffness, damping: [damping, 0.0], direction, branch, gradient }
        };
        let mut terms = vec![between_centres(self.network.normal_stiffness(contact), 1.0, contact.normal)];
        let prestress = if self.options.unstressed { 0.0 } else { -contact.force / contact.distance };
        let damping = f64::from(packing.model.friction.is_none());
        terms.extend(self.tangents(contact.normal).map(|tangent| between_centres(prestress, damping, tangent)));
        if let Some(grip) = self.network.grip(contact, spring) {
            terms.extend(self.sliding_terms(&grip, contact.ends().map(|grain| packing.radii[grain]), branch));
            terms.extend(self.couple_terms(&grip, packing.reduced_radius(&spring)));
        }
        if !self.options.unstressed && self.freedoms == MOST_FREEDOMS {
            terms.extend(self.twist_terms(contact, &spring.force));
            for (end, grain) in contact.ends().into_iter().enumerate() {
                if let Some(Some(rolling)) = self.rollings.get(grain) {
                    terms.iter_mut().for_each(|term| rolling.remove_from(&mut term.gradient[end]));
                }
            }
        }
        terms
    }

    /// The prestress of a tangential force: as the normal turns, that force gains a torque about it. With
    /// w = n · (R_i θ_i + R_j θ_j), this is −du · (f_t × n) w/r, here as the difference of two squares.
    fn twist_terms(&self, contact: &ContactPair, tangential_force: &Vector) -> [Term; 2] {
        let direction = tangential_force.cross(&contact.normal).try_normalize(0.0).unwrap_or_default();
        [1.0, -1.0].map(|sign| {
            let [first, second] =
                contact.ends().map(|grain| contact.normal * (sign * self.network.packing.radii[grain]));
            Term {
                stiffness: -sign * tangential_force.norm() / (4.0 * contact.distance),
                damping: [0.0; 2],
                direction,
                branch: contact.normal * contact.distance,
                gradient: [self.freedom_weights(-direction, first), self.freedom_weights(direction, second)],
            }
        })
    }

    /// Σ weight × gradient gradientᵀ, with every diagonal entry stored.
    pub fn assemble(&self, weight: impl Fn(&Term) -> f64) -> SparseMatrix {
        let links = self.network.contacts.iter().map(ContactPair::ends);
        let mut matrix = SparseMatrix::of_blocks(self.network.packing.len(), self.freedoms, links);
        self.visit(|ends, terms| {
            for (a, b) in (0..ends.len()).flat_map(|a| (0..ends.len()).map(move |b| (a, b))) {
                matrix.add_to_block([ends[a], ends[b]], self.freedoms, |row, column| {
                    terms.iter().map(|term| weight(term) * (term.gradient[a][row] * term.gradient[b][column])).sum()
                });
            }
        });
        matrix
    }
}
