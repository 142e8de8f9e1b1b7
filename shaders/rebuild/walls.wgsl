// The walls as neighbours; `model/space/wall.rs` is its twin. Each axis has the one at 0, and then the one at L. The
// tube comes last.

const MOST_WALLS = select(0u, 2u * DIM + u32(TUBE), WALLS);

fn is_tube(wall: u32) -> bool {
    return TUBE && wall == TUBE_INDEX;
}

fn has_wall(wall: u32) -> bool {
    if is_tube(wall) {
        return true;
    }
    let is_lid = wall == 2u * DIM - 1u;
    return params.axes[wall / 2u].periodic == 0u && !(TUBE && wall < 4u) && !(is_lid && params.has_lid == 0u);
}

fn tube_radius() -> Fixed {
    let side = params.axes[0].side;
    return Fixed((side.x >> 1u) | (side.y << 31u), side.y >> 1u);
}

// Along x or y, from the tube's axis to a centre.
fn off_axis(index: u32, axis: u32) -> Fixed {
    return subtract(anchors[index].position[axis], tube_radius());
}

// The square of a centre's distance from that axis, and never quite 0.
fn squared_off_axis(index: u32) -> Wide {
    let unit = 2 * (wide_length(params.axes[0].side).exponent + 64) - 63;
    return wide(add(add(square_of(off_axis(index, 0u), unit), square_of(off_axis(index, 1u), unit)), Fixed(1u, 0u)), unit);
}

// From a grain towards it.
fn wall_normal(index: u32, wall: u32) -> Vector {
    if is_tube(wall) {
        let outward = vec3(to_length(off_axis(index, 0u)), to_length(off_axis(index, 1u)), 0.0);
        let size = length(outward);
        return from_xyz(select(vec3(1.0, 0.0, 0.0), outward / size, size > 0.0));
    }
    return with_component(Vector(), wall / 2u, select(-1.0, 1.0, wall % 2u == 1u));
}

fn wall_overlap(index: u32, wall: u32) -> Fixed {
    if is_tube(wall) {
        let square = squared_off_axis(index);
        let from_axis = count_of(times(square, inverse_root(square)), exponent_of(params.quantum));
        return subtract(add(anchors[index].radius, from_axis), tube_radius());
    }
    let position = anchors[index].position[wall / 2u];
    let distance = select(position, subtract(params.axes[wall / 2u].side, position), wall % 2u == 1u);
    return subtract(anchors[index].radius, distance);
}

// The elastic normal force over the length of the slot's separation, at the anchor.
fn anchor_force_ratio(slot: Slot, grain: Grain) -> f32 {
    var other = grain;
    if !is_wall(slot.neighbor) {
        other = grains[slot.neighbor];
    }
    return force_ratio_of(is_wall(slot.neighbor), at_anchor(slot.overlap_ratio), grain, other).now;
}
