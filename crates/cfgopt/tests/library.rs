//! What only a user of the library can do.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cfgopt::analysis::Dominators;
use cfgopt::ir::{Block, Call, Inst, Module, Pinned, Pos, Terminator};
use cfgopt::passes::{Needs, Pass, RunOptions, Runner};
use cfgopt::{Language, registry};

fn read(source: &str) -> Module {
    Language::Tac.read(source, &Default::default()).unwrap()
}

#[test]
fn an_analysis_is_kept_until_an_edit_outdates_it() {
    let func = &mut read("x = 1\nif x goto end\nprint x\nend:").functions[0];
    let (first, before) = (func.blocks().next().unwrap(), func.analysis::<Dominators>());
    func.truncate(first, 0);
    assert!(std::sync::Arc::ptr_eq(&before, &func.analysis()), "statements do not affect dominators");
    let middle = func.split_edge(func.succs(first)[0]).unwrap();
    assert_eq!(func.analysis::<Dominators>().idom(middle), Some(first));
}

#[test]
fn a_preserved_edge_is_not_moved_or_merged() {
    let mut module = read("x = read\ngoto next\nnext: print x");
    let func = &mut module.functions[0];
    let edge = func.succs(func.blocks().next().unwrap())[0];
    func.preserve(edge);
    assert_eq!(func.split_edge(edge), Err(Pinned::Preserved));
    assert_eq!(func.redirect(edge, Block::EXIT, &[]), Err(Pinned::Preserved));
    Runner::new(&registry().parse("merge").unwrap(), RunOptions::default()).module(&mut module).unwrap();
    assert_eq!(module.functions[0].blocks().count(), 2);
}

const SQUARE: &str =
    "func square(n) {\nr = n * n\nreturn r\n}\nfunc main(a) {\nunused = call square(a)\nprint a\n}";

/// `SQUARE` after a verified pipeline that may name `own`, as text.
fn with_own_pass(own: Pass, passes: &str) -> Result<String, String> {
    let (mut registry, mut module) = (registry(), read(SQUARE));
    registry.add(own);
    let options = RunOptions { verify: true, ..RunOptions::default() };
    let outcome = Runner::new(&registry.parse(passes).unwrap(), options).module(&mut module);
    outcome.map(|()| cfgopt::formats::tac::write(&module)).map_err(|error| error.to_string())
}

#[test]
fn a_function_that_gains_an_effect_is_no_longer_pure() {
    let trace = Pass::on_functions("trace", "", |func, _, _| {
        let (block, dest) = (func.first_block(), func.new_temp(cfgopt::ir::Type::INT));
        func.push(block, Inst::Read { dest }, Pos::NONE);
    });
    assert!(!with_own_pass(trace.clone(), "purity,dce").unwrap().contains("call square"));
    assert!(with_own_pass(trace.clone(), "purity,trace,dce").unwrap().contains("call square"));
    assert!(with_own_pass(trace, "purity,repeat(trace,dce)").unwrap().contains("call square"));
}

#[test]
fn the_verifier_checks_calls_against_signatures() {
    let drop_arguments = Pass::on_functions("drop-arguments", "", |func, _, _| {
        let block = func.first_block();
        for id in func.inst_ids(block) {
            if let Inst::Call(call) = func[id].inst {
                let args = func.new_operands(&[]);
                func.replace(id, Inst::Call(Call { args, ..call }));
            }
        }
    });
    let error = with_own_pass(drop_arguments, "drop-arguments").unwrap_err();
    assert!(error.ends_with("line 6: the call does not fit the signature of `square`"), "{error}");
}

#[test]
fn the_verifier_checks_parameters_against_signatures() {
    let mut module = read(SQUARE);
    let symbols = read(&SQUARE.replace("(n)", "(n, m)").replace("square(a)", "square(a, a)")).symbols;
    assert_eq!(cfgopt::ir::verify(&module.functions[0], &module.symbols), Ok(()));
    module.symbols = symbols;
    let violation = cfgopt::ir::verify(&module.functions[0], &module.symbols).unwrap_err();
    assert_eq!(violation.problem, "the parameters do not match the signature");
}

#[test]
fn the_verifier_names_the_pass_function_block_and_line() {
    let mut registry = registry();
    registry.add(Pass::on_functions("drop-edge", "", |func, _, _| {
        let block = func.blocks().last().unwrap();
        func.terminate(block, Terminator::Jump, func.terminator_pos(block), &[]);
    }));
    let reverse = Pass::on_functions("reverse", "", |func, _, _| {
        let block = func.blocks().last().unwrap();
        func.set_stmts(block, &func.stmts(block).iter().rev().copied().collect::<Vec<_>>());
    });
    registry.add(reverse.needs(Needs::Ssa));
    let failure = |passes| {
        let runner = Runner::new(
            &registry.parse(passes).unwrap(),
            RunOptions { verify: true, ..RunOptions::default() },
        );
        runner
            .module(&mut read("func f(a) {\nbody:\n    b = a + 1\n    print b\n    return b\n}"))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        failure("dce,drop-edge"),
        "invalid IR after `drop-edge`: function `f`, block `body`, line 5: the terminator does not match the outgoing edges"
    );
    assert_eq!(
        failure("reverse"),
        "invalid IR after `reverse`: function `f`, block `body`, line 4: `b` is used where its definition does not dominate"
    );
}

#[test]
fn a_users_pass_runs_as_often_as_it_is_named() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    let mut registry = registry();
    registry.add(Pass::on_functions("watch", "Only looks", |_, _, _| _ = RUNS.fetch_add(1, Relaxed)));
    let runner = Runner::new(&registry.parse("watch,dce,watch,dce,watch").unwrap(), RunOptions::default());
    runner.module(&mut read("print 1")).unwrap();
    assert_eq!(RUNS.load(Relaxed), 3);
}
