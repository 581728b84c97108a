//! Keeps generated names from shifting between one printing of a function and the next, so that a
//! diff shows only what a pass did.

use std::borrow::Cow;

use cfgopt_ir::{Claim, Form, Name, Var};
use rustc_hash::FxHashMap;

use super::{Names, Scope};

/// The names that one function's variables have been printed with.
#[derive(Default)]
pub struct NameHistory {
    form: Option<Form>,
    vars: Given,
}

#[derive(Default)]
struct Given {
    names: FxHashMap<Var, (Name, String)>,
    scope: Scope<'static>,
}

impl Given {
    /// The earlier name of `key`; else `fresh`, or `base` with a suffix if `fresh` once named another.
    fn name(&mut self, key: Var, own: Name, base: &str, fresh: &str) -> Cow<'static, str> {
        if let Some((_, given)) = self.names.get(&key).filter(|(earlier, _)| *earlier == own) {
            return given.clone().into();
        }
        let name = if self.scope.taken.contains(fresh) && own.claim != Claim::Exact {
            self.scope.suffixed(if own.is_none() { fresh } else { base }.to_owned().into(), |_| false)
        } else {
            fresh.to_owned().into()
        };
        self.scope.taken.insert(name.clone());
        self.names.insert(key, (own, name.to_string()));
        name
    }
}

impl Names<'_> {
    /// Takes over the names in `history`, and adds the new ones to it.
    pub fn follow(&mut self, history: &mut NameHistory) {
        let (func, dialect) = (self.func, self.symbols.dialect);
        // Entering or leaving SSA renames the variables anyway.
        if history.form.replace(func.form()) != Some(func.form()) {
            history.vars = Given::default();
            let exact = func.vars().filter(|&var| func[var].name.claim == Claim::Exact);
            history.vars.scope.taken.extend(exact.map(|var| func.var_name(var).to_owned().into()));
        }
        for var in func.vars().filter(|&var| func.is_register(var) && func[var].name.claim != Claim::Exact) {
            if let Some(Some(fresh)) = self.vars.get(var) {
                let base = dialect.name(func.var_name(var));
                self.vars[var] = Some(history.vars.name(var, func[var].name, &base, fresh));
            }
        }
    }
}
