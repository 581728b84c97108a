//! Arrays of several dimensions. One whose sizes are declared is laid out row by row.

use cfgopt_ir::{BinaryOp, Const, Declaration, Inst, Operand, Question, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::kept::doubt;
use super::lexer::{Kind, Token};
use super::lower::Lowering;
use super::parser::{Parsed, Parser};
use super::syntax::{Expr, ExprId, Tree};
use crate::{Diagnostic, Span};

const MAX_CELLS: u64 = Declaration::MAX_ARRAY_CELLS;
const MAX_DIMENSIONS: usize = 8;

/// The sizes of the dimensions after the first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    sizes: [u32; MAX_DIMENSIONS - 1],
    count: u8,
}

impl Shape {
    fn sizes(&self) -> &[u32] {
        &self.sizes[..self.count.into()]
    }
}

pub(super) type Shapes<'a> = FxHashMap<&'a str, Shape>;

/// What one body does with such arrays.
#[derive(Default)]
pub(super) struct Grids<'a> {
    pub(super) shapes: Shapes<'a>,
    /// How many indexes each has had so far.
    indexes: FxHashMap<&'a str, usize>,
    /// A parameter that has several indexes and no sizes, and so is read as a list of addresses.
    unshaped_parameter: Option<Span>,
}

/// Refuses a parameter that could be given such an array, and does not know its sizes.
pub(super) fn check_parameters(globals: &Shapes<'_>, bodies: &[Grids<'_>]) -> Vec<Diagnostic> {
    let has_shapes = !globals.is_empty() || bodies.iter().any(|body| !body.shapes.is_empty());
    let refuse = |span| {
        Diagnostic::new(span, "this parameter could hold rows, or the addresses of rows").help(
            "give its sizes in the header, as in `a[][3]`, or load each address in a statement of its own",
        )
    };
    bodies.iter().filter_map(|body| body.unshaped_parameter.filter(|_| has_shapes)).map(refuse).collect()
}

impl Parser<'_, '_> {
    /// `[]`, `[10]`, `[2][3]` or `[2, 3]`: the number of cells, and the shape if there are rows.
    pub(super) fn dimensions(&mut self) -> Parsed<(Option<u64>, Option<Shape>)> {
        let start = self.next();
        let first = if self.peek().kind == Kind::CloseBracket { None } else { Some(self.size()?) };
        let (mut shape, mut cells) = (Shape::default(), first.unwrap_or(1));
        while self.eat(Kind::Comma)
            || self.expect(Kind::CloseBracket, "`]`").map(|_| self.eat(Kind::OpenBracket))?
        {
            let size = self.size()?;
            cells *= size;
            if cells > MAX_CELLS || usize::from(shape.count) == shape.sizes.len() {
                let message =
                    format!("an array has at most {MAX_CELLS} cells and {MAX_DIMENSIONS} dimensions");
                return Err(self.error(start, message));
            }
            shape.sizes[usize::from(shape.count)] = size as u32;
            shape.count += 1;
        }
        Ok((first.map(|_| cells), Some(shape).filter(|shape| shape.count > 0)))
    }

    fn size(&mut self) -> Parsed<u64> {
        let token = self.peek();
        let size = if let Const::Int(size) = self.literal()? { u64::try_from(size).ok() } else { None };
        size.filter(|&size| size <= MAX_CELLS)
            .ok_or_else(|| self.error(token, format!("an array has from 0 to {MAX_CELLS} cells")))
    }
}

impl<'a> Lowering<'a> {
    /// The name and the one index that `place` comes to, if it is a cell of an array with declared rows.
    #[cold]
    pub(super) fn flattened(
        &mut self,
        tree: &Tree,
        place: ExprId,
        call_follows: bool,
    ) -> Option<(ExprId, Operand)> {
        let (mut base, mut indexes) = (place, SmallVec::<[ExprId; 4]>::new());
        while let Expr::Index(inner, index) = tree[base] {
            indexes.insert(0, index);
            base = inner;
        }
        let Expr::Name(name) = tree[base] else { return None };
        let Some(shape) = self.shape_of(name) else {
            self.note_unshaped(tree, name, indexes.len());
            return None;
        };
        let (text, rank) = (self.line.text(name), shape.sizes().len() + 1);
        // Further indexes go through the address that the cell holds.
        if indexes.len() > rank {
            return None;
        }
        // A single index has been worked out by the compiler, or else stands for a row.
        let earlier = *self.grids.indexes.entry(text).or_insert(indexes.len());
        if earlier != indexes.len() || ![1, rank].contains(&indexes.len()) {
            let message =
                format!("`{text}` has {rank} dimensions, so fewer indexes could give a row or a cell");
            self.flow.errors.push(Diagnostic::new(self.line.span(name), message).help("give every index"));
        }
        let call_follows = call_follows || tree.makes_call(place);
        let mut offset = self.held_operand(tree, indexes[0], call_follows);
        for (&index, &size) in indexes[1..].iter().zip(shape.sizes()) {
            let size = self.flow.func.int(size.into());
            let row = self.arithmetic(BinaryOp::Mul, offset, size);
            let index = self.operand(tree, index);
            offset = self.arithmetic(BinaryOp::Add, row, index);
        }
        Some((base, offset))
    }

    fn shape_of(&self, name: Token) -> Option<Shape> {
        let name = self.line.text(name);
        let is_hidden = || self.scope.find(&self.flow.func, name).is_some_and(|own| own.var().is_some());
        self.grids.shapes.get(name).or(self.outline.shapes.get(name).filter(|_| !is_hidden())).copied()
    }

    fn note_unshaped(&mut self, tree: &Tree, name: Token, indexes: usize) {
        if indexes == 1 {
            return;
        }
        let (text, span) = (self.line.text(name), self.line.span(name));
        if tree.lists_indexes {
            self.open.push(doubt(Question::Rows, text, span.pos));
        }
        let var = self.scope.find(&self.flow.func, text).and_then(Operand::var);
        if var.is_some_and(|var| self.flow.func.params().contains(&var)) {
            self.grids.unshaped_parameter.get_or_insert(span);
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, lhs: Operand, rhs: Operand) -> Operand {
        let func = &mut self.flow.func;
        match (op, func.const_of(lhs), func.const_of(rhs)) {
            (BinaryOp::Mul, Some(Const::Int(a)), Some(Const::Int(b))) => func.int(a.wrapping_mul(b)),
            (BinaryOp::Add, Some(Const::Int(a)), Some(Const::Int(b))) => func.int(a.wrapping_add(b)),
            _ => self.temporary(Inst::Binary { op, dest: Var::from_u32(0), lhs, rhs }),
        }
    }
}
