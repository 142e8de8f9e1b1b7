// Fills one slot: its geometry from the exact anchors, and its history.

@group(0) @binding(3) var<storage, read> anchors: array<Anchor>;
@group(0) @binding(4) var<storage, read> grains: array<Grain>;
@group(0) @binding(5) var<storage, read> saved_histories: array<SavedHistory>;
// The first of each grain's entries in `saved_histories`, and their number.
@group(0) @binding(6) var<storage, read> history_ranges: array<vec2<u32>>;
@group(0) @binding(7) var<storage, read_write> slots: array<Slot>;
@group(0) @binding(8) var<storage, read_write> histories: array<History>;

fn lifted_square(a: Fixed) -> Fixed {
    let lifted = shift_left(magnitude(a), params.lift);
    return multiply_high(lifted, lifted);
}

fn measure_slot(index: u32, key: u32) -> Slot {
    let neighbor = key / IMAGES;
    if is_wall(neighbor) {
        let wall = neighbor - params.grains;
        return Slot(pack(wall_normal(index, wall)), to_length(wall_overlap(index, wall)), neighbor);
    }
    let image = (i32(key % IMAGES) / IMAGE_DIGITS) % 5 - 2;
    let reach = add(anchors[index].radius, anchors[neighbor].radius);
    var excess = lifted_square(reach);
    var separation = Vector();
    for (var axis = 0u; axis < DIM; axis++) {
        let inside = subtract(anchors[neighbor].position[axis], anchors[index].position[axis]);
        let along = add_image(inside, axis, image);
        excess = subtract(excess, lifted_square(along));
        separation = with_component(separation, axis, to_length(along));
    }
    // The overlap is (s^2 - r^2) / (s + r), and the difference was taken exactly.
    let unit = params.quantum * WORD / f32(1u << params.lift);
    let distance = length(separation);
    return Slot(pack(separation), to_count(excess) * unit * unit / (distance * (to_length(reach) + distance)), neighbor);
}

// Both ends of a contact take it from the shorter of their two histories. So they mirror each other exactly again,
// however a compiler has ordered the arithmetic of the steps, and a giant's history is never searched.
fn carried_history(index: u32, neighbor: u32) -> History {
    let own = history_ranges[index];
    let other = history_ranges[min(neighbor, params.grains - 1u)];
    let is_keeper = is_wall(neighbor) || own.y < other.y || (own.y == other.y && index < neighbor);
    let range = select(other, own, is_keeper);
    for (var entry = 0u; entry < range.y; entry++) {
        let candidate = saved_histories[range.x + entry * params.history_stride];
        if candidate.neighbor == select(index, neighbor, is_keeper) {
            return restored(candidate, !is_keeper);
        }
    }
    return History();
}

fn fill_slot(index: u32, slot_index: u32) {
    let slot = measure_slot(index, slots[slot_index].neighbor);
    slots[slot_index] = slot;
    if FRICTION {
        var history = History();
        if slot.overlap_ratio > 0.0 {
            history = carried_history(index, slot.neighbor);
        }
        histories[slot_index] = history;
    }
}
