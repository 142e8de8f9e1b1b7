// The dynamics, one dispatch a step; `cpu/verlet.rs` is its twin.
// A step reads the positions that the one before prepared in the other half of `displacements`, and prepares the next.

@group(0) @binding(7) var<storage, read_write> rates: array<Vector>;
@group(0) @binding(8) var<storage, read_write> springs: array<Vector>;

// Prepares the first step from an anchor, or of other dynamics.
@compute @workgroup_size(GROUP)
fn drift(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.grains {
        return;
    }
    let own = arguments.current + id.x;
    let moved = fma(rates[own * RATES], Vector(params.time_step), displacements[own]);
    displacements[params.grains - arguments.current + id.x] = moved;
    if is_stale(moved, Strain(arguments.strain, arguments.shear)) {
        atomicMin(&control.halt_at, 0u);
    }
}

struct Load {
    force: Vector,
    // Over the radius.
    torque: Vector,
}

// The dashpots and friction of a closed contact.
fn dissipate(slot_index: u32, pair: Pair, velocity: Vector, spin: Vector) -> Load {
    let other = (arguments.current + pair.neighbor) * RATES;
    let normal = pair.separation / pair.distance;
    let relative = (velocity - rates[other]) - strained(Strain(params.strain_rate, params.shear_rate), pair.anchor_separation);
    let approach = dot(relative, normal) * normal;
    var tangential = Vector();
    if FRICTION {
        let slip = (relative - approach) + spin_cross(spin + rates[other + RATES - 1u], normal);
        let sizes = vec2(pair.force_ratio, pair.overlap_ratio) * pair.distance;
        let spring = advance_history(springs[slot_index], slip * params.time_step, normal, sizes.x, sizes.y);
        springs[slot_index] = spring;
        tangential = spring - params.tangential_dashpot * slip;
    } else {
        tangential = params.shear_dashpot * (approach - relative);
    }
    return Load(tangential - params.normal_dashpot * approach, moment(normal, tangential));
}

@compute @workgroup_size(GROUP)
fn verlet(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains || arguments.index >= atomicLoad(&control.halt_at) {
        return;
    }
    let next = params.grains - arguments.current;
    let grain = grains[index];
    let displacement = displacements[next + index];
    var velocity = rates[(arguments.current + index) * RATES];
    var spin = Vector();
    if FRICTION {
        spin = rates[(arguments.current + index) * RATES + 1u];
    }
    let strain = Strain(arguments.strain, arguments.shear);
    let walls = read_walls(index, grain.radius, displacement, strain);
    var load = Load(walls.force_change, Vector());
    var moving = walls.touching || params.stop_free_grains == 0u;
    for (var place = 0u; place < grain.slot_count; place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain.radius, displacement, next, strain);
        load.force += pair.force_change;
        moving |= pair.overlap_ratio > 0.0;
        if pair.overlap_ratio > 0.0 && (FRICTION || params.normal_dashpot + params.shear_dashpot > 0.0) {
            let contact = dissipate(slot_index, pair, velocity, spin);
            load = Load(load.force + contact.force, load.torque + contact.torque);
        } else if FRICTION {
            springs[slot_index] = Vector();
        }
    }
    let kick = params.kick_time * grain.inverse_mass;
    let slowing = kick * params.drag + params.time_step * params.braking;
    velocity = select(Vector(), velocity + (kick * (anchor_forces[index] + load.force) - slowing * velocity), moving);
    rates[(next + index) * RATES] = velocity;
    if FRICTION {
        spin += kick * load.torque / INERTIA_FACTOR - slowing * spin;
        rates[(next + index) * RATES + 1u] = select(Vector(), spin, moving);
    }
    let moved = fma(velocity, Vector(params.time_step), displacement);
    displacements[arguments.current + index] = moved;
    if is_stale(moved, Strain(arguments.next_strain, arguments.next_shear)) {
        atomicMin(&control.halt_at, arguments.index + 1u);
    }
    if index == 0u {
        control.steps_taken += 1u;
    }
}
