// The sums of a `Thermo`; `cpu/measure.rs` is its twin. No spring is advanced.

@group(0) @binding(3) var<storage, read> grains: array<Grain>;
@group(0) @binding(7) var<storage, read> rates: array<Vector>;
@group(0) @binding(8) var<storage, read> springs: array<Vector>;

fn measure_grain(index: u32) -> Sums {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = Strain(control.strain, control.shear);
    let walls = read_walls(index, grain.radius, displacement, strain);
    var change = walls.force_change;
    var torque = Vector();
    // Twice, as every pair is.
    var virial = 2.0 * walls.virial;
    var sums = Sums();
    if FRICTION {
        sums.stiffness_virial = 2.0 * to_xyz(walls.stiffness) * grain.radius * grain.radius;
    }
    for (var place = 0u; place < grain.slot_count; place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain.radius, displacement, arguments.current, strain);
        let force = pair.force_ratio * pair.distance;
        change += pair.force_change;
        sums.contacts += f32(pair.overlap_ratio > 0.0);
        sums.force_sum += force;
        sums.work += force * pair.overlap_ratio * pair.distance;
        sums.pair_virial += force * pair.distance;
        virial += pair.force_ratio * pair.separation * pair.separation;
        sums.shear_virial += shear_product(pair.force_ratio * pair.separation, pair.separation);
        if FRICTION {
            sums.shear_virial -= shear_product(springs[slot_index], pair.separation);
            let stiffness = contact_stiffness(pair.force_ratio, pair.overlap_ratio);
            sums.stiffness_virial += f32(pair.overlap_ratio > 0.0) * stiffness * to_xyz(pair.separation * pair.separation);
            change += springs[slot_index];
            virial -= springs[slot_index] * pair.separation;
            torque += moment(pair.separation, springs[slot_index]) * (FORCE_GAIN / pair.distance);
        }
    }
    let freedom = f32(grain.inverse_mass > 0.0);
    let net = (anchor_forces[index] + change) * (freedom * FORCE_GAIN);
    let velocity = rates[(arguments.current + index) * RATES];
    var speeds = dot(velocity, velocity);
    if FRICTION {
        let spin = rates[(arguments.current + index) * RATES + 1u];
        speeds += INERTIA_FACTOR * dot(spin, spin);
    }
    sums.virial = to_xyz(virial);
    sums.kinetic_energy = 0.5 * freedom * speeds / max(grain.inverse_mass, TINY);
    sums.net_force_squares = dot(net, net);
    sums.largest_force_squared = dot(net, net);
    sums.largest_torque_squared = freedom * dot(torque, torque);
    sums.travel_squared = dot(displacement, displacement);
    return sums;
}

@compute @workgroup_size(GROUP)
fn measure(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = Totals();
    var further = FurtherSums();
    let range = own_grains(thread, group.x);
    for (var index = range.x; index < range.y; index += GROUP) {
        let sums = measure_grain(index);
        own = combine_totals(own, totals_of_sums(sums));
        further = FurtherSums(further[0] + sums.shear_virial, further[1] + sums.stiffness_virial);
    }
    store_partial(thread, group.x, own);
    store_further_partial(thread, group.x, further);
}

@compute @workgroup_size(GROUP)
fn total(@builtin(local_invocation_index) thread: u32) {
    var sums = sums_of(reduce_partials(thread, 0u));
    let further = reduce_further_partials(thread);
    sums.shear_virial = further[0];
    sums.stiffness_virial = further[1];
    if thread == 0u {
        control.sums = sums;
    }
}
