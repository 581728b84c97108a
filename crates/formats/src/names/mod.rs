//! Gives variables, blocks and symbols printed names that are legal and unique.
//!
//! A name that the user wrote is kept wherever it can be. Versions and copies are `x.1`, `x.2`, …,
//! new temporaries continue the user's `t1`, `t2`, …, and unlabelled blocks are `B0`, `B1`, … by
//! position.

mod history;

use std::borrow::Cow;

use cfgopt_ir::{
    Address, Block, Claim, Declaration, Function, Inst, Name, Operand, Storage, Symbol, Symbols, Table, Var,
};
pub use history::NameHistory;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a language allows in names.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub starts_name: fn(char) -> bool,
    pub continues_name: fn(char) -> bool,
    /// Whether the language is TAC, where variables and symbols share a name space, an unassigned
    /// name may be a keyword, and [`Claim::Exact`] holds.
    pub is_tac: bool,
}

impl Dialect {
    fn legalise<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let starts_well = name.chars().next().is_some_and(self.starts_name);
        if starts_well && name.chars().skip(1).all(self.continues_name) {
            return name.into();
        }
        let rest = name.chars().map(|c| if (self.continues_name)(c) { c } else { '_' });
        let needs_prefix = !rest.clone().next().is_some_and(self.starts_name);
        needs_prefix.then_some('_').into_iter().chain(rest).collect()
    }
}

/// One name space.
#[derive(Default)]
struct Scope<'a> {
    taken: FxHashSet<Cow<'a, str>>,
    last_suffix: FxHashMap<Cow<'a, str>, u32>,
}

impl<'a> Scope<'a> {
    /// `base` itself if `plain` allows it and it is free, else `base.N` with the next free `N`.
    fn claim(&mut self, base: Cow<'a, str>, plain: bool, is_reserved: impl Fn(&str) -> bool) -> Cow<'a, str> {
        if plain && self.taken.insert(base.clone()) {
            return base;
        }
        let suffix = self.last_suffix.entry(base.clone()).or_default();
        loop {
            *suffix += 1;
            let name = [&base, ".", itoa::Buffer::new().format(*suffix)].concat();
            if !self.taken.contains(name.as_str()) && !is_reserved(&name) {
                return name.into();
            }
        }
    }
}

/// The printed names of a module's functions and globals.
pub struct SymbolNames<'a> {
    pub symbols: &'a Symbols,
    dialect: Dialect,
    renamed: FxHashMap<Symbol, Cow<'a, str>>,
}

impl<'a> SymbolNames<'a> {
    pub fn new(symbols: &'a Symbols, dialect: Dialect) -> Self {
        let mut scope = Scope::default();
        let mut renamed = FxHashMap::default();
        for (symbol, name, _) in symbols.iter() {
            if let Cow::Owned(legal) = dialect.legalise(name) {
                renamed
                    .insert(symbol, scope.claim(legal.into(), false, |name| symbols.lookup(name).is_some()));
            }
        }
        Self { symbols, dialect, renamed }
    }

    #[inline]
    pub fn of(&self, symbol: Symbol) -> &str {
        self.renamed.get(&symbol).map(Cow::as_ref).unwrap_or_else(|| self.symbols.name(symbol))
    }
}

/// The printed names of one function's variables and blocks.
pub struct Names<'a> {
    func: &'a Function,
    pub symbols: &'a SymbolNames<'a>,
    /// Empty, or an entry for each variable whose name is not simply its own.
    vars: Table<Var, Option<Cow<'a, str>>>,
    labels: Table<Block, Cow<'a, str>>,
}

impl<'a> Names<'a> {
    /// `reserved_labels` are names that no block of the program may have.
    pub fn new(func: &'a Function, symbols: &'a SymbolNames<'a>, reserved_labels: &[&'a str]) -> Self {
        Self {
            func,
            symbols,
            vars: name_vars(func, symbols),
            labels: name_blocks(func, symbols.dialect, reserved_labels),
        }
    }

    #[inline]
    pub fn var(&self, var: Var) -> &str {
        match self.vars.get(var) {
            Some(Some(name)) => name,
            _ => self.func.var_name(var),
        }
    }

    /// Appends what [`var`](Self::var) returns.
    #[inline(always)]
    pub(crate) fn push_var(&self, var: Var, out: &mut Vec<u8>) {
        match self.vars.get(var) {
            Some(Some(name)) => out.extend_from_slice(name.as_bytes()),
            _ => self.func.push_spelling(self.func[var].name, out),
        }
    }

    #[inline]
    pub fn block(&self, block: Block) -> &str {
        &self.labels[block]
    }

    /// A label that no block has, made from `base`.
    pub(crate) fn spare_label(&self, base: &'a str) -> Cow<'a, str> {
        let mut scope = Scope {
            taken: self.func.blocks().map(|block| self.block(block).into()).collect(),
            ..Scope::default()
        };
        scope.claim(base.into(), true, |_| false).into_owned().into()
    }
}

fn name_blocks<'a>(func: &'a Function, dialect: Dialect, reserved: &[&'a str]) -> Table<Block, Cow<'a, str>> {
    let mut labels = func.block_table(Cow::Borrowed(""));
    (labels[Block::ENTRY], labels[Block::EXIT]) = ("ENTRY".into(), "EXIT".into());
    let is_settled = |label: Name| dialect.is_tac && label.claim == Claim::Exact;
    let mut unsettled = Vec::new();
    for (position, block) in func.blocks().enumerate() {
        match func.label(block) {
            label if is_settled(label) => labels[block] = func.spelling(label).into(),
            label => unsettled.push((label.claim == Claim::Derived, position, block)),
        }
    }
    if unsettled.is_empty() {
        return labels;
    }
    // Blocks with a label of their own choose first.
    unsettled.sort_unstable();
    let any_preferred = !unsettled[0].0;
    let may_clash = |label: &&str| any_preferred || label.starts_with('B') || label.contains('.');
    let settled = func.blocks().map(|block| func.label(block)).filter(|&label| is_settled(label));
    let taken = settled.map(|label| func.spelling(label)).filter(may_clash).chain(reserved.iter().copied());
    let mut scope = Scope { taken: taken.map(Cow::from).collect(), ..Scope::default() };
    for (_, position, block) in unsettled {
        let label = func.label(block);
        labels[block] = if label.is_none() {
            let name = ["B", itoa::Buffer::new().format(position)].concat();
            if scope.taken.contains(name.as_str()) {
                scope.claim(name.into(), false, |_| false)
            } else {
                name.into()
            }
        } else {
            let (base, plain) = (dialect.legalise(func.spelling(label)), label.claim != Claim::Derived);
            let name = scope.claim(base, plain, |_| false);
            scope.taken.insert(name.clone());
            name
        };
    }
    labels
}

fn name_vars<'a>(func: &'a Function, symbols: &'a SymbolNames<'a>) -> Table<Var, Option<Cow<'a, str>>> {
    let dialect = symbols.dialect;
    let is_settled = |var: Var| dialect.is_tac && func[var].name.claim == Claim::Exact;
    if func.vars().all(is_settled) {
        return Table::new(0, None);
    }
    let mentions = Mentions::of(func);
    let mut unsettled: Vec<Var> = mentions.in_order.iter().copied().filter(|&var| !is_settled(var)).collect();
    if unsettled.is_empty() {
        return Table::new(0, None);
    }
    let wants_own_name = |var: Var| matches!(func[var].name.claim, Claim::Exact | Claim::Preferred);
    unsettled.sort_by_key(|&var| !wants_own_name(var));

    let any_preferred = wants_own_name(unsettled[0]);
    let settled = mentions.in_order.iter().filter(|&&var| is_settled(var)).map(|&var| func.var_name(var));
    let arrays = func.pooled_consts().filter_map(|constant| match constant {
        cfgopt_ir::Const::Array(name) | cfgopt_ir::Const::External(name) => Some(func.text(name)),
        _ => None,
    });
    let taken = settled.filter(|name| any_preferred || name.contains('.')).chain(arrays);
    let mut scope = Scope { taken: taken.map(Cow::from).collect(), ..Scope::default() };
    let is_symbol = |name: &str| dialect.is_tac && symbols.symbols.lookup(name).is_some();
    let mut last_temporary = None;

    let mut names = func.var_table(None);
    for var in unsettled {
        names[var] = Some(if let Storage::Global(symbol) = func[var].storage {
            symbols.of(symbol).into()
        } else if func[var].name.is_none() {
            let number = |var| func.var_name(var).strip_prefix('t')?.parse::<u32>().ok().map(u64::from);
            let last =
                last_temporary.get_or_insert_with(|| func.vars().filter_map(number).max().unwrap_or(0));
            let candidates = std::iter::repeat_with(|| {
                *last += 1;
                ["t", itoa::Buffer::new().format(*last)].concat()
            });
            let is_free = |name: &String| !is_symbol(name) && !scope.taken.contains(name.as_str());
            candidates.into_iter().find(is_free).expect("the candidates never end").into()
        } else {
            let base = dialect.legalise(func.var_name(var));
            let plain =
                wants_own_name(var) && !(dialect.is_tac && mentions.would_mislead(func, symbols, var, &base));
            let name = scope.claim(base, plain, is_symbol);
            if wants_own_name(var) {
                scope.taken.insert(name.clone());
            }
            name
        });
    }
    names
}

/// The variables and symbols that a function's text names.
struct Mentions {
    in_order: Vec<Var>,
    assigned: Table<Var, bool>,
    /// The symbols that are named other than as a callee.
    symbols: FxHashSet<Symbol>,
}

impl Mentions {
    fn of(func: &Function) -> Self {
        let mut seen = func.var_table(false);
        let (mut in_order, mut assigned, mut symbols) =
            (Vec::new(), func.var_table(false), FxHashSet::default());
        let mut mention = |operand: Operand| match operand.var() {
            Some(var) if std::mem::replace(&mut seen[var], true) => {}
            Some(var) => {
                in_order.push(var);
                if let Storage::Global(symbol) = func[var].storage {
                    symbols.insert(symbol);
                }
            }
            None => symbols.extend(func.symbol_of(operand)),
        };
        let mut taken_addresses = Vec::new();
        for &param in func.params() {
            assigned[param] = true;
            mention(param.into());
        }
        for block in func.all_blocks() {
            func.each_block_dest(block, |dest| {
                assigned[dest] = true;
                mention(dest.into());
            });
        }
        for block in func.all_blocks() {
            for stmt in func.stmts(block) {
                match stmt.inst {
                    Inst::Call(call) if call.callee.is_const() => {
                        func.operands(call.args).iter().copied().for_each(&mut mention)
                    }
                    Inst::AddressOf { target: Address::Symbol(symbol), .. } => taken_addresses.push(symbol),
                    Inst::AddressOf { target: Address::Var(cell), .. } | Inst::LoadVar { cell, .. } => {
                        mention(cell.into())
                    }
                    Inst::StoreVar { cell, value } => [cell.into(), value].into_iter().for_each(&mut mention),
                    _ => func.each_operand(&stmt.inst, &mut mention),
                }
            }
            func.each_terminator_operand(block, &mut mention);
            func.succs(block).iter().flat_map(|&edge| func.args(edge)).copied().for_each(&mut mention);
        }
        func.outputs().iter().for_each(|&output| mention(output.into()));
        symbols.extend(taken_addresses);
        Self { in_order, assigned, symbols }
    }

    /// Whether TAC would read `name` as something other than `var`.
    fn would_mislead(&self, func: &Function, symbols: &SymbolNames<'_>, var: Var, name: &str) -> bool {
        let Some(symbol) = symbols.symbols.lookup(name) else {
            return !self.assigned[var] && crate::tac::is_value_keyword(name);
        };
        let shadows = match symbols.symbols[symbol] {
            Declaration::Scalar { .. } | Declaration::Array { .. } => func.params().contains(&var),
            Declaration::Function(_) | Declaration::Extern { .. } => self.assigned[var],
        };
        !shadows || self.symbols.contains(&symbol)
    }
}
