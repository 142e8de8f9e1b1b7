// The coarse part of the preconditioner, for a single workgroup. `multilevel.rs` is its twin, and explains the method.

// Level after level, from the smallest clusters up. Threads read each other's writes, for which Vulkan needs the mark
// that `context.rs` uncomments.
/* @coherent */ @group(0) @binding(8) var<storage, read_write> clusters: array<Cluster>;

fn parent_count(count: u32) -> u32 {
    return (count + BRANCHING - 1u) / BRANCHING;
}

fn cluster_mobility(size: f32) -> f32 {
    return CLUSTER_MOBILITY / (params.mean_mass * pow(size, 1.0 - 1.0 / f32(DIM)) + params.largest_mass);
}

// Sums the net forces of each level from those of the level below.
fn sum_levels(thread: u32, leaves: u32) {
    var first = 0u;
    for (var count = leaves; count > BRANCHING; count = parent_count(count)) {
        for (var parent = thread; parent < parent_count(count); parent += GROUP) {
            var sum = Cluster();
            for (var child = parent * BRANCHING; child < min((parent + 1u) * BRANCHING, count); child++) {
                sum.trial += clusters[first + child].trial;
                sum.base += clusters[first + child].base;
            }
            clusters[first + count + parent] = sum;
        }
        storageBarrier();
        first += count;
    }
}

// The pushes on a leaf from itself and from every cluster that it belongs to.
fn pushes_on(leaf: u32, leaves: u32) -> Cluster {
    var pushes = Cluster();
    var first = 0u;
    var place = leaf;
    var size = f32(CLUSTER);
    for (var count = leaves; count > 1u; count = parent_count(count)) {
        let mobility = cluster_mobility(size);
        pushes.trial += mobility * clusters[first + place].trial;
        pushes.base += mobility * clusters[first + place].base;
        first += count;
        place /= BRANCHING;
        size *= f32(BRANCHING);
    }
    return pushes;
}

// Replaces the net forces on each leaf by the pushes on it, and adds their share to the leaf's products.
fn precondition(thread: u32) {
    let leaves = (params.grains + CLUSTER - 1u) / CLUSTER;
    sum_levels(thread, leaves);
    for (var leaf = thread; leaf < leaves; leaf += GROUP) {
        let net = clusters[leaf];
        let pushes = pushes_on(leaf, leaves);
        var products = products_of(partials[leaf]);
        products.force_force += dot(net.trial, pushes.trial);
        products.force_base += dot(net.trial, pushes.base);
        products.base_base += dot(net.base, pushes.base);
        products.force_peak += largest(abs(to_xyz(pushes.trial)));
        products.base_peak += largest(abs(to_xyz(pushes.base)));
        partials[leaf] = totals_of_products(products);
        clusters[leaf] = pushes;
    }
}
