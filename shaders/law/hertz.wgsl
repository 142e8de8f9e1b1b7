// f = (4/3) sqrt(reduced radius) overlap^1.5. `cpu/law/hertz.rs` is its twin, and has the identities.

const EXPONENT = 1.5;
const USES_RADII = true;

fn pair_force_ratio(overlap_ratio: Closed, radius: f32, other_radius: f32) -> Changed {
    let weight = 4.0 / 3.0 * sqrt(radius * other_radius);
    let now = overlap_ratio.now;
    let before = overlap_ratio.before;
    let ratio = 1.0 + now;
    let ratio_before = 1.0 + before;
    let root = now * sqrt(now * ratio);
    let roots = root * ratio_before + before * sqrt(before * ratio_before) * ratio;
    let sum = now + before;
    let squares = sum * sum + now * before * (sum - 1.0);
    return Changed(weight * (root / ratio), weight * (overlap_ratio.change * (squares / max(roots, TINY))));
}

fn wall_force(depth: Closed, radius: f32) -> Changed {
    let weight = 4.0 / 3.0 * sqrt(radius);
    let root = sqrt(depth.now);
    let root_before = sqrt(depth.before);
    let slope = (depth.now + root * root_before + depth.before) / max(root + root_before, TINY);
    return Changed(weight * (depth.now * root), weight * (slope * depth.change));
}

fn wide_force(overlap: Wide, radius_product: Wide, reach: Wide) -> Wide {
    let four_thirds = Wide(Fixed(0xaaaaaaabu, 0xaaaaaaaau), -63);
    let product = times(radius_product, overlap);
    return times(times(four_thirds, overlap), times(product, inverse_root(times(product, reach))));
}
