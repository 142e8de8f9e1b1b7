//! Numbers as the binary formats store them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Storage {
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn decode(self, bytes: &[u8], big_endian: bool) -> Vec<f64> {
        macro_rules! widened {
            ($type:ty) => {{
                let read = if big_endian { <$type>::from_be_bytes } else { <$type>::from_le_bytes };
                bytes.as_chunks().0.iter().map(|&chunk| read(chunk) as f64).collect()
            }};
        }
        match self {
            Self::I8 => widened!(i8),
            Self::U8 => widened!(u8),
            Self::I16 => widened!(i16),
            Self::U16 => widened!(u16),
            Self::I32 => widened!(i32),
            Self::U32 => widened!(u32),
            Self::I64 => widened!(i64),
            Self::U64 => widened!(u64),
            Self::F32 => widened!(f32),
            Self::F64 => widened!(f64),
        }
    }
}

pub(super) fn doubles(values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    values.into_iter().flat_map(f64::to_le_bytes).collect()
}

/// The index that a stored number stands for. Anything that is no index becomes one that is out of range.
pub(super) fn index(number: f64) -> u32 {
    if number >= 0.0 && number.fract() == 0.0 { number as u32 } else { u32::MAX }
}
