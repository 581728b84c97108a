//! Lays out one function: its header, labels, phis and jumps.

use std::borrow::Cow;

use cfgopt_analysis::DefUse;
use cfgopt_ir::{Block, Condition, Edge, EdgeKind, Function, Inst, Table, Terminator, Type, Unassigned, Var};

use super::annotations::{FunctionTypes, ModuleTypes};
use super::printer::Printer;
use crate::Names;
use crate::tac::read::has_implicit_outputs;

pub(super) fn write(func: &Function, names: &Names<'_>, module: &ModuleTypes) -> String {
    let mut body = Body::new(func, names, module);
    body.printer.out.reserve(func.size() * 24 + 64);
    body.header();
    func.all_blocks().for_each(|block| body.block(block));
    if !func.is_fragment() {
        body.printer.text("}\n");
    }
    body.printer.take()
}

pub(super) struct Body<'a> {
    func: &'a Function,
    names: &'a Names<'a>,
    types: FunctionTypes<'a>,
    pub(super) printer: Printer<'a>,
    indent: &'static str,
    /// Whether `ifFalse a < b` stays so, where the canonical form has `if a >= b`.
    pub(super) keeps_conditions: bool,
    /// Each block's index in the layout, if the function has phis, whose operands go in that order.
    positions: Table<Block, u32>,
    /// The label of the end of the function, if a jump or phi needs one.
    end_label: Option<Cow<'a, str>>,
}

impl<'a> Body<'a> {
    pub(super) fn new(func: &'a Function, names: &'a Names<'a>, module: &'a ModuleTypes) -> Self {
        let mut positions = Table::new(0, 0);
        if func.all_blocks().any(|block| !func.block_params(block).is_empty()) {
            positions = func.block_table(0);
            func.all_blocks().zip(0..).for_each(|(block, position)| positions[block] = position);
        }
        let types = FunctionTypes::of(func, names.symbols.symbols, module);
        let mut body = Self {
            func,
            names,
            types,
            printer: Printer::new(func, names),
            indent: "    ",
            keeps_conditions: false,
            positions,
            end_label: None,
        };
        if !func.block_params(Block::EXIT).is_empty()
            || func.preds(Block::EXIT).iter().any(|&edge| body.names_its_target(edge))
        {
            body.end_label = Some(names.spare_label("end"));
        }
        if func.is_fragment()
            && body.end_label.is_none()
            && !func.blocks().any(|block| body.shows_label(block))
        {
            body.indent = "";
        }
        body
    }

    pub(super) fn header(&mut self) {
        let func = self.func;
        func.notes.iter().for_each(|note| {
            _ = self.printer.text(if note.is_empty() { "#" } else { "# " }).text(note).text("\n")
        });
        if let Some(symbol) = func.symbol() {
            self.printer.text("func ").text(self.names.symbols.of(symbol)).text("(");
            for (index, &param) in func.params().iter().enumerate() {
                self.printer
                    .text(if index == 0 { "" } else { ", " })
                    .binding(param, self.types.of_param(param));
            }
            self.printer.text(")");
            let result =
                self.names.symbols.symbols[symbol].signature().and_then(|signature| signature.result);
            if let Some(ty) = result.filter(|&ty| ty != Type::INT) {
                self.printer.text(": ").text(&ty.to_string());
            }
            self.printer.text(" {\n");
            if func.unassigned() == Unassigned::Input {
                let inputs: Vec<Var> = func
                    .analysis::<DefUse>()
                    .live_on_entry()
                    .filter(|var| !func.params().contains(var))
                    .collect();
                if !inputs.is_empty() {
                    self.name_list("    # inputs:", &inputs);
                }
            }
        } else if !func.outputs().is_empty() || has_implicit_outputs(func) {
            self.name_list("# live-out:", func.outputs());
        }
        self.types.declarations(self.names, self.indent, &mut self.printer.out);
    }

    fn name_list(&mut self, title: &str, vars: &[Var]) {
        self.printer.text(title);
        vars.iter()
            .enumerate()
            .for_each(|(index, &var)| _ = self.printer.text(if index == 0 { " " } else { ", " }).var(var));
        self.printer.text("\n");
    }

    /// Whether the edge is written with the label of its target.
    #[inline]
    fn names_its_target(&self, edge: Edge) -> bool {
        let func = self.func;
        let is_return = || func.target(edge) == Block::EXIT && !func.is_fragment();
        match func.edge_kind(edge) {
            EdgeKind::Leave => false,
            EdgeKind::Jump | EdgeKind::CallReturns if is_return() => false,
            _ => func.fallthrough(func.source(edge)) != Some(edge),
        }
    }

    #[inline]
    fn shows_label(&self, block: Block) -> bool {
        let func = self.func;
        !func.label(block).is_none()
            || func.is_address_taken(block)
            || !func.block_params(block).is_empty()
            || func.catches(block)
            || func.preds(block).iter().any(|&edge| self.names_its_target(edge))
            || func.succs(block).iter().any(|&edge| self.feeds_phi(edge))
    }

    /// A fragment's outputs are observed where it halts, but not where it returns or throws.
    fn feeds_phi(&self, edge: Edge) -> bool {
        !self.func.args(edge).is_empty()
            && !matches!(
                self.func.terminator(self.func.source(edge)),
                Terminator::Return(_) | Terminator::Throw(_)
            )
    }

    /// Whether the edge needs a `goto` that reads back as a block of its own.
    fn needs_own_goto(&self, edge: Edge) -> bool {
        let source = self.func.source(edge);
        (source == Block::ENTRY || self.func.edge_kind(edge) == EdgeKind::CallReturns)
            && self.func.fallthrough(source) != Some(edge)
    }

    #[inline]
    pub(super) fn has_label_line(&self, block: Block) -> bool {
        block.is_real() && self.shows_label(block) || block == Block::EXIT && self.end_label.is_some()
    }

    #[inline(never)]
    pub(super) fn block(&mut self, block: Block) {
        let func = self.func;
        if self.has_label_line(block) {
            self.label(block).text(":\n");
            self.phis(block);
        }
        for stmt in func.stmts(block) {
            let annotation = stmt.inst.dest().and_then(|dest| self.types.of_dest(stmt.inst, dest));
            self.line().inst(stmt.inst, annotation).text("\n");
        }
        self.terminator(block);
    }

    #[inline(always)]
    fn line(&mut self) -> &mut Printer<'a> {
        if self.indent.is_empty() { &mut self.printer } else { self.printer.text("    ") }
    }

    #[inline]
    fn label(&mut self, block: Block) -> &mut Printer<'a> {
        match &self.end_label {
            Some(end) if block == Block::EXIT => self.printer.text(end),
            _ => self.printer.label(block),
        }
    }

    /// The label by which a phi knows the edge.
    fn source_label(&mut self, edge: Edge) -> &mut Printer<'a> {
        let source = self.func.source(edge);
        if self.needs_own_goto(edge) {
            // No generated name has two dots in a row.
            self.printer.label(source).text("..goto")
        } else {
            self.printer.label(source)
        }
    }

    #[inline]
    fn phis(&mut self, block: Block) {
        let func = self.func;
        if func.block_params(block).is_empty() {
            return;
        }
        let mut edges: Vec<Edge> =
            func.preds(block).iter().copied().filter(|&edge| self.feeds_phi(edge)).collect();
        // The edges of one block are numbered in successor order.
        edges.sort_unstable_by_key(|&edge| (self.positions[func.source(edge)], edge));
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let annotation = self.types.of_param(param);
            self.line().binding(param, annotation).text(" = phi(");
            for (nth, &edge) in edges.iter().enumerate() {
                self.printer.text(if nth == 0 { "" } else { ", " });
                self.source_label(edge).text(": ").operand(func.args(edge)[index]);
            }
            self.printer.text(")\n");
        }
    }

    #[inline]
    fn terminator(&mut self, block: Block) {
        let func = self.func;
        let succs = func.succs(block);
        match func.terminator(block) {
            Terminator::Open => {}
            Terminator::Jump => self.jump(succs[0]),
            Terminator::Branch(condition) => self.branch(block, condition),
            Terminator::Switch { value, cases } => {
                self.line().text("switch ").operand(value).text(" [");
                for (index, (&case, &edge)) in func.operands(cases).iter().zip(succs).enumerate() {
                    self.printer.text(if index == 0 { "" } else { ", " }).operand(case).text(": ");
                    self.label(func.target(edge));
                }
                self.printer.text("] default ");
                self.label(func.target(succs[succs.len() - 1])).text("\n");
            }
            Terminator::ComputedJump(address) => {
                self.line().text("goto *").operand(address).text(" [");
                for (index, target) in func.succ_blocks(block).enumerate() {
                    self.printer.text(if index == 0 { "" } else { ", " }).label(target);
                }
                self.printer.text("]\n");
            }
            Terminator::Invoke(call) => {
                let annotation =
                    call.dest.expand().and_then(|dest| self.types.of_dest(Inst::Call(call), dest));
                self.line().inst(Inst::Call(call), annotation).text(" unwind ");
                self.label(func.target(succs[1])).text("\n");
                self.jump(succs[0]);
            }
            Terminator::Return(None) => _ = self.line().text("return\n"),
            Terminator::Return(Some(value)) => _ = self.line().text("return ").operand(value).text("\n"),
            Terminator::Throw(value) => _ = self.line().text("throw ").operand(value).text("\n"),
            Terminator::Halt if self.feeds_phi(succs[0]) => self.goto(Block::EXIT),
            Terminator::Halt => _ = self.line().text("halt\n"),
        }
    }

    #[inline]
    fn jump(&mut self, edge: Edge) {
        if self.func.fallthrough(self.func.source(edge)) == Some(edge) {
            return;
        }
        if self.feeds_phi(edge) && self.needs_own_goto(edge) {
            self.source_label(edge).text(":\n");
        }
        match self.func.target(edge) {
            Block::EXIT if !self.func.is_fragment() => _ = self.line().text("return\n"),
            target => self.goto(target),
        }
    }

    #[inline]
    fn goto(&mut self, target: Block) {
        self.line().text("goto ");
        self.label(target).text("\n");
    }

    #[inline]
    fn branch(&mut self, block: Block, condition: Condition) {
        let func = self.func;
        let &[on_true, on_false] = func.succs(block) else { unreachable!("a branch has two edges") };
        let fallthrough = func.fallthrough(block);
        let (word, condition, taken) = match condition {
            _ if fallthrough != Some(on_true) => ("if ", condition, on_true),
            Condition::Compare(op, lhs, rhs)
                if let Some(op) = op.negated().filter(|_| !self.keeps_conditions) =>
            {
                ("if ", Condition::Compare(op, lhs, rhs), on_false)
            }
            _ => ("ifFalse ", condition, on_false),
        };
        self.line().text(word).condition(condition).text(" goto ");
        self.label(func.target(taken));
        if fallthrough.is_none() {
            self.printer.text(" else goto ");
            self.label(func.target(on_false));
        }
        self.printer.text("\n");
    }
}
