//! Allocation, and the functions on blocks of bytes.

use cfgopt_ir::Scalar;

use super::{Answer, Call, Errno, Function, NULL, Outcome, int};
use crate::heap::{Heap, Kind};

const MALLOC_ALIGN: usize = 16;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "malloc" => |c| int(c.allocate(c.size(0)?, MALLOC_ALIGN)?),
        "calloc" => |c| int(c.allocate(c.size(0)?.saturating_mul(c.size(1)?), MALLOC_ALIGN)?),
        "realloc" => |c| c.pointer(0).and_then(|old| int(c.reallocate(old, c.size(1)?)?)),
        "aligned_alloc" | "memalign" => |c| int(c.allocate(c.size(1)?, c.size(0)?)?),
        "posix_memalign" => |c| {
            let (place, align) = (c.pointer(0)?, c.size(1)?);
            if !align.is_power_of_two() || align < size_of::<u64>() {
                return int(Errno::Invalid as i64);
            }
            let address @ 1.. = c.allocate(c.size(2)?, align)? else { return int(Errno::NoMemory as i64) };
            c.heap.store_bytes(place, Scalar::Int, address)?;
            int(0)
        },
        "free" => |c| c.pointer(0).and_then(|old| c.free(old)).and(Ok(Answer::Nothing)),
        "malloc_usable_size" => |c| match c.pointer(0)? {
            NULL => int(0),
            address => super::size(c.heap.malloc_size(address)?),
        },
        "memcpy" | "memmove" => |c| int(copy(c, 0, 1)?),
        "mempcpy" => |c| int(copy(c, 0, 1)?.wrapping_add(c.long(2)?)),
        "bcopy" => |c| copy(c, 1, 0).and(Ok(Answer::Nothing)),
        "memset" => |c| fill(c, c.int(1)? as u8, c.size(2)?),
        "bzero" | "explicit_bzero" => |c| fill(c, 0, c.size(1)?),
        "memcmp" | "bcmp" => compare,
        "memchr" => |c| {
            let (start, wanted, len) = (c.pointer(0)?, c.int(1)? as u8, c.size(2)?);
            let before = match c.heap.bytes_before(start, len, |byte| byte == wanted) {
                Ok(before) => before.len(),
                Err(_) => c.heap.read(start, len)?.iter().take_while(|&&byte| byte != wanted).count(),
            };
            int(if before == len { NULL } else { start + before as i64 })
        },
        "memrchr" => |c| {
            let (start, wanted, len) = (c.pointer(0)?, c.int(1)? as u8, c.size(2)?);
            let found = c.heap.read(start, len)?.iter().rposition(|&byte| byte == wanted);
            int(found.map_or(NULL, |index| start + index as i64))
        },
        _ => return None,
    })
}

impl Call<'_, '_> {
    /// Null if it is past a limit of the run.
    fn allocate(&mut self, size: usize, align: usize) -> Outcome<i64> {
        let align = (align <= Heap::MAX_ALIGN as usize).then(|| align.max(MALLOC_ALIGN).next_power_of_two());
        match align.and_then(|align| self.heap.allocate_bytes(size as u64, align as u32, Kind::Malloc).ok()) {
            Some(address) => Ok(address),
            None => self.set_errno(Errno::NoMemory).and(Ok(NULL)),
        }
    }

    fn free(&mut self, address: i64) -> Outcome<()> {
        if address != NULL {
            self.heap.malloc_size(address)?;
            self.heap.release_bytes(address);
        }
        Ok(())
    }

    /// The object always moves, so that every use of the old address is caught.
    pub(super) fn reallocate(&mut self, old: i64, size: usize) -> Outcome<i64> {
        if old == NULL {
            return self.allocate(size, MALLOC_ALIGN);
        }
        self.heap.malloc_size(old)?;
        if size == 0 {
            return self.free(old).and(Ok(NULL));
        }
        self.heap
            .reallocate(old, size as u64, MALLOC_ALIGN as u32)
            .or_else(|_| self.set_errno(Errno::NoMemory).and(Ok(NULL)))
    }

    /// A copy from `malloc`, with a terminator.
    pub(super) fn new_string(&mut self, text: &[u8]) -> Outcome<i64> {
        let address = self.allocate(text.len() + 1, MALLOC_ALIGN)?;
        if address != NULL {
            self.put_string(address, text)?;
        }
        Ok(address)
    }
}

/// Gives the target.
fn copy(call: &mut Call<'_, '_>, to: usize, from: usize) -> Outcome<i64> {
    let (to, from, len) = (call.pointer(to)?, call.pointer(from)?, call.size(2)?);
    call.heap.copy(to, from, len)?;
    Ok(to)
}

fn fill(call: &mut Call<'_, '_>, byte: u8, len: usize) -> Outcome {
    let to = call.pointer(0)?;
    call.heap.writable(to, len)?.fill(byte);
    int(to)
}

fn compare(call: &mut Call<'_, '_>) -> Outcome {
    let ([a, b], len @ 1..) = (call.pointers()?, call.size(2)?) else { return int(0) };
    for address in [a, b] {
        call.heap.read(address, len)?;
    }
    let mut pairs = call.heap.rest(a)?.iter().zip(call.heap.rest(b)?).take(len);
    int(pairs.find(|(a, b)| a != b).map_or(0, |(&a, &b)| i32::from(a) - i32::from(b)))
}
