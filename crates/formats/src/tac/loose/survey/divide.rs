//! Divides the surveyed lines into the fragment and functions.

use cfgopt_ir::{Doubt, Question};

use super::{Code, Entry, Role, Survey, formals};
use crate::Diagnostic;
use crate::tac::loose::headers::Header;
use crate::tac::loose::kept::{Kept, doubt};
use crate::tac::loose::lexer::Lexer;
use crate::tac::loose::outline::{Body, Outline, Stretch, Style};
use crate::tac::loose::spellings::names_a_place;
use crate::tac::loose::statement::parse;
use crate::tac::loose::syntax::Tree;

/// A declared size may count elements where the indexes count bytes.
const CELLS_PER_DECLARED_ELEMENT: u64 = 8;

/// A function or the fragment, with the entries that it has so far.
pub(super) struct Part<'a> {
    header: Option<Header<'a>>,
    /// Whether the header was made from the label of the first entry.
    pub(super) is_labelled: bool,
    /// Whether a line says where it ends.
    has_end: bool,
    style: Style,
    pub(super) entries: Vec<usize>,
}

impl<'a> Part<'a> {
    fn new(header: Option<Header<'a>>) -> Self {
        Self { header, is_labelled: false, has_end: false, style: Style::Loose, entries: Vec::new() }
    }
}

impl<'a> Code<'a> {
    fn label_text(&self) -> Option<&'a str> {
        self.label.map(|label| self.line.text(label))
    }
}

impl<'a> Survey<'a> {
    pub(super) fn code(&self, index: usize) -> &Code<'a> {
        let Entry::Code(code) = &self.entries[index] else { unreachable!("a part has only code") };
        code
    }

    fn codes(&self) -> impl Iterator<Item = &Code<'a>> {
        self.entries.iter().filter_map(|entry| if let Entry::Code(code) = entry { Some(code) } else { None })
    }

    /// Whether an end line comes after the header at `index`, before the next function does.
    fn has_end(&self, index: usize) -> bool {
        let mut own = self.entries[index + 1..]
            .iter()
            .take_while(|entry| !matches!(entry, Entry::Header(_) | Entry::BracedFunction));
        own.any(|entry| matches!(entry, Entry::Code(Code { role: Role::End | Role::EndFunc, .. })))
    }

    /// Whether a label that nothing calls or jumps to reads like the name of a function.
    fn is_unused_name(&self, label: &str) -> bool {
        !self.jumped_to.contains_key(label) && !names_a_place(label)
    }
}

impl<'a> Outline<'a> {
    pub(in crate::tac::loose) fn add_loose_bodies(&mut self, mut survey: Survey<'a>, kept: &Kept) {
        let mut parts = self.divide(&mut survey, kept);
        let has_functions = parts.len() > 1;
        let has_main = self.symbols.lookup("main").is_some()
            || parts
                .iter()
                .flat_map(|part| &part.header)
                .any(|header| header.line.text(header.name) == "main");
        let fragment = &mut parts[0].entries;
        if has_functions || self.bodies.iter().any(|body| body.style != Style::Canonical) {
            fragment.retain(|&index| !self.promote(survey.code(index)));
        }
        // A jump to `main` or an `end` after it only says what goes without saying.
        let is_idle = |&index: &usize| match survey.code(index) {
            Code { role: Role::Goto(target), line, .. } => line.text(*target) == "main",
            code => matches!(code.role, Role::Empty | Role::End | Role::Halt),
        };
        match self.directives.fragment {
            Some(pos) if fragment.is_empty() => self.bodies.push(Body::new(None, pos, 0, Style::Loose)),
            None if has_main && fragment.iter().all(is_idle) => fragment.clear(),
            _ => {}
        }
        for part in parts.into_iter().filter(|part| part.header.is_some() || !part.entries.is_empty()) {
            if !has_main && self.directives.fragment.is_none() {
                self.open.extend(doubtful_end(&survey, &part, has_functions));
            }
            match self.body(&survey, part, kept) {
                Ok(body) => self.bodies.push(body),
                Err(error) => self.errors.push(error),
            }
        }
        self.bodies.sort_by_key(|body| body.pos);
    }

    /// The fragment, which may be empty, and then each function.
    fn divide(&mut self, survey: &mut Survey<'a>, kept: &Kept) -> Vec<Part<'a>> {
        let is_called = |label: &str| survey.called.contains(label) && self.symbols.lookup(label).is_none();
        let first_code = survey.codes().find(|code| !matches!(code.role, Role::Declaration));
        let starts_with_main = first_code.and_then(Code::label_text) == Some("main");
        let is_main_apart = survey.codes().zip(survey.codes().skip(1)).any(|(before, code)| {
            code.label_text() == Some("main")
                && matches!(before.role, Role::Return | Role::Halt | Role::End | Role::EndFunc)
        });
        // An exercise under a lone `main:` stays a fragment, and keeps its outputs.
        let has_functions = survey.entries.iter().any(|entry| matches!(entry, Entry::Header(_)))
            || survey.codes().filter_map(Code::label_text).any(is_called)
            || is_main_apart
            || kept.has_any(Question::UnusedLabel)
            || starts_with_main && survey.has_results;

        let (mut parts, mut current) = (vec![Part::new(None)], 0);
        let (mut title, mut owners) = (None, Vec::new());
        for index in 0..survey.entries.len() {
            let code = match &survey.entries[index] {
                Entry::Code(code) => code,
                Entry::Header(_) => {
                    let Entry::Header(header) = std::mem::replace(&mut survey.entries[index], Entry::Gap)
                    else {
                        continue;
                    };
                    (current, title) = (parts.len(), None);
                    parts.push(Part { has_end: survey.has_end(index), ..Part::new(Some(header)) });
                    continue;
                }
                Entry::BracedFunction => {
                    (current, title) = (0, None);
                    continue;
                }
                &Entry::Title(pos) => {
                    title = Some(pos).filter(|_| !parts[current].entries.is_empty());
                    continue;
                }
                Entry::Gap => continue,
            };
            let part = &parts[current];
            let before = part.entries.last().map(|&last| survey.code(last));
            let is_cut_off = before.map_or(current == 0, |before| {
                before.role.stops() || current == 0 && matches!(before.role, Role::Declaration)
            });
            let starts_function = |label: &str| {
                let is_own =
                    part.header.as_ref().is_some_and(|header| header.line.text(header.name) == label);
                let is_named = label == "main" || survey.called.contains(label);
                has_functions
                    && self.directives.fragment.is_none()
                    && !part.has_end
                    && !is_own
                    && self.symbols.lookup(label).is_none()
                    && (is_named || is_cut_off && survey.is_unused_name(label))
            };
            if let Some(name) = code.label.filter(|&label| starts_function(code.line.text(label))) {
                let header = Header::named(code.line, name);
                if part.header.is_none() || part.is_labelled {
                    parts[current].style = Style::BeforeLabel(header.pos);
                }
                (current, title) = (parts.len(), None);
                parts.push(Part { is_labelled: true, ..Part::new(Some(header)) });
            } else if let Some(header) = &part.header
                && !part.has_end
                && is_cut_off
                && (resumes_fragment(survey, part, code, &owners)
                    || kept.place_of(Question::End, header.line.text(header.name)) == Some(code.pos))
            {
                (current, parts[0].style) = (0, Style::Loose);
            }
            self.errors.extend(title.take().map(|pos| {
                Diagnostic::new(pos, "this looks like a title, but there is code both before and after it")
                    .help("keep one program in a file, or make the line a comment")
            }));
            parts[current].entries.push(index);
            owners.resize(index, 0);
            owners.push(current);
            if matches!(code.role, Role::EndFunc)
                || matches!(code.role, Role::End) && !parts[current].is_labelled
            {
                current = 0;
            }
        }
        parts
    }

    /// Makes globals of a declaration outside every function, if that is what `code` is.
    fn promote(&mut self, code: &Code<'a>) -> bool {
        if !matches!(code.role, Role::Declaration) || code.label.is_some() {
            return false;
        }
        let (mut lexer, mut tree) = (Lexer::new(self.text, code.stretch.0), Tree::default());
        lexer.next_statement();
        let declared = parse(&mut lexer, &mut tree, false)
            .and_then(|_| self.declare_globals(lexer.line, &tree, CELLS_PER_DECLARED_ELEMENT));
        self.errors.extend(declared.err());
        true
    }

    fn body(&mut self, survey: &Survey<'a>, mut part: Part<'a>, kept: &Kept) -> Result<Body, Diagnostic> {
        let mut body = match part.header.take() {
            Some(mut header) => {
                self.open.extend(formals::take(survey, &mut part, &mut header));
                let is_looped_to = survey
                    .jumped_to
                    .get(header.line.text(header.name))
                    .is_some_and(|first| part.entries.contains(first));
                let heading_label = (part.is_labelled && !is_looped_to).then_some(header.pos);
                Body { heading_label, ..self.open_body(header, part.style, kept)? }
            }
            None => {
                let Code { pos, line, .. } = *survey.code(part.entries[0]);
                Body::new(None, pos, line.start, part.style)
            }
        };
        // The comments between neighbours belong to the body too.
        let joined = |run: &[usize]| -> Stretch {
            (survey.code(run[0]).stretch.0, survey.code(run[run.len() - 1]).stretch.1)
        };
        body.stretches = part.entries.chunk_by(|a, b| a + 1 == *b).map(joined).collect();
        Ok(body)
    }
}

/// Whether `code`, which follows a jump in a function that has no end line, is outside it.
fn resumes_fragment(survey: &Survey<'_>, part: &Part<'_>, code: &Code<'_>, owners: &[usize]) -> bool {
    if let Some(label) = code.label_text() {
        return survey.jumped_to.get(label).is_some_and(|&first| owners.get(first) == Some(&0));
    }
    let margin = part.header.as_ref().map_or(0, |header| header.pos.column);
    let mut statements =
        part.entries.iter().map(|&each| survey.code(each)).filter(|each| each.label.is_none());
    !code.is_numbered
        && !matches!(code.role, Role::End | Role::EndFunc)
        && code.pos.column <= margin
        && statements.next().is_some_and(|first| first.pos.column > margin)
}

/// Code after a `return` that would be removed as unreachable, but may be meant to stand apart.
fn doubtful_end(survey: &Survey<'_>, part: &Part<'_>, has_functions: bool) -> Option<Doubt> {
    let codes = || part.entries.iter().map(|&index| survey.code(index));
    let mut after_return = codes()
        .zip(codes().skip(1))
        .filter(|(before, _)| matches!(before.role, Role::Return | Role::Halt))
        .map(|(_, code)| code);
    let Some(header) = &part.header else {
        let ends_in_return = codes().next_back().is_some_and(|code| matches!(code.role, Role::Return));
        let code =
            after_return.find(|code| code.label_text().is_some_and(|label| survey.is_unused_name(label)));
        let (code, name) = code
            .filter(|_| ends_in_return && !has_functions)
            .and_then(|code| Some((code, code.label_text()?)))?;
        return Some(doubt(Question::UnusedLabel, name, code.pos));
    };
    let is_apart = |code: &&Code<'_>| {
        code.label.is_none()
            && !code.is_numbered
            && code.pos.column <= header.pos.column
            && matches!(code.role, Role::Plain | Role::Param(_))
    };
    let (code, name) =
        (after_return.find(is_apart).filter(|_| !part.has_end)?, header.line.text(header.name));
    Some(doubt(Question::End, name, code.pos))
}
