// Spheres.

const DIM = 3u;
const INERTIA_FACTOR = 0.4;
alias Vector = vec3<f32>;
// A vec3 would pad a slot from 20 bytes to 32.
alias Packed = array<f32, 3>;

fn pack(v: Vector) -> Packed { return Packed(v.x, v.y, v.z); }
fn unpack(v: Packed) -> Vector { return Vector(v[0], v[1], v[2]); }
fn from_xyz(v: vec3<f32>) -> Vector { return v; }
fn to_xyz(v: Vector) -> vec3<f32> { return v; }

fn moment(arm: Vector, force: Vector) -> Vector {
    return cross(arm, force);
}

fn spin_cross(spin: Vector, v: Vector) -> Vector {
    return cross(spin, v);
}
