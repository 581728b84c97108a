//! The sized types, and literals at their edges.

use std::fmt;

use crate::generate::Generator;

const FLOATS: [&str; 24] = [
    "0.0",
    "-0.0",
    "1.0",
    "-1.0",
    "0.5",
    "-0.5",
    "1.5",
    "2.5",
    "-2.5",
    "0.1",
    "2.0",
    "127.5",
    "-128.5",
    "255.9",
    "65536.0",
    "16777217.0",
    "2147483648.0",
    "-2147483904.0",
    "4294967296.0",
    "9223372036854775808.0",
    "18446744073709551616.0",
    "3e38",
    "1e-45",
    "0.49999997",
];

/// Beyond a power of two, some integers are converted wrongly if they are rounded twice.
const ODD_INTEGERS: [i64; 5] = [
    (1 << 24) + 1,
    (1 << 53) + 1,
    (1 << 60) + (1 << 36) + 1,
    i64::MIN + (1 << 39) + 1,
    0x0102_0304_0506_0708,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Ty {
    pub(super) const ALL: [Self; 6] = [Self::I8, Self::I16, Self::I32, Self::I64, Self::F32, Self::F64];
    pub(super) const INTEGERS: [Self; 4] = [Self::I8, Self::I16, Self::I32, Self::I64];
    /// Those that may be given for `...`.
    pub(super) const PROMOTED: [Self; 3] = [Self::I32, Self::I64, Self::F64];

    pub(super) fn size(self) -> i64 {
        [1, 2, 4, 8, 4, 8][self as usize]
    }

    pub(super) fn bits(self) -> i64 {
        8 * self.size()
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub(super) fn wrap(self, number: i64) -> i64 {
        number << (64 - self.bits()) >> (64 - self.bits())
    }

    pub(super) fn unsigned(self, number: i64) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits())
    }

    pub(super) fn least(self) -> i64 {
        i64::MIN >> (64 - self.bits())
    }

    pub(super) fn variables(self) -> [String; 3] {
        ["u", "v", "w"].map(|letter| self.named(letter))
    }

    /// A name that only values of this type have.
    pub(super) fn named(self, stem: &str) -> String {
        format!("{stem}_{self}")
    }

    /// An annotation that only the twin has.
    pub(super) fn note(self) -> String {
        format!("«¦: {self}»")
    }

    /// An integer as a literal that states its type.
    pub(super) fn exactly(self, number: i64) -> String {
        if self == Self::I64 { number.to_string() } else { format!("{}{self}", self.wrap(number)) }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["i8", "i16", "i32", "i64", "f32", "f64"][*self as usize])
    }
}

impl Generator<'_> {
    /// An integer near a place where something wraps, or a count near a width.
    pub(super) fn edge(&mut self, ty: Ty) -> i64 {
        let near = self.rng.i64(-2..=2);
        ty.wrap(match self.rng.u8(..12) {
            0..3 => near,
            3 | 4 => ty.least().wrapping_add(near),
            5 | 6 => {
                (1i64 << self.rng.i64(..ty.bits()).rem_euclid(ty.bits())).wrapping_sub(self.rng.i64(0..2))
            }
            7 => ty.bits() + near,
            8 => self.pick(&[0x7f, 0x80, 0xff, 0x100, 0x8000, 0xffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff]),
            9 => self.pick(&ODD_INTEGERS),
            10 => self.rng.i64(3..12),
            _ => self.rng.i64(..),
        })
    }

    /// A literal with no type of its own.
    pub(super) fn number(&mut self, ty: Ty) -> String {
        if ty.is_float() { self.pick(&FLOATS).to_owned() } else { self.edge(ty).to_string() }
    }

    pub(super) fn literal(&mut self, ty: Ty) -> String {
        let suffix = if ty.size() == 8 { String::new() } else { ty.to_string() };
        self.number(ty) + &suffix
    }

    /// An integer for a place that gives it its type: in the subject it is signed, unsigned or hexadecimal.
    pub(super) fn loosely(&mut self, ty: Ty, number: i64) -> String {
        let loose = match self.rng.u8(..4) {
            0 if ty != Ty::I64 => ty.unsigned(number).to_string(),
            1 => format!("{:#x}", ty.unsigned(number)),
            _ => ty.wrap(number).to_string(),
        };
        format!("«{loose}¦{}»", ty.exactly(number))
    }

    /// A value beside a variable of the same type.
    pub(super) fn partner(&mut self, ty: Ty) -> String {
        match self.rng.u8(..2) {
            0 => self.source(ty),
            _ if ty.is_float() => self.literal(ty),
            _ => {
                let number = self.edge(ty);
                self.loosely(ty, number)
            }
        }
    }
}
