//! The statements of `docs/machine.md` that are no operators.

use cfgopt::ir::{Builtin, Operand, Scalar};

use super::memory::{Byte, Kind};
use super::value::{Unit, Value};
use super::{Frame, Machine, Point};
use crate::outcome::{End, Fault};

const VA_LIST_BYTES: i64 = 32;

/// What a call is given.
pub(super) type Argument = (Value, Scalar);

impl<'a> Machine<'a> {
    /// `ty` is that of the destination, if there is one.
    pub(super) fn builtin(
        &mut self,
        frame: &mut Frame<'a>,
        (op, operands, ty): (Builtin, &[Operand], Scalar),
        point: Point,
    ) -> Result<Value, End> {
        match (op, &self.values(frame, operands)?[..]) {
            (Builtin::Select, &[Value::Word(test), a, b]) => return Ok(if test != 0 { a } else { b }),
            (Builtin::Select, _) => return Ok(Value::Unspecified),
            (Builtin::Slot, &[size, align]) => {
                let slot = self.memory.bytes(Kind::Frame, size.observe()?, align.observe()?)?;
                return Ok(self.keep(frame, point, slot));
            }
            (Builtin::Alloca, &[size]) => {
                let object = self.memory.bytes(Kind::Frame, size.observe()?, 16)?;
                frame.allocas.push(object);
                return Ok(object);
            }
            (Builtin::AllocaRelease, &[first]) => {
                let index = frame.allocas.iter().position(|&object| object == first);
                for object in frame.allocas.drain(index.ok_or(End::Faulted(Fault::BadAddress))?..) {
                    self.memory.destroy(object);
                }
            }
            (Builtin::MemCopy, &[to, from, size]) => self.memory.copy(to, from, size.observe()?)?,
            (Builtin::MemFill, &[to, byte, size]) => {
                let byte = byte.observe().map_or(Byte::UNSPECIFIED, |word| Byte::of(word as u8));
                self.memory.fill(to, byte, size.observe()?)?;
            }
            (Builtin::VaStart, &[list]) => {
                self.memory.fill(list, Byte::UNSPECIFIED, VA_LIST_BYTES)?;
                self.memory.store(list, Unit::Byte, Value::Arguments(frame.number, 0), Scalar::Int)?;
            }
            (Builtin::VaArg, &[list]) => {
                let (call, next) = self.position_in(list)?;
                let &(value, _) = self.variadic[&call]
                    .get(next)
                    .filter(|(_, given)| *given == ty)
                    .ok_or(End::Unspecified)?;
                self.memory.store(list, Unit::Byte, Value::Arguments(call, next + 1), Scalar::Int)?;
                let value = self.passed(value, ty)?;
                return Ok(if let Scalar::Struct(_) = ty { self.keep(frame, point, value) } else { value });
            }
            (Builtin::Cas, &[address, old, new]) => {
                let found = self.memory.load(address, Unit::Byte, ty)?;
                if found.observe()? == old.observe()? {
                    self.memory.store(address, Unit::Byte, new, ty)?;
                }
                return Ok(found);
            }
            (Builtin::Fence, _) => {}
            _ => panic!("{op:?} cannot be run with these operands"),
        }
        Ok(Value::Unspecified)
    }

    /// The call whose arguments a `va_list` gives, and the index of the next.
    pub(super) fn position_in(&self, list: Value) -> Result<(usize, usize), End> {
        match self.memory.load(list, Unit::Byte, Scalar::Int)? {
            Value::Arguments(call, next) if self.variadic.contains_key(&call) => Ok((call, next)),
            _ => Err(End::Unspecified),
        }
    }

    /// What arrives when `value` crosses a call: for a struct, the address of a copy.
    pub(super) fn passed(&mut self, value: Value, ty: Scalar) -> Result<Value, End> {
        let Scalar::Struct(layout) = ty else { return Ok(value) };
        let copy = self.memory.bytes(Kind::Frame, layout.size().into(), layout.align().into())?;
        self.memory.copy(copy, value, layout.size().into())?;
        Ok(copy)
    }

    /// Lets `object` last until the function returns or the statement at `point` runs again.
    pub(super) fn keep(&mut self, frame: &mut Frame<'a>, point: Point, object: Value) -> Value {
        if let Some(earlier) = frame.slots.insert(point, object) {
            self.memory.destroy(earlier);
        }
        object
    }
}
