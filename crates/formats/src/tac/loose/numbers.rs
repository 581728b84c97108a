//! Jumps to statement numbers, which may be printed or only counted.

use cfgopt_ir::{Block, Function, Pos, Terminator};
use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::lower::Lowering;
use super::outline::Body;
use super::syntax::{Statement, Tree};
use crate::{Diagnostic, Span};

/// A body is read once to fill this in and, if it jumps to numbers, again once it is settled.
#[derive(Clone, Default)]
pub(super) struct Numbering<'a> {
    is_settled: bool,
    /// Each number that is jumped to, with its text and first use.
    targets: FxHashMap<u64, (&'a str, Span)>,
    printed: Vec<u64>,
    is_last_printed: bool,
    first: u64,
    counted: u64,
    /// A line that some would count as a statement, and others not.
    doubtful: Option<Pos>,
    /// The numbers that stand for the end of the body.
    exits: [u64; 2],
}

impl<'a> Numbering<'a> {
    pub(super) fn new(first: u64) -> Self {
        Self { first, ..Self::default() }
    }

    pub(super) fn is_used(&self) -> bool {
        !self.targets.is_empty()
    }

    #[inline]
    pub(super) fn has_printed(&self) -> bool {
        !self.printed.is_empty()
    }

    pub(super) fn first_use(&self) -> Span {
        self.targets.values().map(|&(_, span)| span).min_by_key(|span| span.pos).expect("there are targets")
    }

    /// The same statements, counted from 0.
    pub(super) fn counted_from_zero(&self) -> Self {
        Self { first: 0, ..self.clone() }
    }

    /// Checks that each target is a statement, or one past the last.
    pub(super) fn settle(mut self, body: &Body) -> Result<Self, Vec<Diagnostic>> {
        let first_use = self.first_use();
        let exits = match self.printed[..] {
            [] if body.symbol.is_some() || self.doubtful.is_some() => {
                let error =
                    Diagnostic::new(first_use, "this jumps to a number, but the statements have none");
                let error =
                    error.related(self.doubtful.unwrap_or(body.pos), "this line may or may not be counted");
                return Err(vec![error.help("number the statements, or use a label")]);
            }
            [] => [self.first + self.counted; 2],
            _ if !self.is_last_printed => [u64::MAX; 2],
            [.., before, last] if before < last => {
                [last.saturating_add(1), last.saturating_add(last - before)]
            }
            [.., last] => [last.saturating_add(1); 2],
        };
        self.printed.sort_unstable();
        let exits = exits.map(|exit| if self.printed.binary_search(&exit).is_ok() { u64::MAX } else { exit });
        let (least, most) = self
            .printed
            .first()
            .zip(self.printed.last())
            .map_or((self.first, exits[0] - 1), |(&least, &most)| (least, most));
        let exists = |number| {
            if self.printed.is_empty() {
                (least..=most).contains(number)
            } else {
                self.printed.binary_search(number).is_ok()
            }
        };
        let missing = self.targets.iter().filter(|(number, _)| !exists(*number) && !exits.contains(number));
        let refuse = |(number, &(_, span)): (&u64, &(&str, Span))| {
            let hint =
                if self.printed.is_empty() { "; `--first-line` sets where counting starts" } else { "" };
            Diagnostic::new(span, format!("no statement has the number {number}"))
                .help(format!("the numbers here go from {least} to {most}{hint}"))
        };
        let errors: Vec<Diagnostic> = missing.map(refuse).collect();
        if errors.is_empty() { Ok(Self { is_settled: true, counted: 0, exits, ..self }) } else { Err(errors) }
    }
}

/// The statements that never run, and the jumps that go nowhere. Counting wrongly makes more of both.
pub(super) fn oddities(func: &Function) -> usize {
    let mut reached = func.block_set();
    reached.extend(func.reverse_postorder());
    let in_block = |block: Block| {
        let is_idle = |&edge: &_| {
            let target = func.target(edge);
            func.is_written(edge)
                && (Some(target) == func.next_block(block) || target == block && func.stmts(block).is_empty())
        };
        match func.terminator(block) {
            _ if !reached.contains(block) => {
                func.stmts(block).len() + usize::from(func.terminator_pos(block) != Pos::NONE)
            }
            Terminator::Jump => usize::from(func.succs(block).iter().all(is_idle)),
            Terminator::Branch(_) => {
                usize::from(func.succ_blocks(block).all(|succ| Some(succ) == func.next_block(block)))
            }
            _ => 0,
        }
    };
    func.blocks().map(in_block).sum()
}

impl Lowering<'_> {
    #[cold]
    pub(super) fn numbered_target(&mut self, token: Token) -> Block {
        let (text, span, numbering) =
            (self.line.text(token).trim_end_matches('.'), self.line.span(token), &mut self.numbering);
        let Some(number) = text.parse().ok().filter(|&number| number < u64::MAX) else {
            self.flow.errors.push(Diagnostic::new(span, "this is neither a label nor a statement's number"));
            return Block::EXIT;
        };
        let (name, _) = *numbering.targets.entry(number).or_insert((text, span));
        if numbering.is_settled && !numbering.exits.contains(&number) {
            self.flow.target(name, span)
        } else {
            Block::EXIT
        }
    }

    /// Notes the statement's number, and starts a block if that is jumped to.
    pub(super) fn count_statement(&mut self, tree: &Tree, statement: Option<&Statement>, span: Span) {
        let numbering = &mut self.numbering;
        let is_empty = matches!(statement, Some(Statement::Empty));
        if matches!(statement, Some(Statement::Declare)) || is_empty && !tree.labels.is_empty() {
            numbering.doubtful.get_or_insert(span.pos);
        }
        let counted = (!is_empty).then_some(numbering.first + numbering.counted);
        numbering.counted += u64::from(!is_empty);
        if !numbering.is_settled {
            numbering.printed.extend(tree.number);
            numbering.is_last_printed = tree.number.is_some() || is_empty && numbering.is_last_printed;
        } else if let Some(&(name, _)) = (if numbering.printed.is_empty() { counted } else { tree.number })
            .and_then(|number| numbering.targets.get(&number))
        {
            self.save_pushed();
            self.flow.define_label(name, span, span.pos);
        }
    }
}
