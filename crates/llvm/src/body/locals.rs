//! The names with `%`: values and labels. Either may be used before it is defined.

use std::fmt;

use cfgopt_formats::{Diagnostic, Span};
use cfgopt_ir::{Block, Claim, EntityRef, Inst, Name, Operand, Pos, Raw};
use rustc_hash::FxHashMap;

use super::{Parts, Reader, Value};
use crate::INSTRUCTION_BYTES;
use crate::cursor::{Ident, Result, decoded};
use crate::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Number(u32),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct LocalName<'a> {
    key: Key<'a>,
    span: Span,
}

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unknown,
    Scalar(Ty, Operand),
    /// Its parts are in [`Locals::parts`].
    Split {
        ty: Ty,
        start: u32,
        len: u32,
    },
    Label(Block),
}

#[derive(Clone, Copy, Default)]
struct Local {
    meaning: Meaning,
    is_defined: bool,
}

pub(super) struct Locals<'a> {
    /// Most names are small numbers, which need no hashing.
    numbered: Vec<Local>,
    named: FxHashMap<Key<'a>, Local>,
    parts: Vec<Operand>,
    /// What the next value or block without a name is called.
    next_number: u32,
    used_early: Vec<LocalName<'a>>,
    /// How many of those are still undefined.
    undefined: usize,
}

impl fmt::Display for LocalName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key {
            Key::Number(number) => write!(f, "`%{number}`"),
            Key::Text(text) => write!(f, "`%{text}`"),
        }
    }
}

impl<'a> LocalName<'a> {
    #[inline]
    pub(super) fn new(ident: Ident<'a>) -> Self {
        Self { key: ident.number().map_or(Key::Text(ident.text), Key::Number), span: ident.span() }
    }

    #[cold]
    fn error(self, problem: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(self.span, format!("{self} {problem}"))
    }
}

impl<'a> Locals<'a> {
    /// For a body of `len` bytes.
    pub(super) fn new(len: usize) -> Self {
        Self {
            numbered: vec![Local::default(); len / INSTRUCTION_BYTES + 8],
            named: FxHashMap::default(),
            parts: Vec::new(),
            next_number: 0,
            used_early: Vec::new(),
            undefined: 0,
        }
    }

    /// The name that a definition states.
    #[inline]
    pub(super) fn written(&mut self, ident: Ident<'a>) -> LocalName<'a> {
        let name = LocalName::new(ident);
        if let Key::Number(number) = name.key {
            self.next_number = number + 1;
        }
        name
    }

    /// The name of a definition that states none.
    pub(super) fn implied(&mut self, pos: Pos) -> LocalName<'a> {
        self.next_number += 1;
        LocalName { key: Key::Number(self.next_number - 1), span: pos.into() }
    }

    #[inline(always)]
    fn entry(&mut self, name: LocalName<'a>) -> &mut Local {
        match name.key {
            Key::Number(number) if (number as usize) < self.numbered.len() => {
                &mut self.numbered[number as usize]
            }
            key => self.named.entry(key).or_default(),
        }
    }

    fn meaning_of(&mut self, value: &Value) -> Meaning {
        if let [operand] = value.parts[..] {
            return Meaning::Scalar(value.ty, operand);
        }
        let start = self.parts.len() as u32;
        self.parts.extend_from_slice(&value.parts);
        Meaning::Split { ty: value.ty, start, len: value.parts.len() as u32 }
    }

    fn note_early_use(&mut self, name: LocalName<'a>, meaning: Meaning) {
        self.entry(name).meaning = meaning;
        self.used_early.push(name);
        self.undefined += 1;
    }

    /// Gives the name `meaning`, unless an earlier use has given it one, which is then returned.
    #[inline(always)]
    fn define(&mut self, name: LocalName<'a>, meaning: Meaning) -> Result<Meaning> {
        let local = self.entry(name);
        let earlier = local.meaning;
        match earlier {
            _ if std::mem::replace(&mut local.is_defined, true) => return Err(name.error("is defined twice")),
            Meaning::Unknown => local.meaning = meaning,
            _ => self.undefined -= 1,
        }
        Ok(earlier)
    }

    pub(super) fn check_all_defined(&mut self) -> Result<()> {
        if self.undefined == 0 {
            return Ok(());
        }
        let used_early = std::mem::take(&mut self.used_early);
        let Some(name) = used_early.into_iter().find(|&name| !self.entry(name).is_defined) else {
            return Ok(());
        };
        let defined = self.named.iter().filter(|(_, local)| local.is_defined);
        let mut known: Vec<_> = defined
            .filter_map(|(key, _)| if let Key::Text(text) = *key { Some(text) } else { None })
            .collect();
        known.sort_unstable();
        let error = name.error("is not defined in this function");
        Err(if let Key::Text(text) = name.key { error.suggest(text, known) } else { error })
    }
}

impl<'a> Reader<'a> {
    /// Reads the name of a value of type `ty`.
    #[inline]
    pub(super) fn local(&mut self, ty: Ty) -> Result<Parts> {
        let name = LocalName::new(self.cursor.ident(b'%')?);
        match self.locals.entry(name).meaning {
            Meaning::Scalar(own, operand) if own == ty => Ok(smallvec::smallvec![operand]),
            Meaning::Unknown => self.use_early(name, ty),
            meaning => self.parts_as(name, meaning, ty),
        }
    }

    #[cold]
    fn use_early(&mut self, name: LocalName<'a>, ty: Ty) -> Result<Parts> {
        if self.func.is_fragment() {
            return Err(name.error("is not a constant"));
        }
        let first_new = self.func.var_count();
        let value = self.fresh(ty);
        self.name_parts(name, &value.parts, first_new);
        let meaning = self.locals.meaning_of(&value);
        self.locals.note_early_use(name, meaning);
        Ok(value.parts)
    }

    fn parts_as(&self, name: LocalName<'a>, meaning: Meaning, ty: Ty) -> Result<Parts> {
        let (own, parts) = match meaning {
            Meaning::Scalar(own, operand) => (own, Parts::from_slice(&[operand])),
            Meaning::Split { ty, start, len } => {
                (ty, Parts::from_slice(&self.locals.parts[start as usize..][..len as usize]))
            }
            _ => return Err(name.error("is used both as a label and as a value")),
        };
        if self.types.agree(own, ty) {
            return Ok(parts);
        }
        let (here, elsewhere) = (self.types.describe(ty), self.types.describe(own));
        Err(name.error(format_args!("is {here} here, but {elsewhere} elsewhere")))
    }

    /// The variables from number `first_new` on were made for this value, and get its name.
    #[inline]
    pub(super) fn define(&mut self, name: LocalName<'a>, value: &Value, first_new: usize) -> Result<()> {
        let meaning = self.locals.meaning_of(value);
        match self.locals.define(name, meaning)? {
            Meaning::Unknown => self.name_parts(name, &value.parts, first_new),
            promised => {
                // Its earlier uses already have variables of their own.
                for (dest, &src) in self.parts_as(name, promised, value.ty)?.iter().zip(&value.parts) {
                    self.push(Inst::Copy { dest: dest.var().expect("an early use makes variables"), src });
                }
            }
        }
        Ok(())
    }

    /// Defines the name as variables that nothing assigns yet.
    pub(super) fn define_unassigned(&mut self, name: LocalName<'a>, ty: Ty) -> Result<Parts> {
        if let Meaning::Unknown = self.locals.entry(name).meaning {
            let first_new = self.func.var_count();
            let value = self.fresh(ty);
            return self.define(name, &value, first_new).map(|()| value.parts);
        }
        let promised = self.locals.define(name, Meaning::Unknown)?;
        self.parts_as(name, promised, ty)
    }

    #[inline]
    fn name_parts(&mut self, name: LocalName<'a>, parts: &[Operand], first_new: usize) {
        let mut spelling = None;
        for var in parts.iter().filter_map(|part| part.var()) {
            if var.index() >= first_new && self.func[var].name.is_none() {
                let own = spelling.unwrap_or_else(|| self.spell(name, '%'));
                Raw(&mut self.func).set_name(var, own);
                spelling = Some(own.with_claim(Claim::Derived));
            }
        }
    }

    #[inline]
    pub(super) fn spell(&mut self, name: LocalName<'a>, before_number: char) -> Name {
        match name.key {
            Key::Text(text) => {
                // Only the numbers may be spelt like numbers, or their claims would not hold.
                let text = decoded(text);
                self.func.new_name(text.strip_prefix('%').unwrap_or(&text), Claim::Preferred)
            }
            Key::Number(mut number) => {
                let mut digits = [0; 11];
                let mut start = digits.len();
                while start == digits.len() || number != 0 {
                    start -= 1;
                    digits[start] = b'0' + (number % 10) as u8;
                    number /= 10;
                }
                digits[start - 1] = before_number as u8;
                let text = str::from_utf8(&digits[start - 1..]).expect("digits are ASCII");
                self.func.new_name(text, if before_number == '%' { Claim::Exact } else { Claim::Preferred })
            }
        }
    }

    fn new_labelled_block(&mut self, name: LocalName<'a>) -> Block {
        let (block, label) = (self.func.new_block_before(Block::EXIT), self.spell(name, 'L'));
        self.func.set_label(block, label);
        block
    }

    pub(super) fn define_label(&mut self, name: LocalName<'a>) -> Result<Block> {
        match self.locals.define(name, Meaning::Unknown)? {
            Meaning::Label(block) => Ok(block),
            Meaning::Unknown => {
                let block = self.new_labelled_block(name);
                self.locals.entry(name).meaning = Meaning::Label(block);
                Ok(block)
            }
            _ => Err(name.error("is used both as a label and as a value")),
        }
    }

    #[inline]
    pub(super) fn block_named(&mut self, ident: Ident<'a>) -> Result<Block> {
        let name = LocalName::new(ident);
        match self.locals.entry(name).meaning {
            Meaning::Label(block) => Ok(block),
            Meaning::Unknown => {
                let block = self.new_labelled_block(name);
                self.locals.note_early_use(name, Meaning::Label(block));
                Ok(block)
            }
            _ => Err(name.error("is used both as a label and as a value")),
        }
    }

    /// `label %name`
    #[inline]
    pub(super) fn target(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        let ident = self.cursor.ident(b'%')?;
        self.block_named(ident)
    }
}
