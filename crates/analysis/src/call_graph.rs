//! Who calls whom. An indirect call may reach any function whose address is taken. Linear.

use cfgopt_ir::{
    Address, Call, Const, Function, Inst, Module, Operand, Pos, Symbol, Table, Terminator, map_functions,
};
use indexmap::IndexSet;

use crate::Components;

/// A function that can be called by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee<'a> {
    /// By its index in the module.
    Defined(usize),
    External(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite<'a> {
    pub pos: Pos,
    /// `None` for an indirect call.
    pub callee: Option<Callee<'a>>,
}

/// What one function says about others.
#[derive(Clone, Debug, Default)]
pub struct Mentions<'a> {
    pub calls: Vec<CallSite<'a>>,
    pub addresses: Vec<Callee<'a>>,
}

#[derive(Clone, Debug)]
pub struct CallGraph<'a> {
    /// The index in the module of each function that has a body.
    pub index: Table<Symbol, Option<usize>>,
    /// One for each of the module's functions.
    pub mentions: Vec<Mentions<'a>>,
    /// The functions whose address is in an initialiser.
    pub stored: Vec<Callee<'a>>,
}

impl<'a> CallGraph<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut index = Table::new(module.symbols.count(), None);
        for (place, func) in module.functions.iter().enumerate() {
            if let Some(symbol) = func.symbol() {
                index[symbol] = Some(place);
            }
        }
        let scan = |func| mentions(module, &index, func);
        let mentions = map_functions(&module.functions, scan);
        let items = module.symbols.iter().flat_map(|(.., declared)| declared.items());
        let stored = items.filter_map(|item| callee(module, &index, item.symbol()?)).collect();
        Self { index, mentions, stored }
    }

    /// The functions that an indirect call may reach.
    pub fn address_taken(&self) -> IndexSet<Callee<'a>> {
        self.mentions.iter().flat_map(|mentions| &mentions.addresses).chain(&self.stored).copied().collect()
    }

    /// The functions that each one calls. A last entry stands for all indirect calls, which keeps
    /// the lists linear.
    pub fn callees(&self) -> Vec<Vec<usize>> {
        let indirect = self.mentions.len();
        let callees = |mentions: &Mentions<'_>| {
            mentions
                .calls
                .iter()
                .filter_map(|call| call.callee.map_or(Some(indirect), Callee::index))
                .collect()
        };
        let mut succs: Vec<Vec<usize>> = self.mentions.iter().map(callees).collect();
        succs.push(self.address_taken().into_iter().filter_map(Callee::index).collect());
        succs
    }

    /// Whether each function may call itself, directly or through others.
    pub fn recursive(&self) -> Vec<bool> {
        let (indirect, succs) = (self.mentions.len(), self.callees());
        let succs = |vertex: usize| succs[vertex].iter().copied();
        let components = Components::of(indirect + 1, succs);
        (0..indirect).map(|vertex| components.is_on_cycle(vertex, succs(vertex))).collect()
    }
}

impl<'a> Mentions<'a> {
    /// The functions that are called by name, or have their address taken.
    pub fn all(&self) -> impl Iterator<Item = Callee<'a>> {
        self.calls.iter().filter_map(|call| call.callee).chain(self.addresses.iter().copied())
    }
}

impl Callee<'_> {
    pub fn index(self) -> Option<usize> {
        if let Self::Defined(index) = self { Some(index) } else { None }
    }
}

/// `None` if the symbol is no function.
fn callee<'a>(
    module: &'a Module,
    index: &Table<Symbol, Option<usize>>,
    symbol: Symbol,
) -> Option<Callee<'a>> {
    let external =
        || module.symbols[symbol].signature().map(|_| Callee::External(module.symbols.name(symbol)));
    index[symbol].map(Callee::Defined).or_else(external)
}

fn mentions<'a>(
    module: &'a Module,
    index: &Table<Symbol, Option<usize>>,
    func: &'a Function,
) -> Mentions<'a> {
    let of_symbol = |symbol| callee(module, index, symbol);
    let named = |operand: Operand| match func.const_of(operand)? {
        Const::Symbol(symbol) | Const::Function(symbol) => of_symbol(symbol),
        Const::External(name) => Some(Callee::External(func.text(name))),
        _ => None,
    };
    let Mentions { mut calls, mut addresses } = Mentions::default();
    let mut call = |Call { callee, args, .. }, pos, addresses: &mut Vec<_>| {
        calls.push(CallSite { pos, callee: named(callee) });
        addresses.extend(func.operands(args).iter().filter_map(|&arg| named(arg)));
    };
    for block in func.all_blocks() {
        for stmt in func.stmts(block) {
            match stmt.inst {
                Inst::Call(made) => call(made, stmt.pos, &mut addresses),
                Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                    addresses.extend(of_symbol(symbol))
                }
                inst => func.each_operand(&inst, |operand| addresses.extend(named(operand))),
            }
        }
        match func.terminator(block) {
            Terminator::Invoke(made) => call(made, func.terminator_pos(block), &mut addresses),
            _ => func.each_terminator_operand(block, |operand| addresses.extend(named(operand))),
        }
        addresses
            .extend(func.succs(block).iter().flat_map(|&edge| func.args(edge)).filter_map(|&arg| named(arg)));
    }
    Mentions { calls, addresses }
}
