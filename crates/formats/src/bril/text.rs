//! Bril's text form.

use std::fmt;

use cfgopt_ir::{Pos, Type};

use super::syntax::{Func, Instr, Line, NO_IMPORTS, Value, scalar_type};
use crate::diagnostic::MAX_ERRORS;
use crate::{Diagnostic, Diagnostics, Span};

const ESCAPES: [(char, char); 8] = [
    ('0', '\0'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('t', '\t'),
    ('n', '\n'),
    ('v', '\x0b'),
    ('f', '\x0c'),
    ('r', '\r'),
];

fn starts_name(c: char) -> bool {
    c.is_ascii_alphabetic() || matches!(c, '_' | '%')
}

fn continues_name(c: char) -> bool {
    starts_name(c) || c.is_ascii_digit() || c == '.'
}

pub(super) fn legal_name(name: &str) -> std::borrow::Cow<'_, str> {
    if name.starts_with(starts_name) && name.chars().all(continues_name) {
        return name.into();
    }
    let legal = name.replace(|c| !continues_name(c), "_");
    if legal.starts_with(starts_name) { legal } else { format!("_{legal}") }.into()
}

pub(super) fn parse(source: &str) -> Result<Vec<Func<'_>>, Diagnostics> {
    let mut parser = Parser { source, at: 0, line: 1, line_start: 0, errors: Vec::new() };
    let mut functions = Vec::new();
    parser.skip_blanks();
    while !parser.rest().is_empty() && parser.errors.len() <= MAX_ERRORS {
        match parser.function() {
            Ok(func) => functions.push(func),
            Err(error) => {
                parser.errors.push(error);
                break;
            }
        }
    }
    Diagnostics::check(parser.errors).map(|()| functions)
}

type Parsed<T> = Result<T, Diagnostic>;

/// Between tokens it always stands at the start of the next one.
struct Parser<'a> {
    source: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
    errors: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn pos(&self) -> Pos {
        Pos { line: self.line, column: (self.at - self.line_start) as u32 + 1 }
    }

    fn skip_blanks(&mut self) {
        while let Some(c) = self.rest().chars().next() {
            match c {
                '\n' => (self.at, self.line, self.line_start) = (self.at + 1, self.line + 1, self.at + 1),
                '#' => self.at += self.rest().find('\n').unwrap_or(self.rest().len()),
                _ if c.is_whitespace() || c == '\u{feff}' => self.at += c.len_utf8(),
                _ => break,
            }
        }
    }

    fn take(&mut self, len: usize) -> &'a str {
        let token = &self.rest()[..len];
        self.at += len;
        self.skip_blanks();
        token
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest().starts_with(symbol) && !self.take(symbol.len_utf8()).is_empty()
    }

    fn expect(&mut self, symbol: char) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let message = match self.rest().split_whitespace().next() {
            Some(found) => format!("expected {wanted}, found `{found:.20}`"),
            None => format!("expected {wanted}, but the file ends"),
        };
        Diagnostic::new(Span { pos: self.pos(), len: 1 }, message)
    }

    /// Letters beyond ASCII are read, though never written.
    fn name(&mut self, wanted: &str) -> Parsed<&'a str> {
        if !self.rest().starts_with(|c: char| starts_name(c) || c.is_alphabetic()) {
            return Err(self.expected(wanted));
        }
        Ok(self.take(
            self.rest()
                .find(|c: char| !continues_name(c) && !c.is_alphanumeric())
                .unwrap_or(self.rest().len()),
        ))
    }

    fn function(&mut self) -> Parsed<Func<'a>> {
        let pos = self.pos();
        if self.rest().starts_with("from") {
            return Err(Diagnostic::new(pos, NO_IMPORTS));
        }
        if !self.eat('@') {
            return Err(self.expected("a function, such as `@main {`"));
        }
        let name = self.name("a function name")?.into();
        let mut params = Vec::new();
        let mut is_open = self.eat('(') && !self.eat(')');
        while is_open {
            let param = self.name("a parameter")?;
            self.expect(':')?;
            params.push((param.into(), self.ty()?));
            is_open = self.eat(',') || self.expect(')').map(|()| false)?;
        }
        let result = self.annotation()?;
        self.expect('{')?;
        let mut lines = Vec::new();
        while !self.eat('}') && self.errors.len() <= MAX_ERRORS {
            match self.line() {
                Ok(line) => lines.push(line),
                Err(error) if self.rest().is_empty() => return Err(error),
                Err(error) => {
                    self.errors.push(error);
                    self.take(self.rest().find(['\n', '}']).unwrap_or(self.rest().len()));
                }
            }
        }
        Ok(Func { notes: &[], name, params, result, lines, place: pos.into() })
    }

    fn annotation(&mut self) -> Parsed<Option<Type>> {
        if self.eat(':') { self.ty().map(Some) } else { Ok(None) }
    }

    fn ty(&mut self) -> Parsed<Type> {
        let mut pointers = 0;
        loop {
            let (pos, name) = (self.pos(), self.name("a type")?);
            if name == "ptr" && pointers < Type::MAX_POINTERS {
                self.expect('<')?;
                pointers += 1;
                continue;
            }
            let scalar = scalar_type(name)
                .map_err(|message| Diagnostic::new(Span { pos, len: name.len() as u32 }, message))?;
            return (0..pointers).try_fold(scalar, |ty, _| self.expect('>').map(|()| ty.pointer()));
        }
    }

    fn line(&mut self) -> Parsed<Line<'a>> {
        let pos = self.pos();
        if self.eat('.') {
            let label = self.name("a label")?;
            return self.expect(':').map(|()| Line::Label(label.into(), pos.into()));
        }
        let mut instr = Instr {
            op: self.name("an instruction or `}`")?.into(),
            ty: self.annotation()?,
            ..Instr::default()
        };
        if self.eat('=') {
            instr.dest = Some(std::mem::replace(&mut instr.op, self.name("an operation")?.into()));
        }
        if instr.op == "const" {
            instr.value = Some(self.value()?);
        }
        let last_line = self.line;
        while !self.eat(';') {
            if self.eat('@') {
                instr.funcs.push(self.name("a function name")?.into());
            } else if self.eat('.') {
                instr.labels.push(self.name("a label")?.into());
            } else {
                let is_next_line = self.line > last_line;
                let missing_semicolon = |error| {
                    if is_next_line { Diagnostic::new(pos, "this instruction lacks its `;`") } else { error }
                };
                instr.args.push(self.name("an argument or `;`").map_err(missing_semicolon)?.into());
            }
        }
        Ok(Line::Instr(instr, pos.into()))
    }

    fn value(&mut self) -> Parsed<Value> {
        let mut chars = self.rest().chars();
        let quoted = match [(); 4].map(|()| chars.next()) {
            [Some('\''), Some('\\'), Some(code), Some('\'')] => {
                ESCAPES.iter().find(|escape| escape.0 == code).map(|escape| (escape.1, 4))
            }
            [Some('\''), Some(c), Some('\''), _] if c != '\n' => Some((c, c.len_utf8() + 2)),
            _ => None,
        };
        if let Some((c, len)) = quoted {
            self.take(len);
            return Ok(Value::Char(c));
        }
        let len = self
            .rest()
            .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
            .unwrap_or(self.rest().len());
        let text = &self.rest()[..len];
        // An integer too large for 64 bits is a float here, which only a float variable accepts.
        let number = text.parse().map(Value::Int).ok().or(text
            .parse()
            .ok()
            .filter(|x: &f64| x.is_finite())
            .map(Value::Float));
        let value = match text {
            "nullptr" => Value::Int(0),
            _ => number.or(text.parse().ok().map(Value::Bool)).ok_or_else(|| self.expected("a literal"))?,
        };
        self.take(len);
        Ok(value)
    }
}

impl fmt::Display for Func<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for note in self.notes.iter() {
            writeln!(f, "{}", format!("# {note}").trim_end())?;
        }
        write!(f, "@{}", self.name)?;
        if !self.params.is_empty() {
            let params: Vec<String> = self.params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
            write!(f, "({})", params.join(", "))?;
        }
        if let Some(ty) = self.result {
            write!(f, ": {ty}")?;
        }
        f.write_str(" {\n")?;
        for line in &self.lines {
            match line {
                Line::Label(label, _) => writeln!(f, ".{label}:")?,
                Line::Instr(instr, _) => writeln!(f, "  {instr};")?,
            }
        }
        f.write_str("}\n")
    }
}

impl fmt::Display for Instr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((dest, ty)) = self.dest.as_ref().zip(self.ty) {
            write!(f, "{dest}: {ty} = ")?;
        }
        f.write_str(&self.op)?;
        for (sigil, names) in [(" @", &self.funcs[..]), (" ", &self.args[..]), (" .", &self.labels[..])] {
            for name in names {
                f.write_str(sigil)?;
                f.write_str(name)?;
            }
        }
        match self.value {
            None => Ok(()),
            Some(Value::Int(value)) => write!(f, " {value}"),
            Some(Value::Float(value)) => write!(f, " {value:?}"),
            Some(Value::Bool(value)) => write!(f, " {value}"),
            Some(Value::Char(c)) => match ESCAPES.iter().find(|escape| escape.1 == c) {
                Some((code, _)) => write!(f, " '\\{code}'"),
                None => write!(f, " '{c}'"),
            },
        }
    }
}
