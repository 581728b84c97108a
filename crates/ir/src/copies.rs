//! Turns copies that happen all at once into a sequence.

use rustc_hash::FxHashMap;

use crate::{Function, Inst, Operand, Var};

impl Function {
    /// Statements that give each distinct destination in `moves` the value that its source
    /// had before any of them. Each cycle costs one temporary. Linear in `moves`.
    pub fn sequence_copies(&mut self, moves: &[(Var, Operand)]) -> Vec<Inst> {
        let is_needed = |&(dest, src): &(Var, Operand)| src != dest.into() && !self.is_undefined(src);
        let moves: Vec<(Var, Operand)> = moves.iter().copied().filter(is_needed).collect();
        if let [(dest, src)] = moves[..] {
            return vec![Inst::Copy { dest, src }];
        }
        let mut pending: FxHashMap<Var, Operand> = moves.iter().copied().collect();
        let mut readers: FxHashMap<Var, usize> = FxHashMap::default();
        for var in moves.iter().filter_map(|(_, src)| src.var()) {
            *readers.entry(var).or_default() += 1;
        }

        // A destination is free once nothing still needs its old value, and writing it may free its source.
        let mut sequence = Vec::with_capacity(moves.len());
        for &(first, _) in &moves {
            let mut dest = first;
            while readers.get(&dest).is_none_or(|&count| count == 0)
                && let Some(src) = pending.remove(&dest)
            {
                sequence.push(Inst::Copy { dest, src });
                let Some(freed) = src.var() else { break };
                readers.entry(freed).and_modify(|count| *count -= 1);
                dest = freed;
            }
        }

        // Only cycles remain.
        for &(first, _) in &moves {
            if !pending.contains_key(&first) {
                continue;
            }
            let saved = self.new_temp(self[first].ty);
            sequence.push(Inst::Copy { dest: saved, src: first.into() });
            let mut dest = first;
            while let Some(src) = pending.remove(&dest) {
                sequence.push(Inst::Copy { dest, src: if src == first.into() { saved.into() } else { src } });
                dest = src.var().expect("a cycle has only variables");
            }
        }
        sequence
    }
}
