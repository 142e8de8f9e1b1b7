// The minimiser, dispatch 3 of 3: moves each grain to the next trial point. `cpu/descend.rs` is its twin.

@group(0) @binding(2) var<storage, read_write> control: Control;
@group(0) @binding(3) var<storage, read_write> displacements: array<Vector>;
@group(0) @binding(4) var<storage, read_write> search: array<Vector>;
@group(0) @binding(5) var<storage, read> grains: array<Grain>;
// The pushes, which `multilevel.wgsl` left.
@group(0) @binding(6) var<storage, read> clusters: array<Cluster>;

@compute @workgroup_size(GROUP)
fn descend(@builtin(global_invocation_id) id: vec3<u32>) {
    let index = id.x;
    if index >= params.grains || arguments.index >= atomicLoad(&control.halt_at) {
        return;
    }
    let update = control.update;
    let base = update.alpha * search[index] + (1.0 - update.alpha) * search[params.grains + index];
    let old_direction = search[2u * params.grains + index];
    var mobility = 1.0;
    var push = Vector();
    if params.preconditioned != 0u {
        mobility = grains[index].inverse_mass;
        let pushes = clusters[index / CLUSTER];
        push = f32(mobility > 0.0) * (update.alpha * pushes.trial + (1.0 - update.alpha) * pushes.base);
    }
    var direction = update.steer * (push + mobility * base) + update.beta * old_direction;
    if update.noise > 0.0 {
        direction += update.noise * sqrt(mobility) * noise(hash(arguments.noise_key ^ index));
    }
    let moved = displacements[arguments.current + index] + (update.rewind * old_direction + update.step * direction);
    search[params.grains + index] = base;
    search[2u * params.grains + index] = direction;
    displacements[arguments.current + index] = moved;
    if is_stale(moved, Strain(control.strain, control.shear)) {
        atomicMin(&control.halt_at, arguments.index + 1u);
    }
}
