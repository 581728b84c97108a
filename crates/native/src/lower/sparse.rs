//! An object file has no way to leave out zeros that lie between other bytes. So a large global that is
//! mostly zeros starts as nothing else, and a constructor copies in the rest.

use cfgopt_ir::{BinaryOp, Builtin, Const, Data, Declaration, Item, Module, Operand, Symbol, Type, UnaryOp};

use super::start::define;
use crate::CELL_SHIFT;

/// A global with fewer zeros is left as it is.
const MIN_ZEROS: u64 = 1 << 18;
/// A shorter stretch of zeros is copied with what is around it.
const MIN_GAP: u64 = 1 << 12;

/// What a global holds from `offset` on, in bytes.
struct Part {
    offset: u64,
    size: u64,
    contents: Declaration,
}

/// Adds the constructor before all others.
pub(super) fn fill_at_start(module: &mut Module) {
    let mut copies = Vec::new();
    for global in module.symbols.iter().map(|(symbol, ..)| symbol).collect::<Vec<Symbol>>() {
        for Part { offset, size, contents } in take_parts(&mut module.symbols[global]) {
            let name = format!("{}.from{offset}", module.symbols.name(global));
            let is_cells = matches!(contents, Declaration::Array { .. });
            copies.push(([global, super::declare(module, &name, contents)], is_cells, offset, size));
        }
    }
    if copies.is_empty() {
        return;
    }
    let constructor = define(module, "rt.fill", &[], None, |at, _| {
        for (symbols, is_cells, offset, size) in copies {
            let [global, part]: [Operand; 2] = symbols.map(|symbol| {
                let address = at.func.constant(Const::Symbol(symbol));
                if is_cells { at.unary(UnaryOp::Bytes, Type::INT, address) } else { address }
            });
            let args =
                [at.compute_with(BinaryOp::Add, global, offset as i64), part, at.func.int(size as i64)];
            at.builtin(Builtin::MemCopy, None, &args);
        }
    });
    module.symbols.constructors.insert(0, constructor);
}

/// Leaves only zeros in the global, if it gives any parts.
fn take_parts(global: &mut Declaration) -> Vec<Part> {
    let gap = |item: &Item| if let &Item::Zeros(count @ MIN_GAP..) = item { Some(count) } else { None };
    match global {
        Declaration::Array { cells, element, initial }
            if !initial.is_empty() && (*cells - initial.len() as u64) << CELL_SHIFT >= MIN_ZEROS =>
        {
            let cells = initial.len() as u64;
            let contents = Declaration::Array { cells, element: *element, initial: std::mem::take(initial) };
            vec![Part { offset: 0, size: cells << CELL_SHIFT, contents }]
        }
        Declaration::Data(data) if data.items.iter().filter_map(gap).sum::<u64>() >= MIN_ZEROS => {
            let zeros = Data { items: vec![Item::Zeros(data.size())], align: data.align, is_const: false };
            let (items, mut parts, mut offset) = (std::mem::replace(data, zeros).items, Vec::new(), 0);
            for run in items.chunk_by(|a, b| gap(a).is_some() == gap(b).is_some()) {
                let contents = Data { items: run.to_vec(), align: Data::USUAL_ALIGN, is_const: true };
                let size = contents.size();
                if gap(&run[0]).is_none() {
                    parts.push(Part { offset, size, contents: Declaration::Data(contents) });
                }
                offset += size;
            }
            parts
        }
        _ => Vec::new(),
    }
}
