// The `Observables`; `cpu/observables.rs` is their twin. They are eighteen, which take both sets of partials.

@group(0) @binding(3) var<storage, read> grains: array<Grain>;
@group(0) @binding(7) var<storage, read> rates: array<Vector>;
@group(0) @binding(8) var<storage, read> histories: array<History>;

// The other half of `rates` holds them as they were before the last step.
fn square_of_mean_rate(index: u32, kind: u32) -> f32 {
    let mean = 0.5 * (rates[index * RATES + kind] + rates[(params.grains + index) * RATES + kind]);
    return dot(mean, mean);
}

fn add_grain(index: u32, sums: ptr<function, Observables>) {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = Strain(arguments.strain, arguments.shear);
    var work = 0.0;
    for (var place = 0u; place < grain.slot_count; place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain.radius, displacement, arguments.current, strain);
        let geometry = pair.geometry;
        let share = 0.5 * pair.weight;
        let sizes = vec2(geometry.force_ratio, geometry.overlap_ratio) * geometry.distance;
        var force = geometry.force_ratio * geometry.separation;
        work += share * sizes.x * sizes.y;
        if pair.is_wall {
            (*sums).low_walls += max(-to_xyz(force), vec3(0.0));
            (*sums).high_walls += max(to_xyz(force), vec3(0.0));
        }
        if FRICTION && geometry.overlap_ratio > 0.0 {
            let spring = histories[slot_index].tangential_force;
            let stiffness = tangential_stiffness(parameters_with(pair.is_wall), normal_stiffness(sizes.x, sizes.y));
            (*sums).potential_energy += 0.5 * share * dot(spring, spring) / max(stiffness, TINY);
            force -= spring;
        }
        let lever = share * to_xyz(pair.branch);
        (*sums).virial_x += to_xyz(force) * lever.x;
        (*sums).virial_y += to_xyz(force) * lever.y;
        (*sums).virial_z += to_xyz(force) * lever.z;
    }
    (*sums).potential_energy += work / (EXPONENT + 1.0);
    if grain.inverse_mass > 0.0 {
        var speeds = square_of_mean_rate(index, 0u);
        if FRICTION {
            speeds += INERTIA_FACTOR * square_of_mean_rate(index, 1u);
        }
        (*sums).kinetic_energy += 0.5 * speeds / grain.inverse_mass;
    }
}

@compute @workgroup_size(GROUP)
fn observables(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = Observables();
    let range = own_grains(thread, group.x);
    for (var index = range.x; index < range.y; index += GROUP) {
        add_grain(index, &own);
    }
    let last = own.virial_z;
    store_partial(thread, group.x, Totals(vec4(own.virial_x, last.x), vec4(own.virial_y, last.y), vec4(vec3(0.0), last.z)));
    // The last reduction is still being read.
    workgroupBarrier();
    let rest = Totals(vec4(own.low_walls, own.potential_energy), vec4(own.high_walls, own.kinetic_energy), vec4(0.0));
    store_partial(thread, second_partials() + group.x, rest);
}

@compute @workgroup_size(GROUP)
fn total_observables(@builtin(local_invocation_index) thread: u32) {
    let virial = reduce_partials(thread, 0u);
    workgroupBarrier();
    let rest = reduce_partials(thread, second_partials());
    if thread == 0u {
        let virial_z = vec3(virial[0].w, virial[1].w, virial[2].w);
        control.observables = Observables(virial[0].xyz, virial[1].xyz, virial_z, rest[0].xyz, rest[0].w, rest[1].xyz, rest[1].w);
    }
}
