//! Builds blocks and edges from a linear listing of labels, statements and jumps.

use cfgopt_ir::{Block, Claim, Function, Inst, Pos, Raw, Symbol, Symbols, Terminator};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::MAX_ERRORS;
use crate::{Diagnostic, Span};

struct Label {
    block: Block,
    /// Its definition, or its first use until there is one.
    span: Span,
    is_defined: bool,
}

/// A terminator with two edges, one of which leads to whatever comes next.
struct Unfinished {
    block: Block,
    terminator: Terminator,
    pos: Pos,
    targets: [Option<Block>; 2],
}

/// Where the listing has got to.
enum State {
    /// Statements go into this block.
    Open(Block),
    /// The last statement was a jump, so the next one starts a block.
    Closed,
    Unfinished(Unfinished),
}

/// Blocks follow the leader rule: every label starts one, and so does whatever follows a jump.
pub(crate) struct Flow<'a> {
    pub(crate) func: Function,
    pub(crate) errors: Vec<Diagnostic>,
    labels: FxHashMap<&'a str, Label>,
    /// How firmly labels hold their names.
    claim: Claim,
    last: Block,
    state: State,
}

impl<'a> Flow<'a> {
    pub(crate) fn new(mut func: Function, claim: Claim, expected_stmts: usize) -> Self {
        Raw(&mut func).reserve(expected_stmts);
        let labels = FxHashMap::with_capacity_and_hasher(expected_stmts / 6, FxBuildHasher);
        Self { func, errors: Vec::new(), labels, claim, last: Block::ENTRY, state: State::Open(Block::ENTRY) }
    }

    /// The block that has, or will have, this label.
    #[inline]
    pub(crate) fn target(&mut self, name: &'a str, span: Span) -> Block {
        self.label(name, span).block
    }

    #[inline]
    fn label(&mut self, name: &'a str, span: Span) -> &mut Label {
        self.labels.entry(name).or_insert_with(|| {
            let block = self.func.new_block_before(Block::EXIT);
            let label = match name {
                "ENTRY" | "EXIT" => self.func.new_name(name, Claim::Preferred),
                _ if self.claim == Claim::Exact && is_number(name) => {
                    self.func.new_name(&format!("L{name}"), Claim::Preferred)
                }
                _ => self.func.new_name(name, self.claim),
            };
            self.func.set_label(block, label);
            Label { block, span, is_defined: false }
        })
    }

    pub(crate) fn defined_label(&self, name: &str) -> Option<Block> {
        self.labels.get(name).filter(|label| label.is_defined).map(|label| label.block)
    }

    /// Whether something has jumped to the label, and nothing has defined it.
    pub(crate) fn awaits_label(&self, name: &str) -> bool {
        self.labels.get(name).is_some_and(|label| !label.is_defined)
    }

    /// `span` is for errors, and `pos` is what the block records.
    #[inline]
    pub(crate) fn define_label(&mut self, name: &'a str, span: Span, pos: Pos) {
        let label = self.label(name, span);
        if label.is_defined {
            let kind = if is_number(name) { "statement number" } else { "label" };
            let error = Diagnostic::new(span, format!("the {kind} `{name}` is defined twice"));
            let error = error.related(label.span, "first defined here");
            return self.errors.push(error);
        }
        (label.is_defined, label.span) = (true, span);
        let block = label.block;
        self.func.move_block_after(block, self.last);
        self.enter(block, pos);
    }

    /// The block for a statement at `pos`.
    #[inline(always)]
    pub(crate) fn block(&mut self, pos: Pos) -> Block {
        match self.state {
            State::Open(block) if block != Block::ENTRY => block,
            _ => {
                let block = self.func.new_block_after(self.last);
                self.enter(block, pos);
                block
            }
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, inst: Inst, pos: Pos) {
        let block = self.block(pos);
        self.func.push(block, inst, pos);
    }

    /// Ends the block with a terminator that names all its targets.
    #[inline]
    pub(crate) fn end_block(&mut self, terminator: Terminator, pos: Pos, targets: &[Block]) {
        let block = self.block(pos);
        self.func.terminate(block, terminator, pos, targets);
        for slot in 0..targets.len() {
            let edge = self.func.succs(block)[slot];
            Raw(&mut self.func).set_written(edge, true);
        }
        self.state = State::Closed;
    }

    /// Leaves the function, if control can get here.
    pub(crate) fn run_off_the_end(&mut self, pos: Pos) {
        if !matches!(self.state, State::Closed) {
            self.end_block(Terminator::Return(None), pos, &[Block::EXIT]);
        }
    }

    /// Ends the block with a terminator whose target `None` is whatever comes next.
    #[inline]
    pub(crate) fn end_block_falling(
        &mut self,
        terminator: Terminator,
        pos: Pos,
        targets: [Option<Block>; 2],
    ) {
        self.state = State::Unfinished(Unfinished { block: self.block(pos), terminator, pos, targets });
    }

    #[inline]
    fn enter(&mut self, next: Block, pos: Pos) {
        match std::mem::replace(&mut self.state, State::Open(next)) {
            State::Open(block) => self.func.terminate(block, Terminator::Jump, Pos::NONE, &[next]),
            State::Closed => {}
            State::Unfinished(Unfinished { block, terminator, pos, targets }) => {
                self.func.terminate(block, terminator, pos, &targets.map(|target| target.unwrap_or(next)));
                for (slot, target) in targets.into_iter().enumerate() {
                    let edge = self.func.succs(block)[slot];
                    Raw(&mut self.func).set_written(edge, target.is_some());
                }
            }
        }
        self.func.set_block_pos(next, pos);
        self.last = next;
    }

    /// Runs the last block off the end, and reports the labels that were never defined.
    pub(crate) fn close(&mut self) {
        self.enter(Block::EXIT, Pos::NONE);
        if self.labels.values().all(|label| label.is_defined) {
            return;
        }
        let mut labels: Vec<_> = self.labels.iter().collect();
        labels.sort_unstable_by_key(|(_, label)| label.span.pos);
        let defined = || labels.iter().filter(|(_, label)| label.is_defined).map(|&(&name, _)| name);
        for (name, label) in labels.iter().filter(|(_, label)| !label.is_defined).take(MAX_ERRORS + 1) {
            let error = Diagnostic::new(label.span, format!("the label `{name}` is not defined"));
            let error = error.help("define it where the jump should lead, in the same function");
            self.errors.push(error.suggest(name, defined()));
        }
    }
}

fn is_number(label: &str) -> bool {
    label.starts_with(|c: char| c.is_ascii_digit())
}

/// Checks that a direct call of `callee` has the right number of arguments.
pub(crate) fn check_arity(
    symbols: &Symbols,
    callee: Symbol,
    given: usize,
    span: Span,
) -> Result<(), Diagnostic> {
    let name = symbols.name(callee);
    let signature = symbols[callee].signature();
    match signature.map(|signature| signature.params.len()) {
        _ if signature.is_some_and(|signature| signature.takes(given)) => Ok(()),
        Some(0) => {
            Err(Diagnostic::new(span, format!("`{name}` declares no parameters, but the call gives {given}"))
                .help(format!("name them in its header, as in `func {name}(a, b)`")))
        }
        Some(1) => {
            Err(Diagnostic::new(span, format!("`{name}` takes 1 argument, but the call gives {given}")))
        }
        Some(wanted) => Err(Diagnostic::new(
            span,
            format!("`{name}` takes {wanted} arguments, but the call gives {given}"),
        )),
        None => Err(Diagnostic::new(span, format!("`{name}` is an array and cannot be called"))),
    }
}
