//! Errors in a source text, and how they are shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cfgopt_ir::{Pos, Sources};
use cfgopt_support::nearest;

/// How many errors one run reports.
pub(crate) const MAX_ERRORS: usize = 20;

/// A stretch of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub pos: Pos,
    /// In bytes. It is cut off at the end of the line.
    pub len: u32,
}

impl From<Pos> for Span {
    /// From `pos` to the end of its line.
    fn from(pos: Pos) -> Self {
        Self { pos, len: u32::MAX }
    }
}

/// One error: its place, its cause and, where there is one, its fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    span: Span,
    message: String,
    related: Option<(Span, String)>,
    help: Option<String>,
}

impl Diagnostic {
    #[cold]
    pub fn new(span: impl Into<Span>, message: impl Into<String>) -> Self {
        Self(Box::new(Details { span: span.into(), message: message.into(), related: None, help: None }))
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `name`.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(name, known) {
            Some(close) => self.help(format!("did you mean `{close}`?")),
            None => self,
        }
    }

    /// Points at a second place.
    #[must_use]
    pub fn related(mut self, span: impl Into<Span>, label: impl Into<String>) -> Self {
        self.0.related = Some((span.into(), label.into()));
        self
    }

    pub fn pos(&self) -> Pos {
        self.0.span.pos
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    /// The second place and the help, as plain text.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let related = self.0.related.iter().map(|(span, label)| format!("line {}: {label}", span.pos.line));
        related.chain(self.0.help.clone())
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    fn render(&self, path: &str, source: &str, sources: &Sources) -> String {
        let Details { span, message, related, help } = &*self.0;
        let mut snippet = Snippet::source(source).path(path);
        let mut report = Group::with_title(Level::ERROR.primary_title(message));
        match byte_range(source, *span) {
            Some(range) => {
                snippet = snippet.annotation(AnnotationKind::Primary.span(range));
                if let Some((range, label)) =
                    related.as_ref().and_then(|(at, label)| Some((byte_range(source, *at)?, label)))
                {
                    snippet = snippet.annotation(AnnotationKind::Context.span(range).label(label));
                }
                report = report.element(snippet);
            }
            None => report = report.element(Origin::path(path)),
        }
        if let Some(origin) = sources.locate(span.pos).filter(|origin| origin.file.is_some()) {
            report = report.element(Level::NOTE.message(format!("this comes from {origin}")));
        }
        Renderer::styled().render(&[report.elements(help.iter().map(|help| Level::HELP.message(help)))])
    }
}

fn byte_range(source: &str, span: Span) -> Option<std::ops::Range<usize>> {
    let line_start = match span.pos.known_line()? {
        1 => 0,
        line => memchr::memchr_iter(b'\n', source.as_bytes()).nth(line as usize - 2)? + 1,
    };
    let line = source[line_start..].lines().next().unwrap_or("").trim_end();
    let start = line.floor_char_boundary(span.pos.column.saturating_sub(1) as usize);
    let end = line.floor_char_boundary(start.saturating_add(span.len as usize));
    Some(line_start + start..line_start + end)
}

/// The errors of one run, in source order.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostics {
    errors: Vec<Diagnostic>,
    truncated: bool,
}

impl Diagnostics {
    /// `Ok` if there are no `errors`.
    pub fn check(mut errors: Vec<Diagnostic>) -> Result<(), Self> {
        if errors.is_empty() {
            return Ok(());
        }
        errors.sort_by_key(Diagnostic::pos);
        errors.dedup();
        let truncated = errors.len() > MAX_ERRORS;
        errors.truncate(MAX_ERRORS);
        Err(Self { errors, truncated })
    }

    /// The values of `results`, or all their errors.
    pub(crate) fn collect<T>(results: Vec<Result<T, Vec<Diagnostic>>>) -> Result<Vec<T>, Self> {
        let mut errors = Vec::new();
        let values = results
            .into_iter()
            .filter_map(|result| result.map_err(|more| errors.extend(more)).ok())
            .collect();
        Self::check(errors).map(|()| values)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.errors.iter()
    }

    /// The same errors in a text that this one was made from.
    pub(crate) fn relocated(mut self, origin: impl Fn(Span) -> Span) -> Self {
        for Diagnostic(details) in &mut self.errors {
            details.span = origin(details.span);
            if let Some((span, _)) = &mut details.related {
                *span = origin(*span);
            }
        }
        self
    }

    /// The errors with their source lines, coloured with ANSI escapes.
    pub fn render(&self, path: &str, source: &str) -> String {
        let source = &*crate::with_line_feeds(source);
        let sources = crate::tac::sources_of(source);
        let reports = self.errors.iter().map(|error| error.render(path, source, &sources));
        let more = self.truncated.then(|| format!("only the first {MAX_ERRORS} errors are shown"));
        reports.chain(more).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Self {
        Self { errors: vec![error], truncated: false }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line =
            |error: &Diagnostic| format!("{}:{}: {}", error.pos().line, error.pos().column, error.message());
        f.write_str(&self.errors.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
