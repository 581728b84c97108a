//! Sparse conditional constant propagation (Wegman and Zadeck, 1991).
//!
//! It assumes that a value is constant and an edge never taken until it sees otherwise, so it finds
//! constants that hold around loops and behind folded branches. Needs SSA. Linear: a use is recorded
//! only while its value is still a constant, and a value changes at most twice.

use cfgopt_ir::{Block, Edge, Function, Inst, InstId, Operand, Raw, Set, Symbols, Table, Unassigned, Var};
use cfgopt_target::Description;
use smallvec::SmallVec;

use crate::support::{Substitution, edge_taken, evaluate, remove_unreachable, tell_decided};
use crate::{Context, Needs, Pass, Wording};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("sccp", "Propagate constants, and fold the branches that they decide", run)
        .needs(Needs::Ssa)
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let mut solver = Solver::new(func, context.target);
    solver.solve();
    let Solver { values, taken, reached, .. } = solver;

    let mut substitution = Substitution::default();
    for (var, &value) in values.iter() {
        if let Value::Const(constant) = value {
            context.changed(func, var, "constants found", |say| match say.assignment(var) {
                Some(inst @ Inst::Copy { src, .. }) if src == constant => {
                    format!("propagated {} to its uses: it is a constant", say.code(inst))
                }
                Some(inst) => {
                    let (code, value) = (say.code(inst), say.value(constant));
                    let reason = since(say, &values, |note| func.each_operand(&inst, note));
                    format!("replaced the result of {code} by {value}: {reason}")
                }
                None if say.is_phi(var) => {
                    format!(
                        "replaced {} by {}: every way in that is taken brings that",
                        say.definition(var),
                        say.value(constant)
                    )
                }
                None => {
                    format!("replaced {} by {}: nothing has assigned it", say.value(var), say.value(constant))
                }
            });
            substitution.replace(var, constant);
        }
    }

    for block in reached.iter() {
        let succs = func.succs(block);
        if succs.iter().any(|&edge| !taken.contains(edge))
            && let Some(&only) = succs.iter().find(|&&edge| taken.contains(edge))
        {
            tell_decided(func, only, "branches folded", context, |say| {
                since(say, &values, |note| func.each_terminator_operand(block, note))
            });
            func.keep_only(only);
        }
        Raw(func).mark_executable(block);
    }

    remove_unreachable(func, context);
    substitution.apply(func);
}

/// What is known of the operands that `each_operand` visits.
fn since(
    say: &Wording<'_>,
    values: &Table<Var, Value>,
    each_operand: impl FnOnce(&mut dyn FnMut(Operand)),
) -> String {
    let mut facts = Vec::new();
    each_operand(&mut |operand| {
        if let Some(Value::Const(constant)) = operand.var().map(|var| values[var]) {
            facts.push(format!("{} is {}", say.value(operand), say.value(constant)));
        }
    });
    facts.dedup();
    if facts.is_empty() { "its operands are constants".to_owned() } else { facts.join(" and ") }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    /// No definition of it has been reached. If it is read all the same, it has none.
    Unassigned,
    /// A phi that no value has reached yet.
    Unseen,
    Const(Operand),
    Varies,
}

#[derive(Clone, Copy)]
enum Work {
    Block(Block),
    Inst(InstId),
    Terminator(Block),
    Arg(Edge, u32),
}

struct Solver<'a> {
    func: &'a mut Function,
    target: &'a Description,
    values: Table<Var, Value>,
    reached: Set<Block>,
    taken: Set<Edge>,
    pending: Vec<Work>,
    /// For each variable, the first of a list in `watchers` of what to redo when it changes.
    first_watcher: Table<Var, u32>,
    watchers: Vec<(Work, u32)>,
}

const NO_WATCHER: u32 = u32::MAX;

impl<'a> Solver<'a> {
    fn new(func: &'a mut Function, target: &'a Description) -> Self {
        let mut values = func.var_table(Value::Unassigned);
        for &var in func.params().iter().chain(func.outputs()) {
            values[var] = Value::Varies;
        }
        let (reached, taken, first_watcher) =
            (func.block_set(), Set::new(func.edge_capacity()), func.var_table(NO_WATCHER));
        Self {
            func,
            target,
            values,
            reached,
            taken,
            pending: Vec::new(),
            first_watcher,
            watchers: Vec::new(),
        }
    }

    fn solve(&mut self) {
        self.reached.insert(Block::ENTRY);
        self.pending.push(Work::Block(Block::ENTRY));
        while let Some(work) = self.pending.pop() {
            match work {
                Work::Block(block) => self.block(block),
                Work::Inst(id) => self.inst(id),
                Work::Terminator(block) => self.terminator(block),
                Work::Arg(edge, index) => self.arg(edge, index),
            }
        }
    }

    fn block(&mut self, block: Block) {
        for &param in self.func.block_params(block) {
            if self.values[param] == Value::Unassigned {
                self.values[param] = Value::Unseen;
            }
        }
        let mut unassigned = SmallVec::<[Var; 4]>::new();
        for id in self.func.inst_ids(block) {
            let (inst, mut varies) = (self.func[id].inst, false);
            self.func.each_operand(&inst, |operand| match operand.var() {
                Some(var) if self.values[var] == Value::Varies => varies = true,
                Some(var) if self.values[var] == Value::Unassigned => unassigned.push(var),
                _ => {}
            });
            self.give_first_values(&mut unassigned);
            // Nothing can be watching a result before its first visit. Only a `select` can ignore an operand.
            if !varies || matches!(inst, Inst::Builtin { .. }) {
                self.inst(id);
            } else if let Some(dest) = inst.dest() {
                self.values[dest] = Value::Varies;
            }
        }
        if let Some(dest) = self.func.terminator(block).dest() {
            self.values[dest] = Value::Varies;
        }
        self.func.each_end_operand(block, |operand| {
            unassigned.extend(operand.var().filter(|&var| self.values[var] == Value::Unassigned));
        });
        self.give_first_values(&mut unassigned);
        self.terminator(block);
    }

    #[inline]
    fn give_first_values(&mut self, unassigned: &mut SmallVec<[Var; 4]>) {
        while let Some(var) = unassigned.pop() {
            let zero = self.target.literal(self.func, 0, self.func[var].ty);
            let zero = zero.filter(|_| self.func.unassigned() == Unassigned::Zero);
            self.values[var] = zero.map_or(Value::Varies, Value::Const);
        }
    }

    #[inline]
    fn value(&self, operand: Operand) -> Value {
        operand.var().map_or(Value::Const(operand), |var| self.values[var])
    }

    #[inline]
    fn word(&self, operand: Operand) -> Option<i64> {
        if let Value::Const(constant) = self.value(operand) { self.func.word_of(constant) } else { None }
    }

    fn watch(&mut self, operand: Operand, work: Work) {
        if let Some(var) = operand.var().filter(|&var| self.values[var] != Value::Varies) {
            let next = std::mem::replace(&mut self.first_watcher[var], self.watchers.len() as u32);
            self.watchers.push((work, next));
        }
    }

    /// Adds `value` to those that `var` can have.
    #[inline]
    fn admit(&mut self, var: Var, value: Value) {
        let joined = match (self.values[var], value) {
            (old, new) if old == new || new == Value::Unseen || old == Value::Varies => return,
            (Value::Unassigned | Value::Unseen, Value::Const(constant))
                if self.target.may_stand_for(self.func, constant, var) =>
            {
                value
            }
            _ => Value::Varies,
        };
        self.values[var] = joined;
        let mut next = std::mem::replace(&mut self.first_watcher[var], NO_WATCHER);
        while let Some(&(work, later)) = self.watchers.get(next as usize) {
            self.pending.push(work);
            next = later;
        }
    }

    #[inline]
    fn inst(&mut self, id: InstId) {
        let inst = self.func[id].inst;
        let Some(dest) = inst.dest() else { return };
        let constant = match inst {
            Inst::Copy { src, .. } if let Value::Const(constant) = self.value(src) => {
                Some(constant).filter(|&c| !self.func.is_undefined(c))
            }
            _ => evaluate(self.func, inst, self.target, |operand| self.word(operand))
                .and_then(|word| self.target.literal(self.func, word, self.func[dest].ty)),
        };
        if constant.is_some() {
            let mut operands = SmallVec::<[Operand; 2]>::new();
            self.func.each_operand(&inst, |operand| operands.push(operand));
            operands.dedup();
            for operand in operands {
                self.watch(operand, Work::Inst(id));
            }
        }
        self.admit(dest, constant.map_or(Value::Varies, Value::Const));
    }

    fn terminator(&mut self, block: Block) {
        if let Some(edge) = edge_taken(self.func, block, |operand| self.word(operand)) {
            let mut operands = SmallVec::<[Operand; 2]>::new();
            self.func.each_terminator_operand(block, |operand| operands.push(operand));
            for operand in operands {
                self.watch(operand, Work::Terminator(block));
            }
            return self.take(edge);
        }
        for slot in (0..self.func.succs(block).len()).rev() {
            self.take(self.func.succs(block)[slot]);
        }
    }

    #[inline]
    fn take(&mut self, edge: Edge) {
        if !self.taken.insert(edge) {
            return;
        }
        for index in 0..self.func.args(edge).len() as u32 {
            self.arg(edge, index);
        }
        let target = self.func.target(edge);
        if self.reached.insert(target) {
            self.pending.push(Work::Block(target));
        }
    }

    fn arg(&mut self, edge: Edge, index: u32) {
        let (arg, param) = (
            self.func.args(edge)[index as usize],
            self.func.block_params(self.func.target(edge))[index as usize],
        );
        if !self.func.is_undefined(arg) && self.values[param] != Value::Varies {
            self.watch(arg, Work::Arg(edge, index));
            self.admit(param, self.value(arg));
        }
    }
}
