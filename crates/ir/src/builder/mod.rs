//! Builds a module from a front end's syntax tree.

mod function;
mod misuse;
mod statements;
mod value;

pub use function::FunctionBuilder;
pub use misuse::{BuildError, Misuse};
pub use value::{Label, Value, Variable};

use crate::{Declaration, Function, Literal, Module, Signature, Symbol, Type};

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

    fn add(&mut self, symbol: Symbol, func: Function) {
        self.undefined.swap_remove(&symbol);
        self.module.functions.push(func);
    }
}
