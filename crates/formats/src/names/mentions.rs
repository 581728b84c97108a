//! What a function's text names, found in one walk from top to bottom.

use cfgopt_ir::{
    Address, Addressing, Block, Call, Const, Function, Inst, Operand, Set, Symbol, Symbols, Terminator, Text,
    Var,
};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

pub(crate) struct Mentions {
    /// The parameters, then the variables that are assigned, then all others.
    pub(crate) vars: Vec<Var>,
    /// With the parameters.
    pub(crate) assigned: Set<Var>,
    /// The variables that are read above their first assignment, each with whether it is indexed there.
    /// Phis and outputs read at the very end.
    pub(crate) early: IndexMap<Var, bool, FxBuildHasher>,
    pub(crate) addressed: Set<Var>,
    /// The functions and global arrays that are used as values.
    pub(crate) symbols: IndexSet<Symbol, FxBuildHasher>,
    /// Each undeclared array, with whether its first mention indexes it.
    pub(crate) arrays: IndexMap<Text, bool, FxBuildHasher>,
    pub(crate) externals: IndexSet<Text, FxBuildHasher>,
    pub(crate) calls_main: bool,
}

impl Mentions {
    /// Nothing yet, with room for this many variables.
    pub(super) fn none(vars: usize) -> Self {
        Self {
            vars: Vec::with_capacity(vars),
            assigned: Set::new(vars),
            early: IndexMap::default(),
            addressed: Set::new(vars),
            symbols: IndexSet::default(),
            arrays: IndexMap::default(),
            externals: IndexSet::default(),
            calls_main: false,
        }
    }

    pub(super) fn of(func: &Function, symbols: &Symbols) -> Self {
        let mut found = Self::none(func.var_count());
        for &param in func.params() {
            found.assign(param);
        }
        let mut joins = Vec::new();
        for block in func.all_blocks() {
            for &param in func.block_params(block) {
                let own = namesake(func, param).filter(|_| block == Block::EXIT).unwrap_or(param);
                found.assign(own);
                found.assigned.insert(param);
            }
            if !func.block_params(block).is_empty() {
                joins.push(block);
            }
            for stmt in func.stmts(block) {
                found.inst(func, symbols, stmt.inst);
            }
            match func.terminator(block) {
                Terminator::Invoke(call) => found.inst(func, symbols, Inst::Call(call)),
                _ => func.each_terminator_operand(block, |operand| found.read(func, operand)),
            }
        }
        for &edge in joins.iter().flat_map(|&block| func.preds(block)) {
            for &arg in func.args(edge) {
                found.read(func, arg);
            }
        }
        for &output in func.outputs() {
            found.read(func, output.into());
        }
        found.vars.extend(found.early.keys().filter(|&&var| !found.assigned.contains(var)));
        let inputs = func.inputs().iter().map(|input| input.var);
        let is_new = |var: &Var| !found.assigned.contains(*var) && !found.early.contains_key(var);
        found.vars.extend(inputs.filter(is_new));
        found
    }

    #[inline(always)]
    fn inst(&mut self, func: &Function, symbols: &Symbols, inst: Inst) {
        match inst {
            Inst::Call(call) => self.call(func, symbols, call),
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                self.symbols.insert(symbol);
            }
            Inst::AddressOf { target: Address::Var(cell), .. } => {
                self.addressed.insert(cell);
                self.read(func, cell.into());
            }
            Inst::LoadVar { cell, .. } => self.read(func, cell.into()),
            Inst::StoreVar { cell, value } => {
                self.read(func, value);
                self.assign(cell);
            }
            Inst::Load { addressing, base, index, .. } if !addressing.counts_bytes() => {
                self.place(func, addressing, base, index)
            }
            Inst::Store { addressing, base, index, value } if !addressing.counts_bytes() => {
                self.place(func, addressing, base, index);
                self.read(func, value);
            }
            _ => func.each_operand(&inst, |operand| self.read(func, operand)),
        }
        if let Some(dest) = inst.dest() {
            self.assign(dest);
        }
    }

    fn call(&mut self, func: &Function, symbols: &Symbols, call: Call) {
        let direct = match func.const_of(call.callee) {
            Some(Const::Symbol(callee)) if symbols[callee].signature().is_some() => Some(callee),
            _ => symbols.direct_callee(func, call).map(|(callee, _)| callee),
        };
        match direct {
            Some(callee) => self.calls_main |= symbols.name(callee) == "main",
            None => self.read(func, call.callee),
        }
        for &arg in func.operands(call.args) {
            self.read(func, arg);
        }
    }

    #[inline]
    fn place(&mut self, func: &Function, addressing: Addressing, base: Operand, index: Operand) {
        match base.var() {
            Some(var) if self.assigned.contains(var) => {}
            Some(var) => {
                *self.early.entry(var).or_default() |=
                    addressing == Addressing::Index || index != Operand::ZERO
            }
            None => self.constant(func, base, true),
        }
        self.read(func, index);
    }

    #[inline(always)]
    fn assign(&mut self, var: Var) {
        if self.assigned.insert(var) {
            self.vars.push(var);
        }
    }

    #[inline(always)]
    fn read(&mut self, func: &Function, operand: Operand) {
        match operand.var() {
            Some(var) if self.assigned.contains(var) => {}
            Some(var) => {
                self.early.entry(var).or_default();
            }
            None => self.constant(func, operand, false),
        }
    }

    #[inline]
    fn constant(&mut self, func: &Function, constant: Operand, is_indexed: bool) {
        match func.const_of(constant) {
            Some(Const::Symbol(symbol) | Const::Function(symbol)) => {
                self.symbols.insert(symbol);
            }
            Some(Const::Array(name)) => {
                self.arrays.entry(name).or_insert(is_indexed);
            }
            Some(Const::External(name)) => {
                self.externals.insert(name);
            }
            _ => {}
        }
    }
}

/// In SSA an output is a phi at the very end, so it can share its name with the variable that it stands for.
pub(crate) fn namesake(func: &Function, output: Var) -> Option<Var> {
    let origin = func[output].origin;
    (func.is_ssa() && origin != output && func[origin].ty == func[output].ty).then_some(origin)
}
