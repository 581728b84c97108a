//! The names of a module, and what each is declared as.

use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Call, Const, Data, Doubt, Function, Item, Literal, Symbol, Type, Var};

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub params: Vec<Type>,
    /// `None` if no `return` has a value and no direct call a destination. Otherwise, running off the end
    /// gives 0.
    pub result: Option<Type>,
    /// Whether any more arguments may follow.
    pub is_variadic: bool,
}

impl Signature {
    /// One that is not variadic.
    pub fn new(params: Vec<Type>, result: Option<Type>) -> Self {
        Self { params, result, is_variadic: false }
    }

    /// Whether a call may have this many arguments.
    pub fn takes(&self, count: usize) -> bool {
        count == self.params.len() || self.is_variadic && count > self.params.len()
    }

    /// Whether a call copies a struct, in or out.
    pub fn has_structs(&self) -> bool {
        self.params.iter().chain(&self.result).any(|ty| ty.layout().is_some())
    }
    /// Whether a call in `func` has these arguments, and this result if it takes one.
    pub fn fits(&self, func: &Function, call: Call) -> bool {
        let args = func.operands(call.args);
        let is_like = |a: Type, b: Type| a == b || a.representation() == b.representation();
        self.takes(args.len())
            && args.iter().zip(&self.params).all(|(&arg, &param)| is_like(func.type_of(arg), param))
            && args[self.params.len()..].iter().all(|&arg| func.scalar_of(arg).is_promoted())
            && call
                .dest
                .expand()
                .is_none_or(|dest| self.result.is_some_and(|own| is_like(func[dest].ty, own)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Declaration {
    /// A function whose body is in the module.
    Function(Signature),
    /// A function that is defined elsewhere.
    Extern {
        signature: Signature,
        param_names: Vec<Box<str>>,
    },
    /// A global variable, which starts at 0 if it has no `initial` value.
    Scalar {
        ty: Type,
        initial: Option<Literal>,
    },
    /// A global array of cells. Those past the `initial` ones start at 0.
    Array {
        cells: u64,
        element: Type,
        initial: Vec<Item>,
    },
    Data(Data),
}

impl Declaration {
    pub const MAX_ARRAY_CELLS: u64 = 1 << 28;

    pub fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Function(signature) | Self::Extern { signature, .. } => Some(signature),
            Self::Scalar { .. } | Self::Array { .. } | Self::Data(_) => None,
        }
    }

    /// What an array or data starts with.
    pub fn items(&self) -> &[Item] {
        match self {
            Self::Array { initial: items, .. } | Self::Data(Data { items, .. }) => items,
            _ => &[],
        }
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Item] {
        match self {
            Self::Array { initial: items, .. } | Self::Data(Data { items, .. }) => items,
            _ => &mut [],
        }
    }
}

/// Who can see a name. An `Extern` function has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// The modules that it is [joined](crate::Module::join) with, and for a function in a library, everyone.
    #[default]
    Program,
    /// Only its own module.
    Private,
    /// Other object files too.
    Export,
    /// A global or data that is defined elsewhere.
    Import,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a constructor is a function that has no parameters, and returns no struct")]
pub struct NoConstructor;

/// The module's names, in declaration order.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    by_name: IndexMap<Box<str>, Declaration, FxBuildHasher>,
    /// A bit for each combination of first byte and length that a name has. Readers look up every
    /// local name, and this turns most away before hashing.
    shapes: [u32; 32],
    linkages: Vec<Linkage>,
    /// The functions that are called before `main`, in order and without arguments.
    pub constructors: Vec<Symbol>,
    /// What the source left open.
    pub doubts: Vec<Doubt>,
}

#[inline]
fn shape(name: &[u8]) -> (usize, u32) {
    (name.first().map_or(0, |&first| usize::from(first)) % 32, 1 << (name.len() % 32))
}

impl Symbols {
    /// Adds a name, or gives the symbol that already has it as the error.
    pub fn declare(&mut self, name: &str, declaration: Declaration) -> Result<Symbol, Symbol> {
        match self.lookup(name) {
            Some(earlier) => Err(earlier),
            None => {
                let (word, bit) = shape(name.as_bytes());
                self.shapes[word] |= bit;
                self.linkages.push(Linkage::default());
                Ok(Symbol::new(self.by_name.insert_full(name.into(), declaration).0))
            }
        }
    }

    #[inline(always)]
    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        if self.may_have(name.as_bytes()) { self.by_name.get_index_of(name).map(Symbol::new) } else { None }
    }

    /// Whether some symbol has the name of a variable of `func`.
    #[inline(always)]
    pub fn has_name_of(&self, func: &Function, var: Var) -> bool {
        self.may_have(func.spelling_bytes(func[var].name)) && self.by_name.contains_key(func.var_name(var))
    }

    #[inline(always)]
    fn may_have(&self, name: &[u8]) -> bool {
        let (word, bit) = shape(name);
        self.shapes[word] & bit != 0
    }

    /// `None` for a symbol of another module that has more.
    pub fn get(&self, symbol: Symbol) -> Option<&Declaration> {
        self.by_name.get_index(symbol.index()).map(|(_, declaration)| declaration)
    }

    #[inline]
    pub fn name(&self, symbol: Symbol) -> &str {
        self.by_name.get_index(symbol.index()).expect("the symbol is of this module").0
    }

    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &str, &Declaration)> {
        self.by_name
            .iter()
            .enumerate()
            .map(|(index, (name, declared))| (Symbol::new(index), &**name, declared))
    }

    pub fn linkage(&self, symbol: Symbol) -> Linkage {
        self.linkages[symbol.index()]
    }

    pub fn set_linkage(&mut self, symbol: Symbol, linkage: Linkage) {
        self.linkages[symbol.index()] = linkage;
    }

    /// Removes a global that nothing mentions. Its name stays taken, like that of a function whose body has
    /// been removed, so that no other symbol changes its number.
    pub fn remove(&mut self, symbol: Symbol) {
        self[symbol] = Declaration::Function(Signature::new(Vec::new(), None));
        self.set_linkage(symbol, Linkage::Private);
    }

    /// Has the function called before `main`, after the constructors so far.
    pub fn add_constructor(&mut self, function: Symbol) -> Result<(), NoConstructor> {
        let fits = |signature: &Signature| signature.params.is_empty() && !signature.has_structs();
        if !self.get(function).and_then(Declaration::signature).is_some_and(fits) {
            return Err(NoConstructor);
        }
        self.constructors.push(function);
        Ok(())
    }

    /// The symbols that are used although no code may mention them: those that are exported, the
    /// constructors, and all whose address is in an initialiser. One may come several times.
    pub fn roots(&self) -> impl Iterator<Item = Symbol> {
        let all = (0..self.count()).map(Symbol::new);
        let exported = all.filter(|&symbol| self.linkage(symbol) == Linkage::Export);
        let stored = self.by_name.values().flat_map(Declaration::items).filter_map(Item::symbol);
        exported.chain(self.constructors.iter().copied()).chain(stored)
    }

    /// The address of a function, global array or data, as a value.
    pub fn address(&self, symbol: Symbol) -> Const {
        if self[symbol].signature().is_some() { Const::Function(symbol) } else { Const::Symbol(symbol) }
    }

    /// What a call of `func` gives. A fragment has no signature.
    pub fn result_of(&self, func: &Function) -> Option<Type> {
        self[func.symbol()?].signature()?.result
    }

    /// Gives the signature of `func` the types that its parameters have now.
    pub fn adopt_params(&mut self, func: &Function) {
        if let Some(Declaration::Function(signature)) = func.symbol().map(|symbol| &mut self[symbol]) {
            signature.params = func.params().iter().map(|&param| func[param].ty).collect();
        }
    }

    /// The function that a call in `func` names, if it also fits that function's signature. Passes
    /// may find a constant callee for an indirect call that does not, and that call stays indirect.
    pub fn direct_callee(&self, func: &Function, call: Call) -> Option<(Symbol, &Signature)> {
        let symbol = func.symbol_of(call.callee)?;
        let signature = self[symbol].signature()?;
        signature.fits(func, call).then_some((symbol, signature))
    }

    pub fn count(&self) -> usize {
        self.by_name.len()
    }
}

impl Index<Symbol> for Symbols {
    type Output = Declaration;

    #[inline]
    fn index(&self, symbol: Symbol) -> &Declaration {
        &self.by_name[symbol.index()]
    }
}

impl IndexMut<Symbol> for Symbols {
    fn index_mut(&mut self, symbol: Symbol) -> &mut Declaration {
        &mut self.by_name[symbol.index()]
    }
}
