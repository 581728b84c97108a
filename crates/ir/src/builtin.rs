//! The statements that have more operands than an instruction holds, or are too rare for a kind of their own.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `condition, a, b`: `a` unless the condition is 0.
    Select,
    /// `size, align`, both literals: the byte address of an object in the frame. It lasts until the function
    /// returns or the statement runs again, so a pass may copy the statement.
    Slot,
    /// `size`: the byte address of a new object that lasts until the function returns.
    Alloca,
    /// `address`: ends the `Alloca` that gave it, and every later one of this call.
    AllocaRelease,
    /// `to, from, size`, which may overlap.
    MemCopy,
    /// `to, byte, size`.
    MemFill,
    /// `list`: fills in the platform's `va_list`.
    VaStart,
    /// `list`: the next argument, of the destination's type.
    VaArg,
    /// `address, expected, new`: atomically stores `new` if it finds `expected`, and gives what it found.
    Cas,
    Fence,
    /// A string that says what it is, and then its operands: something that a reader could not translate. It
    /// may do anything, and can be analysed but not run.
    Opaque,
}

/// What an operand or the result of a [`Builtin`] has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A byte address or a size.
    Word,
    /// An integer of any width.
    Integer,
    /// The type that the statement is for: that of its destination.
    Value,
}

impl Builtin {
    pub const MAX_SLOT_SIZE: i64 = i32::MAX as i64;
    pub const MAX_ALIGN: i64 = 4096;

    /// Those that TAC can spell.
    pub const ALL: [Self; 10] = {
        use Builtin::*;
        [Select, Slot, Alloca, AllocaRelease, MemCopy, MemFill, VaStart, VaArg, Cas, Fence]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Slot => "slot",
            Self::Alloca => "alloca",
            Self::AllocaRelease => "alloca_release",
            Self::MemCopy => "memcopy",
            Self::MemFill => "memfill",
            Self::VaStart => "va_start",
            Self::VaArg => "va_arg",
            Self::Cas => "cas",
            Self::Fence => "fence",
            Self::Opaque => "opaque",
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|op| op.name() == word)
    }

    /// An `Opaque` has any operands at all.
    pub fn operands(self) -> &'static [Role] {
        use Role::{Integer, Value, Word};
        match self {
            Self::Select => &[Integer, Value, Value],
            Self::Slot => &[Word, Word],
            Self::Alloca | Self::AllocaRelease | Self::VaStart | Self::VaArg => &[Word],
            Self::MemCopy => &[Word, Word, Word],
            Self::MemFill => &[Word, Integer, Word],
            Self::Cas => &[Word, Value, Value],
            Self::Fence | Self::Opaque => &[],
        }
    }

    /// It has a destination exactly if it has a result, except that an `Opaque` may go without.
    pub fn result(self) -> Option<Role> {
        match self {
            Self::Slot | Self::Alloca => Some(Role::Word),
            Self::Select | Self::VaArg | Self::Cas | Self::Opaque => Some(Role::Value),
            Self::AllocaRelease | Self::MemCopy | Self::MemFill | Self::VaStart | Self::Fence => None,
        }
    }

    /// Whether it matters even if nothing reads its result.
    #[inline]
    pub fn has_effect(self) -> bool {
        !matches!(self, Self::Select | Self::Slot | Self::Alloca)
    }
}
