//! Every operation on integers, at widths of every kind, against Rust's arithmetic on 128 bits.

use std::fmt::Write;

use rayon::prelude::*;

use crate::common::stdout;

const WIDTHS: [u32; 15] = [1, 2, 7, 8, 13, 16, 24, 32, 33, 48, 64, 65, 96, 127, 128];

/// The operands. Dividing `%a` by `%d` and shifting by `%n` are defined.
#[derive(Clone, Copy)]
struct Case {
    bits: u32,
    a: u128,
    b: u128,
    d: u128,
    n: u32,
}

impl Case {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    fn signed(self, value: u128) -> i128 {
        (value << (128 - self.bits)) as i128 >> (128 - self.bits)
    }

    fn sa(self) -> i128 {
        self.signed(self.a)
    }

    fn sb(self) -> i128 {
        self.signed(self.b)
    }

    fn clamp(self, value: i128) -> u128 {
        let greatest = (self.mask() >> 1) as i128;
        value.clamp(-greatest - 1, greatest) as u128
    }

    fn overflows(self, result: Option<i128>) -> u128 {
        result.is_none_or(|result| self.signed(result as u128) != result).into()
    }

    fn carries(self, result: Option<u128>) -> u128 {
        result.is_none_or(|result| result > self.mask()).into()
    }

    /// `%a` and `%b` side by side, shifted left by `count`: the upper half.
    fn funnel(self, count: u32) -> u128 {
        self.a.unbounded_shl(count) | self.b.unbounded_shr(self.bits - count)
    }

    fn count(self) -> u32 {
        (self.d % u128::from(self.bits)) as u32
    }
}

/// How an operation is written. `T` stands for the type.
enum Form {
    /// It gives a `T`.
    Value(&'static str),
    Comparison(&'static str),
    Overflow(&'static str),
}

type Operation = (Form, fn(Case) -> u128);

const OPERATIONS: &[Operation] = {
    use Form::{Comparison, Overflow, Value};
    &[
        (Value("add T %a, %b"), |c| c.a.wrapping_add(c.b)),
        (Value("sub T %a, %b"), |c| c.a.wrapping_sub(c.b)),
        (Value("mul T %a, %b"), |c| c.a.wrapping_mul(c.b)),
        (Value("udiv T %a, %d"), |c| c.a / c.d),
        (Value("urem T %a, %d"), |c| c.a % c.d),
        (Value("sdiv T %a, %d"), |c| c.sa().wrapping_div(c.signed(c.d)) as u128),
        (Value("srem T %a, %d"), |c| c.sa().wrapping_rem(c.signed(c.d)) as u128),
        (Value("and T %a, %b"), |c| c.a & c.b),
        (Value("or T %a, %b"), |c| c.a | c.b),
        (Value("xor T %a, -1"), |c| !c.a),
        (Value("shl T %a, %n"), |c| c.a << c.n),
        (Value("lshr T %a, %n"), |c| c.a >> c.n),
        (Value("ashr T %a, %n"), |c| (c.sa() >> c.n) as u128),
        (Value("shl T %a, LAST"), |c| c.a << (c.bits - 1)),
        (Value("lshr T %a, THIRD"), |c| c.a >> (c.bits / 3)),
        (Value("ashr T %a, THIRD"), |c| (c.sa() >> (c.bits / 3)) as u128),
        (Value("ashr T %a, LAST"), |c| (c.sa() >> (c.bits - 1)) as u128),
        (Value("load T, ptr %place"), |c| c.a),
        (Value("call T @llvm.smin.T(T %a, T %b)"), |c| c.sa().min(c.sb()) as u128),
        (Value("call T @llvm.smax.T(T %a, T %b)"), |c| c.sa().max(c.sb()) as u128),
        (Value("call T @llvm.umin.T(T %a, T %b)"), |c| c.a.min(c.b)),
        (Value("call T @llvm.umax.T(T %a, T %b)"), |c| c.a.max(c.b)),
        (Value("call T @llvm.abs.T(T %a, i1 false)"), |c| c.sa().unsigned_abs()),
        (Value("call T @llvm.ctpop.T(T %a)"), |c| c.a.count_ones().into()),
        (Value("call T @llvm.ctlz.T(T %a, i1 false)"), |c| (c.a.leading_zeros() + c.bits - 128).into()),
        (Value("call T @llvm.cttz.T(T %a, i1 false)"), |c| c.a.trailing_zeros().min(c.bits).into()),
        (Value("call T @llvm.bitreverse.T(T %a)"), |c| c.a.reverse_bits() >> (128 - c.bits)),
        (Value("call T @llvm.bswap.T(T %a)"), |c| c.a.swap_bytes() >> (128 - c.bits)),
        (Value("call T @llvm.fshl.T(T %a, T %b, T %d)"), |c| c.funnel(c.count())),
        (Value("call T @llvm.fshr.T(T %a, T %b, T %d)"), |c| c.funnel(c.bits - c.count())),
        (Value("call T @llvm.fshl.T(T %a, T %a, T %d)"), |c| Case { b: c.a, ..c }.funnel(c.count())),
        (Value("call T @llvm.uadd.sat.T(T %a, T %b)"), |c| c.a.saturating_add(c.b).min(c.mask())),
        (Value("call T @llvm.usub.sat.T(T %a, T %b)"), |c| c.a.saturating_sub(c.b)),
        (Value("call T @llvm.sadd.sat.T(T %a, T %b)"), |c| c.clamp(c.sa().saturating_add(c.sb()))),
        (Value("call T @llvm.ssub.sat.T(T %a, T %b)"), |c| c.clamp(c.sa().saturating_sub(c.sb()))),
        (Value("call T @llvm.scmp.T.T(T %a, T %b)"), |c| c.sa().cmp(&c.sb()) as i128 as u128),
        (Value("call T @llvm.ucmp.T.T(T %a, T %b)"), |c| c.a.cmp(&c.b) as i128 as u128),
        (Comparison("eq"), |c| (c.a == c.b).into()),
        (Comparison("ne"), |c| (c.a != c.b).into()),
        (Comparison("ult"), |c| (c.a < c.b).into()),
        (Comparison("uge"), |c| (c.a >= c.b).into()),
        (Comparison("sle"), |c| (c.sa() <= c.sb()).into()),
        (Comparison("sgt"), |c| (c.sa() > c.sb()).into()),
        (Overflow("sadd"), |c| c.overflows(c.sa().checked_add(c.sb()))),
        (Overflow("ssub"), |c| c.overflows(c.sa().checked_sub(c.sb()))),
        (Overflow("smul"), |c| c.overflows(c.sa().checked_mul(c.sb()))),
        (Overflow("uadd"), |c| c.carries(c.a.checked_add(c.b))),
        (Overflow("usub"), |c| c.carries(c.a.checked_sub(c.b))),
        (Overflow("umul"), |c| c.carries(c.a.checked_mul(c.b))),
    ]
};

fn cases(bits: u32) -> Vec<Case> {
    let (mut rng, mask) = (fastrand::Rng::with_seed(bits.into()), u128::MAX >> (128 - bits));
    let values = [0, 1, mask, mask >> 1, !(mask >> 1), u64::MAX.into(), rng.u128(..), rng.u128(..) >> 70];
    let pairs = values.iter().flat_map(|a| values.map(|b| (a & mask, b & mask)));
    pairs.map(|(a, b)| Case { bits, a, b, d: b.max(1), n: rng.u32(..bits) }).collect()
}

/// A program that prints each result, extended both ways to 128 bits, and what it has to print.
fn program(bits: u32) -> (String, String) {
    let is_defined = |(form, _): &&Operation| {
        bits.is_multiple_of(16) || !matches!(form, Form::Value(text) if text.contains("bswap"))
    };
    let operations: Vec<&Operation> = OPERATIONS.iter().filter(is_defined).collect();
    let mut text = String::from(
        "declare i32 @printf(ptr, ...)
        @format = constant [19 x i8] c\"%d %016lx%016lx \\0A\\00\\00\"
        define void @show(i32 %index, i128 %value) {
          %upper = lshr i128 %value, 64
          %high = trunc i128 %upper to i64
          %low = trunc i128 %value to i64
          call i32 (ptr, ...) @printf(ptr @format, i32 %index, i64 %high, i64 %low)
          ret void
        }
        define void @each(T %a, T %b, T %d, T %n) {
          %place = alloca [BYTES x i8]
          store T %a, ptr %place\n",
    );
    for (index, (form, _)) in operations.iter().enumerate() {
        let (ty, code) = match form {
            Form::Value(code) => ("T", format!("%r{index} = {code}")),
            Form::Comparison(predicate) => ("i1", format!("%r{index} = icmp {predicate} T %a, %b")),
            Form::Overflow(name) => (
                "i1",
                format!(
                    "%p{index} = call {{ T, i1 }} @llvm.{name}.with.overflow.T(T %a, T %b)
                %r{index} = extractvalue {{ T, i1 }} %p{index}, 1"
                ),
            ),
        };
        writeln!(text, "{code}").unwrap();
        for cast in ["zext", "sext"] {
            let opcode = if ty == "T" && bits == 128 { "bitcast" } else { cast };
            writeln!(text, "%{cast}{index} = {opcode} {ty} %r{index} to i128").unwrap();
            writeln!(text, "call void @show(i32 {index}, i128 %{cast}{index})").unwrap();
        }
    }
    text += "ret void\n}\ndefine i32 @main() {\n";
    let mut expected = String::new();
    for case @ Case { a, b, d, n, .. } in cases(bits) {
        writeln!(text, "call void @each(T {a}, T {}, T {d}, T {n})", case.signed(b)).unwrap();
        for (index, (form, result)) in operations.iter().enumerate() {
            let width = Case { bits: if matches!(form, Form::Value(_)) { bits } else { 1 }, ..case };
            let result = result(case) & width.mask();
            writeln!(expected, "{index} {result:032x} \n{index} {:032x} ", width.signed(result)).unwrap();
        }
    }
    text += "ret i32 0\n}\n";
    let numbers = [("BYTES", bits.div_ceil(8)), ("LAST", bits - 1), ("THIRD", bits / 3)];
    let text = numbers.iter().fold(text, |text, (name, number)| text.replace(name, &number.to_string()));
    (text.replace('T', &format!("i{bits}")), expected)
}

#[test]
fn every_width_computes_what_it_should() {
    WIDTHS.par_iter().for_each(|&bits| {
        let (source, expected) = program(bits);
        let outputs = [
            ("run -O0", stdout(&["run", "--verify", "-"], &source)),
            ("run -O2", stdout(&["run", "-O2", "--verify", "-"], &source)),
            ("build", crate::built_output(&source, &["-O1"])),
        ];
        for (way, output) in outputs {
            let difference =
                output.lines().zip(expected.lines()).enumerate().find(|(_, (ours, right))| ours != right);
            assert_eq!((difference, output.len()), (None, expected.len()), "i{bits}, {way}");
        }
    });
}
