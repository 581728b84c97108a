//! Replacements of variables, collected first and then made in one sweep.

use cfgopt_ir::{Block, Function, Operand, Table, Var};

pub(crate) struct Substitution {
    /// A variable that is not replaced maps to itself.
    values: Table<Var, Operand>,
    len: usize,
}

impl Substitution {
    pub(crate) fn new(func: &Function) -> Self {
        Self {
            values: (0..func.var_count() as u32).map(|index| Var::from_u32(index).into()).collect(),
            len: 0,
        }
    }

    /// The definition of `var` must have no effect, since [`apply`](Self::apply) removes it.
    #[inline]
    pub(crate) fn replace(&mut self, var: Var, value: Operand) {
        self.values[var] = value;
        self.len += 1;
    }

    #[inline]
    pub(crate) fn is_replaced(&self, var: Var) -> bool {
        self.values.get(var).is_some_and(|&value| value != var.into())
    }

    #[inline(always)]
    fn step(&self, operand: Operand) -> Operand {
        operand.var().and_then(|var| self.values.get(var).copied()).unwrap_or(operand)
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
            link = std::mem::replace(&mut self.values[var], value);
        }
        value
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
