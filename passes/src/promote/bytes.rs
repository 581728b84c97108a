//! Reads and writes any bytes of an object whose fields have become variables.

use cfgopt_ir::{BinaryOp, Const, Cursor, Function, Operand, Scalar, Type, UnaryOp, Var};

use super::partition::Field;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) offset: i64,
    pub(super) var: Var,
}

/// Where bytes come from or go to.
#[derive(Clone, Copy)]
pub(super) enum Side<'a> {
    /// The cells of an object, from an offset on.
    Cells(&'a [Cell], i64),
    Memory(Operand),
    /// The same byte over and over.
    Fill(u8),
}

pub(super) fn integer_of_size(size: i64) -> Option<Scalar> {
    [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::Int].into_iter().find(|ty| i64::from(ty.size()) == size)
}

/// The integer type that is as wide as `ty`.
fn integer_like(ty: Scalar) -> Scalar {
    integer_of_size(ty.size().into()).expect("every type has such a size")
}

fn size_of(func: &Function, value: impl Into<Operand>) -> i64 {
    func.scalar_of(value).size().into()
}

/// The cell that starts at `offset` and has this type.
fn exact(func: &Function, cells: &[Cell], offset: i64, ty: Scalar) -> Option<Var> {
    let index = cells.binary_search_by_key(&offset, |cell| cell.offset).ok()?;
    Some(cells[index].var).filter(|&var| func.scalar_of(var) == ty)
}

fn overlapping<'a>(func: &Function, cells: &'a [Cell], offset: i64, size: i64) -> &'a [Cell] {
    let first = cells.partition_point(|cell| cell.offset + size_of(func, cell.var) <= offset);
    &cells[first..cells.partition_point(|cell| cell.offset < offset + size).max(first)]
}

impl Side<'_> {
    /// The pieces in which to move the first `size` bytes of cells: whole ones wherever possible.
    pub(super) fn pieces(self, func: &Function, size: u32) -> Vec<Field> {
        let Self::Cells(cells, start) = self else { unreachable!("only cells have pieces") };
        let mut pieces = Vec::new();
        for cell in overlapping(func, cells, start, size.into()) {
            let own = size_of(func, cell.var);
            let (mut from, to) = ((cell.offset - start).max(0), (cell.offset + own - start).min(size.into()));
            while from < to {
                let len = 1 << (to - from).ilog2();
                let part = integer_of_size(len).expect("a cell has at most 8 bytes");
                pieces.push((
                    from,
                    if len == own && func.scalar_of(cell.var).is_float() {
                        func[cell.var].ty
                    } else {
                        Type::of(part)
                    },
                ));
                from += len;
            }
        }
        pieces
    }

    /// The value at `distance`. It may be a cell's own variable, which a later write changes.
    pub(super) fn read(self, at: &mut Cursor<'_>, distance: i64, ty: Type) -> Operand {
        let scalar = ty.representation();
        let (cells, offset) = match self {
            Self::Cells(cells, start) => (cells, start + distance),
            Self::Memory(base) => {
                let index = at.func.int(distance);
                return at.load(ty, base, index);
            }
            Self::Fill(byte) => {
                let integer = integer_like(scalar);
                let bits = Const::from_word(i64::from_le_bytes([byte; 8]), Type::of(integer));
                let bits = at.func.constant(bits.expect("every word is an integer"));
                return reinterpret(at, bits, scalar);
            }
        };
        if let Some(var) = exact(at.func, cells, offset, scalar) {
            return var.into();
        }
        let mut value = None;
        for cell in overlapping(at.func, cells, offset, scalar.size().into()) {
            let part = moved(at, cell.var.into(), cell.offset - offset, integer_like(scalar));
            value = Some(value.map_or(part, |so_far| at.compute(BinaryOp::BitOr, so_far, part)));
        }
        reinterpret(at, value.expect("cells cover all that is accessed"), scalar)
    }

    pub(super) fn write(self, at: &mut Cursor<'_>, distance: i64, value: Operand) {
        let (cells, offset) = match self {
            Self::Cells(cells, start) => (cells, start + distance),
            Self::Memory(base) => {
                let index = at.func.int(distance);
                return at.store(base, index, value);
            }
            Self::Fill(_) => unreachable!("a fill is only read"),
        };
        if let Some(var) = exact(at.func, cells, offset, at.func.scalar_of(value)) {
            return at.copy(var, value);
        }
        let size = size_of(at.func, value);
        for cell in overlapping(at.func, cells, offset, size) {
            let (ty, start) = (at.func.scalar_of(cell.var), offset - cell.offset);
            let mut bits = moved(at, value, start, integer_like(ty));
            let kept = (0..i64::from(ty.size())).filter(|byte| !(start..start + size).contains(byte));
            let mask = kept.fold(0, |mask, byte| mask | 0xff << (8 * byte));
            if mask != 0 {
                let old = reinterpret(at, cell.var.into(), integer_like(ty));
                let old = at.compute_with(BinaryOp::BitAnd, old, mask);
                bits = at.compute(BinaryOp::BitOr, old, bits);
            }
            let new = reinterpret(at, bits, ty);
            at.copy(cell.var, new);
        }
    }
}

/// Reads all the pieces before it writes any, since the two sides may overlap.
pub(super) fn copy(at: &mut Cursor<'_>, to: Side<'_>, from: Side<'_>, pieces: &[Field]) {
    let mut values = Vec::new();
    for &(distance, ty) in pieces {
        let (value, held) = (from.read(at, distance, ty), at.func.new_temp(ty));
        at.copy(held, value);
        values.push((distance, held));
    }
    for (distance, held) in values {
        to.write(at, distance, held.into());
    }
}

/// The bytes of `value` as an integer of type `to`, moved up by `bytes` or down, with zeros around them.
fn moved(at: &mut Cursor<'_>, value: Operand, bytes: i64, to: Scalar) -> Operand {
    let from = integer_like(at.func.scalar_of(value));
    let mut bits = reinterpret(at, value, from);
    if bytes < 0 {
        bits = at.compute_with(BinaryOp::UShr, bits, -8 * bytes);
    }
    if to != from {
        let op = if to.size() > from.size() { UnaryOp::ZeroExtend } else { UnaryOp::AsInt };
        bits = at.unary(op, Type::of(to), bits);
    }
    if bytes > 0 { at.compute_with(BinaryOp::Shl, bits, 8 * bytes) } else { bits }
}

/// The same bytes as another type of the same size. One of the two must be an integer.
fn reinterpret(at: &mut Cursor<'_>, value: Operand, to: Scalar) -> Operand {
    let from = at.func.scalar_of(value);
    if from == to {
        return value;
    }
    at.unary(
        if from.is_float() || to.is_float() { UnaryOp::Bitcast } else { UnaryOp::AsInt },
        Type::of(to),
        value,
    )
}
