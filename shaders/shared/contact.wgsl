// What every law shares; `cpu/contact.rs` is its twin.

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

// Of a contact with this force and overlap, or with their ratios to the distance; 0 if it is open.
fn normal_stiffness(normal_force: f32, overlap: f32) -> f32 {
    return EXPONENT * normal_force / max(overlap, TINY);
}

fn tangential_stiffness(normal_force: f32, overlap: f32) -> f32 {
    return params.tangential_constant + params.tangential_ratio * normal_stiffness(normal_force, overlap);
}

// Of a closed contact.
fn contact_stiffness(normal_force: f32, overlap: f32) -> f32 {
    return max(normal_stiffness(normal_force, overlap), tangential_stiffness(normal_force, overlap));
}

// Advances the tangential force, or contact history, of a contact that slipped by `slip`, and lets it slide at the
// Coulomb limit.
fn advance_history(history: Vector, slip: Vector, normal: Vector, normal_force: f32, overlap: f32) -> Vector {
    let stiffness = tangential_stiffness(normal_force, overlap);
    // Written so that a spring that needs no turning keeps its bits: rounding it at every step would make it creep.
    let along = dot(history, normal);
    let flattened = history - along * normal;
    let lengthening = along * along / max(dot(flattened, flattened), SMALLEST_NORMAL);
    let stretched = flattened + flattened * (lengthening / (1.0 + sqrt(1.0 + lengthening))) - stiffness * slip;
    let limit = params.friction * normal_force;
    let size = length(stretched);
    return select(stretched, stretched * (limit / size), size > limit);
}
