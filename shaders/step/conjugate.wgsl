// The minimiser, dispatch 2 of 3: one workgroup chooses the next move, and makes the box's share of it.
// `conjugate.rs` is its twin, and explains the method.

@group(0) @binding(2) var<storage, read_write> control: Control;

fn box_force(virial: vec3<f32>) -> vec3<f32> {
    let stretch = 1.0 + control.strain;
    var force = (virial - params.load * (stretch.x * stretch.y * stretch.z) / stretch * params.load_factors) * params.free_axes;
    if params.independent == 0u {
        force = params.free_axes * (dot(force, vec3(1.0)) / max(dot(params.free_axes, vec3(1.0)), 1.0));
    }
    return force * (params.strain_per_length * FORCE_GAIN);
}

fn choose(trial_slope: f32, base_slope: f32, ff: f32, fg: f32, gg: f32) -> Update {
    let retreats = control.line.retreats;
    control.line.retreats = 0u;
    let step = control.line.step;
    if params.bath_step > 0.0 {
        return Update(1.0, 0.0, 1.0, select(params.bath_momentum, 0.0, step == 0.0), params.bath_step, params.bath_noise);
    }
    if step == 0.0 || base_slope <= 0.0 || retreats >= MOST_RETREATS {
        return Update(1.0, 0.0, 1.0, 0.0, FIRST_STEP, 0.0);
    }
    let drop = base_slope - trial_slope;
    let minimum = select(1e30, base_slope / drop, drop > 0.0);
    if minimum > FARTHEST_MINIMUM {
        return Update(1.0, 0.0, 0.0, 1.0, step * min(minimum - 1.0, FARTHEST_MINIMUM), 0.0);
    }
    if minimum < NEAREST_MINIMUM {
        control.line.retreats = retreats + 1u;
        return Update(0.0, -step, 0.0, 1.0, step * max(minimum, NEAREST_MINIMUM / 2.0), 0.0);
    }
    let beta = max(((fg - gg) + minimum * (ff - 2.0 * fg + gg)) / drop, 0.0);
    return Update(minimum, (minimum - 1.0) * step, 1.0, beta, minimum * step, 0.0);
}

// With the share of three of the box's freedoms.
fn with_box(products: Products, force: vec3<f32>, base: vec3<f32>, direction: vec3<f32>) -> Products {
    var sums = products;
    sums.force_direction += dot(force, direction);
    sums.base_direction += dot(base, direction);
    sums.force_force += dot(force, force);
    sums.force_base += dot(force, base);
    sums.base_base += dot(base, base);
    return sums;
}

// The step, shortened so that step * speed is at most `longest`.
fn limited(step: f32, speed: f32, longest: f32) -> f32 {
    return select(step, longest / speed, step * speed > longest);
}

@compute @workgroup_size(GROUP)
fn decide(@builtin(local_invocation_index) thread: u32) {
    if params.preconditioned != 0u {
        precondition(thread);
    }
    let grains = products_of(reduce_partials(thread, 0u));
    var shear_force = vec3(0.0);
    if SHEAR && params.free_tilts != 0u {
        shear_force = reduce_further_partials(thread)[0] * (params.strain_per_length * FORCE_GAIN);
    }
    if thread != 0u || arguments.index >= atomicLoad(&control.halt_at) {
        return;
    }
    let force = box_force(grains.virial);
    var base = control.line.box_force;
    var direction = control.line.box_direction;
    var shear_base = control.line.shear_force;
    var shear_direction = control.line.shear_direction;
    var sums = with_box(grains, force, base, direction);
    if SHEAR {
        sums = with_box(sums, shear_force, shear_base, shear_direction);
    }
    var update = choose(sums.force_direction, sums.base_direction, sums.force_force, sums.force_base, sums.base_base);

    base += update.alpha * (force - base);
    let rewound = update.rewind * direction;
    direction = update.steer * base + update.beta * direction;
    let largest_base = update.alpha * grains.force_peak + abs(1.0 - update.alpha) * grains.base_peak;
    let farthest = update.steer * largest_base + update.beta * grains.direction_peak;
    update.step = limited(update.step, farthest, LONGEST_MOVE);
    update.step = limited(update.step, largest(abs(direction)) * params.strain_per_length, LONGEST_STRAIN);
    if SHEAR {
        shear_base += update.alpha * (shear_force - shear_base);
        let shear_rewound = update.rewind * shear_direction;
        shear_direction = update.steer * shear_base + update.beta * shear_direction;
        update.step = limited(update.step, largest(abs(shear_direction)) * params.strain_per_length, LONGEST_STRAIN);
        control.shear += (shear_rewound + update.step * shear_direction) * params.strain_per_length;
    }

    control.strain += (rewound + update.step * direction) * params.strain_per_length;
    control.line = SearchLine(base, update.step, direction, control.line.retreats, shear_base, shear_direction);
    control.update = update;
    control.steps_taken += 1u;
}
