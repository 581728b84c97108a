//! The code outside braces: the fragment, and functions that only a header line or a label marks.
//!
//! Where one of those ends can depend on any later line, so all are surveyed first and then divided.

mod divide;
mod formals;

use cfgopt_ir::Pos;
use rustc_hash::{FxHashMap, FxHashSet};

use super::headers::Header;
use super::lexer::{Cursor, Kind, Lexer, Line, SkippedAs, Token};
use super::outline::Stretch;
use super::spellings::{Keyword, keyword};
use super::statement::parse;
use super::syntax::{Arguments, Binding, Callee, Expr, Order, Statement, Tree};
use super::titles;
use crate::{Diagnostic, quads};

/// What a statement means for where functions start and end.
#[derive(Clone, Copy)]
enum Role {
    /// It has only a label or number.
    Empty,
    Plain,
    Declaration,
    /// `param` with one name, which may be a formal.
    Param(Token),
    Formal(Binding, Order),
    Goto(Token),
    Return,
    Halt,
    End,
    EndFunc,
}

impl Role {
    fn stops(self) -> bool {
        matches!(self, Self::Goto(_) | Self::Return | Self::Halt | Self::End | Self::EndFunc)
    }
}

/// A statement, or a run of assignments.
struct Code<'a> {
    stretch: Stretch,
    line: Line<'a>,
    pos: Pos,
    label: Option<Token>,
    is_numbered: bool,
    role: Role,
    /// The arguments that it pushes, less those that it takes; `None` if a call does not say.
    pushes: Option<i64>,
}

enum Entry<'a> {
    Code(Code<'a>),
    Header(Header<'a>),
    Title(Pos),
    BracedFunction,
    /// Something between statements that is not for the bodies to read.
    Gap,
}

#[derive(Default)]
pub(super) struct Survey<'a> {
    entries: Vec<Entry<'a>>,
    called: FxHashSet<&'a str>,
    /// The fewest `param` statements that a call of each function takes.
    given: FxHashMap<&'a str, usize>,
    /// How many of those no call has taken so far.
    waiting: usize,
    /// The brace that is open around the whole listing.
    wrapping: Option<Pos>,
    /// The first entry that names each label.
    jumped_to: FxHashMap<&'a str, usize>,
    /// Whether anything prints or returns.
    has_results: bool,
    pub(super) has_code: bool,
}

fn whole_line<'a>(line: Line<'a>) -> &'a str {
    line.source[line.start as usize..]
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches('\u{feff}')
        .trim()
}

impl<'a> Survey<'a> {
    pub(super) fn add_header(&mut self, header: Header<'a>) {
        self.entries.push(Entry::Header(header));
    }

    pub(super) fn add_braced_function(&mut self) {
        self.entries.push(Entry::BracedFunction);
    }

    pub(super) fn add_gap(&mut self) {
        self.entries.push(Entry::Gap);
    }

    pub(super) fn is_between_bodies(&self) -> bool {
        !matches!(self.entries.last(), Some(Entry::Code(_)))
    }

    /// Skips the line if it is a title that could also be parsed.
    pub(super) fn takes_as_title(&mut self, start: Cursor, lexer: &mut Lexer<'a>) -> bool {
        let is_title = !self.has_code
            && start.offset == start.line_start
            && titles::is_plain_title(whole_line(lexer.line));
        if is_title {
            lexer.skip_line(SkippedAs::Title);
        }
        is_title
    }

    /// Skips the line if it has one of the braces around the whole listing.
    pub(super) fn takes_as_wrapping(&mut self, lexer: &Lexer<'a>) -> bool {
        let first = lexer.tokens[0];
        match first.kind {
            Kind::OpenBrace if !self.has_code && self.wrapping.is_none() => {
                self.wrapping = Some(lexer.line.span(first).pos);
            }
            Kind::CloseBrace if self.wrapping.is_some() => self.wrapping = None,
            _ => return false,
        }
        self.add_gap();
        true
    }

    pub(super) fn unclosed_wrapping(&self) -> Option<Diagnostic> {
        self.wrapping.map(|pos| Diagnostic::new(pos, "this brace is never closed"))
    }

    /// Removes the last line if it has only a label that may be a function's name.
    pub(super) fn take_label_as_header(&mut self, may_be_name: impl Fn(&str) -> bool) -> Option<Header<'a>> {
        let &Entry::Code(Code { role: Role::Empty, label: Some(name), line, .. }) = self.entries.last()?
        else {
            return None;
        };
        if !may_be_name(line.text(name)) {
            return None;
        }
        self.entries.pop();
        Some(Header::named(line, name))
    }

    /// Whether `BeginFunc`, with this label on its line, starts a function or follows its header.
    fn begins_function(&mut self, line: Line<'a>, label: Option<Token>) -> bool {
        let header =
            label.map(|name| Header::named(line, name)).or_else(|| self.take_label_as_header(|_| true));
        self.entries.extend(header.map(Entry::Header));
        matches!(self.entries[..], [.., Entry::Header(_)] | [.., Entry::Header(_), Entry::Gap])
    }

    pub(super) fn add_statement(
        &mut self,
        start: Cursor,
        lexer: &mut Lexer<'a>,
        tree: &mut Tree,
        follows_semicolon: bool,
    ) {
        let line = lexer.line;
        let end = |lexer: &Lexer<'_>| lexer.cursor.offset.min(line.source.len());
        // Most lines are short assignments, which need no parsing here.
        let is_short = matches!(lexer.tokens[..], [_, Token { kind: Kind::Equals, .. }, _, ref rest @ ..]
            if rest.iter().all(|token| token.kind != Kind::OpenParen)
                && keyword(line.text(lexer.tokens[2])).is_none());
        if is_short
            && let Some(Entry::Code(Code { role: Role::Plain, stretch, .. })) = self.entries.last_mut()
        {
            stretch.1 = end(lexer);
            return;
        }
        let (parsed, pos) = (parse(lexer, tree, follows_semicolon), line.span(lexer.tokens[0]).pos);
        let text = if parsed.is_err() && start.offset == start.line_start { whole_line(line) } else { "" };
        if !text.is_empty()
            && (titles::is_rule(text) || titles::is_title(text) && !quads::is_framed_row(text))
        {
            lexer.skip_line(SkippedAs::Title);
            return self.entries.push(if titles::is_rule(text) { Entry::Gap } else { Entry::Title(pos) });
        }
        let (label, is_numbered) = (tree.labels.first().copied(), tree.number.is_some());
        if parsed.is_err() {
            tree.clear();
        }
        // The body's reader reports an error.
        let statement = parsed.unwrap_or(Statement::Nop);
        if matches!(statement, Statement::Empty) && label.is_none() && !is_numbered {
            if let Some(Entry::Code(code)) = self.entries.last_mut() {
                code.stretch.1 = end(lexer);
            }
            return;
        }
        if matches!(statement, Statement::BeginFunc) && self.begins_function(line, label) {
            return;
        }
        let (role, pushes) = (self.role(line, tree, &statement), self.note_calls(line, tree, &statement));
        self.has_code = true;
        self.entries.push(Entry::Code(Code {
            stretch: (start, end(lexer)),
            line,
            pos,
            label,
            is_numbered,
            role,
            pushes,
        }));
    }

    fn role(&mut self, line: Line<'a>, tree: &Tree, statement: &Statement) -> Role {
        let listed = |list| tree.items(list).iter().map(|item| item.token);
        let targets: smallvec::SmallVec<[Token; 2]> = match *statement {
            Statement::Goto(target) => [target].into_iter().collect(),
            Statement::If { target, otherwise, .. } => [target].into_iter().chain(otherwise).collect(),
            Statement::Call { unwind, .. } => unwind.into_iter().collect(),
            Statement::Switch { ref cases, default, .. } => listed(cases).chain([default]).collect(),
            Statement::ComputedGoto(_, ref labels) | Statement::Phi(_, ref labels) => {
                listed(labels).collect()
            }
            _ => Default::default(),
        };
        for target in targets {
            self.jumped_to.entry(line.text(target)).or_insert(self.entries.len());
        }
        self.has_results |= matches!(statement, Statement::Print(_) | Statement::Return(_));
        match *statement {
            Statement::Empty => Role::Empty,
            Statement::Declare => Role::Declaration,
            Statement::Formal(name, order) => Role::Formal(name, order),
            Statement::Param(ref args, Order::FirstToLast)
                if let [only] = tree.items(args)
                    && let Some(Expr::Name(name)) = only.value.map(|value| &tree[value]) =>
            {
                Role::Param(*name)
            }
            Statement::Goto(target) => Role::Goto(target),
            Statement::Return(_) => {
                self.waiting = 0;
                Role::Return
            }
            Statement::Halt | Statement::Unreachable => Role::Halt,
            Statement::End => Role::End,
            Statement::EndFunc => Role::EndFunc,
            _ => Role::Plain,
        }
    }

    fn note_calls(&mut self, line: Line<'a>, tree: &Tree, statement: &Statement) -> Option<i64> {
        let pushed = if let Statement::Param(args, _) = statement { tree.items(args).len() } else { 0 };
        let mut pushes = Some(pushed as i64);
        self.waiting += pushed;
        for (callee, args) in tree.calls() {
            if let Callee::Named(name) | Callee::Bare(name) = callee {
                self.called.insert(line.text(name));
                self.has_results |= keyword(line.text(name)) == Some(Keyword::Print);
            }
            if let (Callee::Named(name), &Arguments::Pushed(count)) = (callee, args) {
                let taken = count.map_or(self.waiting, |count| count as usize);
                self.waiting = self.waiting.saturating_sub(taken);
                let fewest = self.given.entry(line.text(name)).or_insert(taken);
                *fewest = taken.min(*fewest);
                pushes = pushes.zip(count).map(|(pushes, count)| pushes - i64::from(count));
            }
        }
        pushes
    }
}
