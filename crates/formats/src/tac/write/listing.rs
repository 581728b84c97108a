//! A function's text line by line, and the text of its parts, for views to arrange.

use cfgopt_ir::{Block, Const, Function, Inst, Operand, Site, Symbols, Var};

use super::Writer;
use super::body::Body;
use super::printer::Printer;
use crate::Names;
use crate::names::SymbolNames;

/// What a line of a function shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shows {
    /// A header, a declaration or the closing brace.
    Frame,
    Label(Block),
    /// A terminator may take several lines, or none.
    Code(Block, Site),
}

#[derive(Clone, Debug)]
pub struct Line {
    /// With its indentation, and without a line end.
    pub text: String,
    pub shows: Shows,
}

impl Writer<'_> {
    /// Names for `func` that also keep clear of `ENTRY` and `EXIT`.
    pub fn names<'f>(&'f self, func: &'f Function) -> Names<'f> {
        Names::new(func, &self.names, &["ENTRY", "EXIT"])
    }

    /// What [`function`](Self::function) writes, with these names. No condition is negated, so
    /// that a true edge is the one taken when the condition shown is true.
    pub fn lines(&self, func: &Function, names: &Names<'_>) -> Vec<Line> {
        let mut body = Body::new(self.printer(func, names));
        body.keeps_conditions = true;
        let line = |(text, shows): (&str, Shows)| Line { text: text.to_owned(), shows };
        body.header();
        let mut lines: Vec<Line> =
            body.printer.take().lines().map(|text| line((text, Shows::Frame))).collect();
        for block in func.all_blocks() {
            let label = body.has_label_line(block).then_some(Shows::Label(block));
            let phis = (0..func.block_params(block).len() as u32).map(Site::Param);
            let sites =
                phis.chain(func.inst_ids(block).map(Site::Stmt)).chain(std::iter::repeat(Site::Terminator));
            body.block(block);
            let shown = label.into_iter().chain(sites.map(|site| Shows::Code(block, site)));
            lines.extend(body.printer.take().lines().zip(shown).map(line));
        }
        if !func.is_fragment() {
            lines.push(line(("}", Shows::Frame)));
        }
        lines
    }
}

/// The right side of a statement, or all of one that assigns nothing.
pub fn computation_text(func: &Function, names: &Names<'_>, inst: Inst) -> String {
    Printer::new(func, names, None).computation(inst).take()
}

/// The same in the names as they were written, without versions. `unnamed` has the text for each operand that
/// has no name.
pub fn plain_computation(
    func: &Function,
    symbols: &Symbols,
    inst: Inst,
    unnamed: Vec<(Var, String)>,
) -> String {
    computation_text(func, &Names::plain(func, &SymbolNames::plain(symbols), unnamed), inst)
}

pub fn plain_operand(func: &Function, symbols: &Symbols, operand: Operand) -> String {
    operand_text(func, &Names::plain(func, &SymbolNames::plain(symbols), Vec::new()), operand)
}

pub fn constant_text(func: &Function, names: &Names<'_>, constant: Const) -> String {
    Printer::new(func, names, None).constant(constant).take()
}

pub fn operand_text(func: &Function, names: &Names<'_>, operand: Operand) -> String {
    Printer::new(func, names, None).operand(operand).take()
}
