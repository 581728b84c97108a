//! A switch as a binary search among single cases and jump tables. Unlike those of Cranelift's own `Switch`,
//! a table may have gaps, and may span 0.

use cfgopt_ir::{Edge, Operand};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Value};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::cases::{MAX_CHAIN, MAX_ENTRIES_PER_CASE, groups};

type Case = (i64, ir::Block);

impl Translator<'_> {
    pub(super) fn switch(&mut self, value: Operand, cases: &[Operand], edges: &[Edge]) {
        let (func, value) = (self.func, self.value(value));
        // The edges that have arguments go through a block that passes them.
        let (mut stops, mut known) = (Vec::new(), FxHashMap::default());
        let mut stop = |edge: Edge| match func.args(edge) {
            [] => self.blocks[func.target(edge)],
            args => *known.entry((func.target(edge), args)).or_insert_with(|| {
                let stop = self.builder.create_block();
                stops.push((stop, edge));
                stop
            }),
        };
        let word = |case| func.word_of(case).expect("a case is a literal");
        let mut cases: Vec<Case> =
            cases.iter().zip(edges).map(|(&case, &edge)| (word(case), stop(edge))).collect();
        let default = stop(edges[cases.len()]);
        cases.retain(|&(_, target)| target != default);
        cases.sort_unstable();
        self.search(value, &groups(&cases), default);
        for (stop, edge) in stops {
            self.builder.switch_to_block(stop);
            self.jump(edge);
        }
    }

    fn search(&mut self, value: Value, groups: &[&[Case]], default: ir::Block) {
        let is_chain = groups.len() <= MAX_CHAIN && groups.iter().all(|group| group.len() == 1);
        match groups {
            [] => _ = self.builder.ins().jump(default, &[]),
            [first, rest @ ..] if is_chain => {
                let (case, target) = first[0];
                let next = if rest.is_empty() { default } else { self.builder.create_block() };
                self.branch_on(IntCC::Equal, value, case, [target, next]);
                if !rest.is_empty() {
                    self.builder.switch_to_block(next);
                    self.search(value, rest, default);
                }
            }
            [cases] => self.table(value, cases, default),
            _ => {
                let (low, high) = groups.split_at(groups.len() / 2);
                let sides = [(); 2].map(|()| self.builder.create_block());
                self.branch_on(IntCC::SignedLessThan, value, high[0][0].0, sides);
                for (side, groups) in sides.into_iter().zip([low, high]) {
                    self.builder.switch_to_block(side);
                    self.search(value, groups, default);
                }
            }
        }
    }

    fn branch_on(&mut self, condition: IntCC, value: Value, literal: i64, [yes, no]: [ir::Block; 2]) {
        let literal = self.literal(self.type_of(value), literal);
        let truth = self.builder.ins().icmp(condition, value, literal);
        self.builder.ins().brif(truth, yes, &[], no, &[]);
    }

    fn table(&mut self, value: Value, cases: &[Case], default: ir::Block) {
        // A few more entries save the subtraction.
        let first = if (0..MAX_ENTRIES_PER_CASE as i64).contains(&cases[0].0) { 0 } else { cases[0].0 };
        let mut entries = Vec::new();
        for &(case, target) in cases {
            entries.resize(case.abs_diff(first) as usize, default);
            entries.push(target);
        }
        let ty = self.type_of(value);
        let first = self.literal(ty, first);
        let index = self.builder.ins().isub(value, first);
        let index = match ty {
            I32 => index,
            I64 => {
                let within = self.builder.create_block();
                self.branch_on(IntCC::UnsignedLessThan, index, entries.len() as i64, [within, default]);
                self.builder.switch_to_block(within);
                self.builder.ins().ireduce(I32, index)
            }
            _ => self.builder.ins().uextend(I32, index),
        };
        let mut call = |block| self.builder.func.dfg.block_call(block, &[]);
        let (default, entries) = (call(default), entries.into_iter().map(call).collect::<Vec<_>>());
        let table = self.builder.create_jump_table(ir::JumpTableData::new(default, &entries));
        self.builder.ins().br_table(index, table);
    }
}
