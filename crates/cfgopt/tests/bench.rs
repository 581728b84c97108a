//! `cfgopt bench` and its library. Nothing here depends on how long anything takes.

mod common;

use std::cell::RefCell;

use cfgopt::bench::{Input, Measurement, Report, Settings, Shape, Task};
use cfgopt::ir::Form;
use cfgopt::passes::{Needs, Pass};
use common::{cfgopt, stdout};

const THREE_RUNS: Settings = Settings { warm_up: 2, runs: std::num::NonZero::new(3) };

fn ladder() -> Input {
    Input::generated(Shape::named("ladder").unwrap(), 40)
}

fn saved() -> Report {
    Report::from_json(&std::fs::read_to_string(common::root().join("fixtures/saved/bench-1.saved")).unwrap())
        .unwrap()
}

fn table(report: &Report) -> String {
    let mut out = Vec::new();
    report.write_table(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn each_run_gets_a_fresh_copy() {
    let seen = RefCell::new(Vec::new());
    let task = Task::new("clear", |module| {
        seen.borrow_mut().push(std::mem::take(&mut module.functions).len());
        Some(7)
    });
    let row = task.measure(&ladder(), THREE_RUNS);
    assert_eq!((seen.take(), row.runs, row.iterations), (vec![1; 5], 3, Some(7)));
}

#[test]
fn a_pass_alone_is_timed_in_the_form_that_it_needs() {
    let mut registry = cfgopt::registry();
    registry.add(
        Pass::on_functions("own", "", |func, _, _| assert_eq!(func.form(), Form::Ssa)).needs(Needs::Ssa),
    );
    assert_eq!(Task::passes("own", "own", &registry).unwrap().measure(&ladder(), THREE_RUNS).runs, 3);
}

#[test]
fn growth_is_fitted_within_a_series_and_change_against_a_saved_run() {
    let (old, mut new) = (saved(), Report::default());
    for (row, median_ns) in old.measurements().iter().zip([20_100, 2_010_000]) {
        new.add(Measurement { median_ns, ..row.clone() });
    }
    new.add(Measurement {
        input: "a.tac".to_owned(),
        series: None,
        growth: None,
        ..old.measurements()[0].clone()
    });
    assert_eq!(new.compare_with(&old), 2);
    insta::assert_snapshot!(table(&new), @"
    task      input        instructions     median  spread  ns/instr  runs  iterations  growth   baseline  change
    liveness  ladder:100            200    20.10µs   ±1.5%     100.0     5         104  n^2.00    20.00µs  +0.5% (within noise)
    liveness  ladder:1000          2000     2.01ms   ±0.0%     100.0     5        1004  n^2.00   200.00µs  +905.0%
    liveness  a.tac                 200    20.00µs   ±1.5%     100.0     5         104
    ");
}

#[test]
fn a_saved_run_opens_whole_and_a_later_version_is_named() {
    let mut json = Vec::new();
    saved().write_json(&mut json).unwrap();
    assert_eq!(json, std::fs::read(common::root().join("fixtures/saved/bench-1.saved")).unwrap());
    let later = Report::from_json(r#"{"cfgopt_bench": 9, "measurements": {}}"#).unwrap_err();
    assert!(later.to_string().contains("format version 9"));
}

#[test]
fn every_shape_runs_the_same_after_optimising() {
    for shape in Shape::ALL {
        let argument = if shape.name == "counters" { "1" } else { "30" };
        let text = shape.text(200);
        let before = cfgopt(&["run", "-", argument], &text);
        assert_eq!(before.stderr, "", "{}", shape.name);
        for level in ["-O1", "-O2"] {
            let optimized = stdout(&[level, "--verify", "-"], &text);
            assert_eq!(cfgopt(&["run", "-", argument], optimized), before, "{} {level}", shape.name);
        }
    }
}

/// At the larger size, `exits` and `cases` have variables that are left out of SSA.
#[test]
fn no_shape_grows_faster_than_its_text_or_changes_when_large() {
    // Inlining has a fixed allowance, which removes more of the functions of a small program.
    for shape in Shape::ALL.iter().filter(|shape| !["functions", "call-chain"].contains(&shape.name)) {
        let argument = if shape.name == "counters" { "1" } else { "30" };
        let (small, large) = (shape.text(500), shape.text(5000));
        let before = cfgopt(&["run", "-", argument], &large);
        for pipeline in ["--passes=dce,merge", "--passes=ssa,out-of-ssa", "-O1", "-O2"] {
            let [small, large] = [&small, &large].map(|text| stdout(&[pipeline, "--verify", "-"], text));
            let (few, many) = (small.lines().count(), large.lines().count());
            assert!(many <= 12 * few, "{} {pipeline}: {few} lines, and then {many}", shape.name);
            assert_eq!(cfgopt(&["run", "-", argument], large), before, "{} {pipeline}", shape.name);
        }
    }
}

#[test]
fn no_cell_of_csv_is_a_formula() {
    for name in ["=1+1", "+1", "-O2", "@SUM(A1)", "\t=1", "\r=1", " =1"] {
        let (mut report, mut csv) = (Report::default(), Vec::new());
        let [task, input, series] = [name; 3].map(str::to_owned);
        let row = saved().measurements()[0].clone();
        report.add(Measurement { task, input, series: Some(series), ns_per_instruction: -1.0, ..row });
        report.write_csv(&mut csv).unwrap();
        let csv = String::from_utf8(csv).unwrap().replace('"', "");
        assert!(csv.contains(&format!("\n'{name},'{name},'{name},200,")), "{csv}");
        assert!(csv.contains(",-1.0,"), "numbers stay numbers: {csv}");
    }
}

#[test]
fn the_command_times_everything_on_files_and_shapes() {
    let folder = tempfile::tempdir().unwrap();
    let save = folder.path().join("run.json");
    let args = [
        "bench",
        "all,dce+merge,unroll(max=2,size=9)",
        "fixtures/example.tac",
        "--shape=all:8,80",
        "--runs=1",
    ];
    let csv = stdout(&[&args[..], &["--format=csv", "--save", save.to_str().unwrap()]].concat(), "");
    let report = Report::from_json(&std::fs::read_to_string(&save).unwrap()).unwrap();
    let tasks = cfgopt::registry().iter().count() + 4;
    assert_eq!(
        [report.measurements().len(), csv.lines().count() - 1],
        [tasks * (1 + 2 * Shape::ALL.len()); 2]
    );
    let find = |task, input| {
        report.measurements().iter().find(|row| row.task == task && row.input == input).unwrap()
    };
    // An acyclic graph takes one visit for each block, ENTRY and EXIT included.
    let blocks =
        Input::generated(Shape::named("ladder").unwrap(), 80).module.functions[0].all_blocks().count();
    assert_eq!(find("liveness", "ladder:80").iterations, Some(blocks as u64));
    assert!(find("gvn", "nest:8").growth.is_some() && find("gvn", "fixtures/example.tac").growth.is_none());
    assert!(
        stdout(&["bench", "dce", "--shape=nest:8", "--baseline", save.to_str().unwrap()], "")
            .contains("baseline")
    );
}

#[test]
fn mistakes_are_named() {
    for (args, status, cause) in [
        (&["dominator", "--shape=nest:8"][..], 2, "did you mean `dominators`"),
        (&["mrege", "--shape=nest:8"], 2, "did you mean `merge`"),
        (&["dce", "--shape=nets:8"], 2, "the shapes are chain"),
        (&["dce", "--shape=nest:100,000"], 2, "no commas"),
        (&["dce", "--shape=nest:99999999999"], 2, "from 4 to"),
        (&["dce", "README.md", "--save=README.md"], 2, "would replace the input"),
        (&["dce", "--shape=nest:8", "--baseline=README.md"], 1, "not a saved benchmark run"),
    ] {
        let output = cfgopt(&[&["bench"], args].concat(), "");
        assert!(output.status == status && output.stderr.contains(cause), "{output:?}");
    }
}
