//! Runs random programs through random pipelines, and holds every stage to a naive evaluator.
//!
//! `CFGOPT_CASES=1000000` makes it long, `CFGOPT_SEED` says where it starts, and
//! `CFGOPT_FAILURES=20` goes on until that many cases have failed.

mod case;
mod check;
mod exhaustive;
mod generate;
mod naive;
mod native;
mod outcome;
mod shrink;
mod template;

use std::ops::Range;

use case::Case;
use cfgopt::ir::{BinaryOp, Inst};
use cfgopt::passes::{Pass, Registry, RunOptions};
use cfgopt::{Culprit, Language};
use check::{Failure, Problem};
use native::BackEnd;
use outcome::{End, Fault};
use rayon::prelude::*;

/// Seeds are tried this many at a time, so that all threads work near the first failure.
const BATCH: u64 = 256;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn case_count() -> u64 {
    setting("CFGOPT_CASES", 10_000)
}

struct Finding {
    seed: u64,
    shrunk: Case,
    failure: Failure,
}

fn first_finding(
    seeds: Range<u64>,
    registry: &Registry,
    case: impl Fn(u64) -> Case + Sync,
) -> Option<Finding> {
    let (seed, first) = seeds.clone().step_by(BATCH as usize).find_map(|start| {
        let batch = (start..seeds.end.min(start + BATCH)).into_par_iter();
        batch.find_map_first(|seed| Some((seed, check::failure(&case(seed), registry)?)))
    })?;
    let shrunk = shrink::shrink(case(seed), |smaller| {
        check::failure(smaller, registry).is_some_and(|failure| failure.is_like(&first))
    });
    let failure = check::failure(&shrunk, registry).expect("a case fails every time");
    Some(Finding { seed, shrunk, failure })
}

/// Fails, and saves the shrunk programs under `name`, unless `count` cases pass.
fn check_cases(name: &str, count: u64, case: impl Fn(u64, &Registry) -> Case + Sync) {
    let (registry, first) = (Registry::default(), setting("CFGOPT_SEED", 0));
    let (mut seeds, mut failures) = (first..first + count, 0);
    while failures < setting("CFGOPT_FAILURES", 1)
        && let Some(finding) = first_finding(seeds.clone(), &registry, |seed| case(seed, &registry))
    {
        let Finding { seed, shrunk, failure: Failure { problem, detail } } = finding;
        let path = format!("{}/{name}-{seed}.tac", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, shrunk.to_file()).unwrap();
        println!("{problem:?} at seed {seed}, saved in {path}:\n{}{detail}\n", shrunk.to_file());
        (seeds.start, failures) = (seed + 1, failures + 1);
    }
    assert_eq!(failures, 0, "cases failed");
}

#[test]
fn every_pipeline_keeps_the_behaviour_of_every_program() {
    check_cases("random", case_count(), Case::random);
}

#[test]
fn every_graph_of_up_to_four_blocks_keeps_its_behaviour() {
    let graphs = generate::all_graphs(4);
    let count = graphs.len() as u64;
    check_cases("graph", count.max(case_count() / 10), |seed, registry| {
        Case::on_graph(&graphs[(seed % count) as usize], seed, registry)
    });
}

#[test]
fn cranelift_keeps_the_behaviour_of_every_program() {
    check_cases("cranelift", case_count() / 80, |seed, registry| {
        Case::compiled(seed, registry, BackEnd::Cranelift)
    });
}

#[test]
#[ignore = "needs clang 15 or later, as `clang` or named in CLANG"]
fn llvm_ir_keeps_the_behaviour_of_every_program() {
    check_cases("llvm", case_count() / 160, |seed, registry| Case::compiled(seed, registry, BackEnd::Llvm));
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn cranelift_for_aarch64_keeps_the_behaviour_of_every_program() {
    check_cases("aarch64", case_count() / 80, |seed, registry| {
        Case::compiled(seed, registry, BackEnd::Emulated)
    });
}

#[test]
#[ignore = "needs Node 20 or later"]
fn webassembly_validates_and_keeps_the_behaviour_of_every_program() {
    check_cases("wasm", case_count() / 40, |seed, registry| Case::compiled(seed, registry, BackEnd::Wasm));
}

/// A twin that cannot be read or has no meaning would prove nothing, and nothing else would say so.
#[test]
fn few_twins_are_refused_or_depend_on_what_is_unspecified() {
    let (registry, mut unspecified, mut refused) = (Registry::default(), Vec::new(), Vec::new());
    for seed in 0..2000 {
        let case = Case::random(seed, &registry);
        let twin = case.template.twin();
        match check::Subject::new(&case, &twin) {
            Ok(subject) if subject.outcome.end == End::Unspecified => unspecified.push(seed),
            Ok(_) => {}
            Err(error) => {
                let path = format!("{}/twin-{seed}.tac", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, twin).unwrap();
                refused.push(format!("{path}: {error}"));
            }
        }
    }
    // A fragment may leave it open whether `&d` is an array.
    assert!(refused.len() < 5, "{}", refused.join("\n"));
    assert!(unspecified.len() < 20, "{unspecified:?}");
}

#[test]
fn the_graphs_are_all_there() {
    // One block exits, loops, or loops both ways. With two, the first names the second in one of
    // four ways, and the second has any of 1 + 2 + 4 lists of successors.
    assert_eq!([1, 2].map(|blocks| generate::all_graphs(blocks).len()), [3, 3 + 4 * 7]);
}

#[test]
fn most_programs_are_read_and_end_and_some_end_in_each_other_way() {
    let registry = Registry::default();
    let subjects = (0..2000).filter_map(|seed| check::read(&Case::random(seed, &registry)).ok().flatten());
    let ends: Vec<End> = subjects.map(|subject| subject.outcome.end).collect();
    assert!(ends.len() > 1850, "only {} can be read", ends.len());
    let regular = ends.iter().filter(|end| matches!(end, End::Exited(_) | End::Fragment(_))).count();
    assert!(regular > 1100, "only {regular} run to their end");
    let faults = [
        Fault::ZeroDivisor,
        Fault::UncaughtThrow,
        Fault::BadInput,
        Fault::FailedAlloc,
        Fault::BadAddress,
        Fault::Unreachable,
    ];
    for end in faults.map(End::Faulted).into_iter().chain([End::Endless]) {
        assert!(ends.contains(&end), "none ends with {end:?}");
    }
}

#[test]
fn a_broken_pass_is_caught_shrunk_and_named() {
    let mut registry = Registry::default();
    registry.add(Pass::on_functions(
        "halve-by-shifting",
        "Wrong for negative numbers",
        |func, _, context| {
            for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
                if let Inst::Binary { op: BinaryOp::Div, dest, lhs, rhs } = func[id].inst
                    && func.word_of(rhs) == Some(2)
                {
                    context.changed(func, id, None, |_| "a shift halves too".to_owned());
                    let rhs = func.int(1);
                    func.replace(id, Inst::Binary { op: BinaryOp::Shr, dest, lhs, rhs });
                }
            }
        },
    ));
    let case = |seed| Case {
        rounds: vec![["dce", "halve-by-shifting", "merge"].map(str::to_owned).into()],
        language: Language::Tac,
        is_joined: false,
        ..Case::random(seed, &registry)
    };
    let Finding { shrunk, failure, .. } =
        first_finding(0..100_000, &registry, case).expect("it went unnoticed");
    assert_eq!(failure.problem, Problem::PassesChangeBehaviour, "{}", failure.detail);
    assert_eq!(shrunk.rounds, [["halve-by-shifting"]]);
    assert!(shrunk.template.lines.len() <= 12, "{}", shrunk.to_file());

    let check::Subject { module, stimulus, .. } = check::read(&shrunk).ok().flatten().unwrap();
    let (pipeline, options) = (registry.parse("merge,halve-by-shifting").unwrap(), check::options(&stimulus));
    let compared =
        cfgopt::compare(&module, &pipeline, &RunOptions::default(), &options, stimulus.input.as_bytes());
    assert!(matches!(compared.unwrap().culprit, Some(Culprit { pass: "halve-by-shifting", .. })));
}

#[test]
fn compare_notices_what_changes_only_once_it_is_printed() {
    // A label's address follows from its block's number, which no pass changes but reading does.
    let source = "print 1\ngoto K\nK: j = &&L\nprint j\nL: print 2";
    let module = Language::Tac.read(source, &Default::default()).unwrap();
    let compare = |passes| {
        let pipeline = Registry::default().parse(passes).unwrap();
        cfgopt::compare(&module, &pipeline, &RunOptions::default(), &Default::default(), b"").unwrap()
    };
    assert_eq!(compare("").misprint, None);
    assert!(compare("merge").misprint.is_some() && compare("merge").culprit.is_none());
}
