//! Lets variables share locals, by a linear scan over the finished instructions.
//!
//! A variable lives from its first mention to its last, and to the end of each loop that mentions it but
//! starts later. That suffices since it is assigned on every path to a use. O(n log n).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wasm_encoder::{Instruction, ValType};

const TYPES: [ValType; 4] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64];

/// Until they are [renumbered](Self::renumber), the instructions have numbers of variables in place of
/// locals.
pub(super) struct Locals {
    /// The parameters come first.
    pub(super) all: Vec<Local>,
    params: usize,
}

pub(super) struct Local {
    ty: ValType,
    pub(super) variables: Vec<u32>,
    mentions: usize,
}

#[derive(Clone, Copy, Default)]
struct Lifetime {
    start: Option<usize>,
    end: usize,
    /// Where the last loop starts that it has to outlive.
    last_loop: usize,
    mentions: usize,
}

fn variable<'a>(instruction: &'a mut Instruction<'_>) -> Option<&'a mut u32> {
    match instruction {
        Instruction::LocalGet(index) | Instruction::LocalSet(index) | Instruction::LocalTee(index) => {
            Some(index)
        }
        _ => None,
    }
}

/// Instructions are counted from 1. Parameters live from 0.
fn lifetimes(code: &mut [Instruction<'_>], count: usize, params: &[u32]) -> Vec<Lifetime> {
    let mut lifetimes = vec![Lifetime::default(); count];
    params.iter().for_each(|&var| lifetimes[var as usize].start = Some(0));
    let (mut open, mut loops, mut end_of) = (Vec::new(), Vec::new(), vec![0; code.len() + 1]);
    for (place, instruction) in (1..).zip(code) {
        match instruction {
            Instruction::Block(_) | Instruction::If(_) => open.push(place),
            Instruction::Loop(_) => [&mut open, &mut loops].into_iter().for_each(|starts| starts.push(place)),
            Instruction::End if let Some(start) = open.pop() => {
                end_of[start] = place;
                loops.pop_if(|last| *last == start);
            }
            _ => {}
        }
        if let Some(&mut var) = variable(instruction) {
            let lifetime = &mut lifetimes[var as usize];
            let start = *lifetime.start.get_or_insert(place);
            let outermost = loops.get(loops.partition_point(|&each| each < start));
            lifetime.last_loop = outermost.copied().unwrap_or(lifetime.last_loop);
            (lifetime.end, lifetime.mentions) = (place, lifetime.mentions + 1);
        }
    }
    for lifetime in &mut lifetimes {
        lifetime.end = lifetime.end.max(end_of[lifetime.last_loop]);
    }
    lifetimes
}

impl Locals {
    /// `types` has that of each variable.
    pub(super) fn share(code: &mut [Instruction<'_>], types: &[ValType], params: &[u32]) -> Self {
        let mut lifetimes = lifetimes(code, types.len(), params);
        let (mut all, mut busy) = (Vec::new(), BinaryHeap::new());
        for &param in params {
            let Lifetime { end, mentions, .. } = std::mem::take(&mut lifetimes[param as usize]);
            busy.push(Reverse((end, all.len())));
            all.push(Local { ty: types[param as usize], variables: vec![param], mentions });
        }
        let mut order: Vec<usize> = (0..types.len()).filter(|&var| lifetimes[var].mentions > 0).collect();
        order.sort_unstable_by_key(|&var| (lifetimes[var].start, var));
        let mut free = TYPES.map(|_| Vec::new());
        for var in order {
            let (Lifetime { start, end, mentions, .. }, ty) = (lifetimes[var], types[var]);
            while let Some(&Reverse((_, index))) = busy.peek().filter(|last| Some(last.0.0) < start) {
                busy.pop();
                free[rank(all[index].ty)].push(index);
            }
            let index = free[rank(ty)].pop().unwrap_or(all.len());
            if index == all.len() {
                all.push(Local { ty, variables: Vec::new(), mentions: 0 });
            }
            all[index].variables.push(var as u32);
            all[index].mentions += mentions;
            busy.push(Reverse((end, index)));
        }
        all[params.len()..].sort_by_key(|local| rank(local.ty));
        Self { all, params: params.len() }
    }

    /// The variables of the least used locals, without which there would be `limit` beside the parameters.
    pub(super) fn beyond(&self, limit: usize) -> Vec<u32> {
        let mut locals: Vec<&Local> = self.all[self.params..].iter().collect();
        locals.sort_by_key(|local| Reverse(local.mentions));
        locals.into_iter().skip(limit).flat_map(|local| local.variables.iter().copied()).collect()
    }

    /// The types of those that are no parameters.
    pub(super) fn declared(&self) -> impl Iterator<Item = ValType> {
        self.all[self.params..].iter().map(|local| local.ty)
    }

    /// There are `count` variables.
    pub(super) fn renumber(&self, code: &mut [Instruction<'_>], count: usize) {
        let mut locals = vec![0; count];
        for (index, local) in (0..).zip(&self.all) {
            local.variables.iter().for_each(|&var| locals[var as usize] = index);
        }
        code.iter_mut().filter_map(variable).for_each(|index| *index = locals[*index as usize]);
    }
}

fn rank(ty: ValType) -> usize {
    TYPES.iter().position(|&each| each == ty).expect("a variable holds a number")
}
