//! Code whose meaning the text leaves open is kept, and refused only by the jobs that have to know.

use cfgopt::{Language, Level, Target};

use crate::check_refused;
use crate::common::{cfgopt, stdout};

/// The source, the line and words of its question, and lines that no pass may lose.
const CASES: [(&str, u32, &str, &[&str]); 11] = [
    (
        "area: ¶ t0 = w * h ¶ t1 = w + h ¶ return t0 ¶ main: ¶ param 3 ¶ param 4 ¶ t2 = call area, 2 ¶ \
         print t2",
        8,
        "which names take the arguments of `area`",
        &["w * h", "call area(3, 4)"],
    ),
    (
        "count: ¶ if n == 0 goto L1 ¶ t1 = n - 1 ¶ param t1 ¶ t2 = call count, 1 ¶ return t2 ¶ \
         L1: return 0 ¶ \
         main: ¶ n = 5 ¶ param n ¶ call count, 1 ¶ return",
        5,
        "which names take the arguments of `count`",
        &["n = 5", "call count(t1)"],
    ),
    (
        "func f: ¶ a[0] = 1 ¶ b[0] = 2 ¶ t1 = a[0] ¶ return t1 ¶ func main: ¶ param v ¶ param v ¶ \
         v[0] = 0 ¶ call f, 2",
        10,
        "which names take the arguments of `f`",
        &["t1 = a[0]"],
    ),
    (
        "sub: ¶ BeginFunc ¶ PopParam a ¶ PopParam b ¶ return a - b ¶ EndFunc ¶ main: ¶ PushParam 5 ¶ \
         PushParam 1 ¶ \
         x = Call sub ¶ print x",
        3,
        "which argument of `sub` comes first",
        &["func sub(a, b)", "call sub(5, 1)"],
    ),
    (
        "func f: ¶ x = 2 ¶ func g: ¶ call f ¶ func main: ¶ x = 1 ¶ call g ¶ print x",
        7,
        "whether `x` is global or local",
        &["x = 2", "x = 1", "print x"],
    ),
    (
        "func f: ¶ a[0] = 2 ¶ func main: ¶ a[0] = 1 ¶ call f ¶ t1 = a[0] ¶ print t1",
        4,
        "whether `a` is global or local",
        &["[0] = 2", "[0] = 1", "print t1"],
    ),
    ("func f(a): ¶ _ret = a + 1 ¶ return", 2, "whether `_ret` carries the result", &["a + 1"]),
    (
        "count = 10 ¶ t0 = count + 1 ¶ return count ¶ get_count: ¶ return count",
        4,
        "whether `get_count` is a function or dead code",
        &["count = 10", "get_count"],
    ),
    (
        "main: ¶ call f ¶ f: ¶ print 1 ¶ return",
        3,
        "whether the code before `f` runs on into it",
        &["print 1"],
    ),
    (
        "func f(a): ¶ return a ¶ x = f(1) ¶ print x",
        3,
        "the return of `f` is dead or outside it",
        &["call f(1)"],
    ),
    ("a[1, 2] = 7 ¶ print a[2, 1]", 1, "how long the rows of `a` are", &["[2] = 7"]),
];

#[test]
fn every_pass_keeps_it_or_refuses() {
    let registry = cfgopt::passes::Registry::default();
    for (source, _, question, kept) in CASES {
        let source = source.replace(" ¶ ", "\n");
        let alone = registry.iter().filter(|pass| !pass.name.starts_with("lower-"));
        for pipeline in alone.map(|pass| pass.name).chain([Level::O1.passes()]) {
            let pipeline = registry.parse(pipeline).unwrap();
            let mut options = cfgopt::Options::default();
            options.run.verify = true;
            let optimize = |text: &str, pipeline| {
                cfgopt::optimize_text(text, Language::Tac, Language::Tac, pipeline, &options)
            };
            let printed = match optimize(&source, &pipeline) {
                Ok(optimized) => optimized.text(),
                Err(error) => {
                    assert!(error.to_string().contains(question), "{source}\n{error}");
                    continue;
                }
            };
            assert!(printed.contains(&question.replace('`', "")), "{printed}");
            assert!(kept.iter().all(|line| printed.contains(line)), "{printed}");
            let nothing = registry.level(Level::O0);
            assert_eq!(optimize(&printed, &nothing).unwrap().text(), printed);
        }
    }
}

#[test]
fn the_jobs_that_have_to_know_refuse_it() {
    for (source, line, question, _) in CASES {
        let source = source.replace(" ¶ ", "\n");
        let printed = stdout(&["-"], &source);
        stdout(&["analyze", "cfg,liveness,callgraph", "-"], &source);
        stdout(&["--emit", "dot", "-"], &source);
        let jobs: [&[&str]; 6] = [
            &["run"],
            &["build", "-o", "/dev/null"],
            &["-O2"],
            &["--passes=purity"],
            &["--emit=bril"],
            &["--emit=llvm"],
        ];
        for job in jobs {
            let [first, again] = [&source, &printed].map(|text| cfgopt(&[job, &["-"]].concat(), text));
            assert!(
                first.status == 1 && first.stderr.contains(&format!("<stdin>:{line}:")),
                "{job:?}: {first:?}"
            );
            assert!(first.stderr.contains(question) && again.stderr.contains(question), "{job:?}: {again:?}");
        }
    }
}

#[test]
fn the_library_skips_the_passes_that_have_to_know() {
    for (source, _, _, kept) in CASES {
        let mut module = Language::Tac.read(&source.replace(" ¶ ", "\n"), &Default::default()).unwrap();
        cfgopt::optimize(&mut module, Level::O2, Target::Tac);
        let printed = cfgopt::formats::tac::write(&module);
        assert!(kept.iter().all(|line| printed.contains(line)), "{printed}");
        let run = cfgopt::interp::run(&module, &Default::default(), &mut &b""[..], &mut Vec::new());
        assert!(run.is_err_and(|error| error.to_string().contains("unsettled")));
    }
}

#[test]
fn dead_code_goes_all_the_same() {
    assert!(!stdout(&["--passes=dce", "-"], CASES[0].0.replace(" ¶ ", "\n")).contains("w + h"));
}

#[test]
fn what_no_form_keeps_right_is_refused() {
    check_refused(&[
        ("func f: ¶ return x / 2 ¶ func main: ¶ param 1.5 ¶ call f, 1", 5, "passes a float"),
        (
            "func f: ¶ return x ¶ func main: ¶ param 1 ¶ call f, 1 ¶ call f, 0",
            6,
            "another number of arguments",
        ),
        ("func f: ¶ return x / 2 ¶ func main: ¶ x = 1.5 ¶ call f", 2, "global or local"),
        ("func f: ¶ print x ¶ func g() { ¶ x = 2 ¶ } ¶ func main: ¶ x = 1 ¶ call f", 3, "a `x` of its own"),
        ("func f() { ¶ } ¶ call f(1)", 3, "declares no parameters"),
    ]);
}
