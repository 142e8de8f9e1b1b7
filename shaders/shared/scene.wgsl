// What the force stages see of a neighbour, be it a grain or a wall; `cpu/scene.rs` is its twin.

@group(0) @binding(2) var<storage, read_write> control: Control;
// Each stage declares `grains` itself, at binding 3, since only a step that scales the masses writes to it.
@group(0) @binding(4) var<storage, read> slots: array<Slot>;
// The net normal and external force on each grain.
// With external forces, then these in f32, and what that leaves of them.
@group(0) @binding(5) var<storage, read> anchor_forces: array<Vector>;
@group(0) @binding(6) var<storage, read_write> displacements: array<Vector>;

struct Pair {
    neighbor: u32,
    is_wall: bool,
    geometry: Geometry,
    // The lever of the virial: to the other centre, or to the nearest point of the wall.
    branch: Vector,
    anchor_branch: Vector,
    // In a sum that meets each pair of grains twice, and a wall's contact once.
    weight: f32,
    // The change of the normal force on the owner of the slot since the anchor.
    force_change: Vector,
}

// The neighbour as far as the model needs it. A wall is of the grain's own material.
fn other_of(grain: Grain, neighbor: u32) -> Grain {
    if !(USES_RADII || COUPLES || RESTITUTION || MIXED) || is_wall(neighbor) {
        return grain;
    }
    return grains[neighbor];
}

fn parameters_with(grain: Grain, pair: Pair) -> PairParameters {
    return parameters_of(pair.is_wall, grain, other_of(grain, pair.neighbor));
}

fn pair_with_wall(slot: Slot, grain: Grain, displacement: Vector, strain: Strain) -> Pair {
    let anchor_normal = unpack(slot.separation);
    let anchor_distance = grain.radius - slot.overlap_ratio;
    let anchor_branch = anchor_normal * anchor_distance;
    var retreat = dot(strained(strain, anchor_branch) - displacement, anchor_normal);
    var shift = Vector();
    if TUBE && slot.neighbor == params.grains + TUBE_INDEX {
        let across = with_component(displacement, 2u, 0.0);
        // The distances from the axis, whose difference comes from that of their squares.
        let before = max(0.5 * to_length(params.axes[0].side) - anchor_distance, 0.0);
        let off_axis = across + before * anchor_normal;
        let now = length(off_axis);
        let outward = dot(across, off_axis + before * anchor_normal) / max(now + before, TINY);
        retreat = strain.stretch.x * anchor_distance - outward;
        shift = (across - outward * anchor_normal) / max(now, TINY);
    }
    let normal = anchor_normal + shift;
    let overlap = closed_part(slot.overlap_ratio, -1.0, retreat);
    let force = force_ratio_of(true, overlap, grain, grain);
    let force_change = -(force.change * anchor_normal + force.now * shift);
    let geometry = Geometry(normal, 1.0, overlap.now, force.now);
    return Pair(slot.neighbor, true, geometry, normal * (anchor_distance + retreat), anchor_branch, 2.0, force_change);
}

fn read_pair(slot_index: u32, grain: Grain, displacement: Vector, start: u32, strain: Strain) -> Pair {
    let slot = slots[slot_index];
    if is_wall(slot.neighbor) {
        return pair_with_wall(slot, grain, displacement, strain);
    }
    let before = unpack(slot.separation);
    let shift = (displacements[start + slot.neighbor] - displacement) + strained(strain, before);
    let separation = before + shift;
    let distance = length(separation);
    // s/r - s/r0 = -(s/r0) (r^2 - r0^2) / (r (r + r0)), with s the sum of the radii.
    let growth = dot(shift, before + separation) / (distance * (distance + length(before)));
    let overlap_ratio = closed_part(slot.overlap_ratio, -(1.0 + slot.overlap_ratio), growth);
    let force_ratio = force_ratio_of(false, overlap_ratio, grain, other_of(grain, slot.neighbor));
    let force_change = -(force_ratio.change * before + force_ratio.now * shift);
    let geometry = Geometry(separation, distance, overlap_ratio.now, force_ratio.now);
    return Pair(slot.neighbor, false, geometry, separation, before, 1.0, force_change);
}
