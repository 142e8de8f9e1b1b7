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
// Under a tilt, wrapping along one axis moves a point along those before it.
const MOST_WRAPS = select(1u, 4u, SHEAR);

fn times_strain(coordinate: Fixed, along: Axis) -> Fixed {
    return negate_if(is_negative(coordinate) != (along.shrinks != 0u), multiply_high(magnitude(coordinate), along.strain));
}

// The tilt of the edge `across` along the axis `along`.
fn tilt_of(along: u32, across: u32) -> Axis {
    return params.tilts[along + across - 1u];
}

fn wrap(index: u32, axis: u32) {
    for (var turn = 0u; turn < MOST_WRAPS; turn++) {
        let position = anchors[index].position[axis];
        let sides = i32(is_negative(position)) - i32(!is_negative(subtract(position, params.axes[axis].side)));
        anchors[index].position[axis] = add_sides(position, params.axes[axis].side, sides);
        for (var along = 0u; SHEAR && along < axis; along++) {
            anchors[index].position[along] = add_sides(anchors[index].position[along], tilt_of(along, axis).side, sides);
        }
    }
}

@compute @workgroup_size(GROUP)
fn move_anchors(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains {
        return;
    }
    let displacement = strained(Strain(params.scale, params.scale_shear), displacements[arguments.current + index]);
    displacements[arguments.current + index] = Vector();
    let longest_travel = LONGEST_TRAVEL * max(params.largest_diameter, 1.0);
    for (var axis = 0u; axis < DIM; axis++) {
        // Compared as bits, because a NaN fails no float comparison reliably.
        if (bitcast<u32>(displacement[axis]) & 0x7fffffffu) > bitcast<u32>(longest_travel) {
            atomicOr(&control.faults, UNSTABLE);
        }
        var position = anchors[index].position[axis];
        position = add(add(position, times_strain(position, params.axes[axis])), from_length(displacement[axis]));
        // The later coordinates are still the old ones.
        for (var across = axis + 1u; SHEAR && across < DIM; across++) {
            position = add(position, times_strain(anchors[index].position[across], tilt_of(axis, across)));
        }
        anchors[index].position[axis] = position;
    }
    for (var axis = DIM; axis > 0u; axis--) {
        if params.axes[axis - 1u].periodic != 0u {
            wrap(index, axis - 1u);
        }
    }
    let grid = params.grids[class_of(grains[index].radius)];
    let bucket = bucket_of(grid, cell_of(grid, anchors[index]));
    places[index] = vec2(bucket, atomicAdd(&counters[bucket], 1u));
}
