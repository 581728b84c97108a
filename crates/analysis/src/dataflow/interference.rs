//! Live ranges, and the register-interference graph: two variables interfere if one is live where the other
//! is assigned.
//!
//! Globals and addressed variables stay in memory, and are left out. `ENTRY` assigns the parameters and all
//! that is live there. The graph can be quadratic.

use std::ops::Range;

use cfgopt_ir::{Analysis, Block, DependsOn, Function, Operand, Site, Table, Var};
use rustc_hash::FxHashMap;

use crate::{BitSet, Liveness, Loops, Place};

/// How many times as often the body of a loop is taken to run.
const TRIPS: u64 = 10;

pub struct Interference {
    /// By bit. Those of liveness come first.
    vars: Vec<Var>,
    bits: Table<Var, Option<u32>>,
    neighbours: Table<Var, BitSet>,
    /// `None` for a variable that is no node.
    costs: Table<Var, Option<u64>>,
    live_after: FxHashMap<Place, BitSet>,
}

impl Analysis for Interference {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let (liveness, loops) = (func.analysis::<Liveness>(), func.analysis::<Loops>());
        let mut graph = Self {
            vars: liveness.problem.vars.clone(),
            bits: liveness.problem.bits.clone(),
            neighbours: func.var_table(BitSet::default()),
            costs: func.var_table(None),
            live_after: FxHashMap::default(),
        };
        for block in func.all_blocks() {
            let weight = TRIPS.saturating_pow(loops.depth_of(block));
            Scan { func, liveness: &liveness, graph: &mut graph, weight }.block(block);
        }
        graph.make_symmetric(func);
        graph
    }
}

impl Interference {
    pub fn nodes(&self) -> impl Iterator<Item = Var> {
        self.costs.iter().filter(|(_, cost)| cost.is_some()).map(|(var, _)| var)
    }

    pub fn neighbours(&self, var: Var) -> impl Iterator<Item = Var> {
        self.members(&self.neighbours[var])
    }

    /// Its definitions and uses, each counted ten times for each loop around it.
    pub fn spill_cost(&self, var: Var) -> u64 {
        self.costs[var].unwrap_or(0)
    }

    /// For each variable, the runs of `places` after which it is live, by their indices.
    pub fn ranges(
        &self,
        func: &Function,
        places: impl Iterator<Item = Place>,
    ) -> Table<Var, Vec<Range<usize>>> {
        let (mut ranges, none) = (func.var_table(Vec::<Range<usize>>::new()), BitSet::default());
        let mut before = &none;
        let sets = places.map(|place| self.live_after.get(&place).unwrap_or(&none));
        for (index, live) in sets.chain([&none]).enumerate() {
            let (mut born, mut ended) = (live.clone(), before.clone());
            born.subtract(before);
            ended.subtract(live);
            for var in self.members(&born) {
                ranges[var].push(index..index);
            }
            for var in self.members(&ended) {
                ranges[var].last_mut().expect("it was live").end = index;
            }
            before = live;
        }
        ranges
    }

    fn members(&self, set: &BitSet) -> impl Iterator<Item = Var> {
        set.iter().map(|bit| self.vars[bit])
    }

    fn bit(&mut self, var: Var) -> usize {
        *self.bits[var].get_or_insert_with(|| {
            self.vars.push(var);
            self.vars.len() as u32 - 1
        }) as usize
    }

    fn make_symmetric(&mut self, func: &Function) {
        for var in func.vars() {
            let Some(bit) = self.bits[var] else { continue };
            for other in self.neighbours[var].clone().iter() {
                self.neighbours[self.vars[other]].insert(bit as usize);
            }
            self.neighbours[var].remove(bit as usize);
        }
    }
}

/// The backward walk through one block.
struct Scan<'a> {
    func: &'a Function,
    liveness: &'a Liveness,
    graph: &'a mut Interference,
    weight: u64,
}

impl Scan<'_> {
    fn block(&mut self, block: Block) {
        let func = self.func;
        let mut live = self.in_registers(self.liveness.solution.at_end[block].clone());
        for &arg in func.succs(block).iter().flat_map(|&edge| func.args(edge)) {
            self.read(arg, &mut live);
        }
        if block == Block::ENTRY {
            let given: Vec<Var> = self.graph.members(&live).chain(func.params().iter().copied()).collect();
            self.weight = 0;
            self.assign_all(&given, &live);
            self.graph.live_after.insert(Place::ENTRY, live);
            return;
        }
        // An output is live even where no code mentions it and no way leads from `ENTRY`.
        for &output in
            func.outputs().iter().filter(|&&output| block == Block::EXIT && func.is_register(output))
        {
            self.graph.costs[output].get_or_insert(0);
        }
        let mut after_end = live.clone();
        if let Some(result) = func.terminator(block).dest() {
            let on_return = self.in_registers(self.liveness.on_return(func, block));
            after_end.union_with(&on_return);
            self.assign_all(&[result], &on_return);
        }
        self.graph.live_after.insert(Place { block, site: Site::Terminator }, after_end);
        func.each_terminator_operand(block, |operand| self.read(operand, &mut live));
        for id in func.inst_ids(block).rev() {
            self.graph.live_after.insert(Place { block, site: Site::Stmt(id) }, live.clone());
            if let Some(dest) = func[id].inst.dest() {
                self.assign_all(&[dest], &live);
                live.remove(self.graph.bit(dest));
            }
            func.each_operand(&func[id].inst, |operand| self.read(operand, &mut live));
        }
        self.assign_all(func.block_params(block), &live);
        for index in 0..func.block_params(block).len() as u32 {
            self.graph.live_after.insert(Place { block, site: Site::Param(index) }, live.clone());
        }
    }

    fn in_registers(&self, mut live: BitSet) -> BitSet {
        live.subtract(&self.liveness.problem.in_memory);
        live
    }

    /// Makes `var` a node if it can be one, and returns its bit then.
    fn mention(&mut self, var: Var) -> Option<usize> {
        self.func.is_register(var).then(|| {
            self.graph.costs[var] = Some(self.graph.spill_cost(var).saturating_add(self.weight));
            self.graph.bit(var)
        })
    }

    fn read(&mut self, operand: Operand, live: &mut BitSet) {
        if let Some(bit) = operand.var().and_then(|var| self.mention(var)) {
            live.insert(bit);
        }
    }

    fn assign_all(&mut self, dests: &[Var], live_after: &BitSet) {
        for &dest in dests {
            if self.mention(dest).is_some() {
                self.graph.neighbours[dest].union_with(live_after);
            }
        }
    }
}
