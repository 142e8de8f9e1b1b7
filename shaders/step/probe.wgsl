// The minimiser, dispatch 1 of 3: forces at the trial point, and their products with the line's vectors.

// The forces at the trial point, then those at the base, then the direction.
@group(0) @binding(7) var<storage, read_write> search: array<Vector>;

fn probe_grain(index: u32) -> Totals {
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
    return Totals(
        vec4(dot(force, direction), dot(base, direction), dot(force, force), dot(force, base)),
        vec4(dot(base, base), to_xyz(virial)),
        vec4(largest(abs(to_xyz(force))), largest(abs(to_xyz(base))), largest(abs(to_xyz(direction))), 0.0),
    );
}

@compute @workgroup_size(GROUP)
fn probe(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = Totals();
    if arguments.index < atomicLoad(&control.halt_at) {
        let range = own_grains(thread, group.x);
        for (var index = range.x; index < range.y; index += GROUP) {
            own = combine_totals(own, probe_grain(index));
        }
    }
    store_partial(thread, group.x, own);
}
