//! Lowers calls: those with arguments, those that take earlier `param` statements, and the
//! operators and statements that are written like calls.

use cfgopt_ir::{
    BinaryOp, Call, Inst, InstId, Operand, Operands, Pos, Question, Scalar, Stmt, Terminator, Type, UnaryOp,
    Var,
};

use smallvec::SmallVec;

use super::kept::doubt;
use super::lexer::Token;
use super::lower::Lowering;
use super::spellings::{Keyword, keyword};
use super::syntax::{Arguments, Binding, Callee, Expr, ExprId, List, Order, Statement, Tree};
use crate::Diagnostic;
use crate::flow::check_arity;
use crate::names::spelling::is_temporary;

/// Each later statement looks at every waiting argument.
const MAX_WAITING: usize = 1024;

/// The argument of a `param` statement.
pub(super) struct Pushed {
    value: Operand,
    /// The value before any copy was made of it.
    written: Operand,
    order: Order,
    pos: Pos,
    /// Whether it starts a function that is called, and so may name a parameter instead.
    may_be_formal: bool,
    /// Whether no label or jump has come since.
    is_in_block: bool,
}

impl Lowering<'_> {
    pub(super) fn param(&mut self, tree: &Tree, arg: ExprId, order: Order) {
        let func = &self.flow.func;
        let may_be_formal = self.pushed.is_empty()
            && matches!(tree[arg], Expr::Name(_))
            && func.var_count() == 0
            && !func.is_fragment()
            && func.name() != "main";
        // The block starts here, although the statement leaves nothing in it.
        self.flow.block(self.pos);
        let value = self.operand(tree, arg);
        if self.pushed.len() == MAX_WAITING {
            self.pushed.clear();
            self.flow.errors.push(Diagnostic::new(
                self.pos,
                format!("more than {MAX_WAITING} `param` statements are waiting for a call"),
            ));
        }
        self.pushed.push(Pushed {
            value,
            written: value,
            order,
            pos: self.pos,
            may_be_formal,
            is_in_block: true,
        });
    }

    /// The call that the last statement made, with its place.
    fn last_call(&mut self) -> Option<(InstId, Call)> {
        let block = self.flow.block(self.pos);
        let id = self.flow.func.inst_ids(block).next_back()?;
        if let Inst::Call(call) = self.flow.func[id].inst { Some((id, call)) } else { None }
    }

    pub(super) fn take_result(&mut self, dest: Binding) {
        let block = self.flow.block(self.pos);
        match self.last_call() {
            Some((id, call)) if call.dest.is_none() => {
                let dest = self.bound(dest);
                self.flow.func.replace(id, Inst::Call(call).with_dest(dest));
            }
            // Some ask every call for its result, even that of `print`.
            _ if let [.., Stmt { inst: Inst::Print { .. }, .. }] = self.flow.func.stmts(block) => {}
            _ => self
                .flow
                .errors
                .push(Diagnostic::new(self.pos, "no call comes just before this to give a result")),
        }
    }

    /// A `Formal` that is not at the start of its function.
    pub(super) fn late_formal(&mut self, name: Binding, order: Order) {
        let known = self.scope.find(&self.flow.func, self.line.text(name.name));
        let was_passed = known.is_some_and(|known| self.passed.contains(&known));
        let call = self.last_call().filter(|_| order == Order::Unknown);
        let message = match (call.map(|(_, call)| call.dest.is_some()), was_passed) {
            // It only clears the stack.
            (Some(true), true) => return,
            (Some(false), false) => return self.take_result(name),
            (Some(false), true) => "this could take the call's result, or only remove its argument",
            _ => "this takes a value that neither the function's header nor a call gives",
        };
        let help = "name parameters in the header, as in `func f(a, b)`, and take a result with `x = call f`";
        self.flow.errors.push(Diagnostic::new(self.pos, message).help(help));
    }

    /// An argument has the value that it had at its `param`, so it is copied if `statement` could
    /// change that.
    #[inline]
    pub(super) fn protect_pushed(&mut self, statement: &Statement) {
        match *statement {
            _ if self.pushed.is_empty() => {}
            Statement::Empty | Statement::Nop | Statement::Param(..) | Statement::Call { .. } => {}
            // The call before it has copied them.
            Statement::Formal(..) | Statement::TakeResult(_) => {}
            // A temporary is neither global nor reached through a pointer, so it has no other name.
            Statement::Assign(dest, _) if is_temporary(self.line.text(dest.name)) => {
                let dest = self.line.text(dest.name);
                self.copy_pushed(|name| name == dest);
            }
            Statement::Assign(..)
            | Statement::Store(..)
            | Statement::StoreBytes(..)
            | Statement::Builtin(..)
            | Statement::Print(_)
            | Statement::Read(_)
            | Statement::Declare => {
                self.copy_pushed(|_| true);
            }
            _ => self.save_pushed(),
        }
    }

    /// Copies every waiting argument, before control may come from or go elsewhere.
    #[inline]
    pub(super) fn save_pushed(&mut self) {
        if !self.pushed.is_empty() {
            self.copy_pushed(|_| true);
            for pushed in self.pushed.iter_mut().rev().take_while(|pushed| pushed.is_in_block) {
                pushed.is_in_block = false;
            }
        }
    }

    fn copy_pushed(&mut self, is_at_risk: impl Fn(&str) -> bool) {
        for pushed in &mut self.pushed {
            let name = pushed.value.var().map_or("", |var| self.flow.func.var_name(var));
            if !name.is_empty() && is_at_risk(name) {
                let dest = self.flow.func.new_temp(Type::INT);
                self.flow.push(
                    Inst::Copy { dest, src: std::mem::replace(&mut pushed.value, dest.into()) },
                    pushed.pos,
                );
            }
        }
    }

    pub(super) fn refuse_unused_params(&mut self) {
        if let Some(Pushed { pos, .. }) = self.pushed.first() {
            let error = Diagnostic::new(*pos, "no call takes this `param`");
            let help = "follow it with `call f, 1`; a function's own parameters go in its header, \
                        as in `func f(a, b)`";
            self.flow.errors.push(error.help(help));
        }
    }

    pub(super) fn call_statement(
        &mut self,
        tree: &Tree,
        dest: Option<Binding>,
        callee: Callee,
        args: &Arguments,
        unwind: Option<Token>,
    ) {
        match (self.built_in(callee, args).filter(|_| dest.is_none() && unwind.is_none()), args) {
            (Some(Keyword::Print), Arguments::Listed(list)) => return self.print(tree, list),
            (Some(Keyword::Print), &Arguments::Pushed(count)) => {
                let args = self.take_pushed("print", count, None);
                return self.push(Inst::Print { format: cfgopt_ir::Format::default(), args });
            }
            (Some(Keyword::Read | Keyword::Scan), Arguments::Listed(list))
                if tree.values(list).all(|place| tree[place].is_assignable())
                    && !tree.items(list).is_empty() =>
            {
                return self.read_into(tree, list);
            }
            _ => {}
        }
        let inst = if dest.is_some() && unwind.is_none() {
            self.call(tree, callee, args)
        } else {
            Inst::Call(self.real_call(tree, callee, args))
        };
        if !matches!(inst, Inst::Call(_)) {
            self.copy_pushed(|_| true);
        }
        let inst = dest.map_or(inst, |dest| inst.with_dest(self.assigned(dest)));
        match (inst, unwind.map(|handler| self.target(handler))) {
            (Inst::Call(call), handler @ Some(_)) => {
                self.flow.end_block_falling(Terminator::Invoke(call), self.pos, [None, handler])
            }
            _ => self.push(inst),
        }
    }

    /// The keyword that the callee is, unless the program has something of that name. The canonical
    /// `call f(…)` is always a call.
    fn built_in(&self, callee: Callee, args: &Arguments) -> Option<Keyword> {
        let ((Callee::Bare(name), _) | (Callee::Named(name), Arguments::Pushed(_))) = (callee, args) else {
            return None;
        };
        let name = self.line.text(name);
        keyword(name)
            .filter(|_| self.symbols.lookup(name).is_none() && !self.scope.knows(&self.flow.func, name))
    }

    /// The instruction for a call that has a value, still without its destination.
    pub(super) fn call(&mut self, tree: &Tree, callee: Callee, args: &Arguments) -> Inst {
        let dest = Var::from_u32(0);
        let only = |list: &List| Some(tree.values(list).next()?).filter(|_| tree.items(list).len() == 1);
        let (op, arg) = match (self.built_in(callee, args), args) {
            (Some(Keyword::Read), Arguments::Pushed(None | Some(0))) if self.pushed.is_empty() => {
                return Inst::Read { dest };
            }
            (Some(Keyword::Read), Arguments::Listed(list)) if tree.items(list).is_empty() => {
                return Inst::Read { dest };
            }
            (Some(word), Arguments::Listed(list)) if let Some(arg) = only(list) => match (word, &tree[arg]) {
                (Keyword::AddressOf, &Expr::Name(name)) => {
                    return Inst::AddressOf { dest, target: self.address(name) };
                }
                (Keyword::Unary(op), _) => (op, arg),
                (Keyword::Binary(BinaryOp::Sub), _) => (UnaryOp::Neg, arg),
                (Keyword::Type(Scalar::Float), _) => (UnaryOp::IntToFloat, arg),
                (Keyword::Type(Scalar::Int), _) => (UnaryOp::FloatToInt, arg),
                _ => return Inst::Call(self.real_call(tree, callee, args)),
            },
            _ => return Inst::Call(self.real_call(tree, callee, args)),
        };
        self.has_types = true;
        Inst::Unary { op, dest, arg: self.operand(tree, arg) }
    }

    fn real_call(&mut self, tree: &Tree, callee: Callee, args: &Arguments) -> Call {
        let values: SmallVec<[ExprId; 8]> =
            if let Arguments::Listed(list) = args { tree.values(list).collect() } else { Default::default() };
        let (operand, name) = match callee {
            Callee::Named(name) | Callee::Bare(name) => {
                (self.scope.callee(&mut self.flow.func, self.line.text(name)), Some(name))
            }
            Callee::Pointer(pointer) => {
                (self.held_operand(tree, pointer, values.iter().any(|&value| tree.makes_call(value))), None)
            }
        };
        let named = self.flow.func.symbol_of(operand).zip(name);
        let args = match *args {
            Arguments::Listed(ref list) => {
                let args = self.operands(tree, &values);
                match tree.items(list).iter().position(|item| item.value.is_none()) {
                    None => args,
                    fixed => {
                        let args = self.flow.func.operands(args).to_vec();
                        self.flow.func.new_arguments(&args, fixed)
                    }
                }
            }
            Arguments::Pushed(count) => {
                let arity = named
                    .and_then(|(symbol, _)| self.symbols[symbol].signature())
                    .filter(|own| !own.is_variadic)
                    .map(|own| own.params.len());
                let name = name.map_or("", |name| self.line.text(name));
                if count.is_none()
                    && named.is_some_and(|(symbol, _)| self.outline.without_names.contains(&symbol))
                {
                    self.refuse_possible_formal();
                }
                self.take_pushed(name, count, arity.filter(|&arity| arity > 0))
            }
        };
        if let Some((symbol, name)) = named {
            let checked =
                check_arity(self.symbols, symbol, self.flow.func.operands(args).len(), self.line.span(name));
            if checked.is_err() && self.outline.without_names.contains(&symbol) {
                self.open.push(doubt(Question::Parameters, self.line.text(name), self.line.span(name).pos));
            } else {
                self.flow.errors.extend(checked.err());
            }
        }
        // The callee may assign what the remaining arguments name, and so may the destination.
        self.copy_pushed(|_| true);
        Call { dest: None.into(), callee: operand, args }
    }

    /// For a call that is about to take all that wait, since nothing says how many it has.
    fn refuse_possible_formal(&mut self) {
        let Some(first) = self.pushed.first().filter(|first| first.may_be_formal) else { return };
        if first.order == Order::FirstToLast {
            let error =
                Diagnostic::new(first.pos, "this could name a parameter, or give the next call an argument");
            self.flow.errors.push(error.help("name parameters in the header, as in `func f(a, b)`"));
        }
    }

    /// The last `count` waiting arguments; failing a count, the callee's `arity`, or all of them.
    fn take_pushed(&mut self, callee: &str, count: Option<u32>, arity: Option<usize>) -> Operands {
        let waiting = self.pushed.len();
        let count = count.map(|count| count as usize).or(arity);
        let problem = match count {
            Some(count) if count > waiting => {
                Some(format!("this call takes {count} `param` statements, but {waiting} are waiting"))
            }
            None if self.pushed.iter().any(|pushed| !pushed.is_in_block) => Some(
                "a label or jump comes between this call and a `param`, so it must say how many it takes"
                    .to_owned(),
            ),
            _ => None,
        };
        let help = "write a `param` for each argument, first to last, and then `call f, COUNT`";
        self.flow.errors.extend(problem.map(|message| Diagnostic::new(self.pos, message).help(help)));
        let taken = self.pushed.split_off(waiting.saturating_sub(count.unwrap_or(waiting)));
        if taken.len() > 1 && taken.iter().any(|pushed| pushed.order == Order::Unknown) {
            self.open.push(doubt(Question::ArgumentOrder, callee, self.pos));
        }
        self.passed.clear();
        self.passed.extend(taken.iter().map(|pushed| pushed.written));
        let values: SmallVec<[Operand; 8]> = taken.iter().map(|pushed| pushed.value).collect();
        self.flow.func.new_operands(&values)
    }
}
