// Floating-point numbers of about 60 bits and no sign, made of integers.

// digits * 2^exponent. The top bit of the digits is set, unless they are zero.
struct Wide {
    digits: Fixed,
    exponent: i32,
}

fn wide(count: Fixed, unit: i32) -> Wide {
    let is_short = count.y == 0u;
    let words = select(count, Fixed(0u, count.x), is_short);
    let zeros = min(countLeadingZeros(words.y), 31u);
    return Wide(shift_left(words, zeros), unit - i32(zeros) - 32 * i32(is_short));
}

// How often 2^unit goes into a number, which must be less than 2^64 times.
fn count_of(a: Wide, unit: i32) -> Fixed {
    let bits = u32(unit - a.exponent);
    let words = select(a.digits, Fixed(a.digits.y, 0u), bits >= 32u);
    let rest = bits % 32u;
    let count = Fixed((words.x >> rest) | ((words.y << 1u) << (31u - rest)), words.y >> rest);
    return select(count, Fixed(), bits >= 64u);
}

fn times(a: Wide, b: Wide) -> Wide {
    return wide(multiply_high(a.digits, b.digits), a.exponent + b.exponent + 64);
}

fn inverse_root(a: Wide) -> Wide {
    let guess = inverseSqrt(f32(a.digits.y) * f32(1 + (a.exponent & 1)) / WORD);
    let first = wide(Fixed(u32(guess * (WORD / 4.0)), 0u), -62 - (a.exponent >> 1u));
    return refine_inverse_root(a, refine_inverse_root(a, first));
}

// Newton's y (3 - a y^2) / 2, which doubles the correct bits.
fn refine_inverse_root(a: Wide, y: Wide) -> Wide {
    let three = Fixed(0u, 3u << 30u);
    return times(y, wide(subtract(three, count_of(times(a, times(y, y)), -62)), -63));
}

// The power of two at or below a positive number.
fn exponent_of(value: f32) -> i32 {
    return i32(bitcast<u32>(value) >> 23u) - 127;
}

fn wide_length(length: Fixed) -> Wide {
    return wide(magnitude(length), exponent_of(params.quantum));
}

fn square_of(length: Fixed, unit: i32) -> Fixed {
    let size = wide_length(length);
    return count_of(times(size, size), unit);
}
