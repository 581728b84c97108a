//! Decides which symbols a program keeps, and what each is called in the object file.

use cfgopt_ir::{
    Declaration, Function, Inst, Item, Module, Operand, Set, Storage, Symbol, Table, Type, Var, map_functions,
};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Linkage;
use super::boundary::Boundary;
use crate::Error;

/// The symbols that other object files can name, other than the `main` of a whole program.
pub(super) fn exported(module: &Module) -> Vec<Symbol> {
    let start = module.start();
    let is_exported =
        |&(symbol, _, declared): &(Symbol, &str, &Declaration)| match module.symbols.linkage(symbol) {
            cfgopt_ir::Linkage::Export => start.is_none() || module.symbols.name(symbol) != "main",
            cfgopt_ir::Linkage::Program => start.is_none() && matches!(declared, Declaration::Function(_)),
            cfgopt_ir::Linkage::Private | cfgopt_ir::Linkage::Import => false,
        };
    module.symbols.iter().filter(is_exported).map(|(symbol, ..)| symbol).collect()
}

/// The symbols in the code of a function that has no phis.
#[derive(Default)]
pub(super) struct Mentions {
    /// Those that it calls, and the globals that it has variables for.
    direct: Vec<Symbol>,
    taken: Vec<Symbol>,
}

impl Mentions {
    pub(super) fn of(func: &Function) -> Self {
        let Self { mut direct, mut taken } = Self::default();
        let mut take = |operand: Operand| taken.extend(func.symbol_of(operand));
        for block in func.blocks() {
            for stmt in func.stmts(block) {
                match stmt.inst {
                    Inst::Call(call) => {
                        direct.extend(func.symbol_of(call.callee));
                        func.operands(call.args).iter().copied().for_each(&mut take);
                    }
                    inst => func.each_operand(&inst, &mut take),
                }
            }
            func.each_terminator_operand(block, &mut take);
        }
        let global =
            |var: Var| if let Storage::Global(symbol) = func[var].storage { Some(symbol) } else { None };
        direct.extend(func.vars().filter_map(global));
        Self { direct, taken }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Symbol> {
        self.direct.iter().chain(&self.taken).copied()
    }

    pub(super) fn of_each(module: &Module) -> Vec<Self> {
        map_functions(&module.functions, Self::of)
    }
}

/// Removes the functions that nothing leads to from `roots`, each with its `mentions`. Returns the symbols
/// that are left.
pub(super) fn keep_used(
    module: &mut Module,
    mentions: &mut Vec<Mentions>,
    mut roots: Vec<Symbol>,
) -> Set<Symbol> {
    let own = |func: &Function| func.symbol().expect("the fragment is a function by now");
    let (mut used, mut bodies) = (Set::new(module.symbols.count()), Table::new(module.symbols.count(), None));
    for (func, mentioned) in module.functions.iter().zip(&*mentions) {
        bodies[own(func)] = Some(mentioned);
    }
    while let Some(symbol) = roots.pop() {
        if used.insert(symbol) {
            roots.extend(bodies[symbol].into_iter().flat_map(Mentions::all));
            roots.extend(module.symbols[symbol].items().iter().filter_map(Item::symbol));
        }
    }
    let mut is_used = module.functions.iter().map(|func| used.contains(own(func)));
    mentions.retain(|_| is_used.next() == Some(true));
    module.functions.retain(|func| used.contains(own(func)));
    used
}

/// The symbols that what is `used` mentions other than by calling them.
pub(super) fn taken(module: &Module, used: &Set<Symbol>, mentions: &[Mentions]) -> IndexSet<Symbol> {
    let stored = used.iter().flat_map(|symbol| module.symbols[symbol].items()).filter_map(Item::symbol);
    stored.chain(mentions.iter().flat_map(|each| &each.taken).copied()).collect()
}

/// An indirect call gets 0 from a function that has no result, so one whose address is taken gives that.
pub(super) fn give_results_to_indirect_callees(module: &mut Module, taken: &IndexSet<Symbol>) {
    for &symbol in taken {
        if let Declaration::Function(signature) = &mut module.symbols[symbol] {
            signature.result.get_or_insert(Type::INT);
        }
    }
}

pub(super) fn links(
    module: &Module,
    boundary: &Boundary<'_>,
    used: &Set<Symbol>,
    exports: &[(String, Symbol)],
) -> Result<Table<Symbol, Option<(String, Linkage)>>, Error> {
    let used = || module.symbols.iter().filter(|&(symbol, ..)| used.contains(symbol));
    let is_import = |&(symbol, _, declared): &(Symbol, &str, &Declaration)| {
        matches!(declared, Declaration::Extern { .. })
            || module.symbols.linkage(symbol) == cfgopt_ir::Linkage::Import
    };
    let (mut links, mut taken) = (Table::new(module.symbols.count(), None), FxHashSet::default());
    for (symbol, name, _) in used().filter(is_import) {
        let name = boundary.link_name(symbol).unwrap_or(name);
        taken.insert(name.to_owned());
        links[symbol] = Some((name.to_owned(), Linkage::Import));
    }
    for (name, symbol) in exports {
        if !taken.insert(name.clone()) {
            return Err(Error::NameClash(name.clone()));
        }
        links[*symbol] = Some((name.clone(), Linkage::Export));
    }
    if let Some(name) = taken.iter().filter(|name| name.contains(char::is_control)).min() {
        return Err(Error::UnlinkableName(name.clone()));
    }
    // The dot keeps a local name from being taken for a function that compilers know, such as `sqrt`.
    for (symbol, name, _) in used() {
        let base = name.replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
        let mut names = (0..).map(|number| {
            if number == 0 && base.starts_with("rt.") {
                base.clone()
            } else {
                format!("tac.{base}{}", ".".repeat(number))
            }
        });
        links[symbol].get_or_insert_with(|| {
            (names.find(|name| taken.insert(name.clone())).expect("the names never end"), Linkage::Local)
        });
    }
    Ok(links)
}
