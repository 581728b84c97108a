//! `&a` with an offset, where nothing says how large `a` is.

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Address, BinaryOp, Function, Inst, Operand, Pos, Site, Var};

use super::lower::Lowering;
use crate::Diagnostic;

#[derive(Default)]
struct Objects {
    /// Named only by `&`, which is offset or passed on. As arrays they are right whatever their size.
    as_arrays: Vec<Var>,
    /// Offset, but also used as plain variables.
    conflicts: Vec<(Var, Pos)>,
}

/// What becomes of an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Dereferenced,
    PassedOn,
    Offset,
}

fn unsized_objects(func: &Function) -> Objects {
    let mut objects = Objects::default();
    if !func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::AddressOf { target: Address::Var(_), .. })) {
        return objects;
    }
    let graph = func.analysis::<DefUse>();
    let inst_of = |node| if let Site::Stmt(id) = graph.site(node) { Some(func[id].inst) } else { None };
    let (mut fates, mut pending) = (graph.table(Fate::Dereferenced), Vec::new());
    for node in graph.nodes() {
        let fate = match inst_of(node) {
            Some(Inst::Binary { op: BinaryOp::Add | BinaryOp::Sub, .. }) => Fate::Offset,
            Some(Inst::Load { index, .. } | Inst::Store { index, .. }) if index != Operand::ZERO => {
                Fate::Offset
            }
            Some(Inst::Call(_)) => Fate::PassedOn,
            _ => continue,
        };
        // The last input of a store may be the value, which is not offset.
        let stores_register = matches!(inst_of(node), Some(Inst::Store { value, .. })
            if value.var().is_some_and(|var| func.is_register(var)));
        pending.extend(
            graph.inputs(node).iter().rev().skip(usize::from(stores_register)).map(|&input| (input, fate)),
        );
    }
    while let Some((node, fate)) = pending.pop() {
        if fates[node] < fate {
            fates[node] = fate;
            if matches!(inst_of(node), None | Some(Inst::Copy { .. })) {
                pending.extend(graph.inputs(node).iter().map(|&input| (input, fate)));
            }
        }
    }

    let mut plain = func.var_set();
    plain.extend(func.params().iter().copied());
    for block in func.all_blocks() {
        func.each_block_dest(block, |var| plain.extend([var]));
        func.each_block_operand(block, |operand| plain.extend(operand.var()));
    }
    for node in graph.nodes().filter(|&node| fates[node] > Fate::Dereferenced) {
        if let (Some(Inst::AddressOf { target: Address::Var(var), .. }), Site::Stmt(id)) =
            (inst_of(node), graph.site(node))
        {
            match (plain.contains(var), fates[node]) {
                (false, _) => objects.as_arrays.push(var),
                (true, Fate::Offset) => objects.conflicts.push((var, func[id].pos)),
                (true, _) => {}
            }
        }
    }
    objects
}

impl Lowering<'_> {
    /// For a fragment or a function with a loose header.
    pub(super) fn size_objects(&mut self) {
        let Objects { as_arrays, conflicts } = unsized_objects(&self.flow.func);
        let func = &self.flow.func;
        let is_open = |var: Var| {
            let usage = self.scope.usage_of(var);
            !usage.is_declared
                && (usage.is_bound || !usage.is_indexed)
                && self.symbols.lookup(func.var_name(var)).is_none()
        };
        for (var, pos) in conflicts.into_iter().filter(|&(var, _)| is_open(var)) {
            let name = func.var_name(var);
            let error = Diagnostic::new(
                pos,
                format!(
                    "this address is offset as if `{name}` were an array, \
                     but `{name}` is also used as one value"
                ),
            );
            self.flow.errors.push(error.help(format!(
                "write `{name}[0]` for its first cell, or declare `var {name}` if it has only one"
            )));
        }
        let arrays: Vec<Var> = as_arrays.into_iter().filter(|&var| is_open(var)).collect();
        for var in arrays {
            self.scope.note_indexed(var);
        }
    }
}
