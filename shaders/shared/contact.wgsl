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

// The elastic normal force over the length of a slot's separation.
fn force_ratio_of(neighbor: u32, overlap_ratio: Closed, radius: f32, other_radius: f32) -> Changed {
    if is_wall(neighbor) {
        return wall_force(overlap_ratio, radius);
    }
    return pair_force_ratio(overlap_ratio, radius, other_radius);
}

struct History {
    tangential_force: Vector,
}

// A history on its way from one list to the next.
struct SavedHistory {
    tangential_force: Packed,
    neighbor: u32,
}

fn is_blank(history: History) -> bool {
    return all(history.tangential_force == Vector());
}

fn saved(history: History, neighbor: u32) -> SavedHistory {
    return SavedHistory(pack(history.tangential_force), neighbor);
}

// As the grain that saved it sees it, or as the other one does.
fn restored(entry: SavedHistory, is_mirrored: bool) -> History {
    return History(select(1.0, -1.0, is_mirrored) * unpack(entry.tangential_force));
}

struct PairParameters {
    coefficient: f32,
    tangential_constant: f32,
    tangential_ratio: f32,
    normal_dashpot: f32,
    tangential_dashpot: f32,
    dashpot_time: f32,
}

// A wall is smooth, and has no dashpots.
fn parameters_with(is_wall: bool) -> PairParameters {
    if is_wall {
        return PairParameters();
    }
    return PairParameters(
        params.friction,
        params.tangential_constant,
        params.tangential_ratio,
        params.normal_dashpot,
        params.tangential_dashpot,
        DASHPOT_TIME,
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
    return max(normal, tangential_stiffness(pair, normal));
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

// Advances a closed contact by one step.
fn contact(pair: PairParameters, geometry: Geometry, motion: RelativeMotion, history: History) -> Response {
    let normal = geometry.separation / geometry.distance;
    let approach = dot(motion.velocity, normal) * normal;
    let stiffness = normal_stiffness(geometry.force_ratio, geometry.overlap_ratio);
    var normal_dashpot = pair.normal_dashpot;
    var slip_dashpot = pair.tangential_dashpot;
    if SCALED_MASSES {
        normal_dashpot = (pair.dashpot_time + normal_dashpot) * stiffness;
        slip_dashpot *= stiffness;
    }
    if !FRICTION {
        let tangential_force = slip_dashpot * (approach - motion.velocity);
        return Response(tangential_force - normal_dashpot * approach, Vector(), history, stiffness);
    }
    let slip = (motion.velocity - approach) + spin_cross(motion.spin, normal);

    let stretch = tangential_stiffness(pair, stiffness) * params.time_step;
    let stretched = turned(history.tangential_force, normal) - stretch * slip;
    let spring = capped(stretched, pair.coefficient * geometry.force_ratio * geometry.distance);

    var tangential_force = spring - slip_dashpot * slip;
    if SCALED_MASSES {
        // This dashpot acts on the spring's change, so it lets a contact slide freely.
        tangential_force += pair.dashpot_time * (spring - history.tangential_force);
    }
    let force = tangential_force - normal_dashpot * approach;
    return Response(force, moment(normal, tangential_force), History(spring), larger_stiffness(pair, stiffness));
}
