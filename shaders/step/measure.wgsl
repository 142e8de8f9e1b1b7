// The sums of a `Thermo`; `cpu/measure.rs` is its twin. No spring is advanced.

@group(0) @binding(3) var<storage, read> grains: array<Grain>;
@group(0) @binding(7) var<storage, read> rates: array<Vector>;
@group(0) @binding(8) var<storage, read> histories: array<History>;

fn measure_grain(index: u32) -> Sums {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = Strain(control.strain, control.shear);
    var change = Vector();
    var torque = Vector();
    var virial = Vector();
    var sums = Sums();
    for (var place = 0u; place < slot_count(grain); place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain, displacement, arguments.current, strain);
        let geometry = pair.geometry;
        let lever = pair.weight * pair.branch;
        change += pair.force_change;
        if !pair.is_wall {
            let size = geometry.force_ratio * geometry.distance;
            sums.contacts += f32(geometry.overlap_ratio > 0.0);
            sums.force_sum += size;
            sums.work += size * geometry.overlap_ratio * geometry.distance;
            sums.pair_virial += size * geometry.distance;
        }
        let normal = normal_stiffness(geometry.force_ratio, geometry.overlap_ratio);
        let parameters = parameters_with(grain, pair);
        let stiffness = f32(geometry.overlap_ratio > 0.0) * larger_stiffness(parameters, normal);
        sums.stiffness_virial += stiffness * to_xyz(pair.branch * lever);
        var force = geometry.force_ratio * geometry.separation;
        if FRICTION {
            let history = histories[slot_index];
            let spring = force_in(history);
            torque += couple_in(history) * (FORCE_GAIN * parameters.lever);
            force -= spring;
            change += spring;
            torque += moment(geometry.separation, spring) * (FORCE_GAIN / geometry.distance);
        }
        virial += force * lever;
        sums.shear_virial += shear_product(force, lever);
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
