// The noise of the heat bath and of the thermostat. `bath.rs` is its twin.

fn hash(seed: u32) -> u32 {
    var bits = (seed ^ (seed >> 16u)) * 0x7feb352du;
    bits = (bits ^ (bits >> 15u)) * 0x846ca68bu;
    return bits ^ (bits >> 16u);
}

// Uniform between -1/2 and 1/2 in each component.
fn noise(bits: u32) -> Vector {
    let levels = 1u << NOISE_BITS;
    let digits = (vec3(bits) >> (NOISE_BITS * vec3(0u, 1u, 2u))) & vec3(levels - 1u);
    return from_xyz((vec3<f32>(digits) + 0.5) / f32(levels) - 0.5);
}
