// Rebuild, stage 7 for long lists.

@group(0) @binding(9) var<storage, read> giants: array<u32>;

@compute @workgroup_size(GROUP)
fn fill_long_slots(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = giants[group.x];
    let grain = grains[index];
    for (var place = thread; place < slot_count(grain); place += GROUP) {
        fill_slot(index, grain.first_slot + place * SLICE);
    }
    report_cut_loops();
}
