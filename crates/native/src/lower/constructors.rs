//! What runs before `main`, as one function.

use cfgopt_ir::{Addressing, BinaryOp, Call, Const, Declaration, Inst, Item, Literal, Module, Symbol};

use super::exceptions::Exceptions;
use super::runtime::Runtime;
use super::start::define;

/// A cell of a global array that starts with the address of a cell, which no relocation can give.
struct Link {
    array: Symbol,
    index: i64,
    target: Symbol,
    offset: i64,
}

/// Replaces the constructors by one that sets such cells and then calls each, if there is anything to do.
pub(super) fn combine(module: &mut Module, runtime: &Runtime, exceptions: &Exceptions) {
    let (links, constructors) = (take_links(module), std::mem::take(&mut module.symbols.constructors));
    if links.is_empty() && constructors.is_empty() {
        return;
    }
    let combined = define(module, "rt.construct", &[], None, |at, _| {
        for Link { array, index, target, offset } in links {
            let [base, target] = [array, target].map(|array| at.func.constant(Const::Symbol(array)));
            let (index, value) = (at.func.int(index), at.compute_with(BinaryOp::Add, target, offset));
            at.push(Inst::Store { addressing: Addressing::Index, base, index, value });
        }
        for constructor in constructors {
            let (callee, args) = (at.func.constant(Const::Symbol(constructor)), Default::default());
            at.push(Inst::Call(Call { dest: None.into(), callee, args }));
            exceptions.report_uncaught(at, runtime);
        }
    });
    module.symbols.constructors.push(combined);
}

/// Leaves 0 in those cells.
fn take_links(module: &mut Module) -> Vec<Link> {
    let is_array = |symbol: Symbol| matches!(module.symbols[symbol], Declaration::Array { .. });
    let mut links = Vec::new();
    for (array, _, declared) in module.symbols.iter().filter(|&(symbol, ..)| is_array(symbol)) {
        for (index, item) in (0..).zip(declared.items()) {
            if let &Item::Address { symbol: target, offset } = item
                && is_array(target)
            {
                links.push(Link { array, index, target, offset });
            }
        }
    }
    for link in &links {
        if let Declaration::Array { initial, .. } = &mut module.symbols[link.array] {
            initial[link.index as usize] = Item::Value(Literal::Int(0));
        }
    }
    links
}
