//! Gives variables, blocks and symbols printed names that are legal and unique.
//!
//! A name that the user wrote is kept wherever it can be. Versions and copies are `x.1`, `x.2`, …,
//! new temporaries continue the user's `t1`, `t2`, …, and unlabelled blocks are `B0`, `B1`, … by
//! their position in the source. No pass changes the name of a block that it leaves.

mod history;
mod mentions;
pub(crate) mod spelling;

use std::borrow::Cow;

use cfgopt_ir::{Block, Claim, Function, Name, Storage, Symbol, Symbols, Table, Text, Var};
pub use history::NameHistory;
pub(crate) use mentions::{Mentions, namesake};
use rustc_hash::{FxHashMap, FxHashSet};

/// How a language writes a name.
#[derive(Clone, Copy)]
pub(crate) enum Dialect {
    /// It can spell any name, variables and symbols share a name space, and [`Claim::Exact`] holds.
    Tac,
    /// The function makes a legal name of any other.
    Limited(fn(&str) -> Cow<'_, str>),
}

impl Dialect {
    fn is_tac(self) -> bool {
        matches!(self, Self::Tac)
    }

    fn name(self, name: &str) -> Cow<'_, str> {
        match self {
            Self::Tac => spelling::spelled(name),
            Self::Limited(legalise) => legalise(name),
        }
    }

    fn label(self, label: &str) -> Cow<'_, str> {
        if self.is_tac() && spelling::is_reserved(label) { label.into() } else { self.name(label) }
    }
}

/// One name space.
#[derive(Default)]
pub(crate) struct Scope<'a> {
    taken: FxHashSet<Cow<'a, str>>,
    last_suffix: FxHashMap<Cow<'a, str>, u32>,
}

impl<'a> Scope<'a> {
    /// Takes `name` if it is free, and else one with a suffix.
    pub(crate) fn claim(&mut self, name: Cow<'a, str>) -> Cow<'a, str> {
        if self.taken.insert(name.clone()) {
            return name;
        }
        let name = self.suffixed(name, |_| false);
        self.taken.insert(name.clone());
        name
    }

    /// `base.N` with the next free `N`, inside the quotes if `base` has any. It never comes twice.
    fn suffixed(&mut self, base: Cow<'a, str>, is_reserved: impl Fn(&str) -> bool) -> Cow<'a, str> {
        let (stem, quote) = match base.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
            Some(word) if spelling::is_plain(word) => (word, ""),
            Some(_) => (&base[..base.len() - 1], "`"),
            None => (&*base, ""),
        };
        let suffix = self.last_suffix.entry(base.clone()).or_default();
        loop {
            *suffix += 1;
            let name = [stem, ".", itoa::Buffer::new().format(*suffix), quote].concat();
            if !self.taken.contains(name.as_str()) && !is_reserved(&name) {
                return name.into();
            }
        }
    }
}

/// The printed names of a module's functions and globals.
pub(crate) struct SymbolNames<'a> {
    pub(crate) symbols: &'a Symbols,
    dialect: Dialect,
    renamed: FxHashMap<Symbol, Cow<'a, str>>,
    /// The functions that a pass has removed, and that the text therefore lacks.
    pub(crate) removed: FxHashSet<Symbol>,
}

impl<'a> SymbolNames<'a> {
    pub(crate) fn new(symbols: &'a Symbols, dialect: Dialect) -> Self {
        let mut scope = Scope::default();
        let mut renamed = FxHashMap::default();
        for (symbol, name, _) in symbols.iter() {
            let Cow::Owned(legal) = dialect.name(name) else { continue };
            let unique = match dialect {
                Dialect::Tac => legal.into(),
                Dialect::Limited(_) => scope.suffixed(legal.into(), |name| symbols.lookup(name).is_some()),
            };
            renamed.insert(symbol, unique);
        }
        Self { symbols, dialect, renamed, removed: FxHashSet::default() }
    }

    /// Each under its own name, whether or not that is legal.
    pub(crate) fn plain(symbols: &'a Symbols) -> Self {
        Self { symbols, dialect: Dialect::Tac, renamed: FxHashMap::default(), removed: FxHashSet::default() }
    }

    #[inline]
    pub(crate) fn of(&self, symbol: Symbol) -> &str {
        self.renamed.get(&symbol).map(Cow::as_ref).unwrap_or_else(|| self.symbols.name(symbol))
    }
}

/// The printed names of one function's variables and blocks.
pub struct Names<'a> {
    func: &'a Function,
    pub(crate) symbols: &'a SymbolNames<'a>,
    pub(crate) mentions: Mentions,
    /// Empty, or an entry for each variable whose name is not simply its own.
    vars: Table<Var, Option<Cow<'a, str>>>,
    labels: Table<Block, Cow<'a, str>>,
    /// What [plain](Self::plain) names show for the variables that have none.
    unnamed: Vec<(Var, String)>,
}

impl<'a> Names<'a> {
    /// `reserved_labels` are names that no block of the program may have.
    pub(crate) fn new(func: &'a Function, symbols: &'a SymbolNames<'a>, reserved_labels: &[&'a str]) -> Self {
        let mut names =
            Self { mentions: Mentions::of(func, symbols.symbols), ..Self::plain(func, symbols, Vec::new()) };
        // Inlining brings these in beside names that were known to clash with nothing.
        let callees: FxHashSet<_> =
            names.mentions.externals.iter().map(|&name| names.external(name)).collect();
        names.labels = names.name_blocks(&callees, reserved_labels);
        names.vars = names.name_vars(callees);
        names
    }

    /// The names as they were written, so that all versions of a variable look alike. It takes no walk.
    pub(crate) fn plain(
        func: &'a Function,
        symbols: &'a SymbolNames<'a>,
        unnamed: Vec<(Var, String)>,
    ) -> Self {
        let (vars, labels) = (Table::new(0, None), Table::new(0, "".into()));
        Self { func, symbols, mentions: Mentions::none(0), vars, labels, unnamed }
    }

    #[inline]
    pub fn var(&self, var: Var) -> &str {
        match self.vars.get(var) {
            Some(Some(name)) => name,
            _ => self.func.var_name(var),
        }
    }

    /// Whether every variable simply has its own name, which then hides no symbol.
    pub(crate) fn are_all_own(&self) -> bool {
        self.vars.iter().next().is_none()
    }

    /// Appends what [`var`](Self::var) returns.
    #[inline(always)]
    pub(crate) fn push_var(&self, var: Var, out: &mut Vec<u8>) {
        match self.vars.get(var) {
            Some(Some(name)) => out.extend_from_slice(name.as_bytes()),
            _ if self.func[var].name.is_none() => self.push_unnamed(var, out),
            _ => self.func.push_spelling(self.func[var].name, out),
        }
    }

    #[cold]
    fn push_unnamed(&self, var: Var, out: &mut Vec<u8>) {
        if let Some((_, text)) = self.unnamed.iter().find(|(own, _)| *own == var) {
            out.extend_from_slice(text.as_bytes());
        }
    }

    #[inline]
    pub fn block(&self, block: Block) -> &str {
        self.labels.get(block).map_or_else(|| self.func.spelling(self.func.label(block)), Cow::as_ref)
    }

    /// The name of a `Const::Array`.
    pub(crate) fn array(&self, name: Text) -> Cow<'a, str> {
        self.symbols.dialect.name(self.func.text(name))
    }

    /// The name of a `Const::External`.
    pub(crate) fn external(&self, name: Text) -> Cow<'a, str> {
        let text = self.func.text(name);
        if self.mentions.arrays.contains_key(&name) {
            spelling::quoted(text).into()
        } else {
            self.array(name)
        }
    }

    /// The name space of the labels, to claim more in.
    pub(crate) fn label_scope(&self) -> Scope<'_> {
        let callees = self.mentions.externals.iter().map(|&name| self.external(name));
        let taken = self.func.blocks().map(|block| self.block(block).into()).chain(callees).collect();
        Scope { taken, ..Scope::default() }
    }

    fn name_blocks(
        &self,
        callees: &FxHashSet<Cow<'a, str>>,
        reserved: &[&'a str],
    ) -> Table<Block, Cow<'a, str>> {
        let (func, dialect) = (self.func, self.symbols.dialect);
        let mut labels = func.block_table(Cow::Borrowed(""));
        (labels[Block::ENTRY], labels[Block::EXIT]) = ("ENTRY".into(), "EXIT".into());
        let is_settled = |label: Name| {
            dialect.is_tac()
                && label.claim == Claim::Exact
                && (callees.is_empty() || !callees.contains(func.spelling(label)))
        };
        let mut unsettled = Vec::new();
        // A removed block still takes its name, so that no other block gets it.
        for (number, block) in func.blocks_by_number().enumerate() {
            match func.label(block) {
                label if is_settled(label) => labels[block] = func.spelling(label).into(),
                label if label.is_none() && !func.contains(block) => {}
                label => unsettled.push((label.claim == Claim::Derived, number, block)),
            }
        }
        if unsettled.is_empty() {
            return labels;
        }
        // Blocks with a label of their own choose first.
        unsettled.sort_unstable();
        let any_preferred = !unsettled[0].0;
        let may_clash = |label: &&str| any_preferred || label.starts_with('B') || label.contains('.');
        let settled =
            func.blocks_by_number().map(|block| func.label(block)).filter(|&label| is_settled(label));
        let taken =
            settled.map(|label| func.spelling(label)).filter(may_clash).chain(reserved.iter().copied());
        let mut scope = Scope { taken: taken.map(Cow::from).collect(), ..Scope::default() };
        scope.taken.extend(callees.iter().cloned());
        for (is_derived, number, block) in unsettled {
            let label = func.label(block);
            labels[block] = if label.is_none() {
                let name = ["B", itoa::Buffer::new().format(number)].concat().into();
                if scope.taken.contains(&name) { scope.suffixed(name, |_| false) } else { name }
            } else if is_derived {
                scope.suffixed(dialect.name(func.spelling(label)), |_| false)
            } else {
                scope.claim(dialect.label(func.spelling(label)))
            };
        }
        labels
    }

    /// `foreign` has the callees that the module does not declare.
    fn name_vars(&self, mut foreign: FxHashSet<Cow<'a, str>>) -> Table<Var, Option<Cow<'a, str>>> {
        let Self { func, symbols, ref mentions, .. } = *self;
        let dialect = symbols.dialect;
        let is_symbol = |name: &str| dialect.is_tac() && symbols.symbols.lookup(name).is_some();
        foreign.extend(mentions.arrays.keys().map(|&name| self.array(name)));
        // Users know inputs and outputs by their names, so these never get a suffix.
        let mut known: Vec<Var> = Vec::new();
        if dialect.is_tac() {
            known.extend(func.outputs().iter().map(|&output| namesake(func, output).unwrap_or(output)));
            known.extend(func.inputs().iter().map(|input| input.var));
        }
        let trusts_claims = dialect.is_tac() && known.is_empty();
        let is_settled = |var: Var| {
            let data = &func[var];
            trusts_claims
                && data.name.claim == Claim::Exact
                && data.origin == var
                && match data.storage {
                    Storage::Global(symbol) => symbols.of(symbol) == func.var_name(var),
                    _ => {
                        !symbols.symbols.has_name_of(func, var)
                            && (foreign.is_empty() || !foreign.contains(func.var_name(var)))
                    }
                }
        };
        let (mut settled, mut unsettled) = (func.var_set(), Vec::new());
        for &var in &mentions.vars {
            if is_settled(var) {
                settled.insert(var);
            } else {
                unsettled.push(var);
            }
        }
        if unsettled.is_empty() {
            return Table::new(0, None);
        }
        let wants_own_name = |var: Var| func[var].name.claim != Claim::Derived;
        unsettled.sort_by_key(|&var| !wants_own_name(var));

        let (mut names, mut scope) = (func.var_table(None), Scope::default());
        let any_preferred = wants_own_name(unsettled[0]);
        for &var in &mentions.vars {
            if let Storage::Global(symbol) = func[var].storage {
                names[var] = Some(symbols.of(symbol).into());
                scope.taken.insert(symbols.of(symbol).into());
            } else if (any_preferred || func.var_name(var).contains('.')) && settled.contains(var) {
                scope.taken.insert(func.var_name(var).into());
            }
        }
        scope.taken.extend(foreign);
        if dialect.is_tac() {
            scope.taken.extend(mentions.symbols.iter().map(|&symbol| symbols.of(symbol).into()));
        }
        for var in known {
            if names[var].is_none() && !func[var].name.is_none() {
                let plain = dialect.name(func.var_name(var));
                let is_free = !scope.taken.contains(&plain);
                names[var] = Some(scope.claim(if is_free {
                    plain
                } else {
                    spelling::quoted(func.var_name(var)).into()
                }));
            }
        }

        let mut last_temporary = None;
        for var in unsettled {
            if names[var].is_some() {
                continue;
            }
            names[var] = Some(if func[var].name.is_none() {
                let number = |var| func.var_name(var).strip_prefix('t')?.parse::<u32>().ok().map(u64::from);
                let last =
                    last_temporary.get_or_insert_with(|| func.vars().filter_map(number).max().unwrap_or(0));
                loop {
                    *last += 1;
                    let name = ["t", itoa::Buffer::new().format(*last)].concat();
                    if !is_symbol(&name) && !scope.taken.contains(name.as_str()) {
                        break name.into();
                    }
                }
            } else {
                let own = dialect.name(func.var_name(var));
                let keeps_it = wants_own_name(var) && !scope.taken.contains(&own);
                let name = if keeps_it { own } else { scope.suffixed(own, is_symbol) };
                if wants_own_name(var) {
                    scope.taken.insert(name.clone());
                }
                name
            });
        }
        for &output in func.block_params(Block::EXIT) {
            if let Some(origin) = namesake(func, output) {
                names[output] = names[origin].clone();
            }
        }
        names
    }
}
