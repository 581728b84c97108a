//! `liveness`, `reaching`, `available`, `very-busy` and `constants`: facts at each end of each block.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use cfgopt_analysis::{
    Constancy, ConstantMap, Constants, Definition, Expressions, LiveVariables, Problem, ReachingDefinitions,
    SetProblem, Solution, round_robin, solve,
};
use cfgopt_formats::tac::{computation_text, constant_text};
use cfgopt_ir::{Block, Function, Inst, Var};
use serde::Serialize;

use super::{Labels, Presentation, Shown, flow_graph};
use crate::json::Object;
use crate::picture::{Graph, Row};
use crate::subject::Subject;
use crate::table::list;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Fact<'a> {
    Text(Cow<'a, str>),
    Definition { var: &'a str, line: Option<u32> },
    Value { var: &'a str, value: Cow<'a, str> },
}

impl fmt::Display for Fact<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Definition { var, line: Some(line) } => write!(f, "{var}:{line}"),
            Self::Definition { var, line: None } => write!(f, "{var}:-"),
            Self::Value { var, value } => {
                [var, "=", value].into_iter().try_for_each(|part| f.write_str(part))
            }
        }
    }
}

/// In and out, or gen and kill.
type Pair<'a> = [Vec<Fact<'a>>; 2];

/// The words around a problem's facts.
pub(super) struct Titles {
    /// What the names of its columns and keys start with.
    prefix: &'static str,
    /// `None` if it has no such sets.
    gen_kill: Option<[&'static str; 2]>,
    /// How to read a fact, if that needs saying.
    legend: &'static str,
}

const fn titles(prefix: &'static str) -> Titles {
    Titles { prefix, gen_kill: Some(["gen", "kill"]), legend: "" }
}

/// How a problem's states are spelt.
pub(super) trait Spelling: Problem<State: PartialEq> + 'static {
    const TITLES: Titles;

    fn of(func: &Function) -> Self;

    fn facts<'a>(&self, subject: &'a Subject<'a>, state: &Self::State) -> Vec<Fact<'a>>;

    fn gen_kill<'a>(&self, _: &'a Subject<'a>, _: Block) -> Option<Pair<'a>> {
        None
    }
}

impl Spelling for Constants {
    const TITLES: Titles = Titles { prefix: "constants", gen_kill: None, legend: " (all others are UNDEF)" };

    fn of(func: &Function) -> Self {
        Self::new(func)
    }

    fn facts<'a>(&self, subject: &'a Subject<'a>, map: &ConstantMap) -> Vec<Fact<'a>> {
        let Subject { func, names, .. } = subject;
        let mut defined = map.defined();
        defined.sort_unstable_by_key(|&(var, _)| subject.rank_by_name(var));
        let fact = |(var, value)| Fact::Value {
            var: names.var(var),
            value: match value {
                Constancy::Undefined => "UNDEF".into(),
                Constancy::Constant(constant) => constant_text(func, names, constant).into(),
                Constancy::NotAConstant => "NAC".into(),
            },
        };
        defined.into_iter().map(fact).collect()
    }
}

/// How the members of a problem's sets are spelt.
pub(super) trait SetSpelling: SetProblem {
    const TITLES: Titles;

    fn spell<'a>(subject: &'a Subject<'a>, members: Vec<Self::Member>) -> Vec<Fact<'a>>;
}

impl<P: SetSpelling> Spelling for P {
    const TITLES: Titles = <P as SetSpelling>::TITLES;

    fn of(func: &Function) -> Self {
        Self::new(func)
    }

    fn facts<'a>(&self, subject: &'a Subject<'a>, set: &Self::State) -> Vec<Fact<'a>> {
        Self::spell(subject, self.members(set).collect())
    }

    fn gen_kill<'a>(&self, subject: &'a Subject<'a>, block: Block) -> Option<Pair<'a>> {
        let sets = [self.generated(subject.func, block), self.killed(subject.func, block)];
        Some(sets.map(|members| Self::spell(subject, members)))
    }
}

impl SetSpelling for LiveVariables {
    const TITLES: Titles = Titles { gen_kill: Some(["gen (use)", "kill (def)"]), ..titles("live") };

    fn spell<'a>(subject: &'a Subject<'a>, vars: Vec<Var>) -> Vec<Fact<'a>> {
        subject.vars(vars).into_iter().map(|name| Fact::Text(name.into())).collect()
    }
}

impl SetSpelling for ReachingDefinitions {
    const TITLES: Titles = Titles { legend: " (variable:line)", ..titles("reach") };

    fn spell<'a>(subject: &'a Subject<'a>, mut found: Vec<Definition>) -> Vec<Fact<'a>> {
        found.sort_unstable_by_key(|definition| definition.number);
        let spelt = |each: &Definition| Fact::Definition {
            var: subject.names.var(each.var),
            line: each.pos.known_line(),
        };
        found.iter().map(spelt).collect()
    }
}

impl<const FORWARD: bool> SetSpelling for Expressions<FORWARD> {
    const TITLES: Titles = titles(if FORWARD { "available" } else { "busy" });

    fn spell<'a>(subject: &'a Subject<'a>, expressions: Vec<Inst>) -> Vec<Fact<'a>> {
        let spelt = |inst| Fact::Text(computation_text(subject.func, &subject.names, inst).into());
        expressions.into_iter().map(spelt).collect()
    }
}

struct States<'a, P: Problem> {
    subject: &'a Subject<'a>,
    problem: P,
    solution: Solution<P::State>,
}

pub(super) fn present<'a, P: Spelling>(subject: &'a Subject<'a>) -> Shown<'a> {
    let problem = P::of(subject.func);
    Box::new(States { subject, solution: solve(subject.func, &problem), problem })
}

impl<'a, P: Spelling> States<'a, P> {
    fn ends(&self, solution: &Solution<P::State>, block: Block) -> Pair<'a> {
        [&solution.at_start[block], &solution.at_end[block]]
            .map(|state| self.problem.facts(self.subject, state))
    }

    fn gen_kill(&self, block: Block) -> Option<Pair<'a>> {
        self.subject.options.gen_kill.then(|| self.problem.gen_kill(self.subject, block))?
    }

    fn add_keys(suffixes: [&str; 2], sets: Pair<'_>, object: &mut Object<'_>) -> io::Result<()> {
        for (suffix, facts) in suffixes.into_iter().zip(sets) {
            object.entry(&format!("{}_{suffix}", P::TITLES.prefix), facts)?;
        }
        Ok(())
    }
}

impl<P: Spelling> Presentation for States<'_, P> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let (subject, Titles { prefix, gen_kill, legend }) = (self.subject, P::TITLES);
        let (at_start, at_end) = (format!("{prefix} in{legend}"), format!("{prefix} out"));
        let gen_kill = gen_kill.filter(|_| subject.options.gen_kill).into_iter().flatten();
        let header: Vec<&str> = gen_kill.chain([&*at_start, &at_end]).collect();
        let table = |out: &mut dyn Write, solution: &Solution<P::State>| {
            subject.block_table(out, &header, |block| {
                self.gen_kill(block)
                    .into_iter()
                    .flatten()
                    .chain(self.ends(solution, block))
                    .map(list)
                    .collect()
            })
        };
        if !subject.options.steps {
            return table(out, &self.solution);
        }
        let mut rounds = round_robin(subject.func, &self.problem).enumerate().peekable();
        while let Some((round, solution)) = rounds.next() {
            match (round, rounds.peek()) {
                (0, _) => writeln!(out, "at the start")?,
                (_, Some(_)) => writeln!(out, "\nafter iteration {round}")?,
                (_, None) => writeln!(out, "\nafter iteration {round}, which changes nothing")?,
            }
            table(out, &solution)?;
        }
        Ok(())
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        if let Some(sets) = self.gen_kill(block) {
            Self::add_keys(["gen", "kill"], sets, object)?;
        }
        Self::add_keys(["in", "out"], self.ends(&self.solution, block), object)
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let Subject { func, names, options, .. } = self.subject;
        if !options.steps {
            return Ok(());
        }
        let rounds = round_robin(func, &self.problem);
        object.objects(&format!("{}_steps", P::TITLES.prefix), rounds, |solution, object| {
            object.objects("blocks", func.all_blocks(), |block, object| {
                object.entry("name", names.block(block))?;
                Self::add_keys(["in", "out"], self.ends(&solution, block), object)
            })
        })
    }

    /// The control-flow graph, with the facts around each block's code.
    fn graph(&self) -> Option<Graph<'_>> {
        let mut graph = flow_graph(self.subject, Labels::Brief);
        for block in self.subject.func.blocks() {
            let rows = &mut graph.nodes[self.subject.position(block)].rows;
            let row = |name, facts: Vec<Fact<'_>>| Row::Fact(format!("{name}: {}", list(facts)));
            let [at_start, at_end] = self.ends(&self.solution, block);
            rows.insert(0, row("in", at_start));
            if let Some([generated, killed]) = self.gen_kill(block) {
                rows.extend([row("gen", generated), row("kill", killed)]);
            }
            rows.push(row("out", at_end));
        }
        Some(graph)
    }
}
