// The minimiser, dispatch 1 of 3: forces at the trial point, and their products with the line's vectors.
// `cpu/probe.rs` is its twin.

// The forces at the trial point, then those at the base, then the direction.
@group(0) @binding(3) var<storage, read> grains: array<Grain>;
@group(0) @binding(7) var<storage, read_write> search: array<Vector>;
// The net forces on the grains of each workgroup, for `multilevel.wgsl`.
@group(0) @binding(8) var<storage, read_write> clusters: array<Cluster>;

fn probe_grain(index: u32, net: ptr<function, Cluster>, shear_virial: ptr<function, vec3<f32>>) -> Products {
    let grain = grains[index];
    let displacement = displacements[arguments.current + index];
    let strain = Strain(control.strain, control.shear);
    var change = Vector();
    var virial = Vector();
    for (var place = 0u; place < slot_count(grain); place++) {
        let pair = read_pair(grain.first_slot + place * SLICE, grain, displacement, arguments.current, strain);
        change += pair.force_change;
        let own_share = 0.5 * pair.weight * pair.geometry.force_ratio * pair.geometry.separation;
        virial += own_share * pair.anchor_branch;
        if SHEAR {
            *shear_virial += shear_product(own_share, pair.anchor_branch);
        }
    }
    let force = (anchor_forces[index] + change) * select(0.0, FORCE_GAIN, grain.inverse_mass > 0.0);
    search[index] = force;
    let base = search[params.grains + index];
    let direction = search[2u * params.grains + index];
    let mobility = select(1.0, grain.inverse_mass, params.preconditioned != 0u);
    (*net).trial += force;
    (*net).base += base;
    var products = Products();
    products.force_direction = dot(force, direction);
    products.base_direction = dot(base, direction);
    products.force_force = mobility * dot(force, force);
    products.force_base = mobility * dot(force, base);
    products.base_base = mobility * dot(base, base);
    products.virial = to_xyz(virial);
    products.force_peak = mobility * largest(abs(to_xyz(force)));
    products.base_peak = mobility * largest(abs(to_xyz(base)));
    products.direction_peak = largest(abs(to_xyz(direction)));
    return products;
}

fn store_cluster(thread: u32, group: u32, net: Cluster) {
    // The last reduction is still being read.
    workgroupBarrier();
    combine_segments(thread, Totals(vec4(to_xyz(net.trial), 0.0), vec4(to_xyz(net.base), 0.0), vec4(0.0)));
    if thread == 0u {
        clusters[group] = Cluster(from_xyz(combine_sixteen(0u, 0u, 1u).xyz), from_xyz(combine_sixteen(1u, 0u, 1u).xyz));
    }
}

@compute @workgroup_size(GROUP)
fn probe(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = Totals();
    var net = Cluster();
    var shear_virial = vec3(0.0);
    if arguments.index < atomicLoad(&control.halt_at) {
        let range = own_grains(thread, group.x);
        for (var index = range.x; index < range.y; index += GROUP) {
            own = combine_totals(own, totals_of_products(probe_grain(index, &net, &shear_virial)));
        }
    }
    store_partial(thread, group.x, own);
    if SHEAR && params.free_tilts != 0u {
        store_further_partial(thread, group.x, FurtherSums(shear_virial, vec3(0.0)));
    }
    if params.preconditioned != 0u {
        store_cluster(thread, group.x, net);
    }
}
