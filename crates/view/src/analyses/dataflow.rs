//! `liveness`, `reaching`, `available` and `very-busy`: a set at each end of each block.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{
    BitSet, Definition, Expressions, LiveVariables, ReachingDefinitions, SetProblem, Solution, Solved,
    round_robin,
};
use cfgopt_formats::tac::computation_text;
use cfgopt_ir::{Block, Inst, Var};
use serde::Serialize;

use super::{Labels, Presentation, Shown, flow_graph};
use crate::json::Object;
use crate::picture::{Graph, Row};
use crate::subject::Subject;
use crate::table::{line, list};

/// How a problem's sets are spelt.
pub(super) trait Spelling: SetProblem {
    /// What the names of its columns and keys start with.
    const PREFIX: &str;
    const GEN_KILL: [&str; 2] = ["gen", "kill"];
    /// How to read a member, if that needs saying.
    const LEGEND: &str = "";

    fn spell<'a>(subject: &'a Subject<'a>, members: Vec<Self::Member>) -> Vec<impl Serialize + ToString>;
}

impl Spelling for LiveVariables {
    const PREFIX: &str = "live";
    const GEN_KILL: [&str; 2] = ["gen (use)", "kill (def)"];

    fn spell<'a>(subject: &'a Subject<'a>, vars: Vec<Var>) -> Vec<impl Serialize + ToString> {
        subject.vars(vars)
    }
}

#[derive(Serialize)]
struct Assignment<'a> {
    var: &'a str,
    line: Option<u32>,
}

impl std::fmt::Display for Assignment<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.var, line(self.line))
    }
}

impl Spelling for ReachingDefinitions {
    const PREFIX: &str = "reach";
    const LEGEND: &str = " (variable:line)";

    fn spell<'a>(subject: &'a Subject<'a>, mut found: Vec<Definition>) -> Vec<impl Serialize + ToString> {
        found.sort_unstable_by_key(|definition| definition.number);
        let spelt =
            |each: &Definition| Assignment { var: subject.names.var(each.var), line: each.pos.known_line() };
        found.iter().map(spelt).collect()
    }
}

impl<const FORWARD: bool> Spelling for Expressions<FORWARD> {
    const PREFIX: &str = if FORWARD { "available" } else { "busy" };

    fn spell<'a>(subject: &'a Subject<'a>, expressions: Vec<Inst>) -> Vec<impl Serialize + ToString> {
        expressions.into_iter().map(|inst| computation_text(subject.func, &subject.names, inst)).collect()
    }
}

/// In and out, or gen and kill.
type Pair<P> = [Vec<<P as SetProblem>::Member>; 2];

struct Sets<'a, P> {
    subject: &'a Subject<'a>,
    solved: Arc<Solved<P>>,
}

pub(super) fn present<'a, P: Spelling>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Sets::<P> { subject, solved: subject.func.analysis() })
}

impl<P: Spelling> Sets<'_, P> {
    fn ends(&self, solution: &Solution<BitSet>, block: Block) -> Pair<P> {
        [&solution.at_start[block], &solution.at_end[block]]
            .map(|set| self.solved.problem.members(set).collect())
    }

    fn gen_kill(&self, block: Block) -> Option<Pair<P>> {
        let (func, problem) = (self.subject.func, &self.solved.problem);
        self.subject.options.gen_kill.then(|| [problem.generated(func, block), problem.killed(func, block)])
    }

    fn cell(&self, members: Vec<P::Member>) -> String {
        list(P::spell(self.subject, members).iter().map(ToString::to_string))
    }

    fn add_keys(&self, suffixes: [&str; 2], sets: Pair<P>, object: &mut Object<'_>) -> io::Result<()> {
        for (suffix, set) in suffixes.into_iter().zip(sets) {
            object.entry(&format!("{}_{suffix}", P::PREFIX), P::spell(self.subject, set))?;
        }
        Ok(())
    }
}

impl<P: Spelling> Presentation for Sets<'_, P> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = self.subject;
        let (at_start, at_end) = (format!("{} in{}", P::PREFIX, P::LEGEND), format!("{} out", P::PREFIX));
        let header =
            [if subject.options.gen_kill { &P::GEN_KILL[..] } else { &[] }, &[&at_start, &at_end]].concat();
        let table = |out: &mut dyn Write, solution| {
            subject.block_table(out, &header, |block| {
                let sets = self.gen_kill(block).into_iter().flatten().chain(self.ends(&solution, block));
                sets.map(|set| self.cell(set)).collect()
            })
        };
        if !subject.options.steps {
            return table(out, self.solved.solution.clone());
        }
        let mut rounds = round_robin(subject.func, &self.solved.problem).enumerate().peekable();
        while let Some((round, solution)) = rounds.next() {
            match (round, rounds.peek()) {
                (0, _) => writeln!(out, "at the start")?,
                (_, Some(_)) => writeln!(out, "\nafter iteration {round}")?,
                (_, None) => writeln!(out, "\nafter iteration {round}, which changes nothing")?,
            }
            table(out, solution)?;
        }
        Ok(())
    }

    fn add_block_keys(&self, block: Block, object: &mut Object<'_>) -> io::Result<()> {
        if let Some(sets) = self.gen_kill(block) {
            self.add_keys(["gen", "kill"], sets, object)?;
        }
        self.add_keys(["in", "out"], self.ends(&self.solved.solution, block), object)
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let Subject { func, names, options, .. } = self.subject;
        if !options.steps {
            return Ok(());
        }
        let rounds = round_robin(func, &self.solved.problem);
        object.objects(&format!("{}_steps", P::PREFIX), rounds, |solution, object| {
            object.objects("blocks", func.all_blocks(), |block, object| {
                object.entry("name", names.block(block))?;
                self.add_keys(["in", "out"], self.ends(&solution, block), object)
            })
        })
    }

    /// The control-flow graph, with the sets around each block's code.
    fn graph(&self) -> Option<Graph<'_>> {
        let mut graph = flow_graph(self.subject, Labels::Brief);
        for block in self.subject.func.blocks() {
            let rows = &mut graph.nodes[self.subject.position(block)].rows;
            let fact = |name, set| Row::Fact(format!("{name}: {}", self.cell(set)));
            let [at_start, at_end] = self.ends(&self.solved.solution, block);
            rows.insert(0, fact("in", at_start));
            if let Some([generated, killed]) = self.gen_kill(block) {
                rows.extend([fact("gen", generated), fact("kill", killed)]);
            }
            rows.push(fact("out", at_end));
        }
        Some(graph)
    }
}
