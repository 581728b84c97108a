//! Finds what a program's result depends on and its loose headers leave open: whether
//! a name is local, where a result is left, or whether code runs on into the next function.

use std::collections::BTreeSet;

use cfgopt_analysis::{BitSet, CallGraph, Components, Liveness};
use cfgopt_ir::{
    Address, Block, Call, Const, Doubt, Function, Inst, Module, Operand, Pos, Question, Storage, Terminator,
    Var,
};
use rustc_hash::FxHashMap;

use super::kept::doubt;
use super::outline::{Body, Style};
use super::spellings::is_result_register;
use crate::Diagnostic;
use crate::diagnostic::MAX_ERRORS;
use crate::names::spelling::is_temporary;

/// What can be kept open, and what cannot. `declared` has the names that each body says are its own.
pub(super) fn find(
    module: &Module,
    bodies: &[Body],
    declared: &[Vec<Box<str>>],
) -> (Vec<Doubt>, Vec<Diagnostic>) {
    let loose = || (0..bodies.len()).filter(|&index| bodies[index].style != Style::Canonical);
    let is_alone = loose().all(|index| bodies[index].symbol.is_none());
    let may_read_result = |func: &Function| func.vars().any(|var| is_result_register(func.var_name(var)));
    if is_alone && !loose().any(|index| may_read_result(&module.functions[index])) {
        return Default::default();
    }
    let graph = CallGraph::of(module);
    let declared = declared.iter().map(|names| names.iter().map(|name| &**name).collect()).collect();
    let mut check = Check {
        module,
        reach: reach(&graph),
        graph,
        bodies,
        declared,
        writers: FxHashMap::default(),
        open: Vec::new(),
        errors: Vec::new(),
    };
    for index in loose() {
        check.note_writes(index);
    }
    for index in loose() {
        check.inputs(index);
        check.calls(index);
        check.unread_result(index);
        check.falling_through(index);
    }
    (check.open, check.errors)
}

/// For each function, those that a call of it may run. The last entry is for an indirect call.
fn reach(graph: &CallGraph<'_>) -> Vec<BitSet> {
    let callees = graph.callees();
    let mut reach = vec![BitSet::default(); callees.len()];
    for cycle in Components::of(callees.len(), |caller| callees[caller].iter().copied()).iter() {
        let mut all: BitSet = cycle.iter().copied().collect();
        for &callee in cycle.iter().flat_map(|&member| &callees[member]) {
            all.union_with(&reach[callee]);
        }
        for &member in cycle {
            reach[member] = all.clone();
        }
    }
    reach
}

struct Check<'a> {
    module: &'a Module,
    graph: CallGraph<'a>,
    reach: Vec<BitSet>,
    bodies: &'a [Body],
    declared: Vec<BTreeSet<&'a str>>,
    /// For each undeclared name, the bodies that may assign it, and where.
    writers: FxHashMap<&'a str, Vec<(usize, Pos)>>,
    open: Vec<Doubt>,
    errors: Vec<Diagnostic>,
}

/// Where `var` is first read, in the order of the text.
pub(super) fn first_read(func: &Function, var: Var) -> Option<Pos> {
    func.blocks().find_map(|block| {
        let mut found = None;
        let mut note = |operand: Operand, pos| found = found.or((operand == var.into()).then_some(pos));
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| note(operand, stmt.pos));
        }
        func.each_terminator_operand(block, |operand| note(operand, func.terminator_pos(block)));
        found
    })
}

fn returns_a_value(func: &Function) -> bool {
    func.blocks().any(|block| matches!(func.terminator(block), Terminator::Return(Some(_))))
}

impl<'a> Check<'a> {
    /// The variable's name, if nothing says whether it is local.
    fn open_name(&self, index: usize, var: Var) -> Option<&'a str> {
        let func = &self.module.functions[index];
        let is_open = |name: &&str| !name.is_empty() && !self.declared[index].contains(name);
        Some(func.var_name(var)).filter(is_open).filter(|_| !matches!(func[var].storage, Storage::Global(_)))
    }

    fn other_writers(&self, index: usize, name: &str) -> impl Iterator<Item = (usize, Pos)> {
        self.writers.get(name).into_iter().flatten().copied().filter(move |&(writer, _)| writer != index)
    }

    fn note_writes(&mut self, index: usize) {
        let func = &self.module.functions[index];
        for (inst, pos) in func.blocks().flat_map(|block| func.insts_and_call(block)) {
            let addressed =
                if let Inst::AddressOf { target: Address::Var(var), .. } = inst { Some(var) } else { None };
            let mut names: Vec<&str> = inst
                .dest()
                .into_iter()
                .chain(addressed)
                .filter_map(|var| self.open_name(index, var))
                .collect();
            let mut arrays = Vec::new();
            func.each_operand(&inst, |operand| {
                if let Some(Const::Array(name)) = func.const_of(operand) {
                    arrays.extend(Some(func.text(name)).filter(|name| !self.declared[index].contains(name)));
                }
            });
            names.extend(&arrays);
            for name in names {
                let writers = self.writers.entry(name).or_default();
                if writers.last().is_some_and(|&(last, _)| last == index) {
                    continue;
                }
                writers.push((index, pos));
                if writers.len() > 1 && arrays.contains(&name) {
                    self.open.push(doubt(Question::Scope, name, pos));
                }
            }
        }
    }

    /// A name that is read before it is assigned may be meant to come from another function.
    fn inputs(&mut self, index: usize) {
        let func = &self.module.functions[index];
        for var in func.analysis::<Liveness>().at_end(Block::ENTRY) {
            let Some(name) = self.open_name(index, var) else { continue };
            let question = if self.other_writers(index, name).next().is_some() {
                Question::Scope
            } else if is_result_register(name)
                && !self.writers.contains_key(name)
                && !self.graph.mentions[index].calls.is_empty()
            {
                Question::Result
            } else {
                continue;
            };
            // The search takes time, and no more places than these are shown.
            let pos = if self.open.len() <= MAX_ERRORS { first_read(func, var) } else { None };
            self.open.push(doubt(question, name, pos.unwrap_or(func.pos)));
        }
    }

    /// A name that is live across a call may be meant to be changed by it.
    fn calls(&mut self, index: usize) {
        let func = &self.module.functions[index];
        let liveness = func.analysis::<Liveness>();
        let mut reported = BTreeSet::new();
        for block in func
            .blocks()
            .filter(|&block| func.insts_and_call(block).any(|(inst, _)| matches!(inst, Inst::Call(_))))
        {
            let mut live: BTreeSet<Var> = liveness.at_end(block).collect();
            func.each_terminator_operand(block, |operand| live.extend(operand.var()));
            for (inst, pos) in func.insts_and_call(block).rev() {
                let is_result_read = inst.dest().is_some_and(|dest| live.remove(&dest));
                if let Inst::Call(call) = inst {
                    self.call(index, call, pos, is_result_read, &live, &mut reported);
                }
                func.each_operand(&inst, |operand| live.extend(operand.var()));
            }
        }
    }

    fn call(
        &mut self,
        index: usize,
        call: Call,
        pos: Pos,
        is_result_read: bool,
        live: &BTreeSet<Var>,
        reported: &mut BTreeSet<Var>,
    ) {
        let func = &self.module.functions[index];
        let callee = match func.symbol_of(call.callee).and_then(|symbol| self.graph.index[symbol]) {
            None if call.callee.is_const() => return,
            callee => callee.unwrap_or(self.bodies.len()),
        };
        if let Some(body) =
            self.bodies.get(callee).filter(|body| is_result_read && body.style != Style::Canonical)
            && !returns_a_value(&self.module.functions[callee])
            && !self.may_leave_result(&self.module.functions[callee])
        {
            let error = Diagnostic::new(
                pos,
                format!(
                    "this result is used, but `{}` returns no value",
                    self.module.functions[callee].name()
                ),
            );
            self.errors.push(
                error
                    .related(body.pos, "the function")
                    .help("end it with `return` and the name that holds its result"),
            );
        }
        for &var in live {
            let Some(name) = self.open_name(index, var).filter(|name| !is_temporary(name)) else { continue };
            let writer =
                self.other_writers(index, name).find(|&(writer, _)| self.reach[callee].contains(writer));
            if writer.is_some() && reported.insert(var) {
                self.open.push(doubt(Question::Scope, name, pos));
            }
        }
    }

    /// Whether `func` has a name that is kept because it may carry the result.
    fn may_leave_result(&self, func: &Function) -> bool {
        let mut results =
            self.module.symbols.doubts.iter().filter(|doubt| doubt.question == Question::Result);
        results.any(|doubt| func.vars().any(|var| func.var_name(var) == &*doubt.name))
    }

    /// An assignment that would be removed as dead may be how the function returns its result.
    fn unread_result(&mut self, index: usize) {
        let func = &self.module.functions[index];
        if func.is_fragment() || returns_a_value(func) {
            return;
        }
        let is_result = |name: &&str| {
            is_result_register(name) || name.eq_ignore_ascii_case("result") || *name == func.name()
        };
        let results =
            func.vars().filter_map(|var| Some((var, self.open_name(index, var).filter(is_result)?)));
        let Some((_, name)) = results.into_iter().find(|&(var, _)| first_read(func, var).is_none()) else {
            return;
        };
        let pos = self
            .writers
            .get(name)
            .into_iter()
            .flatten()
            .find(|&&(writer, _)| writer == index)
            .map_or(func.pos, |&(_, pos)| pos);
        if name != func.name() {
            return self.open.push(doubt(Question::Result, name, pos));
        }
        let error = Diagnostic::new(
            pos,
            format!("`{name}` could be the result of `{}`, or a local that nothing reads", func.name()),
        );
        self.errors.push(error.help(format!("write `return {name}`")));
    }

    fn falling_through(&mut self, index: usize) {
        let (func, Style::BeforeLabel(next)) = (&self.module.functions[index], self.bodies[index].style)
        else {
            return;
        };
        let runs_off = |block: Block| {
            !func.terminator(block).leaves() && func.succ_blocks(block).any(|succ| succ == Block::EXIT)
        };
        if func.reverse_postorder().into_iter().any(runs_off) {
            let following = &self.module.functions[self.bodies.partition_point(|body| body.pos < next)];
            self.open.push(doubt(Question::Start, following.name(), next));
        }
    }
}
