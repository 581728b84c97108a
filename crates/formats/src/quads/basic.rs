//! The statements of BASIC that jump, and its remarks, which may be jumped to.

use super::{is_count, split, words};

/// The names for `GOSUB`: a stack of the calls that are under way, and its height. BASIC cannot spell them.
const STACK: &str = "$calls";
const HEIGHT: &str = "$t0";

pub(super) struct Basic {
    gosubs: usize,
    gosubs_read: usize,
}

/// The first word in lower case, and the rest.
fn first_word(code: &str) -> (String, &str) {
    let (word, rest) = code.split_once(char::is_whitespace).unwrap_or((code, ""));
    (word.to_ascii_lowercase(), rest.trim())
}

fn is_gosub(code: &str) -> bool {
    matches!(first_word(code), (word, target) if word == "gosub" && is_count(target))
}

pub(super) fn is_remark(code: &str) -> bool {
    first_word(code).0 == "rem"
}

impl Basic {
    /// `codes` are the lines without their numbers.
    pub(super) fn new<'a>(codes: impl Iterator<Item = &'a str>) -> Self {
        Self { gosubs: codes.filter(|code| is_gosub(code)).count(), gosubs_read: 0 }
    }

    /// One line of infix statements.
    pub(super) fn statement(&mut self, code: &str) -> Option<String> {
        let (word, rest) = first_word(code);
        match &*word {
            "on" => computed_goto(rest),
            "gosub" if is_gosub(code) => {
                self.gosubs_read += 1;
                let call = self.gosubs_read;
                // Every `RETURN` leads to one switch, so that the code grows no faster than the text.
                let returns = if call == self.gosubs { self.returns() } else { String::new() };
                Some(format!(
                    "{STACK}[{HEIGHT}] = {call}; {HEIGHT} += 1; goto {rest}; {returns}after_gosub{call}:"
                ))
            }
            "return" if rest.is_empty() && self.gosubs > 0 => Some("goto after_gosub".to_owned()),
            _ => None,
        }
    }

    fn returns(&self) -> String {
        let cases: Vec<_> = (1..self.gosubs).map(|call| format!("{call}: after_gosub{call}")).collect();
        let (cases, last) = (cases.join(", "), self.gosubs);
        format!(
            "after_gosub: {HEIGHT} -= 1; switch ({STACK}[{HEIGHT}]) [{cases}] default after_gosub{last}; "
        )
    }
}

/// What is left of `ON x GOTO 10, 20`, which goes on to the next line for any other value.
fn computed_goto(rest: &str) -> Option<String> {
    let [(_, value), (start, goto), ..] = words(rest)[..] else { return None };
    let targets =
        split(Some(&rest[start + goto.len()..]).filter(|_| goto.eq_ignore_ascii_case("goto"))?, |c| c == ',');
    let jump = |(case, (_, target)): (usize, &(usize, &str))| {
        is_count(target.trim()).then(|| format!("if {value} == {case} goto {target}"))
    };
    Some((1..).zip(&targets).map(jump).collect::<Option<Vec<_>>>()?.join("; "))
}
