//! Builds a module from a front end's syntax tree.

mod function;
mod machine;
mod misuse;
mod places;
mod statements;
mod value;

pub use function::FunctionBuilder;
pub use misuse::{BuildError, Misuse};
pub use value::{Label, Value, Variable};

use self::places::Places;
use crate::{
    Builtin, Data, Declaration, Function, Item, Linkage, Literal, Module, Scalar, Signature, Symbol, Type,
};

/// Collects the declarations and functions of a program.
///
/// Variables may be assigned any number of times, so a front end never deals with SSA. Only the two
/// `finish` methods and the declarations return errors: the first misuse is kept until then.
///
/// ```
/// use cfgopt_ir::{BinaryOp, ModuleBuilder, Type};
///
/// let mut module = ModuleBuilder::new();
/// let double = module.function("double", &[("n", Type::INT)], Type::INT)?;
///
/// let mut f = module.define(double);
/// let result = f.binary(BinaryOp::Mul, f.params()[0], 2);
/// f.ret(result);
/// f.finish()?;
///
/// assert_eq!(module.finish()?.functions[0].name(), "double");
/// # Ok::<(), cfgopt_ir::BuildError>(())
/// ```
#[derive(Default)]
pub struct ModuleBuilder {
    module: Module,
    /// The names of the parameters of each function that has no body yet.
    undefined: indexmap::IndexMap<Symbol, Vec<Box<str>>>,
    places: Places,
}

fn signature(params: &[(&str, Type)], result: Type) -> Signature {
    let params = params.iter().map(|&(_, ty)| ty).collect();
    Signature::new(params, Some(result))
}

fn names(params: &[(&str, Type)]) -> Vec<Box<str>> {
    params.iter().map(|&(name, _)| name.into()).collect()
}

impl ModuleBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares a function, which may be called before [`define`](Self::define) gives it a body.
    /// A program starts at the one named `main`.
    pub fn function(
        &mut self,
        name: &str,
        params: &[(&str, Type)],
        result: Type,
    ) -> Result<Symbol, BuildError> {
        let symbol = self.declare(name, Declaration::Function(signature(params, result)))?;
        self.undefined.insert(symbol, names(params));
        Ok(symbol)
    }

    /// Declares a function of C. Pointers among its parameters and result are converted.
    pub fn external(
        &mut self,
        name: &str,
        params: &[(&str, Type)],
        result: Type,
    ) -> Result<Symbol, BuildError> {
        self.declare(
            name,
            Declaration::Extern { signature: signature(params, result), param_names: names(params) },
        )
    }

    /// Declares a global variable. A function gets at it with [`FunctionBuilder::global`].
    pub fn global(&mut self, name: &str, initial: Literal) -> Result<Symbol, BuildError> {
        self.declare(name, Declaration::Scalar { ty: initial.ty(), initial: Some(initial) })
    }

    /// Declares a global array of zeroed cells. As a [`Value`], the symbol is their address.
    pub fn array(&mut self, name: &str, element: Type, cells: u64) -> Result<Symbol, BuildError> {
        if cells > Declaration::MAX_ARRAY_CELLS {
            return Err(BuildError::outside(Misuse::ArrayTooLarge(name.to_owned())));
        }
        self.declare(name, Declaration::Array { cells, element, initial: Vec::new() })
    }

    /// Lets a function, or one of C's, take any more arguments. Do so before it is called or defined.
    pub fn make_variadic(&mut self, function: Symbol) -> Result<(), BuildError> {
        let name = self.name(function)?;
        match &mut self.module.symbols[function] {
            Declaration::Function(signature) | Declaration::Extern { signature, .. } => {
                signature.is_variadic = true
            }
            _ => return Err(BuildError::outside(Misuse::NotAFunction(name))),
        }
        Ok(())
    }

    /// Declares bytes. As a [`Value`], the symbol is their byte address. For items that hold the address of
    /// something later, leave them out and [`initialise`](Self::initialise) it then.
    pub fn data(&mut self, name: &str, data: Data) -> Result<Symbol, BuildError> {
        if !data.align.is_power_of_two() || i64::from(data.align) > Builtin::MAX_ALIGN {
            return Err(BuildError::outside(Misuse::BadItems(name.to_owned())));
        }
        let symbol = self.declare(name, Declaration::Data(Data { items: Vec::new(), ..data }))?;
        self.initialise(symbol, data.items).map(|()| symbol)
    }

    /// Gives data its items, or an array the values of its first cells.
    pub fn initialise(&mut self, symbol: Symbol, items: Vec<Item>) -> Result<(), BuildError> {
        let (name, symbols) = (self.name(symbol)?, &mut self.module.symbols);
        if items.iter().filter_map(Item::symbol).any(|stored| symbols.get(stored).is_none()) {
            return Err(BuildError::outside(Misuse::Foreign));
        }
        let holds = |item: &Item| match item {
            Item::Value(value) => Some(value.ty().representation()),
            Item::Address { .. } => Some(Scalar::Int),
            Item::Text(_) | Item::Zeros(_) => None,
        };
        let size = items.iter().map(Item::size).fold(0, u64::saturating_add);
        let is_defined = symbols.linkage(symbol) != Linkage::Import;
        match &mut symbols[symbol] {
            Declaration::Data(data)
                if is_defined
                    && size <= Data::MAX_SIZE
                    && items.iter().all(|item| holds(item) != Some(Scalar::Str)) =>
            {
                data.items = items;
            }
            Declaration::Array { cells, element, initial }
                if items.len() as u64 <= *cells
                    && items.iter().all(|item| holds(item) == Some(element.representation())) =>
            {
                *initial = items;
            }
            _ => return Err(BuildError::outside(Misuse::BadItems(name))),
        }
        Ok(())
    }

    /// Declares a global variable that is defined elsewhere.
    pub fn external_global(&mut self, name: &str, ty: Type) -> Result<Symbol, BuildError> {
        self.import(name, Declaration::Scalar { ty, initial: None })
    }

    /// Declares bytes that are defined elsewhere.
    pub fn external_data(&mut self, name: &str) -> Result<Symbol, BuildError> {
        self.import(name, Declaration::Data(Data { items: Vec::new(), align: 1, is_const: false }))
    }

    /// Makes something that the module defines private, or exports it.
    pub fn set_linkage(&mut self, symbol: Symbol, linkage: Linkage) -> Result<(), BuildError> {
        let (name, symbols) = (self.name(symbol)?, &mut self.module.symbols);
        if [linkage, symbols.linkage(symbol)].contains(&Linkage::Import)
            || matches!(symbols[symbol], Declaration::Extern { .. })
        {
            return Err(BuildError::outside(Misuse::BadLinkage(name)));
        }
        symbols.set_linkage(symbol, linkage);
        Ok(())
    }

    /// Has the function called before `main`.
    pub fn constructor(&mut self, function: Symbol) -> Result<(), BuildError> {
        self.module
            .symbols
            .add_constructor(function)
            .map_err(|error| BuildError::outside(Misuse::NoConstructor(error)))
    }

    /// The function or global with this name.
    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        self.module.symbols.lookup(name)
    }

    /// Starts the body of a function.
    pub fn define(&mut self, function: Symbol) -> FunctionBuilder<'_> {
        FunctionBuilder::new(self, function)
    }

    /// Fails if a function was declared and never given a body.
    pub fn finish(self) -> Result<Module, BuildError> {
        match self.undefined.first() {
            Some((&symbol, _)) => {
                Err(BuildError::outside(Misuse::NeverDefined(self.module.symbols.name(symbol).to_owned())))
            }
            None => Ok(self.module),
        }
    }

    fn declare(&mut self, name: &str, declaration: Declaration) -> Result<Symbol, BuildError> {
        let declared = self.module.symbols.declare(name, declaration);
        declared.map_err(|_| BuildError::outside(Misuse::DeclaredTwice(name.to_owned())))
    }

    fn import(&mut self, name: &str, declaration: Declaration) -> Result<Symbol, BuildError> {
        self.declare(name, declaration)
            .inspect(|&symbol| self.module.symbols.set_linkage(symbol, Linkage::Import))
    }

    fn name(&self, symbol: Symbol) -> Result<String, BuildError> {
        let symbols = &self.module.symbols;
        symbols
            .get(symbol)
            .map(|_| symbols.name(symbol).to_owned())
            .ok_or(BuildError::outside(Misuse::Foreign))
    }

    fn add(&mut self, symbol: Symbol, func: Function) {
        self.undefined.swap_remove(&symbol);
        self.module.functions.push(func);
    }
}
