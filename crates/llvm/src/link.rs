//! Puts the bodies and the data together, and declares what their translation turned out to need.

use cfgopt_ir::{Block, Operand, Terminator, Unassigned};
use cfgopt_ir::{
    Call, Const, Declaration, Function, Inst, Linkage, Module, Pos, Raw, Signature, Symbol, Symbols,
};

use crate::body::{Body, Startup};

const STARTUP: &str = "module.startup";

pub(crate) fn module(symbols: Symbols, bodies: Vec<Body>, startup: Startup) -> Module {
    let mut module = Module { symbols, ..Module::default() };
    module.conventions.promises.calls_c_exactly = true;
    for contents in startup.data {
        if let Declaration::Data(data) = &mut module.symbols[contents.symbol] {
            data.items = contents.items;
            data.is_const &= !contents.is_completed_at_startup;
        }
    }
    for body in bodies {
        add(&mut module, body);
    }
    for (name, target) in startup.exported_aliases {
        add_forwarder(&mut module, &name, target);
    }
    if let Some(mut body) = startup.code {
        let mut name = STARTUP.to_owned();
        while module.symbols.lookup(&name).is_some() {
            name.push('_');
        }
        let declaration = Declaration::Function(Signature::new(Vec::new(), None));
        let symbol = module.symbols.declare(&name, declaration).expect("the name is free");
        module.symbols.set_linkage(symbol, Linkage::Private);
        module.symbols.constructors.push(symbol);
        Raw(&mut body.func).relink(&name, symbol, |other| other);
        Raw(&mut body.func).set_unassigned(Unassigned::Zero);
        add(&mut module, body);
    }
    module.symbols.constructors.extend(startup.constructors);
    module
}

/// Bodies cannot declare the library's functions that they call, so until now those were only names.
fn add(module: &mut Module, Body { mut func, library_calls, .. }: Body) {
    for (name, signature) in library_calls {
        let param_names = (1..=signature.params.len()).map(|index| format!("a{index}").into()).collect();
        let declaration = Declaration::Extern { signature: signature.clone(), param_names };
        let (Ok(symbol) | Err(symbol)) = module.symbols.declare(&name, declaration);
        let fits = module.symbols[symbol].signature() == Some(&signature);
        let declared =
            func.constant(if fits { Const::Symbol(symbol) } else { module.symbols.address(symbol) });
        let text = func.intern(&name);
        let undeclared = func.constant(Const::External(text));
        func.map_all_operands(|operand| if operand == undeclared { declared } else { operand });
    }
    module.functions.push(func);
}

/// A symbol has one name, so other object files get a function that calls the target.
fn add_forwarder(module: &mut Module, name: &str, target: Symbol) {
    let Some(signature) = module.symbols[target].signature().filter(|own| !own.is_variadic).cloned() else {
        return;
    };
    let Ok(symbol) = module.symbols.declare(name, Declaration::Function(signature.clone())) else { return };
    module.symbols.set_linkage(symbol, Linkage::Export);
    let mut func = Function::new(name, symbol);
    let params: Vec<_> = signature.params.iter().map(|&ty| func.new_temp(ty)).collect();
    let args = func.new_operands(&params.iter().copied().map(Operand::from).collect::<Vec<_>>());
    Raw(&mut func).set_params(params);
    let (block, callee) = (func.first_block(), func.constant(Const::Symbol(target)));
    let result = signature.result.map(|ty| func.new_temp(ty));
    func.push(block, Inst::Call(Call { dest: result.into(), callee, args }), Pos::NONE);
    func.terminate(block, Terminator::Return(result.map(Operand::from)), Pos::NONE, &[Block::EXIT]);
    module.functions.push(func);
}
