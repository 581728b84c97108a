//! Rewrites the Nanjing IR as TAC, and reads that.
//!
//! A `DEC` becomes an `alloc` at the start of its function, and a `free` before each return.

use cfgopt_ir::{Module, Pos};
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_comment;
use crate::rewritten::{Rewritten, trimmed_lines};
use crate::{Diagnostic, Diagnostics, ReadOptions};

const MAX_DEC_BYTES: u64 = 1 << 28;

struct Line<'a> {
    pos: Pos,
    /// The first token in upper case, if the line is no assignment.
    word: String,
    tokens: Vec<&'a str>,
}

/// Tokens are separated by spaces, but a colon or `:=` may touch its neighbours.
pub(super) fn tokens(line: &str) -> Vec<&str> {
    fn split(word: &str) -> [&str; 3] {
        let Some(at) = word.find(':') else { return [word, "", ""] };
        let end = at + if word[at..].starts_with(":=") { 2 } else { 1 };
        [&word[..at], &word[at..end], &word[end..]]
    }
    line.split_whitespace().flat_map(split).filter(|token| !token.is_empty()).collect()
}

pub fn read(text: &str, options: &ReadOptions) -> Result<Module, Diagnostics> {
    let line = |(pos, line)| {
        let tokens = tokens(line);
        let word = if tokens.get(1) == Some(&":=") { String::new() } else { tokens[0].to_ascii_uppercase() };
        Line { pos, word, tokens }
    };
    let lines: Vec<Line<'_>> = trimmed_lines(text).filter(|(_, line)| !is_comment(line)).map(line).collect();
    let functions = || lines.chunk_by(|_, next| next.word != "FUNCTION");
    fn named<'a>(lines: &[Line<'a>], word: &str) -> Vec<&'a str> {
        lines.iter().filter(|line| line.word == word).filter_map(|line| line.tokens.get(1).copied()).collect()
    }
    let arities =
        functions().filter_map(|body| Some((*body[0].tokens.get(1)?, named(body, "PARAM").len()))).collect();
    let taken = lines
        .iter()
        .flat_map(|line| &line.tokens)
        .map(|token| token.trim_start_matches(['&', '*']))
        .collect();
    let mut rewriter = Rewriter { arities, taken, ..Rewriter::default() };
    let mut errors = Vec::new();
    for body in functions() {
        rewriter.blocks = named(body, "DEC");
        errors.extend(rewriter.function(body, &named(body, "PARAM")));
    }
    Diagnostics::check(errors)?;
    let mut module = rewriter.tac.read(options)?;
    module.conventions.promises.allocates_frame_bytes = true;
    Ok(module)
}

#[derive(Default)]
struct Rewriter<'a> {
    tac: Rewritten,
    arities: FxHashMap<&'a str, usize>,
    /// Every name in the file.
    taken: FxHashSet<&'a str>,
    /// The names that the function reserves with `DEC`. In TAC each holds its own address.
    blocks: Vec<&'a str>,
    /// The arguments that wait for a call, the last argument first.
    args: Vec<(Pos, String)>,
    copies: usize,
}

fn name(token: &str) -> Result<&str, String> {
    let is_name = token.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$') && !token.is_empty();
    match token.parse::<i64>() {
        Ok(_) => Err(format!("a constant is written `#{token}`; for other TAC, use `--from tac`")),
        Err(_) if is_name && !token.starts_with(|c: char| c.is_ascii_digit()) => Ok(token),
        Err(_) => Err(format!("expected a name, found `{:.40}`", token.escape_debug().to_string())),
    }
}

impl Rewriter<'_> {
    fn function(&mut self, body: &[Line<'_>], params: &[&str]) -> Vec<Diagnostic> {
        let header = match (&*body[0].word, &body[0].tokens[..]) {
            ("FUNCTION", &[_, function, ":"]) => name(function),
            _ => Err("expected `FUNCTION name :`".to_owned()),
        };
        let function = match header {
            Ok(function) => function,
            Err(message) => return vec![Diagnostic::new(body[0].pos, message)],
        };
        self.tac.push(body[0].pos, format!("func {function}({}) {{", params.join(", ")));
        let (declarations, code) = (
            body.iter().filter(|line| line.word == "DEC"),
            (1..body.len()).filter(|&index| body[index].word != "DEC"),
        );
        let mut errors = Vec::new();
        for line in declarations {
            errors.extend(self.reserve(line).err().map(|message| Diagnostic::new(line.pos, message)));
        }
        for index in code {
            errors.extend(
                self.statement(&body[index], &body[index + 1..])
                    .err()
                    .map(|message| Diagnostic::new(body[index].pos, message)),
            );
        }
        errors.extend(
            self.args.drain(..).take(1).map(|(pos, _)| Diagnostic::new(pos, "no call takes this `ARG`")),
        );
        self.tac.push(body[body.len() - 1].pos, "}");
        errors
    }

    fn reserve(&mut self, line: &Line<'_>) -> Result<(), String> {
        let [_, block, size] = line.tokens[..] else { return Err("expected `DEC name size`".to_owned()) };
        let size = size.parse::<u64>().ok().filter(|size| *size <= MAX_DEC_BYTES);
        let size = size.ok_or_else(|| format!("`DEC` reserves from 0 to {MAX_DEC_BYTES} addresses"))?;
        self.tac.push(line.pos, format!("{} = alloc {size}", name(block)?));
        Ok(())
    }

    fn operand(&self, token: &str) -> Result<String, String> {
        let is_block = |name| self.blocks.contains(&name);
        Ok(match token.split_at_checked(1) {
            Some(("#", digits)) => digits
                .parse::<i64>()
                .map_err(|_| format!("`{token:.40}` is not an integer of 64 bits"))?
                .to_string(),
            Some(("&", rest)) if is_block(rest) => name(rest)?.to_owned(),
            Some(("*", rest)) if is_block(rest) => format!("* *{}", name(rest)?),
            Some((sign @ ("&" | "*"), rest)) => format!("{sign}{}", name(rest)?),
            _ if is_block(token) => format!("*{}", name(token)?),
            _ => name(token)?.to_owned(),
        })
    }

    /// Saves `value` in a new variable, and returns that.
    fn copy(&mut self, pos: Pos, value: &str) -> String {
        let names = std::iter::repeat_with(|| {
            self.copies += 1;
            format!("t{}", self.copies)
        });
        let copy =
            names.into_iter().find(|name| !self.taken.contains(name.as_str())).expect("the names never end");
        self.tac.push(pos, format!("{copy} = {value}"));
        copy
    }

    fn statement(&mut self, line: &Line<'_>, later: &[Line<'_>]) -> Result<(), String> {
        let (pos, is_word) = (line.pos, |token: &str, word: &str| token.eq_ignore_ascii_case(word));
        let statement = match (&*line.word, &line.tokens[..]) {
            ("PARAM", &[_, param]) if self.blocks.contains(&param) => {
                return Err("a parameter cannot be reserved with `DEC`".to_owned());
            }
            ("PARAM", &[_, param]) => return name(param).map(drop),
            ("LABEL", &[_, label, ":"]) => format!("{}:", name(label)?),
            ("GOTO", &[_, label]) => format!("goto {}", name(label)?),
            ("IF", &[_, a, sign @ ("<" | "<=" | ">" | ">=" | "==" | "!="), b, word, label])
                if is_word(word, "GOTO") =>
            {
                format!("if {} {sign} {} goto {}", self.operand(a)?, self.operand(b)?, name(label)?)
            }
            ("READ", &[_, dest]) => format!("read {}", self.operand(dest)?),
            ("WRITE", &[_, value]) => format!("print {}", self.operand(value)?),
            ("RETURN", &[_, value]) => {
                let mut value = self.operand(value)?;
                if value.starts_with('*') && !self.blocks.is_empty() {
                    value = self.copy(pos, &value);
                }
                for block in &self.blocks {
                    self.tac.push(pos, format!("free {block}"));
                }
                format!("return {value}")
            }
            ("ARG", &[_, value]) => {
                // It keeps its value, unless it is used before anything could change that.
                let more = later.iter().take(64).take_while(|line| line.word == "ARG").count();
                let callee = later
                    .get(more)
                    .filter(|line| line.tokens.iter().rev().nth(1).is_some_and(|word| is_word(word, "CALL")));
                let is_taken_next = callee
                    .and_then(|line| self.arities.get(line.tokens.last()?))
                    .is_some_and(|&arity| arity > more);
                let value = self.operand(value)?;
                let value = if is_taken_next { value } else { self.copy(pos, &value) };
                self.args.push((pos, value));
                return Ok(());
            }
            ("CALL", &[_, callee]) => self.call(callee)?,
            ("", &[dest, _, word, callee]) if is_word(word, "CALL") => {
                format!("{} = {}", self.operand(dest)?, self.call(callee)?)
            }
            ("", &[dest, _, value]) => format!("{} = {}", self.operand(dest)?, self.operand(value)?),
            ("", &[dest, _, a, sign @ ("+" | "-" | "*" | "/"), b]) => {
                format!(
                    "{} = {} {} {}",
                    self.operand(dest)?,
                    self.operand(a)?,
                    if sign == "/" { "floordiv" } else { sign },
                    self.operand(b)?
                )
            }
            ("", _) => return Err(
                "expected `x := y`, `x := y + z` (or `-`, `*`, `/`) or `x := CALL f`, with spaces between"
                    .to_owned(),
            ),
            (word, _) => return Err(expected_form(word)),
        };
        self.tac.push(pos, statement);
        Ok(())
    }

    fn call(&mut self, callee: &str) -> Result<String, String> {
        let arity =
            *self.arities.get(callee).ok_or_else(|| format!("the function `{callee:.40}` is not defined"))?;
        let waiting = self.args.len();
        let first = waiting.checked_sub(arity).ok_or_else(|| {
            format!("`{callee}` has {arity} parameters, but {waiting} `ARG` lines are waiting")
        })?;
        let args: Vec<String> = self.args.drain(first..).rev().map(|(_, value)| value).collect();
        Ok(format!("call {callee}({})", args.join(", ")))
    }
}

fn expected_form(word: &str) -> String {
    const FORMS: [&str; 9] = [
        "PARAM x",
        "LABEL l :",
        "GOTO l",
        "IF x < y GOTO l",
        "READ x",
        "WRITE x",
        "RETURN x",
        "ARG x",
        "CALL f",
    ];
    let word_of = |form: &'static str| form.split(' ').next().unwrap_or_default();
    match cfgopt_support::nearest(word, FORMS.map(word_of))
        .and_then(|close| FORMS.into_iter().find(|&form| word_of(form) == close))
    {
        Some(form) => format!("expected `{form}`"),
        None => format!("unknown statement `{:.40}`", word.escape_debug().to_string()),
    }
}
