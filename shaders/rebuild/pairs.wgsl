// Rebuild, stages 3 and 5: finds the pairs within the skin, first to count them and then to fill the slots.
// Both passes run the same compiled code, so they agree on every borderline pair.
// Within a class of sizes the larger grain of a pair finds it, and between two classes the smaller one does, so no
// thread searches more than a few cells.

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

// Covers the rounding of a separation and of a reach.
const GENEROUS = 1.000002;

// Three fixed-point coordinates.
struct Point {
    low: vec3<u32>,
    high: vec3<u32>,
}

// The grain that searches, as one class sees it.
struct Seeker {
    index: u32,
    radius: f32,
    is_own_class: bool,
}

// The image of a grain's centre that is so many sides away.
fn centre_of(index: u32, image: vec3<i32>) -> Point {
    let x = add_image(anchors[index].position[0], 0u, image);
    let y = add_image(anchors[index].position[1], 1u, image);
    let z = add_image(anchors[index].position[DIM - 1u], 2u, image);
    return point_of(x, y, z);
}

fn centre_in_box(index: u32) -> Point {
    return point_of(anchors[index].position[0], anchors[index].position[1], anchors[index].position[DIM - 1u]);
}

fn point_of(x: Fixed, y: Fixed, last: Fixed) -> Point {
    let z = select(Fixed(), last, DIM == 3u);
    return Point(vec3(x.x, y.x, z.x), vec3(x.y, y.y, z.y));
}

fn separation_of(origin: Point, other: Point) -> vec3<f32> {
    let high = other.high - origin.high - vec3<u32>(other.low < origin.low);
    return (vec3<f32>(bitcast<vec3<i32>>(high)) * WORD + vec3<f32>(other.low - origin.low)) * params.quantum;
}

// Whether a grain lies in these cells, and does not merely share their buckets.
fn is_in_run(grid: Grid, index: u32, cell: vec3<i32>, length: i32) -> bool {
    let offset = cell_of(grid, anchors[index]) - cell;
    return all(vec3<u32>(offset) < vec3(u32(length), 1u, 1u));
}

// Searches at most `wanted` cells along x from `cell` on, all in the same image. Returns how many it took.
fn search_run(seeker: Seeker, grid: Grid, cell: vec3<i32>, wanted: i32, image: vec3<i32>) -> i32 {
    let origin = centre_of(seeker.index, -image);
    let code = u32(dot(image + 2, IMAGE_DIGITS));
    let bucket = bucket_of(grid, cell);
    let length = min(wanted, i32(grid.first_bucket + grid.buckets - bucket));
    let end = atomicLoad(&counters[bucket + u32(length)]);
    for (var member = atomicLoad(&counters[bucket]); member < end; member++) {
        let other = members[member];
        let other_radius = grains[other].radius;
        let is_smaller = other_radius < seeker.radius || (other_radius == seeker.radius && other > seeker.index);
        if is_smaller || !seeker.is_own_class {
            let separation = separation_of(origin, centre_in_box(other));
            let reach = (seeker.radius + other_radius + params.skin) * GENEROUS + params.margin;
            if dot(separation, separation) <= reach * reach && (grid.is_hashed == 0u || is_in_run(grid, other, cell, length)) {
                record(seeker.index, other, code);
                record(other, seeker.index, LAST_IMAGE - code);
            }
        }
    }
    return length;
}

// The count of cells goes on through a periodic face, for two sides at most.
fn open_cell_along(grid: Grid, axis: u32, coordinate: Fixed) -> i32 {
    let side = params.axes[axis].side;
    let beyond = subtract(coordinate, side);
    let below = i32(is_negative(coordinate)) + i32(is_negative(add(coordinate, side)));
    let above = i32(!is_negative(beyond)) + i32(!is_negative(subtract(beyond, side)));
    let sides = select(0, above - below, params.axes[axis].periodic != 0u);
    return cell_along(grid, axis, add_sides(coordinate, side, -sides)) + sides * i32(grid.counts[axis]);
}

// The first and last cell along an axis within reach of a grain, among those of one image.
fn cells_within(reach: Fixed, index: u32, grid: Grid, axis: u32, image: vec3<i32>) -> vec2<i32> {
    let coordinate = subtract(anchors[index].position[axis], slide_of(image, axis));
    return vec2(open_cell_along(grid, axis, subtract(coordinate, reach)), open_cell_along(grid, axis, add(coordinate, reach)));
}

fn image_of(cell: vec3<i32>, counts: vec3<i32>) -> vec3<i32> {
    // Integer division rounds toward zero, so make the dividend positive.
    return (cell + 2 * counts) / counts - 2;
}

fn search_grid(seeker: Seeker, grid: Grid) {
    let other_radius = select(grid.largest_radius, seeker.radius, seeker.is_own_class);
    let reach = from_length((seeker.radius + other_radius + params.skin) * GENEROUS + params.margin);
    let counts = vec3<i32>(grid.counts);
    var columns = cells_within(reach, seeker.index, grid, 0u, vec3(0));
    var rows = cells_within(reach, seeker.index, grid, 1u, vec3(0));
    var layers = vec2(0);
    if DIM == 3u {
        layers = cells_within(reach, seeker.index, grid, DIM - 1u, vec3(0));
    }
    for (var z = layers.x; z <= layers.y; z++) {
        if SHEAR && DIM == 3u {
            rows = cells_within(reach, seeker.index, grid, 1u, image_of(vec3(0, 0, z), counts));
        }
        for (var y = rows.x; y <= rows.y; y++) {
            if SHEAR {
                columns = cells_within(reach, seeker.index, grid, 0u, image_of(vec3(0, y, z), counts));
            }
            var x = columns.x;
            while x <= columns.y {
                let image = image_of(vec3(x, y, z), counts);
                let cell = vec3(x, y, z) - image * counts;
                x += search_run(seeker, grid, cell, min(columns.y - x + 1, counts.x - cell.x), image);
            }
        }
    }
}

@compute @workgroup_size(GROUP)
fn pairs(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= params.grains {
        return;
    }
    let radius = grains[id.x].radius;
    let own_class = class_of(radius);
    for (var size_class = 0u; size_class <= own_class; size_class++) {
        search_grid(Seeker(id.x, radius, size_class == own_class), params.grids[size_class]);
    }
    for (var wall = 0u; wall < MOST_WALLS; wall++) {
        if has_wall(wall) && to_length(wall_overlap(id.x, wall)) >= -params.skin * GENEROUS {
            record(id.x, params.grains + wall, 0u);
        }
    }
    report_cut_loops();
}
