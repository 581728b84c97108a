//! The bytes that an access touches.

use cfgopt_ir::{Const, Function, Operand, Storage, Symbol};

/// An address as `base + index + offset`, and how much is accessed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// What it points into, if that is known: the result of an `alloc`, a `slot` or C's `malloc`, a memory
    /// variable, or a constant that names an array or data.
    pub object: Option<Operand>,
    pub(super) base: Operand,
    pub(super) index: Operand,
    pub(super) offset: i64,
    /// How many bytes lie between one address and the next.
    pub scale: u8,
    /// In bytes.
    pub size: u32,
    pub(super) sight: Sight,
    pub(super) lies_in_slot: bool,
}

/// Who can reach an object, other than by an address that this function has computed from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sight {
    /// Nobody.
    Private,
    /// The functions that name it.
    Hidden,
    /// Anyone, but only to read it.
    Constant,
    Shared,
}

impl Place {
    /// The size of a block whose end is unknown.
    pub const ANY_SIZE: u32 = u32::MAX;

    /// A whole cell.
    #[inline]
    pub(super) fn at(base: Operand, object: Option<Operand>) -> Self {
        let (index, sight) = (Operand::ZERO, Sight::Shared);
        Self { object, base, index, offset: 0, scale: 8, size: 8, sight, lies_in_slot: false }
    }

    #[inline]
    pub(super) fn start_of(object: Operand) -> Self {
        Self::at(object, Some(object))
    }

    /// Its offset from the start of its object, if that is a constant.
    #[inline]
    pub fn offset(self) -> Option<i64> {
        (self.object == Some(self.base) && self.index == Operand::ZERO).then_some(self.offset)
    }

    /// Its address as an operand and a literal, if it has no other part.
    pub fn base_and_offset(self) -> Option<(Operand, i64)> {
        (self.index == Operand::ZERO).then_some((self.base, self.offset))
    }

    /// The same place, with each part of its address replaced by a value that is equal to it.
    #[inline]
    #[must_use]
    pub fn with_equal_parts(self, mut equal: impl FnMut(Operand) -> Operand) -> Self {
        Self { base: equal(self.base), index: equal(self.index), ..self }
    }

    /// Whether no other thread, and no callee that is not given its address, can reach it.
    #[inline]
    pub fn is_private(self) -> bool {
        self.sight == Sight::Private
    }

    /// The global, array or data that it lies in.
    pub fn global(self, func: &Function) -> Option<Symbol> {
        global_of(func, self.object?)
    }

    /// How many bytes after it `other` starts, if that is a constant.
    #[inline]
    pub(super) fn distance_to(self, other: Self) -> Option<i64> {
        ((self.base, self.index, self.scale) == (other.base, other.index, other.scale))
            .then(|| other.offset.wrapping_sub(self.offset).wrapping_mul(self.scale.into()))
    }

    #[inline]
    pub(super) fn extent(self) -> i64 {
        if self.size == Self::ANY_SIZE { i64::MAX } else { self.size.into() }
    }

    /// How many bytes into it `inner` starts, if it is sure to hold all of that.
    #[inline]
    pub fn position_of(self, inner: Self) -> Option<u32> {
        let distance = u32::try_from(self.distance_to(inner)?).ok()?;
        (self.size != Self::ANY_SIZE && distance.checked_add(inner.size)? <= self.size).then_some(distance)
    }
}

#[inline]
pub(super) fn global_of(func: &Function, object: Operand) -> Option<Symbol> {
    match (object.var().map(|var| func[var].storage), func.const_of(object)) {
        (Some(Storage::Global(symbol)), _) | (_, Some(Const::Symbol(symbol))) => Some(symbol),
        _ => None,
    }
}
