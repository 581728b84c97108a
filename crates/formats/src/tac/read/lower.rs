//! Turns parsed statements into IR, flattening compound expressions from left to right.

use cfgopt_ir::{
    Address, BinaryOp, Block, Condition, Const, Inst, Notation, Operand, Operands, Pos, Symbols, Terminator,
    Type, UnaryOp, Var,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::calls::Pushed;
use super::lexer::{Kind, Line, Token};
use super::literal;
use super::numbers::Numbering;
use super::phis::Phi;
use super::scope::Scope;
use super::syntax::{Binding, Cells, Declarator, Expr, ExprId, List, Statement, Tree};
use crate::Diagnostic;
use crate::flow::Flow;
use crate::webs::{Annotated, Annotations};

pub(super) struct Lowering<'a> {
    pub(super) flow: Flow<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) symbols: &'a Symbols,
    pub(super) phis: Vec<Phi<'a>>,
    pub(super) numbering: Numbering<'a>,
    /// The arguments of `param` statements that no call has taken yet.
    pub(super) pushed: Vec<Pushed>,
    pub(super) annotations: Annotations,
    /// The undeclared arrays that a `var` line describes.
    pub(super) arrays: FxHashMap<cfgopt_ir::Text, Cells>,
    /// Whether the body has a value that is not an `int`, other than a literal that is only printed.
    pub(super) has_types: bool,
    pub(super) line: Line<'a>,
    /// Where the current statement starts.
    pub(super) pos: Pos,
}

impl<'a> Lowering<'a> {
    /// Assignments are most of a file, so they are kept apart from the large match below.
    #[inline(always)]
    pub(super) fn statement(&mut self, tree: &Tree, statement: &Statement) {
        match *statement {
            Statement::Assign(dest, value) if self.pushed.is_empty() => self.assignment(tree, dest, value),
            _ => self.any_statement(tree, statement),
        }
    }

    #[inline(always)]
    fn assignment(&mut self, tree: &Tree, dest: Binding, value: ExprId) {
        let inst = self.instruction(
            tree,
            value,
            #[inline(always)]
            |lowering| lowering.assigned(dest),
        );
        self.push(inst);
    }

    #[inline(never)]
    fn any_statement(&mut self, tree: &Tree, statement: &Statement) {
        self.protect_pushed(statement);
        match *statement {
            Statement::Empty => {}
            Statement::Nop => self.push(Inst::Nop),
            Statement::Declare => {
                tree.declarators.iter().for_each(|&declarator| self.declarator(tree, declarator))
            }
            Statement::Assign(dest, value) => self.assignment(tree, dest, value),
            Statement::Store(place, value) => {
                let (notation, base, index) = self.place(tree, place);
                let value = self.operand(tree, value);
                self.push(Inst::Store { notation, base, index, value });
            }
            Statement::Phi(dest, ref operands) => self.phi(tree, dest, operands),
            Statement::Call { dest, callee, ref args, unwind } => {
                self.call_statement(tree, dest, callee, args, unwind)
            }
            Statement::Param(ref args) => tree.values(args).for_each(|arg| self.param(tree, arg)),
            Statement::Print(ref args) => self.print(tree, args),
            Statement::Read(ref places) => tree.values(places).for_each(|place| self.read_into(tree, place)),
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

    /// The size of a local array is left open, since its indexes may count bytes or elements.
    fn declarator(&mut self, tree: &Tree, declarator: Declarator) {
        let name = self.line.text(declarator.name);
        if declarator.array.is_none() {
            self.declare(declarator.binding());
            let dest = Binding { name: declarator.name, ty: None };
            return declarator.value.into_iter().for_each(|value| self.assignment(tree, dest, value));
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
        self.has_types = true;
    }

    pub(super) fn print(&mut self, tree: &Tree, args: &List) {
        let had_types = self.has_types;
        let (mut operands, mut is_plain) = (SmallVec::<[Operand; 8]>::new(), true);
        let mut is_joined = Vec::new();
        for arg in tree.values(args) {
            for (index, piece) in joined_pieces(tree, arg).into_iter().enumerate() {
                is_plain &= matches!(tree[piece], Expr::Name(_) | Expr::Literal(_) | Expr::Str(_));
                is_joined.push(index > 0);
                operands.push(self.operand(tree, piece));
            }
        }
        self.has_types = had_types || self.has_types && !is_plain;
        let args = self.flow.func.new_operands(&operands);
        let format = self.flow.func.format(&is_joined);
        self.push(Inst::Print { format, args });
    }

    pub(super) fn read_into(&mut self, tree: &Tree, place: ExprId) {
        if let Expr::Name(name) = tree[place] {
            let dest = self.assigned(Binding { name, ty: None });
            return self.push(Inst::Read { dest });
        }
        let ((notation, base, index), dest) = (self.place(tree, place), self.flow.func.new_temp(Type::INT));
        self.push(Inst::Read { dest });
        self.push(Inst::Store { notation, base, index, value: dest.into() });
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
        let usage = self.scope.usage(var);
        (usage.is_bound, usage.is_assigned) = (true, true);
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

    #[inline(never)]
    fn rare_operand(&mut self, tree: &Tree, expr: ExprId) -> Operand {
        let value = match tree[expr] {
            Expr::Literal(value) => value,
            Expr::Str(quoted) => Const::Str(
                self.flow
                    .func
                    .intern(&literal::unescape(self.line.text(quoted)).expect("checked when parsed")),
            ),
            _ => {
                let inst = self.instruction(tree, expr, |lowering| lowering.flow.func.new_temp(Type::INT));
                self.push(inst);
                return inst.dest().expect("an expression has a value").into();
            }
        };
        self.has_types = true;
        self.flow.func.constant(value)
    }

    pub(super) fn operands(&mut self, tree: &Tree, list: &List) -> Operands {
        let operands: SmallVec<[Operand; 8]> =
            tree.values(list).map(|value| self.operand(tree, value)).collect();
        self.flow.func.new_operands(&operands)
    }

    /// The last instruction of `expr`, after adding those that compute its operands.
    #[inline(always)]
    fn instruction(&mut self, tree: &Tree, expr: ExprId, dest: impl FnOnce(&mut Self) -> Var) -> Inst {
        match tree[expr] {
            Expr::Name(_) | Expr::Literal(_) | Expr::Str(_) => {
                Inst::Copy { src: self.operand(tree, expr), dest: dest(self) }
            }
            Expr::Binary(op, lhs, rhs) => Inst::Binary {
                op,
                lhs: self.operand(tree, lhs),
                rhs: self.operand(tree, rhs),
                dest: dest(self),
            },
            Expr::Unary(op, arg) => {
                self.has_types |= !matches!(op, UnaryOp::Neg | UnaryOp::Not | UnaryOp::BitNot);
                Inst::Unary { op, arg: self.operand(tree, arg), dest: dest(self) }
            }
            Expr::Deref(_) | Expr::Index(..) => {
                let (notation, base, index) = self.place(tree, expr);
                Inst::Load { notation, base, index, dest: dest(self) }
            }
            Expr::AddressOf(name) => Inst::AddressOf { target: self.address(name), dest: dest(self) },
            Expr::LabelAddress(label) => {
                Inst::AddressOf { target: Address::Label(self.target(label)), dest: dest(self) }
            }
            Expr::Alloc(cells) => Inst::Alloc { cells: self.operand(tree, cells), dest: dest(self) },
            Expr::Call(callee, ref args) => self.call(tree, callee, args).with_dest(dest(self)),
        }
    }

    pub(super) fn address(&mut self, name: Token) -> Address {
        let operand = self.name(name);
        let var = operand.var().inspect(|&var| self.scope.note_addressed(var)).map(Address::Var);
        var.or(self.flow.func.symbol_of(operand).map(Address::Symbol))
            .expect("a name is a variable or a symbol")
    }

    #[inline]
    fn place(&mut self, tree: &Tree, place: ExprId) -> (Notation, Operand, Operand) {
        match tree[place] {
            Expr::Index(base, index) => {
                let operand = self.operand(tree, base);
                if let (Expr::Name(_), Some(var)) = (&tree[base], operand.var()) {
                    self.scope.note_indexed(var);
                }
                (Notation::Index, operand, self.operand(tree, index))
            }
            Expr::Deref(pointer) => (Notation::Pointer, self.operand(tree, pointer), Operand::ZERO),
            _ => unreachable!("the grammar allows no other place"),
        }
    }

    #[inline]
    fn condition(&mut self, tree: &Tree, condition: ExprId) -> Condition {
        match tree[condition] {
            Expr::Binary(op, lhs, rhs) if op.is_comparison() => {
                Condition::Compare(op, self.operand(tree, lhs), self.operand(tree, rhs))
            }
            _ => Condition::NonZero(self.operand(tree, condition)),
        }
    }

    fn switch(&mut self, tree: &Tree, value: ExprId, cases: &List, default: Token) {
        let value = self.operand(tree, value);
        let values = self.operands(tree, cases);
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
