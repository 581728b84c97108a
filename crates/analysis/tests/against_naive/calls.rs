//! The call graph.

use cfgopt_analysis::CallGraph;
use cfgopt_ir::{Call, Const, Declaration, Function, Inst, Module, Pos, Type};

use crate::closure;

#[test]
fn a_function_is_recursive_if_a_chain_of_calls_returns_to_it() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let mut module = Module::default();
        let declare = |n: usize| {
            module
                .symbols
                .declare(&format!("f{n}"), Declaration::Function(cfgopt_ir::Signature::new(Vec::new(), None)))
                .unwrap()
        };
        let symbols: Vec<_> = (0..6).map(declare).collect();
        let (mut callees, mut taken) = (vec![Vec::new(); 6], Vec::new());
        for (caller, &symbol) in symbols.iter().enumerate() {
            let mut func = Function::new("f", symbol);
            let (block, pointer) = (func.first_block(), func.new_temp(Type::INT));
            for _ in 0..rng.usize(..3) {
                let other = rng.usize(..6);
                let (named, kind) = (func.constant(Const::Symbol(symbols[other])), rng.u8(..4));
                let call = |callee| Inst::Call(Call { dest: None.into(), callee, args: Default::default() });
                let inst = [
                    Inst::Copy { dest: pointer, src: named },
                    call(pointer.into()),
                    call(named),
                    call(named),
                ][usize::from(kind)];
                func.push(block, inst, Pos::NONE);
                if kind == 0 { taken.push(other) } else { callees[caller].push((kind > 1).then_some(other)) }
            }
            module.functions.push(func);
        }
        let next = |caller: usize| {
            callees[caller]
                .iter()
                .flat_map(|callee| callee.map_or(taken.clone(), |one| vec![one]))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            CallGraph::of(&module).recursive(),
            Vec::from_iter((0..6).map(|each| closure(next(each), next).contains(&each)))
        );
    }
}
