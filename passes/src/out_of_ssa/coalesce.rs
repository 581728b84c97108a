//! Groups SSA variables into classes that can share one variable, and names the classes.

use cfgopt_analysis::{DisjointSets, Frequencies};
use cfgopt_ir::{Block, EntityRef, Function, Inst, PackedOption, Pos, Raw, Stmt, Storage, Table, Var};
use rustc_hash::FxHashMap;

use super::lifetimes::{self, Lifetime, Member};
use crate::Context;

pub(super) fn rename(func: &mut Function, context: &mut Context<'_>) {
    let (mut is_defined, mut versions) = (func.var_table(false), Vec::new());
    for block in func.all_blocks() {
        func.each_block_dest(block, |dest| {
            is_defined[dest] = true;
            if func[dest].origin != dest {
                versions.extend([func[dest].origin, dest]);
            }
        });
    }
    let affinities = affinities(func);

    // Only versions and the operands of phis have a choice to make. Most variables are neither.
    let mut members: Vec<Var> = Vec::new();
    let mut ids = func.var_table(None.into());
    for var in versions.into_iter().chain(affinities.iter().flat_map(|&(param, arg)| [param, arg])) {
        if func.is_register(var) && ids[var] == None.into() {
            ids[var] = Member::new(members.len()).into();
            members.push(var);
        }
    }
    if members.is_empty() {
        return;
    }
    let lifetimes = lifetimes::compute(func, &ids, members.len());
    context.count("lifetimes overestimated at the budget", lifetimes.estimated);
    let pinned = Table::new(members.len(), None);
    let mut classes =
        Classes { ids, sets: DisjointSets::new(members.len()), lifetimes: lifetimes.of, pinned };

    // Parameters, inputs and outputs cannot be renamed, so their classes take their names first.
    let mut holders = FxHashMap::default();
    let outputs = func.block_params(Block::EXIT).iter().map(|&output| (output, func[output].origin));
    for (var, name) in members.iter().filter(|&&var| !is_defined[var]).map(|&var| (var, var)).chain(outputs) {
        let class = classes.find(var);
        classes.pinned[class] = Some(name);
        classes.try_merge(*holders.entry(name).or_insert(var), var);
    }
    for &(param, arg) in &affinities {
        classes.try_merge(param, arg);
    }

    // A class is named after its phi if it has one, since that is the user's variable and not a temporary.
    for var in affinities.iter().map(|&(param, _)| param).chain(members.iter().copied()) {
        let (class, name) = (classes.find(var), func[var].origin);
        if classes.pinned[class].is_none() && func[name].storage == Storage::Register {
            classes.pinned[class] = Some(name);
            if !classes.try_merge(*holders.entry(name).or_insert(var), var) {
                classes.pinned[class] = None;
            }
        }
    }

    let mut renamed: Table<Var, Var> = func.vars().collect();
    let mut made = FxHashMap::default();
    for &var in &members {
        let (class, ty) = (classes.find(var), func[var].ty);
        renamed[var] = match classes.pinned[class] {
            Some(name) if func[name].ty == ty => name,
            // The name holds values of several types, or belongs to another class.
            name => *made.entry((class, ty)).or_insert_with(|| {
                let version = func.new_version(var);
                if let Some(name) = name {
                    let spelling = func[name].name;
                    Raw(func).set_origin(version, name, spelling);
                }
                version
            }),
        };
    }
    Raw(func).map_vars(|var| renamed[var]);
    // A copy that a pass made may now be of a variable to itself. One that the user wrote stays.
    let is_idle = |stmt: &Stmt| {
        stmt.pos == Pos::NONE && matches!(stmt.inst, Inst::Copy { dest, src } if src == dest.into())
    };
    for block in func.blocks().filter(|&block| func.stmts(block).iter().any(is_idle)).collect::<Vec<_>>() {
        func.retain(block, |_, stmt| !is_idle(stmt));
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
        // Versions of one variable belong together unless another pair is clearly hotter.
        let worth = |&(param, arg, edge): &(Var, Var, _)| {
            (frequencies.edges[edge] * if func[param].origin == func[arg].origin { 4.0 } else { 1.0 })
                .to_bits()
        };
        pairs.sort_by_cached_key(|pair| std::cmp::Reverse(worth(pair)));
    }
    pairs.into_iter().map(|(param, arg, _)| (param, arg)).collect()
}

/// `lifetimes` and `pinned` hold their values at each class's root.
struct Classes {
    ids: Table<Var, PackedOption<Member>>,
    sets: DisjointSets,
    lifetimes: Table<Member, Lifetime>,
    /// The variable that the class has to become.
    pinned: Table<Member, Option<Var>>,
}

impl Classes {
    fn find(&mut self, var: Var) -> Member {
        Member::from_u32(self.sets.find(self.ids[var].expect("only members have a class").as_u32()))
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
