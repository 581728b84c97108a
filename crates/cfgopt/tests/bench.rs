//! `cfgopt bench` and its library. Nothing here depends on how long anything takes.

mod common;

use std::sync::Mutex;

use cfgopt::bench::{Input, Measurement, Plan, Report, Settings, Shape, Task, Verdict};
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

/// The results of `cfgopt bench`, with one run of each task.
fn measured(args: &[&str], stdin: &str) -> Vec<Measurement> {
    let json = stdout(&[&["bench", "--runs=1", "--warm-up=0", "--format=json"], args].concat(), stdin);
    Report::from_json(&json).unwrap().measurements().to_vec()
}

fn svg(rows: impl IntoIterator<Item = Measurement>) -> String {
    let (mut report, mut out) = (Report::default(), Vec::new());
    report.extend(rows);
    report.write_svg(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn table(report: &Report) -> String {
    let mut out = Vec::new();
    report.write_table(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn each_run_gets_a_fresh_copy() {
    let seen = Mutex::new(Vec::new());
    let task = Task::new("clear", |module| {
        seen.lock().unwrap().push(std::mem::take(&mut module.functions).len());
        Some(7)
    });
    let row = task.measure(&ladder(), THREE_RUNS);
    assert_eq!((seen.lock().unwrap().clone(), row.runs, row.iterations), (vec![1; 5], 3, Some(7)));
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
    for name in ["bench-1", "bench-1-compared", "bench-2"] {
        let text =
            std::fs::read_to_string(common::root().join(format!("fixtures/saved/{name}.saved"))).unwrap();
        let mut json = Vec::new();
        Report::from_json(&text).unwrap().write_json(&mut json).unwrap();
        let [old, new] = [text.as_bytes(), &json].map(|json| {
            serde_json::from_slice::<serde_json::Value>(json).unwrap()["measurements"]
                .as_array()
                .unwrap()
                .clone()
        });
        assert_eq!(old.len(), new.len());
        for (old, new) in old.iter().zip(&new) {
            assert!(
                old.as_object().unwrap().iter().all(|(key, value)| new[key] == *value),
                "{old} became {new}"
            );
            assert_eq!(new["change_percent"].is_null(), old["baseline_ns"].is_null());
        }
    }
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
        let (series, function) = (Some(series), Some(name.to_owned()));
        report.add(Measurement { task, input, series, function, ns_per_instruction: -1.0, ..row });
        report.write_csv(&mut csv).unwrap();
        let csv = String::from_utf8(csv).unwrap().replace('"', "");
        assert!(csv.contains(&format!("\n'{name},'{name},'{name},200,")), "{csv}");
        assert!(csv.ends_with(&format!(",'{name},,,\n")), "{csv}");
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
    let tasks = cfgopt::Registry::default().iter().count() + cfgopt::view::View::ALL.len() + 4;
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

const TWO_FUNCTIONS: &str = "\
func twice(x) {\n y = x + x\n return y\n}\n\
func main(n) {\n top: n = call twice(n)\n if n < 9 goto top\n print n\n return 0\n}\n";

#[test]
fn functions_are_chosen_and_get_rows_of_their_own() {
    let rows = |args: &[&str]| {
        let rows = measured(&[&["liveness,O2", "-"], args].concat(), TWO_FUNCTIONS);
        assert_eq!(rows.iter().filter(|row| row.task == "O2").count() * 2, rows.len());
        let figures = |row: Measurement| Some((row.function, row.instructions, row.iterations?));
        rows.into_iter().filter_map(figures).collect::<Vec<_>>()
    };
    let ([whole], [twice, main]) = (&rows(&[])[..], &rows(&["--per-function"])[..]) else { panic!() };
    assert_eq!((twice, main.0.as_deref()), (&(Some("twice".to_owned()), 2, 3), Some("main")));
    assert_eq!(*whole, (None, twice.1 + main.1, twice.2 + main.2));
    assert_eq!(rows(&["--function=twice"]), std::slice::from_ref(twice));
    assert_eq!(rows(&["--function=main", "--per-function"]), std::slice::from_ref(main));
    assert_eq!(rows(&["--function=main,twice"]), [(Some("twice,main".to_owned()), whole.1, whole.2)]);
    assert_eq!(rows(&["--function=twice", "--shape=nest:8"]), std::slice::from_ref(twice));
    let all = measured(&["all", "-", "--per-function"], TWO_FUNCTIONS);
    assert!(all.iter().all(|row| row.series.as_deref() == Some("<stdin>") && row.growth.is_some()));
}

#[test]
fn rival_algorithms_agree_on_every_shape_and_fixture() {
    let analyses = ["dominators", "postdominators", "liveness", "reaching", "available", "very-busy"];
    let names = analyses.map(|name| format!("{name}(algorithm=all)")).join(",");
    let tasks = cfgopt::bench::tasks(&names, &cfgopt::registry()).unwrap();
    assert_eq!(tasks.len(), 3 * 3 + 3 * 2);
    let fixtures = common::programs(&common::root().join("fixtures")).into_iter().filter_map(|path| {
        let text = std::fs::read_to_string(&path).unwrap();
        let module = cfgopt::Language::detect(&path, &text).read(&text, &Default::default()).ok()?;
        Some(Input::new(&path.to_string_lossy(), module))
    });
    // The large one has more variables than a chunk of a set.
    let shapes = Shape::ALL.into_iter().map(|shape| Input::generated(shape, 300));
    let large = Input::generated(Shape::named("diamonds").unwrap(), 5000);
    let plan = Plan { settings: Settings { warm_up: 0, runs: std::num::NonZero::new(1) }, ..Plan::default() };
    let ssa = cfgopt::passes::Runner::new(&cfgopt::registry().parse("ssa").unwrap(), Default::default());
    for mut input in fixtures.chain(shapes).chain([large]) {
        for _ in ["as read", "with phis"] {
            for task in &tasks {
                assert_eq!(task.measure_by(&plan, &input).unwrap().len(), 1);
            }
            ssa.module(&mut input.module).unwrap();
        }
    }
}

#[test]
fn an_algorithm_is_chosen_by_its_parameter() {
    let names = "liveness( algorithm = round-robin ),liveness(algorithm=worklist),liveness";
    let [round_robin, worklist, usual] = &measured(&[names, "--shape=counters:60"], "")[..] else { panic!() };
    assert_eq!(round_robin.task, "liveness(algorithm=round-robin)");
    assert!(round_robin.iterations > worklist.iterations && worklist.iterations == usual.iterations);
}

#[test]
fn a_regression_is_beyond_both_the_noise_and_the_limit() {
    let row = |median_ns| Measurement { median_ns, spread_ns: 10, ..Measurement::default() };
    for (median_ns, limit, verdict) in [
        (1040, 0.0, Verdict::Noise),
        (1041, 0.0, Verdict::Regression),
        (1100, 10.0, Verdict::Slower),
        (1101, 10.0, Verdict::Regression),
        (960, 0.0, Verdict::Noise),
        (500, 0.0, Verdict::Faster),
    ] {
        let [mut old, mut new] = [(); 2].map(|()| Report::default());
        old.add(row(1000));
        new.extend([row(median_ns), Measurement { function: Some("f".to_owned()), ..row(9000) }]);
        assert_eq!(new.compare_with(&old), 1);
        assert_eq!(new.fail_above(limit).len(), usize::from(verdict == Verdict::Regression));
        let judged: Vec<_> = new.measurements().iter().map(|row| (row.change_percent, row.verdict)).collect();
        let change = (median_ns as f64 - 1000.0) / 10.0;
        assert_eq!(judged, [(Some(change), Some(verdict)), (None, Some(Verdict::New))]);
    }
}

#[test]
fn the_gate_gives_status_1_and_keeps_its_baseline() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.json");
    // No machine is as fast as the first, or as slow as the second.
    for (median_ns, status, verdict) in [(1, 1, "regression"), (1 << 50, 0, "faster")] {
        let (mut old, mut json) = (Report::default(), Vec::new());
        old.add(Measurement { median_ns, ..measured(&["dce", "--shape=nest:8"], "").remove(0) });
        old.write_json(&mut json).unwrap();
        std::fs::write(&path, &json).unwrap();
        let path = path.to_str().unwrap();
        let gate = [
            "bench",
            "dce",
            "--runs=1",
            "--format=json",
            "--fail-above=5",
            "--baseline",
            path,
            "--save",
            path,
        ];
        let output = cfgopt(&[&gate[..], &["--shape=nest:8"]].concat(), "");
        assert_eq!(output.status, status, "{output:?}");
        assert!(output.stdout.contains(&format!(r#""verdict": "{verdict}""#)), "{output:?}");
        assert_eq!(output.stderr.contains("dce on nest:8: +"), status == 1, "{output:?}");
        assert_eq!(std::fs::read(path).unwrap() == json, status == 1);
        let unrelated = cfgopt(&[&gate[..], &["--shape=chain:8"]].concat(), "");
        assert!(unrelated.status == 1 && unrelated.stderr.contains("none of these"), "{unrelated:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn peak_memory_is_that_of_the_task_alone() {
    // The memory that one row frees must not hide what the next needs.
    for row in measured(&["dominators,dominators", "--shape=chain:50000,10000,100"], "") {
        // A block has 12 bytes in the tree, 4 in its order, 32 in the search and up to 24 on its stack.
        let blocks = row.instructions as u64 / 2;
        assert!((48 * blocks..120 * blocks + (1 << 18)).contains(&row.peak_bytes.unwrap()), "{row:?}");
    }
}

#[test]
fn the_chart_has_logarithmic_axes_and_a_line_for_each_task() {
    let row = |task: &str, instructions, median_ns| Measurement {
        task: task.to_owned(),
        instructions,
        median_ns,
        ..Measurement::default()
    };
    let linear = [1000, 10, 100].map(|size| row("linear", size, 10 * size as u64));
    let quadratic = [10, 100, 1000].map(|size| row("quadratic", size, (size * size) as u64));
    let chart = svg(linear.into_iter().chain(quadratic));
    let lines: Vec<_> = chart.split("points=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(lines, ["0.0,320.0 240.0,240.0 480.0,160.0", "0.0,320.0 240.0,160.0 480.0,0.0"]);
    for label in ["10", "1k", "100ns", "1ms", "linear", "quadratic"] {
        assert!(chart.contains(&format!(">{label}</text>")), "{label}");
    }
    let extremes = svg([row("", 0, 0), row("", usize::MAX, u64::MAX)]) + &svg([row("", 10, 10)]) + &svg([]);
    assert!(!extremes.contains("NaN") && !extremes.contains("inf"));
}

#[test]
fn names_in_the_chart_stay_text() {
    let [task, input, series, function] = ["<script>&\u{1}\u{ffff}"; 4].map(str::to_owned);
    let row = Measurement { task, input, function: Some(function), ..Measurement::default() };
    let chart = svg([Measurement { series: Some(series), ..row.clone() }, row]);
    assert_eq!(chart.matches(r"&lt;script&gt;&amp;\u{1}\u{ffff}").count(), chart.matches("script").count());
    assert_eq!(chart.matches("script").count(), 9);
}

#[test]
fn a_shape_is_printed_as_it_is_timed() {
    let text = stdout(&["shape", "tangle:50"], "");
    let rows = measured(&["liveness", "-", "--shape=tangle:50"], &text);
    assert_eq!((rows[0].instructions, rows[0].iterations), (rows[1].instructions, rows[1].iterations));
    for several in ["all:8", "nest:8,80"] {
        assert_eq!(cfgopt(&["shape", several], "").status, 2);
    }
}

#[test]
fn mistakes_are_named() {
    for (args, status, cause) in [
        (&["dominators(algorithm=snca)", "--shape=nest:8"][..], 2, "lengauer-tarjan, semi-nca"),
        (&["reaching(algorithm=from-uses)", "--shape=nest:8"], 2, "is worklist, round-robin or all"),
        (&["loops(algorithm=all)", "--shape=nest:8"], 2, "takes no parameter"),
        (&["dce", "--shape=nest:8", "--function=mian"], 2, "did you mean `main`"),
        (&["dce", "--shape=nest:8", "--fail-above=5"], 2, "--baseline"),
        (&["dce", "--shape=nest:8", "--baseline=x", "--fail-above=NaN"], 2, "from 0 up"),
        (&["dominator", "--shape=nest:8"], 2, "did you mean `dominators`"),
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
