// One contact, of a grain with another or with a wall. `engine/contact.rs` is its twin, and explains the fields.

const TINY = 1e-30;
const SMALLEST_NORMAL = 1.1754944e-38;

// The positive part of a quantity now and at the anchor, and their difference.
struct Closed {
    now: f32,
    before: f32,
    change: f32,
}

// A quantity now, and its change since the anchor.
struct Changed {
    now: f32,
    change: f32,
}

// Of a quantity that was `before` at the anchor, and has changed by slope * shift.
fn closed_part(before: f32, slope: f32, shift: f32) -> Closed {
    let closed_before = max(before, 0.0);
    // Unlike `max`, this passes a NaN on where the compiler keeps them, which only brings the error sooner.
    let open_change = slope * shift + min(before, 0.0);
    let change = select(open_change, -closed_before, open_change < -closed_before);
    return Closed(closed_before + change, closed_before, change);
}

fn at_anchor(value: f32) -> Closed {
    return closed_part(value, 0.0, 0.0);
}

// The elastic normal force over the length of a slot's separation. For a wall, `other` is the grain itself.
fn force_ratio_of(is_wall: bool, overlap_ratio: Closed, grain: Grain, other: Grain) -> Changed {
    var ratio: Changed;
    if is_wall {
        ratio = wall_force(overlap_ratio, grain.radius);
    } else {
        ratio = pair_force_ratio(overlap_ratio, grain.radius, other.radius);
    }
    if MIXED {
        let stiffness = constants_of(grain, other).stiffness;
        return Changed(stiffness * ratio.now, stiffness * ratio.change);
    }
    return ratio;
}

const HISTORY_WIDTH = 1u + u32(COUPLES);

// The tangential force, and then any couple.
struct History {
    vectors: array<Vector, HISTORY_WIDTH>,
}

fn history_of(tangential_force: Vector, couple: Vector) -> History {
    var history: History;
    history.vectors[HISTORY_WIDTH - 1u] = couple;
    history.vectors[0] = tangential_force;
    return history;
}

fn force_in(history: History) -> Vector {
    return history.vectors[0];
}

fn couple_in(history: History) -> Vector {
    return select(Vector(), history.vectors[HISTORY_WIDTH - 1u], COUPLES);
}

// A history on its way from one list to the next.
struct SavedHistory {
    vectors: array<Packed, HISTORY_WIDTH>,
    neighbor: u32,
}

fn is_blank(history: History) -> bool {
    return all(force_in(history) == Vector()) && all(couple_in(history) == Vector());
}

fn saved(history: History, neighbor: u32) -> SavedHistory {
    var entry: SavedHistory;
    entry.vectors[HISTORY_WIDTH - 1u] = pack(couple_in(history));
    entry.vectors[0] = pack(force_in(history));
    entry.neighbor = neighbor;
    return entry;
}

// As the grain that saved it sees it, or as the other one does.
fn restored(entry: SavedHistory, is_mirrored: bool) -> History {
    let side = select(1.0, -1.0, is_mirrored);
    return history_of(side * unpack(entry.vectors[0]), side * unpack(entry.vectors[HISTORY_WIDTH - 1u]));
}

struct PairParameters {
    is_wall: bool,
    coefficient: f32,
    tangential_constant: f32,
    tangential_ratio: f32,
    rolling: f32,
    twisting: f32,
    lever: f32,
    rebound_dashpot: f32,
    normal_dashpot: f32,
    tangential_dashpot: f32,
}

// For a wall, `other` is the grain itself. A wall has none of the user's dashpots, and a smooth one no springs.
fn parameters_of(is_wall: bool, grain: Grain, other: Grain) -> PairParameters {
    let constants = constants_of(grain, other);
    let of_grains = f32(!is_wall);
    let roughness = f32(!is_wall || params.wall_friction > 0.0);
    let inverse_masses = grain.inverse_mass + of_grains * other.inverse_mass;
    let rebounds = RESTITUTION && !SCALED_MASSES && params.is_physical != 0u && inverse_masses > 0.0;
    return PairParameters(
        is_wall,
        select(constants.friction, params.wall_friction, is_wall),
        roughness * constants.tangential_constant,
        roughness * constants.tangential_ratio,
        constants.rolling,
        constants.twisting,
        select(other.radius / (grain.radius + other.radius), 1.0, is_wall),
        select(0.0, constants.dashpot_factor * inverseSqrt(max(inverse_masses, TINY)), rebounds),
        of_grains * params.normal_dashpot,
        of_grains * params.tangential_dashpot,
    );
}

// Of a contact with this force and overlap, or with their ratios to the distance; 0 if it is open.
fn normal_stiffness(normal_force: f32, overlap: f32) -> f32 {
    return EXPONENT * normal_force / max(overlap, TINY);
}

fn tangential_stiffness(pair: PairParameters, normal: f32) -> f32 {
    return pair.tangential_constant + pair.tangential_ratio * normal;
}

// Of a closed contact.
fn larger_stiffness(pair: PairParameters, normal: f32) -> f32 {
    return max(normal, select(1.0, params.stiffest_ratio, COUPLES) * tangential_stiffness(pair, normal));
}

struct Geometry {
    separation: Vector,
    distance: f32,
    overlap_ratio: f32,
    force_ratio: f32,
}

struct RelativeMotion {
    velocity: Vector,
    spin: Vector,
    own_spin: Vector,
}

struct Response {
    // On the grain, beyond the elastic normal force.
    force: Vector,
    torque: Vector,
    history: History,
    stiffness: f32,
}

// Into the plane of the contact, at the same length. One that needs no turning keeps its bits, even where a root of 1
// is not exact: rounding it at every step would make it creep.
fn turned(spring: Vector, normal: Vector) -> Vector {
    let along = dot(spring, normal);
    let flattened = spring - along * normal;
    let lengthening = along * along / max(dot(flattened, flattened), SMALLEST_NORMAL);
    return flattened + flattened * (lengthening / (1.0 + sqrt(1.0 + lengthening)));
}

fn capped(vector: Vector, limit: f32) -> Vector {
    let size = length(vector);
    return select(vector, vector * (limit / size), size > limit);
}

// Turned with the normal, which has changed by `swing`. Its part along the normal stays what it was.
fn carried(couple: Vector, normal: Vector, swing: Vector) -> Vector {
    if DIM == 2u {
        return couple;
    }
    return couple + (dot(couple, normal) * swing - dot(couple, swing) * normal);
}

// `change` is what springs as stiff as k_t would gain. A couple that is within its bounds and at rest keeps its bits.
fn next_couple(pair: PairParameters, couple: Vector, normal: Vector, change: Vector, force: f32) -> Vector {
    let rolled = couple + params.rolling_ratio * change;
    if DIM == 2u {
        return capped(rolled, pair.rolling * force);
    }
    let stretched = rolled + (params.twisting_ratio - params.rolling_ratio) * dot(change, normal) * normal;
    let twist = dot(stretched, normal);
    let roll = stretched - twist * normal;
    let most_twist = pair.twisting * force;
    return stretched + ((capped(roll, pair.rolling * force) - roll) + (clamp(twist, -most_twist, most_twist) - twist) * normal);
}

// Advances a closed contact by one step.
fn contact(pair: PairParameters, geometry: Geometry, motion: RelativeMotion, history: History) -> Response {
    let normal = geometry.separation / geometry.distance;
    let approach = dot(motion.velocity, normal) * normal;
    let stiffness = normal_stiffness(geometry.force_ratio, geometry.overlap_ratio);
    var normal_dashpot = pair.normal_dashpot;
    var slip_dashpot = pair.tangential_dashpot;
    if SCALED_MASSES {
        normal_dashpot = (DASHPOT_TIME + normal_dashpot) * stiffness;
        slip_dashpot *= stiffness;
    }
    if RESTITUTION {
        normal_dashpot += pair.rebound_dashpot * sqrt(stiffness / EXPONENT);
    }
    if !FRICTION {
        let tangential_force = slip_dashpot * (approach - motion.velocity);
        return Response(tangential_force - normal_dashpot * approach, Vector(), history, stiffness);
    }
    let slip = (motion.velocity - approach) + spin_cross(motion.spin, normal);

    let stretch = tangential_stiffness(pair, stiffness) * params.time_step;
    let stretched = turned(force_in(history), normal) - stretch * slip;
    let spring = capped(stretched, pair.coefficient * geometry.force_ratio * geometry.distance);

    var tangential_force = spring - slip_dashpot * slip;
    if SCALED_MASSES {
        // This dashpot acts on the spring's change, so it lets a contact slide freely.
        tangential_force += DASHPOT_TIME * (spring - force_in(history));
    }
    let force = tangential_force - normal_dashpot * approach;
    var torque = moment(normal, tangential_force);
    var couple = couple_in(history);
    if COUPLES {
        if !pair.is_wall {
            couple = carried(couple, normal, (approach - motion.velocity) * (params.time_step / geometry.distance));
        }
        // R* times the difference of the angular velocities.
        let turning = motion.own_spin + (pair.lever - 1.0) * motion.spin;
        couple = next_couple(pair, couple, normal, -stretch * turning, geometry.force_ratio * geometry.distance);
        torque += pair.lever * couple;
        if SCALED_MASSES {
            torque += pair.lever * DASHPOT_TIME * (couple - couple_in(history));
        }
    }
    return Response(force, torque, history_of(spring, couple), larger_stiffness(pair, stiffness));
}
