// What the stages of a list rebuild share.
//
// A list of more than LONG_LIST slots, which is a giant grain's, gets a whole workgroup in stages of its own. One
// thread could take longer over it than a desktop's watchdog allows.

@group(0) @binding(2) var<storage, read_write> control: Control;

// Until it is filled, a slot holds its neighbour's number times IMAGES, plus the code of the periodic image.
const IMAGES = 128u;
// The code has a base-5 digit for each axis: the number of box sides to add, plus 2.
const IMAGE_DIGITS = vec3(1, 5, 25);
const LAST_IMAGE = 124u;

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
