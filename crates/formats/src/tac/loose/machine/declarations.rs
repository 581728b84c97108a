//! Data, initialisers, constructors, and who can see a name.

use cfgopt_ir::{Const, Declaration, EntityRef, Linkage, Symbol};

use crate::Diagnostic;
use crate::tac::common::initialiser::{Holder, Initialiser, empty_data};
use crate::tac::common::scanner::Scanner;
use crate::tac::loose::lexer::{Kind, Lexer, Line, Token};
use crate::tac::loose::outline::Outline;
use crate::tac::loose::parser::{Parsed, Parser};
use crate::tac::loose::spellings::Keyword;
use crate::tac::loose::syntax::Cells;

/// What waits until every name is declared.
#[derive(Default)]
pub(in crate::tac::loose) struct Unresolved<'a> {
    initialisers: Vec<(Symbol, Line<'a>, Initialiser<'a>)>,
    constructors: Vec<(Line<'a>, Token)>,
}

/// A declaration whose initialiser is still to be read.
pub(in crate::tac::loose) struct Opened {
    pub(in crate::tac::loose) symbol: Symbol,
    /// Whether the array is as long as its initialiser.
    pub(in crate::tac::loose) is_unsized: bool,
}

impl Parser<'_, '_> {
    /// Takes the word that says who can see a declaration, if there is one.
    pub(in crate::tac::loose) fn linkage(&mut self) -> Linkage {
        if [0, 1, 2].map(|ahead| self.kind_at(ahead)) != [Kind::Name; 3] {
            return Linkage::Program;
        }
        let is_data = matches!(self.text(self.rest[1]), "data" | "const");
        let is_variable = is_data || self.keyword_at(1) == Some(Keyword::Global);
        let linkage = match self.text(self.peek()) {
            "extern" if is_variable && !self.rest.iter().any(|token| token.kind == Kind::OpenParen) => {
                Linkage::Import
            }
            _ if !is_variable && self.keyword_at(1) != Some(Keyword::Func) => return Linkage::Program,
            "export" => Linkage::Export,
            "private" => Linkage::Private,
            _ => return Linkage::Program,
        };
        self.next();
        linkage
    }

    pub(in crate::tac::loose) fn starts_data(&self, linkage: Linkage) -> bool {
        let has_braces = self.rest.iter().any(|token| token.kind == Kind::OpenBrace);
        matches!(self.text(self.peek()), "data" | "const") && (has_braces || linkage != Linkage::Program)
    }

    pub(in crate::tac::loose) fn starts_constructor(&self) -> bool {
        self.text(self.peek()) == "constructor" && self.kind_at(2) == Kind::End
    }
}

impl<'a> Outline<'a> {
    pub(in crate::tac::loose) fn constructor(&mut self, parser: &Parser<'_, 'a>) {
        self.unresolved.constructors.push((parser.lexer.line, parser.rest[1]));
    }

    pub(in crate::tac::loose) fn data(
        &mut self,
        parser: &mut Parser<'_, 'a>,
        linkage: Linkage,
    ) -> Parsed<Option<Opened>> {
        let (keyword, name) = (parser.next(), parser.next());
        let (start, mut align) = (parser.peek(), (linkage == Linkage::Import).then_some(1));
        if parser.text(start) == "align" && parser.eat(Kind::Name) {
            align = Some(if let Const::Int(bytes) = parser.literal()? { bytes } else { 0 });
        }
        let data = empty_data(parser.text(keyword) == "const" && linkage != Linkage::Import, align);
        let data = data.ok_or_else(|| parser.error(start, "an alignment is a power of two, up to 4096"))?;
        if linkage != Linkage::Import && !(parser.eat_assignment_sign() && parser.eat(Kind::OpenBrace)) {
            return Err(parser.expected("`= {` and the items"));
        }
        parser.expect(Kind::End, "the end of the line")?;
        let symbol = self.declare(parser.lexer.line, name, data)?;
        self.symbols.set_linkage(symbol, linkage);
        Ok((linkage != Linkage::Import).then_some(Opened { symbol, is_unsized: false }))
    }

    /// Reads the braces that a declaration has opened. After an error it skips them.
    pub(in crate::tac::loose) fn initialiser(
        &mut self,
        opened: Parsed<Option<Opened>>,
        lexer: &mut Lexer<'a>,
    ) -> Parsed<()> {
        let (line, mut scanner) =
            (lexer.line, Scanner::new(self.text, lexer.cursor.offset.min(self.text.len())));
        let result = opened.and_then(|opened| match opened {
            Some(opened) => self.read_items(&opened, line, &mut scanner),
            None => Ok(()),
        });
        if lexer.tokens.iter().any(|token| token.kind == Kind::OpenBrace) {
            let rest = &self.text[scanner.at..];
            let skipped = if result.is_ok() { 0 } else { rest.find('}').map_or(rest.len(), |at| at + 1) };
            lexer.advance_to(scanner.at + skipped);
        }
        result
    }

    fn read_items(&mut self, opened: &Opened, line: Line<'a>, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let declaration = &mut self.symbols[opened.symbol];
        let holder = if let Declaration::Data(_) = declaration { Holder::Bytes } else { Holder::Cells };
        let items = Initialiser::read(scanner, holder).map_err(|problem| line.diagnostic(problem))?;
        if let Declaration::Array { cells, element, .. } = declaration {
            if opened.is_unsized {
                *cells = items.len();
            }
            let Cells::Of(ty) = *self.annotated.entry(opened.symbol).or_insert(Cells::Of(items.element()))
            else {
                let place = self.declared_at[opened.symbol.index()];
                return Err(Diagnostic::new(place, "the cells of an array with first values have one type"));
            };
            *element = ty;
            self.has_types |= ty != cfgopt_ir::Type::INT;
        }
        self.unresolved.initialisers.push((opened.symbol, line, items));
        Ok(())
    }

    pub(in crate::tac::loose) fn resolve_names(&mut self) {
        let Unresolved { initialisers, constructors } = std::mem::take(&mut self.unresolved);
        for (owner, line, items) in initialisers {
            self.errors.extend(
                items.resolve(owner, &mut self.symbols).err().map(|problem| line.diagnostic(problem)),
            );
        }
        for (line, name) in constructors {
            let added = match self.symbols.lookup(line.text(name)) {
                Some(function) => self.symbols.add_constructor(function).map_err(|error| error.to_string()),
                None => Err(format!("no function is named `{}`", line.text(name))),
            };
            self.errors.extend(added.err().map(|message| Diagnostic::new(line.span(name), message)));
        }
    }
}
