//! The statements that end a block.

use cfgopt_ir::{Block, Condition, Terminator};
use rustc_hash::FxHashSet;

use super::Reader;

impl Reader<'_> {
    pub(super) fn leave(&mut self, terminator: Terminator) {
        self.flow.end_block(terminator, self.pos, &[Block::EXIT]);
    }

    pub(super) fn branch(&mut self, when: bool) -> Option<()> {
        let lhs = self.operand()?;
        let condition = match self.cursor.operator() {
            Some(op) if op.is_comparison() => {
                let (op, lhs, rhs) = self.operation(op, lhs)?;
                Condition::Compare(op, lhs, rhs)
            }
            Some(_) => return None,
            None => Condition::NonZero(lhs),
        };
        self.cursor.expect(" goto ")?;
        let target = Some(self.label()?);
        let otherwise = if self.cursor.eat(" else goto ") { Some(self.label()?) } else { None };
        let targets = if when { [target, otherwise] } else { [otherwise, target] };
        self.flow.end_block_falling(Terminator::Branch(condition), self.pos, targets);
        Some(())
    }

    pub(super) fn switch(&mut self) -> Option<()> {
        let value = self.operand()?;
        let (mut cases, mut targets, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        self.cursor.expect(" [")?;
        while self.cursor.next_item(cases.len(), "]")? {
            cases.push(self.flow.func.int(self.cursor.integer().filter(|&case| seen.insert(case))?));
            self.cursor.expect(": ")?;
            targets.push(self.label()?);
        }
        self.cursor.expect(" default ")?;
        targets.push(self.label()?);
        let cases = self.flow.func.new_operands(&cases);
        self.flow.end_block(Terminator::Switch { value, cases }, self.pos, &targets);
        Some(())
    }

    pub(super) fn computed_goto(&mut self) -> Option<()> {
        let (address, mut targets) = (self.operand()?, Vec::new());
        self.cursor.expect(" [")?;
        while self.cursor.next_item(targets.len(), "]")? {
            targets.push(self.label()?);
        }
        self.flow.end_block(Terminator::ComputedJump(address), self.pos, &targets);
        (!targets.is_empty()).then_some(())
    }
}
