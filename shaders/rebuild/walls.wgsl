// The walls as neighbours; `model/space/wall.rs` is its twin. Each axis has the one at 0, and then the one at L.

const MOST_WALLS = select(0u, 2u * DIM, WALLS);

fn has_wall(wall: u32) -> bool {
    return params.axes[wall / 2u].periodic == 0u;
}

// From a grain towards it.
fn wall_normal(wall: u32) -> Vector {
    return with_component(Vector(), wall / 2u, select(-1.0, 1.0, wall % 2u == 1u));
}

fn wall_overlap(index: u32, wall: u32) -> Fixed {
    let position = anchors[index].position[wall / 2u];
    let distance = select(position, subtract(params.axes[wall / 2u].side, position), wall % 2u == 1u);
    return subtract(anchors[index].radius, distance);
}

// The elastic normal force over the length of the slot's separation, at the anchor.
fn anchor_force_ratio(slot: Slot, radius: f32) -> f32 {
    let other_radius = grains[min(slot.neighbor, params.grains - 1u)].radius;
    return force_ratio_of(slot.neighbor, at_anchor(slot.overlap_ratio), radius, other_radius).now;
}
