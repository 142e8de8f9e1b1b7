// The minimiser, dispatch 1 of 3: forces at the trial point, and their products with the line's vectors.
// `cpu/probe.rs` is its twin.

// The forces at the trial point, then those at the base, then the direction.
@group(0) @binding(7) var<storage, read_write> search: array<Vector>;

fn probe_grain(index: u32) -> Products {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = from_xyz(control.strain);
    let walls = read_walls(index, grain.radius, displacement, strain);
    var change = walls.force_change;
    var virial = walls.virial;
    for (var place = 0u; place < grain.slot_count; place++) {
        let pair = read_pair(grain.first_slot + place * SLICE, grain.radius, displacement, arguments.current, strain);
        change += pair.force_change;
        virial += 0.5 * pair.force_ratio * pair.separation * pair.anchor_separation;
    }
    let force = (anchor_forces[index] + change) * FORCE_GAIN;
    search[index] = force;
    let base = search[params.grains + index];
    let direction = search[2u * params.grains + index];
    var products = Products();
    products.force_direction = dot(force, direction);
    products.base_direction = dot(base, direction);
    products.force_force = dot(force, force);
    products.force_base = dot(force, base);
    products.base_base = dot(base, base);
    products.virial = to_xyz(virial);
    products.force_peak = largest(abs(to_xyz(force)));
    products.base_peak = largest(abs(to_xyz(base)));
    products.direction_peak = largest(abs(to_xyz(direction)));
    return products;
}

@compute @workgroup_size(GROUP)
fn probe(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = Totals();
    if arguments.index < atomicLoad(&control.halt_at) {
        let range = own_grains(thread, group.x);
        for (var index = range.x; index < range.y; index += GROUP) {
            own = combine_totals(own, totals_of_products(probe_grain(index)));
        }
    }
    store_partial(thread, group.x, own);
}
