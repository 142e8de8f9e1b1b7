// f = overlap / reach^2. `cpu/law/harmonic.rs` is its twin.

const EXPONENT = 1.0;
const USES_RADII = true;

fn pair_force_ratio(overlap_ratio: Closed, radius: f32, other_radius: f32) -> Changed {
    let reach = radius + other_radius;
    let weight = 1.0 / (reach * reach);
    return Changed(weight * overlap_ratio.now, weight * overlap_ratio.change);
}

fn wall_force(depth: Closed, radius: f32) -> Changed {
    let weight = 1.0 / (radius * radius);
    return Changed(weight * depth.now, weight * depth.change);
}

fn wide_force(overlap: Wide, radius_product: Wide, reach: Wide) -> Wide {
    let inverse = inverse_root(times(reach, reach));
    return times(overlap, times(inverse, inverse));
}
