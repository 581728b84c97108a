//! Sorts the lines of a text into quadruples, statements with other words, and lines that stay as they are.

use cfgopt_ir::Pos;
use rustc_hash::FxHashMap;

use super::basic::{self, Basic};
use super::columns::Columns;
use super::operators::Op;
use super::{
    LINES_SEARCHED, Layout, Quad, Row, TWO_LISTINGS, fields, is_count, names, repeated, split, statements,
};
use crate::names::spelling::is_temporary;
use crate::rewritten::trimmed_lines;
use crate::tac::loose::{Keyword, is_title, keyword, parses};
use crate::{Diagnostic, Diagnostics};

struct Sorter<'a> {
    /// How often each name occurs outside comments and remarks.
    counts: FxHashMap<&'a str, u32>,
    columns: Option<Columns>,
    /// Whether the first header is still to come.
    awaits_header: bool,
    basic: Basic,
    is_in_comment: bool,
    /// Whether a list of first values is open. Its lines may look like numbered statements.
    is_in_initialiser: bool,
    is_in_symbol_table: bool,
    /// Whether an operation has had its operator first so far.
    has_operation: bool,
    has_assignment: bool,
    /// Whether the last line of code was a quadruple between bars.
    is_in_frame: bool,
    /// Whether a number has been written as `#5` so far.
    marks_numbers: bool,
    next_formal: u64,
}

pub(super) fn of(text: &str) -> Result<Vec<(Pos, Row<'_>)>, Diagnostics> {
    let mut sorter = Sorter {
        counts: FxHashMap::default(),
        columns: None,
        awaits_header: text.lines().take(LINES_SEARCHED).any(|line| Columns::from_header(line).is_some()),
        basic: Basic::new(trimmed_lines(text).map(|(_, line)| fields::number(line).1)),
        is_in_comment: false,
        is_in_initialiser: false,
        is_in_symbol_table: false,
        has_operation: false,
        has_assignment: false,
        is_in_frame: false,
        marks_numbers: false,
        next_formal: 1,
    };
    let codes = trimmed_lines(text).map(|(_, line)| fields::number(line).1);
    for code in codes.filter(|code| !basic::is_remark(code) && !code.starts_with("//")) {
        for name in names(fields::code_and_tail(code).0) {
            *sorter.counts.entry(name).or_default() += 1;
        }
    }
    let mut rows = Vec::new();
    for ((pos, line), whole) in trimmed_lines(text).zip(text.lines()) {
        // Indentation may say where a function ends.
        let indent = &" ".repeat(pos.column as usize - 1);
        let mut add = |line, whole| {
            let row = sorter.row(line, whole).map_err(|message| vec![Diagnostic::new(pos, message)]);
            rows.push(row.map(|row| (pos, row.indented(indent))));
        };
        match fields::listed_tuples(line) {
            Some(tuples) => tuples.into_iter().for_each(|tuple| add(tuple, tuple)),
            None => add(line, whole),
        }
    }
    let mut rows = Diagnostics::collect(rows)?;
    repeated::count_arguments(&mut rows);
    Ok(rows)
}

impl Row<'_> {
    fn indented(mut self, indent: &str) -> Self {
        match &mut self {
            Self::Quad(Quad { prefix: start, .. }) | Self::Made(start) => start.insert_str(0, indent),
            Self::Kept(_) => {}
        }
        self
    }
}

/// Whether a brace after this text starts the first values of a global or of data.
fn opens_values(before: &str) -> bool {
    before.trim_end().strip_suffix('=').is_some_and(|declared| names(declared).count() > 1)
}

fn is_code(line: &str) -> bool {
    let code = fields::prefix(line).1;
    let quad = fields::tuple(code, None).or_else(|| fields::bare(code));
    let is_type = |word| matches!(keyword(word), Some(Keyword::Type(_)));
    !names(line).any(is_type)
        && (parses(line) && !code.is_empty() || quad.is_some_and(|quad| quad.op != Op::Unknown))
}

/// Whether a line with signs at both ends, such as `| goto | L |` or `= x 1 _`, has a quadruple, and not a
/// title or the row of a symbol table.
pub(crate) fn is_framed_row(line: &str) -> bool {
    let is_type = |word: &str| matches!(keyword(word), Some(Keyword::Type(_)));
    let is_capitalised =
        |word: &str| word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
    let is_row = |quad: Quad<'_>| {
        let used = quad.used();
        !matches!(quad.op, Op::Unknown | Op::Keyword)
            && !used.iter().any(|word| is_type(word))
            && (line.starts_with('|')
                || (quad.slots == 3 || quad.op == Op::Copy) && !used.iter().all(|word| is_capitalised(word)))
    };
    !line.starts_with(char::is_alphanumeric) && fields::bare(fields::prefix(line).1).is_some_and(is_row)
}

impl<'a> Sorter<'a> {
    fn row(&mut self, line: &'a str, whole: &'a str) -> Result<Row<'a>, String> {
        if self.is_in_comment || line.starts_with("/*") {
            self.is_in_comment = !line.contains("*/");
            return Ok(Row::Kept(whole));
        }
        let around = |brace: char| split(fields::code_and_tail(line).0, |c| c == brace);
        if self.is_in_initialiser
            || line.contains('{') && matches!(around('{')[..], [(_, before), _, ..] if opens_values(before))
        {
            self.is_in_initialiser = around('}').len() == 1;
            return Ok(Row::Kept(whole));
        }
        if let Some(header) = Columns::from_header(whole) {
            if self.has_assignment && self.columns.is_none() {
                return Err(TWO_LISTINGS.to_owned());
            }
            (self.columns, self.awaits_header, self.is_in_symbol_table) = (Some(header), false, false);
            return Ok(Row::Made(String::new()));
        }
        if self.is_of_symbol_table(line)? {
            return Ok(Row::Made(String::new()));
        }
        // A spreadsheet fills every row with empty cells, and may name its delimiter.
        let filled = line.trim_end_matches([',', ';', '\t', ' ']);
        let is_caption = self.awaits_header
            && filled.len() + 1 < line.len()
            && !filled.contains(['=', ',', ';'])
            && !parses(filled);
        if is_caption
            || line.starts_with("```")
            || filled.is_empty() && !line.is_empty()
            || matches!(filled, "sep=" | "[" | "]" | ".text" | ".code")
        {
            return Ok(Row::Made(String::new()));
        }
        let after_slashes = fields::number(line).1.strip_prefix("//").filter(|_| self.has_operation);
        if after_slashes.is_some_and(|rest| self.has_operands(rest)) {
            return Err(
                "this could be a comment or a division; write `floordiv`, or start a comment with `#`"
                    .to_owned(),
            );
        }
        if !line.contains(char::is_alphanumeric) || line.starts_with(['#', ';']) || line.starts_with("//") {
            return Ok(Row::Kept(whole));
        }
        let row = self.code(line, whole)?;
        self.has_operation |= matches!(&row, Row::Quad(quad) if quad.op.has_result());
        let was_in_frame = self.is_in_frame;
        self.is_in_frame = line.starts_with('|') && !matches!(row, Row::Kept(_));
        if was_in_frame && !self.is_in_frame && line.starts_with('|') {
            return Err("this row of the table is no quadruple with a known operator".to_owned());
        }
        let tail = if let Row::Quad(quad) = &row { quad.tail } else { fields::code_and_tail(line).1 };
        self.is_in_comment = tail.starts_with("/*") && !tail.contains("*/");
        Ok(match row {
            Row::Kept(_) if line.ends_with(",,") || line.ends_with(";;") => Row::Made(filled.to_owned()),
            row => row,
        })
    }

    /// Such a table goes from its title to the next title of code. Only a float in it would change a meaning.
    fn is_of_symbol_table(&mut self, line: &str) -> Result<bool, String> {
        let words: Vec<String> = names(line).take(16).map(str::to_lowercase).collect();
        let has = |known: &[&str]| words.iter().any(|word| known.contains(&&**word));
        if words == ["symbol", "table"] {
            self.is_in_symbol_table = true;
        } else if self.is_in_symbol_table
            && is_title(line)
            && has(&["code", "tac", "ir", "quadruples", "quads"])
        {
            self.is_in_symbol_table = false;
            return Ok(true);
        } else if self.is_in_symbol_table && has(&["float", "double", "real"]) {
            return Err("a symbol table is not read, so this type would be lost; declare it as in `float x`"
                .to_owned());
        } else if self.is_in_symbol_table && !words.is_empty() && is_code(line) {
            return Err(
                "this could be code, or a row of the symbol table; put a title above the code".to_owned()
            );
        }
        Ok(self.is_in_symbol_table)
    }

    fn code(&mut self, line: &'a str, whole: &'a str) -> Result<Row<'a>, String> {
        let (prefix, code) = fields::prefix(line);
        let with_prefix = |quad: Quad<'a>, prefix: &str| {
            Row::Quad(Quad { prefix: format!("{prefix}{}", quad.prefix), ..quad })
        };
        let (number, numbered) = fields::number(line);
        if let Some(quad) = fields::keyed(numbered) {
            return Ok(with_prefix(quad, &number.map_or_else(String::new, |number| format!("{number}: "))));
        }
        if let Some(quad) = fields::tuple(code, self.columns.as_ref()) {
            return Ok(with_prefix(quad, &prefix));
        }
        let Some(columns) = &self.columns else { return Ok(self.free_line(line, whole)) };
        let is_infix = || !line.contains('=') && parses(line.trim_end_matches([',', ';']));
        match columns.parse(whole) {
            Some(quad) if quad.op != Op::Unknown && !(quad.op == Op::Func && line.contains('(')) => {
                Ok(Row::Quad(quad))
            }
            _ if is_infix() || !line.starts_with('|') && self.is_title(line) => Ok(Row::Kept(whole)),
            Some(quad) => Ok(Row::Quad(quad)),
            None => Err(format!("this row does not fit the {} columns of the header", columns.count())),
        }
    }

    /// A line that no brackets or header show to be a quadruple.
    fn free_line(&mut self, line: &'a str, whole: &'a str) -> Row<'a> {
        let (prefix, code) = fields::prefix(line);
        let made = |statement: String| Row::Made(format!("{prefix}{statement}"));
        if basic::is_remark(code)
            && !code[3..].trim_start().starts_with(['=', ':'])
            && !self.has_operands(fields::code_and_tail(&code[3..]).0)
        {
            return made(String::new());
        }
        if let Some(statement) = self.basic.statement(code).or_else(|| self.formal(code)) {
            return made(statement);
        }
        // To the infix reader, all that follows `1;` is a comment.
        let has_cells = line.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(';')
            && code.matches(';').count() > 2;
        let is_infix = !has_cells && parses(whole);
        if !is_infix
            && let Some(boundary) =
                statements::boundary(fields::number(line).1, self.counts.contains_key("main"))
        {
            return Row::Made(boundary);
        }
        let quad =
            fields::bare(code).filter(|quad| self.is_meant(quad, code, is_infix) && !self.is_title(line));
        let fits = |quad: &Quad<'_>| quad.slots == 3 && !quad.may_be_infix() || quad.fits();
        if !is_infix && !quad.as_ref().is_some_and(fits) {
            let respelled = statements::respelled(code).into_iter().chain([code.to_owned()]);
            if let Some(statement) =
                respelled.into_iter().find(|statement| parses(statement) && !self.is_title(line))
            {
                return made(statement);
            }
        }
        match quad.filter(|quad| fits(quad) || !quad.may_be_infix()) {
            Some(quad) => {
                self.marks_numbers |= quad.operands.iter().any(|operand| operand.starts_with('#'));
                Row::Quad(Quad { prefix, ..quad })
            }
            None if has_cells => made(code.to_owned()),
            None => {
                self.has_assignment |= is_infix && fields::code_and_tail(code).0.contains('=');
                Row::Kept(whole)
            }
        }
    }

    /// `pop` is a variable unless something is pushed.
    fn formal(&mut self, code: &str) -> Option<String> {
        let has_pushes =
            ["push", "Push", "PUSH", "param", "PARAM"].iter().any(|word| self.counts.contains_key(word));
        statements::formal(code, &mut self.next_formal)
            .filter(|formal| has_pushes || formal.starts_with("formal"))
    }

    /// Whether a line that can be cut into fields is meant that way.
    fn is_meant(&self, quad: &Quad<'_>, code: &str, is_infix: bool) -> bool {
        let is_marked = self.marks_numbers && quad.operands.iter().any(|operand| operand.starts_with('#'));
        match quad.op {
            Op::Unknown => !is_infix && quad.slots == 3 && quad.has_empty_slot(),
            _ if !is_infix => true,
            _ if quad.layout == Layout::Stated => false,
            Op::Label | Op::Func => code.ends_with(')') || quad.has_empty_slot(),
            // In `print x, _, _` and `ADD(a, b, t)` an infix statement is only a coincidence.
            _ => {
                quad.has_empty_slot() && quad.slots > 1
                    || is_marked
                    || !quad.may_be_infix() && code.ends_with(')')
            }
        }
    }

    /// A title may start with the word of a mnemonic, but does not go on with the program's names.
    fn is_title(&self, line: &str) -> bool {
        let has_names =
            || names(line).skip(1).any(|name| self.counts.get(name).is_some_and(|&count| count > 1));
        is_title(line) && !is_framed_row(line) && (!line.starts_with(char::is_alphanumeric) || !has_names())
    }

    /// `REM` and `//` start remarks, but are operators too if three operands follow.
    fn has_operands(&self, rest: &str) -> bool {
        let operands: Vec<_> = rest.split([' ', '\t', ',']).filter(|operand| !operand.is_empty()).collect();
        let is_operand = |name: &&&str| {
            is_count(name.trim_start_matches(['#', '-', '^']))
                || is_temporary(name)
                || self.counts.contains_key(**name)
        };
        // Among other operations, the result may be a name that nothing else mentions.
        operands.len() == 3
            && operands.iter().filter(is_operand).count() + usize::from(self.has_operation) >= 3
    }
}

impl Quad<'_> {
    /// Whether its operator can have so many operands, some of which may be there only to fill slots.
    fn fits(&self) -> bool {
        let is_idle = |operand: &&str| {
            self.slots == 3 && matches!(*operand, "0" | "-1" | "CV" | "RET")
                || operand.eq_ignore_ascii_case("goto")
        };
        let (all, needed) =
            (self.operands.len(), self.used().into_iter().filter(|operand| !is_idle(operand)).count());
        let has_goto = self.used().iter().any(|operand| operand.eq_ignore_ascii_case("goto"));
        (needed..=all - usize::from(has_goto)).any(|count| self.op.arity().contains(&count))
    }
}
