//! The comments that have a meaning.

use cfgopt_ir::{Conventions, Doubt, FloatStyle, Pos};

use super::quotes::name_len;
use crate::Diagnostic;
use crate::doubts::{self, UNSETTLED};
use crate::names::spelling::tail_len;
use crate::spelling::SPELLING;

pub(crate) const PRINT_STYLE: &str = "print-style: bril";
pub(crate) const ARGUMENTS: &str = "arguments: or input";
pub(crate) const EXACT_CALLS: &str = "calls-of-c: as declared";
pub(crate) const FRAGMENT: &str = "top-level: fragment";
pub(crate) const FRAGMENT_BEFORE_MAIN: &str = "top-level: fragment before main";
pub(crate) const LIVE_OUT: &str = "live-out:";
pub(crate) const INPUTS: &str = "inputs:";

/// What the comments outside functions say.
#[derive(Default)]
pub(crate) struct Directives<'a> {
    pub(crate) conventions: Conventions,
    pub(crate) live_out: Option<&'a str>,
    /// The list of inputs that stands above the fragment.
    pub(crate) inputs: Option<&'a str>,
    /// Where the file says that all its code outside braces is one fragment, even if there is none.
    pub(crate) fragment: Option<Pos>,
    pub(crate) precedes_main: bool,
    pub(crate) doubts: Vec<Doubt>,
    pub(crate) teaches_words: bool,
}

impl<'a> Directives<'a> {
    pub(crate) fn obey(&mut self, comment: &'a str, pos: Pos, is_above_code: bool) -> Result<(), Diagnostic> {
        let Some(colon) = comment.find(':') else { return Ok(()) };
        let (key, value) = comment.split_at(colon + 1);
        let line = format!("{} {}", key.to_ascii_lowercase(), value.trim());
        match line.as_str() {
            ARGUMENTS => self.conventions.reads_missing_arguments = true,
            EXACT_CALLS => self.conventions.promises.calls_c_exactly = true,
            FRAGMENT => self.fragment = Some(pos),
            FRAGMENT_BEFORE_MAIN => (self.fragment, self.precedes_main) = (Some(pos), true),
            _ if line.eq_ignore_ascii_case(PRINT_STYLE) => {
                self.conventions.float_style = FloatStyle::SeventeenDecimals
            }
            _ if line.starts_with("print-style:") => {
                return Err(Diagnostic::new(pos, "unknown print style").help("the only one is `bril`"));
            }
            _ if line.starts_with(LIVE_OUT) => self.live_out = self.live_out.or(Some(value)),
            _ if key == INPUTS && is_above_code => self.inputs = Some(value),
            _ if key == UNSETTLED => self.doubts.extend(doubts::parse(value, pos)),
            _ => self.teaches_words |= key == SPELLING,
        }
        Ok(())
    }
}

pub(crate) struct Listed<'a> {
    /// With its quotes, if it has any.
    pub(crate) name: &'a str,
    /// Whether `= 0` follows.
    pub(crate) has_default: bool,
}

/// The names in a list such as `n, extra = 0`. Whatever else stands there only separates them.
pub(crate) fn listed(mut list: &str) -> Vec<Listed<'_>> {
    let mut names = Vec::new();
    while let Some(first) = list.chars().next() {
        let Some(len) = name_len(list) else {
            list = &list[tail_len(list).max(first.len_utf8())..];
            continue;
        };
        let (name, rest) = list.split_at(len);
        names.push(Listed { name, has_default: rest.trim_start().starts_with('=') });
        list = rest;
    }
    names
}
