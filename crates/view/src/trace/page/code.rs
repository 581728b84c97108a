//! Finds the variables in each line of a function's text.

use cfgopt_formats::tac::{Line, Shows};
use cfgopt_ir::{Address, Function, Inst, Operand, Pos, Site, Var};
use serde::Serialize;

use crate::subject::Subject;

#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct CodeLine {
    /// The text, in which every second piece is a variable.
    pieces: Vec<String>,
    /// The pieces that are assigned.
    writes: Vec<usize>,
    kind: &'static str,
    /// The line and column that it came from, or zeros.
    source: [u32; 2],
}

/// The variables of one line, each as often as it is written there.
#[derive(Default)]
struct Mentions {
    writes: Vec<Var>,
    reads: Vec<Var>,
}

/// The lines, and the name of each version in them with that of its variable.
pub(super) fn code_lines(subject: &Subject<'_>) -> (Vec<CodeLine>, Vec<(String, String)>) {
    let (func, mut mentioned) = (subject.func, subject.func.var_set());
    let (mut lines, mut previous) = (Vec::new(), None);
    for line in subject.lines() {
        // The jump that follows a call is a second line of the same terminator.
        let is_continuation = previous.replace(line.shows) == Some(line.shows) && line.shows != Shows::Frame;
        let mentions = if is_continuation { Mentions::default() } else { Mentions::of(func, line) };
        mentioned.extend(mentions.writes.iter().chain(&mentions.reads).copied());
        lines.push(CodeLine::new(subject, line, mentions));
    }
    let names = mentioned.iter().map(|var| (subject.names.var(var), func.var_name(var)));
    let versions = names.filter(|(shown, own)| !own.is_empty() && shown != own);
    (lines, versions.map(|(shown, own)| (shown.to_owned(), own.to_owned())).collect())
}

fn is_header(line: &Line) -> bool {
    line.shows == Shows::Frame && line.text.ends_with('{') && !line.text.starts_with('#')
}

impl Mentions {
    fn of(func: &Function, line: &Line) -> Self {
        let (mut writes, mut reads) = (Vec::new(), Vec::new());
        let mut read = |operand: Operand| reads.extend(operand.var());
        match line.shows {
            Shows::Frame if is_header(line) => writes.extend(func.params()),
            Shows::Frame | Shows::Label(_) => {}
            Shows::Code(block, Site::Param(index)) => {
                writes.push(func.block_params(block)[index as usize]);
                for &edge in func.preds(block) {
                    read(func.args(edge)[index as usize]);
                }
            }
            Shows::Code(_, Site::Stmt(id)) => {
                func.each_operand(&func[id].inst, &mut read);
                writes.extend(func[id].inst.dest());
                match func[id].inst {
                    Inst::StoreVar { cell, .. } => writes.push(cell),
                    Inst::LoadVar { cell, .. } | Inst::AddressOf { target: Address::Var(cell), .. } => {
                        read(cell.into());
                    }
                    _ => {}
                }
            }
            Shows::Code(block, _) => {
                func.each_terminator_operand(block, read);
                writes.extend(func.terminator(block).dest());
            }
        }
        Self { writes, reads }
    }
}

impl CodeLine {
    fn new(subject: &Subject<'_>, line: &Line, mut mentions: Mentions) -> Self {
        let (text, mut pieces, mut writes) = (&line.text, Vec::new(), Vec::new());
        let take = |vars: &mut Vec<Var>, word: &str| {
            let found = vars.iter().position(|&var| subject.names.var(var) == word);
            found.map(|at| vars.remove(at)).is_some()
        };
        let (mut done, mut at) = (0, if is_header(line) { text.find('(').unwrap_or(0) } else { 0 });
        while at < text.len() {
            let (word, rest) = text[at..].split_at(word_len(&text[at..]));
            let is_write = take(&mut mentions.writes, word);
            // A phi has a label before each value.
            let is_label = rest.starts_with(':') && matches!(line.shows, Shows::Code(_, Site::Param(_)));
            if is_write || !is_label && take(&mut mentions.reads, word) {
                pieces.extend([text[done..at].to_owned(), word.to_owned()]);
                writes.extend(is_write.then_some(pieces.len() - 1));
                done = at + word.len();
            }
            at += word.len();
        }
        pieces.push(text[done..].to_owned());
        let (kind, pos) = match line.shows {
            Shows::Frame => ("frame", if is_header(line) { subject.func.pos } else { Pos::NONE }),
            Shows::Label(block) => ("label", subject.func.block_pos(block)),
            Shows::Code(block, site) => ("code", subject.pos(cfgopt_analysis::Place { block, site })),
        };
        Self { pieces, writes, kind, source: [pos.line, pos.column] }
    }
}

/// The length of the name, the quotation or else the one character that `text` starts with.
fn word_len(text: &str) -> usize {
    let is_of_name = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "_.$@%".contains(c);
    let mut rest = text.char_indices();
    let end = match rest.next() {
        Some((_, quote @ ('"' | '\'' | '`'))) => {
            let mut is_escaped = false;
            let closes = |&(_, c): &(usize, char)| {
                let closes = c == quote && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                closes
            };
            rest.find(closes).map(|(at, _)| at + 1)
        }
        Some((_, first)) if is_of_name(first) => rest.find(|&(_, c)| !is_of_name(c)).map(|(at, _)| at),
        _ => rest.next().map(|(at, _)| at),
    };
    end.unwrap_or(text.len())
}
