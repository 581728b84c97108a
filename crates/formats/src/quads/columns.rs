//! Quadruples in columns, under a header such as `Op Arg1 Arg2 Result` that gives their order.

use std::borrow::Cow;
use std::ops::Range;

use super::operators::{Op, op};
use super::{Layout, Quad, fields, is_count, is_filler, split, words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Number,
    /// The line of the source, which is the quadruple's number only if it comes first and there is no other.
    Line,
    Op,
    Arg1,
    Arg2,
    Arg3,
    Result,
    /// Where a jump leads, or else the quadruple's own label.
    Label,
    OwnLabel,
    Ignored,
}

pub(super) struct Columns {
    /// Each with where its heading stands.
    columns: Vec<(Column, Range<usize>)>,
    /// `None` if the cells are only spaced out.
    delimiter: Option<char>,
}

/// What a heading or a key stands for.
pub(super) fn column(heading: &str) -> Option<Column> {
    const OPERANDS: [&str; 11] =
        ["arg", "argument", "operand", "operando", "op", "opd", "opr", "opnd", "src", "source", "操作数"];
    const NUMBERS: [&str; 20] = [
        "#", "no", "n", "nr", "num", "number", "sno", "srno", "slno", "index", "idx", "id", "pos",
        "location", "loc", "addr", "address", "quad", "step", "序号",
    ];
    let word: String =
        heading.chars().filter(|&c| c.is_alphanumeric() || c == '#').collect::<String>().to_lowercase();
    let counted = ["#", "no", "number", "num"].iter().find_map(|suffix| word.strip_suffix(suffix));
    let operand = |number| word.strip_suffix(number).is_some_and(|stem| OPERANDS.contains(&stem));
    Some(match word.as_str() {
        _ if counted.unwrap_or(&word) == "line" => Column::Line,
        _ if NUMBERS.contains(&&*word) || matches!(counted, Some("quad" | "instr" | "stmt")) => {
            Column::Number
        }
        "op" | "operator" | "operation" | "opcode" | "opr" | "oper" | "operador" | "操作符" | "运算符" => {
            Column::Op
        }
        "result" | "res" | "dest" | "destination" | "dst" | "target" | "resultado" | "结果" => {
            Column::Result
        }
        "label" | "jump" | "goto" => Column::Label,
        "comment" => Column::Ignored,
        _ if word == "left" || operand('1') => Column::Arg1,
        _ if word == "right" || operand('2') => Column::Arg2,
        _ if operand('3') => Column::Arg3,
        _ => return None,
    })
}

/// Where each heading stands. One may have two words, as `Arg 1` and `Quad #` do.
fn spaced_headings(line: &str) -> Vec<Range<usize>> {
    let mut headings: Vec<Range<usize>> = Vec::new();
    for (start, word) in words(line) {
        let end = start + word.len();
        let goes_on =
            ["1", "2", "3", "#", "no", "no.", "number"].iter().any(|known| word.eq_ignore_ascii_case(known));
        match headings.last_mut().filter(|last| goes_on && last.end + 1 == start) {
            Some(last) => last.end = end,
            None => headings.push(start..end),
        }
    }
    headings
}

/// The cells of a line. Bars may frame them too.
fn cells(line: &str, delimiter: char) -> Vec<(usize, &str)> {
    let mut cells = split(line, |c| c == delimiter);
    if matches!(delimiter, '|' | '│') && line.trim_start().starts_with(delimiter) {
        cells.remove(0);
    }
    // Between bars, `||` looks like three cells.
    if let Some(at) = line.find(" || ").filter(|_| delimiter == '|')
        && let Some(middle) =
            cells.iter().position(|&(start, _)| start == at + 2).filter(|&middle| middle > 0)
    {
        cells.splice(middle - 1..middle + 2, [(at + 1, "||")]);
    }
    cells
}

impl Columns {
    pub(super) fn from_header(line: &str) -> Option<Self> {
        let may_be_header = |line: &&str| {
            line.len() < 200
                && (line.contains('2') || line.contains("ight"))
                && !line.contains(['=', '{', '+', '*'])
        };
        let line = Some(line.trim_start_matches('\u{feff}')).filter(may_be_header)?.replace(['(', ')'], " ");
        let delimiter =
            ['|', '│', ',', ';', '\t'].into_iter().find(|&c| line.contains(c) && !line.contains("\t\t"));
        let delimited = delimiter.and_then(|delimiter| {
            let mut headings: Vec<_> =
                cells(&line, delimiter).iter().map(|&(at, cell)| at..at + cell.len()).collect();
            while headings.pop_if(|last| line[last.clone()].trim().is_empty()).is_some() {}
            Self::new(&line, headings, Some(delimiter))
        });
        delimited.or_else(|| {
            let spaced = line.replace(['|', ',', ';'], " ");
            Self::new(&spaced, spaced_headings(&spaced), delimiter.filter(|&delimiter| delimiter != '\t'))
        })
    }

    fn new(line: &str, headings: Vec<Range<usize>>, delimiter: Option<char>) -> Option<Self> {
        let mut columns: Vec<(Column, Range<usize>)> = Vec::new();
        for place in headings {
            let (heading, has) =
                (line[place.clone()].trim(), |wanted| columns.iter().any(|own| own.0 == wanted));
            let column = match (column(heading), has(Column::Op)) {
                (Some(Column::Label), false) => Column::OwnLabel,
                (Some(Column::Number), true) => Column::Line,
                (Some(Column::Result), true) if has(Column::Result) => Column::Label,
                (Some(column), _) => column,
                (None, true) => Column::Ignored,
                (None, false) if heading.is_empty() => Column::Number,
                (None, false) => return None,
            };
            columns.push((column, place));
        }
        let count = |wanted| columns.iter().filter(|column| column.0 == wanted).count();
        if [Column::Op, Column::Arg1, Column::Arg2, Column::Result].map(count) != [1; 4] {
            return None;
        }
        if count(Column::Number) == 0 && columns[0].0 == Column::Line {
            columns[0].0 = Column::Number;
        }
        Some(Self { columns, delimiter })
    }

    pub(super) fn count(&self) -> usize {
        self.columns.len()
    }

    /// `None` if the line does not fit the columns.
    pub(super) fn parse<'a>(&self, line: &'a str) -> Option<Quad<'a>> {
        let mut cells: Vec<&str> = self
            .delimiter
            .iter()
            .flat_map(|&delimiter| cells(line, delimiter))
            .map(|(_, cell)| cell.trim())
            .collect();
        while cells.len() > self.columns.len() && cells.last() == Some(&"") {
            cells.pop();
        }
        let is_tabbed = self.delimiter.is_none_or(|delimiter| delimiter == '\t');
        if cells.len() == self.columns.len() || !is_tabbed && (2..self.columns.len()).contains(&cells.len()) {
            return Some(quad(self.columns.iter().map(|column| column.0).zip(cells)));
        }
        if !is_tabbed && cells.len() > 1 {
            return None;
        }
        let (code, tail) = fields::code_and_tail(line);
        let first = self.columns[0].0;
        let (number, rest) = match fields::number(code.trim_start()) {
            numbered if matches!(first, Column::Number | Column::Op) => numbered,
            _ => (None, code),
        };
        let offset = code.len() - rest.len();
        let words: Vec<_> = words(rest).into_iter().map(|(at, word)| (at + offset, word)).collect();
        let columns = self.aligned(line, &words).or_else(|| self.filled(&words))?;
        let cells = columns.into_iter().zip(words.into_iter().map(|(_, word)| word));
        Some(Quad { tail, ..quad(number.map(|number| (Column::Number, number)).into_iter().chain(cells)) })
    }

    /// The column of each word, if each stands under a heading of its own.
    fn aligned(&self, line: &str, words: &[(usize, &str)]) -> Option<Vec<Column>> {
        if line.contains('\t') || !line.contains("  ") {
            return None;
        }
        let under = |&(start, word): &(usize, &str)| {
            let end = start + word.len();
            let is_centred = |place: &Range<usize>| (place.start + place.end).abs_diff(start + end) <= 1;
            self.columns
                .iter()
                .position(|(_, place)| place.start == start || place.end == end || is_centred(place))
        };
        let places: Vec<usize> = words.iter().map(under).collect::<Option<_>>()?;
        let columns: Vec<Column> = places.iter().map(|&place| self.columns[place].0).collect();
        (places.is_sorted_by(|a, b| a < b) && columns.contains(&Column::Op)).then_some(columns)
    }

    /// The columns that the words fill if the operator says which go unused.
    fn filled(&self, words: &[(usize, &str)]) -> Option<Vec<Column>> {
        use Column::{Arg1, Arg2, Arg3, Ignored, Label, Number, OwnLabel, Result};
        let mut columns: Vec<Column> =
            self.columns.iter().map(|column| column.0).filter(|&own| own != Number).collect();
        if words.len() != columns.len() && columns.contains(&Ignored) {
            return None;
        }
        let first = words.first()?.1;
        let jumps = columns.contains(&Label) && op(first).takes_label();
        let unused =
            if jumps { [Arg3, Result, Arg2, Arg1, Label] } else { [Label, Arg3, Arg2, Result, Arg1] };
        for unused in (op(first) != Op::Unknown).then_some(OwnLabel).into_iter().chain(unused) {
            if words.len() < columns.len() {
                columns.retain(|&column| column != unused);
            }
        }
        let fits = |(column, (_, word)): (&Column, &(usize, &str))| {
            *column != Column::Line || is_count(word.trim_matches(['[', ']']))
        };
        (words.len() == columns.len() && columns.iter().zip(words).all(fits)).then_some(columns)
    }

    /// A tuple under this header has its fields in the header's order.
    pub(super) fn reorder<'a>(&self, fields: Vec<Cow<'a, str>>) -> Quad<'a> {
        let is_field =
            |column: &Column| matches!(column, Column::Op | Column::Arg1 | Column::Arg2 | Column::Result);
        Quad::from_cells(self.columns.iter().map(|column| column.0).filter(is_field).zip(fields))
    }
}

fn quad<'a>(cells: impl Iterator<Item = (Column, &'a str)>) -> Quad<'a> {
    Quad::from_cells(cells.map(|(column, cell)| (column, cell.into())))
}

impl<'a> Quad<'a> {
    /// The cells are in the order in which they are written.
    pub(super) fn from_cells(cells: impl Iterator<Item = (Column, Cow<'a, str>)>) -> Self {
        let cells: Vec<_> = cells.collect();
        let cell = |wanted| {
            cells.iter().find(|cell| cell.0 == wanted).map(|cell| cell.1.clone()).unwrap_or_default()
        };
        // An apostrophe keeps a spreadsheet from taking a sign for a formula.
        let word = cell(Column::Op).trim_start_matches('\'').to_owned();
        let mut order = vec![Column::Arg1, Column::Arg2, Column::Result];
        if !is_filler(&cell(Column::Arg3)) {
            order.insert(2, Column::Arg3);
        }
        // The index of a store stands in the middle, whatever the headings are.
        if op(&word) == Op::SetElement {
            order.sort_by_key(|&column| cells.iter().position(|cell| cell.0 == column));
        }
        let mut slots: Vec<_> = order.into_iter().map(cell).collect();
        let (label, mut own) = (cell(Column::Label), vec![cell(Column::OwnLabel)]);
        let may_jump =
            matches!(op(&word), Op::Binary(op) if op.is_comparison() && is_filler(&cell(Column::Result)));
        if (op(&word).takes_label() || may_jump) && !is_filler(&label) {
            slots.pop_if(|result| is_filler(result));
            slots.push(label);
        } else if !matches!(&*label, "0" | "-1") {
            own.push(label);
        }
        let number = cell(Column::Number);
        let marks = [fields::number(&number).0.unwrap_or(&number)]
            .into_iter()
            .chain(own.iter().map(|label| &**label));
        let prefix = marks
            .filter(|mark| !is_filler(mark))
            .flat_map(|mark| [mark.trim_end_matches(':'), ": "])
            .collect();
        Self { prefix, ..Self::new(word, slots, Layout::Named) }
    }
}
