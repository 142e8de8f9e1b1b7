// 64-bit integers from pairs of u32. They hold the anchor to better than f64 precision, and unlike pairs of floats
// no shader compiler can optimise them away.

const WORD = 4294967296.0;

fn add(a: Fixed, b: Fixed) -> Fixed {
    let low = a.x + b.x;
    return Fixed(low, a.y + b.y + u32(low < a.x));
}

fn subtract(a: Fixed, b: Fixed) -> Fixed {
    return Fixed(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn is_negative(a: Fixed) -> bool {
    return a.y >= 0x80000000u;
}

fn negate_if(negate: bool, a: Fixed) -> Fixed {
    return select(a, subtract(Fixed(), a), negate);
}

fn magnitude(a: Fixed) -> Fixed {
    return negate_if(is_negative(a), a);
}

// For 0 <= bits < 32.
fn shift_left(a: Fixed, bits: u32) -> Fixed {
    return Fixed(a.x << bits, (a.y << bits) | ((a.x >> 1u) >> (31u - bits)));
}

// For at most two sides either way.
fn add_sides(along: Fixed, side: Fixed, sides: i32) -> Fixed {
    let shift = select(side, shift_left(side, 1u), abs(sides) == 2);
    return select(add(along, negate_if(sides < 0, shift)), along, sides == 0);
}

// How far the image that is so many sides away has slid along an axis.
fn slide_of(image: vec3<i32>, axis: u32) -> Fixed {
    if !SHEAR || axis >= 2u {
        return Fixed();
    }
    let slide = params.slides[image.y + 2 + 5 * (image.z + 2)];
    return select(slide.xy, slide.zw, axis == 1u);
}

// A coordinate of that image of a point.
fn add_image(along: Fixed, axis: u32, image: vec3<i32>) -> Fixed {
    return add(add_sides(along, params.axes[axis].side, image[axis]), slide_of(image, axis));
}

fn multiply_words(a: u32, b: u32) -> Fixed {
    let a_parts = vec2(a & 0xffffu, a >> 16u);
    let b_parts = vec2(b & 0xffffu, b >> 16u);
    let middle = add(Fixed(a_parts.x * b_parts.y, 0u), Fixed(a_parts.y * b_parts.x, 0u));
    return add(a_parts * b_parts, shift_left(middle, 16u));
}

// a * b / 2^64 of unsigned numbers, less than 3 too small.
fn multiply_high(a: Fixed, b: Fixed) -> Fixed {
    let middle = add(Fixed(multiply_words(a.x, b.y).y, 0u), Fixed(multiply_words(a.y, b.x).y, 0u));
    return add(multiply_words(a.y, b.y), middle);
}

fn to_count(a: Fixed) -> f32 {
    let size = magnitude(a);
    return select(1.0, -1.0, is_negative(a)) * (f32(size.y) * WORD + f32(size.x));
}

fn to_length(a: Fixed) -> f32 {
    return to_count(a) * params.quantum;
}

fn from_length(length: f32) -> Fixed {
    let words = abs(length) / (params.quantum * WORD);
    return negate_if(length < 0.0, Fixed(u32(fract(words) * WORD), u32(words)));
}
