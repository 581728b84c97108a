//! The most that a call of each function may do, and which globals no pointer can reach.
//!
//! Linear: a cycle of calls that has not settled after a few rounds may do anything.

mod body;
mod c_library;
mod summary;

use cfgopt_ir::{Call, Const, Declaration, Function, Item, Module, Signature, Symbol, Table, map_functions};

use self::body::{Body, Callee, GlobalUse};
use self::c_library::{ERRNO_NAMES, LibraryFunction};
use self::summary::Summary;
pub use self::summary::{Effects, Footprint};
pub(crate) use self::summary::{GlobalSet, Reach};
use crate::Components;

const MAX_ROUNDS: usize = 12;

/// It stays true for as long as no function gains an effect or changes its parameters. The default knows
/// nothing.
#[derive(Clone, Debug, Default)]
pub struct Purity(Option<Facts>);

#[derive(Clone, Debug)]
struct Facts {
    symbols: Table<Symbol, Known>,
    /// The globals that a pointer may lead to, and that can change.
    visible: GlobalSet,
    sees_errno: bool,
    /// Otherwise a call of C may be passed the address of a cell, which is converted on the way.
    calls_c_exactly: bool,
}

#[derive(Clone, Debug)]
enum Known {
    Nothing,
    Function(Summary, Signature),
    Library(LibraryFunction),
    ConstData,
    /// A global that is reached only by its name.
    Hidden {
        is_read: bool,
        is_written: bool,
    },
}

impl Purity {
    pub fn of(module: &Module) -> Self {
        let symbols = &module.symbols;
        let mut purity = Self(Some(Facts::declared(module)));
        let mut index = Table::new(symbols.count(), None);
        for (place, func) in module.functions.iter().enumerate() {
            if let Some(symbol) = func.symbol() {
                index[symbol] = Some(place);
            }
        }
        let read = |func: &Function| {
            let body = Body::of(func, symbols, |call| {
                match symbols.direct_callee(func, call).and_then(|(to, _)| index[to]) {
                    Some(place) => Callee::Defined(place),
                    None => Callee::Foreign(purity.summary(func, call)),
                }
            });
            // Kept for all functions at once, they would take as much memory as the code.
            func.forget_analyses();
            body
        };
        let mut bodies = map_functions(&module.functions, read);
        include_callees(&mut bodies);

        let facts = purity.0.as_mut().expect("they were just made");
        for (func, body) in module.functions.iter().zip(&bodies) {
            if let Some((symbol, signature)) =
                func.symbol().and_then(|own| Some((own, symbols[own].signature()?)))
            {
                facts.symbols[symbol] = Known::Function(body.summary, signature.clone());
            }
            for &(global, how) in &body.globals {
                facts.note(global, how);
            }
        }
        for (symbol, _, declared) in symbols.iter() {
            if declared.signature().is_none() && matches!(facts.symbols[symbol], Known::Nothing) {
                facts.visible.insert(symbol);
            }
        }
        purity
    }

    /// The most that a call in `func` may do.
    #[inline]
    pub fn of_call(&self, func: &Function, call: Call) -> Effects {
        self.summary(func, call).effects
    }

    #[inline]
    pub(crate) fn summary(&self, func: &Function, call: Call) -> Summary {
        self.0.as_ref().and_then(|facts| facts.summary(func, call)).unwrap_or(Summary::UNKNOWN)
    }

    #[inline]
    fn known(&self, symbol: Symbol) -> Option<&Known> {
        self.0.as_ref()?.symbols.get(symbol)
    }

    /// Whether it is a well-known function of C's library, and all addresses that it is passed are of bytes.
    pub fn is_plain_c(&self, function: Symbol) -> bool {
        matches!(self.known(function), Some(Known::Library(_)))
            && self.0.as_ref().is_some_and(|facts| facts.calls_c_exactly)
    }

    /// Whether no address of the global passes through memory or between functions.
    #[inline]
    pub(crate) fn is_hidden(&self, global: Symbol) -> bool {
        matches!(self.known(global), Some(Known::Hidden { .. }))
    }

    /// Whether the global always holds what it started with.
    #[inline]
    pub fn is_constant(&self, global: Symbol) -> bool {
        matches!(self.known(global), Some(Known::ConstData | Known::Hidden { is_written: false, .. }))
    }

    /// Whether nothing depends on what the global holds.
    pub fn is_never_read(&self, global: Symbol) -> bool {
        matches!(self.known(global), Some(Known::Hidden { is_read: false, .. }))
    }

    pub(crate) fn visible_globals(&self) -> GlobalSet {
        self.0.as_ref().map_or(GlobalSet::ALL, |facts| facts.visible)
    }
}

impl Facts {
    /// What the declarations say. Globals are hidden until code shows otherwise.
    fn declared(module: &Module) -> Self {
        let symbols = &module.symbols;
        let (outside, is_traced) =
            (module.seen_from_outside(), module.functions.iter().all(Function::is_ssa));
        let known = |(symbol, name, declared): (Symbol, &str, &Declaration)| match declared {
            Declaration::Function(_) => Known::Nothing,
            Declaration::Extern { .. } => LibraryFunction::named(name).map_or(Known::Nothing, Known::Library),
            Declaration::Data(data) if data.is_const => Known::ConstData,
            _ if outside.contains(symbol) || !is_traced => Known::Nothing,
            _ => Known::Hidden { is_read: false, is_written: false },
        };
        let names_errno = |func: &Function| {
            func.pooled_consts()
                .any(|each| matches!(each, Const::External(name) if ERRNO_NAMES.contains(&func.text(name))))
        };
        let mut facts = Self {
            symbols: symbols.iter().map(known).collect(),
            visible: GlobalSet::default(),
            // A library's caller may pass its address.
            sees_errno: module.start().is_none()
                || ERRNO_NAMES.iter().any(|name| symbols.lookup(name).is_some())
                || module.functions.iter().any(names_errno),
            calls_c_exactly: module.conventions.promises.calls_c_exactly,
        };
        for stored in symbols.iter().flat_map(|(.., declared)| declared.items()).filter_map(Item::symbol) {
            facts.note(stored, GlobalUse::Escape);
        }
        facts
    }

    fn note(&mut self, global: Symbol, how: GlobalUse) {
        let known = &mut self.symbols[global];
        if let Known::Hidden { is_read, is_written } = known {
            match how {
                GlobalUse::Read => *is_read = true,
                GlobalUse::Write => *is_written = true,
                GlobalUse::Escape => *known = Known::Nothing,
            }
        }
    }

    fn summary(&self, func: &Function, call: Call) -> Option<Summary> {
        let library = match func.const_of(call.callee)? {
            Const::External(name) => LibraryFunction::named(func.text(name))?,
            callee => match self.symbols.get(callee.symbol()?)? {
                Known::Function(summary, signature) => {
                    let is_direct = matches!(callee, Const::Symbol(_));
                    return (is_direct || signature.fits(func, call)).then_some(*summary);
                }
                Known::Library(library) => *library,
                _ => return None,
            },
        };
        library.summary(func, call, self.sees_errno)
    }
}

/// Adds to each summary what the function's callees do, from the leaves up.
fn include_callees(bodies: &mut [Body]) {
    let components = Components::of(bodies.len(), |caller| bodies[caller].calls.iter().map(|call| call.0));
    for cycle in components.iter() {
        let is_recursive = components.is_on_cycle(cycle[0], bodies[cycle[0]].calls.iter().map(|call| call.0));
        let least = if is_recursive { Effects::Observable } else { Effects::Pure };
        let mut round = || {
            let mut has_changed = false;
            for &member in cycle {
                let mut summary = bodies[member].summary;
                summary.effects = summary.effects.max(least);
                for (callee, args) in &bodies[member].calls {
                    summary.include(bodies[*callee].summary, args);
                }
                has_changed |= std::mem::replace(&mut bodies[member].summary, summary) != summary;
            }
            has_changed && is_recursive
        };
        if (0..MAX_ROUNDS).all(|_| round()) {
            for &member in cycle {
                bodies[member].summary = Summary::UNKNOWN;
            }
        }
    }
}
