//! The IR's verifier, plus the one invariant that needs dominators.

use cfgopt_ir::{Block, Edge, Function, Operand, Pos, Set, Symbols, Table, Var, Violation};

use crate::Dominators;

/// Returns the first invariant that `func` breaks.
pub fn verify(func: &Function, symbols: &Symbols) -> Result<(), Violation> {
    cfgopt_ir::verify(func, symbols)?;
    if !func.is_ssa() {
        return Ok(());
    }
    let (dominators, mut homes) = (func.analysis::<Dominators>(), func.var_table(None));
    for block in func.all_blocks() {
        func.each_block_dest(block, |dest| homes[dest] = Some(block));
    }
    let mut walk = Walk { func, dominators: &dominators, homes, passed: func.var_set(), failure: None };
    for &block in dominators.preorder() {
        walk.block(block);
    }
    walk.failure.map_or(Ok(()), Err)
}

/// Checks that definitions dominate their uses.
struct Walk<'a> {
    func: &'a Function,
    dominators: &'a Dominators,
    homes: Table<Var, Option<Block>>,
    passed: Set<Var>,
    failure: Option<Violation>,
}

impl Walk<'_> {
    fn block(&mut self, block: Block) {
        let (func, end) = (self.func, self.func.terminator_pos(block));
        self.passed.extend(func.block_params(block).iter().copied());
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| self.check(operand, block, stmt.pos));
            self.passed.extend(stmt.inst.dest());
        }
        func.each_terminator_operand(block, |operand| self.check(operand, block, end));
        for &edge in func.succs(block) {
            let result = func.assigned_on(edge).map(Operand::from);
            for &arg in func.args(edge).iter().filter(|&&arg| Some(arg) != result) {
                self.check(arg, block, end);
            }
        }
    }

    fn check(&mut self, operand: Operand, block: Block, pos: Pos) {
        let Some((var, home)) = operand.var().and_then(|var| Some((var, self.homes[var]?))) else { return };
        let is_available = match self.func.terminator(home).dest() {
            Some(result) if result == var => self.edge_dominates(self.func.succs(home)[0], block),
            _ => self.passed.contains(var) && self.dominators.dominates(home, block),
        };
        if !is_available && self.failure.is_none() {
            let problem =
                format!("`{}` is used where its definition does not dominate", self.func.var_name(var));
            self.failure = Some(Violation::new(self.func, block, pos, problem));
        }
    }

    fn edge_dominates(&self, edge: Edge, block: Block) -> bool {
        let Self { func, dominators, .. } = self;
        let target = func.target(edge);
        let is_no_way_in = |source| dominators.dominates(target, source) || !dominators.is_reachable(source);
        dominators.dominates(target, block)
            && func.preds(target).iter().all(|&other| other == edge || is_no_way_in(func.source(other)))
    }
}
