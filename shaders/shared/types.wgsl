// The layouts that all stages share. A test compares them with their Rust twins in `layout.rs`.

// A signed 64-bit count of `params.quantum`: low word, high word.
alias Fixed = vec2<u32>;

// A side of the box, or a tilt.
struct Axis {
    side: Fixed,
    // The size of the strain to fold into the anchor, as a fraction of 2^64.
    strain: Fixed,
    shrinks: u32,
    @size(12) periodic: u32,
}

// The cells of one class of sizes.
struct Grid {
    counts: vec3<u32>,
    first_bucket: u32,
    // Of a coordinate's high word, as a fraction of 2^32.
    cells_per_word: vec3<u32>,
    buckets: u32,
    is_hashed: u32,
    largest_radius: f32,
}

// Constant during a submission.
struct Params {
    axes: array<Axis, 3>,
    // From the largest grains down.
    grids: array<Grid, MOST_CLASSES>,
    strain_rate: vec3<f32>,
    time_step: f32,
    free_axes: vec3<f32>,
    // Pressure times the anchor's volume.
    load: f32,
    // Multiplies the displacements as they are folded into the anchor.
    scale: vec3<f32>,
    grains: u32,
    drag: f32,
    normal_dashpot: f32,
    tangential_dashpot: f32,
    stop_free_grains: u32,
    independent: u32,
    strain_per_length: f32,
    skin: f32,
    largest_diameter: f32,
    wall_friction: f32,
    rolling_ratio: f32,
    twisting_ratio: f32,
    quantum: f32,
    // The left shift that fills a Fixed with the longest listed separation.
    lift: u32,
    // Covers the rounding of the cell search.
    margin: f32,
    // Where the sections of `counters` start, after that of the buckets.
    neighbor_counters: u32,
    cursor_counters: u32,
    slice_counters: u32,
    history_stride: u32,
    // The grains of one thread in the stages that sum over all grains.
    rounds: u32,
    braking: f32,
    preconditioned: u32,
    mean_mass: f32,
    largest_mass: f32,
    // Those parts of the minimiser's update that a heat bath fixes. The step is 0 without one.
    bath_step: f32,
    bath_momentum: f32,
    bath_noise: f32,
    size_classes: u32,
    free_tilts: u32,
    // The shear that goes with `strain_rate`.
    shear_rate: vec3<f32>,
    kick_time: f32,
    // The shear that goes with `scale`.
    scale_shear: vec3<f32>,
    speed_limit: f32,
    // The load on each side over `load`.
    load_factors: vec3<f32>,
    // The overlap of a typical contact over the diameter, if the masses are scaled.
    typical_strain: f32,
    stiffest_ratio: f32,
    has_lid: u32,
    is_physical: u32,
    // Whether the observed stress is the whole one.
    counts_motion: u32,
    // Those of `thermostat.rs`.
    noise: f32,
    mobility: f32,
    padding: vec2<u32>,
    // xy, xz and yz.
    tilts: array<Axis, 3>,
    // Two Fixed each: how far an image has slid along x and y. Its sides along y and z, plus 2, are base-5 digits.
    slides: array<vec4<u32>, 25>,
}

// Different for each dispatch.
struct Arguments {
    strain: vec3<f32>,
    // The step's number in its batch; for the pair search, 0 to count and 1 to fill.
    index: u32,
    next_strain: vec3<f32>,
    // Where the current state starts in the double buffers: 0 or `params.grains`.
    current: u32,
    // The counters to scan.
    start: u32,
    length: u32,
    noise_key: u32,
    // In a round of a sort, the bits in which the places that are compared differ.
    partner_bits: u32,
    shear: vec3<f32>,
    next_shear: vec3<f32>,
}

// The minimiser's line and its next move; `conjugate.rs` explains the fields.
struct SearchLine {
    box_force: vec3<f32>,
    step: f32,
    box_direction: vec3<f32>,
    retreats: u32,
    shear_force: vec3<f32>,
    shear_direction: vec3<f32>,
}

struct Update {
    alpha: f32,
    rewind: f32,
    steer: f32,
    beta: f32,
    step: f32,
    noise: f32,
}

// The net forces on a cluster of grains, or the pushes that they cause: at the trial point, and at the base.
struct Cluster {
    trial: Vector,
    base: Vector,
}

// What `reduce.wgsl` combines: eight sums, three maxima and one more sum. Each stage that uses it names them.
alias Totals = array<vec4<f32>, 3>;

// `thermo.rs` explains the fields.
struct Sums {
    virial: vec3<f32>,
    pair_virial: f32,
    contacts: f32,
    force_sum: f32,
    work: f32,
    kinetic_energy: f32,
    net_force_squares: f32,
    largest_force_squared: f32,
    largest_torque_squared: f32,
    travel_squared: f32,
    shear_virial: vec3<f32>,
    stiffness_virial: vec3<f32>,
}

// `observables.rs` explains the fields. The virial goes column by column.
struct Observables {
    virial_x: vec3<f32>,
    virial_y: vec3<f32>,
    virial_z: vec3<f32>,
    translational_energy: f32,
    low_walls: vec3<f32>,
    potential_energy: f32,
    high_walls: vec3<f32>,
    kinetic_energy: f32,
}

// `conjugate.rs` explains the fields.
struct Products {
    force_direction: f32,
    base_direction: f32,
    force_force: f32,
    force_base: f32,
    base_base: f32,
    virial: vec3<f32>,
    force_peak: f32,
    base_peak: f32,
    direction_peak: f32,
}

// The one block that the host reads back after a batch.
struct Control {
    line: SearchLine,
    shear: vec3<f32>,
    strain: vec3<f32>,
    // Steps from this number on do nothing, because the list has gone stale.
    halt_at: atomic<u32>,
    sums: Sums,
    observables: Observables,
    update: Update,
    steps_taken: u32,
    faults: atomic<u32>,
    // The grains with long lists, and the longest of those.
    giants: atomic<u32>,
    longest_list: atomic<u32>,
}

struct Anchor {
    position: array<Fixed, DIM>,
    radius: Fixed,
}

// A grain's k-th slot is at first_slot + k * SLICE, so that neighbouring threads read neighbouring slots.
struct Grain {
    radius: f32,
    // 0 for a pinned grain.
    inverse_mass: f32,
    first_slot: u32,
    // The type lies above the count of slots, since no stage has a buffer to spare.
    count_and_type: u32,
}

const MIXED = TYPES > 1u;

fn slot_count(grain: Grain) -> u32 {
    return select(grain.count_and_type, grain.count_and_type % (1u << COUNT_BITS), MIXED);
}

fn type_of(grain: Grain) -> u32 {
    return select(0u, grain.count_and_type >> COUNT_BITS, MIXED);
}

// Where two materials touch.
struct PairConstants {
    // K to f64 precision, as the parts of a `Wide`.
    stiffness_digits: Fixed,
    stiffness_exponent: i32,
    stiffness: f32,
    friction: f32,
    tangential_constant: f32,
    tangential_ratio: f32,
    rolling: f32,
    twisting: f32,
    @size(12) dashpot_factor: f32,
}

// A neighbour as it stood at the anchor.
struct Slot {
    // To the other centre, or the unit normal of a wall.
    separation: Packed,
    // Overlap over the length of that: above zero in contact.
    overlap_ratio: f32,
    // The walls are numbered on from the last grain.
    neighbor: u32,
}

fn is_wall(neighbor: u32) -> bool {
    return WALLS && neighbor >= params.grains;
}

// The vectors of a grain in `rates`: its velocity, and with friction its spin times its radius.
const RATES = 1u + u32(FRICTION);

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<uniform> arguments: Arguments;
@group(0) @binding(14) var<uniform> pair_table: array<PairConstants, TYPES * TYPES>;

fn constants_of(grain: Grain, other: Grain) -> PairConstants {
    return pair_table[type_of(grain) * TYPES + type_of(other)];
}

// Which component of a vector is `axis`. DX12's older compiler cannot store to a component that is chosen at run time.
fn is_axis(axis: u32) -> vec3<bool> {
    return vec3(0u, 1u, 2u) == vec3(axis);
}

fn with_component(v: Vector, axis: u32, value: f32) -> Vector {
    return from_xyz(select(to_xyz(v), vec3(value), is_axis(axis)));
}

fn largest(v: vec3<f32>) -> f32 {
    return max(v.x, max(v.y, v.z));
}

// `model/space/strain.rs` explains it. Without SHEAR, all work on the shear is compiled away.
struct Strain {
    stretch: vec3<f32>,
    shear: vec3<f32>,
}

fn sheared(shear: vec3<f32>, v: Vector) -> Vector {
    let point = to_xyz(v);
    return from_xyz(vec3(shear.x * point.y + shear.y * point.z, shear.z * point.z, 0.0));
}

fn strained(strain: Strain, v: Vector) -> Vector {
    if SHEAR {
        return from_xyz(strain.stretch) * v + sheared(strain.shear, v);
    }
    return from_xyz(strain.stretch) * v;
}

fn shear_product(a: Vector, b: Vector) -> vec3<f32> {
    return to_xyz(a).xxy * to_xyz(b).yzz;
}

// How far any grain may move from the anchor before an unlisted pair could touch. A shrinking box uses up skin too.
fn travel_limit(strain: Strain) -> f32 {
    var shrinkage = max(largest(-strain.stretch), 0.0);
    if SHEAR {
        shrinkage += SHRINKAGE_PER_SHEAR * length(strain.shear);
    }
    return 0.5 * (params.skin - shrinkage * (params.largest_diameter + params.skin));
}

fn is_stale(displacement: Vector, strain: Strain) -> bool {
    return length(displacement) > travel_limit(strain);
}
