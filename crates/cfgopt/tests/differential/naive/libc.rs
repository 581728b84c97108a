//! The functions of C that generated programs call, as ISO C describes them.

use cfgopt::ir::{Scalar, UnaryOp};

use super::builtins::Argument;
use super::memory::{Byte, Kind};
use super::value::{Unit, Value, as_float};
use super::{Machine, Point, Return, arithmetic};
use crate::outcome::{End, Fault};

const JMP_BUF_BYTES: i64 = 512;

impl Machine<'_> {
    /// `caller` is the number of the calling frame, and `point` the call's place in it.
    pub(super) fn call_c(
        &mut self,
        name: &str,
        args: &[Argument],
        caller: usize,
        point: Point,
    ) -> Result<Return, End> {
        let values: Vec<Value> =
            args.iter().map(|&(value, ty)| self.for_c(value, ty)).collect::<Result<_, _>>()?;
        let count = |count: usize| Value::Word(count as i64);
        let on_float =
            |op, x: Value| Ok(Value::Word(arithmetic::unary(op, x.observe()?, Scalar::Float, Scalar::Float)));
        Ok(Return::Value(match (name, &values[..]) {
            ("setjmp", &[buffer]) => {
                self.memory.fill(buffer, Byte::UNSPECIFIED, JMP_BUF_BYTES)?;
                self.memory.store(buffer, Unit::Byte, Value::Jump(self.jumps.len()), Scalar::Int)?;
                self.jumps.push((caller, point));
                Value::Word(0)
            }
            ("longjmp", &[buffer, value]) => {
                let Value::Jump(number) = self.memory.load(buffer, Unit::Byte, Scalar::Int)? else {
                    return Err(End::Unspecified);
                };
                let ((frame, point), value) = (self.jumps[number], value.observe()?);
                return Ok(Return::Jump { frame, point, value: if value == 0 { 1 } else { value } });
            }
            ("exit", &[status]) => return Err(End::Exited(status.observe()?)),
            ("putchar", &[letter]) => {
                self.console.write(&[letter.observe()? as u8])?;
                Value::Word(letter.observe()? & 0xff)
            }
            ("puts", &[text]) => {
                self.console.write(&[&self.memory.text(text)?[..], b"\n"].concat())?;
                Value::Unspecified
            }
            ("printf", &[format, ..]) => {
                count(self.console.write(&self.formatted(format, &values[1..], &args[1..])?)?)
            }
            ("vprintf", &[format, list]) => {
                let (call, next) = self.position_in(list)?;
                let args = self.variadic[&call][next..].to_vec();
                let values: Vec<Value> =
                    args.iter().map(|&(value, ty)| self.for_c(value, ty)).collect::<Result<_, _>>()?;
                self.memory.fill(list, Byte::UNSPECIFIED, 8)?;
                count(self.console.write(&self.formatted(format, &values, &args)?)?)
            }
            ("snprintf", &[to, room, format, ..]) => {
                let text = self.formatted(format, &values[3..], &args[3..])?;
                if let Some(most) = (room.observe()? as usize).checked_sub(1) {
                    self.memory.write_text(to, &[&text[..most.min(text.len())], &[0]].concat())?;
                }
                count(text.len())
            }
            ("strlen", &[text]) => count(self.memory.text(text)?.len()),
            ("strcpy", &[to, from]) => {
                let size = self.memory.text(from)?.len() as i64 + 1;
                self.copy_apart(to, from, size)?
            }
            ("strchr", &[text, letter]) => {
                let (bytes, letter) = (self.memory.text(text)?, letter.observe()? as u8);
                let found = bytes.iter().chain(&[0]).position(|&byte| byte == letter);
                found.map_or(Value::Word(0), |index| text.plus(index as i64))
            }
            // Only the sign is specified, and programs look at no more.
            ("strcmp", &[a, b]) => Value::Word(self.memory.text(a)?.cmp(&self.memory.text(b)?) as i64),
            ("memcmp", &[a, b, size]) => {
                let bytes = |at| -> Result<Vec<u8>, End> {
                    self.memory
                        .read(at, Unit::Byte, size.observe()?)?
                        .into_iter()
                        .map(Byte::observe)
                        .collect()
                };
                Value::Word(bytes(a)?.cmp(&bytes(b)?) as i64)
            }
            ("memcpy", &[to, from, size]) => self.copy_apart(to, from, size.observe()?)?,
            ("memmove", &[to, from, size]) => self.memory.copy(to, from, size.observe()?).map(|()| to)?,
            ("memset", &[to, byte, size]) => {
                self.memory.fill(to, Byte::of(byte.observe()? as u8), size.observe()?).map(|()| to)?
            }
            ("malloc", &[size]) => self.memory.bytes(Kind::FromMalloc, size.observe()?, 16)?,
            ("calloc", &[count, size]) => {
                let size = count.observe()?.saturating_mul(size.observe()?);
                let object = self.memory.bytes(Kind::FromMalloc, size, 16)?;
                self.memory.fill(object, Byte::of(0), size).map(|()| object)?
            }
            ("free", &[Value::Word(0)]) => Value::Unspecified,
            ("free", &[object]) => self.memory.free(object, Kind::FromMalloc).map(|()| Value::Unspecified)?,
            ("qsort", &[base, count, size, compare]) => {
                self.sort(base, count.observe()?, size.observe()?, compare).map(|()| Value::Unspecified)?
            }
            ("fabs", &[x]) => on_float(UnaryOp::FAbs, x)?,
            ("floor", &[x]) => on_float(UnaryOp::Floor, x)?,
            ("sqrt", &[x]) => on_float(UnaryOp::Sqrt, x)?,
            _ => return Err(End::Faulted(Fault::BadAddress)),
        }))
    }

    /// C sees a string as the address of its bytes.
    pub(super) fn for_c(&mut self, value: Value, ty: Scalar) -> Result<Value, End> {
        if ty != Scalar::Str {
            return Ok(value);
        }
        let text = self.console.show(value, ty)? + "\0";
        let object = self.memory.bytes(Kind::Declared, text.len() as i64, 1)?;
        self.memory.write_text(object, text.as_bytes())?;
        self.memory.set_kind(object, Kind::Const);
        Ok(object)
    }

    fn copy_apart(&mut self, to: Value, from: Value, size: i64) -> Result<Value, End> {
        match (to, from) {
            (Value::Address(a), Value::Address(b))
                if a.object == b.object && (a.offset - b.offset).abs() < size =>
            {
                Err(End::Unspecified)
            }
            _ => self.memory.copy(to, from, size).map(|()| to),
        }
    }

    /// Any order of comparisons will do, since the programs' have no effects and tell all values apart.
    fn sort(&mut self, base: Value, count: i64, size: i64, compare: Value) -> Result<(), End> {
        for (low, high) in (0..count).flat_map(|low| (low + 1..count).map(move |high| (low, high))) {
            let [low, high] = [low, high].map(|index| base.plus(index * size));
            let Return::Value(order) = self.call_own(compare, &[(low, Scalar::Int), (high, Scalar::Int)])?.0
            else {
                return Err(End::Unspecified);
            };
            if order.observe()? > 0 {
                let kept = self.memory.read(low, Unit::Byte, size)?;
                self.memory.copy(low, high, size)?;
                self.memory.write(high, Unit::Byte, &kept)?;
            }
        }
        Ok(())
    }

    /// `values` are the `args` as C sees them.
    fn formatted(&self, format: Value, values: &[Value], args: &[Argument]) -> Result<Vec<u8>, End> {
        let format = String::from_utf8(self.memory.text(format)?).map_err(|_| End::Unspecified)?;
        let (mut pieces, mut args) = (format.split('%'), values.iter().zip(args));
        let mut text = pieces.next().unwrap_or_default().as_bytes().to_vec();
        for piece in pieces {
            let end = piece.find(['d', 'u', 'x', 'c', 's', 'f']).ok_or(End::Unspecified)?;
            let (&value, &(_, ty)) = args.next().ok_or(End::Unspecified)?;
            text.extend(match (&piece[..=end], ty) {
                ("s", Scalar::Int | Scalar::Str) => self.memory.text(value)?,
                ("c", Scalar::I32) => vec![value.observe()? as u8],
                (conversion, _) => {
                    converted(conversion, value.observe()?, ty).ok_or(End::Unspecified)?.into_bytes()
                }
            });
            text.extend(piece[end + 1..].bytes());
        }
        Ok(text)
    }
}

fn converted(conversion: &str, word: i64, ty: Scalar) -> Option<String> {
    Some(match (conversion, ty) {
        ("d", Scalar::I32) | ("ld", Scalar::Int) => word.to_string(),
        ("6d", Scalar::I32) => format!("{word:6}"),
        ("hhd", Scalar::I32) => (word as i8).to_string(),
        ("hu", Scalar::I32) => (word as u16).to_string(),
        ("u", Scalar::I32) => (word as u32).to_string(),
        ("lu", Scalar::Int) => (word as u64).to_string(),
        ("08x", Scalar::I32) => format!("{:08x}", word as u32),
        ("lx", Scalar::Int) => format!("{word:x}"),
        (".2f", Scalar::Float) if !as_float(word).is_nan() => format!("{:.2}", as_float(word)),
        _ => return None,
    })
}
