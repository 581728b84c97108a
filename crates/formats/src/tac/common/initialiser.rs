//! The braces after `data`, `const` and a `global` array. They may name what is declared later, so they are
//! read first and [resolved](Initialiser::resolve) once all names are known.

use cfgopt_ir::{Builtin, Const, Data, Declaration, Item, Literal, Scalar, Symbol, Symbols, Type};

use super::literal::{unescape, unescape_bytes};
use super::scanner::{Problem, Scanned, Scanner};

/// What the items are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Bytes,
    Cells,
}

enum Entry<'a> {
    Ready(Item),
    Address { name: &'a str, offset: i64 },
}

pub(crate) struct Initialiser<'a> {
    /// Each with its offset in the text.
    entries: Vec<(Entry<'a>, usize)>,
    start: usize,
}

/// Data without its items, if `align` is an alignment.
pub(crate) fn empty_data(is_const: bool, align: Option<i64>) -> Option<Declaration> {
    let align = align.unwrap_or(Data::USUAL_ALIGN.into());
    let is_valid = (1..=Builtin::MAX_ALIGN).contains(&align) && align.count_ones() == 1;
    is_valid.then(|| Declaration::Data(Data { items: Vec::new(), align: align as u32, is_const }))
}

impl<'a> Initialiser<'a> {
    /// Reads from after the opening brace to after the closing one.
    pub(crate) fn read(scanner: &mut Scanner<'a>, holder: Holder) -> Scanned<Self> {
        let (mut entries, start, mut ty) = (Vec::new(), scanner.at - 1, Type::INT);
        while !scanner.eat('}') {
            let at = scanner.at;
            let entry = match holder {
                Holder::Bytes => byte_entry(scanner, &mut ty)?,
                Holder::Cells => cell_entry(scanner)?,
            };
            entries.push((entry, at));
            if !scanner.rest().starts_with('}') {
                scanner.expect(',', "`,` or `}`")?;
            }
        }
        Ok(Self { entries, start })
    }

    pub(crate) fn len(&self) -> u64 {
        self.entries.len() as u64
    }

    /// The type of an array's cells, where nothing states it.
    pub(crate) fn element(&self) -> Type {
        let mut types = self.entries.iter().map(|(entry, _)| match entry {
            Entry::Ready(Item::Value(value)) => value.ty(),
            _ => Type::INT,
        });
        types.find(|&ty| ty != Type::INT).unwrap_or_default()
    }

    /// Gives the items to `owner`.
    pub(crate) fn resolve(self, owner: Symbol, symbols: &mut Symbols) -> Scanned<()> {
        let element =
            if let Declaration::Array { element, .. } = symbols[owner] { Some(element) } else { None };
        let mut items = Vec::with_capacity(self.entries.len());
        for (entry, at) in self.entries {
            let problem = |message| Problem { at, message };
            let mismatch = |found: Type, wanted: Type| {
                problem(format!("a value of type `{found}` is given where `{wanted}` is needed"))
            };
            items.push(match (entry, element) {
                (Entry::Ready(Item::Value(value)), Some(ty)) => {
                    Item::Value(value.converted(ty).ok_or_else(|| mismatch(value.ty(), ty))?)
                }
                (Entry::Ready(item), _) => item,
                (_, Some(ty)) if ty.representation() != Scalar::Int => return Err(mismatch(Type::INT, ty)),
                (Entry::Address { name, offset }, _) => {
                    let unknown =
                        || problem(format!("`{name}` is not declared; if it is C's, add an `extern` line"));
                    Item::Address { symbol: symbols.lookup(name).ok_or_else(unknown)?, offset }
                }
            });
        }
        let problem = |message: String| Err(Problem { at: self.start, message });
        match &mut symbols[owner] {
            Declaration::Array { cells, .. } if items.len() as u64 > *cells => {
                return problem(format!("the array has {cells} cells, but {} values are given", items.len()));
            }
            Declaration::Array { initial, .. } => *initial = items,
            Declaration::Data(data) => {
                data.items = items;
                if data.size() > Data::MAX_SIZE {
                    return problem("data has at most 2 GiB".to_owned());
                }
            }
            _ => unreachable!("nothing else has braces"),
        }
        Ok(())
    }
}

/// `ty` is the type of the numbers so far.
fn byte_entry<'a>(scanner: &mut Scanner<'a>, ty: &mut Type) -> Scanned<Entry<'a>> {
    let (start, mut after_word) = (*scanner, *scanner);
    if scanner.rest().starts_with('"') {
        let bytes = unescape_bytes(scanner.quoted()?).map_err(|message| start.problem(message))?;
        return Ok(Entry::Ready(Item::Text(bytes.into())));
    }
    // With a comma or a spaced minus after it, any word is a name.
    let word = after_word.name().filter(|_| !after_word.rest().starts_with("- "));
    let is_leading = after_word.is_before_number() || after_word.rest().starts_with('\'');
    match word.filter(|_| is_leading) {
        Some("zero") => {
            *scanner = after_word;
            return Ok(Entry::Ready(Item::Zeros(scanner.count()?)));
        }
        Some(word) if let Some(scalar) = Scalar::sized(word) => {
            (*scanner, *ty) = (after_word, Type::of(scalar))
        }
        _ if !scanner.is_before_number() && !scanner.rest().starts_with('\'') => return address(scanner),
        _ => {}
    }
    let number = if scanner.rest().starts_with('\'') { character(scanner)? } else { scanner.number()? };
    let own = matches!(number, Const::Narrow(..)).then_some(number);
    let value = own.or(number.converted(*ty)).and_then(Literal::of);
    let value = value.ok_or_else(|| {
        let name = ty.representation().sized_name();
        start.problem(format!("this is no `{name}`; put its type before it, as in `f64 0.5`"))
    })?;
    Ok(Entry::Ready(Item::Value(value)))
}

fn cell_entry<'a>(scanner: &mut Scanner<'a>) -> Scanned<Entry<'a>> {
    let (start, mut after_word) = (*scanner, *scanner);
    let constant = match scanner.rest().as_bytes() {
        [b'"', ..] => {
            let text = unescape(scanner.quoted()?).map_err(|message| start.problem(message))?;
            return Ok(Entry::Ready(Item::Value(Literal::Str(text.into()))));
        }
        [b'\'', ..] => character(scanner)?,
        _ if scanner.is_before_number() => scanner.number()?,
        _ if let Some(truth) = after_word.name().and_then(|word| word.parse().ok()) => {
            *scanner = after_word;
            Const::Bool(truth)
        }
        _ => return address(scanner),
    };
    Ok(Entry::Ready(Item::Value(Literal::of(constant).expect("it has a word"))))
}

fn character(scanner: &mut Scanner<'_>) -> Scanned<Const> {
    let start = *scanner;
    let text = unescape(scanner.quoted()?).map_err(|message| start.problem(message))?;
    text.parse().map(Const::Char).map_err(|_| start.problem("single quotes hold one character"))
}

fn address<'a>(scanner: &mut Scanner<'a>) -> Scanned<Entry<'a>> {
    scanner.eat('&');
    let name = scanner.name().ok_or_else(|| scanner.problem("expected a value, a name or `}`"))?;
    let (start, has_offset) = (*scanner, scanner.eat('+') || scanner.rest().starts_with('-'));
    match if has_offset { scanner.number()? } else { Const::Int(0) } {
        Const::Int(offset) => Ok(Entry::Address { name, offset }),
        _ => Err(start.problem("an offset is an integer")),
    }
}
