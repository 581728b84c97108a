//! The tasks that can be named: cfgopt's analyses, and the passes of a registry.

use std::hint::black_box;

use cfgopt_analysis::{
    CallGraph, Chains, CodeMotion, Colouring, Constants, ControlDeps, DataDeps, DepthFirst, Dominators,
    Expressions, FlaggedEdges, Frontiers, LiveVariables, Loops, Postdominators, ReachingDefinitions,
    SetProblem, dag, induction_variables, next_uses,
};
use cfgopt_ir::{Block, Function};
use cfgopt_passes::{Level, PipelineError, Registry};

use crate::{Task, rivals};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownTask {
    #[error("unknown analysis `{name}`; did you mean `{nearest}`?")]
    Analysis { name: String, nearest: String },
    #[error("`{analysis}` takes `algorithm=NAME`, where the name is {} or all", .algorithms.join(", "))]
    Algorithm { analysis: String, algorithms: Vec<&'static str> },
    #[error("`{0}` has one algorithm, and takes no parameter")]
    Parameter(String),
    #[error(transparent)]
    Pass(#[from] PipelineError),
}

/// Analyses that answer on demand are asked about every block.
fn ask_each<R>(func: &Function, mut ask: impl FnMut(Block) -> R) {
    for block in func.all_blocks() {
        black_box(ask(block));
    }
}

fn analyses() -> [Task<'static>; 20] {
    [
        Task::on_functions("cfg", |func| {
            let edges = FlaggedEdges::new(func, &Default::default());
            ask_each(func, |block| edges.successors(block).map(black_box).count());
        }),
        Task::analysis::<DepthFirst>("dfs"),
        Task::analysis::<Dominators>("dominators"),
        Task::analysis::<Postdominators>("postdominators"),
        Task::on_functions("frontiers", |func| {
            let mut frontiers = Frontiers::new(func);
            ask_each(func, |block| frontiers.of(block));
        }),
        Task::on_functions("control-deps", |func| {
            let mut dependences = ControlDeps::new(func);
            ask_each(func, |block| dependences.of(block));
        }),
        Task::analysis::<Loops>("loops"),
        Task::on_functions("induction", |func| induction_variables(func).map(black_box).count()),
        Task::dataflow("liveness", LiveVariables::new),
        Task::dataflow("reaching", ReachingDefinitions::new),
        Task::dataflow("available", Expressions::<true>::new),
        Task::dataflow("very-busy", Expressions::<false>::new),
        Task::dataflow("constants", Constants::new),
        Task::analysis::<CodeMotion>("lcm"),
        Task::on_functions("next-use", |func| ask_each(func, |block| next_uses(func, block))),
        Task::on_functions("interference", |func| Colouring::of(func, &func.analysis(), None)),
        Task::analysis::<Chains>("def-use"),
        Task::analysis::<DataDeps>("data-deps"),
        Task::on_functions("dag", |func| ask_each(func, |block| dag(func, block))),
        Task::new("callgraph", |module| {
            black_box(CallGraph::of(module).callees());
            None
        }),
    ]
}

/// The tasks in a list such as `dominators,unroll(max=4),dce+merge,O2`, where `+` joins passes into
/// one pipeline. `all` is every analysis, pass and standard pipeline, and `dominators(algorithm=all)` is
/// every algorithm for one analysis.
pub fn tasks(names: &str, registry: &Registry) -> Result<Vec<Task<'static>>, UnknownTask> {
    let mut depth = 0;
    let ends_name = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    let mut tasks = Vec::new();
    for name in names.split(ends_name).map(str::trim).filter(|name| !name.is_empty()) {
        if name == "all" {
            tasks.extend(analyses());
            for name in registry.iter().map(|pass| pass.name).chain(["O1", "O2"]) {
                tasks.push(passes(name, registry)?);
            }
        } else if let Some(analysis) = analyses().into_iter().find(|task| task.name == name) {
            tasks.push(analysis);
        } else if let Some((analysis, parameter)) = name.split_once('(')
            && analyses().iter().any(|task| task.name == analysis.trim())
        {
            tasks.extend(by_algorithm(analysis.trim(), parameter)?);
        } else {
            tasks.push(passes(name, registry)?);
        }
    }
    Ok(tasks)
}

/// `parameter` is what follows the opening bracket.
fn by_algorithm(analysis: &str, parameter: &str) -> Result<Vec<Task<'static>>, UnknownTask> {
    let mut rivals = rivals::of(analysis);
    if rivals.is_empty() {
        return Err(UnknownTask::Parameter(analysis.to_owned()));
    }
    let algorithms = rivals.iter().map(|&(name, _)| name).collect();
    let assignment = parameter.strip_suffix(')').and_then(|inside| inside.split_once('='));
    let chosen = assignment.filter(|(key, _)| key.trim() == "algorithm").map(|(_, value)| value.trim());
    rivals.retain(|&(name, _)| chosen == Some(name) || chosen == Some("all"));
    if rivals.is_empty() {
        return Err(UnknownTask::Algorithm { analysis: analysis.to_owned(), algorithms });
    }
    Ok(rivals.into_iter().map(|(_, task)| task).collect())
}

fn passes(name: &str, registry: &Registry) -> Result<Task<'static>, UnknownTask> {
    let level =
        [Level::O1, Level::O2].into_iter().find(|level| format!("{level:?}") == name.trim_start_matches('-'));
    let list = level.map_or(name.replace('+', ","), |level| level.passes().to_owned());
    Task::passes(name, &list, registry).map_err(|error| {
        if let PipelineError::UnknownPass { nearest: None, .. } = error
            && let Some(nearest) = cfgopt_support::nearest(name, analyses().iter().map(Task::name))
        {
            return UnknownTask::Analysis { name: name.to_owned(), nearest: nearest.to_owned() };
        }
        error.into()
    })
}

#[test]
fn every_analysis_that_can_be_shown_can_be_timed() {
    assert_eq!(analyses().map(|task| task.name), cfgopt_view::View::ALL.map(|view| view.name));
}
