//! Constant propagation on the flat lattice, as in textbooks: every edge counts, whatever its branch tests.
//!
//! Parameters, globals and the inputs that nothing assigns start as unknown, and the other variables as
//! undefined. That is the textbook's choice, and a run may read 0 there, so no pass relies on it.

use std::sync::Arc;

use cfgopt_ir::{Block, Builtin, Const, Edge, EntityRef, Function, Inst, Operand, Storage, Terminator, Var};

use crate::{Direction, Problem, evaluate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constancy {
    /// No definition has reached the point.
    Undefined,
    Constant(Const),
    NotAConstant,
}

impl Constancy {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Undefined, only) | (only, Self::Undefined) => only,
            _ if self == other => self,
            _ => Self::NotAConstant,
        }
    }
}

pub struct Constants {
    on_entry: ConstantMap,
    /// The variables that a store or call may assign.
    in_memory: Vec<Var>,
}

impl Constants {
    pub fn new(func: &Function) -> Self {
        let mut on_entry = ConstantMap::new(func);
        let inputs = func.inputs().iter().filter(|input| input.is_required).map(|input| input.var);
        let globals = func.vars().filter(|&var| matches!(func[var].storage, Storage::Global(_)));
        for var in func.params().iter().copied().chain(inputs).chain(globals) {
            on_entry.set(var, Constancy::NotAConstant);
        }
        Self { on_entry, in_memory: func.vars().filter(|&var| !func.is_register(var)).collect() }
    }

    fn forget_memory(&self, map: &mut ConstantMap) {
        for &var in &self.in_memory {
            map.set(var, Constancy::NotAConstant);
        }
    }
}

impl Problem for Constants {
    type State = ConstantMap;

    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self) -> ConstantMap {
        ConstantMap { root: Tree::Undefined, ..self.on_entry }
    }

    fn boundary(&self) -> ConstantMap {
        self.on_entry.clone()
    }

    fn join(&self, map: &mut ConstantMap, other: &ConstantMap) -> bool {
        let mut has_changed = false;
        map.root = map.root.meet(&other.root, &mut has_changed);
        has_changed
    }

    fn transfer(&self, func: &Function, block: Block, map: &mut ConstantMap) {
        let mut has_forgotten = false;
        for stmt in func.stmts(block) {
            if stmt.inst.may_write_memory() && !std::mem::replace(&mut has_forgotten, true) {
                self.forget_memory(map);
            }
            if let Some(dest) = crate::assigned(stmt.inst) {
                map.set(dest, map.result(func, stmt.inst, dest));
                has_forgotten &= func.is_register(dest);
            }
        }
        if let Terminator::Invoke(_) = func.terminator(block) {
            self.forget_memory(map);
        }
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, map: &mut ConstantMap) {
        if let Some(result) = func.assigned_on(edge) {
            map.set(result, Constancy::NotAConstant);
        }
        let before = map.clone();
        for (&param, &arg) in func.block_params(func.target(edge)).iter().zip(func.args(edge)) {
            map.set(param, before.copied(func, arg, param));
        }
    }
}

/// A value of the lattice for each variable. Maps share what they have in common, since there is one for each
/// block and neighbours differ little.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstantMap {
    root: Tree,
    height: u32,
}

impl ConstantMap {
    fn new(func: &Function) -> Self {
        Self { root: Tree::Undefined, height: func.var_count().next_power_of_two().ilog2() }
    }

    /// The variables that are not undefined.
    pub fn defined(&self) -> Vec<(Var, Constancy)> {
        let (mut found, mut pending) = (Vec::new(), vec![(&self.root, 0)]);
        while let Some((tree, number)) = pending.pop() {
            match tree {
                Tree::Undefined => {}
                Tree::Leaf(value) => found.push((Var::new(number), *value)),
                Tree::Fork(halves) => {
                    pending.extend([(&halves[1], 2 * number + 1), (&halves[0], 2 * number)])
                }
            }
        }
        found
    }

    fn get(&self, var: Var) -> Constancy {
        let (mut tree, mut height) = (&self.root, self.height);
        while let Tree::Fork(halves) = tree {
            height -= 1;
            tree = &halves[var.index() >> height & 1];
        }
        if let Tree::Leaf(value) = tree { *value } else { Constancy::Undefined }
    }

    fn set(&mut self, var: Var, value: Constancy) {
        if self.get(var) != value {
            self.root = self.root.with(var.index(), self.height, value);
        }
    }

    fn of(&self, func: &Function, operand: Operand) -> Constancy {
        match (operand.var(), func.const_of(operand)) {
            (Some(var), _) => self.get(var),
            (_, Some(Const::Undefined(_)) | None) => Constancy::Undefined,
            (_, Some(constant)) => Constancy::Constant(constant),
        }
    }

    /// A literal takes the type of `dest`, so that equal values are equal constants.
    fn copied(&self, func: &Function, src: Operand, dest: Var) -> Constancy {
        match self.of(func, src) {
            Constancy::Constant(constant) => {
                let retyped = constant.word().and_then(|word| Const::from_word(word, func[dest].ty));
                Constancy::Constant(retyped.unwrap_or(constant))
            }
            other => other,
        }
    }

    fn result(&self, func: &Function, inst: Inst, dest: Var) -> Constancy {
        match inst {
            Inst::Copy { src, .. } | Inst::StoreVar { value: src, .. } => self.copied(func, src, dest),
            Inst::LoadVar { cell, .. } => self.copied(func, cell.into(), dest),
            Inst::Unary { .. } | Inst::Binary { .. } | Inst::Builtin { op: Builtin::Select, .. } => {
                self.computed(func, inst, dest)
            }
            _ => Constancy::NotAConstant,
        }
    }

    fn computed(&self, func: &Function, inst: Inst, dest: Var) -> Constancy {
        let mut operands = smallvec::SmallVec::<[Constancy; 3]>::new();
        func.each_operand(&inst, |operand| operands.push(self.of(func, operand)));
        if operands.contains(&Constancy::NotAConstant) {
            return Constancy::NotAConstant;
        }
        if operands.contains(&Constancy::Undefined) {
            return Constancy::Undefined;
        }
        let word_of = |operand| {
            if let Constancy::Constant(constant) = self.of(func, operand) { constant.word() } else { None }
        };
        let result = evaluate(func, inst, word_of).and_then(|word| Const::from_word(word, func[dest].ty));
        result.map_or(Constancy::NotAConstant, Constancy::Constant)
    }
}

/// A binary tree on the bits of a variable's number, and so at most 32 deep. All that is undefined is cut
/// off, which gives equal maps equal trees.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Tree {
    Undefined,
    Leaf(Constancy),
    Fork(Arc<[Self; 2]>),
}

impl Tree {
    fn with(&self, number: usize, height: u32, value: Constancy) -> Self {
        let Some(below) = height.checked_sub(1) else {
            return if value == Constancy::Undefined { Self::Undefined } else { Self::Leaf(value) };
        };
        let mut halves = if let Self::Fork(halves) = self {
            (**halves).clone()
        } else {
            [Self::Undefined, Self::Undefined]
        };
        let half = &mut halves[number >> below & 1];
        *half = half.with(number, below, value);
        if let [Self::Undefined, Self::Undefined] = halves {
            Self::Undefined
        } else {
            Self::Fork(halves.into())
        }
    }

    /// It is made of the nodes of `other` wherever it can be, so that the next meet with a tree like that has
    /// little to compare.
    fn meet(&self, other: &Self, has_changed: &mut bool) -> Self {
        match (self, other) {
            _ if self.is(other) => self.clone(),
            (_, Self::Undefined) => self.clone(),
            (Self::Leaf(ours), Self::Leaf(theirs)) => {
                *has_changed |= ours.meet(*theirs) != *ours;
                Self::Leaf(ours.meet(*theirs))
            }
            (Self::Fork(ours), Self::Fork(theirs)) => {
                let halves = [0, 1].map(|half| ours[half].meet(&theirs[half], has_changed));
                let has_them = |fork: &&Arc<[Self; 2]>| fork[0].is(&halves[0]) && fork[1].is(&halves[1]);
                Self::Fork(
                    [theirs, ours].into_iter().find(has_them).cloned().unwrap_or_else(|| halves.into()),
                )
            }
            _ => {
                *has_changed = true;
                other.clone()
            }
        }
    }

    /// Whether both are equal without a look inside.
    fn is(&self, other: &Self) -> bool {
        if let (Self::Fork(ours), Self::Fork(theirs)) = (self, other) {
            Arc::ptr_eq(ours, theirs)
        } else {
            self == other
        }
    }
}
