//! Declarations: their grammar, and the symbols that they make.

use cfgopt_ir::{Declaration, EntityRef, Linkage, Literal, Signature, Symbol, Type};

use super::headers::Header;
use super::lexer::{Kind, Line, Token};
use super::machine::declarations::Opened;
use super::outline::Outline;
use super::parser::{Parsed, Parser};
use super::spellings::{Keyword, keyword};
use super::syntax::{Cells, Declarator, Expr, Tree};
use crate::Diagnostic;
use crate::tac::common::literal;

const MAX_ARRAY_CELLS: u64 = Declaration::MAX_ARRAY_CELLS;

impl Parser<'_, '_> {
    /// The type in `declare x int`, or in `declare x, int` at the end of the statement.
    fn trailing_type(&mut self) -> Option<Type> {
        let has_comma =
            self.kind_at(0) == Kind::Comma && self.kind_at(2) == Kind::End && self.is_common_type_at(1);
        let at = usize::from(has_comma && self.tree.declarators.is_empty());
        let scalar = self.scalar_at(at)?;
        self.skip(at + 1);
        Some(Type::of(scalar))
    }

    /// Beside a comma a word such as `real` or `str` is more likely a name.
    fn is_common_type_at(&self, ahead: usize) -> bool {
        ["int", "float", "double"].iter().any(|word| self.text(self.rest[ahead]).eq_ignore_ascii_case(word))
    }

    fn leading_type(&mut self) -> Option<Type> {
        let has_comma = self.kind_at(1) == Kind::Comma && self.is_common_type_at(0);
        let scalar =
            self.scalar_at(0).or(self.sized_at(0)).filter(|_| self.kind_at(1) == Kind::Name || has_comma)?;
        self.skip(1 + usize::from(has_comma));
        Some(Type::of(scalar))
    }

    /// `x`, `x: float`, `a[10]` or `x = 1`, any number of them after an optional type.
    pub(super) fn declarators(&mut self) -> Parsed<()> {
        let leading = self.leading_type().map_or(Cells::Unstated, Cells::Of);
        self.tree.declarators.clear();
        loop {
            let name = self.expect(Kind::Name, "a name")?;
            let dimensions =
                (self.peek().kind == Kind::OpenBracket).then(|| self.dimensions()).transpose()?;
            let (array, shape) =
                (dimensions.map(|(cells, _)| cells), dimensions.and_then(|(_, shape)| shape));
            let cells = match array {
                Some(_) => self.cells()?,
                None => self.annotation()?.map_or(Cells::Unstated, Cells::Of),
            };
            let cells = match (cells, leading) {
                (Cells::Unstated, Cells::Unstated) => self.trailing_type().map_or(cells, Cells::Of),
                (Cells::Unstated, _) => leading,
                _ => cells,
            };
            let value =
                if array.is_none() && self.eat_assignment_sign() { Some(self.expression()?) } else { None };
            self.tree.declarators.push(Declarator { name, cells, array, shape, value });
            if !self.eat(Kind::Comma) {
                return Ok(());
            }
        }
    }
}

impl<'a> Outline<'a> {
    pub(super) fn declare(
        &mut self,
        line: Line<'a>,
        name: Token,
        declaration: Declaration,
    ) -> Parsed<Symbol> {
        let (span, name) = (line.span(name), line.text(name));
        let symbol = self.symbols.declare(name, declaration).map_err(|earlier| {
            let error = Diagnostic::new(span, format!("`{name}` is declared twice"));
            error.related(self.declared_at[earlier.as_u32() as usize], "first declared here")
        })?;
        self.declared_at.push(span);
        Ok(symbol)
    }

    pub(super) fn signature(&mut self, header: &Header<'a>) -> Signature {
        let params = header.params.iter().flatten();
        self.has_types |= header.result.is_some() || params.clone().any(|param| param.ty.is_some());
        let params = params.map(|param| param.ty.unwrap_or_default()).collect();
        Signature { params, result: Some(header.result.unwrap_or_default()), is_variadic: header.is_variadic }
    }

    pub(super) fn external(&mut self, parser: &mut Parser<'_, 'a>) -> Parsed<()> {
        let header = parser.header()?;
        let params = header.params.as_ref().ok_or_else(|| parser.expected("`(` and the parameters"))?;
        let param_names = params.iter().map(|param| header.line.text(param.name).into()).collect();
        let signature = self.signature(&header);
        self.declare(header.line, header.name, Declaration::Extern { signature, param_names }).map(drop)
    }

    pub(super) fn globals(
        &mut self,
        parser: &mut Parser<'_, 'a>,
        linkage: Linkage,
    ) -> Parsed<Option<Opened>> {
        parser.next();
        parser.declarators()?;
        let last = parser.tree.declarators.len() - 1;
        let array = parser.tree.declarators[last].array;
        let is_opened = array.is_some() && parser.eat_assignment_sign();
        if is_opened {
            parser.expect(Kind::OpenBrace, "`{` and the first values")?;
            parser.tree.declarators[last].array = Some(array.flatten().or(Some(0)));
        }
        parser.expect(Kind::End, "the end of the line")?;
        let declarators = &parser.tree.declarators;
        if linkage == Linkage::Import && (is_opened || declarators.iter().any(|each| each.value.is_some())) {
            return Err(
                parser.error(declarators[0].name, "an `extern` gets its first value where it is defined")
            );
        }
        let first = self.symbols.count();
        self.declare_globals(parser.lexer.line, parser.tree, 1)?;
        for symbol in (first..self.symbols.count()).map(Symbol::new) {
            self.symbols.set_linkage(symbol, linkage);
            // Its type is not this file's to infer.
            if linkage == Linkage::Import {
                self.annotated.entry(symbol).or_insert(Cells::Of(Type::INT));
            }
        }
        Ok(is_opened.then(|| Opened { symbol: Symbol::new(first + last), is_unsized: array == Some(None) }))
    }

    /// Arrays get `cells_per_element` times their declared size.
    pub(super) fn declare_globals(
        &mut self,
        line: Line<'a>,
        tree: &Tree,
        cells_per_element: u64,
    ) -> Parsed<()> {
        for declarator in &tree.declarators {
            let error = |message: &str| Diagnostic::new(line.span(declarator.name), message);
            let declaration = match declarator.array {
                Some(size) => {
                    let size = size.ok_or_else(|| error("a global array needs a size"))?;
                    Declaration::Array {
                        cells: MAX_ARRAY_CELLS.min(size * cells_per_element),
                        element: Type::INT,
                        initial: Vec::new(),
                    }
                }
                None => {
                    let initial = declarator.value.map(|value| {
                        literal_of(line, &tree[value])
                            .ok_or_else(|| error("a global's first value must be a literal"))
                    });
                    let initial = initial.transpose()?;
                    if let (Cells::Of(ty), Some(literal)) = (declarator.cells, &initial)
                        && literal.converted(ty).is_none()
                    {
                        return Err(error(&format!("its first value is not of type `{ty}`")));
                    }
                    Declaration::Scalar { ty: initial.as_ref().map_or(Type::INT, Literal::ty), initial }
                }
            };
            self.has_types |= matches!(declaration, Declaration::Scalar { ty, .. } if ty != Type::INT);
            let symbol = self.declare(line, declarator.name, declaration)?;
            self.shapes.extend(declarator.shape.map(|shape| (line.text(declarator.name), shape)));
            if declarator.cells != Cells::Unstated {
                self.annotated.insert(symbol, declarator.cells);
                self.has_types = true;
            }
        }
        Ok(())
    }
}

fn literal_of(line: Line<'_>, expr: &Expr) -> Option<Literal> {
    match *expr {
        Expr::Str(quoted) => Some(Literal::Str(literal::unescape(line.text(quoted)).ok()?.into())),
        Expr::Name(name) if let Some(Keyword::Literal(value)) = keyword(line.text(name)) => {
            Literal::of(value)
        }
        Expr::Literal(value) => Literal::of(value),
        _ => None,
    }
}
