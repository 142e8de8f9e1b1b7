// What the stages of a list rebuild share.

@group(0) @binding(2) var<storage, read_write> control: Control;

// Until `fill_slots`, a slot holds its neighbour's number times IMAGES, plus the code of the periodic image.
const IMAGES = 128u;
// The code has a base-5 digit for each axis: the number of box sides to add, plus 2.
const IMAGE_DIGITS = vec3(1, 5, 25);
const LAST_IMAGE = 124u;

// Beyond a wall the outermost cell goes on; beyond a periodic face the count does.
fn cell_along(axis: u32, coordinate: f32) -> i32 {
    let along = params.axes[axis];
    let cell = i32(floor(coordinate * along.cells_per_length));
    return select(clamp(cell, 0, i32(along.cells) - 1), cell, along.periodic != 0u);
}

fn cell_counts() -> vec3<i32> {
    return vec3<i32>(vec3(params.axes[0].cells, params.axes[1].cells, params.axes[2].cells));
}

fn cell_number(cell: vec3<i32>) -> u32 {
    let counts = cell_counts();
    return u32(cell.x + counts.x * (cell.y + counts.y * cell.z));
}

// Some drivers end every loop silently once a thread has looped 65,535 times. This one then ends early too.
fn report_cut_loops() {
    let wanted = min(params.grains + 1u, 3u);
    var turns = 0u;
    while turns < wanted {
        turns++;
    }
    if turns != wanted {
        atomicOr(&control.faults, LOOPS_CUT);
    }
}
