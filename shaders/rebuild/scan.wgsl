// Replaces `arguments.length` counters from `arguments.start` on by their exclusive prefix sums, in three dispatches.

@group(0) @binding(2) var<storage, read_write> counters: array<u32>;
@group(0) @binding(3) var<storage, read_write> tile_sums: array<u32>;

var<workgroup> thread_sums: array<u32, GROUP>;

// The sum of `own` over the earlier threads of the workgroup.
fn sum_before(thread: u32, own: u32) -> u32 {
    var sum = own;
    for (var reach = 1u; reach < GROUP; reach *= 2u) {
        thread_sums[thread] = sum;
        workgroupBarrier();
        if thread >= reach {
            sum += thread_sums[thread - reach];
        }
        workgroupBarrier();
    }
    return sum - own;
}

fn sum_of_run(first: u32) -> u32 {
    var sum = 0u;
    for (var item = first; item < min(first + SCAN_RUN, arguments.length); item++) {
        sum += counters[arguments.start + item];
    }
    return sum;
}

@compute @workgroup_size(GROUP)
fn sum_tiles(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let own = sum_of_run(id.x * SCAN_RUN);
    let before = sum_before(thread, own);
    if thread == GROUP - 1u {
        tile_sums[id.x / GROUP] = before + own;
    }
}

@compute @workgroup_size(GROUP)
fn scan_tile_sums(@builtin(local_invocation_index) thread: u32) {
    let tiles = (arguments.length + GROUP * SCAN_RUN - 1u) / (GROUP * SCAN_RUN);
    let run = (tiles + GROUP - 1u) / GROUP;
    let end = min((thread + 1u) * run, tiles);
    var own = 0u;
    for (var tile = thread * run; tile < end; tile++) {
        own += tile_sums[tile];
    }
    var sum = sum_before(thread, own);
    for (var tile = thread * run; tile < end; tile++) {
        let value = tile_sums[tile];
        tile_sums[tile] = sum;
        sum += value;
    }
}

@compute @workgroup_size(GROUP)
fn scan_tiles(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let first = id.x * SCAN_RUN;
    var sum = tile_sums[id.x / GROUP] + sum_before(thread, sum_of_run(first));
    for (var item = first; item < min(first + SCAN_RUN, arguments.length); item++) {
        let value = counters[arguments.start + item];
        counters[arguments.start + item] = sum;
        sum += value;
    }
}
