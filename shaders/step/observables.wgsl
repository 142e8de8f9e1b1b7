// The `Observables`; `cpu/observables.rs` is their twin. They are nineteen, which take both sets of partials.

@group(0) @binding(3) var<storage, read> grains: array<Grain>;
@group(0) @binding(7) var<storage, read> rates: array<Vector>;
@group(0) @binding(8) var<storage, read> histories: array<History>;

// The other half of `rates` holds them as they were before the last step.
fn mean_rate(index: u32, kind: u32) -> Vector {
    return 0.5 * (rates[index * RATES + kind] + rates[(params.grains + index) * RATES + kind]);
}

// Twice the energy of a contact's springs, times k_t.
fn spring_squares(geometry: Geometry, history: History) -> f32 {
    let couple = couple_in(history);
    let along = select(dot(couple, geometry.separation) / geometry.distance, 0.0, DIM == 2u);
    let of_couple = (dot(couple, couple) - along * along) / params.rolling_ratio + along * along / params.twisting_ratio;
    return dot(force_in(history), force_in(history)) + of_couple;
}

fn add_virial(force: Vector, branch: Vector, sums: ptr<function, Observables>) {
    let lever = to_xyz(branch);
    (*sums).virial_x += to_xyz(force) * lever.x;
    (*sums).virial_y += to_xyz(force) * lever.y;
    (*sums).virial_z += to_xyz(force) * lever.z;
}

fn add_grain(index: u32, sums: ptr<function, Observables>) {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = Strain(arguments.strain, arguments.shear);
    let before = params.grains - arguments.current;
    let own_spin = select(Vector(), rates[(before + index) * RATES + RATES - 1u], FRICTION);
    let own = RelativeMotion(rates[(before + index) * RATES], own_spin, own_spin);
    var work = 0.0;
    for (var place = 0u; place < slot_count(grain); place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let pair = read_pair(slot_index, grain, displacement, arguments.current, strain);
        let geometry = pair.geometry;
        let share = 0.5 * pair.weight;
        let sizes = vec2(geometry.force_ratio, geometry.overlap_ratio) * geometry.distance;
        var force = geometry.force_ratio * geometry.separation;
        work += share * sizes.x * sizes.y;
        if pair.is_wall {
            (*sums).low_walls += max(-to_xyz(force), vec3(0.0));
            (*sums).high_walls += max(to_xyz(force), vec3(0.0));
        }
        if geometry.overlap_ratio > 0.0 {
            let parameters = parameters_with(grain, pair);
            var history = History();
            if FRICTION {
                history = histories[slot_index];
                let stiffness = tangential_stiffness(parameters, normal_stiffness(sizes.x, sizes.y));
                (*sums).potential_energy += 0.5 * share * spring_squares(geometry, history) / max(stiffness, TINY);
            }
            if params.counts_motion != 0u {
                force -= contact(parameters, geometry, relative_motion(pair, own, before), history).force;
            } else {
                force -= force_in(history);
            }
        }
        add_virial(force, share * pair.branch, sums);
    }
    (*sums).potential_energy += work / (EXPONENT + 1.0);
    if grain.inverse_mass > 0.0 {
        let velocity = mean_rate(index, 0u);
        let spin = select(Vector(), mean_rate(index, RATES - 1u), FRICTION);
        let momentum = velocity / grain.inverse_mass;
        (*sums).translational_energy += 0.5 * dot(momentum, velocity);
        (*sums).kinetic_energy += 0.5 * (dot(momentum, velocity) + INERTIA_FACTOR * dot(spin, spin) / grain.inverse_mass);
        if params.counts_motion != 0u {
            add_virial(momentum, velocity, sums);
        }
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
    let translation = vec4(vec3(0.0), own.translational_energy);
    let rest = Totals(vec4(own.low_walls, own.potential_energy), vec4(own.high_walls, own.kinetic_energy), translation);
    store_partial(thread, second_partials() + group.x, rest);
}

@compute @workgroup_size(GROUP)
fn total_observables(@builtin(local_invocation_index) thread: u32) {
    let virial = reduce_partials(thread, 0u);
    workgroupBarrier();
    let rest = reduce_partials(thread, second_partials());
    if thread == 0u {
        let virial_z = vec3(virial[0].w, virial[1].w, virial[2].w);
        control.observables = Observables(virial[0].xyz, virial[1].xyz, virial_z, rest[2].w, rest[0].xyz, rest[0].w, rest[1].xyz, rest[1].w);
    }
}
