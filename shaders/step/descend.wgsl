// The minimiser, dispatch 3 of 3: moves each grain to the next trial point.

@group(0) @binding(2) var<storage, read_write> control: Control;
@group(0) @binding(3) var<storage, read_write> displacements: array<Vector>;
@group(0) @binding(4) var<storage, read_write> search: array<Vector>;

@compute @workgroup_size(GROUP)
fn descend(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains || job.index >= atomicLoad(&control.halt_at) {
        return;
    }
    let update = control.update;
    let base = update.blend * search[index] + (1.0 - update.blend) * search[params.grains + index];
    let old_direction = search[2u * params.grains + index];
    let direction = update.steer * base + update.keep * old_direction;
    let moved = displacements[job.current + index] + (update.rewind * old_direction + update.step * direction);
    search[params.grains + index] = base;
    search[2u * params.grains + index] = direction;
    displacements[job.current + index] = moved;
    if is_stale(moved, control.strain) {
        atomicMin(&control.halt_at, job.index + 1u);
    }
}
