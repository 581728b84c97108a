//! Groups SSA variables into classes that can share one variable, and names the classes.
//!
//! A class is named after the phi that its values flow into, since they were all that variable's. An input
//! cannot be renamed, and the steps of a loop are its own variable's alone. So where names are kept, neither
//! joins another variable's phi, unless that saves a copy on a back edge.

use std::ops::Range;

use cfgopt_analysis::{DisjointSets, Dominators, Frequencies};
use cfgopt_ir::{Block, Edge, EntityRef, Function, Inst, Operand, PackedOption, Pos, Raw, Stmt, Table, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lifetimes::{self, Lifetime, Member};

/// `lifetimes`, `pinned` and `namers` hold their values at each class's root.
pub(super) struct Classes {
    /// Only versions and the operands of phis have a choice to make. Most variables are neither.
    members: Vec<Var>,
    ids: Table<Var, PackedOption<Member>>,
    sets: DisjointSets,
    lifetimes: Table<Member, Lifetime>,
    bounds: Table<Block, Range<u32>>,
    /// The variable that the class has to become.
    pinned: Table<Member, Option<Var>>,
    namers: Table<Member, Namer>,
    /// The edges that have a copy only for the sake of a name.
    pub(super) kept_apart: FxHashSet<Edge>,
    pub(super) overestimated: usize,
}

/// The member that the others flow into.
#[derive(Clone, Copy)]
struct Namer {
    var: Var,
    /// Whether a value of the class goes round a loop.
    is_carried: bool,
}

impl Classes {
    pub(super) fn of(func: &Function, keeps_names: bool) -> Self {
        let (mut defined, mut versions) = (func.var_set(), Vec::new());
        for block in func.all_blocks() {
            func.each_block_dest(block, |dest| {
                defined.insert(dest);
                if func[dest].origin != dest {
                    versions.extend([func[dest].origin, dest]);
                }
            });
        }
        let affinities = affinities(func);
        let mut classes = Self::apart(
            func,
            versions.into_iter().chain(affinities.iter().flat_map(|pair| [pair.param, pair.arg])),
        );
        let members = classes.members.clone();

        // Parameters, inputs and outputs cannot be renamed, so their classes take their names first.
        let mut holders = FxHashMap::default();
        let given = members.iter().filter(|&&var| !defined.contains(var)).map(|&var| (var, var));
        let outputs = func.block_params(Block::EXIT).iter().map(|&output| (output, func[output].origin));
        for (var, name) in given.chain(outputs) {
            let class = classes.find(var);
            classes.pinned[class] = Some(name);
            classes.try_merge(*holders.entry(name).or_insert(var), var);
        }
        for pair in affinities.iter().filter(|pair| pair.is_back && func.is_register(pair.param)) {
            let class = classes.find(pair.param);
            classes.namers[class].is_carried = true;
        }
        for pair in &affinities {
            if keeps_names && !pair.is_back && classes.would_lose_name(func, pair) {
                classes.kept_apart.insert(pair.edge);
            } else {
                classes.try_merge(pair.param, pair.arg);
            }
        }
        // If another class has the name of its phi, that of any member will do.
        let classes_of_phis: Vec<Member> = affinities.iter().map(|pair| classes.find(pair.param)).collect();
        let namers: Vec<Var> = classes_of_phis.into_iter().map(|class| classes.namers[class].var).collect();
        for var in namers.into_iter().chain(members) {
            let (class, name) = (classes.find(var), func[var].origin);
            if classes.pinned[class].is_none() && func.is_register(name) {
                classes.pinned[class] = Some(name);
                if !classes.try_merge(*holders.entry(name).or_insert(var), var) {
                    classes.pinned[class] = None;
                }
            }
        }
        classes
    }

    /// Whether sharing a variable would put the values of the phi or of its operand under the other's name.
    fn would_lose_name(&mut self, func: &Function, &Affinity { param, arg, .. }: &Affinity) -> bool {
        let [into, from] = [param, arg].map(|var| self.find(var));
        let name = |class| self.pinned[class].unwrap_or(func[self.namers[class].var].origin);
        let Namer { var, is_carried } = self.namers[from];
        let only_flows_in = self.pinned[from].is_none() && !is_carried && var == arg;
        name(from) != name(into) && !func[name(from)].name.is_none() && !only_flows_in
    }

    /// A class for each register among `vars`.
    fn apart(func: &Function, vars: impl Iterator<Item = Var>) -> Self {
        let (mut members, mut ids) = (Vec::new(), func.var_table(None.into()));
        for var in vars {
            if func.is_register(var) && ids[var] == None.into() {
                ids[var] = Member::new(members.len()).into();
                members.push(var);
            }
        }
        let (count, lifetimes) = (members.len(), lifetimes::compute(func, &ids, members.len()));
        let (sets, pinned) = (DisjointSets::new(count), Table::new(count, None));
        Self {
            namers: members.iter().map(|&var| Namer { var, is_carried: false }).collect(),
            kept_apart: FxHashSet::default(),
            members,
            ids,
            sets,
            lifetimes: lifetimes.of,
            bounds: lifetimes.bounds,
            pinned,
            overestimated: lifetimes.estimated,
        }
    }

    pub(super) fn are_one(&mut self, a: Var, b: Var) -> bool {
        self.ids[a].is_some() && self.ids[b].is_some() && self.find(a) == self.find(b)
    }

    /// Whether the copies for one edge of a branch can stand before the branch, since neither its test nor
    /// the other way needs what they overwrite.
    pub(super) fn may_copy_early(&mut self, func: &Function, edge: Edge) -> bool {
        let &[first, second] = func.succs(func.source(edge)) else { return false };
        let other = if edge == first { second } else { first };
        let (mut overwritten, mut needed) = (FxHashSet::default(), func.args(other).to_vec());
        for (&param, arg) in func.block_params(func.target(edge)).iter().zip(func.args(edge)) {
            if self.ids[param].is_none() {
                return false;
            } else if !arg.var().is_some_and(|arg| self.are_one(param, arg)) {
                overwritten.insert(self.find(param));
            }
        }
        func.each_terminator_operand(func.source(edge), |operand| needed.push(operand));
        let mut is_overwritten = |var: Var| self.ids[var].is_some() && overwritten.contains(&self.find(var));
        !needed.into_iter().filter_map(Operand::var).any(&mut is_overwritten)
            && !overwritten
                .iter()
                .any(|&class| self.lifetimes[class].covers(self.bounds[func.target(other)].start))
    }

    pub(super) fn rename(mut self, func: &mut Function) {
        if self.members.is_empty() {
            return;
        }
        let (mut renamed, mut made): (Table<Var, Var>, _) = (func.vars().collect(), FxHashMap::default());
        for var in std::mem::take(&mut self.members) {
            let (class, ty) = (self.find(var), func[var].ty);
            renamed[var] = match self.pinned[class] {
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
        for block in func.blocks().filter(|&block| func.stmts(block).iter().any(is_idle)).collect::<Vec<_>>()
        {
            func.retain(block, |_, stmt| !is_idle(stmt));
        }
    }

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
        self.namers[into].is_carried |= self.namers[other].is_carried;
        let absorbed = std::mem::take(&mut self.lifetimes[other]);
        self.lifetimes[into].absorb(absorbed);
        true
    }
}

/// A phi and one of its operands.
struct Affinity {
    param: Var,
    arg: Var,
    edge: Edge,
    is_back: bool,
}

/// The most valuable first.
fn affinities(func: &Function) -> Vec<Affinity> {
    let mut pairs = Vec::new();
    for block in func.all_blocks().filter(|&block| !func.block_params(block).is_empty()) {
        let dominators = func.analysis::<Dominators>();
        for &edge in func.preds(block) {
            let is_back =
                block != Block::EXIT && dominators.rank(block) <= dominators.rank(func.source(edge));
            for (&param, arg) in func.block_params(block).iter().zip(func.args(edge)) {
                if let Some(arg) = arg.var().filter(|&arg| func[arg].ty == func[param].ty) {
                    pairs.push(Affinity { param, arg, edge, is_back });
                }
            }
        }
    }
    if pairs.len() > 1 {
        let frequencies = func.analysis::<Frequencies>();
        // Versions of one variable belong together unless another pair is clearly hotter.
        let kinship =
            |pair: &Affinity| if func[pair.param].origin == func[pair.arg].origin { 4.0 } else { 1.0 };
        pairs.sort_by_cached_key(|pair| {
            std::cmp::Reverse((frequencies.edges[pair.edge] * kinship(pair)).to_bits())
        });
    }
    pairs
}
