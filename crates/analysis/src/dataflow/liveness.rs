//! Live variables: those that may be read before they are next assigned.
//!
//! A phi reads its operand at the end of the predecessor. Globals and outputs are live at `EXIT`,
//! and a load or call may read any global or addressed variable. Only variables that cross a block
//! boundary get a bit.

use cfgopt_ir::{Block, Edge, Function, Inst, Operand, Set, Storage, Table, Terminator, Var};

use crate::{BitSet, Direction, Problem, SetProblem, Solved};

pub type Liveness = Solved<LiveVariables>;

#[derive(Clone, Debug)]
pub struct LiveVariables {
    pub(super) vars: Vec<Var>,
    pub(super) bits: Table<Var, Option<u32>>,
    pub(super) in_memory: BitSet,
    pub(super) at_exit: BitSet,
}

/// The variables that some block reads without having assigned them, and the outputs.
fn crossing_vars(func: &Function) -> Set<Var> {
    let mut crosses = func.var_set();
    let mut assigned_in = func.var_table(Block::ENTRY);
    for block in func.blocks() {
        for &param in func.block_params(block) {
            assigned_in[param] = block;
        }
        let mut read = |operand: Operand, assigned_in: &Table<Var, Block>| {
            if let Some(var) = operand.var().filter(|&var| assigned_in[var] != block) {
                crosses.insert(var);
            }
        };
        for stmt in func.stmts(block) {
            func.each_operand(&stmt.inst, |operand| read(operand, &assigned_in));
            if let Some(dest) = stmt.inst.dest() {
                assigned_in[dest] = block;
            }
        }
        func.each_terminator_operand(block, |operand| read(operand, &assigned_in));
    }
    crosses.extend(func.edges().flat_map(|edge| func.args(edge)).filter_map(|arg| arg.var()));
    crosses.extend(func.outputs().iter().copied());
    crosses
}

impl SetProblem for LiveVariables {
    type Member = Var;

    fn new(func: &Function) -> Self {
        let crosses = crossing_vars(func);
        let (mut vars, mut bits) = (Vec::new(), func.var_table(None));
        let (mut in_memory, mut at_exit) = (BitSet::default(), BitSet::default());
        for var in func.vars().filter(|&var| crosses.contains(var) || !func.is_register(var)) {
            bits[var] = Some(vars.len() as u32);
            if !func.is_register(var) {
                in_memory.insert(vars.len());
            }
            if let Storage::Global(_) = func[var].storage {
                at_exit.insert(vars.len());
            }
            vars.push(var);
        }
        for bit in func.outputs().iter().filter_map(|&output| bits[output]) {
            at_exit.insert(bit as usize);
        }
        Self { vars, bits, in_memory, at_exit }
    }

    fn member(&self, bit: usize) -> Var {
        self.vars[bit]
    }

    fn killed(&self, func: &Function, block: Block) -> Vec<Var> {
        let assigned = func.stmts(block).iter().filter_map(|stmt| crate::assigned(stmt.inst));
        func.block_params(block).iter().copied().chain(assigned).collect()
    }
}

/// Whether `inst` may read a global or addressed variable that it does not name.
#[inline]
pub(super) fn may_read_variables(inst: Inst) -> bool {
    match inst {
        Inst::Load { base, .. } => !base.is_const(),
        Inst::Builtin { op, .. } => op.has_effect(),
        _ => matches!(inst, Inst::Call(_)),
    }
}

/// What a walk backward through a block keeps up to date.
pub(super) trait Live {
    fn read(&mut self, bit: usize);

    fn assign(&mut self, bit: usize);

    fn read_memory(&mut self, in_memory: &BitSet);
}

impl Live for BitSet {
    fn read(&mut self, bit: usize) {
        self.insert(bit);
    }

    fn assign(&mut self, bit: usize) {
        self.remove(bit);
    }

    fn read_memory(&mut self, in_memory: &BitSet) {
        self.union_with(in_memory);
    }
}

impl LiveVariables {
    fn read(&self, operand: Operand, live: &mut impl Live) {
        if let Some(bit) = operand.var().and_then(|var| self.bits[var]) {
            live.read(bit as usize);
        }
    }

    fn assign(&self, dest: Option<Var>, live: &mut impl Live) {
        if let Some(bit) = dest.and_then(|var| self.bits[var]) {
            live.assign(bit as usize);
        }
    }

    pub(super) fn walk_back(&self, func: &Function, block: Block, live: &mut impl Live) {
        func.each_terminator_operand(block, |operand| self.read(operand, live));
        if let Terminator::Invoke(_) = func.terminator(block) {
            live.read_memory(&self.in_memory);
        }
        for stmt in func.stmts(block).iter().rev() {
            self.assign(crate::assigned(stmt.inst), live);
            match stmt.inst {
                Inst::LoadVar { cell, .. } => self.read(cell.into(), live),
                inst if may_read_variables(inst) => live.read_memory(&self.in_memory),
                _ => {}
            }
            func.each_operand(&stmt.inst, |operand| self.read(operand, live));
        }
        for &param in func.block_params(block) {
            self.assign(Some(param), live);
        }
    }
}

impl Problem for LiveVariables {
    type State = BitSet;

    const DIRECTION: Direction = Direction::Backward;

    fn bottom(&self) -> BitSet {
        BitSet::default()
    }

    fn boundary(&self) -> BitSet {
        self.at_exit.clone()
    }

    fn join(&self, live: &mut BitSet, other: &BitSet) -> bool {
        live.union_with(other)
    }

    fn transfer(&self, func: &Function, block: Block, live: &mut BitSet) {
        self.walk_back(func, block, live);
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, live: &mut BitSet) {
        for &arg in func.args(edge) {
            self.read(arg, live);
        }
        self.assign(func.assigned_on(edge), live);
    }
}
