//! Finds the values that can stay on the stack: each is computed where its one use needs it.
//!
//! ```text
//!   t = a * b;  u = c + t;  return u   ⇒   c  a  b  mul  add  return
//! ```
//!
//! A statement moves down its block if it passes no assignment of what it reads, and if loads and effects
//! keep their order. Operands are tried last first, so what a tree already holds is never passed. Linear.

use cfgopt_ir::{Block, Builtin, Function, Inst, InstId, Operand, Table, Var};

/// The writer recurses through a tree.
const MAX_DEPTH: usize = 64;

pub(super) struct Trees {
    /// The statement of each variable that stays on the stack.
    pub(super) stacked: Table<Var, Option<InstId>>,
    pub(super) uses: Table<Var, u32>,
    /// A parameter has one to start with.
    pub(super) definitions: Table<Var, u32>,
}

/// The operands in the order that they have on the stack.
fn pushed(func: &Function, inst: &Inst) -> Vec<Operand> {
    let mut operands = Vec::new();
    func.each_operand(inst, |operand| operands.push(operand));
    if let Inst::Call(_) | Inst::Builtin { op: Builtin::Select, .. } = inst {
        operands.rotate_left(1);
    }
    operands
}

impl Trees {
    pub(super) fn of(func: &Function) -> Self {
        let (mut uses, mut definitions) = (func.var_table(0), func.var_table(0));
        func.params().iter().for_each(|&param| definitions[param] += 1);
        for block in func.blocks() {
            func.each_block_operand(block, |operand| {
                operand.var().into_iter().for_each(|var| uses[var] += 1)
            });
            func.each_block_dest(block, |dest| definitions[dest] += 1);
        }
        let mut trees = Self { stacked: func.var_table(None), uses, definitions };
        let mut assigned_at = func.var_table(None);
        for block in func.blocks() {
            Search::new(func, block, &mut trees, &mut assigned_at).run(block);
        }
        trees
    }
}

#[derive(Clone, Copy)]
struct Node {
    id: InstId,
    /// The next statement that assigns a variable that this one reads.
    deadline: usize,
    reads: bool,
    has_effect: bool,
    is_moved: bool,
}

/// Statements are known by their places in the block.
struct Search<'a> {
    func: &'a Function,
    trees: &'a mut Trees,
    /// Where the block first assigns each variable. It is left empty.
    assigned_at: &'a mut Table<Var, Option<usize>>,
    nodes: Vec<Node>,
    /// The statements that read memory, and those with effects. Those at the end may be out of the way by
    /// now.
    readers: Vec<usize>,
    effects: Vec<usize>,
}

impl<'a> Search<'a> {
    fn new(
        func: &'a Function,
        block: Block,
        trees: &'a mut Trees,
        assigned_at: &'a mut Table<Var, Option<usize>>,
    ) -> Self {
        let mut nodes = Vec::with_capacity(func.stmts(block).len());
        for (place, id) in func.inst_ids(block).enumerate().rev() {
            let (inst, mut deadline) = (func[id].inst, usize::MAX);
            let mut reads = matches!(inst, Inst::Load { .. });
            func.each_operand(&inst, |operand| {
                reads |= operand.var().is_some_and(|var| !func.is_register(var));
                deadline =
                    operand.var().and_then(|var| assigned_at[var]).map_or(deadline, |at| at.min(deadline));
            });
            let has_effect = inst.has_effect() || inst.dest().is_some_and(|dest| !func.is_register(dest));
            nodes.push(Node { id, deadline, reads, has_effect, is_moved: false });
            if let Some(dest) = inst.dest() {
                assigned_at[dest] = Some(place);
            }
        }
        nodes.reverse();
        let those = |test: fn(&Node) -> bool| (0..nodes.len()).filter(|&place| test(&nodes[place])).collect();
        let (readers, effects) = (those(|node| node.reads), those(|node| node.has_effect));
        Self { func, trees, assigned_at, nodes, readers, effects }
    }

    fn run(mut self, block: Block) {
        let (func, end) = (self.func, self.nodes.len());
        let mut operands = Vec::new();
        func.each_terminator_operand(block, |operand| operands.push(operand));
        self.gather(operands, end, end, 0);
        for root in (0..end).rev() {
            if !self.nodes[root].is_moved {
                self.gather(pushed(func, &func[self.nodes[root].id].inst), root, root, 0);
            }
        }
        func.each_block_dest(block, |dest| self.assigned_at[dest] = None);
    }

    /// Moves what it can of the operands of `user` to `root`, where their tree is written.
    fn gather(&mut self, operands: Vec<Operand>, user: usize, root: usize, depth: usize) {
        let func = self.func;
        for var in operands.into_iter().rev().filter_map(Operand::var) {
            if let Some(place) = self.assigned_at[var].filter(|&place| place < user)
                && (self.trees.definitions[var], self.trees.uses[var]) == (1, 1)
                && func.is_register(var)
                && depth < MAX_DEPTH
                && self.may_move(place, root)
            {
                let id = self.nodes[place].id;
                (self.nodes[place].is_moved, self.trees.stacked[var]) = (true, Some(id));
                self.gather(pushed(func, &func[id].inst), place, root, depth + 1);
            }
        }
    }

    fn may_move(&mut self, place: usize, root: usize) -> bool {
        let nodes = &self.nodes;
        let is_in_the_way = |places: &mut Vec<usize>| {
            while places.pop_if(|&mut last| last >= root || nodes[last].is_moved).is_some() {}
            places.last().is_some_and(|&last| last > place)
        };
        let Node { deadline, reads, has_effect, .. } = nodes[place];
        deadline >= root
            && !((reads || has_effect) && is_in_the_way(&mut self.effects))
            && !(has_effect && is_in_the_way(&mut self.readers))
    }
}
