//! Words code, values and places as the user knows them.
//!
//! A version has the name of its variable, and a temporary that has no name stands as what it computes.

use std::cell::Cell;

use cfgopt_formats::tac::{plain_computation, plain_operand};
use cfgopt_ir::{
    Block, Edge, EdgeKind, Function, Inst, InstId, Operand, Pos, Set, Symbol, Table, Terminator, Var,
};

use super::journal::Program;

/// How many temporaries deep an expression is spelt out.
const MAX_DEPTH: usize = 2;

/// What an explanation is about, which gives it its line.
#[derive(Clone, Copy, Debug)]
pub enum At {
    Pos(Pos),
    Stmt(InstId),
    /// What assigns a variable in SSA.
    Definition(Var),
    /// The start of a block. A loop goes by its header.
    Block(Block),
    /// The jump or branch that ends a block.
    End(Block),
    /// A phi of a block, which the user sees only in SSA.
    Phi(Block),
    Function,
    /// Something that only the passes know of.
    Nowhere,
}

impl From<Pos> for At {
    fn from(pos: Pos) -> Self {
        Self::Pos(pos)
    }
}

impl From<InstId> for At {
    fn from(id: InstId) -> Self {
        Self::Stmt(id)
    }
}

impl From<Var> for At {
    fn from(var: Var) -> Self {
        Self::Definition(var)
    }
}

#[derive(Clone, Copy)]
enum Definition {
    /// A parameter, an input, or a variable that starts at 0.
    Initial,
    Phi(Block),
    Stmt(Inst, Pos),
}

pub(super) struct Definitions {
    all: Table<Var, Definition>,
    /// The variables that phis read, and nothing else does.
    only_passed_on: Set<Var>,
}

impl Definitions {
    pub(super) fn of(func: &Function) -> Self {
        let mut all = func.var_table(Definition::Initial);
        for block in func.all_blocks() {
            for &param in func.block_params(block) {
                all[param] = Definition::Phi(block);
            }
            for (inst, pos) in func.insts_and_call(block) {
                if let Some(dest) = inst.dest() {
                    all[dest] = Definition::Stmt(inst, pos);
                }
            }
        }
        let mut only_passed_on = func.var_set();
        only_passed_on.extend(func.edges().flat_map(|edge| func.args(edge)).filter_map(|arg| arg.var()));
        let mut note =
            |operand: Operand| operand.var().into_iter().for_each(|var| only_passed_on.remove(var));
        for block in func.blocks() {
            func.stmts(block).iter().for_each(|stmt| func.each_operand(&stmt.inst, &mut note));
            func.each_terminator_operand(block, &mut note);
        }
        Self { all, only_passed_on }
    }
}

/// Gives the parts of a reason. Code and names come between backticks.
pub struct Wording<'a> {
    pub(super) func: &'a Function,
    pub(super) program: Program<'a>,
    pub(super) definitions: &'a Definitions,
    /// Whether it has had to word a value that has neither a name nor a statement.
    pub(super) is_obscure: Cell<bool>,
}

impl Wording<'_> {
    /// A statement: `` `x = a + b` ``.
    pub fn code(&self, inst: Inst) -> String {
        let func = self.func;
        let is_version = |var: Var, cell: Var| var != cell && func[var].origin == func[cell].origin;
        match inst {
            // SSA has taken these out of the statements that the user wrote.
            Inst::LoadVar { dest, cell } if is_version(dest, cell) => {
                format!("the read of {}", self.value(cell))
            }
            Inst::StoreVar { cell, value } if value.var().is_some_and(|var| is_version(var, cell)) => {
                format!("the assignment to {}", self.value(cell))
            }
            _ => match inst.dest().filter(|&dest| !func[dest].name.is_none()) {
                Some(dest) => format!("`{} = {}`", func.var_name(dest), self.computation(inst, MAX_DEPTH)),
                None => self.expression(inst),
            },
        }
    }

    /// A statement without its destination: `` `a + b` ``.
    pub fn expression(&self, inst: Inst) -> String {
        format!("`{}`", self.computation(inst, MAX_DEPTH))
    }

    /// The statement that assigns `var` in SSA, or else its name.
    pub fn definition(&self, var: Var) -> String {
        match self.defined(var) {
            Definition::Stmt(inst, _) => self.code(inst),
            Definition::Phi(_) => format!("the phi of {}", self.value(var)),
            Definition::Initial => self.value(var),
        }
    }

    /// The statement that assigns `var` in SSA, as it was when the pass first told of the function.
    pub(crate) fn assignment(&self, var: Var) -> Option<Inst> {
        if let Definition::Stmt(inst, _) = self.defined(var) { Some(inst) } else { None }
    }

    pub(crate) fn is_phi(&self, var: Var) -> bool {
        matches!(self.defined(var), Definition::Phi(_))
    }

    /// A variable or constant: `` `x` ``.
    pub fn value(&self, value: impl Into<Operand>) -> String {
        let value = value.into();
        let text = match value.var().filter(|&var| self.func[var].name.is_none()) {
            Some(var) => self.unnamed(var, MAX_DEPTH),
            None => plain_operand(self.func, self.program.symbols, value),
        };
        format!("`{text}`")
    }

    pub fn symbol(&self, symbol: Symbol) -> String {
        format!("`{}`", self.program.symbols.name(symbol))
    }

    /// Its label, or else `the block on line 7`.
    pub fn block(&self, block: Block) -> String {
        match self.func.label(block) {
            _ if block == Block::EXIT => "the end".to_owned(),
            label if !label.is_none() => format!("`{}`", self.func.spelling(label)),
            _ if self.pos(At::Block(block)) == Pos::NONE => "a new block".to_owned(),
            _ => format!("the block on {}", self.line(At::Block(block))),
        }
    }

    /// What ends a block: ``the test `i < n` ``.
    pub fn end(&self, block: Block) -> String {
        let dest = Var::from_u32(0);
        match self.func.terminator(block) {
            Terminator::Branch(cfgopt_ir::Condition::NonZero(value)) => {
                format!("the test of {}", self.value(value))
            }
            Terminator::Branch(condition) => {
                let (op, lhs, rhs) = condition.comparison();
                format!("the test {}", self.expression(Inst::Binary { op, dest, lhs, rhs }))
            }
            Terminator::Switch { value, .. } => format!("the switch on {}", self.value(value)),
            Terminator::Invoke(call) => self.code(Inst::Call(call)),
            Terminator::Jump => format!("the jump to {}", self.block(self.target(block))),
            Terminator::ComputedJump(_) => "the computed jump".to_owned(),
            _ => "the way out".to_owned(),
        }
    }

    /// That the edge is the one taken: ``the test `i < n` is true``.
    pub fn outcome(&self, edge: Edge) -> String {
        let end = self.end(self.func.source(edge));
        match self.func.edge_kind(edge) {
            EdgeKind::True => format!("{end} is true"),
            EdgeKind::False => format!("{end} is false"),
            _ => format!("{end} goes to {}", self.block(self.func.target(edge))),
        }
    }

    /// `line 7`, or `prog.c:40`.
    pub fn line(&self, at: impl Into<At>) -> String {
        let location = self.program.sources.locate(self.pos(at.into()));
        location.map_or_else(|| "a line that a pass made".to_owned(), |location| location.to_string())
    }

    pub(super) fn pos(&self, at: At) -> Pos {
        let func = self.func;
        match at {
            At::Pos(pos) => pos,
            At::Stmt(id) => func[id].pos,
            At::Definition(var) => match self.defined(var) {
                Definition::Initial => func.pos,
                Definition::Phi(block) => self.pos(At::Block(block)),
                Definition::Stmt(_, pos) => pos,
            },
            At::Block(block) | At::Phi(block) => {
                let code = func.stmts(block).iter().map(|stmt| stmt.pos).chain([func.terminator_pos(block)]);
                let mut all = [func.block_pos(block)].into_iter().chain(code);
                all.find(|&pos| pos != Pos::NONE).unwrap_or(Pos::NONE)
            }
            At::End(block) => func.terminator_pos(block),
            At::Function => func.pos,
            At::Nowhere => Pos::NONE,
        }
    }

    /// Whether the user would notice a change to it.
    pub(super) fn is_seen(&self, at: At) -> bool {
        match at {
            At::Function => true,
            At::Phi(_) => false,
            At::Definition(var) => match self.defined(var) {
                Definition::Initial => !self.func[var].name.is_none(),
                Definition::Phi(_) => false,
                Definition::Stmt(Inst::Copy { src, .. }, pos) => {
                    // A copy for a phi comes back when SSA is left.
                    let returns = self.definitions.only_passed_on.contains(var);
                    let is_named = |var: Var| !self.func[var].name.is_none();
                    let is_told_apart =
                        is_named(var) && src.var().is_none_or(is_named) && self.value(src) != self.value(var);
                    pos != Pos::NONE && is_told_apart && !returns
                }
                Definition::Stmt(_, pos) => pos != Pos::NONE,
            },
            _ => self.pos(at) != Pos::NONE,
        }
    }

    fn target(&self, block: Block) -> Block {
        self.func.target(self.func.succs(block)[0])
    }

    fn defined(&self, var: Var) -> Definition {
        self.definitions.all.get(var).copied().unwrap_or(Definition::Initial)
    }

    fn computation(&self, inst: Inst, depth_left: usize) -> String {
        let mut unnamed = Vec::new();
        self.func.each_operand(&inst, |operand| {
            if let Some(var) = operand.var().filter(|&var| self.func[var].name.is_none()) {
                let text = self.unnamed(var, depth_left);
                let is_alone = matches!(inst, Inst::Copy { .. }) || !text.contains(' ');
                unnamed.push((var, if is_alone { text } else { format!("({text})") }));
            }
        });
        plain_computation(self.func, self.program.symbols, inst, unnamed)
    }

    fn unnamed(&self, var: Var, depth_left: usize) -> String {
        match self.defined(var) {
            Definition::Stmt(inst, _) if depth_left > 0 => self.computation(inst, depth_left - 1),
            definition => {
                self.is_obscure.update(|is| is || !matches!(definition, Definition::Stmt(..)));
                "…".to_owned()
            }
        }
    }
}
