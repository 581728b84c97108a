//! The arguments for a `...`, as x86-64 has them once its registers are used up.
//!
//! C compilers expand `va_arg` inline, so the `va_list` has to be the platform's.

use cfgopt_ir::{Scalar, Type};

use crate::heap::{Checked, Heap, Kind};
use crate::libc::Argument;

/// The offsets into the saved registers that say that no integer and no float is left there.
const REGISTERS_USED_UP: i64 = 48 | 176 << 32;
/// Where a `va_list` has the address of the next argument.
const NEXT_ARGUMENT: i64 = 8;
pub(crate) const SLOT_BYTES: u64 = 8;
const AREA_ALIGN: u32 = 16;

/// The addresses that an argument takes, if the previous one ends at `end`.
fn place(end: u64, ty: Type) -> std::ops::Range<u64> {
    let (size, align) = ty.layout().map_or((1, 1), |layout| (layout.size().into(), layout.align().into()));
    let start = end.wrapping_add(align - 1) & !(align - 1);
    start..start.wrapping_add(u64::next_multiple_of(size, SLOT_BYTES))
}

/// A new object that holds the arguments.
pub(crate) fn pack(heap: &mut Heap, args: &[Argument]) -> Checked<i64> {
    let size = args.iter().fold(0, |end, arg| place(end, arg.ty).end);
    let area = heap.allocate_bytes(size, AREA_ALIGN, Kind::Arguments)?;
    let mut end = area as u64;
    for &Argument { word, ty } in args {
        let own = place(end, ty);
        match ty.layout() {
            Some(layout) => heap.copy(own.start as i64, word, layout.size() as usize)?,
            None => {
                let word = if ty == Type::STR { heap.str_address(word) } else { word };
                heap.store_bytes(own.start as i64, Scalar::Int, word)?;
            }
        }
        end = own.end;
    }
    Ok(area)
}

pub(crate) fn start(heap: &mut Heap, list: i64, area: i64) -> Checked<()> {
    heap.write(list, [REGISTERS_USED_UP, area, 0].map(i64::to_le_bytes).as_flattened())
}

/// The address of the first argument that is left in the list.
pub(crate) fn rest(heap: &mut Heap, list: i64) -> Checked<i64> {
    heap.load_bytes(list.wrapping_add(NEXT_ARGUMENT), Scalar::Int)
}

/// Takes an argument off the list, and gives its address.
pub(crate) fn next(heap: &mut Heap, list: i64, ty: Scalar) -> Checked<i64> {
    let own = place(rest(heap, list)? as u64, Type::of(ty));
    heap.store_bytes(list + NEXT_ARGUMENT, Scalar::Int, own.end as i64)?;
    Ok(own.start as i64)
}
