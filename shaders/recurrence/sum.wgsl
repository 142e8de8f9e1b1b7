// Adds up the workgroups' overlaps of one step, in a fixed order. Each of SHARES workgroups takes its share of them.

struct Arguments {
    factors: vec4<f32>,
    // The step's place in its batch.
    place: u32,
}

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage, read> partial_sums: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> overlaps: array<vec4<f32>>;

var<workgroup> sums: array<vec4<f32>, GROUP>;

@compute @workgroup_size(GROUP)
fn sum_overlaps(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) id: vec3<u32>) {
    var sum = vec4<f32>();
    for (var index = GROUP * id.x + thread; index < arrayLength(&partial_sums); index += GROUP * SHARES) {
        sum += partial_sums[index];
    }
    sums[thread] = sum;
    for (var reach = GROUP / 2u; reach >= 8u; reach /= 2u) {
        workgroupBarrier();
        if thread < reach {
            sums[thread] += sums[thread + reach];
        }
    }
    if thread < 8u {
        overlaps[8u * (SHARES * arguments.place + id.x) + thread] = sums[thread];
    }
}
