// f = overlap. `cpu/law/hooke.rs` is its twin.

const EXPONENT = 1.0;
const USES_RADII = false;

fn pair_force_ratio(overlap_ratio: Closed, radius: f32, other_radius: f32) -> Changed {
    return Changed(overlap_ratio.now, overlap_ratio.change);
}

fn wall_force(depth: Closed, radius: f32) -> Changed {
    return Changed(depth.now, depth.change);
}

fn wide_force(overlap: Wide, radius_product: Wide, reach: Wide) -> Wide {
    return overlap;
}
