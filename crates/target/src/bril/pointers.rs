//! Finds out which `int`s of untyped code are addresses, and of what, by unification.
//!
//! Where the uses disagree, or a block of memory is never freed, the types stay as they are.

use cfgopt_analysis::DisjointSets;
use cfgopt_ir::{
    BinaryOp, Declaration, EntityRef, Function, Inst, Module, Operand, Raw, Terminator, Type, Var,
};
use rustc_hash::FxHashMap;

/// Sums may need another round once their operands are known; real code needs two or three.
const MAX_ROUNDS: usize = 64;

pub(super) fn infer(module: &mut Module) {
    let is_untyped = |func: &Function| {
        func.all_stmts()
            .any(|stmt| matches!(stmt.inst, Inst::Alloc { dest, .. } if !func[dest].ty.is_pointer()))
    };
    if !module.functions.iter().any(is_untyped) {
        return;
    }
    // A node for each function's result, and then for each variable.
    let mut firsts = Vec::new();
    let mut count = module.symbols.count();
    for func in &module.functions {
        firsts.push(count);
        count += func.var_count();
    }
    let mut classes = Classes {
        sets: DisjointSets::new(count),
        pointee: FxHashMap::default(),
        freed: Vec::new(),
        sums: Vec::new(),
    };
    let params: FxHashMap<_, Vec<u32>> = (module.functions.iter().zip(&firsts))
        .map(|(func, first)| {
            (func.symbol(), func.params().iter().map(|param| (first + param.index()) as u32).collect())
        })
        .collect();
    for (func, &first) in module.functions.iter().zip(&firsts) {
        classes.constrain(func, first, &params);
    }
    classes.settle_sums();

    let mut scalars = FxHashMap::default();
    for (func, first) in module.functions.iter().zip(&firsts) {
        for var in func.vars().filter(|&var| func[var].ty != Type::INT) {
            scalars.insert(classes.sets.find((first + var.index()) as u32), func[var].ty);
        }
    }
    let freed: rustc_hash::FxHashSet<u32> =
        std::mem::take(&mut classes.freed).into_iter().map(|node| classes.sets.find(node)).collect();
    let mut type_of = |node: usize| {
        let (mut class, mut depth) = (classes.sets.find(node as u32), 0);
        while let Some(pointee) = classes.pointee.get(&class).filter(|_| depth < Type::MAX_POINTERS) {
            freed.contains(&class).then_some(())?;
            (class, depth) = (pointee.map_or(u32::MAX, |pointee| classes.sets.find(pointee)), depth + 1);
        }
        let scalar = scalars.get(&class).copied().unwrap_or(Type::INT);
        (1..Type::MAX_POINTERS).contains(&depth).then(|| (0..depth).fold(scalar, |ty, _| ty.pointer()))
    };
    for (func, first) in module.functions.iter_mut().zip(firsts) {
        for var in func.vars() {
            if let Some(ty) = type_of(first + var.index()).filter(|_| func[var].ty == Type::INT) {
                Raw(func).set_type(var, ty);
            }
        }
        module.symbols.adopt_params(func);
        if let Some(symbol) = func.symbol()
            && let Declaration::Function(signature) = &mut module.symbols[symbol]
        {
            signature.result = signature.result.map(|ty| type_of(symbol.index()).unwrap_or(ty));
        }
    }
}

struct Classes {
    sets: DisjointSets,
    /// The classes of addresses, each with that of its cells if one is known.
    pointee: FxHashMap<u32, Option<u32>>,
    freed: Vec<u32>,
    /// A sum or difference, and an operand that makes it an address by being one.
    sums: Vec<(u32, u32)>,
}

impl Classes {
    fn constrain(
        &mut self,
        func: &Function,
        first: usize,
        params: &FxHashMap<Option<cfgopt_ir::Symbol>, Vec<u32>>,
    ) {
        let var = |var: Var| (first + var.index()) as u32;
        let node = |operand: Operand| operand.var().map(var);
        for block in func.all_blocks() {
            for stmt in func.stmts(block) {
                match stmt.inst {
                    Inst::Copy { dest, src } => self.unify(Some(var(dest)), node(src)),
                    Inst::Binary { op: BinaryOp::Add, dest, lhs, rhs } => {
                        self.sums.extend(
                            [lhs, rhs].into_iter().filter_map(node).map(|operand| (var(dest), operand)),
                        );
                    }
                    Inst::Binary { op: BinaryOp::Sub, dest, lhs, .. } => {
                        self.sums.extend(node(lhs).map(|lhs| (var(dest), lhs)))
                    }
                    Inst::Alloc { dest, .. } => self.point(Some(var(dest)), None),
                    Inst::Free { pointer } => self.freed.extend(node(pointer)),
                    Inst::Load { dest, base, .. } => self.point(node(base), Some(var(dest))),
                    Inst::Store { base, value, .. } => self.point(node(base), node(value)),
                    Inst::Call(call) if let Some(callee) = func.symbol_of(call.callee) => {
                        let pairs = func
                            .operands(call.args)
                            .iter()
                            .zip(params.get(&Some(callee)).into_iter().flatten());
                        for (&arg, &param) in pairs {
                            self.unify(node(arg), Some(param));
                        }
                        self.unify(call.dest.map(var), Some(callee.as_u32()));
                    }
                    _ => {}
                }
            }
            if let Terminator::Return(Some(value)) = func.terminator(block) {
                self.unify(node(value), func.symbol().map(|symbol| symbol.as_u32()));
            }
            for &edge in func.succs(block) {
                let pairs = func.args(edge).iter().zip(func.block_params(func.target(edge)));
                for (&arg, &param) in pairs {
                    self.unify(node(arg), Some(var(param)));
                }
            }
        }
    }

    fn point(&mut self, address: Option<u32>, cell: Option<u32>) {
        if let Some(class) = address.map(|address| self.sets.find(address)) {
            let known = self.pointee.entry(class).or_insert(None);
            *known = known.or(cell);
            let known = *known;
            self.unify(known, cell);
        }
    }

    fn unify(&mut self, mut a: Option<u32>, mut b: Option<u32>) {
        while let Some((x, y)) =
            a.zip(b).map(|(a, b)| (self.sets.find(a), self.sets.find(b))).filter(|(x, y)| x != y)
        {
            self.sets.attach(x, y);
            let Some(moved) = self.pointee.remove(&x) else { return };
            let kept = self.pointee.entry(y).or_insert(None);
            (a, b) = (moved, *kept);
            *kept = kept.or(moved);
        }
    }

    fn settle_sums(&mut self) {
        let mut sums = std::mem::take(&mut self.sums);
        for _ in 0..MAX_ROUNDS {
            let before = sums.len();
            sums.retain(|&(sum, operand)| {
                let is_address = self.pointee.contains_key(&self.sets.find(operand));
                self.unify(Some(sum).filter(|_| is_address), Some(operand));
                !is_address
            });
            if sums.len() == before {
                break;
            }
        }
    }
}
