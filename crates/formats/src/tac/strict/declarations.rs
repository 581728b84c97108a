//! The lines outside functions that declare a name.

use cfgopt_ir::{Declaration, Linkage, Literal, Signature, Symbol, Symbols, Type};

use super::body::Body;
use super::cursor::Cursor;
use crate::names::spelling::is_reserved;
use crate::tac::common::initialiser::{Holder, Initialiser, empty_data};

#[derive(Default)]
pub(super) struct Declarations<'a> {
    /// With their quotes.
    symbols: Symbols,
    bodies: Vec<Body<'a>>,
    initialisers: Vec<(Symbol, Initialiser<'a>)>,
    constructors: Vec<&'a str>,
}

impl<'a> Declarations<'a> {
    /// Reads what follows `keyword`, on the line that begins at `start`.
    pub(super) fn read(&mut self, keyword: &str, cursor: &mut Cursor<'a>, start: Cursor<'a>) -> Option<()> {
        let (linkage, keyword) = match keyword {
            "constructor " => return cursor.name().map(|name| self.constructors.push(name)),
            "export " => (Linkage::Export, cursor.declaration_keyword()?),
            "private " => (Linkage::Private, cursor.declaration_keyword()?),
            "extern " => match cursor.declaration_keyword() {
                Some(keyword) => (Linkage::Import, keyword),
                None => return self.external(cursor),
            },
            _ => (Linkage::Program, keyword),
        };
        let symbol = match (keyword, linkage) {
            ("global ", _) => self.global(cursor, linkage)?,
            ("data ", Linkage::Import) => self.declare(cursor.name()?, empty_data(false, Some(1))?)?,
            (_, Linkage::Import) => return None,
            ("func ", _) => self.function(cursor, start)?,
            ("data " | "const ", _) => self.data(cursor, keyword == "const ")?,
            _ => return None,
        };
        self.symbols.set_linkage(symbol, linkage);
        Some(())
    }

    pub(super) fn finish(mut self) -> Option<(Symbols, Vec<Body<'a>>)> {
        for (owner, initialiser) in self.initialisers {
            initialiser.resolve(owner, &mut self.symbols).ok()?;
        }
        for name in self.constructors {
            self.symbols.add_constructor(self.symbols.lookup(name)?).ok()?;
        }
        Some((self.symbols, self.bodies))
    }

    fn declare(&mut self, name: &str, declaration: Declaration) -> Option<Symbol> {
        self.symbols.declare(name, declaration).ok().filter(|_| !is_reserved(name))
    }

    /// Leaves the cursor after the closing brace.
    fn function(&mut self, cursor: &mut Cursor<'a>, start: Cursor<'a>) -> Option<Symbol> {
        let name = cursor.name()?;
        let (params, signature) = signature(cursor)?;
        let symbol = self.declare(name, Declaration::Function(signature))?;
        cursor.expect(" {")?;
        cursor.end_line()?;
        let code = *cursor;
        let end = cursor.skip_to_closing_brace()?;
        self.bodies.push(Body { symbol: Some(symbol), pos: start.pos(), params, code, end });
        Some(symbol)
    }

    fn external(&mut self, cursor: &mut Cursor<'a>) -> Option<()> {
        let name = cursor.name()?;
        let (params, signature) = signature(cursor)?;
        let param_names = params.into_iter().map(Box::from).collect();
        self.declare(name, Declaration::Extern { signature, param_names }).map(drop)
    }

    fn global(&mut self, cursor: &mut Cursor<'a>, linkage: Linkage) -> Option<Symbol> {
        let (name, may_be_initialised) = (cursor.name()?, linkage != Linkage::Import);
        if !cursor.eat("[") {
            let stated = cursor.stated_type()?;
            let initial =
                if may_be_initialised && cursor.eat(" = ") { Some(cursor.literal()?) } else { None };
            let ty = stated.or(initial.as_ref().map(Literal::ty)).unwrap_or_default();
            let is_exact = initial.as_ref().is_none_or(|value| value.ty() == Type::of(ty.representation()));
            return self.declare(name, Declaration::Scalar { ty, initial }).filter(|_| is_exact);
        }
        let cells =
            u64::try_from(cursor.integer()?).ok().filter(|&cells| cells <= Declaration::MAX_ARRAY_CELLS)?;
        cursor.expect("]")?;
        let stated = cursor.stated_type()?;
        let initialiser = match may_be_initialised && cursor.eat(" = {") {
            true => Some(cursor.scan(|scanner| Initialiser::read(scanner, Holder::Cells))?),
            false => None,
        };
        let element = stated.or(initialiser.as_ref().map(Initialiser::element)).unwrap_or_default();
        let symbol = self.declare(name, Declaration::Array { cells, element, initial: Vec::new() })?;
        self.initialisers.extend(initialiser.map(|initialiser| (symbol, initialiser)));
        Some(symbol)
    }

    fn data(&mut self, cursor: &mut Cursor<'a>, is_const: bool) -> Option<Symbol> {
        let name = cursor.name()?;
        let align = if cursor.eat(" align ") { Some(cursor.integer()?) } else { None };
        let symbol = self.declare(name, empty_data(is_const, align)?)?;
        cursor.expect(" = {")?;
        self.initialisers.push((symbol, cursor.scan(|scanner| Initialiser::read(scanner, Holder::Bytes))?));
        Some(symbol)
    }
}

/// `(a, b: float): float`, and the names in it.
fn signature<'a>(cursor: &mut Cursor<'a>) -> Option<(Vec<&'a str>, Signature)> {
    let (mut names, mut params, mut is_variadic) = (Vec::new(), Vec::new(), false);
    cursor.expect("(")?;
    while !is_variadic && cursor.next_item(names.len(), ")")? {
        is_variadic = cursor.eat("...)");
        if !is_variadic {
            names.push(cursor.name()?);
            params.push(cursor.stated_type()?.unwrap_or_default());
        }
    }
    Some((names, Signature { params, result: Some(cursor.stated_type()?.unwrap_or_default()), is_variadic }))
}
