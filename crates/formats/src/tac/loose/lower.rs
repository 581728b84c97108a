//! Turns parsed statements into IR, flattening compound expressions from left to right.

use std::collections::BTreeSet;

use cfgopt_ir::{
    Address, Addressing, BinaryOp, Block, Condition, Const, Inst, Operand, Operands, Pos, Symbols,
    Terminator, Type, UnaryOp, Var,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::arrays::Grids;
use super::calls::Pushed;
use super::lexer::{Kind, Line, Skipped, Token};
use super::machine::doubts::Doubt;
use super::numbers::Numbering;
use super::outline::Outline;
use super::scope::Scope;
use super::syntax::{Binding, Cells, Declarator, Expr, ExprId, List, Statement, Tree};
use super::types::NamedTypes;
use crate::Diagnostic;
use crate::flow::Flow;
use crate::tac::common::interface::declare_array_size;
use crate::tac::common::literal;
use crate::tac::common::phis::Phi;
use crate::webs::{Annotated, Annotations};

pub(super) struct Lowering<'a> {
    pub(super) flow: Flow<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) outline: &'a Outline<'a>,
    pub(super) symbols: &'a Symbols,
    /// What the body leaves open.
    pub(super) open: Vec<cfgopt_ir::Doubt>,
    pub(super) grids: Grids<'a>,
    /// The arguments that the last call took from `param` statements.
    pub(super) passed: Vec<Operand>,
    pub(super) phis: Vec<Phi<'a>>,
    pub(super) numbering: Numbering<'a>,
    /// The arguments of `param` statements that no call has taken yet.
    pub(super) pushed: Vec<Pushed>,
    pub(super) annotations: Annotations,
    /// The undeclared arrays that a `var` line describes.
    pub(super) arrays: FxHashMap<cfgopt_ir::Text, Cells>,
    /// Whether the body has a value that is not an `int`, other than a literal that is only printed.
    pub(super) has_types: bool,
    /// The calls whose result has a suffix.
    pub(super) stated_calls: BTreeSet<Pos>,
    pub(super) named_types: NamedTypes,
    pub(super) doubts: Vec<Doubt<&'a str>>,
    /// The names that an expression reads and then holds on to across a call.
    pub(super) held: Vec<Var>,
    /// Those of them that a call could change, as an earlier reading of the body found.
    pub(super) exposed: FxHashSet<String>,
    /// The lists of `inputs` directives.
    pub(super) inputs: Vec<&'a str>,
    pub(super) skipped: Vec<Skipped<'a>>,
    pub(super) line: Line<'a>,
    /// Where the current statement starts.
    pub(super) pos: Pos,
}

impl<'a> Lowering<'a> {
    #[inline(always)]
    fn assignment(&mut self, tree: &Tree, dest: Binding, value: ExprId) {
        let inst = self.instruction(tree, value).with_dest(self.assigned(dest));
        self.push(inst);
    }

    pub(super) fn statement(&mut self, tree: &Tree, statement: &Statement) {
        self.protect_pushed(statement);
        match *statement {
            Statement::Empty => {}
            Statement::Nop => self.push(Inst::Nop),
            Statement::Declare => {
                for &declarator in &tree.declarators {
                    self.declarator(tree, declarator);
                }
            }
            Statement::Assign(dest, value) => self.assignment(tree, dest, value),
            Statement::Store(place, value) => {
                let (addressing, base, index) = self.place(tree, place, tree.makes_call(value));
                let value = self.operand(tree, value);
                self.push(Inst::Store { addressing, base, index, value });
            }
            Statement::StoreBytes(bytes, value) => self.store_bytes(tree, bytes, value),
            Statement::Builtin(op, ref args) => {
                let inst = self.builtin(tree, op, None, args);
                self.push(inst);
            }
            Statement::Unreachable => self.flow.end_block(Terminator::Unreachable, self.pos, &[Block::EXIT]),
            Statement::Phi(dest, ref operands) => self.phi(tree, dest, operands),
            Statement::Call { dest, callee, ref args, is_stated, unwind } => {
                if is_stated {
                    self.stated_calls.insert(self.pos);
                }
                self.call_statement(tree, dest, callee, args, unwind)
            }
            Statement::Param(ref args, order) => {
                for arg in tree.values(args) {
                    self.param(tree, arg, order);
                }
            }
            Statement::Formal(name, order) => self.late_formal(name, order),
            Statement::TakeResult(dest) => self.take_result(dest),
            Statement::BeginFunc => {
                let error =
                    Diagnostic::new(self.pos, "this starts a function, but no name comes just before it");
                self.flow.errors.push(error.help("write `func f(a, b)`"));
            }
            Statement::Print(ref args) => self.print(tree, args),
            Statement::Read(ref places) => self.read_into(tree, places),
            Statement::Free(pointer) => {
                let pointer = self.operand(tree, pointer);
                self.push(Inst::Free { pointer });
            }
            Statement::Goto(label) => {
                let target = self.target(label);
                self.flow.end_block(Terminator::Jump, self.pos, &[target]);
            }
            Statement::If { condition, when, target, otherwise } => {
                let branch = Terminator::Branch(self.condition(tree, condition));
                let (target, otherwise) =
                    (Some(self.target(target)), otherwise.map(|label| self.target(label)));
                self.flow.end_block_falling(
                    branch,
                    self.pos,
                    if when { [target, otherwise] } else { [otherwise, target] },
                );
            }
            Statement::Switch { value, ref cases, default } => self.switch(tree, value, cases, default),
            Statement::ComputedGoto(address, ref labels) => {
                let jump = Terminator::ComputedJump(self.operand(tree, address));
                let targets: Vec<Block> =
                    tree.items(labels).iter().map(|item| self.target(item.token)).collect();
                self.flow.end_block(jump, self.pos, &targets);
            }
            Statement::Return(value) => {
                let value = value.map(|value| self.operand(tree, value));
                self.flow.end_block(Terminator::Return(value), self.pos, &[Block::EXIT]);
            }
            Statement::Throw(value) => {
                let value = self.operand(tree, value);
                self.flow.end_block(Terminator::Throw(value), self.pos, &[Block::EXIT]);
            }
            Statement::EndFunc if self.flow.func.is_fragment() => {
                self.flow.errors.push(Diagnostic::new(self.pos, "this closes a function, but none is open"));
            }
            Statement::End | Statement::EndFunc if !self.flow.func.is_fragment() => {
                self.flow.run_off_the_end(self.pos)
            }
            Statement::Halt | Statement::End | Statement::EndFunc => {
                self.flow.end_block(Terminator::Halt, self.pos, &[Block::EXIT])
            }
        }
    }

    fn declarator(&mut self, tree: &Tree, declarator: Declarator) {
        let name = self.line.text(declarator.name);
        if declarator.array.is_none() {
            self.declare(declarator.binding());
            let dest = Binding { name: declarator.name, ty: None };
            if let Some(value) = declarator.value {
                self.assignment(tree, dest, value);
            }
            return;
        }
        if self.symbols.lookup(name).is_some() {
            let error =
                Diagnostic::new(self.line.span(declarator.name), format!("`{name}` is also a global name"));
            return self.flow.errors.push(error.help("rename the local array"));
        }
        let var = self.var(declarator.name);
        self.scope.note_indexed(var);
        self.scope.usage(var).is_declared = true;
        self.arrays.insert(self.flow.func.intern(name), declarator.cells);
        self.grids.shapes.extend(declarator.shape.map(|shape| (name, shape)));
        if let Some(Some(size)) = declarator.array {
            declare_array_size(&mut self.flow.func, name, size);
        }
        self.has_types = true;
    }

    pub(super) fn print(&mut self, tree: &Tree, args: &List) {
        let had_types = self.has_types;
        let (mut pieces, mut is_joined) = (Vec::new(), Vec::new());
        for arg in tree.values(args) {
            for (index, piece) in joined_pieces(tree, arg).into_iter().enumerate() {
                is_joined.push(index > 0);
                pieces.push(piece);
            }
        }
        let args = self.operands(tree, &pieces);
        let is_plain = pieces
            .iter()
            .all(|&piece| matches!(tree[piece], Expr::Name(_) | Expr::Literal(_) | Expr::Str(_)));
        self.has_types = had_types || self.has_types && !is_plain;
        let format = self.flow.func.format(&is_joined);
        self.push(Inst::Print { format, args });
    }

    pub(super) fn read_into(&mut self, tree: &Tree, places: &List) {
        for place in tree.values(places) {
            if let Expr::Name(name) = tree[place] {
                let dest = self.assigned(Binding { name, ty: None });
                self.push(Inst::Read { dest });
            } else {
                let (addressing, base, index) = self.place(tree, place, false);
                let value = self.temporary(Inst::Read { dest: Var::from_u32(0) });
                self.push(Inst::Store { addressing, base, index, value });
            }
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, inst: Inst) {
        self.flow.push(inst, self.pos);
    }

    #[inline]
    pub(super) fn target(&mut self, label: Token) -> Block {
        if label.kind == Kind::Number {
            return self.numbered_target(label);
        }
        self.flow.target(self.line.text(label), self.line.span(label))
    }

    #[inline(always)]
    fn name(&mut self, name: Token) -> Operand {
        self.scope.operand(&mut self.flow.func, self.line.source, name.range())
    }

    /// A name that has to be a variable.
    #[inline(always)]
    fn var(&mut self, name: Token) -> Var {
        self.name(name).var().unwrap_or_else(|| self.refuse_array(name))
    }

    #[cold]
    fn refuse_array(&mut self, name: Token) -> Var {
        let error = Diagnostic::new(
            self.line.span(name),
            format!("`{}` is an array and cannot be assigned", self.line.text(name)),
        );
        self.flow.errors.push(error.help("assign one of its cells, as in `a[0] = 1`"));
        self.scope.shadow(&mut self.flow.func, self.line.text(name))
    }

    /// A parameter, or a variable that is only declared.
    pub(super) fn declare(&mut self, binding: Binding) -> Var {
        let var = self.scope.shadow(&mut self.flow.func, self.line.text(binding.name));
        let usage = self.scope.usage(var);
        (usage.is_bound, usage.is_declared) = (true, true);
        self.annotate(binding, var, Annotated::Initial);
        var
    }

    /// The destination of the statement that is about to be added.
    #[inline(always)]
    pub(super) fn assigned(&mut self, binding: Binding) -> Var {
        let var = self.bound(binding);
        if binding.ty.is_some() {
            let block = self.flow.block(self.pos);
            self.annotate(binding, var, Annotated::Stmt(block, self.flow.func.stmts(block).len()));
        }
        var
    }

    #[inline(always)]
    pub(super) fn bound(&mut self, binding: Binding) -> Var {
        let var = self.var(binding.name);
        self.scope.usage(var).is_bound = true;
        var
    }

    pub(super) fn annotate(&mut self, binding: Binding, var: Var, at: Annotated) {
        if let Some(ty) = binding.ty {
            self.annotations.add(var, at, ty, self.line.span(binding.name));
            self.has_types = true;
        }
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, tree: &Tree, expr: ExprId) -> Operand {
        match tree[expr] {
            Expr::Name(name) => self.name(name),
            Expr::Literal(Const::Int(value)) => self.flow.func.int(value),
            _ => self.rare_operand(tree, expr),
        }
    }

    fn rare_operand(&mut self, tree: &Tree, expr: ExprId) -> Operand {
        let value = match tree[expr] {
            Expr::Literal(value) => value,
            Expr::Str(quoted) => {
                let text = literal::unescape(self.line.text(quoted)).expect("checked when parsed");
                Const::Str(self.flow.func.intern(&text))
            }
            // A temporary with an annotation is how inference knows a stated value.
            Expr::Stated(value, ty, colon) => {
                let inst = self.instruction(tree, value);
                let (dest, block) = (self.flow.func.new_temp(Type::INT), self.flow.block(self.pos));
                let at = Annotated::Stmt(block, self.flow.func.stmts(block).len());
                self.annotate(Binding { name: colon, ty: Some(ty) }, dest, at);
                self.push(inst.with_dest(dest));
                return dest.into();
            }
            _ => {
                let inst = self.instruction(tree, expr);
                return self.temporary(inst);
            }
        };
        self.has_types = true;
        self.flow.func.constant(value)
    }

    pub(super) fn temporary(&mut self, inst: Inst) -> Operand {
        let dest = self.flow.func.new_temp(Type::INT);
        self.push(inst.with_dest(dest));
        dest.into()
    }

    /// An operand that keeps the value that it has now, even if a call follows before it is used.
    #[inline(always)]
    pub(super) fn held_operand(&mut self, tree: &Tree, expr: ExprId, call_follows: bool) -> Operand {
        let src = self.operand(tree, expr);
        let Some(var) = src.var().filter(|_| call_follows) else { return src };
        self.held.push(var);
        if self.exposed.contains(self.flow.func.var_name(var)) {
            self.temporary(Inst::Copy { dest: var, src })
        } else {
            src
        }
    }

    #[inline(always)]
    fn pair(&mut self, tree: &Tree, first: ExprId, second: ExprId) -> (Operand, Operand) {
        (self.held_operand(tree, first, tree.makes_call(second)), self.operand(tree, second))
    }

    pub(super) fn operands(&mut self, tree: &Tree, values: &[ExprId]) -> Operands {
        let last_call = values.iter().rposition(|&value| tree.makes_call(value)).unwrap_or(0);
        let operand = |(index, &value)| self.held_operand(tree, value, index < last_call);
        let operands: SmallVec<[Operand; 8]> = values.iter().enumerate().map(operand).collect();
        self.flow.func.new_operands(&operands)
    }

    /// The last instruction of `expr`, still without its destination, after adding those that compute
    /// its operands.
    #[inline(always)]
    fn instruction(&mut self, tree: &Tree, expr: ExprId) -> Inst {
        let dest = Var::from_u32(0);
        match tree[expr] {
            Expr::Name(_) | Expr::Literal(_) | Expr::Str(_) | Expr::Stated(..) => {
                Inst::Copy { dest, src: self.operand(tree, expr) }
            }
            Expr::Binary(op, lhs, rhs) => {
                let (lhs, rhs) = self.pair(tree, lhs, rhs);
                Inst::Binary { op, dest, lhs, rhs }
            }
            Expr::Unary(op, arg) => {
                self.has_types |= !matches!(op, UnaryOp::Neg | UnaryOp::Not | UnaryOp::BitNot);
                Inst::Unary { op, dest, arg: self.operand(tree, arg) }
            }
            Expr::Deref(_) | Expr::Index(..) => {
                let (addressing, base, index) = self.place(tree, expr, false);
                Inst::Load { addressing, dest, base, index }
            }
            Expr::AddressOf(name) => Inst::AddressOf { dest, target: self.address(name) },
            Expr::LabelAddress(label) => Inst::AddressOf { dest, target: Address::Label(self.target(label)) },
            Expr::Alloc(cells) => Inst::Alloc { dest, cells: self.operand(tree, cells) },
            Expr::Call(callee, ref args) => self.call(tree, callee, args),
            Expr::Convert(op, ty, arg) => {
                let arg = self.operand(tree, arg);
                self.name_type(ty);
                Inst::Unary { op, dest, arg }
            }
            Expr::Load(bytes) => self.load_bytes(tree, bytes),
            Expr::Builtin(op, ty, ref args) => self.builtin(tree, op, ty, args),
        }
    }

    fn phi(&mut self, tree: &Tree, dest: Binding, operands: &List) {
        let var = self.bound(dest);
        let mut phi = match Phi::add(&mut self.flow, var, self.pos) {
            Ok(phi) => phi,
            Err(error) => return self.flow.errors.push(error),
        };
        self.annotate(dest, var, Annotated::Param(phi.block, phi.index));
        for (item, value) in tree.items(operands).iter().zip(tree.values(operands)) {
            phi.operands.push((
                self.line.text(item.token),
                self.line.span(item.token),
                self.operand(tree, value),
            ));
        }
        self.phis.push(phi);
    }

    pub(super) fn address(&mut self, name: Token) -> Address {
        let operand = self.name(name);
        let var = operand.var().inspect(|&var| self.scope.note_addressed(var)).map(Address::Var);
        var.or(self.flow.func.symbol_of(operand).map(Address::Symbol))
            .expect("a name is a variable or a symbol")
    }

    fn place(&mut self, tree: &Tree, place: ExprId, call_follows: bool) -> (Addressing, Operand, Operand) {
        match tree[place] {
            Expr::Index(base, index) => {
                let may_have_rows = matches!(tree[base], Expr::Index(..))
                    || !self.grids.shapes.is_empty()
                    || !self.outline.shapes.is_empty();
                let flattened = if may_have_rows { self.flattened(tree, place, call_follows) } else { None };
                let base = flattened.map_or(base, |(name, _)| name);
                if let Expr::Name(name) = tree[base]
                    && let Some(var) = self.name(name).var()
                {
                    self.scope.note_indexed(var);
                }
                let base = self.held_operand(tree, base, call_follows || tree.makes_call(index));
                let index =
                    flattened.map_or_else(|| self.held_operand(tree, index, call_follows), |(_, flat)| flat);
                (Addressing::Index, base, index)
            }
            Expr::Deref(pointer) => {
                (Addressing::Pointer, self.held_operand(tree, pointer, call_follows), Operand::ZERO)
            }
            _ => unreachable!("the grammar allows no other place"),
        }
    }

    #[inline]
    fn condition(&mut self, tree: &Tree, condition: ExprId) -> Condition {
        match tree[condition] {
            Expr::Binary(op, lhs, rhs) if op.is_comparison() => {
                let (lhs, rhs) = self.pair(tree, lhs, rhs);
                Condition::Compare(op, lhs, rhs)
            }
            _ => Condition::NonZero(self.operand(tree, condition)),
        }
    }

    fn switch(&mut self, tree: &Tree, value: ExprId, cases: &List, default: Token) {
        let value = self.operand(tree, value);
        let values = self.operands(tree, &tree.values(cases).collect::<Vec<_>>());
        let mut seen = FxHashSet::default();
        if let Some(repeat) = self.flow.func.operands(values).iter().position(|&case| !seen.insert(case)) {
            let case = self.flow.func.word_of(self.flow.func.operands(values)[repeat]).unwrap_or_default();
            let span = self.line.span(tree.items(cases)[repeat].token);
            self.flow.errors.push(Diagnostic::new(span, format!("the switch has two cases for {case}")));
        }
        let labels = tree.items(cases).iter().map(|item| item.token).chain([default]);
        let targets: Vec<Block> = labels.map(|label| self.target(label)).collect();
        self.flow.end_block(Terminator::Switch { value, cases: values }, self.pos, &targets);
    }
}

/// The parts of `a + " and " + b`, which `print` joins; just `expr` if it adds no string.
fn joined_pieces(tree: &Tree, expr: ExprId) -> SmallVec<[ExprId; 4]> {
    let is_text = |pieces: &[ExprId]| pieces.len() > 1 || matches!(tree[pieces[0]], Expr::Str(_));
    if let Expr::Binary(BinaryOp::Add, lhs, rhs) = tree[expr] {
        let (left, right) = (joined_pieces(tree, lhs), joined_pieces(tree, rhs));
        if is_text(&left) || is_text(&right) {
            return left.into_iter().chain(right).collect();
        }
    }
    smallvec::smallvec![expr]
}
