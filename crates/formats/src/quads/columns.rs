//! Quadruples in columns, under a header such as `Op Arg1 Arg2 Result` that gives their order.

use super::{Quad, slot, split};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Number,
    Op,
    Arg1,
    Arg2,
    Result,
}

pub(super) struct Columns {
    /// Each with where its heading starts and ends.
    columns: Vec<(Column, usize, usize)>,
    /// `None` if the cells are only spaced out.
    delimiter: Option<char>,
}

fn column(heading: &str) -> Option<Column> {
    let word: String =
        heading.chars().filter(|&c| c.is_alphanumeric() || c == '#').collect::<String>().to_lowercase();
    let is_operand =
        |stem: &str| ["arg", "argument", "operand", "op", "opd", "opr", "src", "source"].contains(&stem);
    Some(match word.as_str() {
        "#" | "no" | "sno" | "srno" | "index" | "idx" | "line" | "id" | "pos" | "location" | "num" => {
            Column::Number
        }
        "op" | "operator" | "operation" | "opcode" | "opr" => Column::Op,
        "result" | "res" | "dest" | "destination" | "dst" | "target" => Column::Result,
        _ if word.strip_suffix('1').is_some_and(is_operand) => Column::Arg1,
        _ if word.strip_suffix('2').is_some_and(is_operand) => Column::Arg2,
        _ => return None,
    })
}

fn words(line: &str) -> Vec<(usize, &str)> {
    split(line, char::is_whitespace).into_iter().filter(|(_, word)| !word.is_empty()).collect()
}

impl Columns {
    pub(super) fn from_header(line: &str) -> Option<Self> {
        let line = Some(line.trim_start_matches('\u{feff}'))
            .filter(|line| line.len() < 200 && line.contains('2'))?;
        let mut columns: Vec<(Column, usize, usize)> = Vec::new();
        let spaced = line.replace(['|', ',', ';', '(', ')'], " ").replace('│', "   ");
        let mut headings = words(&spaced).into_iter().peekable();
        while let Some((start, heading)) = headings.next() {
            let number = headings.next_if(|&(_, next)| matches!(next, "1" | "2"));
            let (last, word) = number.unwrap_or((start, heading));
            columns.push((column(&spaced[start..last + word.len()])?, start, last + word.len()));
        }
        let has_one = |wanted| columns.iter().filter(|column| column.0 == wanted).count() == 1;
        let delimiter =
            ['|', '│', ',', ';', '\t'].into_iter().find(|&c| line.contains(c) && !line.contains("\t\t"));
        [Column::Op, Column::Arg1, Column::Arg2, Column::Result]
            .into_iter()
            .all(has_one)
            .then_some(Self { columns, delimiter })
    }

    /// `None` for a line that is no row: a blank one, a rule, a comment or a label.
    pub(super) fn parse<'a>(&self, line: &'a str) -> Option<Result<Quad<'a>, String>> {
        let text = line.trim();
        if !text.contains(char::is_alphanumeric)
            || text.starts_with(['#', ';'])
            || text.starts_with("//")
            || text.ends_with(':')
        {
            return None;
        }
        let cells = match self.delimiter {
            Some(bar @ ('|' | '│')) => Some(split(text.strip_prefix(bar).unwrap_or(text), |c| c == bar)),
            Some(delimiter) => Some(split(line, |c| c == delimiter)),
            None => None,
        };
        let mut cells: Vec<&str> = cells.into_iter().flatten().map(|(_, cell)| cell.trim()).collect();
        while cells.len() > self.columns.len() && cells.last() == Some(&"") {
            cells.pop();
        }
        let is_tabbed = self.delimiter.is_none_or(|delimiter| delimiter == '\t');
        if cells.len() == self.columns.len() || !is_tabbed && (2..self.columns.len()).contains(&cells.len()) {
            return Some(Ok(quad(self.columns.iter().map(|column| column.0).zip(cells))));
        }
        Some(
            self.spaced(line).ok_or_else(|| {
                format!("this row does not fit the {} columns of the header", self.columns.len())
            }),
        )
    }

    /// A row whose empty cells are only space.
    fn spaced<'a>(&self, line: &'a str) -> Option<Quad<'a>> {
        let mut words = words(line);
        let under = |&(start, word): &(usize, &str)| {
            self.columns.iter().find(|column| column.1 == start || column.2 == start + word.len())
        };
        let aligned: Option<Vec<Column>> = words.iter().map(|word| Some(under(word)?.0)).collect();
        if let Some(aligned) = aligned.filter(|aligned| {
            !line.contains('\t')
                && line.contains("  ")
                && aligned.windows(2).all(|pair| pair[0] != pair[1])
                && aligned.contains(&Column::Op)
        }) {
            return Some(quad(aligned.into_iter().zip(words.into_iter().map(|(_, word)| word))));
        }
        // Otherwise the operator says which slots it uses: the second argument is the first to go.
        let mut columns: Vec<Column> =
            self.columns.iter().map(|column| column.0).filter(|&column| column != Column::Number).collect();
        let is_numbered =
            words.first()?.1.trim_start_matches(['(', '[']).starts_with(|c: char| c.is_ascii_digit())
                && (columns[0] == Column::Op || columns.len() < self.columns.len());
        let number = is_numbered.then(|| (Column::Number, words.remove(0).1));
        for unused in [Column::Arg2, Column::Result, Column::Arg1]
            .into_iter()
            .take(columns.len().checked_sub(words.len())?)
        {
            columns.retain(|&column| column != unused);
        }
        Some(quad(number.into_iter().chain(columns.into_iter().zip(words.into_iter().map(|(_, word)| word)))))
    }

    /// A tuple under this header has its fields in the header's order.
    pub(super) fn reorder<'a>(&self, tuple: Quad<'a>) -> Quad<'a> {
        let columns = self.columns.iter().map(|column| column.0).filter(|&column| column != Column::Number);
        let mut ordered = Quad { prefix: tuple.prefix, ..Quad::default() };
        for (column, field) in columns.zip([tuple.op, tuple.arg1, tuple.arg2, tuple.result]) {
            *ordered.field(column) = field;
        }
        ordered
    }
}

impl<'a> Quad<'a> {
    fn field(&mut self, column: Column) -> &mut super::Slot<'a> {
        match column {
            Column::Number => &mut self.prefix,
            Column::Op => &mut self.op,
            Column::Arg1 => &mut self.arg1,
            Column::Arg2 => &mut self.arg2,
            Column::Result => &mut self.result,
        }
    }
}

fn quad<'a>(cells: impl Iterator<Item = (Column, &'a str)>) -> Quad<'a> {
    let mut quad = Quad::default();
    for (column, cell) in cells {
        *quad.field(column) = if column == Column::Op { cell } else { slot(cell) }.into();
    }
    quad
}
