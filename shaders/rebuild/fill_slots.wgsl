// Rebuild, stage 7: fills the slots of all but the long lists, and sums each grain's net force.

@group(0) @binding(9) var<storage, read_write> anchor_forces: array<Vector>;

@compute @workgroup_size(GROUP)
fn fill_slots(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let grain = grains[index];
    var force = Vector();
    for (var place = 0u; place < slot_count(grain); place++) {
        let slot_index = grain.first_slot + place * SLICE;
        if slot_count(grain) <= LONG_LIST {
            fill_slot(index, slot_index);
        }
        let slot = slots[slot_index];
        force -= anchor_force_ratio(slot, grain) * unpack(slot.separation);
    }
    if EXTERNAL_FORCES {
        force += anchor_forces[params.grains + index];
    }
    anchor_forces[index] = force;
    report_cut_loops();
}
