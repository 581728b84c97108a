//! Edits that can break a function's invariants, for the readers, SSA and the back ends.

use crate::{Address, Block, Condition, Const, Edge, EntityRef, Form, Function, Input, Inst, Name, Operand};
use crate::{Pos, Set, Site, Storage, Symbol, Terminator, Type, Unassigned, Var};

/// Access to those edits. Whoever makes one must restore the invariants that [`verify`](crate::verify) lists.
/// The `cfgopt` crate does not export this.
pub struct Raw<'a>(pub &'a mut Function);

impl Raw<'_> {
    fn edit(&mut self) -> &mut Function {
        self.0.touch_code();
        self.0
    }

    /// Sizes the arenas for about this many statements.
    pub fn reserve(self, stmts: usize) {
        self.0.stmts.reserve(stmts);
        self.0.vars.reserve(stmts);
        self.0.names.reserve(stmts * 8);
        self.0.blocks.reserve_exact(3 + stmts / 5);
        self.0.edges.reserve_exact(4 + stmts / 3);
    }

    pub fn set_form(mut self, form: Form) {
        self.edit().form = form;
    }

    pub fn set_shows_ssa(self, shows_ssa: bool) {
        self.0.shows_ssa = shows_ssa;
    }

    pub fn set_unassigned(mut self, unassigned: Unassigned) {
        self.edit().unassigned = unassigned;
    }

    /// The signature must have their types already, or get them from
    /// [`Symbols::adopt_params`](crate::Symbols::adopt_params).
    pub fn set_params(mut self, params: Vec<Var>) {
        self.edit().params = params;
    }

    pub fn set_inputs(mut self, inputs: Vec<Input>) {
        self.edit().inputs = inputs;
    }

    pub fn set_outputs(mut self, outputs: Vec<Var>) {
        self.edit().outputs = outputs;
    }

    #[inline]
    pub fn set_type(mut self, var: Var, ty: Type) {
        self.edit().vars[var].ty = ty;
    }

    pub fn set_storage(mut self, var: Var, storage: Storage) {
        self.edit().vars[var].storage = storage;
    }

    pub fn set_name(mut self, var: Var, name: Name) {
        self.edit().vars[var].name = name;
    }

    /// Makes `var` a version of `origin`, under `name`.
    pub fn set_origin(mut self, var: Var, origin: Var, name: Name) {
        let data = &mut self.edit().vars[var];
        (data.origin, data.name) = (origin, name);
    }

    /// Moves the statements together in layout order, if edits have left much room between them.
    pub fn repack(self) {
        self.0.repack();
    }

    /// Gives the blocks new handles in layout order, if many are no longer `near` to the next.
    pub fn renumber_scattered_blocks(self, near: usize) {
        self.0.renumber_scattered_blocks(near);
    }

    /// Records that each edge out of the block can be taken.
    pub fn mark_executable(self, block: Block) {
        for &edge in self.0.blocks[block].succs.as_slice(&self.0.edge_lists) {
            self.0.edges[edge].executable = true;
        }
    }

    /// Exchanges the edges of a branch, which must get the opposite condition.
    pub fn invert_branch(self, block: Block, opposite: Condition) {
        let func = self.0;
        func.replace_terminator(block, Terminator::Branch(opposite));
        func.blocks[block].succs.as_mut_slice(&mut func.edge_lists).swap(0, 1);
        func.touch_graph();
    }

    /// Whether the edge's jump stands in the text even where it leads to the next line.
    #[inline]
    pub fn set_written(self, edge: Edge, written: bool) {
        self.0.set_written(edge, written);
    }

    pub fn set_cold(self, block: Block) {
        self.0.blocks[block].is_cold = true;
    }

    /// Puts a block on any edge, even a pinned one.
    pub fn interpose(self, edge: Edge) -> Block {
        self.0.interpose(edge)
    }

    /// A block whose start runs on this edge only: its target, or a new block. That is made even on
    /// a preserved edge, since code that belongs there has nowhere else to go. The edge must not be
    /// computed, leave the function or enter a `catch` that others enter too.
    pub fn block_starting(self, edge: Edge) -> Block {
        let target = self.0.target(edge);
        if target.is_real() && self.0.preds(target).len() == 1 { target } else { self.interpose(edge) }
    }

    /// Like [`block_starting`](Self::block_starting), but the block's end runs on this edge only.
    pub fn block_ending(self, edge: Edge) -> Block {
        let source = self.0.source(edge);
        if source.is_real() && self.0.jump_edge(source).is_some() { source } else { self.interpose(edge) }
    }

    /// Forgets the label addresses that no statement in `blocks` takes any more.
    pub fn recount_taken_addresses(self, blocks: &[Block]) {
        let func = self.0;
        if !func.takes_label_addresses {
            return;
        }
        let mut taken = func.block_set();
        for stmt in blocks.iter().flat_map(|&block| func.stmts(block)) {
            if let Inst::AddressOf { target: Address::Label(block), .. } = stmt.inst {
                taken.insert(block);
            }
        }
        for (block, data) in &mut func.blocks {
            data.address_taken = taken.contains(block);
        }
    }

    /// Makes this the function `symbol`, in a module where `map` gives each symbol that it mentions.
    /// No two may be mapped to one.
    pub fn relink(self, name: &str, symbol: Symbol, map: impl Fn(Symbol) -> Symbol) {
        (self.0.name, self.0.symbol) = (name.into(), Some(symbol));
        self.map_symbols(map);
    }

    /// The same for the symbols that it mentions alone.
    pub(crate) fn map_symbols(mut self, map: impl Fn(Symbol) -> Symbol) {
        let func = self.edit();
        func.globals = None;
        let mapped = |constant| match constant {
            Const::Symbol(symbol) => Const::Symbol(map(symbol)),
            Const::Function(symbol) => Const::Function(map(symbol)),
            other => other,
        };
        func.consts = func.consts.iter().copied().map(mapped).collect();
        for data in func.vars.values_mut() {
            if let Storage::Global(symbol) = &mut data.storage {
                *symbol = map(*symbol);
            }
        }
        for stmt in &mut func.stmts {
            if let Inst::AddressOf { target: Address::Symbol(symbol), .. } = &mut stmt.inst {
                *symbol = map(*symbol);
            }
        }
    }

    /// Replaces every source position.
    pub fn map_positions(mut self, map: impl Fn(Pos) -> Pos) {
        let func = self.edit();
        func.pos = map(func.pos);
        for block in func.blocks.values_mut() {
            (block.pos, block.terminator_pos) = (map(block.pos), map(block.terminator_pos));
        }
        for stmt in &mut func.stmts {
            stmt.pos = map(stmt.pos);
        }
    }

    /// Replaces every variable that the block reads or assigns.
    pub fn map_block_vars(mut self, block: Block, map: impl Fn(Var) -> Var) {
        let func = self.edit();
        func.map_block_operands(block, |operand| operand.var().map_or(operand, |var| map(var).into()));
        let data = &mut func.blocks[block];
        for param in data.params.as_mut_slice(&mut func.var_lists) {
            *param = map(*param);
        }
        for stmt in &mut func.stmts[data.stmts.range()] {
            if let Some(dest) = stmt.inst.dest() {
                stmt.inst = stmt.inst.with_dest(map(dest));
            }
        }
        if let Terminator::Invoke(call) = &mut data.terminator {
            call.dest = call.dest.map(map).into();
        }
    }

    /// Replaces every variable that the code reads or assigns, and the outputs.
    pub fn map_vars(self, map: impl Fn(Var) -> Var) {
        let mut next = Some(Block::ENTRY);
        while let Some(block) = next {
            Raw(self.0).map_block_vars(block, &map);
            next = self.0.next_block(block);
        }
        for output in &mut self.0.outputs {
            *output = map(*output);
        }
    }

    /// Maps the block's operands, and deletes the statements that assign a variable which `map` replaces.
    #[inline]
    pub fn substitute(mut self, block: Block, mut map: impl FnMut(Operand) -> Operand) {
        let func = self.edit();
        let stmts = &mut func.stmts[func.blocks[block].stmts.range()];
        let mut kept = 0;
        for index in 0..stmts.len() {
            if stmts[index].inst.dest().is_none_or(|dest| map(dest.into()) == dest.into()) {
                stmts[kept] = stmts[index];
                stmts[kept].inst.each_operand_mut(&mut func.operand_lists, |read| *read = map(*read));
                kept += 1;
            }
        }
        func.truncate(block, kept);
        func.map_end_operands(block, map);
    }

    /// Makes a site assign `dest`, if given, and read `reads` in place of its register variables,
    /// from left to right.
    #[inline]
    pub fn rename(self, block: Block, site: Site, dest: Option<Var>, reads: impl Iterator<Item = Operand>) {
        self.rename_among(None, block, site, dest, reads);
    }

    /// The same, where `reads` are for `only` these variables, if given.
    #[inline]
    pub fn rename_among(
        mut self,
        only: Option<&Set<Var>>,
        block: Block,
        site: Site,
        dest: Option<Var>,
        mut reads: impl Iterator<Item = Operand>,
    ) {
        let func = self.edit();
        let is_register = |var: Var| func.vars[var].storage == Storage::Register;
        let mut read = |operand: &mut Operand| {
            if operand
                .var()
                .is_some_and(|var| only.map_or_else(|| is_register(var), |only| only.contains(var)))
            {
                *operand = reads.next().expect("one replacement for each register operand");
            }
        };
        match (site, dest) {
            (Site::Stmt(id), _) => {
                let inst = &mut func.stmts[id.index()].inst;
                inst.each_operand_mut(&mut func.operand_lists, read);
                *inst = dest.map_or(*inst, |dest| inst.with_dest(dest));
            }
            (Site::Terminator, _) => {
                let terminator = &mut func.blocks[block].terminator;
                terminator.each_operand_mut(&mut func.operand_lists, read);
                if let (Terminator::Invoke(call), Some(dest)) = (terminator, dest) {
                    call.dest = dest.into();
                }
            }
            (Site::Param(index), Some(dest)) => {
                func.blocks[block].params.as_mut_slice(&mut func.var_lists)[index as usize] = dest;
            }
            (Site::Arg(edge, index), _) => {
                read(&mut func.edges[edge].args.as_mut_slice(&mut func.arg_lists)[index as usize]);
            }
            (Site::Outputs, _) => {
                for output in &mut func.outputs {
                    let mut operand = Operand::from(*output);
                    read(&mut operand);
                    *output = operand.var().expect("an output stays a variable");
                }
            }
            (Site::Initial | Site::Merge | Site::Param(_), _) => {}
        }
    }
}
