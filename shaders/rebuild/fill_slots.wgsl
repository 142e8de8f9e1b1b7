// Rebuild, stage 7: fills the slots of all but the long lists, and sums each grain's net force.

@group(0) @binding(9) var<storage, read_write> anchor_forces: array<Vector>;

const NO_WALL = -1e9;

// Returns the net force of the walls.
fn fill_walls(index: u32, radius: f32) -> Vector {
    var low = Vector(NO_WALL);
    var high = Vector(NO_WALL);
    var force = Vector();
    for (var axis = 0u; axis < DIM; axis++) {
        if params.axes[axis].periodic == 0u {
            let position = anchors[index].position[axis];
            low = with_component(low, axis, to_length(subtract(anchors[index].radius, position)));
            let beyond = subtract(add(anchors[index].radius, position), params.axes[axis].side);
            high = with_component(high, axis, to_length(beyond));
            let net = wall_force(at_anchor(low[axis]), radius).now
                - wall_force(at_anchor(high[axis]), radius).now;
            force = with_component(force, axis, net);
        }
    }
    anchor_forces[params.grains + index] = low;
    anchor_forces[2u * params.grains + index] = high;
    return force;
}

@compute @workgroup_size(GROUP)
fn fill_slots(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let grain = grains[index];
    var force = Vector();
    for (var place = 0u; place < grain.slot_count; place++) {
        let slot_index = grain.first_slot + place * SLICE;
        if grain.slot_count <= LONG_LIST {
            fill_slot(index, slot_index);
        }
        let slot = slots[slot_index];
        let force_ratio = pair_force_ratio(at_anchor(slot.overlap_ratio), grain.radius, grains[slot.neighbor].radius);
        force -= force_ratio.now * unpack(slot.separation);
    }
    if WALLS {
        force += fill_walls(index, grain.radius);
    }
    if EXTERNAL_FORCES {
        force += anchor_forces[EXTERNAL_SECTION * params.grains + index];
    }
    anchor_forces[index] = force;
    report_cut_loops();
}
