//! What a function of the library is given, and how it reads its arguments.

use cfgopt_ir::{Scalar, Type};

use super::{Errno, Outcome, State, int, misuse};
use crate::heap::{Heap, Kind, to_index};
use crate::io::Console;
use crate::varargs;

#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub(crate) word: i64,
    pub(crate) ty: Type,
}

pub(crate) struct Call<'a, 'c> {
    pub(crate) args: &'a [Argument],
    pub(crate) heap: &'a mut Heap,
    pub(crate) console: &'a mut Console<'c>,
    pub(crate) state: &'a mut State,
}

/// Where the arguments for a format are.
#[derive(Clone, Copy)]
pub(super) enum Rest {
    /// In the call, from this index on.
    From(usize),
    /// In the `va_list` that is the argument with this index.
    List(usize),
}

impl Call<'_, '_> {
    fn arg(&self, index: usize) -> Outcome<Argument> {
        match self.args.get(index) {
            Some(&arg) => Ok(arg),
            None => {
                misuse(format!("it needs argument {}, but the call gives {}", index + 1, self.args.len()))
            }
        }
    }

    pub(super) fn long(&self, index: usize) -> Outcome<i64> {
        let Argument { word, ty } = self.arg(index)?;
        if ty.representation().is_float() {
            return misuse(format!(
                "argument {} is a `{ty}`, but must be an integer or an address",
                index + 1
            ));
        }
        Ok(word)
    }

    pub(super) fn int(&self, index: usize) -> Outcome<i32> {
        Ok(self.long(index)? as i32)
    }

    pub(super) fn size(&self, index: usize) -> Outcome<usize> {
        Ok(to_index(self.long(index)?))
    }

    /// An integer is converted, as the function's prototype would have it.
    pub(super) fn double(&self, index: usize) -> Outcome<f64> {
        let Argument { word, ty } = self.arg(index)?;
        Ok(if ty.representation().is_float() { f64::from_bits(word as u64) } else { word as f64 })
    }

    /// A byte address, from any kind of address or a `str`.
    pub(super) fn pointer(&mut self, index: usize) -> Outcome<i64> {
        let word = self.long(index)?;
        Ok(if self.args[index].ty == Type::STR {
            self.heap.str_address(word)
        } else {
            self.heap.c_address(word)?
        })
    }

    /// The first arguments, which are all addresses.
    pub(super) fn pointers<const N: usize>(&mut self) -> Outcome<[i64; N]> {
        let mut pointers = [0; N];
        for (index, pointer) in pointers.iter_mut().enumerate() {
            *pointer = self.pointer(index)?;
        }
        Ok(pointers)
    }

    /// A copy, without its terminator.
    pub(super) fn string(&mut self, index: usize) -> Outcome<Vec<u8>> {
        let address = self.pointer(index)?;
        Ok(self.heap.c_string(address)?.to_vec())
    }

    /// Writes the bytes and a terminator.
    pub(super) fn put_string(&mut self, address: i64, text: &[u8]) -> Outcome<()> {
        let place = self.heap.writable(address, text.len() + 1)?;
        place[..text.len()].copy_from_slice(text);
        place[text.len()] = 0;
        Ok(())
    }

    pub(super) fn rest_long(&mut self, rest: Rest, index: usize) -> Outcome<i64> {
        match rest {
            Rest::From(first) => self.long(first + index),
            Rest::List(list) => self.listed(list, index),
        }
    }

    pub(super) fn rest_pointer(&mut self, rest: Rest, index: usize) -> Outcome<i64> {
        match rest {
            Rest::From(first) => self.pointer(first + index),
            Rest::List(list) => self.listed(list, index).and_then(|word| Ok(self.heap.c_address(word)?)),
        }
    }

    pub(super) fn rest_double(&mut self, rest: Rest, index: usize) -> Outcome<f64> {
        match rest {
            Rest::From(first) => match self.arg(first + index)?.ty {
                ty if ty.representation().is_float() => self.double(first + index),
                ty => misuse(format!(
                    "argument {} is a `{ty}`, but the format wants a `float`",
                    first + index + 1
                )),
            },
            Rest::List(list) => self.listed(list, index).map(|word| f64::from_bits(word as u64)),
        }
    }

    fn listed(&mut self, list: usize, index: usize) -> Outcome<i64> {
        let list = self.pointer(list)?;
        let first = varargs::rest(self.heap, list)?;
        Ok(self
            .heap
            .load_bytes(first.wrapping_add(index as i64 * varargs::SLOT_BYTES as i64), Scalar::Int)?)
    }

    /// The address of one of the library's own objects.
    pub(super) fn object(&mut self, name: &'static str, contents: impl FnOnce(&mut Heap) -> Vec<u8>) -> i64 {
        *self.state.objects.entry(name).or_insert_with(|| {
            let contents = contents(self.heap);
            self.heap.provide(contents, Kind::Plain)
        })
    }

    pub(super) fn errno_address(&mut self) -> i64 {
        self.object("errno", |_| vec![0; size_of::<i32>()])
    }

    pub(super) fn errno(&mut self) -> Outcome<i32> {
        let address = self.errno_address();
        Ok(self.heap.load_bytes(address, Scalar::I32)? as i32)
    }

    pub(super) fn set_errno(&mut self, errno: Errno) -> Outcome<()> {
        let address = self.errno_address();
        Ok(self.heap.store_bytes(address, Scalar::I32, errno as i64)?)
    }

    pub(super) fn fail(&mut self, errno: Errno, result: i64) -> Outcome {
        self.set_errno(errno)?;
        int(result)
    }
}
