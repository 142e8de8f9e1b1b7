// One step of a three-term recurrence on sixteen vectors; `src/linear/recurrence/cpu.rs` is its twin.
//
// Four threads share a node, with four lanes each, so together they read whole cache lines of the vectors and the same
// entries of the matrix. WIDTH, MEASURES and GROUP come from the host.

struct Arguments {
    product: f32,
    current: f32,
    previous: f32,
    source: f32,
}

@group(0) @binding(0) var<uniform> arguments: Arguments;
@group(0) @binding(1) var<storage, read> starts: array<u32>;
@group(0) @binding(2) var<storage, read> nodes: array<u32>;
@group(0) @binding(3) var<storage, read> values: array<f32>;
@group(0) @binding(4) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(5) var<storage, read> current: array<vec4<f32>>;
// Holds the previous iterate at first.
@group(0) @binding(6) var<storage, read_write> next: array<vec4<f32>>;
// For each workgroup, sixteen squares and then sixteen products.
@group(0) @binding(7) var<storage, read_write> partial_sums: array<vec4<f32>>;

var<workgroup> squares: array<vec4<f32>, GROUP>;
var<workgroup> products: array<vec4<f32>, GROUP>;

@compute @workgroup_size(GROUP)
fn take_step(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let group = id.x + groups.x * id.y;
    let node = (group * GROUP + thread) / 4u;
    let quarter = thread % 4u;
    var square = vec4<f32>();
    var product = vec4<f32>();
    if node + 1u < arrayLength(&starts) {
        var sums: array<vec4<f32>, WIDTH>;
        let end = starts[node + 1u];
        for (var block = starts[node]; block < end; block++) {
            let other = nodes[block];
            for (var column = 0u; column < WIDTH; column++) {
                let factor = current[4u * (WIDTH * other + column) + quarter];
                for (var row = 0u; row < WIDTH; row++) {
                    sums[row] += values[WIDTH * (WIDTH * block + column) + row] * factor;
                }
            }
        }
        for (var row = 0u; row < WIDTH; row++) {
            let place = 4u * (WIDTH * node + row) + quarter;
            let own = current[place];
            var sum = arguments.product * sums[row];
            if !MEASURES {
                sum += arguments.source * source[place];
            }
            sum += arguments.previous * next[place];
            sum += arguments.current * own;
            next[place] = sum;
            square += own * own;
            product += own * sum;
        }
    }
    if MEASURES {
        squares[thread] = square;
        products[thread] = product;
        for (var reach = GROUP / 2u; reach >= 4u; reach /= 2u) {
            workgroupBarrier();
            if thread < reach {
                squares[thread] += squares[thread + reach];
                products[thread] += products[thread + reach];
            }
        }
        if thread < 4u {
            partial_sums[8u * group + thread] = squares[thread];
            partial_sums[8u * group + 4u + thread] = products[thread];
        }
    }
}
