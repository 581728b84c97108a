//! Terminators, and the instructions that handle exceptions.

use cfgopt_ir::{BinaryOp, Block, Condition, Operand, Terminator};
use rustc_hash::FxHashSet;

use super::opcode::Control;
use super::{Parts, Reader, Value};
use crate::cursor::{Ident, Result};
use crate::types::{Foreign, Ty};

impl<'a> Reader<'a> {
    /// All that follows the opcode, which is `word`.
    #[inline]
    pub(super) fn control(&mut self, control: Control, word: &str) -> Result<Value> {
        match control {
            Control::Branch => self.branch()?,
            Control::Return => self.return_from_function()?,
            Control::Switch => self.switch()?,
            Control::IndirectBranch => self.indirect_branch()?,
            Control::Unreachable => self.end_block(Terminator::Unreachable, &[Block::EXIT]),
            Control::Resume => {
                let exception = self.typed_value()?;
                let thrown = self.opaque("`resume`", Ty::WORD, exception.parts).operand();
                self.end_block(Terminator::Throw(thrown), &[Block::EXIT]);
            }
            Control::LandingPad => return self.landing_pad(),
            Control::Pad | Control::PadJump => return self.pad(control, word),
        }
        Ok(Value::VOID)
    }

    #[inline]
    fn end_block(&mut self, terminator: Terminator, targets: &[Block]) {
        self.func.terminate(self.block, terminator, self.pos, targets);
    }

    fn branch(&mut self) -> Result<()> {
        if self.cursor.peek() == b'l' {
            let target = self.target()?;
            self.end_block(Terminator::Jump, &[target]);
            return Ok(());
        }
        let condition = self.typed_value_that("`label` or `i1`", |_, ty| ty == Ty::BOOL)?.operand();
        let mut targets = [Block::EXIT; 2];
        for target in &mut targets {
            self.cursor.expect(b',')?;
            *target = self.target()?;
        }
        self.end_block(Terminator::Branch(Condition::NonZero(condition)), &targets);
        let weighed = self.trailer()?.weights.and_then(|node| self.context.metadata.rare_direction(node));
        let expected = self.expectation.take().filter(|&(value, _)| value == condition);
        let rare = weighed.or(expected.map(|(_, word)| usize::from(word != 0)));
        self.rare_targets.extend(rare.map(|index| targets[index]));
        Ok(())
    }

    fn return_from_function(&mut self) -> Result<()> {
        let (start, result) = (self.cursor, self.result);
        let ty = self.read_type()?;
        if !self.types.agree(ty, result.ty) {
            let (own, given) = (self.types.describe(result.ty), self.types.describe(ty));
            return Err(start.error(format!("the function returns {own}, not {given}")));
        }
        let (value, mut passed) = (if ty == Ty::Void { Value::VOID } else { self.value(ty)? }, Parts::new());
        self.pack(result, &self.types.result_passing(result), &value, &mut passed);
        self.end_block(Terminator::Return(passed.pop().or(self.implied_result)), &[Block::EXIT]);
        Ok(())
    }

    fn switch(&mut self) -> Result<()> {
        let value = self.integer()?;
        self.cursor.expect(b',')?;
        let default = self.target()?;
        self.cursor.expect(b'[')?;
        let (mut cases, mut targets, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        while !self.cursor.eat(b']') {
            let start = self.cursor;
            let case = self.typed_value_that("the type of the switch's value", |_, ty| ty == value.ty)?;
            if !case.parts.iter().all(|&part| self.func.word_of(part).is_some())
                || !seen.insert(case.parts.clone())
            {
                return Err(start.error("each case needs a number of its own"));
            }
            self.cursor.expect(b',')?;
            targets.push(self.target()?);
            cases.push(case);
        }
        targets.push(default);
        if value.ty.lane().is_some() {
            self.end_with_switch(value.operand(), cases.iter().map(Value::operand), &targets);
            return Ok(());
        }
        // A wide value becomes the index of its case.
        let mut index = self.func.int(-1);
        for (position, case) in (0..).zip(&cases) {
            let (is_here, position) = (self.compare(BinaryOp::Eq, &value, case), self.func.int(position));
            index = self.select(is_here, position, index);
        }
        self.end_with_choice(index, &targets);
        Ok(())
    }

    fn end_with_switch(&mut self, value: Operand, cases: impl Iterator<Item = Operand>, targets: &[Block]) {
        let cases: Vec<Operand> =
            cases.map(|case| self.func.int(self.func.word_of(case).expect("a case is a number"))).collect();
        let cases = self.func.new_operands(&cases);
        self.end_block(Terminator::Switch { value, cases }, targets);
    }

    /// Jumps to target number `index`, or else to the last.
    fn end_with_choice(&mut self, index: Operand, targets: &[Block]) {
        let cases: Vec<Operand> = (1..targets.len() as i64).map(|case| self.func.int(case - 1)).collect();
        self.end_with_switch(index, cases.into_iter(), targets);
    }

    /// `[label %a, label %b]`
    pub(super) fn target_list(&mut self) -> Result<Vec<(Ident<'a>, Block)>> {
        let mut targets = Vec::new();
        self.cursor.expect(b'[')?;
        while self.cursor.next_item(targets.is_empty(), b']')? {
            self.cursor.expect_word("label")?;
            let label = self.cursor.ident(b'%')?;
            targets.push((label, self.block_named(label)?));
        }
        Ok(targets)
    }

    fn indirect_branch(&mut self) -> Result<()> {
        let address = self.pointer()?.operand();
        self.cursor.expect(b',')?;
        let (mut cases, mut targets, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (label, block) in self.target_list()? {
            // No address can be that of a label which `blockaddress` never names.
            if let Some(&number) = self.context.label_numbers.get(&(self.name, label.text))
                && seen.insert(number)
            {
                cases.push(self.func.int(number));
                targets.push(block);
            }
        }
        let nowhere = self.add_block();
        targets.push(nowhere);
        self.end_with_switch(address, cases.into_iter(), &targets);
        self.block = nowhere;
        self.end_block(Terminator::Unreachable, &[Block::EXIT]);
        Ok(())
    }

    /// Ends the block with an edge to each target, where it cannot be said which is taken.
    pub(super) fn jump_opaquely(&mut self, what: &str, targets: &[Block]) {
        let choice = self.opaque(what, Ty::WORD, []).operand();
        self.end_with_choice(choice, targets);
    }

    fn landing_pad(&mut self) -> Result<Value> {
        let (ty, mut operands) = (self.read_value_type()?, Parts::new());
        // A block's label may be any of these words, but cannot follow here.
        self.cursor.eat_word("cleanup");
        while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
            operands.extend(self.typed_value()?.parts);
        }
        Ok(self.opaque("`landingpad`", ty, operands))
    }

    /// The instructions of Windows' handlers. Their operands are tokens, labels and lists, in several orders.
    fn pad(&mut self, control: Control, word: &str) -> Result<Value> {
        const TOKEN: Ty = Ty::Foreign(Foreign::Unsized);
        let (mut operands, mut targets, what) = (Parts::new(), Vec::new(), format!("`{word}`"));
        self.cursor.expect_word(if word.ends_with("ret") { "from" } else { "within" })?;
        operands.extend(self.value(TOKEN)?.parts);
        if let Control::Pad = control {
            self.cursor.expect(b'[')?;
            while self.cursor.next_item(operands.len() == 1, b']')? {
                operands.extend(self.typed_value()?.parts);
            }
            return Ok(self.opaque(&what, TOKEN, operands));
        }
        if word == "catchswitch" {
            targets.extend(self.target_list()?.into_iter().map(|(_, block)| block));
        }
        self.cursor.expect_word(if word == "catchret" { "to" } else { "unwind" })?;
        targets.push(if self.cursor.eat_word("to") {
            self.cursor.expect_word("caller").map(|()| Block::EXIT)?
        } else {
            self.target()?
        });
        let value = self.opaque(&what, TOKEN, operands);
        match targets[..] {
            [Block::EXIT] => self.end_block(Terminator::Throw(value.operand()), &targets),
            _ => {
                targets.retain(|target| target.is_real());
                self.end_with_choice(value.operand(), &targets);
            }
        }
        Ok(if word == "catchswitch" { value } else { Value::VOID })
    }
}
