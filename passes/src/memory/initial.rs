//! What a load gives from a global that never changes.

use cfgopt_ir::{BinaryOp, Const, Declaration, Function, Inst, Item, Literal, Scalar, Symbol, Symbols, Var};

use crate::Context;
use crate::support::alias::Place;

/// How far into an initialiser a value is looked for.
const MAX_ITEMS: usize = 1024;

/// A statement that gives `dest` what it would load from `place`.
#[inline]
pub(super) fn value(
    func: &mut Function,
    symbols: &Symbols,
    context: &Context<'_>,
    place: Place,
    dest: Var,
) -> Option<Inst> {
    let (offset, global) = (u64::try_from(place.offset()?).ok()?, place.global(func)?);
    let ty = func[dest].ty;
    let word = |literal: Option<&Literal>| match literal {
        Some(literal) if literal.ty().representation() != ty.representation() => None,
        _ => literal.map_or(Some(0), |literal| literal.word().ok()),
    };
    let word = match (&symbols[global], place.scale) {
        (Declaration::Data(data), 1) if data.is_const || context.purity.is_constant(global) => {
            match found_at(&data.items, offset, ty.representation())? {
                Found::Word(word) => word,
                Found::Address(symbol, offset) => return address(func, symbols, dest, symbol, offset),
            }
        }
        _ if !context.purity.is_constant(global) => return None,
        (Declaration::Scalar { ty: own, initial }, 8) if offset == 0 && *own == ty => word(initial.as_ref())?,
        (Declaration::Array { cells, element, initial }, 8) if offset < *cells && *element == ty => {
            match initial.get(offset as usize) {
                Some(Item::Value(literal)) => word(Some(literal))?,
                Some(_) => return None,
                None => 0,
            }
        }
        _ => return None,
    };
    Some(Inst::Copy { dest, src: context.target.literal(func, word, ty)? })
}

enum Found {
    Word(i64),
    Address(Symbol, i64),
}

fn found_at(items: &[Item], offset: u64, ty: Scalar) -> Option<Found> {
    let (mut start, mut bytes, mut count) = (0, [0; 8], 0);
    for item in items.iter().take(MAX_ITEMS) {
        let end = start + item.size();
        while offset + (count as u64) < end {
            let within = (offset + count as u64 - start) as usize;
            bytes[count] = match *item {
                Item::Address { symbol, offset } if (within, count, ty) == (0, 0, Scalar::Int) => {
                    return Some(Found::Address(symbol, offset));
                }
                Item::Address { .. } => return None,
                Item::Value(ref value) => {
                    value.ty().representation().bytes_of(value.word().ok()?).to_le_bytes()[within]
                }
                Item::Text(ref text) => text[within],
                Item::Zeros(_) => 0,
            };
            count += 1;
            if count == ty.size() as usize {
                return Some(Found::Word(ty.word_from(u64::from_le_bytes(bytes))));
            }
        }
        start = end;
    }
    None
}

fn address(func: &mut Function, symbols: &Symbols, dest: Var, symbol: Symbol, offset: i64) -> Option<Inst> {
    let lhs = match symbols[symbol] {
        // In code their names count cells.
        Declaration::Scalar { .. } | Declaration::Array { .. } => return None,
        Declaration::Data(_) => func.constant(Const::Symbol(symbol)),
        _ => func.constant(Const::Function(symbol)),
    };
    Some(match offset {
        0 => Inst::Copy { dest, src: lhs },
        _ => Inst::Binary { op: BinaryOp::Add, dest, lhs, rhs: func.int(offset) },
    })
}
