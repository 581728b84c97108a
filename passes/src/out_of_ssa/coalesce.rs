//! Groups SSA variables into classes that can share one variable, and names the classes.

use cfgopt_analysis::{DisjointSets, Frequencies};
use cfgopt_ir::{Block, Claim, Function, Storage, Table, Var};
use rustc_hash::FxHashMap;

use super::lifetimes::{self, Lifetime};
use crate::Context;

pub(super) fn rename(func: &mut Function, context: &mut Context<'_>) {
    let (mut is_present, mut is_defined) = (func.var_table(false), func.var_table(false));
    func.params().iter().for_each(|&param| is_present[param] = true);
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| {
            operand.var().into_iter().for_each(|var| is_present[var] = true)
        });
        func.each_block_dest(block, |dest| (is_present[dest], is_defined[dest]) = (true, true));
    }
    let present: Vec<Var> = func.vars().filter(|&var| is_present[var] && func.is_register(var)).collect();
    let mut versions = func.var_table(0_u32);
    present.iter().for_each(|&var| versions[func[var].origin] += 1);
    let affinities = affinities(func);
    let mut in_phi = func.var_table(false);
    affinities.iter().for_each(|&(param, arg)| (in_phi[param], in_phi[arg]) = (true, true));

    let is_contested = |var: Var| func.is_register(var) && (in_phi[var] || versions[func[var].origin] > 1);
    let mut lifetimes = func.var_table(Lifetime::default());
    if present.iter().any(|&var| is_contested(var)) {
        let computed = lifetimes::compute(func, is_contested);
        context.count("lifetimes overestimated at the budget", computed.estimated);
        lifetimes = computed.of;
    }
    let mut classes =
        Classes { sets: DisjointSets::new(func.var_count()), lifetimes, pinned: func.var_table(None) };

    // Parameters, inputs and outputs cannot be renamed, so their classes take their names first.
    let mut holders = func.var_table(None);
    let outputs = func.block_params(Block::EXIT).iter().map(|&output| (output, func[output].origin));
    for (var, name) in present.iter().filter(|&&var| !is_defined[var]).map(|&var| (var, var)).chain(outputs) {
        classes.pinned[var] = Some(name);
        classes.try_merge(*holders[name].get_or_insert(var), var);
    }
    for &(param, arg) in &affinities {
        classes.try_merge(param, arg);
    }

    // A class is named after its phi if it has one, since that is the user's variable and not a temporary.
    let params = affinities.iter().map(|&(param, _)| param);
    for var in params.chain(present.iter().copied()) {
        let (class, name) = (classes.find(var), func[var].origin);
        if classes.pinned[class].is_none() && func[name].storage == Storage::Register {
            classes.pinned[class] = Some(name);
            if !classes.try_merge(*holders[name].get_or_insert(class), class) {
                classes.pinned[class] = None;
            }
        }
    }

    let mut renamed: Table<Var, Var> = func.vars().collect();
    let mut made = FxHashMap::default();
    for &var in &present {
        let (class, ty) = (classes.find(var), func[var].ty);
        renamed[var] = match classes.pinned[class] {
            Some(name) if func[name].ty == ty => name,
            None if func[class].name.claim == Claim::Derived => class,
            // The name holds values of several types, or belongs to another class.
            name => *made.entry((class, ty)).or_insert_with(|| {
                let version = func.new_version(var);
                name.into_iter().for_each(|name| {
                    (func.var_mut(version).name, func.var_mut(version).origin) = (func[name].name, name)
                });
                version
            }),
        };
    }
    if present.iter().any(|&var| renamed[var] != var) {
        func.map_vars(|var| renamed[var]);
    }
}

/// Each phi with each of its variable operands, the most valuable pairs first.
fn affinities(func: &Function) -> Vec<(Var, Var)> {
    let mut pairs = Vec::new();
    for block in func.all_blocks().filter(|&block| !func.block_params(block).is_empty()) {
        for &edge in func.preds(block) {
            let variables = func
                .block_params(block)
                .iter()
                .zip(func.args(edge))
                .filter_map(|(&param, arg)| Some((param, arg.var()?, edge)));
            pairs.extend(variables.filter(|&(param, arg, _)| func[param].ty == func[arg].ty));
        }
    }
    if pairs.len() > 1 {
        let frequencies = func.analysis::<Frequencies>();
        let worth = |&(param, arg, edge): &(Var, Var, _)| {
            (frequencies.edges[edge].to_bits(), func[param].origin == func[arg].origin)
        };
        pairs.sort_by_cached_key(|pair| std::cmp::Reverse(worth(pair)));
    }
    pairs.into_iter().map(|(param, arg, _)| (param, arg)).collect()
}

/// The tables hold their values at each class's root.
struct Classes {
    sets: DisjointSets,
    lifetimes: Table<Var, Lifetime>,
    /// The variable that the class has to become.
    pinned: Table<Var, Option<Var>>,
}

impl Classes {
    fn find(&mut self, var: Var) -> Var {
        Var::from_u32(self.sets.find(var.as_u32()))
    }

    /// Returns whether the two are now in one class.
    fn try_merge(&mut self, into: Var, other: Var) -> bool {
        let (into, other) = (self.find(into), self.find(other));
        if into == other {
            return true;
        }
        if self.pinned[into].zip(self.pinned[other]).is_some_and(|(a, b)| a != b)
            || self.lifetimes[into].overlaps(&self.lifetimes[other])
        {
            return false;
        }
        self.sets.attach(other.as_u32(), into.as_u32());
        self.pinned[into] = self.pinned[into].or(self.pinned[other]);
        let absorbed = std::mem::take(&mut self.lifetimes[other]);
        self.lifetimes[into].absorb(absorbed);
        true
    }
}
