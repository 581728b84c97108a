//! Runs random programs through random pipelines, and compares what they do before and after.
//!
//! `CFGOPT_CASES=1000000` makes it long, and `CFGOPT_SEED` says where it starts.

mod generate;
mod native;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cfgopt::formats::bril::Positions;
use cfgopt::interp::{self, Ending};
use cfgopt::ir::{BinaryOp, Inst};
use cfgopt::passes::{Level, Pass, Registry, RunOptions, Runner};
use cfgopt::{Behaviour, Language};
use fastrand::Rng;
use generate::Dialect;
use rayon::prelude::*;

const INPUT: &[u8] = b"3 -7 0 9223372036854775807 2 1 5 -1 4 8 6 0 2 2 1 9 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3";
const MAX_STEPS: u64 = 200_000;

#[derive(Clone)]
struct Case {
    source: String,
    passes: Vec<String>,
    args: [i64; 2],
    language: Language,
    /// What runs the result, if not the interpreter.
    back_end: Option<native::BackEnd>,
}

impl Case {
    fn random(seed: u64, registry: &Registry) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let language = [Language::Bril, Language::BrilJson, Language::Tac][rng.usize(..10).min(2)];
        let source =
            generate::program(rng, if language == Language::Tac { Dialect::Full } else { Dialect::Bril });
        // The driver adds `lower-bril` by itself, last, where it belongs.
        let names: Vec<&str> =
            registry.iter().map(|pass| pass.name).filter(|&name| name != "lower-bril").collect();
        let mut passes: Vec<String> =
            (0..rng.usize(..10)).map(|_| names[rng.usize(..names.len())].to_owned()).collect();
        match rng.u8(..8) {
            0 => passes = vec![Level::O1.passes().to_owned()],
            1 | 2 => passes = vec![Level::O2.passes().to_owned()],
            3 => passes = vec![format!("repeat({},max=3)", passes.join(","))],
            4 => passes.insert(0, "copyprop,sccp,merge".to_owned()),
            _ => {}
        }
        Self {
            source,
            passes,
            args: [rng.i64(-3..6), [i64::MIN, i64::MAX, 0, 2, -1][rng.usize(..5)]],
            language,
            back_end: None,
        }
    }

    /// What went wrong, if anything did. A source that cannot be read or does not end proves nothing.
    fn failure(&self, registry: &Registry) -> Option<String> {
        catch_unwind(AssertUnwindSafe(|| self.check(registry).err()))
            .unwrap_or_else(|_| Some("a panic".to_owned()))
    }

    fn original(&self) -> Option<(cfgopt::ir::Module, interp::Options, Behaviour)> {
        let mut module = Language::Tac.read(&self.source, &Default::default()).ok()?;
        // Half start from printed code, so that passes meet written phis and Bril's conventions.
        if self.args[0] % 2 == 0 {
            let passes = if self.args[0] == 2 { "ssa,copyprop" } else { "" };
            let options = RunOptions { target: self.language.target(), ..Default::default() };
            Runner::new(&Registry::default().parse(passes).ok()?, options).module(&mut module).ok()?;
            module = self
                .language
                .read(&self.language.write(&module, Positions::Omit).ok()?, &Default::default())
                .ok()?;
        }
        let args = self.args[..module.start()?.params().len().min(2)].iter().map(i64::to_string).collect();
        let inputs =
            Vec::from_iter(module.start()?.is_fragment().then(|| ("a".to_owned(), self.args[0].to_string())));
        let options = interp::Options { args, inputs, max_steps: Some(MAX_STEPS), ..Default::default() };
        let before =
            Behaviour::of(&module, &options, INPUT).ok().filter(|before| before.count < MAX_STEPS)?;
        Some((module, interp::Options { max_steps: Some(100 * MAX_STEPS), ..options }, before))
    }

    fn check(&self, registry: &Registry) -> Result<(), String> {
        let Some((original, options, before)) = self.original() else { return Ok(()) };
        let pipeline = registry.parse(&self.passes.join(",")).map_err(|error| error.to_string())?;
        if let Some(back_end) = self.back_end {
            return back_end.check(original, &pipeline, &options, &before);
        }
        let run = RunOptions { verify: true, target: self.language.target(), ..Default::default() };
        if let Some(culprit) = cfgopt::compare(&original, &pipeline, &run, &options, INPUT)
            .map_err(|error| error.to_string())?
            .culprit
        {
            return Err(culprit.to_string());
        }

        let mut module = original;
        Runner::new(&pipeline, run).module(&mut module).map_err(|error| error.to_string())?;
        let text = self
            .language
            .write(&module, Positions::Omit)
            .map_err(|error| format!("cannot be written: {error}"))?;
        let mut reread = self
            .language
            .read(&text, &Default::default())
            .map_err(|error| format!("cannot be read back: {error}\n{text}"))?;
        reread.conventions.float_style = module.conventions.float_style;
        let after = Behaviour::of(&reread, &options, INPUT)
            .map_err(|error| format!("cannot be run: {error}\n{text}"))?;
        before
            .difference(&after)
            .map_or(Ok(()), |difference| Err(format!("differs once printed: {difference}\n{text}")))
    }

    /// Drops passes and lines for as long as the case still fails in the same way.
    fn shrink(mut self, registry: &Registry) -> Self {
        let kind =
            |case: &Self| case.failure(registry).map(|failure| failure.chars().take(12).collect::<String>());
        let wanted = kind(&self);
        loop {
            let size = (self.source.len(), self.passes.len());
            for index in (0..self.passes.len()).rev() {
                let mut smaller = self.clone();
                smaller.passes.remove(index);
                self = if kind(&smaller) == wanted { smaller } else { self };
            }
            for width in [16, 8, 5, 3, 2, 1] {
                for start in (0..self.source.lines().count()).rev() {
                    let kept = self
                        .source
                        .lines()
                        .enumerate()
                        .filter(|(line, _)| !(start..start + width).contains(line));
                    let smaller =
                        Self { source: kept.flat_map(|(_, line)| [line, "\n"]).collect(), ..self.clone() };
                    self = if kind(&smaller) == wanted { smaller } else { self };
                }
            }
            if size == (self.source.len(), self.passes.len()) {
                return self;
            }
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn first_failure(
    seeds: std::ops::Range<u64>,
    registry: &Registry,
    case: impl Fn(u64) -> Case + Sync,
) -> Option<(u64, Case)> {
    let seed = seeds.into_par_iter().find_any(|&seed| case(seed).failure(registry).is_some())?;
    Some((seed, case(seed).shrink(registry)))
}

#[test]
fn every_pipeline_keeps_the_behaviour_of_every_program() {
    check_cases(setting("CFGOPT_CASES", 10_000), None);
}

#[test]
fn cranelift_keeps_the_behaviour_of_every_program() {
    check_cases(setting("CFGOPT_CASES", 10_000) / 40, Some(native::BackEnd::Cranelift));
}

#[test]
#[ignore = "needs clang 15 or later, as `clang` or named in CLANG"]
fn llvm_ir_keeps_the_behaviour_of_every_program() {
    check_cases(setting("CFGOPT_CASES", 10_000) / 100, Some(native::BackEnd::Llvm));
}

fn check_cases(count: u64, back_end: Option<native::BackEnd>) {
    let (registry, first) = (Registry::default(), setting("CFGOPT_SEED", 0));
    let case = |seed| Case { back_end, ..Case::random(seed, &registry) };
    if let Some((seed, case)) = first_failure(first..first + count, &registry, case) {
        let path = format!("{}/seed-{seed}.tac", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, &case.source).unwrap();
        let (failure, passes) = (case.failure(&registry).unwrap(), case.passes.join(","));
        panic!(
            "seed {seed}: {failure}\n--passes '{passes}', as {:?}, with {:?}, on {path}:\n{}",
            case.language, case.args, case.source
        );
    }
}

#[test]
fn most_programs_run_to_their_end() {
    let registry = Registry::default();
    let runs: Vec<_> =
        (0..500).map(|seed| Case::random(seed, &registry).original().map(|(.., run)| run.ending)).collect();
    assert!(runs.iter().flatten().count() > 490, "too many cannot be read or do not end");
    assert!(
        runs.iter().flatten().filter(|ending| !matches!(ending, Ending::Faulted(_))).count() > 400,
        "too many fault"
    );
}

#[test]
fn a_broken_pass_is_caught_named_and_shrunk() {
    let mut registry = Registry::default();
    registry.add(Pass::on_functions("halve-by-shifting", "Wrong for negative numbers", |func, _, _| {
        for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
            if let Inst::Binary { op: BinaryOp::Div, dest, lhs, rhs } = func[id].inst
                && func.word_of(rhs) == Some(2)
            {
                let rhs = func.int(1);
                func.replace(id, Inst::Binary { op: BinaryOp::Shr, dest, lhs, rhs });
            }
        }
    }));
    let case = |seed| Case {
        passes: ["dce", "halve-by-shifting", "merge"].map(str::to_owned).into(),
        language: Language::Tac,
        ..Case::random(seed, &registry)
    };
    let (_, case) = first_failure(0..100_000, &registry, case).expect("the broken pass went unnoticed");
    assert_eq!(case.passes, ["halve-by-shifting"]);
    assert!(case.failure(&registry).unwrap().starts_with("`halve-by-shifting` (step 1"));
    assert!(case.source.lines().count() <= 20, "{}", case.source);
}
