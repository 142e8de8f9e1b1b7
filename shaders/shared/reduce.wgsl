// Combines the Totals of a workgroup in a fixed order, so that runs repeat bit for bit.

@group(0) @binding(15) var<storage, read_write> partials: array<Totals>;

const SEGMENTS = 16u;

var<workgroup> shared_totals: array<vec4<f32>, 3u * GROUP>;

fn combine(part: u32, a: vec4<f32>, b: vec4<f32>) -> vec4<f32> {
    return select(a + b, max(a, b), part == 2u);
}

// Two serial stages need three barriers, where a tree needs eight. Every thread gets the result.
fn reduce(thread: u32, own: Totals) -> Totals {
    shared_totals[thread] = own[0];
    shared_totals[GROUP + thread] = own[1];
    shared_totals[2u * GROUP + thread] = own[2];
    workgroupBarrier();
    if thread < 3u * SEGMENTS {
        combine_run(thread / SEGMENTS, thread % SEGMENTS, SEGMENTS, GROUP / SEGMENTS);
    }
    workgroupBarrier();
    if thread < 3u {
        combine_run(thread, 0u, 1u, SEGMENTS);
    }
    workgroupBarrier();
    return Totals(shared_totals[0], shared_totals[GROUP], shared_totals[2u * GROUP]);
}

fn combine_run(part: u32, first: u32, stride: u32, count: u32) {
    let start = part * GROUP + first;
    var total = shared_totals[start];
    for (var item = 1u; item < count; item++) {
        total = combine(part, total, shared_totals[start + item * stride]);
    }
    shared_totals[start] = total;
}

fn store_partial(thread: u32, group: u32, own: Totals) {
    let totals = reduce(thread, own);
    if thread == 0u {
        partials[group] = totals;
    }
}

// For a single workgroup.
fn reduce_partials(thread: u32) -> Totals {
    var own = Totals();
    for (var group = thread; group * GROUP < params.grains; group += GROUP) {
        let partial = partials[group];
        own = Totals(own[0] + partial[0], own[1] + partial[1], max(own[2], partial[2]));
    }
    return reduce(thread, own);
}
