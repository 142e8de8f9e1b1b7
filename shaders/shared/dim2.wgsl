// Discs. A spin or a torque points along z and is kept in the x component of a Vector.

const DIM = 2u;
const INERTIA_FACTOR = 0.5;
alias Vector = vec2<f32>;
alias Packed = vec2<f32>;

fn pack(v: Vector) -> Packed { return v; }
fn unpack(v: Packed) -> Vector { return v; }
fn from_xyz(v: vec3<f32>) -> Vector { return v.xy; }
fn to_xyz(v: Vector) -> vec3<f32> { return vec3(v, 0.0); }

fn moment(arm: Vector, force: Vector) -> Vector {
    return Vector(arm.x * force.y - arm.y * force.x, 0.0);
}

fn spin_cross(spin: Vector, v: Vector) -> Vector {
    return spin.x * Vector(-v.y, v.x);
}
