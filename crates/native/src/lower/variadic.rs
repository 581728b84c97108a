//! Spells out `va_arg`, on the platform's own `va_list`, and all of `...` for WebAssembly, which has none.

use cfgopt_ir::{BinaryOp, Builtin, Condition, Cursor, Function, Inst, Operand, Raw, Type, UnaryOp, Var};

use super::calls::{copy, room_for};
use crate::convention::{Class, Convention, Piece, Saved};

/// The address of the arguments, in 8 bytes each.
pub(super) fn list_of(at: &mut Cursor<'_>, args: &[Operand]) -> Operand {
    if args.is_empty() {
        return Operand::ZERO;
    }
    let list = at.slot(8 * args.len() as u32, 8);
    for (offset, &arg) in (0..).step_by(8).zip(args) {
        let offset = at.func.int(offset);
        at.store(list, offset, arg);
    }
    list
}

/// Adds a last parameter for that address, which is all that `va_start` has to store.
pub(super) fn receive_list(func: &mut Function) {
    let list = func.new_temp(Type::INT);
    let params = [func.params(), &[list]].concat();
    Raw(func).set_params(params);
    let inst = |at: &mut Cursor<'_>, inst| match inst {
        Inst::Builtin { op: Builtin::VaStart, args, .. } => {
            at.store(at.func.operands(args)[0], Operand::ZERO, list.into());
        }
        _ => at.push(inst),
    };
    Cursor::rewrite(func, inst, |_| {});
}

pub(super) fn next_argument(at: &mut Cursor<'_>, convention: Convention, dest: Var, list: Operand) {
    let ty = at.func[dest].ty;
    let Some(layout) = ty.layout() else { return List { convention, address: list }.number(at, dest) };
    let (list, room) = (List { convention, address: list }, room_for(at, layout));
    let from_stack = |at: &mut Cursor<'_>| {
        let address = list.next_on_stack(at, layout.size(), layout.align());
        copy(at, room, address, layout);
    };
    let keep = |at: &mut Cursor<'_>, piece: Piece, value| {
        let offset = at.func.int(piece.offset.into());
        at.store(room, offset, value);
    };
    match convention.pieces(layout) {
        Some(pieces) if pieces.is_empty() => {}
        Some(pieces) => list.take(at, &pieces, layout.align(), keep, from_stack),
        None if convention == Convention::SystemV => from_stack(at),
        None => {
            let address = at.func.new_temp(Type::INT);
            list.number(at, address);
            copy(at, room, address.into(), layout);
        }
    }
    at.push(Inst::Unary { op: UnaryOp::AsInt, dest, arg: room });
}

#[derive(Clone, Copy)]
struct List {
    convention: Convention,
    address: Operand,
}

/// What an argument would take of the saved registers of one class.
struct Wanted {
    class: Class,
    saved: Saved,
    /// The cursor before and after it.
    first: Operand,
    next: Operand,
}

impl List {
    fn get(self, at: &mut Cursor<'_>, ty: Type, field: u32) -> Operand {
        let field = at.func.int(field.into());
        at.load(ty, self.address, field)
    }

    fn set(self, at: &mut Cursor<'_>, field: u32, value: Operand) {
        let field = at.func.int(field.into());
        at.store(self.address, field, value);
    }

    fn number(self, at: &mut Cursor<'_>, dest: Var) {
        let ty = at.func[dest].ty;
        let from_stack = |at: &mut Cursor<'_>| {
            let address = self.next_on_stack(at, 8, 8);
            let value = at.load(ty, address, Operand::ZERO);
            at.copy(dest, value);
        };
        self.take(at, &[Piece { offset: 0, ty }], 8, |at, _, value| at.copy(dest, value), from_stack);
    }

    /// Gives `keep` the value of each piece if registers are left for all, and else runs `from_stack`.
    fn take(
        self,
        at: &mut Cursor<'_>,
        pieces: &[Piece],
        align: u32,
        keep: impl Fn(&mut Cursor<'_>, Piece, Operand),
        from_stack: impl Fn(&mut Cursor<'_>),
    ) {
        let wanted = Class::ALL.map(|class| self.wanted(at, class, class.count(pieces), align));
        let wanted: Vec<Wanted> = wanted.into_iter().flatten().collect();
        let tests: Vec<Operand> = wanted
            .iter()
            .map(|each| at.compute_with(BinaryOp::Le, each.next, each.saved.end.into()))
            .collect();
        let Some(fits) = tests.into_iter().reduce(|a, b| at.compute(BinaryOp::BitAnd, a, b)) else {
            return from_stack(at);
        };
        let from_registers = |at: &mut Cursor<'_>| {
            for &Wanted { class, saved, first, next } in &wanted {
                self.set(at, saved.cursor_field, next);
                let base = self.get(at, Type::INT, saved.base_field);
                let first = at.unary(UnaryOp::AsInt, Type::INT, first);
                let address = at.compute(BinaryOp::Add, base, first);
                for (index, &piece) in (0..).zip(pieces.iter().filter(|piece| Class::of(piece.ty) == class)) {
                    let offset = at.func.int(index * i64::from(saved.step));
                    let value = at.load(piece.ty, address, offset);
                    keep(at, piece, value);
                }
            }
        };
        at.branch(Condition::NonZero(fits), from_registers, |at| {
            // On AArch64 no later argument of this class is in a register either.
            for each in wanted.iter().filter(|_| self.convention == Convention::Aapcs) {
                let end = at.func.zero(Type::I32);
                self.set(at, each.saved.cursor_field, end);
            }
            from_stack(at);
        });
    }

    fn wanted(self, at: &mut Cursor<'_>, class: Class, count: u32, align: u32) -> Option<Wanted> {
        let saved = self.convention.saved(class).filter(|_| count > 0)?;
        let mut first = self.get(at, Type::I32, saved.cursor_field);
        if self.convention == Convention::Aapcs && align > saved.step {
            first = round_up(at, first, align);
        }
        let next = at.compute_with(BinaryOp::Add, first, (count * saved.step).into());
        Some(Wanted { class, saved, first, next })
    }

    /// Steps over an argument on the stack, and returns its address.
    fn next_on_stack(self, at: &mut Cursor<'_>, size: u32, align: u32) -> Operand {
        let field = self.convention.stack_field();
        let mut address = self.get(at, Type::INT, field);
        if align > 8 {
            address = round_up(at, address, align);
        }
        let next = at.compute_with(BinaryOp::Add, address, size.next_multiple_of(8).into());
        self.set(at, field, next);
        address
    }
}

fn round_up(at: &mut Cursor<'_>, value: Operand, align: u32) -> Operand {
    let raised = at.compute_with(BinaryOp::Add, value, (align - 1).into());
    at.compute_with(BinaryOp::BitAnd, raised, -i64::from(align))
}
