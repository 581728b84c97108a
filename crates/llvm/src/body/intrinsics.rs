//! Calls of `@llvm.…`: which are dropped, and those on memory, the stack and whole vectors.

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Operand, Scalar};
use smallvec::smallvec;

use super::integer_intrinsics::integer_operator;
use super::opcode::Sign;
use super::{Parts, Reader, Value};
use crate::types::{Lane, Ty};

/// What `va_start` fills, which is more than a list takes on some platforms.
const VA_START_BYTES: i64 = 32;

/// Whether an intrinsic without a result only tells the optimiser something.
#[inline]
pub(super) fn is_hint(name: &str) -> bool {
    const STARTS: [&str; 14] = [
        "lifetime.",
        "dbg.",
        "assume",
        "experimental.noalias.scope.decl",
        "va_end",
        "prefetch",
        "invariant.end",
        "var.annotation",
        "donothing",
        "sideeffect",
        "fake.use",
        "pseudoprobe",
        "codeview.annotation",
        "x86.sse2.pause",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// The name without the types that end it: `memcpy` for `memcpy.p0.p0.i64`.
fn stem(name: &str) -> &str {
    let starts_type = |&(dot, _): &(usize, &str)| {
        matches!(
            name.as_bytes()[dot + 1..],
            [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | [b'b', b'f', b'1', ..] | [b'n', b'x', b'v', ..]
        )
    };
    name.match_indices('.').find(starts_type).map_or(name, |(dot, _)| &name[..dot])
}

impl Reader<'_> {
    /// `name` is what follows `llvm.`.
    pub(super) fn intrinsic(&mut self, name: &str, result: Ty, args: &[&Value]) -> Value {
        let name = stem(name);
        self.translate(&format!("llvm.{name}"), result, args, |reader| {
            reader.known_intrinsic(name, result, args)
        })
    }

    fn known_intrinsic(&mut self, name: &str, result: Ty, args: &[&Value]) -> Option<Parts> {
        if result == Ty::Void {
            return self.intrinsic_effect(name, args).map(|()| Parts::new());
        }
        let value = match (name, args) {
            ("expect" | "expect.with.probability", [value, expected, ..])
                if value.ty.is_integer() && expected.ty == value.ty =>
            {
                let word = self.func.word_of(expected.operand()).filter(|_| name == "expect");
                self.expectation = word.map(|word| (value.operand(), word));
                (*value).clone()
            }
            ("annotation" | "ptr.annotation" | "ssa.copy" | "threadlocal.address", [value, ..])
            | ("launder.invariant.group" | "strip.invariant.group", [value]) => (*value).clone(),
            ("is.constant", [value]) => {
                let is_constant = value.parts.iter().all(|&part| self.func.word_of(part).is_some());
                Value::scalar(Ty::BOOL, self.func.int(is_constant.into()))
            }
            ("objectsize", [_, wants_least, ..]) if result.is_integer() => self.integer_constant(
                if wants_least.parts[..] == [Operand::ZERO] { -1 } else { 0 },
                result.bits(),
            ),
            ("invariant.start", _) => Value::scalar(Ty::Ptr, Operand::ZERO),
            ("stacksave", []) => {
                Value::scalar(Ty::Ptr, self.builtin(Builtin::Alloca, Scalar::Int, &[Operand::ZERO]))
            }
            ("ptrmask", [pointer, mask]) if pointer.ty == Ty::Ptr && mask.ty == Ty::WORD => {
                Value::scalar(Ty::Ptr, self.binary(BinaryOp::BitAnd, pointer.operand(), mask.operand()))
            }
            ("load.relative", [table, offset]) if table.ty == Ty::Ptr && offset.ty.is_integer() => {
                self.load_relative(table, offset)?
            }
            ("experimental.cttz.elts", [vector, _]) if result.is_integer() => {
                self.first_set_element(vector, result)?
            }
            ("frexp" | "modf" | "sincos", [value]) if value.ty.is_float() => {
                return self.split_float(name, result, value);
            }
            (_, [a, b]) if let Some(operator) = name.strip_suffix(".with.overflow") => {
                return self.with_overflow(operator, result, a, b);
            }
            (_, [start @ .., vector]) if let Some(operator) = name.strip_prefix("vector.reduce.") => {
                self.reduce(operator, start.first().copied(), vector)?
            }
            _ => {
                let element = self.types.element(result);
                return self.map_lanes(result, args, |reader, lanes| match lanes.first()?.ty {
                    Ty::Int(_) => reader.integer_intrinsic(name, element, lanes),
                    Ty::F32 | Ty::F64 => reader.float_intrinsic(name, element, lanes),
                    _ => None,
                });
            }
        };
        self.types.agree(value.ty, result).then_some(value.parts)
    }

    fn intrinsic_effect(&mut self, name: &str, args: &[&Value]) -> Option<()> {
        let address = |index: usize| args.get(index).filter(|arg| arg.ty == Ty::Ptr).map(|arg| arg.operand());
        let integer = |index: usize| args.get(index).copied().filter(|arg| arg.ty.is_integer());
        let list_size = self.func.int(self.types.machine().va_list_size());
        match name {
            "memcpy" | "memmove" | "memcpy.inline" | "memset" | "memset.inline" => {
                let (op, source) = match name.starts_with("memset") {
                    true => (Builtin::MemFill, integer(1)?.operand()),
                    false => (Builtin::MemCopy, address(1)?),
                };
                let operands = [address(0)?, source, self.as_word(integer(2)?, Sign::Unsigned)];
                let is_volatile = args.last()?.parts[..] != [Operand::ZERO];
                self.fenced_if(is_volatile, |reader| reader.effect(op, &operands));
            }
            "va_start" if self.is_variadic() => {
                let whole = self.slot(VA_START_BYTES, 8);
                self.effect(Builtin::VaStart, &[whole]);
                self.effect(Builtin::MemCopy, &[address(0)?, whole, list_size]);
            }
            "va_copy" => self.effect(Builtin::MemCopy, &[address(0)?, address(1)?, list_size]),
            "stackrestore" => self.effect(Builtin::AllocaRelease, &[address(0)?]),
            "trap" | "ubsantrap" | "debugtrap" => _ = self.call_library("abort", &[], None),
            _ => return None,
        }
        Some(())
    }

    fn is_variadic(&self) -> bool {
        let own = self.func.symbol().and_then(|own| self.context.globals.symbols[own].signature());
        own.is_some_and(|own| own.is_variadic)
    }

    /// The table has addresses, which take twice the room of the distances that `offset` counts in.
    fn load_relative(&mut self, table: &Value, offset: &Value) -> Option<Value> {
        self.func
            .symbol_of(table.operand())
            .filter(|table| self.context.globals.relative_tables.contains(table))?;
        let offset = self.as_word(offset, Sign::Signed);
        let doubled = self.binary_with(BinaryOp::Shl, offset, 1);
        let entry = self.binary(BinaryOp::Add, table.operand(), doubled);
        Some(Value::scalar(Ty::Ptr, self.load_lane(Lane::Int(64), entry, 0, Addressing::Bytes)))
    }

    /// The index of the first element that is not 0, or else the count.
    fn first_set_element(&mut self, vector: &Value, result: Ty) -> Option<Value> {
        let (_, count) = self.types.vector(vector.ty).filter(|&(element, _)| element == Ty::BOOL)?;
        let none = self.integer_constant(count as i64, result.bits());
        Some(vector.parts.iter().enumerate().rfold(none, |later, (index, &is_set)| {
            let here = self.integer_constant(index as i64, result.bits());
            self.choose(is_set, &here, &later)
        }))
    }

    fn reduce(&mut self, operator: &str, start: Option<&Value>, vector: &Value) -> Option<Value> {
        let (element, count) = self.types.vector(vector.ty)?;
        let elements: Vec<Value> = (0..count).map(|index| self.element_at(vector, index)).collect();
        let mut terms = start.into_iter().chain(&elements);
        let first = terms.next().filter(|first| first.ty == element)?.clone();
        terms.try_fold(first, |total, term| match element {
            Ty::Int(_) => self.integer_op(integer_operator(operator)?, &total, term),
            Ty::F32 | Ty::F64 => Some(Value {
                ty: element,
                parts: smallvec![self.float_pair(operator, total.operand(), term.operand())?],
            }),
            _ => None,
        })
    }
}
