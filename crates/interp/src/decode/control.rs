//! Decodes terminators, and the edges that leave them.

use cfgopt_ir::{Block, Condition, Const, Edge, EdgeKind, EntityRef, Operand, Terminator, Var};

use super::append;
use super::routine::Decoder;
use crate::FaultKind;
use crate::code::{Op, Pc, Rare, SwitchTable};

impl Decoder<'_, '_> {
    pub(super) fn terminator(&mut self, block: Block, terminator: Terminator) {
        let func = self.func;
        let (succs, next) = (func.succs(block), func.next_block(block));
        match terminator {
            Terminator::Open if func.is_fragment() => {
                let named = |&output: &Var| (format!("{} = ", func.var_name(output)), output.into());
                let result = self.shown(func.outputs().iter().map(named));
                self.emit(Op::Rare(Rare::EndFragment { result }));
            }
            Terminator::Open => self.leave(Operand::ZERO),
            Terminator::Jump => self.follow(succs[0], next),
            Terminator::Branch(condition) => {
                let when = Some(func.target(succs[0])) != next;
                let (taken, other) = if when { (succs[0], succs[1]) } else { (succs[1], succs[0]) };
                let target = self.place(taken);
                let op = match condition {
                    Condition::NonZero(value) => Op::If { when, value: self.read(value), target },
                    Condition::Compare(op, lhs, rhs) => {
                        Op::compare_and_jump(op, when, self.read(lhs), self.read(rhs), target)
                    }
                };
                self.emit(op);
                self.follow(other, next);
            }
            Terminator::Switch { value, cases } => {
                let values =
                    func.operands(cases).iter().map(|&case| func.word_of(case).expect("a case is a literal"));
                let cases = values.zip(succs).map(|(value, &edge)| (value, self.place(edge))).collect();
                let default = self.place(succs[succs.len() - 1]);
                self.switch(value, SwitchTable::new(cases, default));
            }
            Terminator::ComputedJump(address) => {
                let mut cases: Vec<_> = succs
                    .iter()
                    .map(|&edge| (self.label_address(func.target(edge)), self.place(edge)))
                    .collect();
                cases.sort_by_key(|&(address, _)| address);
                cases.dedup_by_key(|&mut (address, _)| address);
                // No jump leads to ENTRY, so its place can stand for the fault that follows.
                self.switch(address, SwitchTable::new(cases, Block::ENTRY.as_u32()));
                self.places[Block::ENTRY.index()] = self.here();
                self.fault(FaultKind::BadJump);
            }
            Terminator::Invoke(call) => {
                self.assign(call.dest.expand(), |this, dest| this.call(call, dest, Some(succs[1])));
                self.follow(succs[0], next);
            }
            Terminator::Halt if func.is_fragment() => self.follow(succs[0], next),
            Terminator::Halt => {
                self.count(succs[0]);
                self.emit(Op::Rare(Rare::Halt));
            }
            Terminator::Return(value) => {
                self.count(succs[0]);
                if func.is_fragment() {
                    let result = self.shown(value.map(|value| (String::new(), value)));
                    self.emit(Op::Rare(Rare::EndFragment { result }));
                } else {
                    self.leave(value.unwrap_or(Operand::ZERO));
                }
            }
            Terminator::Throw(value) => {
                self.count(succs[0]);
                let throw = Rare::Throw { value: self.read(value), ty: self.scalar(value) };
                self.emit(Op::Rare(throw));
            }
            Terminator::Unreachable => {
                self.count(succs[0]);
                self.fault(FaultKind::Unreachable);
            }
        }
    }

    fn switch(&mut self, value: Operand, table: SwitchTable) {
        let (value, table) = (self.read(value), append(&mut self.context.program.switches, table));
        self.emit(Op::Switch { value, table });
    }

    fn leave(&mut self, value: Operand) {
        let layout = self.func.type_of(value).layout();
        let is_undefined = matches!(self.func.const_of(value), Some(Const::Undefined(_)));
        let value = self.read(value);
        if let Some(layout) = layout.filter(|_| !is_undefined) {
            self.hold_struct(value, layout);
        }
        if self.owns_more {
            self.emit(Op::Rare(Rare::EndFrame));
        }
        if !self.frame.locals.is_empty() {
            self.emit(Op::Rare(Rare::ReleaseLocals { count: self.frame.locals.len() as u32 }));
        }
        self.emit(Op::Return { value });
    }

    fn count(&mut self, edge: Edge) {
        if self.context.options.profile {
            self.emit(Op::Count { counter: (self.context.program.counters + edge.index()) as u32 });
        }
    }

    /// The place to jump to for the edge: its target, or a detour if there is work on the way.
    pub(super) fn place(&mut self, edge: Edge) -> u32 {
        if self.func.args(edge).is_empty() && !self.context.options.profile {
            return self.func.target(edge).as_u32();
        }
        self.detours.push((edge, self.places.len()));
        append(&mut self.places, 0)
    }

    /// Takes the edge, given the block whose code comes `next`.
    pub(super) fn follow(&mut self, edge: Edge, next: Option<Block>) {
        let func = self.func;
        let target = func.target(edge);
        self.count(edge);
        if func.edge_kind(edge) == EdgeKind::CallReturns && func.fallthrough(func.source(edge)) != Some(edge)
        {
            self.tick(1);
        }
        // All arguments are read before any parameter is written.
        let mut saved = Vec::new();
        for &arg in func.args(edge) {
            let (dest, src) = (self.frame.scratch(saved.len()), self.read(arg));
            self.emit(Op::Copy { dest, src });
            saved.push(dest);
        }
        for (&param, src) in func.block_params(target).iter().zip(saved) {
            let dest = self.frame.var(param);
            self.emit(Op::Copy { dest, src });
        }
        if Some(target) == next {
            return;
        }
        // A jump back to a loop's test repeats the test instead, and so is taken only once.
        let start = self.places[target.index()];
        if start > 0
            && let Some(test) = self.context.program.ops.get(start as usize)
            && let Some((again, exit)) = test.inverted(self.places.len() as Pc)
        {
            self.places.push(start + 1);
            self.emit(again);
            self.emit(Op::Jump { target: exit });
        } else {
            self.emit(Op::Jump { target: target.as_u32() });
        }
    }
}
