// Rebuild, stages 3 and 5: finds the pairs within the skin, first to count them and then to fill the slots.
// Both passes run the same compiled code, so they agree on every borderline pair.
// The larger grain of a pair finds it, so cells can be sized for the typical grain.

@group(0) @binding(3) var<storage, read> anchors: array<Anchor>;
@group(0) @binding(4) var<storage, read> grains: array<Grain>;
@group(0) @binding(5) var<storage, read> members: array<u32>;
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;
@group(0) @binding(7) var<storage, read_write> slots: array<Slot>;

fn record(owner: u32, neighbor: u32, image: u32) {
    if arguments.index == 0u {
        atomicAdd(&counters[params.neighbor_counters + owner], 1u);
    } else {
        let first = atomicLoad(&counters[params.slice_counters + owner / SLICE]) + owner % SLICE;
        let place = atomicAdd(&counters[params.cursor_counters + owner], 1u);
        slots[first + place * SLICE].neighbor = neighbor * IMAGES + image;
    }
}

// The high words are precise enough here.
fn coarse_position(index: u32) -> vec3<i32> {
    var position = vec3(0);
    for (var axis = 0u; axis < DIM; axis++) {
        position = select(position, vec3(bitcast<i32>(anchors[index].position[axis].y)), is_axis(axis));
    }
    return position;
}

// Searches `length` cells along x from `cell` on, all in the same image.
fn search_run(index: u32, position: vec3<i32>, radius: f32, cell: vec3<i32>, length: i32, image: vec3<i32>) {
    let sides = bitcast<vec3<i32>>(vec3(params.axes[0].side.y, params.axes[1].side.y, params.axes[2].side.y));
    let origin = position - image * sides;
    let code = u32(dot(image + 2, IMAGE_DIGITS));
    let first_cell = cell_number(cell);
    let end = atomicLoad(&counters[first_cell + u32(length)]);
    for (var member = atomicLoad(&counters[first_cell]); member < end; member++) {
        let other = members[member];
        let other_radius = grains[other].radius;
        if other_radius < radius || (other_radius == radius && other > index) {
            let separation = vec3<f32>(coarse_position(other) - origin) * (params.quantum * WORD);
            let reach = radius + other_radius + params.skin + params.margin;
            if dot(separation, separation) <= reach * reach {
                record(index, other, code);
                record(other, index, LAST_IMAGE - code);
            }
        }
    }
}

@compute @workgroup_size(GROUP)
fn pairs(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let position = coarse_position(index);
    let radius = grains[index].radius;
    let reach = 2.0 * radius + params.skin + params.margin;
    var low = vec3(0);
    var high = vec3(0);
    for (var axis = 0u; axis < DIM; axis++) {
        let coordinate = f32(position[axis]) * (params.quantum * WORD);
        low = select(low, vec3(cell_along(axis, coordinate - reach)), is_axis(axis));
        high = select(high, vec3(cell_along(axis, coordinate + reach)), is_axis(axis));
    }
    let counts = cell_counts();
    for (var z = low.z; z <= high.z; z++) {
        for (var y = low.y; y <= high.y; y++) {
            var x = low.x;
            while x <= high.x {
                // Integer division rounds toward zero, so make the dividend positive.
                let image = (vec3(x, y, z) + 2 * counts) / counts - 2;
                let cell = vec3(x, y, z) - image * counts;
                let length = min(high.x - x + 1, counts.x - cell.x);
                search_run(index, position, radius, cell, length, image);
                x += length;
            }
        }
    }
    report_cut_loops();
}
