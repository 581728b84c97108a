//! Spells out short copies and fills, for which engines would call their own library, and the atomic
//! statements, since there is one thread.

use cfgopt_ir::{BinaryOp, Builtin, Cursor, Function, Inst, Operand, Type};

const MAX_COPY: i64 = 64;
const MAX_FILL: i64 = 128;

pub(in crate::lower) fn spell_out_blocks(func: &mut Function) {
    let may_change = |inst| matches!(inst, Inst::Builtin { op, .. } if op.has_effect());
    if func.all_stmts().any(|stmt| may_change(stmt.inst)) {
        Cursor::rewrite(func, spell_out, |_| {});
    }
}

fn spell_out(at: &mut Cursor<'_>, inst: Inst) {
    let Inst::Builtin { op, dest, args } = inst else { return at.push(inst) };
    match (op, at.func.operands(args)) {
        (Builtin::MemCopy, &[to, from, size]) if let Some(size @ 0..=MAX_COPY) = at.func.word_of(size) => {
            // The two may overlap, so all is loaded first.
            let load = |(offset, ty)| {
                let offset = at.func.int(offset);
                (offset, at.load(ty, from, offset))
            };
            for (offset, value) in pieces(size).into_iter().map(load).collect::<Vec<_>>() {
                at.store(to, offset, value);
            }
        }
        (Builtin::MemFill, &[to, byte, size])
            if let (Some(byte), Some(size @ 0..=MAX_FILL)) =
                (at.func.word_of(byte), at.func.word_of(size)) =>
        {
            for (offset, ty) in pieces(size) {
                let value = at.func.int_as(i64::from_le_bytes([byte as u8; 8]), ty.representation());
                let offset = at.func.int(offset);
                at.store(to, offset, value);
            }
        }
        (Builtin::Cas, &[address, expected, new]) => {
            let dest = dest.expect("`cas` has a result");
            let found = at.load(at.func[dest].ty, address, Operand::ZERO);
            let (is_expected, kept) =
                (at.compute(BinaryOp::Eq, found, expected), at.func.new_temp(at.func[dest].ty));
            at.builtin(Builtin::Select, Some(kept), &[is_expected, new, found]);
            at.store(address, Operand::ZERO, kept.into());
            at.copy(dest, found);
        }
        (Builtin::Fence, _) => {}
        _ => at.push(inst),
    }
}

/// The offsets and types of the fewest integers that make up `size` bytes.
fn pieces(size: i64) -> Vec<(i64, Type)> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    for ty in [Type::INT, Type::I32, Type::I16, Type::I8] {
        let width = i64::from(ty.representation().size());
        while offset + width <= size {
            pieces.push((offset, ty));
            offset += width;
        }
    }
    pieces
}
