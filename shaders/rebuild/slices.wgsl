// Rebuild, stage 4: gives each slice of grains room for its longest list, so one giant grain widens only its own slice.

@group(0) @binding(2) var<storage, read_write> counters: array<u32>;

@compute @workgroup_size(GROUP)
fn slices(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = id.x * SLICE;
    if first >= params.grains {
        return;
    }
    var longest = 0u;
    for (var index = first; index < min(first + SLICE, params.grains); index++) {
        longest = max(longest, counters[params.neighbor_counters + index]);
    }
    counters[params.slice_counters + id.x] = longest * SLICE;
}
