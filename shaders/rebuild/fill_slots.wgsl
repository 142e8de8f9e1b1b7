// Rebuild, stage 7: each slot's geometry from the exact anchors, its spring, and each grain's net force.

@group(0) @binding(3) var<storage, read> anchors: array<Anchor>;
@group(0) @binding(4) var<storage, read> grains: array<Grain>;
@group(0) @binding(5) var<storage, read> history: array<History>;
// The first of each grain's entries in `history`, and their number.
@group(0) @binding(6) var<storage, read> history_ranges: array<vec2<u32>>;
@group(0) @binding(7) var<storage, read_write> slots: array<Slot>;
@group(0) @binding(8) var<storage, read_write> springs: array<Vector>;
@group(0) @binding(9) var<storage, read_write> anchor_forces: array<Vector>;

const NO_WALL = -1e9;

fn lifted_square(a: Fixed) -> Fixed {
    let lifted = shift_left(magnitude(a), params.lift);
    return multiply_high(lifted, lifted);
}

fn measure_slot(index: u32, key: u32) -> Slot {
    let neighbor = key / IMAGES;
    let image = (i32(key % IMAGES) / IMAGE_DIGITS) % 5 - 2;
    let reach = add(anchors[index].radius, anchors[neighbor].radius);
    var excess = lifted_square(reach);
    var separation = Vector();
    for (var axis = 0u; axis < DIM; axis++) {
        let inside = subtract(anchors[neighbor].position[axis], anchors[index].position[axis]);
        let along = add_sides(inside, params.axes[axis].side, image[axis]);
        excess = subtract(excess, lifted_square(along));
        separation = with_component(separation, axis, to_length(along));
    }
    // The overlap is (s^2 - r^2) / (s + r), and the difference was taken exactly.
    let unit = params.quantum * WORD / f32(1u << params.lift);
    let distance = length(separation);
    return Slot(pack(separation), to_count(excess) * unit * unit / (distance * (to_length(reach) + distance)), neighbor);
}

fn carried_spring(index: u32, neighbor: u32) -> Vector {
    let range = history_ranges[index];
    for (var entry = 0u; entry < range.y; entry++) {
        let candidate = history[range.x + entry * params.history_stride];
        if candidate.neighbor == neighbor {
            return unpack(candidate.force);
        }
    }
    return Vector();
}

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
        let slot = measure_slot(index, slots[slot_index].neighbor);
        slots[slot_index] = slot;
        let force_ratio = pair_force_ratio(at_anchor(slot.overlap_ratio), grain.radius, grains[slot.neighbor].radius);
        force -= force_ratio.now * unpack(slot.separation);
        if FRICTION {
            var spring = Vector();
            if slot.overlap_ratio > 0.0 {
                spring = carried_spring(index, slot.neighbor);
            }
            springs[slot_index] = spring;
        }
    }
    if WALLS {
        force += fill_walls(index, grain.radius);
    }
    anchor_forces[index] = force;
    report_cut_loops();
}
