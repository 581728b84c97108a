//! The expression DAG of one block, as in textbooks. Linear.
//!
//! An operation that is repeated on the same values is one node. A store, a call or an assignment
//! to a global or addressed variable ends the sharing of the loads that it may change.

use cfgopt_ir::{Addressing, Block, Function, Inst, InstId, Operand, Terminator, Type, Var};
use rustc_hash::FxHashMap;

use crate::dataflow::named_array;
use crate::textual_var;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DagValue {
    /// A constant, or what a variable holds when the block first needs it.
    Leaf(Operand),
    /// The first statement that computes it.
    Stmt(Inst),
    Terminator,
}

#[derive(Clone, Debug)]
pub struct DagNode {
    pub value: DagValue,
    /// The indices of earlier nodes, from left to right.
    pub operands: Vec<usize>,
    /// The variables that the block leaves with this value, in the order of their assignment.
    pub labels: Vec<Var>,
    /// The statements that compute or copy it, in order.
    pub stmts: Vec<InstId>,
}

/// The nodes of the block's DAG, each after its operands.
pub fn dag(func: &Function, block: Block) -> Vec<DagNode> {
    let mut builder = Builder::new(func);
    let mut assignments = Vec::new();
    for id in func.inst_ids(block) {
        let Some(node) = builder.stmt(func[id].inst) else { continue };
        builder.nodes[node].stmts.push(id);
        if let Some(var) = crate::assigned(func[id].inst) {
            builder.assign(var, node);
            assignments.push(var);
        }
    }
    let mut operands = Vec::new();
    if let Terminator::Invoke(call) = func.terminator(block) {
        operands = builder.operands(Inst::Call(call));
    } else {
        func.each_terminator_operand(block, |operand| operands.push(builder.read(operand)));
    }
    if !operands.is_empty() || matches!(func.terminator(block), Terminator::Invoke(_)) {
        builder.add(DagValue::Terminator, operands);
    }
    for var in assignments {
        if let Some(node) = builder.holders(var.into()).remove(&textual_var(func, var).into())
            && builder.nodes[node].value != DagValue::Leaf(var.into())
        {
            builder.nodes[node].labels.push(var);
        }
    }
    builder.nodes
}

/// An operation, the type of its result, and its operands.
type Shared = FxHashMap<(Inst, Option<Type>, Vec<usize>), usize>;

struct Builder<'a> {
    func: &'a Function,
    nodes: Vec<DagNode>,
    in_registers: FxHashMap<Operand, usize>,
    in_memory: FxHashMap<Operand, usize>,
    operations: Shared,
    /// By the named array that they read, if any.
    loads: FxHashMap<Option<Operand>, Shared>,
}

impl<'a> Builder<'a> {
    fn new(func: &'a Function) -> Self {
        let (in_registers, in_memory, operations, loads) = Default::default();
        Self { func, nodes: Vec::new(), in_registers, in_memory, operations, loads }
    }

    /// A direct callee is part of the operator.
    fn operands(&mut self, inst: Inst) -> Vec<usize> {
        let (func, mut operands) = (self.func, Vec::new());
        let mut read = |operand| operands.push(self.read(operand));
        match inst {
            Inst::Call(call) if call.callee.is_const() => {
                func.operands(call.args).iter().copied().for_each(read)
            }
            Inst::LoadVar { cell, .. } => read(cell.into()),
            _ => func.each_operand(&inst, read),
        }
        operands
    }

    fn stmt(&mut self, inst: Inst) -> Option<usize> {
        let operands = self.operands(inst);
        let (dest, blank) = (Var::from_u32(0), Operand::ZERO);
        let (shared, operation) = match inst {
            Inst::Nop => return None,
            Inst::Copy { .. } | Inst::LoadVar { .. } | Inst::StoreVar { .. } => return Some(operands[0]),
            Inst::Unary { op, .. } => (&mut self.operations, Inst::Unary { op, dest, arg: blank }),
            Inst::Binary { op, .. } => {
                (&mut self.operations, Inst::Binary { op, dest, lhs: blank, rhs: blank })
            }
            Inst::AddressOf { .. } => (&mut self.operations, inst.with_dest(dest)),
            _ if inst.may_write_memory() => {
                match named_array(self.func, inst) {
                    Some(array) => _ = [Some(array), None].map(|changed| self.loads.remove(&changed)),
                    None => (self.loads, self.in_memory) = Default::default(),
                }
                return Some(self.add(DagValue::Stmt(inst), operands));
            }
            Inst::Load { addressing, .. } => {
                let addressing = if addressing.counts_bytes() { addressing } else { Addressing::Index };
                let shared = self.loads.entry(named_array(self.func, inst)).or_default();
                (shared, Inst::Load { addressing, dest, base: blank, index: blank })
            }
            _ => return Some(self.add(DagValue::Stmt(inst), operands)),
        };
        let ty = inst.dest().map(|dest| self.func[dest].ty);
        let node = *shared.entry((operation, ty, operands.clone())).or_insert(self.nodes.len());
        Some(if node == self.nodes.len() { self.add(DagValue::Stmt(inst), operands) } else { node })
    }

    fn holders(&mut self, operand: Operand) -> &mut FxHashMap<Operand, usize> {
        let is_in_memory = operand.var().is_some_and(|var| !self.func.is_register(var));
        if is_in_memory { &mut self.in_memory } else { &mut self.in_registers }
    }

    fn read(&mut self, operand: Operand) -> usize {
        let key = operand.var().map_or(operand, |var| textual_var(self.func, var).into());
        let next = self.nodes.len();
        let node = *self.holders(operand).entry(key).or_insert(next);
        if node == next { self.add(DagValue::Leaf(operand), Vec::new()) } else { node }
    }

    fn assign(&mut self, var: Var, node: usize) {
        let key = textual_var(self.func, var).into();
        self.holders(var.into()).insert(key, node);
        if !self.func.is_register(var) {
            self.loads.remove(&None);
        }
    }

    fn add(&mut self, value: DagValue, operands: Vec<usize>) -> usize {
        self.nodes.push(DagNode { value, operands, labels: Vec::new(), stmts: Vec::new() });
        self.nodes.len() - 1
    }
}
