// Rebuild, stage 6: sorts each list, which the atomics filled in any order, so that sums repeat bit for bit.

@group(0) @binding(3) var<storage, read> counters: array<u32>;
@group(0) @binding(4) var<storage, read_write> grains: array<Grain>;
@group(0) @binding(5) var<storage, read_write> slots: array<Slot>;

@compute @workgroup_size(GROUP)
fn order(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let first = counters[params.slice_counters + index / SLICE] + index % SLICE;
    let count = counters[params.neighbor_counters + index];
    grains[index].first_slot = first;
    grains[index].count_and_type = count | (type_of(grains[index]) << COUNT_BITS);
    if count > LONG_LIST {
        return;
    }
    // Shell's sort: an insertion sort for ordinary lists, and far from quadratic for a large grain's.
    var gap = 1u;
    while 9u * gap < count {
        gap = 3u * gap + 1u;
    }
    for (; gap > 0u; gap /= 3u) {
        for (var next = gap; next < count; next++) {
            let key = slots[first + next * SLICE].neighbor;
            var place = next;
            for (; place >= gap; place -= gap) {
                let earlier = slots[first + (place - gap) * SLICE].neighbor;
                if earlier <= key {
                    break;
                }
                slots[first + place * SLICE].neighbor = earlier;
            }
            slots[first + place * SLICE].neighbor = key;
        }
    }
    report_cut_loops();
}
