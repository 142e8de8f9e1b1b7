// Combines the Totals of all grains in a fixed order, so that runs repeat bit for bit.
// Each workgroup covers `params.rounds` times GROUP grains and leaves a partial; a single workgroup combines those.

@group(0) @binding(15) var<storage, read_write> partials: array<Totals>;

const SEGMENTS = 16u;
const_assert GROUP == SEGMENTS * SEGMENTS;

var<workgroup> shared_totals: array<vec4<f32>, 3u * GROUP>;

fn totals_of_sums(it: Sums) -> Totals {
    return Totals(
        vec4(it.contacts, it.force_sum, it.work, it.kinetic_energy),
        vec4(it.net_force_squares, it.virial),
        vec4(it.largest_force_squared, it.largest_torque_squared, it.travel_squared, it.pair_virial),
    );
}

fn sums_of(it: Totals) -> Sums {
    return Sums(it[1].yzw, it[2].w, it[0].x, it[0].y, it[0].z, it[0].w, it[1].x, it[2].x, it[2].y, it[2].z, vec3(0.0), vec3(0.0));
}

fn totals_of_products(it: Products) -> Totals {
    return Totals(
        vec4(it.force_direction, it.base_direction, it.force_force, it.force_base),
        vec4(it.base_base, it.virial),
        vec4(it.force_peak, it.base_peak, it.direction_peak, 0.0),
    );
}

fn products_of(it: Totals) -> Products {
    return Products(it[0].x, it[0].y, it[0].z, it[0].w, it[1].x, it[1].yzw, it[2].x, it[2].y, it[2].z);
}

fn combine(part: u32, a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return select(a + b, max(a, b), vec4(vec3(part == 2u), false));
}

fn combine_totals(a: Totals, b: Totals) -> Totals {
    return Totals(a[0] + b[0], a[1] + b[1], combine(2u, a[2], b[2]));
}

fn combine_four(part: u32, first: u32, stride: u32) -> vec4<f32> {
    let low = combine(part, shared_totals[first], shared_totals[first + stride]);
    return combine(part, low, combine(part, shared_totals[first + 2u * stride], shared_totals[first + 3u * stride]));
}

// Written out, because the counter that wgpu puts in every loop keeps drivers from unrolling it.
fn combine_sixteen(part: u32, first: u32, stride: u32) -> vec4<f32> {
    let start = part * GROUP + first;
    let quarter = 4u * stride;
    let low = combine(part, combine_four(part, start, stride), combine_four(part, start + quarter, stride));
    let third = combine_four(part, start + 2u * quarter, stride);
    return combine(part, low, combine(part, third, combine_four(part, start + 3u * quarter, stride)));
}

// Leaves SEGMENTS values of each part. This needs two barriers, where a tree needs eight.
fn combine_segments(thread: u32, own: Totals) {
    shared_totals[thread] = own[0];
    shared_totals[GROUP + thread] = own[1];
    shared_totals[2u * GROUP + thread] = own[2];
    workgroupBarrier();
    if thread < 3u * SEGMENTS {
        let part = thread / SEGMENTS;
        shared_totals[part * GROUP + thread % SEGMENTS] = combine_sixteen(part, thread % SEGMENTS, SEGMENTS);
    }
    workgroupBarrier();
}

// A thread goes on from `x` in strides of GROUP, and stops before `y`.
fn own_grains(thread: u32, group: u32) -> vec2<u32> {
    let span = params.rounds * GROUP;
    return vec2(group * span + thread, min((group + 1u) * span, params.grains));
}

fn store_partial(thread: u32, group: u32, own: Totals) {
    combine_segments(thread, own);
    if thread < 3u {
        partials[group][thread] = combine_sixteen(thread, 0u, 1u);
    }
}

// For a single workgroup. Every thread gets the result.
fn reduce_partials(thread: u32, first: u32) -> Totals {
    var own = Totals();
    for (var group = thread; group * params.rounds * GROUP < params.grains; group += GROUP) {
        own = combine_totals(own, partials[first + group]);
    }
    combine_segments(thread, own);
    if thread < 3u {
        shared_totals[thread * GROUP] = combine_sixteen(thread, 0u, 1u);
    }
    workgroupBarrier();
    return Totals(shared_totals[0], shared_totals[GROUP], shared_totals[2u * GROUP]);
}

// Further sums, such as the shear virial, and half of the observables take a pass of their own, since a fourth part of
// Totals would fill all workgroup memory.
fn second_partials() -> u32 {
    return (params.grains + GROUP - 1u) / GROUP;
}

// A matrix, since an array of two vectors would be declared twice in HLSL.
alias FurtherSums = mat2x3<f32>;

fn store_further_partial(thread: u32, group: u32, own: FurtherSums) {
    // The last reduction is still being read.
    workgroupBarrier();
    store_partial(thread, second_partials() + group, Totals(vec4(own[0], 0.0), vec4(own[1], 0.0), vec4(0.0)));
}

fn reduce_further_partials(thread: u32) -> FurtherSums {
    workgroupBarrier();
    let totals = reduce_partials(thread, second_partials());
    return FurtherSums(totals[0].xyz, totals[1].xyz);
}
