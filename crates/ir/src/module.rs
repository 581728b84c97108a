//! A whole program: its symbols and functions.

use std::ops::{Index, IndexMut};

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{Call, Const, Function, Scalar, Symbol, Type, Var};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: Symbols,
    /// The functions and the fragment, if there is one, in source order.
    pub functions: Vec<Function>,
    pub conventions: Conventions,
}

/// The points on which programs differ in meaning. The defaults are TAC's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conventions {
    pub float_style: FloatStyle,
    /// Whether `main` reads its arguments from the input if it is given none.
    pub reads_missing_arguments: bool,
    pub promises: Promises,
}

/// What a program never relies on, which spares some targets work. Forgetting a promise is always safe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Promises {
    /// It reads no new cell before writing it, and no result that was not returned.
    pub needs_no_zeros: bool,
    /// Its integer literals beyond 2⁵³ may be rounded.
    pub tolerates_rounded_literals: bool,
    /// Nothing looks at what its `main` returns.
    pub needs_no_exit_status: bool,
    /// It uses only every fourth cell, as if addresses counted bytes, and no object outlives the call that
    /// made it.
    pub allocates_frame_bytes: bool,
}

impl Module {
    /// Where a run starts: the fragment, or else `main`.
    pub fn start(&self) -> Option<&Function> {
        self.functions.iter().find(|func| func.is_fragment()).or_else(|| self.function("main"))
    }

    /// The variable of the [`start`](Self::start) that `--set name=text` means, and its value.
    pub fn input(&self, name: &str, text: &str) -> Result<(Var, Literal), InputError> {
        let unknown = || InputError::Unknown(name.to_owned());
        let func =
            self.start().filter(|func| func.unassigned() == crate::Unassigned::Input).ok_or_else(unknown)?;
        let locals = func.vars().filter(|&var| !matches!(func[var].storage, crate::Storage::Global(_)));
        let mut candidates = func.inputs().iter().map(|input| input.var).chain(locals);
        let var = candidates.find(|&var| func.var_name(var) == name).ok_or_else(unknown)?;
        let ty = func[var].ty;
        let bad_value = || InputError::BadValue { name: name.to_owned(), text: text.to_owned(), ty };
        Ok((var, Literal::parse(text, ty.representation()).ok_or_else(bad_value)?))
    }

    /// The number of statements and terminators.
    pub fn size(&self) -> usize {
        self.functions.iter().map(Function::size).sum()
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        let symbol = self.symbols.lookup(name)?;
        self.functions.iter().find(|func| func.symbol() == Some(symbol))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    #[error("`--set` names `{0}`, which is no variable of the code that runs first")]
    Unknown(String),
    #[error("`{text}` is not a value of type `{ty}`, which `{name}` has")]
    BadValue { name: String, text: String, ty: Type },
}

/// How `print` writes a float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatStyle {
    /// The fewest digits that read back as the same number.
    #[default]
    Shortest,
    SeventeenDecimals,
}

/// The first value of a global scalar.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char(char),
    Str(Box<str>),
}

impl Literal {
    /// The value that a user means by typing `text`.
    pub fn parse(text: &str, ty: Scalar) -> Option<Self> {
        match ty {
            Scalar::Int => text.parse().ok().map(Self::Int),
            Scalar::Float => text.parse().ok().map(Self::Float),
            Scalar::Bool => text.parse().ok().map(Self::Bool),
            Scalar::Char => text.parse().ok().map(Self::Char),
            Scalar::Str => Some(Self::Str(text.into())),
        }
    }

    /// The word that it is at run time, or else its text.
    pub fn word(&self) -> Result<i64, &str> {
        match *self {
            Self::Int(value) => Ok(value),
            Self::Float(value) => Ok(value.to_bits() as i64),
            Self::Bool(value) => Ok(value.into()),
            Self::Char(value) => Ok(u32::from(value).into()),
            Self::Str(ref text) => Err(text),
        }
    }

    /// The same value as a `ty`, if no cast is needed for that.
    pub fn converted(&self, ty: Type) -> Option<Self> {
        let number = match *self {
            _ if self.ty().representation() == ty.representation() => return Some(self.clone()),
            Self::Int(value) => value,
            Self::Bool(value) => value.into(),
            Self::Char(value) => u32::from(value).into(),
            Self::Float(_) | Self::Str(_) => return None,
        };
        match ty {
            Type::FLOAT => Some(Self::Float(number as f64)),
            Type::BOOL => Some(Self::Bool(number != 0)),
            Type::CHAR => u32::try_from(number).ok().and_then(char::from_u32).map(Self::Char),
            Type::STR => None,
            _ => Some(Self::Int(number)),
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Int(_) => Type::INT,
            Self::Float(_) => Type::FLOAT,
            Self::Bool(_) => Type::BOOL,
            Self::Char(_) => Type::CHAR,
            Self::Str(_) => Type::STR,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub params: Vec<Type>,
    /// `None` if no `return` has a value and no direct call a destination. Otherwise, running off the end
    /// gives 0.
    pub result: Option<Type>,
}

impl Signature {
    /// Whether a call in `func` has these arguments, and this result if it takes one.
    pub fn fits(&self, func: &Function, call: Call) -> bool {
        let args = func.operands(call.args).iter().map(|&arg| func.type_of(arg).representation());
        let result = self.result.map(Type::representation);
        args.eq(self.params.iter().map(|param| param.representation()))
            && call.dest.expand().is_none_or(|dest| Some(func[dest].ty.representation()) == result)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Declaration {
    /// A function whose body is in the module.
    Function(Signature),
    /// A function that is defined elsewhere.
    Extern { signature: Signature, param_names: Vec<Box<str>> },
    /// A global variable, which starts at 0 if it has no `initial` value.
    Scalar { ty: Type, initial: Option<Literal> },
    /// A global array of zeroed cells.
    Array { cells: u64, element: Type },
}

impl Declaration {
    pub const MAX_ARRAY_CELLS: u64 = 1 << 28;

    pub fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Function(signature) | Self::Extern { signature, .. } => Some(signature),
            Self::Scalar { .. } | Self::Array { .. } => None,
        }
    }
}

/// The module's names, in declaration order.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    by_name: IndexMap<Box<str>, Declaration, FxBuildHasher>,
    /// A bit for each combination of first byte and length that a name has. Readers look up every
    /// local name, and this turns most away before hashing.
    shapes: [u32; 32],
}

#[inline]
fn shape(name: &str) -> (usize, u32) {
    (name.bytes().next().map_or(0, usize::from) % 32, 1 << (name.len() % 32))
}

impl Symbols {
    /// Adds a name, or gives the symbol that already has it as the error.
    pub fn declare(&mut self, name: &str, declaration: Declaration) -> Result<Symbol, Symbol> {
        match self.lookup(name) {
            Some(earlier) => Err(earlier),
            None => {
                let (word, bit) = shape(name);
                self.shapes[word] |= bit;
                Ok(Symbol::new(self.by_name.insert_full(name.into(), declaration).0))
            }
        }
    }

    #[inline(always)]
    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        let (word, bit) = shape(name);
        if self.shapes[word] & bit == 0 { None } else { self.by_name.get_index_of(name).map(Symbol::new) }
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

    /// The address of a function or global array, as a value.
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
