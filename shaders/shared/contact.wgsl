// The contact laws, as pure functions; `cpu/contact.rs` is their twin.
// Normal forces come as the change since the anchor, written so that nothing large cancels.

const TINY = 1e-30;
const SMALLEST_NORMAL = 1.1754944e-38;

// The positive part of a quantity now and at the anchor, and their difference.
struct Closed {
    now: f32,
    before: f32,
    change: f32,
}

fn closed_part(before: f32, change: f32) -> Closed {
    let closed_before = max(before, 0.0);
    // `select`, not `max`, so that a NaN stays one.
    let open_change = change + min(before, 0.0);
    let closed_change = select(open_change, -closed_before, open_change < -closed_before);
    return Closed(closed_before + closed_change, closed_before, closed_change);
}

// Force over distance, now and as its change, from the squeeze.
fn pair_force_ratio(overlap_ratio: Closed, radius: f32, other_radius: f32) -> vec2<f32> {
    if LAW == HERTZ {
        // weight * sqrt(k^3 / (1 + k)); its change comes from the difference of the squares.
        let weight = 4.0 / 3.0 * sqrt(radius * other_radius);
        let ratio = 1.0 + overlap_ratio.now;
        let ratio_before = 1.0 + overlap_ratio.before;
        let root = overlap_ratio.now * sqrt(overlap_ratio.now * ratio);
        let roots = root * ratio_before + overlap_ratio.before * sqrt(overlap_ratio.before * ratio_before) * ratio;
        let sum = overlap_ratio.now + overlap_ratio.before;
        let squares = sum * sum + overlap_ratio.now * overlap_ratio.before * (sum - 1.0);
        return weight * vec2(root / ratio, overlap_ratio.change * (squares / max(roots, TINY)));
    }
    let reach = radius + other_radius;
    return select(1.0, 1.0 / (reach * reach), LAW == HARMONIC) * vec2(overlap_ratio.now, overlap_ratio.change);
}

// The force of a wall, now and as its change, from the depth.
fn wall_force(depth: Closed, radius: f32) -> vec2<f32> {
    if LAW == HERTZ {
        let root = sqrt(depth.now);
        let root_before = sqrt(depth.before);
        let slope = (depth.now + root * root_before + depth.before) / max(root + root_before, TINY);
        return 4.0 / 3.0 * sqrt(radius) * vec2(depth.now * root, slope * depth.change);
    }
    return select(1.0, 1.0 / (radius * radius), LAW == HARMONIC) * vec2(depth.now, depth.change);
}

// Advances the tangential force of a contact that slipped by `slip`, and lets it slide at the Coulomb limit.
fn advance_spring(history: Vector, slip: Vector, normal: Vector, normal_force: f32, overlap: f32) -> Vector {
    let normal_stiffness = select(1.0, 1.5, LAW == HERTZ) * normal_force / max(overlap, TINY);
    let stiffness = params.tangential_constant + params.tangential_ratio * normal_stiffness;
    // Written so that a spring that needs no turning keeps its bits: rounding it at every step would make it creep.
    let along = dot(history, normal);
    let flattened = history - along * normal;
    let lengthening = along * along / max(dot(flattened, flattened), SMALLEST_NORMAL);
    let stretched = flattened + flattened * (lengthening / (1.0 + sqrt(1.0 + lengthening))) - stiffness * slip;
    let limit = params.friction * normal_force;
    let size = length(stretched);
    return select(stretched, stretched * (limit / size), size > limit);
}
