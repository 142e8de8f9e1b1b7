// Rebuild, stage 4: gives each slice of grains room for its longest list, so one giant grain widens only its own slice.

@group(0) @binding(3) var<storage, read_write> counters: array<u32>;
// The grains with long lists, in any order.
@group(0) @binding(4) var<storage, read_write> giants: array<u32>;

@compute @workgroup_size(GROUP)
fn slices(@builtin(global_invocation_id) id: vec3<u32>) {
    let first = id.x * SLICE;
    if first >= params.grains {
        return;
    }
    var longest = 0u;
    for (var index = first; index < min(first + SLICE, params.grains); index++) {
        let count = counters[params.neighbor_counters + index];
        longest = max(longest, count);
        if count > LONG_LIST {
            giants[min(atomicAdd(&control.giants, 1u), MOST_GIANTS)] = index;
            atomicMax(&control.longest_list, count);
        }
    }
    counters[params.slice_counters + id.x] = longest * SLICE;
}
