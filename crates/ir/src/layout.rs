//! Structs, as far as calling conventions can tell them apart.

use std::fmt;

use crate::Scalar;

/// Which registers a struct's contents call for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parts {
    /// Integers in each 8 bytes, or anything at all that is too large for registers.
    Integers,
    /// One to four `f32`s with no padding, which AArch64 calls homogeneous.
    Singles,
    /// The same of `f64`s.
    Doubles,
    /// At most 16 bytes, with only floats in each 8, that are not homogeneous.
    MixedFloats,
    /// At most 16 bytes, of which the first 8 are only floats and the rest has an integer.
    FloatsFirst,
    FloatsSecond,
    /// 16 bytes, of which the last 8 are padding.
    PaddedInteger,
    PaddedFloat,
    /// It goes through memory on x86-64 whatever its size.
    Memory,
}

/// The type of a struct that is passed by value. Make one from [`Fields`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Three bytes keep a `Type`, which every variable has, small.
    size: [u8; 3],
    align: u8,
    parts: Parts,
}

impl Layout {
    pub const MAX_SIZE: u32 = (1 << 24) - 1;
    pub const MAX_ALIGN: u32 = 16;

    /// A multiple of the alignment.
    pub fn size(self) -> u32 {
        let [low, middle, high] = self.size;
        u32::from_le_bytes([low, middle, high, 0])
    }

    pub fn align(self) -> u32 {
        self.align.into()
    }

    pub fn parts(self) -> Parts {
        self.parts
    }
}

/// The simplest struct that has this layout.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, unit) = (self.size(), self.align().min(8));
        let integer = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::Int][unit.ilog2() as usize];
        let float = if unit == 8 { Scalar::Float } else { Scalar::F32 };
        let runs: &[(Scalar, u32)] = match self.parts {
            Parts::Integers | Parts::Memory => &[(integer, size)],
            Parts::Singles => &[(Scalar::F32, size)],
            Parts::Doubles => &[(Scalar::Float, size)],
            Parts::MixedFloats if size == 8 => &[(Scalar::F32, 4)],
            Parts::MixedFloats => &[(Scalar::Float, 8), (Scalar::F32, 4)],
            Parts::FloatsFirst => &[(float, 8), (integer, size - 8)],
            Parts::FloatsSecond => &[(integer, 8), (float, size - 8)],
            Parts::PaddedInteger => &[(integer, 8)],
            Parts::PaddedFloat => &[(float, 8)],
        };
        let field = |&(scalar, bytes): &(Scalar, u32)| match bytes / scalar.size() {
            1 => scalar.sized_name().to_owned(),
            count => format!("{}[{count}]", scalar.sized_name()),
        };
        let mut items: Vec<String> = runs.iter().map(field).collect();
        if runs.iter().all(|(scalar, _)| scalar.size() < self.align()) {
            items.push(format!("align {}", self.align));
        }
        if self.parts == Parts::Memory {
            items.push("memory".to_owned());
        }
        write!(f, "struct<{}>", items.join(", "))
    }
}

/// The contents of a struct or union, laid out as in C. The default is empty.
///
/// ```
/// # use cfgopt_ir::{Fields, Scalar};
/// let point = Fields::of(Scalar::Float).then(Fields::of(Scalar::I8).repeated(3));
/// assert_eq!(point.layout().map(|layout| layout.size()), Some(16));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    /// Without the padding at the end.
    end: u64,
    align_log2: u32,
    /// A bit for each of the first bytes that an integer, an `f32` or an `f64` takes.
    integers: u64,
    singles: u64,
    doubles: u64,
}

impl Fields {
    pub fn of(scalar: Scalar) -> Self {
        let bytes_if = |is_kind: bool| u64::from(is_kind) * ((1 << scalar.size()) - 1);
        Self {
            end: scalar.size().into(),
            align_log2: scalar.size().ilog2(),
            integers: bytes_if(!scalar.is_float()),
            singles: bytes_if(scalar == Scalar::F32),
            doubles: bytes_if(scalar == Scalar::Float),
        }
    }

    fn size(self) -> u64 {
        self.end.checked_next_multiple_of(1 << self.align_log2).unwrap_or(u64::MAX)
    }

    fn with(self, field: Self, offset: u64) -> Self {
        let moved = |bytes: u64| bytes.unbounded_shl(offset.min(64) as u32);
        Self {
            end: self.end.max(offset.saturating_add(field.size())),
            align_log2: self.align_log2.max(field.align_log2),
            integers: self.integers | moved(field.integers),
            singles: self.singles | moved(field.singles),
            doubles: self.doubles | moved(field.doubles),
        }
    }

    /// With one more field at the end.
    #[must_use]
    pub fn then(self, field: Self) -> Self {
        self.with(field, Self { align_log2: field.align_log2, ..self }.size())
    }

    /// A union of the two.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.with(other, 0)
    }

    /// An array.
    #[must_use]
    pub fn repeated(self, count: u64) -> Self {
        let first = (0..count.min(64)).fold(Self::default(), |array, _| array.then(self));
        Self { end: self.size().saturating_mul(count), align_log2: self.align_log2, ..first }
    }

    /// Aligned to at least `bytes`, which is rounded up to a power of two.
    #[must_use]
    pub fn aligned(self, bytes: u32) -> Self {
        Self { align_log2: self.align_log2.max(u64::from(bytes).next_power_of_two().ilog2()), ..self }
    }

    /// `None` if it is past a limit of [`Layout`].
    pub fn layout(self) -> Option<Layout> {
        self.layout_as(self.parts())
    }

    /// The same for a struct that is never passed in registers.
    pub fn layout_in_memory(self) -> Option<Layout> {
        self.layout_as(Parts::Memory)
    }

    fn layout_as(self, parts: Parts) -> Option<Layout> {
        let size = u32::try_from(self.size()).ok().filter(|&size| size <= Layout::MAX_SIZE)?;
        let align = Some(1_u64 << self.align_log2).filter(|&align| align <= Layout::MAX_ALIGN.into())?;
        let [low, middle, high, _] = size.to_le_bytes();
        Some(Layout { size: [low, middle, high], align: align as u8, parts })
    }

    fn parts(self) -> Parts {
        let (size, floats) = (self.size(), self.singles | self.doubles);
        let is_all = |bytes: u64, others: u64, most: u64| {
            (1..=most).contains(&size) && bytes == (1 << size) - 1 && others | self.integers == 0
        };
        let is_float = |shift: u32| floats >> shift & 0xff != 0 && self.integers >> shift & 0xff == 0;
        let is_padded = size == 16 && (floats | self.integers) >> 8 == 0;
        match (is_float(0), is_float(8)) {
            _ if is_all(self.singles, self.doubles, 16) => Parts::Singles,
            _ if is_all(self.doubles, self.singles, 32) => Parts::Doubles,
            _ if size > 16 => Parts::Integers,
            (true, _) if is_padded => Parts::PaddedFloat,
            (false, _) if is_padded => Parts::PaddedInteger,
            (true, is_second) if is_second || size <= 8 => Parts::MixedFloats,
            (true, _) => Parts::FloatsFirst,
            (false, true) => Parts::FloatsSecond,
            (false, false) => Parts::Integers,
        }
    }
}
