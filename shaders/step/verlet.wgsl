// The dynamics, one dispatch a step; `cpu/verlet.rs` is its twin.
// A step reads the positions that the one before prepared in the other half of `displacements`, and prepares the next.

@group(0) @binding(3) var<storage, read_write> grains: array<Grain>;
@group(0) @binding(7) var<storage, read_write> rates: array<Vector>;
@group(0) @binding(8) var<storage, read_write> histories: array<History>;

// SLLOD's term in the motion of a displacement, and negated, in that of a velocity.
fn advected(vector: Vector) -> Vector {
    return select(Vector(), affine_flow(vector), !SCALED_MASSES && params.is_physical != 0u);
}

// Prepares the first step from an anchor, or of other dynamics.
@compute @workgroup_size(GROUP)
fn drift(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.grains {
        return;
    }
    let own = arguments.current + id.x;
    let moved = fma(rates[own * RATES] + advected(displacements[own]), Vector(params.time_step), displacements[own]);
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

// The twin of that in `mass_scaling.rs`.
fn next_inverse_mass(grain: Grain, stiffness: f32) -> f32 {
    let overlap_ratio = params.typical_strain / (1.0 - params.typical_strain);
    var normal = normal_stiffness(pair_force_ratio(at_anchor(overlap_ratio), grain.radius, grain.radius).now, overlap_ratio);
    let own = constants_of(grain, grain);
    if MIXED {
        normal *= pow(own.stiffness, 1.0 / EXPONENT);
    }
    let tangential = own.tangential_constant + own.tangential_ratio * normal;
    let least = LEAST_CONTACTS * max(normal, select(1.0, params.stiffest_ratio, COUPLES) * tangential);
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
    let dissipates = FRICTION || SCALED_MASSES || RESTITUTION || params.normal_dashpot + params.tangential_dashpot > 0.0;
    var load = Load();
    var moving = params.stop_free_grains == 0u;
    for (var place = 0u; place < slot_count(grain); place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain, displacement, next, strain);
        let is_closed = pair.geometry.overlap_ratio > 0.0;
        load.force += pair.force_change;
        moving |= is_closed;
        var history = History();
        if is_closed && dissipates {
            if FRICTION {
                history = histories[slot_index];
            }
            let motion = relative_motion(pair, RelativeMotion(velocity, spin, spin), arguments.current);
            let response = contact(parameters_with(grain, pair), pair.geometry, motion, history);
            load = Load(load.force + response.force, load.torque + response.torque, load.stiffness + response.stiffness);
            history = response.history;
        }
        if FRICTION {
            histories[slot_index] = history;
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
    var kick = params.kick_time * inverse_mass;
    var slowing = kick * params.drag + params.time_step * params.braking;
    var advection = select(0.0, params.kick_time, kick > 0.0) * advected(velocity);
    if NOISE {
        // The labels follow the external forces.
        let halves = anchor_forces[select(1u, 3u, EXTERNAL_FORCES) * params.grains + index];
        let bits = hash(arguments.noise_key ^ (u32(halves.x) | (u32(halves.y) << 16u)));
        load.force += params.noise * noise(bits);
        // A disc turns about one axis, which is stored first.
        let axes = from_xyz(vec3(1.0, f32(DIM == 3u), 1.0));
        load.torque += params.noise * sqrt(INERTIA_FACTOR) * axes * noise(hash(bits));
        if params.mobility > 0.0 && kick > 0.0 {
            kick = params.mobility;
            slowing = 1.0;
            advection = Vector();
        }
    }
    velocity = select(Vector(), velocity + (kick * (anchor_forces[index] + load.force) - slowing * velocity - advection), moving);
    if SCALED_MASSES && params.speed_limit > 0.0 {
        velocity = capped(velocity, params.speed_limit);
    }
    rates[(next + index) * RATES] = velocity;
    if FRICTION {
        spin += kick * load.torque / select(INERTIA_FACTOR, 1.0, SCALED_MASSES) - slowing * spin;
        rates[(next + index) * RATES + 1u] = select(Vector(), spin, moving);
    }
    let moved = fma(velocity + advected(displacement), Vector(params.time_step), displacement);
    displacements[arguments.current + index] = moved;
    if is_stale(moved, Strain(arguments.next_strain, arguments.next_shear)) {
        atomicMin(&control.halt_at, arguments.index + 1u);
    }
    if index == 0u {
        control.steps_taken += 1u;
    }
}
