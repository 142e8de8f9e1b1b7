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

fn pair_with_wall(slot: Slot, radius: f32, displacement: Vector, strain: Strain) -> Pair {
    let normal = unpack(slot.separation);
    let anchor_branch = normal * (radius - slot.overlap_ratio);
    let retreat = dot(strained(strain, anchor_branch) - displacement, normal);
    let overlap = closed_part(slot.overlap_ratio, -1.0, retreat);
    let force = wall_force(overlap, radius);
    let geometry = Geometry(normal, 1.0, overlap.now, force.now);
    return Pair(slot.neighbor, true, geometry, anchor_branch + retreat * normal, anchor_branch, 2.0, -force.change * normal);
}

fn read_pair(slot_index: u32, radius: f32, displacement: Vector, start: u32, strain: Strain) -> Pair {
    let slot = slots[slot_index];
    if is_wall(slot.neighbor) {
        return pair_with_wall(slot, radius, displacement, strain);
    }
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
    let geometry = Geometry(separation, distance, overlap_ratio.now, force_ratio.now);
    return Pair(slot.neighbor, false, geometry, separation, before, 1.0, force_change);
}
