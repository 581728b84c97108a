//! Where each platform's C puts arguments and results.
//!
//! Cranelift and LLVM both place numbers as C does. So a struct is restated as the numbers that land where
//! its bytes belong, with padding to use up the registers that it makes unavailable.

use cfgopt_ir::{Call, Fields, Function, Layout, Operand, Parts, Scalar, Symbols, Type};

use crate::{Arch, Machine, System};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Convention {
    /// x86-64.
    SystemV,
    /// AArch64.
    Aapcs,
    /// Apple's variant of that: the stack is packed, and has every argument for `...`.
    Apple,
    /// A struct is passed as the address of a copy, and the arguments for `...` as that of a list of words.
    Wasm,
}

/// The two kinds of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Integer,
    Float,
}

impl Class {
    pub(crate) const ALL: [Self; 2] = [Self::Integer, Self::Float];

    pub(crate) fn of(ty: Type) -> Self {
        if ty.representation().is_float() { Self::Float } else { Self::Integer }
    }

    /// The type that fills one.
    pub(crate) fn word(self) -> Type {
        if self == Self::Float { Type::FLOAT } else { Type::INT }
    }

    /// How many of `pieces` take one.
    pub(crate) fn count(self, pieces: &[Piece]) -> u32 {
        pieces.iter().filter(|piece| Self::of(piece.ty) == self).count() as u32
    }
}

/// Some bytes of a struct, as a number. The last may reach past the struct's end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub(crate) offset: u32,
    pub(crate) ty: Type,
}

impl Piece {
    pub(crate) fn end(self) -> u32 {
        self.offset + self.ty.representation().size()
    }
}

/// How a struct is passed.
pub(crate) enum Passed {
    /// As numbers, after some that mean nothing.
    Pieces { padding: Vec<Type>, pieces: Vec<Piece> },
    /// As a struct of whole words that the back end copies to the stack, after 8 more bytes if `is_padded`.
    OnStack { words: Layout, is_padded: bool },
    /// As the address of a copy.
    Address,
}

/// What a function gives back, once it is lowered.
pub(crate) enum Returned {
    Nothing,
    Value(Type),
    /// The pieces of the struct whose address `return` has.
    Pieces(Vec<Piece>),
    /// Nothing, but the first parameter comes in `x8`, and is the address to write the struct to.
    ThroughX8(Layout),
}

/// A struct of `size` bytes that is never passed in registers.
pub(crate) fn stack_words(size: u32, align: u32) -> Layout {
    let words = Fields::of(Scalar::Int).repeated(size.div_ceil(8).into()).aligned(align);
    // Only the very largest structs have no room to grow to a whole word.
    let bytes = Fields::of(Scalar::I8).repeated(size.into());
    words.layout_in_memory().or(bytes.layout_in_memory()).expect("it is the size of a struct")
}

impl Convention {
    pub(crate) fn of(machine: Machine) -> Self {
        let Machine::Native(platform) = machine else { return Self::Wasm };
        match (platform.arch, platform.system) {
            (Arch::X86_64, _) => Self::SystemV,
            (Arch::Aarch64, System::Linux) => Self::Aapcs,
            (Arch::Aarch64, System::Apple) => Self::Apple,
        }
    }

    /// Whether the address to write a result to is an ordinary first parameter, and is given back.
    pub(crate) fn returns_address(self) -> bool {
        matches!(self, Self::SystemV | Self::Wasm)
    }

    /// Whether a `va_list` is one pointer, which is passed itself.
    pub(crate) fn has_pointer_as_list(self) -> bool {
        matches!(self, Self::Apple | Self::Wasm)
    }

    /// How many there are for arguments.
    pub(crate) fn registers(self, class: Class) -> u32 {
        if (self, class) == (Self::SystemV, Class::Integer) { 6 } else { 8 }
    }

    /// What each register holds of a struct, or `None` if it never goes in any.
    pub(crate) fn pieces(self, layout: Layout) -> Option<Vec<Piece>> {
        use Class::{Float, Integer};
        let size = layout.size();
        let elements = |ty: Type| {
            let offsets = (0..size).step_by(ty.representation().size() as usize);
            Some(offsets.map(|offset| Piece { offset, ty }).collect())
        };
        let classes: &[Class] = match (self, layout.parts()) {
            (Self::Wasm, _) => return None,
            (Self::Aapcs | Self::Apple, Parts::Singles) => return elements(Type::F32),
            (Self::Aapcs | Self::Apple, Parts::Doubles) => return elements(Type::FLOAT),
            (Self::SystemV, Parts::Memory) if size > 0 => return None,
            _ if size > 16 => return None,
            (Self::Aapcs | Self::Apple, _) | (_, Parts::Integers | Parts::Memory) => &[Integer, Integer],
            (_, Parts::Singles | Parts::Doubles | Parts::MixedFloats) => &[Float, Float],
            (_, Parts::FloatsFirst) => &[Float, Integer],
            (_, Parts::FloatsSecond) => &[Integer, Float],
            (_, Parts::PaddedInteger) => &[Integer],
            (_, Parts::PaddedFloat) => &[Float],
        };
        let piece = |(offset, &class): (u32, &Class)| {
            let ty = match (class, size - offset) {
                (Float, 4) => Type::F32,
                (Integer, 1) => Type::I8,
                (Integer, 2) => Type::I16,
                (Integer, 3 | 4) => Type::I32,
                _ => class.word(),
            };
            Piece { offset, ty }
        };
        Some((0..size).step_by(8).zip(classes).map(piece).collect())
    }

    /// `result` is that of a lowered function.
    pub(crate) fn returned(self, result: Option<Type>) -> Returned {
        match (result, result.and_then(Type::layout)) {
            (_, Some(layout)) => self.pieces(layout).map_or(Returned::ThroughX8(layout), Returned::Pieces),
            (Some(ty), None) => Returned::Value(ty),
            (None, None) => Returned::Nothing,
        }
    }

    /// Where a `va_list` says that the next argument on the stack is.
    pub(crate) fn stack_field(self) -> u32 {
        if self == Self::SystemV { 8 } else { 0 }
    }

    /// `None` if a `va_list` has no registers.
    pub(crate) fn saved(self, class: Class) -> Option<Saved> {
        let (base_field, cursor_field, step, end) = match (self, class) {
            (Self::SystemV, Class::Integer) => (16, 0, 8, 48),
            (Self::SystemV, Class::Float) => (16, 4, 16, 176),
            (Self::Aapcs, Class::Integer) => (8, 24, 8, 0),
            (Self::Aapcs, Class::Float) => (16, 28, 16, 0),
            (Self::Apple | Self::Wasm, _) => return None,
        };
        Some(Saved { base_field, cursor_field, step, end })
    }
}

/// How a `va_list` finds the saved registers of one class: the next is at `base + cursor`.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    /// The offsets in the list of an address and an `i32`.
    pub(crate) base_field: u32,
    pub(crate) cursor_field: u32,
    /// The bytes that each register takes.
    pub(crate) step: u32,
    /// The cursor once none is left.
    pub(crate) end: i32,
}

/// What the arguments of one call have used so far.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    convention: Convention,
    used: [u32; 2],
    stack: u64,
    is_past_fixed: bool,
}

impl Arguments {
    pub(crate) fn new(convention: Convention) -> Self {
        Self { convention, used: [0; 2], stack: 0, is_past_fixed: false }
    }

    /// How many registers are still free.
    pub(crate) fn free(&self, class: Class) -> u32 {
        let has_none = self.is_past_fixed && self.convention == Convention::Apple;
        if has_none { 0 } else { self.convention.registers(class) - self.used[class as usize] }
    }

    /// The offset of the next word on the stack.
    pub(crate) fn next_word(&self) -> u64 {
        self.stack.next_multiple_of(8)
    }

    /// Says that the rest are for `...`.
    pub(crate) fn end_fixed(&mut self) {
        self.is_past_fixed = true;
    }

    /// Places an argument of a lowered call, and returns whether it got a register.
    pub(crate) fn place(&mut self, ty: Type) -> bool {
        let class = Class::of(ty);
        if let Some(layout) = ty.layout() {
            self.stack += u64::from(layout.size().next_multiple_of(8));
        } else if self.free(class) > 0 {
            self.used[class as usize] += 1;
            return true;
        } else {
            let is_packed = self.convention == Convention::Apple && !self.is_past_fixed;
            let size = if is_packed { ty.representation().size().into() } else { 8 };
            self.stack = self.stack.next_multiple_of(size) + size;
        }
        false
    }

    pub(crate) fn place_struct(&mut self, layout: Layout) -> Passed {
        let convention = self.convention;
        let is_misaligned = layout.align() == 16 && !self.next_word().is_multiple_of(16);
        let pieces = convention.pieces(layout);
        let takes_pair = convention == Convention::Aapcs
            && layout.align() == 16
            && pieces.as_deref().is_some_and(|pieces| Class::Integer.count(pieces) > 0);
        // Such a struct starts at an even register.
        let skipped = if takes_pair { self.free(Class::Integer) % 2 } else { 0 };
        let fits = |pieces: &[Piece]| {
            Class::Integer.count(pieces) + skipped <= self.free(Class::Integer)
                && Class::Float.count(pieces) <= self.free(Class::Float)
        };
        let (padding, pieces) = match pieces {
            Some(pieces) if fits(&pieces) => (vec![Type::INT; skipped as usize], pieces),
            _ if convention == Convention::SystemV => {
                let words = stack_words(layout.size(), layout.align());
                self.stack += if is_misaligned { 8 } else { 0 };
                self.place(words.into());
                return Passed::OnStack { words, is_padded: is_misaligned };
            }
            None => {
                self.place(Type::INT);
                return Passed::Address;
            }
            // A struct is never split, and no later argument of its class gets a register either.
            Some(pieces) => {
                let class = Class::of(pieces[0].ty);
                let mut padding = vec![class.word(); self.free(class) as usize];
                if convention == Convention::Apple && class == Class::Float && !self.is_past_fixed {
                    (padding, pieces)
                } else {
                    padding.extend(is_misaligned.then_some(class.word()));
                    let offsets = (0..layout.size()).step_by(8);
                    (padding, offsets.map(|offset| Piece { offset, ty: class.word() }).collect())
                }
            }
        };
        for ty in padding.iter().copied().chain(pieces.iter().map(|piece| piece.ty)) {
            self.place(ty);
        }
        Passed::Pieces { padding, pieces }
    }
}

/// A lowered call, as a back end sees it.
pub(crate) struct MachineCall<'a> {
    /// Numbers, and on x86-64 also structs to copy to the stack.
    pub(crate) args: &'a [Operand],
    /// How many come before the `...`, if there is one.
    pub(crate) fixed: Option<usize>,
    pub(crate) returned: Returned,
    /// Where [`Returned::Pieces`] are to be stored. In the IR it is a first argument.
    pub(crate) room: Option<Operand>,
}

impl<'a> MachineCall<'a> {
    pub(crate) fn of(func: &'a Function, call: Call, symbols: &Symbols, convention: Convention) -> Self {
        let wanted = call.dest.map(|dest| func[dest].ty);
        let declared = func.symbol_of(call.callee).and_then(|callee| symbols[callee].signature());
        let result = match declared.map(|signature| signature.result) {
            _ if wanted.and_then(Type::layout).is_some() => wanted,
            Some(given) => given.map(|given| wanted.unwrap_or(given)),
            None => wanted,
        };
        let (returned, args) = (convention.returned(result), func.operands(call.args));
        let (room, args) = args.split_at(matches!(returned, Returned::Pieces(_)).into());
        let fixed = func.fixed_arguments(call.args).map(|fixed| fixed - room.len());
        Self { args, fixed, returned, room: room.first().copied() }
    }
}
