// Copies the histories that are not zero out of the list, for the next list or for the host.

@group(0) @binding(2) var<storage, read> grains: array<Grain>;
@group(0) @binding(3) var<storage, read> slots: array<Slot>;
@group(0) @binding(4) var<storage, read> histories: array<History>;
@group(0) @binding(5) var<storage, read_write> saved_histories: array<SavedHistory>;
@group(0) @binding(6) var<storage, read_write> history_ranges: array<vec2<u32>>;

@compute @workgroup_size(GROUP)
fn save_history(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.grains {
        return;
    }
    let grain = grains[id.x];
    var count = 0u;
    for (var place = 0u; place < slot_count(grain); place++) {
        let slot_index = grain.first_slot + place * SLICE;
        let history = histories[slot_index];
        if !is_blank(history) {
            saved_histories[grain.first_slot + count * SLICE] = saved(history, slots[slot_index].neighbor);
            count++;
        }
    }
    history_ranges[id.x] = vec2(grain.first_slot, count);
}
