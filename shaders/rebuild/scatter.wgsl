// Rebuild, stage 2: lists the grains bucket by bucket. Their order within one is arbitrary; `order` undoes that.

@group(0) @binding(2) var<storage, read> counters: array<u32>;
@group(0) @binding(3) var<storage, read> places: array<vec2<u32>>;
@group(0) @binding(4) var<storage, read_write> members: array<u32>;

@compute @workgroup_size(GROUP)
fn scatter(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.grains {
        let place = places[id.x];
        members[counters[place.x] + place.y] = id.x;
    }
}
