//! Recognises a number that is put together byte by byte, as portable code reads and swaps them.
//!
//! ```text
//!   x = p[0] << 8 | p[1]   ⇒   t = load i16 p;  x = bswap t
//! ```
//!
//! Only for machines. It leaves the old statements to `dce`. Needs SSA. Linear: each search is bounded.

use cfgopt_ir::{
    Addressing, BinaryOp, Block, Cursor, Function, Inst, Operand, Scalar, Symbols, Table, Type, UnaryOp, Var,
};

use crate::support::induction::split_offset;
use crate::support::{Defs, is_for_machine};
use crate::{Context, Needs, Pass};

/// How many operations are looked at for one number.
const MAX_STEPS: u32 = 48;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("join-bytes", "Load or swap at once the bytes that are put together one by one", run)
        .needs(Needs::Ssa)
}

/// For each byte of a number, lowest first: the value and the byte of it that it is. `None` is 0.
type Bytes = [Option<(Operand, usize)>; 8];

/// What to compute instead. It is extended with zeros.
#[derive(Clone, Copy)]
struct Whole {
    source: Source,
    ty: Scalar,
    is_swapped: bool,
}

#[derive(Clone, Copy)]
enum Source {
    Value(Operand),
    Memory { base: Operand, index: Operand },
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    if !is_for_machine(func, context.target) {
        return;
    }
    let mut finder = Finder { func, defs: Defs::of(func), loaded_at: func.var_table(0), now: 0 };
    let mut found: Vec<(Block, usize, Whole)> = Vec::new();
    for block in func.blocks() {
        finder.now += 1;
        for (index, stmt) in func.stmts(block).iter().enumerate() {
            match stmt.inst {
                inst if inst.has_effect() => finder.now += 1,
                Inst::Load { addressing: Addressing::Bytes, dest, .. } => finder.loaded_at[dest] = finder.now,
                Inst::Binary { op: BinaryOp::BitOr | BinaryOp::BitXor | BinaryOp::Add, dest, .. } => {
                    found.extend(finder.whole(dest).map(|whole| (block, index, whole)));
                }
                _ => {}
            }
        }
    }
    for &(block, index, Whole { source, ty, .. }) in &found {
        let stmt = func.stmts(block)[index];
        context.changed(func, stmt.pos, "numbers joined", |say| {
            let (code, size) = (say.code(stmt.inst), ty.size());
            match source {
                Source::Value(value) => format!("made a `bswap` of {code}: it reverses {}", say.value(value)),
                Source::Memory { .. } => format!("made one load of {code}: it joins {size} adjacent bytes"),
            }
        });
    }
    for in_block in found.chunk_by(|a, b| a.0 == b.0) {
        let (block, mut wholes) = (in_block[0].0, in_block.iter().peekable());
        let stmts = func.stmts(block).to_vec();
        func.truncate(block, 0);
        for (index, stmt) in stmts.into_iter().enumerate() {
            let mut at = Cursor { func, block, pos: stmt.pos };
            match wholes.next_if(|&&(_, place, _)| place == index).zip(stmt.inst.dest()) {
                Some((&(.., whole), dest)) => compute(&mut at, whole, dest),
                None => at.push(stmt.inst),
            }
        }
    }
}

fn compute(at: &mut Cursor<'_>, Whole { source, ty, is_swapped }: Whole, dest: Var) {
    let value = match source {
        Source::Value(value) => value,
        Source::Memory { base, index } => at.load(Type::of(ty), base, index),
    };
    let arg = if is_swapped { at.unary(UnaryOp::SwapBytes, Type::of(ty), value) } else { value };
    if ty == at.func.scalar_of(dest) {
        at.copy(dest, arg);
    } else {
        at.push(Inst::Unary { op: UnaryOp::ZeroExtend, dest, arg });
    }
}

struct Finder<'a> {
    func: &'a Function,
    defs: Defs,
    /// The value of `now` at each load.
    loaded_at: Table<Var, u32>,
    /// It goes up wherever memory may change.
    now: u32,
}

impl Finder<'_> {
    fn whole(&self, number: Var) -> Option<Whole> {
        use Scalar::{I16, I32, Int};
        let bytes = self.taken_apart(number.into(), &mut { MAX_STEPS })?;
        let count = bytes.iter().take_while(|byte| byte.is_some()).count();
        let ty = [I16, I32, Int].into_iter().find(|ty| ty.size() as usize == count)?;
        if bytes[count..].iter().any(Option::is_some)
            || !matches!(self.func.scalar_of(number), I16 | I32 | Int)
        {
            return None;
        }
        let (bytes, (first, _)) = (|| bytes.into_iter().flatten(), bytes[0]?);
        if self.func.scalar_of(first) == ty && bytes().eq((0..count).rev().map(|index| (first, index))) {
            return Some(Whole { source: Source::Value(first), ty, is_swapped: true });
        }
        [false, true].into_iter().find_map(|is_swapped| {
            let in_memory: Vec<_> = if is_swapped { bytes().rev().collect() } else { bytes().collect() };
            let (lowest, 0) = in_memory[0] else { return None };
            let (terms, start) = self.address(lowest)?;
            let follows = |(&(value, byte), distance): (&(Operand, usize), i64)| {
                self.address(value) == Some((terms, start.wrapping_add(distance - byte as i64)))
            };
            let Inst::Load { base, index, .. } = self.defs.inst(self.func, lowest)? else { return None };
            in_memory.iter().zip(0..).all(follows).then_some(Whole {
                source: Source::Memory { base, index },
                ty,
                is_swapped,
            })
        })
    }

    /// Where the value was loaded from, as two terms and a literal, if it is still there.
    fn address(&self, value: Operand) -> Option<([Operand; 2], i64)> {
        let Inst::Load { dest, base, index, .. } = self.defs.inst(self.func, value)? else { return None };
        let split = |term| match self.func.word_of(term) {
            Some(word) => (Operand::ZERO, word),
            None => split_offset(self.func, &self.defs, term),
        };
        let ((base, offset), (index, more)) = (split(base), split(index));
        let [(a, first), (b, second)] = match self.defs.inst(self.func, base) {
            Some(Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. }) if index == Operand::ZERO => {
                [lhs, rhs].map(split)
            }
            _ => [(base, 0), (index, 0)],
        };
        let offset = [more, first, second].into_iter().fold(offset, i64::wrapping_add);
        (self.loaded_at[dest] == self.now).then_some(([a.min(b), a.max(b)], offset))
    }

    fn bytes(&self, value: Operand, steps_left: &mut u32) -> Bytes {
        let own = |index| (index < self.func.scalar_of(value).size() as usize).then_some((value, index));
        self.taken_apart(value, steps_left).unwrap_or_else(|| std::array::from_fn(own))
    }

    /// `None` unless its definition only moves bytes about.
    fn taken_apart(&self, value: Operand, steps_left: &mut u32) -> Option<Bytes> {
        *steps_left = steps_left.checked_sub(1)?;
        let size = self.func.scalar_of(value).size() as usize;
        let each = |byte: &dyn Fn(usize) -> Option<(Operand, usize)>| {
            Some(std::array::from_fn(|index| if index < size { byte(index) } else { None }))
        };
        let whole_bytes = |count| {
            self.func
                .word_of(count)
                .map(|bits| bits as usize)
                .filter(|&bits| bits % 8 == 0 && bits < 8 * size)
        };
        match self.defs.inst(self.func, value) {
            Some(Inst::Unary { op: UnaryOp::ZeroExtend, arg, .. }) => Some(self.bytes(arg, steps_left)),
            Some(Inst::Unary { op: UnaryOp::AsInt, arg, .. })
                if self.func.scalar_of(arg).size() as usize > size =>
            {
                let bytes = self.bytes(arg, steps_left);
                each(&|index| bytes[index])
            }
            Some(Inst::Binary { op: op @ (BinaryOp::Shl | BinaryOp::UShr), lhs, rhs, .. })
                if let Some(bits) = whole_bytes(rhs) =>
            {
                let (bytes, by) =
                    (self.bytes(lhs, steps_left), bits as isize / if op == BinaryOp::Shl { -8 } else { 8 });
                each(&|index| *bytes.get(index.checked_add_signed(by)?)?)
            }
            Some(Inst::Binary { op: BinaryOp::BitAnd, lhs, rhs, .. })
                if let Some(mask) = self.func.word_of(rhs).map(i64::to_le_bytes)
                    && mask.iter().all(|byte| matches!(byte, 0 | 255)) =>
            {
                let bytes = self.bytes(lhs, steps_left);
                each(&|index| bytes[index].filter(|_| mask[index] != 0))
            }
            Some(Inst::Binary {
                op: BinaryOp::BitOr | BinaryOp::BitXor | BinaryOp::Add, lhs, rhs, ..
            }) => {
                let right =
                    Some(self.bytes(rhs, steps_left)).filter(|bytes| bytes[..size].contains(&None))?;
                let left = self.bytes(lhs, steps_left);
                let is_apart = (0..size).all(|index| left[index].is_none() || right[index].is_none());
                each(&|index| left[index].or(right[index])).filter(|_| is_apart)
            }
            _ => None,
        }
    }
}
