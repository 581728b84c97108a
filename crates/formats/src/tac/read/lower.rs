//! Turns parsed statements into IR, flattening compound expressions from left to right.

use cfgopt_ir::{
    Address, Block, Call, Condition, Const, Inst, Notation, Operand, Operands, Pos, Symbols, Terminator,
    Type, UnaryOp, Var,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::lexer::{Line, Token};
use super::literal;
use super::phis::Phi;
use super::scope::Scope;
use super::syntax::{Binding, Callee, Cells, Expr, ExprId, List, Statement, Tree};
use crate::Diagnostic;
use crate::flow::{Flow, check_arity};
use crate::webs::{Annotated, Annotations};

pub(super) struct Lowering<'a> {
    pub(super) flow: Flow<'a>,
    pub(super) scope: Scope<'a>,
    pub(super) symbols: &'a Symbols,
    pub(super) phis: Vec<Phi<'a>>,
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
            Statement::Assign(dest, value) => self.assignment(tree, dest, value),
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
        match *statement {
            Statement::Empty => {}
            Statement::Nop => self.push(Inst::Nop),
            Statement::Declare(binding) => _ = self.declare(binding),
            Statement::DeclareArray(name, cells) => {
                let var = self.var(name);
                self.scope.note_indexed(var);
                self.arrays.insert(self.flow.func.intern(self.line.text(name)), cells);
                self.has_types = true;
            }
            Statement::Assign(dest, value) => self.assignment(tree, dest, value),
            Statement::Store(place, value) => {
                let (notation, base, index) = self.place(tree, place);
                let value = self.operand(tree, value);
                self.push(Inst::Store { notation, base, index, value });
            }
            Statement::Phi(dest, ref operands) => self.phi(tree, dest, operands),
            Statement::Call { dest, callee, ref args, unwind } => {
                let call = self.call(tree, callee, args);
                let call = Call { dest: dest.map(|dest| self.assigned(dest)).into(), ..call };
                match unwind.map(|handler| self.target(handler)) {
                    None => self.push(Inst::Call(call)),
                    handler => {
                        self.flow.end_block_falling(Terminator::Invoke(call), self.pos, [None, handler])
                    }
                }
            }
            Statement::Print(ref args) => {
                let had_types = self.has_types;
                let is_plain = tree
                    .values(args)
                    .all(|arg| matches!(tree[arg], Expr::Name(_) | Expr::Literal(_) | Expr::Str(_)));
                let args = self.operands(tree, args);
                self.has_types = had_types || self.has_types && !is_plain;
                self.push(Inst::Print { args });
            }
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
            Statement::Halt => self.flow.end_block(Terminator::Halt, self.pos, &[Block::EXIT]),
        }
    }

    #[inline(always)]
    fn push(&mut self, inst: Inst) {
        self.flow.push(inst, self.pos);
    }

    #[inline]
    fn target(&mut self, label: Token) -> Block {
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
        self.scope.usage(var).is_bound = true;
        self.annotate(binding, var, Annotated::Initial);
        var
    }

    /// The destination of the statement that is about to be added.
    #[inline(always)]
    fn assigned(&mut self, binding: Binding) -> Var {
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

    fn operands(&mut self, tree: &Tree, list: &List) -> Operands {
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
            Expr::AddressOf(name) => {
                let operand = self.name(name);
                let target = operand.var().inspect(|&var| self.scope.note_addressed(var)).map(Address::Var);
                let target = target.or(self.flow.func.symbol_of(operand).map(Address::Symbol));
                Inst::AddressOf {
                    target: target.expect("a name is a variable or a symbol"),
                    dest: dest(self),
                }
            }
            Expr::LabelAddress(label) => {
                Inst::AddressOf { target: Address::Label(self.target(label)), dest: dest(self) }
            }
            Expr::Alloc(cells) => Inst::Alloc { cells: self.operand(tree, cells), dest: dest(self) },
            Expr::Call(callee, ref args) => Inst::Call(self.call(tree, callee, args)).with_dest(dest(self)),
        }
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

    fn call(&mut self, tree: &Tree, callee: Callee, args: &List) -> Call {
        let callee = match callee {
            Callee::Named(name) => {
                let callee = self.scope.callee(&mut self.flow.func, self.line.text(name));
                if let Some(symbol) = self.flow.func.symbol_of(callee) {
                    let checked =
                        check_arity(self.symbols, symbol, tree.items(args).len(), self.line.span(name));
                    self.flow.errors.extend(checked.err());
                }
                callee
            }
            Callee::Pointer(pointer) => self.operand(tree, pointer),
        };
        Call { dest: None.into(), callee, args: self.operands(tree, args) }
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
