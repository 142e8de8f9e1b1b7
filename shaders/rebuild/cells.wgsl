// The cells of each class of sizes, and their buckets; `model/cells.rs` explains them.
// They are found from the fixed-point anchors, so they are as fine at the far end of a long box as near its origin.

fn class_of(radius: f32) -> u32 {
    var size_class = params.size_classes - 1u;
    while size_class > 0u && radius > params.grids[size_class].largest_radius {
        size_class--;
    }
    return size_class;
}

// Beyond a wall the outermost cell goes on.
fn cell_along(grid: Grid, axis: u32, coordinate: Fixed) -> i32 {
    let cell = min(multiply_words(coordinate.y, grid.cells_per_word[axis]).y, grid.counts[axis] - 1u);
    return select(i32(cell), 0, is_negative(coordinate));
}

fn cell_of(grid: Grid, anchor: Anchor) -> vec3<i32> {
    let last = cell_along(grid, DIM - 1u, anchor.position[DIM - 1u]);
    return vec3(cell_along(grid, 0u, anchor.position[0]), cell_along(grid, 1u, anchor.position[1]), select(0, last, DIM == 3u));
}

fn mixed(hash: u32, along: u32) -> u32 {
    let product = (hash ^ along) * 0x9e3779b1u;
    return product ^ (product >> 15u);
}

// Those of the cells along x follow each other.
fn bucket_of(grid: Grid, signed_cell: vec3<i32>) -> u32 {
    let cell = vec3<u32>(signed_cell);
    if grid.is_hashed != 0u {
        return grid.first_bucket + ((mixed(mixed(0u, cell.y), cell.z) >> 1u) + cell.x) % grid.buckets;
    }
    return grid.first_bucket + cell.x + grid.counts.x * (cell.y + grid.counts.y * cell.z);
}
