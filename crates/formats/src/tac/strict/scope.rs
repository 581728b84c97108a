//! What the names in one body mean. The first mention decides, and a name has one type.

use std::ops::Range;

use cfgopt_ir::{Claim, Const, Declaration, Function, Operand, Raw, Storage, Symbols, Type, Var};
use rustc_hash::FxHashSet;

use crate::names::spelling::is_reserved;
use crate::tac::common::name_table::{Key, NameTable};
use crate::tac::common::typing::{Typing, is_typed_function};

/// A name, as a stretch of some text.
pub(super) struct Word<'a> {
    pub(super) source: &'a str,
    pub(super) range: Range<usize>,
}

impl<'a> Word<'a> {
    pub(super) fn of(name: &'a str) -> Self {
        Self { source: name, range: 0..name.len() }
    }

    #[inline(always)]
    pub(super) fn text(&self) -> &'a str {
        &self.source[self.range.clone()]
    }

    #[inline(always)]
    pub(super) fn bytes(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.range.clone()]
    }
}

pub(super) struct Scope<'a> {
    symbols: &'a Symbols,
    by_name: NameTable,
    pub(super) typing: Typing<'a>,
    /// The variables that have only been read so far.
    pub(super) unbound: FxHashSet<Var>,
    /// The parameters, and the variables of `var` lines.
    pub(super) declared: FxHashSet<Var>,
    /// Whether a function that has other types than `int` is used as a value.
    pub(super) exposes_typed_function: bool,
}

impl<'a> Scope<'a> {
    pub(super) fn new(symbols: &'a Symbols, expected: usize) -> Self {
        let (unbound, declared) = Default::default();
        Self {
            symbols,
            by_name: NameTable::with_capacity(expected),
            typing: Typing::new(symbols),
            unbound,
            declared,
            exposes_typed_function: false,
        }
    }

    /// The meaning of a name that has been mentioned, or else the key to give it one by.
    #[inline(always)]
    pub(super) fn find(&self, func: &Function, name: &Word<'_>) -> Result<Operand, Key> {
        self.by_name.get(func, self.symbols, name.source, name.range.clone())
    }

    #[inline(always)]
    pub(super) fn read(&mut self, func: &mut Function, name: &Word<'_>) -> Option<Operand> {
        match self.find(func, name) {
            Ok(known) => Some(known),
            Err(key) => self.first_read(func, name.text(), key),
        }
    }

    #[inline(never)]
    fn first_read(&mut self, func: &mut Function, name: &str, key: Key) -> Option<Operand> {
        if let Ok(truth) = name.parse() {
            self.note_type(Type::BOOL);
            return Some(func.constant(Const::Bool(truth)));
        }
        let Some(symbol) = self.symbols.lookup(name) else {
            let var = self.new_var(func, name, key, Type::INT)?;
            self.unbound.insert(var);
            return Some(var.into());
        };
        if let Declaration::Scalar { ty, .. } = self.symbols[symbol] {
            let var = self.new_var(func, name, key, ty)?;
            Raw(func).set_storage(var, Storage::Global(symbol));
            return Some(var.into());
        }
        self.exposes_typed_function |= is_typed_function(&self.symbols[symbol]);
        let address = self.symbols.address(symbol);
        self.note_type(self.typing.element(address).unwrap_or_default());
        self.by_name.insert(key, func.constant(address));
        Some(func.constant(address))
    }

    /// The name before `[`. A new one is an undeclared array.
    pub(super) fn indexed(&mut self, func: &mut Function, name: &Word<'_>) -> Option<Operand> {
        if self.find(func, name).is_err() && self.symbols.lookup(name.text()).is_none() {
            self.declare_array(func, name.text(), Type::INT)?;
        }
        self.read(func, name).filter(|base| base.var().is_none_or(|var| !self.unbound.contains(&var)))
    }

    /// The variable that gets a value of type `ty`. A new one hides any function of its name.
    #[inline(always)]
    pub(super) fn assigned(&mut self, func: &mut Function, name: &Word<'_>, ty: Type) -> Option<Var> {
        let var = match self.find(func, name) {
            Ok(known) => known.var()?,
            Err(key) => {
                let name = name.text();
                match self.symbols.lookup(name).filter(|&symbol| self.symbols[symbol].signature().is_none()) {
                    Some(_) => self.first_read(func, name, key)?.var()?,
                    None => return self.new_var(func, name, key, ty),
                }
            }
        };
        if !self.unbound.is_empty() {
            self.unbound.remove(&var);
        }
        (func[var].ty == ty).then_some(var)
    }

    /// A parameter or the variable of a `var` line, which hides any global of its name.
    pub(super) fn declare(&mut self, func: &mut Function, name: &str, ty: Type) -> Option<Var> {
        let key = self.find(func, &Word::of(name)).err()?;
        let var = self.new_var(func, name, key, ty)?;
        self.declared.insert(var);
        Some(var)
    }

    pub(super) fn declare_array(&mut self, func: &mut Function, name: &str, element: Type) -> Option<()> {
        let key = self.find(func, &Word::of(name)).err()?;
        let text = func.intern(name);
        self.by_name.insert(key, func.constant(Const::Array(text)));
        self.typing.arrays.insert(text, element);
        self.note_type(element);
        (!is_reserved(name) && self.symbols.lookup(name).is_none()).then_some(())
    }

    #[inline(always)]
    fn new_var(&mut self, func: &mut Function, name: &str, key: Key, ty: Type) -> Option<Var> {
        let spelling = func.new_name(name, Claim::Exact);
        let var = func.new_var(spelling, ty);
        self.by_name.insert(key, var.into());
        self.note_type(ty);
        (!is_reserved(name)).then_some(var)
    }

    #[inline(always)]
    pub(super) fn note_type(&mut self, ty: Type) {
        self.typing.has_only_ints &= ty == Type::INT;
    }
}
