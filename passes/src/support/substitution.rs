//! Replacements of variables, collected first and then made in one sweep.

use cfgopt_ir::{Block, EntityRef, Function, InstId, Operand, Var};

#[derive(Default)]
pub(crate) struct Substitution {
    /// A variable that is not replaced maps to itself, or lies beyond the end.
    values: Vec<Operand>,
    len: usize,
    /// For a walk: the blocks that define a replaced variable, and how many of those it has passed.
    homes: Vec<Block>,
    passed: usize,
}

impl Substitution {
    /// The definition of `var` must have no effect, since [`apply`](Self::apply) removes it.
    #[inline]
    pub(crate) fn replace(&mut self, var: Var, value: Operand) {
        if var.index() >= self.values.len() {
            let new = self.values.len() as u32..2 * var.as_u32() + 16;
            self.values.extend(new.map(|index| Operand::from(Var::from_u32(index))));
        }
        self.values[var.index()] = value;
        self.len += 1;
    }

    #[inline]
    pub(crate) fn is_replaced(&self, var: Var) -> bool {
        self.values.get(var.index()).is_some_and(|&value| value != var.into())
    }

    #[inline(always)]
    fn step(&self, operand: Operand) -> Operand {
        // A constant's number is beyond those of all variables.
        *self.values.get(operand.index()).unwrap_or(&operand)
    }

    #[inline(always)]
    pub(crate) fn resolve(&mut self, operand: Operand) -> Operand {
        let value = self.step(operand);
        if self.step(value) == value { value } else { self.resolve_chain(operand) }
    }

    #[inline(never)]
    fn resolve_chain(&mut self, operand: Operand) -> Operand {
        let mut value = operand;
        while self.step(value) != value {
            value = self.step(value);
        }
        let mut link = operand;
        while let Some(var) = link.var().filter(|_| link != value) {
            link = std::mem::replace(&mut self.values[var.index()], value);
        }
        value
    }

    /// A pass that walks down the dominator tree can rewrite uses on its way, with this for each statement,
    /// [`leave_block`](Self::leave_block) after them, and at last [`end_walk`](Self::end_walk).
    #[inline(always)]
    pub(crate) fn visit(&mut self, func: &mut Function, id: InstId) {
        if self.len > 0 {
            func.map_operands(id, |operand| self.resolve(operand));
        }
    }

    #[inline]
    pub(crate) fn leave_block(&mut self, func: &mut Function, block: Block) {
        if self.len > 0 {
            func.map_end_operands(block, |operand| self.resolve(operand));
            if std::mem::replace(&mut self.passed, self.len) < self.len {
                self.homes.push(block);
            }
        }
    }

    /// Removes the replaced definitions.
    pub(crate) fn end_walk(self, func: &mut Function) {
        for &block in &self.homes {
            func.retain_params(block, |_, param| !self.is_replaced(param));
            func.retain(block, |_, stmt| stmt.inst.dest().is_none_or(|dest| !self.is_replaced(dest)));
        }
    }

    /// Rewrites every use and removes the replaced definitions. Returns how many those are.
    pub(crate) fn apply(mut self, func: &mut Function) -> usize {
        let mut next = Some(Block::ENTRY).filter(|_| self.len > 0);
        while let Some(block) = next {
            func.retain_params(block, |_, param| block == Block::EXIT || !self.is_replaced(param));
            cfgopt_ir::Raw(func).substitute(block, |operand| self.resolve(operand));
            next = func.next_block(block);
        }
        self.len
    }
}
