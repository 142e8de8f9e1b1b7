// Rebuild, stage 8, at a load and near balance: each grain's net force again, to better than f64 precision.

@group(0) @binding(3) var<storage, read> anchors: array<Anchor>;
@group(0) @binding(4) var<storage, read> grains: array<Grain>;
@group(0) @binding(5) var<storage, read> slots: array<Slot>;
@group(0) @binding(6) var<storage, read_write> anchor_forces: array<Vector>;
@group(0) @binding(7) var<storage, read> giants: array<u32>;

var<workgroup> shared_loads: array<f32, GROUP>;
var<workgroup> shared_forces: array<FixedVector, GROUP>;

// The bits that a grain's largest possible net force fills.
const FORCE_BITS = 61;

// In 2D the last component is zero.
struct FixedVector {
    x: Fixed,
    y: Fixed,
    z: Fixed,
}

fn add_vectors(a: FixedVector, b: FixedVector) -> FixedVector {
    return FixedVector(add(a.x, b.x), add(a.y, b.y), add(a.z, b.z));
}

fn separation_in_box(index: u32, slot: Slot, axis: u32) -> Fixed {
    return subtract(anchors[slot.neighbor].position[axis], anchors[index].position[axis]);
}

// The slot's rounded separation tells which periodic image is meant. Under a tilt, each axis needs those after it.
fn image_of(index: u32, slot: Slot) -> vec3<i32> {
    var image = vec3(0);
    for (var after = DIM; after > 0u; after--) {
        let axis = after - 1u;
        let along = to_length(add(separation_in_box(index, slot, axis), slide_of(image, axis)));
        let sides = round((unpack(slot.separation)[axis] - along) / to_length(params.axes[axis].side));
        image = select(image, vec3(i32(sides)), is_axis(axis));
    }
    return image;
}

fn exact_separation(index: u32, slot: Slot, axis: u32, image: vec3<i32>) -> Fixed {
    if axis >= DIM {
        return Fixed();
    }
    return add_image(separation_in_box(index, slot, axis), axis, image);
}

fn component_against(along: Fixed, force_ratio: Wide, unit: i32) -> Fixed {
    return negate_if(!is_negative(along), count_of(times(force_ratio, wide_length(along)), unit));
}

// From that at K = 1.
fn force_between(index: u32, other: u32, force: Wide) -> Wide {
    if !MIXED {
        return force;
    }
    let constants = constants_of(grains[index], grains[other]);
    return times(force, Wide(constants.stiffness_digits, constants.stiffness_exponent));
}

fn force_of_wall(index: u32, wall: u32, unit: i32) -> FixedVector {
    // For a wall, both radii and the reach are the grain's radius.
    let reach = wide_length(anchors[index].radius);
    let size = force_between(index, index, wide_force(wide_length(wall_overlap(index, wall)), times(reach, reach), reach));
    if is_tube(wall) {
        let ratio = times(size, inverse_root(squared_off_axis(index)));
        return FixedVector(component_against(off_axis(index, 0u), ratio, unit), component_against(off_axis(index, 1u), ratio, unit), Fixed());
    }
    let force = negate_if(wall % 2u == 1u, count_of(size, unit));
    let along = is_axis(wall / 2u);
    return FixedVector(select(Fixed(), force, along.x), select(Fixed(), force, along.y), select(Fixed(), force, along.z));
}

fn pair_force(index: u32, slot: Slot, unit: i32) -> FixedVector {
    if is_wall(slot.neighbor) {
        return force_of_wall(index, slot.neighbor - params.grains, unit);
    }
    let image = image_of(index, slot);
    let x = exact_separation(index, slot, 0u, image);
    let y = exact_separation(index, slot, 1u, image);
    let z = exact_separation(index, slot, 2u, image);
    let radius = anchors[index].radius;
    let other_radius = anchors[slot.neighbor].radius;
    let reach = wide_length(add(radius, other_radius));
    let area_unit = 2 * (reach.exponent + 64) - 63;
    let square = wide(add(add(square_of(x, area_unit), square_of(y, area_unit)), square_of(z, area_unit)), area_unit);
    let closeness = inverse_root(square);
    let length_unit = reach.exponent + 2;
    let overlap = subtract(count_of(reach, length_unit), count_of(times(square, closeness), length_unit));
    let radii = times(wide_length(radius), wide_length(other_radius));
    let force = wide_force(wide(select(overlap, Fixed(), is_negative(overlap)), length_unit), radii, reach);
    let force_ratio = times(force_between(index, slot.neighbor, force), closeness);
    return FixedVector(component_against(x, force_ratio, unit), component_against(y, force_ratio, unit), component_against(z, force_ratio, unit));
}

fn count_of_float(value: f32, unit: i32) -> Fixed {
    let exponent = exponent_of(abs(value));
    let digits = Fixed((bitcast<u32>(value) & 0x7fffffu) | 0x800000u, 0u);
    return select(negate_if(value < 0.0, count_of(wide(digits, exponent - 23), unit)), Fixed(), exponent < -126);
}

// Part 0 is the force in f32, and part 1 what that leaves.
fn external_force(index: u32, part: u32, unit: i32) -> FixedVector {
    let force = to_xyz(anchor_forces[(1u + part) * params.grains + index]);
    return FixedVector(count_of_float(force.x, unit), count_of_float(force.y, unit), count_of_float(force.z, unit));
}

// The sum of the sizes of the forces in every `stride`-th slot of a grain.
fn pair_loads(grain: Grain, first: u32, stride: u32) -> f32 {
    var total = 0.0;
    for (var place = first; place < slot_count(grain); place += stride) {
        let slot = slots[grain.first_slot + place * SLICE];
        total += anchor_force_ratio(slot, grain) * length(unpack(slot.separation));
    }
    return total;
}

// The power of two of the sum of the sizes of a grain's forces.
fn scale_of(index: u32, pair_load: f32) -> i32 {
    var total = pair_load;
    if EXTERNAL_FORCES {
        total += largest(abs(to_xyz(anchor_forces[params.grains + index])));
    }
    return exponent_of(total);
}

fn unit_at(scale: i32) -> i32 {
    return scale + 1 - FORCE_BITS;
}

fn pair_forces(index: u32, first: u32, stride: u32, unit: i32) -> FixedVector {
    let grain = grains[index];
    var net = FixedVector();
    for (var place = first; place < slot_count(grain); place += stride) {
        let slot = slots[grain.first_slot + place * SLICE];
        if slot.overlap_ratio > 0.0 {
            net = add_vectors(net, pair_force(index, slot, unit));
        }
    }
    return net;
}

fn store_force(index: u32, of_pairs: FixedVector, scale: i32) {
    // Otherwise there is no force at all, or one that is no number: `fill_slots` has said so.
    if abs(scale) <= 126 {
        let unit = unit_at(scale);
        var net = of_pairs;
        if EXTERNAL_FORCES {
            net = add_vectors(net, add_vectors(external_force(index, 0u, unit), external_force(index, 1u, unit)));
        }
        let shares = vec3(to_count(net.x), to_count(net.y), to_count(net.z)) * ldexp(1.0f, 1 - FORCE_BITS);
        anchor_forces[index] = from_xyz(shares) * ldexp(1.0f, scale);
    }
}

@compute @workgroup_size(GROUP)
fn refine(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.grains || slot_count(grains[id.x]) > LONG_LIST {
        return;
    }
    let scale = scale_of(id.x, pair_loads(grains[id.x], 0u, 1u));
    store_force(id.x, pair_forces(id.x, 0u, 1u, unit_at(scale)), scale);
    report_cut_loops();
}

@compute @workgroup_size(GROUP)
fn refine_long(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = giants[group.x];
    shared_loads[thread] = pair_loads(grains[index], thread, GROUP);
    workgroupBarrier();
    var load = 0.0;
    for (var other = 0u; other < GROUP; other++) {
        load += shared_loads[other];
    }
    let scale = scale_of(index, load);
    shared_forces[thread] = pair_forces(index, thread, GROUP, unit_at(scale));
    workgroupBarrier();
    if thread == 0u {
        var net = FixedVector();
        for (var other = 0u; other < GROUP; other++) {
            net = add_vectors(net, shared_forces[other]);
        }
        store_force(index, net, scale);
    }
    report_cut_loops();
}
