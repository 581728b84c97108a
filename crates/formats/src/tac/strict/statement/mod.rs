//! The grammar of lines. Each instruction gets the types that its text gives, without any conversion.

mod calls;
mod jumps;
mod machine;

use cfgopt_ir::{
    Address, Addressing, BinaryOp, Block, Const, Declaration, Inst, Literal, Operand, Pos, Raw, Scalar,
    Storage, Symbols, Terminator, Type, UnaryOp, Var,
};
use smallvec::SmallVec;

use super::cursor::Cursor;
use super::scope::{Scope, Word};
use crate::flow::Flow;
use crate::tac::common::directives::INPUTS;
use crate::tac::common::interface::declare_array_size;
use crate::tac::common::phis::Phi;
use crate::tac::common::typing::{as_written, named_type};
use crate::tac::common::verbatim::Verbatim;

/// A phi whose operands are read last, since they may be assigned anywhere.
pub(super) struct OpenPhi<'a> {
    pub(super) phi: Phi<'a>,
    pub(super) operands: Cursor<'a>,
    pub(super) ty: Option<Type>,
}

pub(super) struct Reader<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) cursor: Cursor<'a>,
    /// Where the current statement starts.
    pub(super) pos: Pos,
    pub(super) flow: Flow<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) phis: Vec<OpenPhi<'a>>,
    pub(super) inputs: Option<&'a str>,
    /// Whether anything that was read can be wrong although every variable is an `int`.
    pub(super) needs_verifying: bool,
    /// Whether an indirect call states no types.
    pub(super) has_unstated_call: bool,
    /// The type that the right side in hand names, as a cast does.
    pub(super) named_type: Option<Type>,
    pub(super) verbatim: Verbatim<'a>,
}

/// The left side of an assignment.
struct Dest<'a> {
    name: Word<'a>,
    annotation: Option<Type>,
}

/// Stands for the destination until the right side has given it a type.
fn no_dest() -> Var {
    Var::from_u32(0)
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn word(&mut self) -> Option<Word<'a>> {
        self.cursor.word().map(|range| Word { source: self.cursor.text, range })
    }

    #[inline(always)]
    pub(super) fn line(&mut self) -> Option<()> {
        self.pos = self.cursor.pos();
        match self.word() {
            Some(name) if self.cursor.eat(" = ") => self.assignment(&Dest { name, annotation: None })?,
            Some(label) if self.cursor.rest().starts_with(b":") && !self.cursor.is_before_type() => {
                self.flow.define_label(label.text(), self.pos.into(), self.pos);
                self.cursor.expect(":")?;
                // A statement may follow on the line, but a comment may not.
                self.cursor.skip_blanks();
                return (!self.cursor.rest().starts_with(b"#")).then_some(());
            }
            Some(word) => self.other_statement(word)?,
            None => self.store_or_comment()?,
        }
        self.cursor.end_line()
    }

    /// Adds the statement that the line is. Only the commonest forms come this way.
    #[inline(always)]
    fn push_line(&mut self, inst: Inst) {
        self.flow.push(inst, self.pos);
        if let Some(bytes) = self.cursor.usual_line(self.pos) {
            self.verbatim.add(self.pos.line, bytes);
        }
    }

    fn store_or_comment(&mut self) -> Option<()> {
        if self.cursor.eat("#") {
            if let Some(list) = self.cursor.rest_of_line().strip_prefix(INPUTS) {
                return self.inputs.replace(list).is_none().then_some(());
            }
            return Some(());
        }
        if self.cursor.eat("*") {
            let base = self.operand()?;
            return self.store(Addressing::Pointer, base, Operand::ZERO);
        }
        let (base, index) = (self.literal()?, self.index()?);
        self.store(Addressing::Index, base, index)
    }

    #[inline(never)]
    fn other_statement(&mut self, word: Word<'a>) -> Option<()> {
        if let Some(annotation) = self.cursor.stated_type()? {
            // `x: i32 = 1` could also be a label, and a variable named `i32`.
            if self.cursor.text[..self.cursor.offset()].ends_with(|c: char| c.is_ascii_digit()) {
                return None;
            }
            self.cursor.expect(" = ")?;
            self.needs_verifying = true;
            return self.assignment(&Dest { name: word, annotation: Some(annotation) });
        }
        if self.cursor.rest().starts_with(b"[") {
            let (base, index) = (self.scope.indexed(&mut self.flow.func, &word)?, self.index()?);
            return self.store(Addressing::Index, base, index);
        }
        let has_operand =
            !matches!(self.cursor.rest(), [b' ', b' ' | b'\r' | b'\n', ..]) && self.cursor.eat(" ");
        match (word.bytes(), has_operand) {
            (b"goto", true) if self.cursor.eat("*") => self.computed_goto()?,
            (b"goto", true) => {
                let target = self.label()?;
                self.flow.end_block(Terminator::Jump, self.pos, &[target]);
            }
            (b"if", true) => self.branch(true)?,
            (b"ifFalse", true) => self.branch(false)?,
            (b"switch", true) => self.switch()?,
            (b"call", true) => self.call(None)?,
            (b"return", true) => {
                let value = self.returned()?;
                self.leave(Terminator::Return(Some(value)));
            }
            (b"return", false) => self.leave(Terminator::Return(None)),
            (b"throw", true) => {
                let value = self.sent(Type::INT)?;
                self.leave(Terminator::Throw(value));
            }
            (b"halt", false) => self.leave(Terminator::Halt),
            (b"print", _) => self.print(has_operand)?,
            (b"free", true) => {
                let pointer = self.operand()?;
                self.flow.push(Inst::Free { pointer }, self.pos);
            }
            (b"nop", false) => self.flow.push(Inst::Nop, self.pos),
            (b"var", true) => self.declaration()?,
            (b"unreachable", false) => self.leave(Terminator::Unreachable),
            (b"fence", false) | (_, true) => self.machine_statement(word.text())?,
            _ => return None,
        }
        Some(())
    }

    fn declaration(&mut self) -> Option<()> {
        let (name, is_array) = (self.cursor.name()?, self.cursor.eat("["));
        if is_array && !self.cursor.eat("]") {
            let size = u64::try_from(self.cursor.integer()?).ok().filter(|_| self.cursor.eat("]"));
            declare_array_size(
                &mut self.flow.func,
                name,
                size.filter(|&size| size <= Declaration::MAX_ARRAY_CELLS)?,
            );
        }
        let ty = self.cursor.stated_type()?.unwrap_or_default();
        if is_array {
            self.scope.declare_array(&mut self.flow.func, name, ty)
        } else {
            self.scope.declare(&mut self.flow.func, name, ty).map(drop)
        }
    }

    #[inline(always)]
    pub(super) fn operand(&mut self) -> Option<Operand> {
        match self.cursor.rest().first()? {
            b'-' | b'0'..=b'9' | b'"' | b'\'' => self.literal(),
            _ => {
                let name = self.word()?;
                self.scope.read(&mut self.flow.func, &name)
            }
        }
    }

    fn literal(&mut self) -> Option<Operand> {
        let func = &mut self.flow.func;
        if let Some(value) = self.cursor.short_integer() {
            return Some(func.int(value));
        }
        let constant = match self.cursor.literal()? {
            Literal::Str(text) => Const::Str(func.intern(&text)),
            other => Const::from_word(other.word().ok()?, other.ty())?,
        };
        self.scope.note_type(constant.ty());
        Some(func.constant(constant))
    }

    /// The type that `operand` has on its way to a place of type `place`: the one that its suffix
    /// states, which it needs if its own is not the place's.
    #[inline]
    fn suffix(&mut self, operand: Operand, place: Type) -> Option<Type> {
        let own = self.scope.typing.value(&self.flow.func, operand);
        match self.cursor.stated_type()? {
            Some(stated) => (stated.representation() == own.representation()).then_some(stated),
            None => (own == place).then_some(own),
        }
    }

    /// An operand that is stored or thrown.
    fn sent(&mut self, place: Type) -> Option<Operand> {
        self.operand().filter(|&operand| self.suffix(operand, place).is_some())
    }

    /// An operand for a parameter, which takes nothing but its own type.
    fn argument(&mut self, place: Type) -> Option<Operand> {
        let operand = self.operand().map(|operand| self.fitted(operand, place));
        operand.filter(|&operand| self.suffix(operand, place) == Some(place))
    }

    /// An operand, or one operation on `int`s.
    fn returned(&mut self) -> Option<Operand> {
        let (value, result) = (self.operand()?, self.symbols.result_of(&self.flow.func));
        let Some(op) = self.cursor.operator() else {
            let value = self.fitted(value, result.unwrap_or_default());
            return result.is_none_or(|result| self.suffix(value, result) == Some(result)).then_some(value);
        };
        let (inst, dest) = (self.binary(op, value)?, self.flow.func.new_temp(Type::INT));
        self.flow.push(inst.with_dest(dest), self.pos);
        (self.scope.typing.has_only_ints && result.unwrap_or_default() == Type::INT).then_some(dest.into())
    }

    fn index(&mut self) -> Option<Operand> {
        self.cursor.expect("[")?;
        self.operand().filter(|_| self.cursor.eat("]"))
    }

    #[inline]
    fn label(&mut self) -> Option<Block> {
        let label = self.cursor.name()?;
        Some(self.flow.target(label, self.pos.into()))
    }

    fn store(&mut self, addressing: Addressing, base: Operand, index: Operand) -> Option<()> {
        self.cursor.expect(" = ")?;
        let value = self.sent(self.scope.typing.cells(&self.flow.func, base).unwrap_or_default())?;
        self.push_line(Inst::Store { addressing, base, index, value });
        Some(())
    }

    /// What follows the `=`. A word is a keyword only where no operator, index or line end follows it.
    #[inline(always)]
    fn assignment(&mut self, dest: &Dest<'a>) -> Option<()> {
        let word = match self.cursor.rest().first()? {
            b'*' | b'-' | b'0'..=b'9' => None,
            _ => self.word(),
        };
        let inst = match word {
            None => self.prefixed()?,
            Some(name)
                if self.cursor.rest().starts_with(b"\n") && !matches!(name.bytes(), b"read" | b"catch") =>
            {
                Inst::Copy { dest: no_dest(), src: self.scope.read(&mut self.flow.func, &name)? }
            }
            Some(name) if let Some(op) = self.cursor.operator() => {
                let lhs = self.scope.read(&mut self.flow.func, &name)?;
                self.binary(op, lhs)?
            }
            Some(word) if word.bytes() == b"call" && self.eat_blank_before_operand() => {
                return self.call(Some(dest));
            }
            Some(word) if word.bytes() == b"phi" && self.cursor.eat("(") => return self.phi(dest),
            Some(word) => self.worded(&word)?,
        };
        let mut ty =
            self.named_type.take().unwrap_or_else(|| self.scope.typing.natural(&self.flow.func, inst));
        if self.cursor.rest().starts_with(b":") || dest.annotation.is_some() {
            ty = self.stated(inst, dest, ty)?;
        }
        let inst = inst.with_dest(self.scope.assigned(&mut self.flow.func, &dest.name, ty)?);
        self.push_line(as_written(&self.flow.func, inst));
        Some(())
    }

    /// The type that a suffix or an annotation gives to the result of `inst`.
    #[inline(never)]
    fn stated(&mut self, inst: Inst, dest: &Dest<'a>, natural: Type) -> Option<Type> {
        let ty = match self.cursor.stated_type()? {
            Some(_) if inst.states_type() => return None,
            Some(suffix) => matches!(inst, Inst::Load { .. } | Inst::Catch { .. }).then_some(suffix)?,
            None if inst.states_type() => {
                return dest.annotation.filter(|&ty| named_type(inst, ty) == natural);
            }
            None if self.scope.typing.receives(&self.flow.func, inst) => natural,
            None => return dest.annotation,
        };
        dest.annotation.is_none_or(|annotation| annotation == ty).then_some(ty)
    }

    fn eat_blank_before_operand(&mut self) -> bool {
        matches!(self.cursor.rest(), [b' ', next, ..] if !next.is_ascii_whitespace()) && self.cursor.eat(" ")
    }

    /// A right side that starts with `word`, and is no operation on two operands.
    #[inline(never)]
    fn worded(&mut self, word: &Word<'a>) -> Option<Inst> {
        let dest = no_dest();
        self.cursor.is_unusual |= !self.cursor.rest().starts_with(b"[");
        Some(match word.bytes() {
            _ if self.cursor.rest().starts_with(b"[") => {
                let (base, index) = (self.scope.indexed(&mut self.flow.func, word)?, self.index()?);
                Inst::Load { addressing: Addressing::Index, dest, base, index }
            }
            b"read" => Inst::Read { dest },
            b"catch" => {
                self.needs_verifying = true;
                Inst::Catch { dest }
            }
            b"alloc" if self.eat_blank_before_operand() => Inst::Alloc { dest, cells: self.operand()? },
            b"bitcast" if self.eat_blank_before_operand() => self.unary(UnaryOp::Bitcast)?,
            _ if self.eat_blank_before_operand() => self.machine_value(word.text())?,
            _ => Inst::Copy { dest, src: self.scope.read(&mut self.flow.func, word)? },
        })
    }

    /// A right side that starts with no word.
    #[inline(never)]
    fn prefixed(&mut self) -> Option<Inst> {
        let dest = no_dest();
        if self.cursor.eat("*") {
            return Some(Inst::Load {
                addressing: Addressing::Pointer,
                dest,
                base: self.operand()?,
                index: Operand::ZERO,
            });
        }
        if let [b'0'..=b'9' | b'"' | b'\'', ..] | [b'-', b'0'..=b'9', ..] = self.cursor.rest() {
            let first = self.literal()?;
            return match self.cursor.operator() {
                Some(op) => self.binary(op, first),
                None if self.cursor.rest().starts_with(b"[") => Some(Inst::Load {
                    addressing: Addressing::Index,
                    dest,
                    base: first,
                    index: self.index()?,
                }),
                None => Some(Inst::Copy { dest, src: first }),
            };
        }
        self.cursor.is_unusual = true;
        if self.cursor.eat("&&") {
            return Some(Inst::AddressOf { dest, target: Address::Label(self.label()?) });
        }
        if self.cursor.eat("&") {
            return Some(Inst::AddressOf { dest, target: self.address()? });
        }
        if self.cursor.eat("(") {
            return self.cast();
        }
        let prefixes =
            [("- ", UnaryOp::Neg), ("!", UnaryOp::Not), ("~", UnaryOp::BitNot), ("-", UnaryOp::Neg)];
        if self.cursor.rest().starts_with(b"--") {
            return None;
        }
        let (_, op) = prefixes.into_iter().find(|(prefix, _)| self.cursor.eat(prefix))?;
        self.unary(op)
    }

    fn unary(&mut self, op: UnaryOp) -> Option<Inst> {
        let arg = self.operand()?;
        let op = match (op, self.flow.func.scalar_of(arg)) {
            (UnaryOp::Bitcast, Scalar::Str) => UnaryOp::AsInt,
            (_, from) => op.for_operand(from),
        };
        Some(Inst::Unary { op, dest: no_dest(), arg })
    }

    #[inline(always)]
    fn binary(&mut self, op: BinaryOp, lhs: Operand) -> Option<Inst> {
        self.operation(op, lhs).map(|(op, lhs, rhs)| Inst::Binary { op, dest: no_dest(), lhs, rhs })
    }

    /// Reads the right operand, and fits the operator and any literal to the types.
    #[inline(always)]
    fn operation(&mut self, op: BinaryOp, lhs: Operand) -> Option<(BinaryOp, Operand, Operand)> {
        let rhs = self.operand()?;
        if self.scope.typing.has_only_ints {
            return Some((op, lhs, rhs));
        }
        let [left, right] = [lhs, rhs].map(|operand| self.flow.func.type_of(operand));
        Some(match op {
            _ if left.representation().is_float() => (op.for_floats()?, lhs, rhs),
            _ if op.shifts() || matches!(op, BinaryOp::And | BinaryOp::Or) => (op, lhs, rhs),
            _ => (op, self.fitted(lhs, right), self.fitted(rhs, left)),
        })
    }

    fn address(&mut self) -> Option<Address> {
        let operand = self.operand()?;
        let func = &mut self.flow.func;
        let Some(var) = operand.var() else { return func.symbol_of(operand).map(Address::Symbol) };
        if func.is_register(var) {
            // In a fragment the address of an undeclared name may be that of an array.
            if func.is_fragment() && !self.scope.declared.contains(&var) {
                return None;
            }
            Raw(func).set_storage(var, Storage::Addressed);
        }
        Some(Address::Var(var))
    }

    /// `a + b` joins only if one of the two is a string, and so does every `+` after it.
    fn print(&mut self, mut has_more: bool) -> Option<()> {
        let (mut args, mut is_joined) = (SmallVec::<[Operand; 8]>::new(), SmallVec::<[bool; 8]>::new());
        while has_more {
            let first = args.len();
            while args.len() == first || self.cursor.eat(" + ") {
                is_joined.push(args.len() > first);
                args.push(self.operand()?);
            }
            let is_text = |operand| matches!(self.flow.func.const_of(operand), Some(Const::Str(_)));
            if matches!(args[first..], [a, b, ..] if !is_text(a) && !is_text(b)) {
                return None;
            }
            has_more = self.cursor.eat(", ");
        }
        let (args, format) = (self.flow.func.new_operands(&args), self.flow.func.format(&is_joined));
        self.flow.push(Inst::Print { format, args }, self.pos);
        Some(())
    }

    fn phi(&mut self, dest: &Dest<'a>) -> Option<()> {
        let operands = self.cursor;
        let suffix = self.cursor.rest_of_line().rsplit_once("): ").and_then(|(_, ty)| {
            let mut cursor = Cursor::new(ty);
            cursor.type_name().filter(|_| cursor.rest().is_empty())
        });
        let ty = dest.annotation.or(suffix);
        let var = self.scope.assigned(&mut self.flow.func, &dest.name, ty.unwrap_or_default())?;
        let phi = Phi::add(&mut self.flow, var, self.pos).ok()?;
        self.phis.push(OpenPhi { phi, operands, ty });
        self.needs_verifying = true;
        Some(())
    }
}
