// Rebuild, stage 1: folds strain and displacement into each anchor, and counts the grain into its bucket.

@group(0) @binding(3) var<storage, read_write> anchors: array<Anchor>;
@group(0) @binding(4) var<storage, read_write> displacements: array<Vector>;
@group(0) @binding(5) var<storage, read_write> counters: array<atomic<u32>>;
// Each grain's bucket, and its place in it.
@group(0) @binding(6) var<storage, read_write> places: array<vec2<u32>>;
@group(0) @binding(7) var<storage, read> grains: array<Grain>;

// In the largest diameter, or the unit if that is more. Far more than any skin lets a grain travel, and small enough
// for one wrap to bring it back into the box.
const LONGEST_TRAVEL = 0.95;

@compute @workgroup_size(GROUP)
fn move_anchors(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let displacement = displacements[arguments.current + index] * from_xyz(params.scale);
    displacements[arguments.current + index] = Vector();
    let longest_travel = LONGEST_TRAVEL * max(params.largest_diameter, 1.0);
    for (var axis = 0u; axis < DIM; axis++) {
        // Compared as bits, because a NaN fails no float comparison reliably.
        if (bitcast<u32>(displacement[axis]) & 0x7fffffffu) > bitcast<u32>(longest_travel) {
            atomicOr(&control.faults, UNSTABLE);
        }
        let along = params.axes[axis];
        var position = anchors[index].position[axis];
        let stretch = multiply_high(magnitude(position), along.strain);
        position = add(position, negate_if(is_negative(position) != (along.shrinks != 0u), stretch));
        position = add(position, from_length(displacement[axis]));
        if along.periodic != 0u {
            position = select(position, add(position, along.side), is_negative(position));
            let beyond = subtract(position, along.side);
            position = select(beyond, position, is_negative(beyond));
        }
        anchors[index].position[axis] = position;
    }
    let grid = params.grids[class_of(grains[index].radius)];
    let bucket = bucket_of(grid, cell_of(grid, anchors[index]));
    places[index] = vec2(bucket, atomicAdd(&counters[bucket], 1u));
}
