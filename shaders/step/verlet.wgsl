// The dynamics, one dispatch a step; `cpu/verlet.rs` is its twin.
// A step reads the positions that the one before prepared in the other half of `displacements`, and prepares the next.

@group(0) @binding(3) var<storage, read_write> grains: array<Grain>;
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
    // The sum of the contacts' larger stiffnesses.
    stiffness: f32,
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
        let history = springs[slot_index];
        let spring = advance_history(history, slip * params.time_step, normal, sizes.x, sizes.y);
        springs[slot_index] = spring;
        if SCALED_MASSES {
            // It acts on the spring's change, so it lets a contact slide freely.
            tangential = spring + DASHPOT_TIME * (spring - history);
            let damping = DASHPOT_TIME * normal_stiffness(sizes.x, sizes.y) * approach;
            return Load(tangential - damping, moment(normal, tangential), contact_stiffness(sizes.x, sizes.y));
        }
        tangential = spring - params.tangential_dashpot * slip;
    } else {
        tangential = params.shear_dashpot * (approach - relative);
    }
    return Load(tangential - params.normal_dashpot * approach, moment(normal, tangential), 0.0);
}

// The twin of `next_mass` in `mass_scaling.rs`.
fn next_inverse_mass(grain: Grain, stiffness: f32) -> f32 {
    let overlap_ratio = params.typical_strain / (1.0 - params.typical_strain);
    let force_ratio = pair_force_ratio(at_anchor(overlap_ratio), grain.radius, grain.radius).now;
    let least = LEAST_CONTACTS * contact_stiffness(force_ratio, overlap_ratio);
    return min(1.0 / (MASS_PER_STIFFNESS * max(stiffness, least)), grain.inverse_mass / KEPT_MASS);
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
    var load = Load(walls.force_change, Vector(), dot(walls.stiffness, Vector(1.0)));
    var moving = walls.touching || params.stop_free_grains == 0u;
    for (var place = 0u; place < grain.slot_count; place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain.radius, displacement, next, strain);
        load.force += pair.force_change;
        moving |= pair.overlap_ratio > 0.0;
        if pair.overlap_ratio > 0.0 && (FRICTION || params.normal_dashpot + params.shear_dashpot > 0.0) {
            let contact = dissipate(slot_index, pair, velocity, spin);
            load = Load(load.force + contact.force, load.torque + contact.torque, load.stiffness + contact.stiffness);
        } else if FRICTION {
            springs[slot_index] = Vector();
        }
    }
    var inverse_mass = grain.inverse_mass;
    if SCALED_MASSES {
        inverse_mass = next_inverse_mass(grain, load.stiffness);
        grains[index].inverse_mass = inverse_mass;
        // A grain that grows heavier gains no energy.
        let kept_speed = sqrt(min(1.0, inverse_mass / max(grain.inverse_mass, TINY)));
        velocity *= kept_speed;
        spin *= kept_speed;
    }
    let kick = params.kick_time * inverse_mass;
    let slowing = kick * params.drag + params.time_step * params.braking;
    velocity = select(Vector(), velocity + (kick * (anchor_forces[index] + load.force) - slowing * velocity), moving);
    rates[(next + index) * RATES] = velocity;
    if FRICTION {
        spin += kick * load.torque / select(INERTIA_FACTOR, 1.0, SCALED_MASSES) - slowing * spin;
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
