// One step of a three-term recurrence on sixteen vectors; `src/linear/recurrence/cpu.rs` is its twin.
//
// Four threads share a node, with four lanes each, so together they read whole cache lines of the vectors and the same
// entries of the matrix. WIDTH, which is 2, 3 or 6, MEASURES and GROUP come from the host.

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

alias Sums = array<vec4<f32>, WIDTH>;

// The rows and columns are written out, because the counter that wgpu puts in every loop keeps drivers from unrolling
// it, and the sums would then not stay in registers.
fn add_column(sums: ptr<function, Sums>, block: u32, other: u32, column: u32, quarter: u32) {
    let factor = current[4u * (WIDTH * other + column) + quarter];
    let first = WIDTH * (WIDTH * block + column);
    (*sums)[0] += values[first] * factor;
    (*sums)[1] += values[first + 1u] * factor;
    if WIDTH > 2u {
        (*sums)[2u % WIDTH] += values[first + 2u] * factor;
    }
    if WIDTH > 3u {
        (*sums)[3u % WIDTH] += values[first + 3u] * factor;
        (*sums)[4u % WIDTH] += values[first + 4u] * factor;
        (*sums)[5u % WIDTH] += values[first + 5u] * factor;
    }
}

// Returns the square of the current iterate, and its product with the next.
fn finish_row(place: u32, row_sum: vec4<f32>) -> mat2x4<f32> {
    let own = current[place];
    var sum = arguments.product * row_sum;
    if !MEASURES {
        sum += arguments.source * source[place];
    }
    sum += arguments.previous * next[place];
    sum += arguments.current * own;
    next[place] = sum;
    return mat2x4(own * own, own * sum);
}

fn step_node(node: u32, quarter: u32) -> mat2x4<f32> {
    var sums = Sums();
    let end = starts[node + 1u];
    for (var block = starts[node]; block < end; block++) {
        let other = nodes[block];
        add_column(&sums, block, other, 0u, quarter);
        add_column(&sums, block, other, 1u, quarter);
        if WIDTH > 2u {
            add_column(&sums, block, other, 2u, quarter);
        }
        if WIDTH > 3u {
            add_column(&sums, block, other, 3u, quarter);
            add_column(&sums, block, other, 4u, quarter);
            add_column(&sums, block, other, 5u, quarter);
        }
    }
    let first = 4u * WIDTH * node + quarter;
    var overlaps = finish_row(first, sums[0]) + finish_row(first + 4u, sums[1]);
    if WIDTH > 2u {
        overlaps += finish_row(first + 8u, sums[2u % WIDTH]);
    }
    if WIDTH > 3u {
        overlaps += finish_row(first + 12u, sums[3u % WIDTH]) + finish_row(first + 16u, sums[4u % WIDTH]);
        overlaps += finish_row(first + 20u, sums[5u % WIDTH]);
    }
    return overlaps;
}

@compute @workgroup_size(GROUP)
fn take_step(
    @builtin(local_invocation_index) thread: u32,
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let group = id.x + groups.x * id.y;
    let node = (group * GROUP + thread) / 4u;
    var overlaps = mat2x4<f32>();
    if node + 1u < arrayLength(&starts) {
        overlaps = step_node(node, thread % 4u);
    }
    if MEASURES {
        squares[thread] = overlaps[0];
        products[thread] = overlaps[1];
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
