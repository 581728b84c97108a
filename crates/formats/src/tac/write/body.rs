//! Lays out one function's code: its labels, phis and jumps.

use std::borrow::Cow;

use cfgopt_ir::{
    Block, Condition, Edge, EdgeKind, Function, Inst, Location, Pos, Sources, Stmt, Table, Terminator, Type,
};
use rustc_hash::FxHashMap;

use super::header;
use super::printer::Printer;
use crate::tac::common::line_directives::LINE;
use crate::tac::common::verbatim::Verbatim;

pub(super) struct Body<'a> {
    func: &'a Function,
    pub(super) printer: Printer<'a>,
    indent: &'static str,
    /// Whether `ifFalse a < b` stays so, where printed TAC has `if a >= b`.
    pub(super) keeps_conditions: bool,
    /// Each block's index in the layout, if the function has phis, whose operands go in that order.
    positions: Table<Block, u32>,
    /// The labels of the `goto`s that read back as blocks of their own, where a phi names them.
    edge_labels: FxHashMap<Edge, Cow<'a, str>>,
    /// The position of the code in hand.
    pos: Pos,
    /// Where the code came from, if `#line` directives say that, and what the last one said.
    origins: Option<(&'a Sources, Option<Location<'a>>)>,
    verbatim: Option<&'a Verbatim<'a>>,
}

impl<'a> Body<'a> {
    pub(super) fn new(printer: Printer<'a>) -> Self {
        let Printer { func, names, .. } = printer;
        let mut body = Self {
            func,
            printer,
            indent: "    ",
            keeps_conditions: false,
            positions: Table::new(0, 0),
            edge_labels: FxHashMap::default(),
            pos: func.pos,
            origins: None,
            verbatim: None,
        };
        let mut labels = None;
        let mut spare_label =
            |base: &'a str| labels.get_or_insert_with(|| names.label_scope()).claim(base.into());
        if func.all_blocks().any(|block| !func.block_params(block).is_empty()) {
            body.positions = func.block_table(0);
            for (block, position) in func.all_blocks().zip(0..) {
                body.positions[block] = position;
            }
            let edges = func.edges().filter(|&edge| feeds_phi(func, edge) && needs_own_goto(func, edge));
            body.edge_labels = edges.map(|edge| (edge, spare_label("edge"))).collect();
        }
        if !func.block_params(Block::EXIT).is_empty()
            || func.is_address_taken(Block::EXIT)
            || func.preds(Block::EXIT).iter().any(|&edge| names_its_target(func, edge))
        {
            body.printer.end_label = Some(spare_label("end"));
        }
        if func.is_fragment() && !func.all_blocks().any(|block| body.has_label_line(block)) {
            body.indent = "";
        }
        body
    }

    pub(super) fn write(mut self, sources: &'a Sources, verbatim: Option<&'a Verbatim<'a>>) -> String {
        self.verbatim = verbatim.filter(|_| sources.is_empty() && !self.indent.is_empty());
        self.printer.out.reserve(self.func.size() * 24 + 64);
        if !sources.is_empty() {
            self.origins = Some((sources, None));
            self.line_directive();
        }
        self.header();
        for block in self.func.all_blocks() {
            self.block(block);
        }
        if !self.func.is_fragment() {
            self.printer.text("}\n");
        }
        self.printer.take()
    }

    pub(super) fn header(&mut self) {
        header::write(&mut self.printer, self.indent, |block| shows_label(self.func, block));
    }

    #[inline]
    pub(super) fn has_label_line(&self, block: Block) -> bool {
        block.is_real() && shows_label(self.func, block)
            || block == Block::EXIT && self.printer.end_label.is_some()
    }

    #[inline(never)]
    pub(super) fn block(&mut self, block: Block) {
        let func = self.func;
        if self.has_label_line(block) {
            self.printer.label(block).text(":\n");
            self.phis(block);
        }
        let mut stmts = func.stmts(block);
        while let Some(stmt) = stmts.first() {
            let copied = self.verbatim.map_or(0, |verbatim| self.copy_lines(verbatim, stmts));
            if copied == 0 {
                self.statement(stmt);
            }
            stmts = &stmts[copied.max(1)..];
        }
        self.pos = func.terminator_pos(block);
        self.terminator(block);
    }

    #[inline(always)]
    fn statement(&mut self, stmt: &Stmt) {
        self.pos = stmt.pos;
        self.line().inst(stmt.inst).text("\n");
    }

    /// Copies the first of `stmts` for as long as they follow each other in the source, and returns how many.
    #[inline]
    fn copy_lines(&mut self, verbatim: &Verbatim<'_>, stmts: &[Stmt]) -> usize {
        let Some(mut run) = verbatim.line(stmts[0].pos) else { return 0 };
        let mut count = 1;
        while let Some(next) = stmts.get(count).and_then(|stmt| verbatim.line(stmt.pos))
            && next.start == run.end
        {
            (run.end, count) = (next.end, count + 1);
        }
        let lines = &verbatim.text.as_bytes()[run];
        debug_assert_eq!(self.printed(&stmts[..count]), String::from_utf8_lossy(lines));
        self.printer.out.extend_from_slice(lines);
        count
    }

    fn printed(&mut self, stmts: &[Stmt]) -> String {
        let so_far = std::mem::take(&mut self.printer.out);
        for stmt in stmts {
            self.statement(stmt);
        }
        let text = self.printer.take();
        self.printer.out = so_far;
        text
    }

    /// Code that has no source goes with what is above it, and code of the text's own counts as line 0.
    #[cold]
    fn line_directive(&mut self) {
        let Some((sources, last)) = self.origins.as_mut().filter(|_| self.pos != Pos::NONE) else { return };
        let origin = sources.locate(self.pos).filter(|origin| origin.file.is_some());
        let origin = origin.unwrap_or(Location { file: last.and_then(|last| last.file), line: 0 });
        let before = last.replace(origin);
        if before != Some(origin) {
            self.printer.text(LINE).text(itoa::Buffer::new().format(origin.line));
            if let Some(file) = origin.file.filter(|_| before.is_none_or(|before| before.file != origin.file))
            {
                self.printer.text(&format!(" {file:?}"));
            }
            self.printer.text("\n");
        }
    }

    #[inline(always)]
    fn line(&mut self) -> &mut Printer<'a> {
        if self.origins.is_some() {
            self.line_directive();
        }
        if self.indent.is_empty() { &mut self.printer } else { self.printer.text("    ") }
    }

    /// The label by which a phi knows the edge.
    fn source_label(&mut self, edge: Edge) -> &mut Printer<'a> {
        match self.edge_labels.get(&edge) {
            Some(label) => self.printer.text(label),
            None => self.printer.label(self.func.source(edge)),
        }
    }

    #[inline]
    fn phis(&mut self, block: Block) {
        let func = self.func;
        if func.block_params(block).is_empty() {
            return;
        }
        let mut edges: Vec<Edge> =
            func.preds(block).iter().copied().filter(|&edge| feeds_phi(self.func, edge)).collect();
        // The edges of one block are numbered in successor order.
        edges.sort_unstable_by_key(|&edge| (self.positions[func.source(edge)], edge));
        for (index, &param) in func.block_params(block).iter().enumerate() {
            let is_typed = |&edge: &Edge| self.printer.type_of(func.args(edge)[index]) != Type::INT;
            let is_annotated = func[param].ty != Type::INT || edges.iter().any(is_typed);
            let (ty, has_suffix) = (func[param].ty, func.scalar_of(param).is_machine());
            self.line().var(param);
            if is_annotated && !has_suffix {
                self.printer.stated(ty);
            }
            self.printer.text(" = phi(");
            for (nth, &edge) in edges.iter().enumerate() {
                self.printer.separator(nth);
                self.source_label(edge).text(": ").operand_as(func.args(edge)[index], ty);
            }
            self.printer.text(")");
            if has_suffix {
                self.printer.stated(ty);
            }
            self.printer.text("\n");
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
                    self.printer.separator(index).word(case).text(": ");
                    self.printer.label(func.target(edge));
                }
                self.printer.text("] default ");
                self.printer.label(func.target(succs[succs.len() - 1])).text("\n");
            }
            Terminator::ComputedJump(address) => {
                self.line().text("goto *").operand(address).text(" [");
                for (index, target) in func.succ_blocks(block).enumerate() {
                    self.printer.separator(index).label(target);
                }
                self.printer.text("]\n");
            }
            Terminator::Invoke(call) => {
                self.line().inst(Inst::Call(call)).text(" unwind ");
                self.printer.label(func.target(succs[1])).text("\n");
                self.jump(succs[0]);
            }
            Terminator::Return(Some(value)) => {
                let own = self.printer.type_of(value);
                let result = self.printer.names.symbols.symbols.result_of(func).unwrap_or(own);
                self.line().text("return ").argument(value, result).text("\n");
            }
            Terminator::Throw(value) => {
                self.line().text("throw ").sent(value, Type::INT).text("\n");
            }
            Terminator::Return(None) => self.keyword("return\n"),
            Terminator::Halt if feeds_phi(func, succs[0]) => self.goto(Block::EXIT),
            Terminator::Halt => self.keyword("halt\n"),
            Terminator::Unreachable => self.keyword("unreachable\n"),
        }
    }

    fn keyword(&mut self, line: &str) {
        self.line().text(line);
    }

    #[inline]
    fn jump(&mut self, edge: Edge) {
        if self.func.fallthrough(self.func.source(edge)) == Some(edge) {
            return;
        }
        if self.edge_labels.contains_key(&edge) {
            self.source_label(edge).text(":\n");
        }
        match self.func.target(edge) {
            Block::EXIT if !self.func.is_fragment() => self.keyword("return\n"),
            target => self.goto(target),
        }
    }

    #[inline]
    fn goto(&mut self, target: Block) {
        self.line().text("goto ");
        self.printer.label(target).text("\n");
    }

    #[inline]
    fn branch(&mut self, block: Block, condition: Condition) {
        let func = self.func;
        let &[on_true, on_false] = func.succs(block) else { unreachable!("a branch has two edges") };
        let runs_on = func.next_block(block) == Some(func.target(on_true)) && !func.is_written(on_true);
        let fallthrough = func.fallthrough(block).or(runs_on.then_some(on_true));
        // Negating exchanges the edges, and a phi tells parallel ones apart by their order.
        let may_negate = !self.keeps_conditions && func.target(on_true) != func.target(on_false);
        let (word, condition, taken) = match condition {
            _ if fallthrough != Some(on_true) => ("if ", condition, on_true),
            Condition::Compare(op, lhs, rhs) if let Some(op) = op.negated().filter(|_| may_negate) => {
                ("if ", Condition::Compare(op, lhs, rhs), on_false)
            }
            _ => ("ifFalse ", condition, on_false),
        };
        self.line().text(word).condition(condition).text(" goto ");
        self.printer.label(func.target(taken));
        if fallthrough.is_none() {
            self.printer.text(" else goto ");
            self.printer.label(func.target(on_false));
        }
        self.printer.text("\n");
    }
}

/// Whether the edge is written with the label of its target.
#[inline]
fn names_its_target(func: &Function, edge: Edge) -> bool {
    let is_return = || func.target(edge) == Block::EXIT && !func.is_fragment();
    match func.edge_kind(edge) {
        EdgeKind::Leave => false,
        EdgeKind::Jump | EdgeKind::CallReturns if is_return() => false,
        _ => func.fallthrough(func.source(edge)) != Some(edge),
    }
}

#[inline]
fn shows_label(func: &Function, block: Block) -> bool {
    !func.label(block).is_none()
        || func.is_address_taken(block)
        || !func.block_params(block).is_empty()
        || func.catches(block)
        || func.preds(block).iter().any(|&edge| names_its_target(func, edge))
        || func.succs(block).iter().any(|&edge| feeds_phi(func, edge))
}

/// A fragment's outputs are observed where it halts, but not where it returns or throws.
fn feeds_phi(func: &Function, edge: Edge) -> bool {
    !func.args(edge).is_empty() && !func.terminator(func.source(edge)).skips_outputs()
}

/// Whether the edge needs a `goto` that reads back as a block of its own.
fn needs_own_goto(func: &Function, edge: Edge) -> bool {
    let source = func.source(edge);
    (source == Block::ENTRY || func.edge_kind(edge) == EdgeKind::CallReturns)
        && func.fallthrough(source) != Some(edge)
}
