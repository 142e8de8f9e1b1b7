// How a grain moves against its neighbour. Each stage declares `rates` itself.

fn affine_flow(offset: Vector) -> Vector {
    return strained(Strain(params.strain_rate, params.shear_rate), offset);
}

// `own` is that of the owner of the slot, and `start` the half of `rates` to read.
fn relative_motion(pair: Pair, own: RelativeMotion, start: u32) -> RelativeMotion {
    var motion = own;
    if !pair.is_wall {
        let other = (start + pair.neighbor) * RATES;
        motion.velocity -= rates[other];
        if FRICTION {
            motion.spin += rates[other + RATES - 1u];
        }
    }
    motion.velocity -= affine_flow(select(pair.anchor_branch, pair.branch, params.is_physical != 0u));
    return motion;
}
