// What the force stages see of a neighbour and of the walls; `cpu/scene.rs` is its twin.

@group(0) @binding(2) var<storage, read_write> control: Control;
// Each stage declares `grains` itself, at binding 3, since only a step that scales the masses writes to it.
@group(0) @binding(4) var<storage, read> slots: array<Slot>;
// The net normal and external force on each grain. With walls, then its depths into those at 0 and into those at L.
// With external forces, then these in f32, and what that leaves of them.
@group(0) @binding(5) var<storage, read> anchor_forces: array<Vector>;
@group(0) @binding(6) var<storage, read_write> displacements: array<Vector>;

struct Pair {
    neighbor: u32,
    anchor_separation: Vector,
    separation: Vector,
    distance: f32,
    // Overlap over distance, or 0 out of contact.
    overlap_ratio: f32,
    // Force over distance.
    force_ratio: f32,
    // The change of the normal force on the owner of the slot since the anchor.
    force_change: Vector,
}

fn read_pair(slot_index: u32, radius: f32, displacement: Vector, start: u32, strain: Strain) -> Pair {
    let slot = slots[slot_index];
    let before = unpack(slot.separation);
    let shift = (displacements[start + slot.neighbor] - displacement) + strained(strain, before);
    let separation = before + shift;
    let distance = length(separation);
    // s/r - s/r0 = -(s/r0) (r^2 - r0^2) / (r (r + r0)), with s the sum of the radii.
    let growth = dot(shift, before + separation) / (distance * (distance + length(before)));
    let overlap_ratio = closed_part(slot.overlap_ratio, -(1.0 + slot.overlap_ratio), growth);
    var other_radius = radius;
    if USES_RADII {
        other_radius = grains[slot.neighbor].radius;
    }
    let force_ratio = pair_force_ratio(overlap_ratio, radius, other_radius);
    let force_change = -(force_ratio.change * before + force_ratio.now * shift);
    return Pair(slot.neighbor, before, separation, distance, overlap_ratio.now, force_ratio.now, force_change);
}

struct WallContact {
    // From the wall to the centre, at the anchor.
    distance: f32,
    depth: f32,
    force: Changed,
}

// Side 0 is the wall at 0.
fn wall_contact(index: u32, side: u32, axis: u32, radius: f32, displacement: Vector, strain: Strain) -> WallContact {
    let before = anchor_forces[(side + 1u) * params.grains + index][axis];
    let distance = radius - before;
    let retreat = select(-1.0, 1.0, side == 0u) * displacement[axis] + strain.stretch[axis] * distance;
    let depth = closed_part(before, -1.0, retreat);
    return WallContact(distance, depth.now, wall_force(depth, radius));
}

struct WallLoad {
    force_change: Vector,
    // Minus the slope of the energy against strain.
    virial: Vector,
    touching: bool,
    // Along each axis.
    stiffness: Vector,
}

fn read_walls(index: u32, radius: f32, displacement: Vector, strain: Strain) -> WallLoad {
    var load = WallLoad();
    if WALLS {
        for (var side = 0u; side < 2u; side++) {
            let inward = select(-1.0, 1.0, side == 0u);
            for (var axis = 0u; axis < DIM; axis++) {
                let wall = wall_contact(index, side, axis, radius, displacement, strain);
                load.force_change += with_component(Vector(), axis, inward * wall.force.change);
                load.virial += with_component(Vector(), axis, wall.force.now * wall.distance);
                load.touching |= wall.depth > 0.0;
                load.stiffness += with_component(Vector(), axis, normal_stiffness(wall.force.now, wall.depth));
            }
        }
    }
    return load;
}
