//! The MATLAB values that we read or write, and the container's codes for them.

/// Types of data elements.
pub(super) mod element {
    pub const INT8: u32 = 1;
    pub const UINT8: u32 = 2;
    pub const INT16: u32 = 3;
    pub const UINT16: u32 = 4;
    pub const INT32: u32 = 5;
    pub const UINT32: u32 = 6;
    pub const SINGLE: u32 = 7;
    pub const DOUBLE: u32 = 9;
    pub const INT64: u32 = 12;
    pub const UINT64: u32 = 13;
    pub const MATRIX: u32 = 14;
    pub const COMPRESSED: u32 = 15;
    pub const UTF8: u32 = 16;
    pub const UTF16: u32 = 17;
    pub const UTF32: u32 = 18;
}

/// Classes of arrays, and the flags that share their word.
pub(super) mod class {
    pub const STRUCT: u32 = 2;
    pub const CHAR: u32 = 4;
    pub const SPARSE: u32 = 5;
    pub const DOUBLE: u32 = 6;
    pub const UINT8: u32 = 9;
    pub const UINT64: u32 = 15;
    pub const LOGICAL: u32 = 0x200;
    pub const COMPLEX: u32 = 0x800;
}

pub(super) const HEADER_BYTES: usize = 128;
/// MATLAB's own limit on one variable of a level-5 file.
pub(super) const LARGEST_VARIABLE: u64 = i32::MAX as u64;
/// What that leaves a struct for its arrays, after its names and scalars.
pub(super) const LARGEST_DATA: u64 = LARGEST_VARIABLE - 4096;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    /// Column by column.
    Numbers {
        shape: Vec<usize>,
        values: Vec<f64>,
    },
    /// The real and the imaginary parts. Only written.
    Complex {
        shape: Vec<usize>,
        parts: [Vec<f64>; 2],
    },
    /// A column. Only written; logicals are read as numbers.
    Logicals(Vec<bool>),
    Text(String),
    Struct(Fields),
    /// A square matrix, from (row, column, value) sorted by column and then row. Only written.
    Sparse {
        size: usize,
        entries: Vec<(u32, u32, f64)>,
    },
    /// Something that no packing needs, such as a cell array.
    Other,
}

impl Value {
    pub fn column(values: impl IntoIterator<Item = f64>) -> Self {
        Self::matrix(1, values)
    }

    /// From its values, column by column.
    pub fn matrix(columns: usize, values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        Self::Numbers { shape: vec![values.len() / columns.max(1), columns], values }
    }

    /// A column of indices, which MATLAB counts from 1.
    pub fn indices(indices: impl IntoIterator<Item = u32>) -> Self {
        Self::column(indices.into_iter().map(|index| f64::from(index) + 1.0))
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::column([value])
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as f64).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// The variables of a file, or the fields of a struct.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fields(pub Vec<(String, Value)>);

impl Fields {
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.push((name.to_owned(), value.into()));
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}
