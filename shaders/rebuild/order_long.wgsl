// Rebuild, stage 6 for long lists: one round of a bitonic sort, whose places past the end count as the largest keys.

@group(0) @binding(3) var<storage, read> giants: array<u32>;
@group(0) @binding(4) var<storage, read> grains: array<Grain>;
@group(0) @binding(5) var<storage, read_write> slots: array<Slot>;

@compute @workgroup_size(GROUP)
fn order_long(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let grain = grains[giants[group.x]];
    for (var low = thread; low < slot_count(grain); low += GROUP) {
        let high = low ^ arguments.partner_bits;
        if low < high && high < slot_count(grain) {
            let places = grain.first_slot + vec2(low, high) * SLICE;
            let keys = vec2(slots[places.x].neighbor, slots[places.y].neighbor);
            slots[places.x].neighbor = min(keys.x, keys.y);
            slots[places.y].neighbor = max(keys.x, keys.y);
        }
    }
}
