//! Live variables: those that may be read before they are next assigned.
//!
//! A phi reads its operand at the end of the predecessor. Globals and outputs are live at `EXIT`,
//! and a load or call may read any global or addressed variable. Only variables that cross a block
//! boundary get a bit.

use cfgopt_ir::{Block, Edge, Function, Inst, Operand, Storage, Table, Terminator, Var};

use crate::{BitSet, Direction, Problem, SetProblem, Solved};

pub type Liveness = Solved<LiveVariables>;

#[derive(Clone, Debug)]
pub struct LiveVariables {
    vars: Vec<Var>,
    bits: Table<Var, Option<u32>>,
    in_memory: BitSet,
    at_exit: BitSet,
}

impl SetProblem for LiveVariables {
    type Member = Var;

    fn new(func: &Function) -> Self {
        let mut crosses = func.var_table(false);
        let mut assigned_in = func.var_table(Block::ENTRY);
        for block in func.blocks() {
            func.block_params(block).iter().for_each(|&param| assigned_in[param] = block);
            let mut read = |operand: Operand, assigned_in: &Table<Var, Block>| {
                operand.var().into_iter().for_each(|var| crosses[var] |= assigned_in[var] != block);
            };
            for stmt in func.stmts(block) {
                func.each_operand(&stmt.inst, |operand| read(operand, &assigned_in));
                stmt.inst.dest().into_iter().for_each(|dest| assigned_in[dest] = block);
            }
            func.each_terminator_operand(block, |operand| read(operand, &assigned_in));
        }
        let args = func.edges().flat_map(|edge| func.args(edge)).filter_map(|arg| arg.var());
        args.chain(func.outputs().iter().copied()).for_each(|var| crosses[var] = true);

        let vars: Vec<Var> = func.vars().filter(|&var| crosses[var] || !func.is_register(var)).collect();
        let mut bits = func.var_table(None);
        vars.iter().enumerate().for_each(|(bit, &var)| bits[var] = Some(bit as u32));
        let bits_where =
            |test: &dyn Fn(Var) -> bool| (0..vars.len()).filter(|&bit| test(vars[bit])).collect::<BitSet>();
        let in_memory = bits_where(&|var| !func.is_register(var));
        let at_exit = bits_where(&|var| matches!(func[var].storage, Storage::Global(_)));
        let mut problem = Self { vars, bits, in_memory, at_exit };
        let mut at_exit = problem.at_exit.clone();
        func.outputs().iter().for_each(|&output| problem.read(output.into(), &mut at_exit));
        problem.at_exit = at_exit;
        problem
    }

    fn member(&self, bit: usize) -> Var {
        self.vars[bit]
    }

    fn killed(&self, func: &Function, block: Block) -> Vec<Var> {
        let assigned = func.stmts(block).iter().filter_map(|stmt| crate::assigned(stmt.inst));
        func.block_params(block).iter().copied().chain(assigned).collect()
    }
}

impl LiveVariables {
    fn read(&self, operand: Operand, live: &mut BitSet) {
        if let Some(bit) = operand.var().and_then(|var| self.bits[var]) {
            live.insert(bit as usize);
        }
    }

    fn assign(&self, dest: Option<Var>, live: &mut BitSet) {
        if let Some(bit) = dest.and_then(|var| self.bits[var]) {
            live.remove(bit as usize);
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
        func.each_terminator_operand(block, |operand| self.read(operand, live));
        if let Terminator::Invoke(_) = func.terminator(block) {
            live.union_with(&self.in_memory);
        }
        for stmt in func.stmts(block).iter().rev() {
            self.assign(crate::assigned(stmt.inst), live);
            match stmt.inst {
                Inst::LoadVar { cell, .. } => self.read(cell.into(), live),
                Inst::Load { base, .. } if base.is_const() => {}
                Inst::Load { .. } | Inst::Call(_) => _ = live.union_with(&self.in_memory),
                _ => {}
            }
            func.each_operand(&stmt.inst, |operand| self.read(operand, live));
        }
        func.block_params(block).iter().for_each(|&param| self.assign(Some(param), live));
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, live: &mut BitSet) {
        func.args(edge).iter().for_each(|&arg| self.read(arg, live));
        self.assign(func.assigned_on(edge), live);
    }
}
