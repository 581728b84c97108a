//! `--explain`. The snapshots in `fixtures/` have what each pass says.

mod common;

use cfgopt::ir::Inst;
use cfgopt::passes::{Pass, Report, RunOptions, Runner, Verdict};
use cfgopt::{Language, Level, Registry, Target};
use common::cfgopt;

fn explained(registry: &Registry, passes: &str, mut module: cfgopt::Module, target: Target) -> Report {
    let options = RunOptions { explain: true, report: true, target, ..RunOptions::default() };
    let runner = Runner::new(&registry.parse(passes).unwrap(), options);
    runner.module(&mut module).unwrap();
    runner.into_report()
}

fn tac(source: &str) -> cfgopt::Module {
    Language::Tac.read(source, &Default::default()).unwrap()
}

/// The differential test asks the same of random programs.
#[test]
fn no_pass_changes_a_fixture_without_saying_why() {
    let (registry, mut changes) = (Registry::default(), 0);
    for pass in registry.iter() {
        let folder = common::root().join("fixtures").join(pass.name);
        for path in if folder.is_dir() { common::programs(&folder) } else { Vec::new() } {
            let is_bril = path.extension().unwrap() == "bril";
            let language = if is_bril { Language::Bril } else { Language::Tac };
            let source = std::fs::read_to_string(&path).unwrap();
            let Ok(module) = language.read(&source, &Default::default()) else { continue };
            for (passes, target) in [(pass.name, language.target()), (Level::O2.passes(), Target::Native)] {
                for each in explained(&registry, passes, module.clone(), target).explanations {
                    assert!(each.verdict != Verdict::Unexplained, "{path:?}: {each}");
                    changes += usize::from(each.verdict == Verdict::Changed);
                }
            }
        }
    }
    assert!(changes > 500, "only {changes} changes were seen");
}

#[test]
fn a_pass_of_your_own_explains_or_is_named_for_its_silence() {
    let mute = |name, speaks: bool| {
        Pass::on_functions(name, "", move |func, _, context| {
            let block = func.first_block();
            let id = func.inst_ids(block).next().unwrap();
            if speaks {
                context
                    .changed(func, id, "muted", |say| format!("removed {}: hush", say.code(func[id].inst)));
            }
            func.retain(block, |_, stmt| !matches!(stmt.inst, Inst::Print { .. }));
        })
    };
    let (mut registry, module) = (Registry::default(), tac("func f(n) {\n print n\n return n\n}"));
    registry.add(mute("mute", true));
    registry.add(mute("silent", false));
    let report = explained(&registry, "mute", module.clone(), Target::Tac);
    assert_eq!(report.reasons(), "in `f`:\nline 2: removed `print n`: hush [mute]\n");
    assert_eq!(report.changes(), "mute  muted: 1\n");
    assert_eq!(
        explained(&registry, "silent", module, Target::Tac).reasons(),
        "in `f`:\nline 1: changed the code, and gave no reason [silent]\n"
    );
}

#[test]
fn reasons_are_not_worded_for_figures_alone() {
    let mut registry = Registry::default();
    registry.add(Pass::on_functions("lazy", "", |func, _, context| {
        context.declined(func, func.pos, "looked at", |_| panic!("nobody asked why"));
    }));
    let runner =
        Runner::new(&registry.parse("lazy").unwrap(), RunOptions { report: true, ..Default::default() });
    runner.module(&mut tac("print 1")).unwrap();
    assert_eq!(runner.into_report().changes(), "lazy  no change (looked at: 1)\n");
}

#[test]
fn neither_threads_nor_steps_change_the_order_or_the_result() {
    let function = |n: usize| {
        format!(
            "func f{n}(a) {{\n i = 0\nL: t = a * {n}\n u = i + 1\n print t\n i = i + 1\n if i < a goto L\n}}\n"
        )
    };
    let source: String = (0..400).map(function).collect();
    let alone = cfgopt(&["-O2", "--explain", "--jobs=1", "-"], &source);
    assert_eq!(
        alone.stderr.matches("`u` is never read").count() + alone.stderr.matches("removed `i =").count(),
        400
    );
    assert_eq!(cfgopt(&["-O2", "--explain", "--jobs=4", "-"], &source), alone);
    assert_eq!(cfgopt(&["-O2", "-"], &source).stdout, alone.stdout);
    let stepwise = cfgopt(&["-O2", "--explain", "--diff", "--function=f7", "-"], &source).stderr;
    let one = cfgopt(&["-O2", "--explain", "--function=f7", "-"], &source).stderr;
    assert!(
        one.starts_with("in `f7`:\n") && alone.stderr.contains(&one) && stepwise.ends_with(&one),
        "{one}"
    );
}

#[test]
fn places_are_the_authors_and_temporaries_are_spelt_out() {
    let source = "func f(a, b) {\n#line 40 \"prog.c\"\n x = (a + b) * 2\n#line 41\n print b + a\n}";
    assert_eq!(
        cfgopt(&["--passes=gvn,dce", "--explain", "-"], source).stderr,
        "in `f`:\n\
         prog.c:41: removed `b + a`: prog.c:40 has computed that [gvn]\n\
         prog.c:40: removed `x = (a + b) * 2`: `x` is never read [dce]\n"
    );
}
