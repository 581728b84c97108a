//! A function of C: what the program declares, what the library's headers do, and whether a call suits both.

use cfgopt_ir::{Call, Function, Signature, Type};
use cfgopt_target::c_library::{self, CSignature, CType};

use super::values::{argument_type, is_address, suits, type_in_c};

pub(super) const UNDECLARED: Signature =
    Signature { params: Vec::new(), result: Some(Type::INT), is_variadic: false };

#[derive(Clone)]
pub(super) struct Callee {
    pub(super) name: String,
    pub(super) declared: Option<Signature>,
    pub(super) param_names: Vec<Box<str>>,
    /// `None` for one that is not the library's.
    pub(super) prototype: Option<CSignature>,
    /// The runtime passes no address of a cell in an integer, and no function that needs a wrapper.
    pub(super) is_of_runtime: bool,
}

/// The types of the values of one call. Only a declaration makes one a pointer, since passes are free to
/// replace a pointer by an equal integer.
pub(super) struct Types {
    pub(super) args: Vec<Type>,
    pub(super) result: Option<Type>,
}

impl Callee {
    pub(super) fn param(&self, nth: usize) -> Option<&CType> {
        self.prototype.as_ref()?.params.get(nth)
    }

    pub(super) fn result(&self) -> Option<&CType> {
        self.prototype.as_ref().map(|prototype| &prototype.result)
    }

    fn declared_param(&self, nth: usize) -> Option<Type> {
        self.declared.as_ref()?.params.get(nth).copied()
    }

    pub(super) fn types(&self, func: &Function, call: Call) -> Types {
        let choose = |declared: Option<Type>, value| {
            let scalar = func.scalar_of(value);
            declared.filter(|declared| declared.representation() == scalar).unwrap_or(Type::of(scalar))
        };
        let args = func.operands(call.args).iter().enumerate();
        let result = self.declared.as_ref().and_then(|declared| declared.result);
        Types {
            args: args.map(|(nth, &arg)| choose(self.declared_param(nth), arg)).collect(),
            result: call.dest.map(|dest| choose(result, dest.into())),
        }
    }

    /// What C really takes and gives, as far as that is known.
    pub(super) fn exact(&self) -> Signature {
        let declared = self.declared.as_ref().unwrap_or(const { &UNDECLARED });
        let (count, is_variadic) = match &self.prototype {
            Some(prototype) => (prototype.params.len(), prototype.is_variadic),
            None => (declared.params.len(), declared.is_variadic),
        };
        let param = |nth| argument_type(self.param(nth), self.declared_param(nth).unwrap_or_default());
        let result = match self.result() {
            Some(CType::Void) => None,
            Some(result) => Some(type_in_c(Some(result), declared.result.unwrap_or_default())),
            None => declared.result.map(|result| type_in_c(None, result)),
        };
        Signature { params: (0..count).map(param).collect(), result, is_variadic }
    }

    /// Says what is wrong with a call, and what to do about it.
    pub(super) fn check(&self, types: &Types) -> Result<(), String> {
        let name = &self.name;
        let declared =
            self.declared.iter().flat_map(|declared| declared.params.iter().chain(&declared.result));
        if let Some(ty) = declared.copied().find(|ty| ty.is_pointer() && ty.is_machine()) {
            return Err(format!(
                "`{ty}` in the declaration of `{name}` points to cells of 8 bytes each; \
                 a pointer to C's narrower values is a byte address, so declare it as `{}`",
                self.declaration(types)
            ));
        }
        let Some(prototype) = &self.prototype else { return Ok(()) };
        if prototype.params.iter().chain([&prototype.result]).any(|ty| *ty == CType::LongDouble) {
            let other = name.strip_suffix('l').filter(|other| c_library::prototype(other).is_some());
            let hint = other.map_or(String::new(), |other| format!("; call `{other}`"));
            return Err(format!("C's `{name}` has a `long double`, which no type here can hold{hint}"));
        }
        match self.problem(prototype, types) {
            Some(problem) => Err(format!(
                "C's `{name}` {problem}; declare it as `{}`, or rename it if it is your own",
                self.declaration(types)
            )),
            None => Ok(()),
        }
    }

    fn problem(&self, prototype: &CSignature, types: &Types) -> Option<String> {
        let (wanted, given) = (prototype.params.len(), types.args.len());
        if given < wanted || given > wanted && !prototype.is_variadic {
            let least = if prototype.is_variadic { "at least " } else { "" };
            let plural = if wanted == 1 { "" } else { "s" };
            return Some(format!("takes {least}{wanted} argument{plural}, not {given}"));
        }
        for (nth, (&ours, theirs)) in types.args.iter().zip(&prototype.params).enumerate() {
            // With no declaration to say otherwise, an integer is converted as it would be in C.
            let converts =
                self.declared_param(nth).is_none() && suits(Type::FLOAT, theirs) && suits(ours, &CType::I64);
            if !suits(ours, theirs) && !converts {
                return Some(format!("takes {} as argument {}, not `{ours}`", described(theirs), nth + 1));
            }
        }
        let result = match (types.result, &prototype.result) {
            (_, CType::Void) => None,
            // It is written somewhere even if nobody reads it.
            (_, CType::Struct(_)) => {
                Some(self.declared.as_ref().and_then(|own| own.result).unwrap_or_default())
            }
            (result, _) => result,
        };
        let ours = result.filter(|&ours| !suits(ours, &prototype.result))?;
        Some(format!("gives {}, not `{ours}`", described(&prototype.result)))
    }

    /// An `extern` line that suits C, and keeps what it can of `types`.
    pub(super) fn declaration(&self, types: &Types) -> String {
        let count = self.prototype.as_ref().map_or(types.args.len(), |prototype| prototype.params.len());
        let param = |nth: usize| {
            let name = self.param_names.get(nth).map_or(format!("a{}", nth + 1), |name| name.to_string());
            name + &annotation(self.param(nth), types.args.get(nth).copied().unwrap_or_default())
        };
        let dots = self.exact().is_variadic.then(|| "...".to_owned());
        let params: Vec<String> = (0..count).map(param).chain(dots).collect();
        let result = types.result.or(self.declared.as_ref().and_then(|declared| declared.result));
        format!(
            "extern {}({}){}",
            self.name,
            params.join(", "),
            annotation(self.result(), result.unwrap_or_default())
        )
    }
}

fn annotation(theirs: Option<&CType>, ours: Type) -> String {
    match theirs {
        Some(CType::Struct(ty)) => format!(": {ty}"),
        _ if ours == Type::INT && theirs.is_none_or(|theirs| !suits(Type::FLOAT, theirs)) => String::new(),
        _ if ours.is_pointer() && ours.is_machine() => String::new(),
        _ if theirs.is_none_or(|theirs| suits(ours, theirs)) => format!(": {ours}"),
        Some(CType::F32 | CType::F64) => ": float".to_owned(),
        _ => String::new(),
    }
}

pub(super) fn described(ty: &CType) -> &'static str {
    match ty {
        CType::F32 | CType::F64 | CType::LongDouble => "a float",
        CType::Function(_) => "a function",
        CType::Struct(_) => "a struct",
        _ if is_address(ty) => "a pointer",
        _ => "an integer",
    }
}
