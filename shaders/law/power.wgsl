// The harmonic force, times ROOTS roots of overlap / reach. `cpu/law/power.rs` is its twin, and has the identities.

const EXPONENT = 1.0 + 0.5 * f32(ROOTS);
const USES_RADII = true;

fn times_roots(own: Closed, other: Closed, weight: f32) -> Changed {
    let root = sqrt(other.now);
    let root_before = sqrt(other.before);
    var power = root;
    var sum = 1.0;
    for (var count = 1u; count < ROOTS; count++) {
        sum = sum * root_before + power;
        power *= root;
    }
    let power_change = other.change * (sum / max(root + root_before, TINY));
    return Changed(weight * own.now * power, weight * (own.change * power + own.before * power_change));
}

fn pair_force_ratio(overlap_ratio: Closed, radius: f32, other_radius: f32) -> Changed {
    let reach = radius + other_radius;
    let ratio = 1.0 + overlap_ratio.now;
    let ratio_before = 1.0 + overlap_ratio.before;
    let strain = Closed(overlap_ratio.now / ratio, overlap_ratio.before / ratio_before, overlap_ratio.change / (ratio * ratio_before));
    return times_roots(overlap_ratio, strain, 1.0 / (reach * reach));
}

fn wall_force(depth: Closed, radius: f32) -> Changed {
    return times_roots(depth, Closed(depth.now / radius, depth.before / radius, depth.change / radius), 1.0 / (radius * radius));
}

fn wide_force(overlap: Wide, radius_product: Wide, reach: Wide) -> Wide {
    let inverse = inverse_root(times(reach, reach));
    let strain = times(overlap, inverse);
    let root = times(strain, inverse_root(strain));
    var force = times(strain, inverse);
    for (var count = 0u; count < ROOTS; count++) {
        force = times(force, root);
    }
    return force;
}
