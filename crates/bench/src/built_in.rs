//! The tasks that can be named: cfgopt's analyses, and the passes of a registry.

use std::hint::black_box;

use cfgopt_analysis::{
    CallGraph, Chains, ControlDeps, DataDeps, Dominators, Expressions, FlaggedEdges, Frontiers,
    LiveVariables, Loops, Postdominators, ReachingDefinitions, SetProblem, dag,
};
use cfgopt_passes::{Level, PipelineError, Registry};

use crate::Task;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownTask {
    #[error("unknown analysis `{name}`; did you mean `{nearest}`?")]
    Analysis { name: String, nearest: String },
    #[error(transparent)]
    Pass(#[from] PipelineError),
}

/// Those that answer on demand are asked about every block.
fn analyses() -> [Task<'static>; 14] {
    [
        Task::on_functions("cfg", |func| {
            let edges = FlaggedEdges::new(func, &Default::default());
            func.all_blocks().flat_map(|block| edges.successors(block)).for_each(|edge| _ = black_box(edge));
        }),
        Task::analysis::<Dominators>("dominators"),
        Task::analysis::<Postdominators>("postdominators"),
        Task::on_functions("frontiers", |func| {
            let mut frontiers = Frontiers::new(func);
            func.all_blocks().for_each(|block| drop(black_box(frontiers.of(block))));
        }),
        Task::on_functions("control-deps", |func| {
            let mut dependences = ControlDeps::new(func);
            func.all_blocks().for_each(|block| drop(black_box(dependences.of(block))));
        }),
        Task::analysis::<Loops>("loops"),
        Task::dataflow("liveness", LiveVariables::new),
        Task::dataflow("reaching", ReachingDefinitions::new),
        Task::dataflow("available", Expressions::<true>::new),
        Task::dataflow("very-busy", Expressions::<false>::new),
        Task::analysis::<Chains>("def-use"),
        Task::analysis::<DataDeps>("data-deps"),
        Task::on_functions("dag", |func| func.blocks().for_each(|block| drop(black_box(dag(func, block))))),
        Task::new("callgraph", |module| {
            black_box(CallGraph::of(module).callees());
            None
        }),
    ]
}

/// The tasks in a list such as `dominators,unroll(max=4),dce+merge,O2`, where `+` joins passes into
/// one pipeline. `all` is every analysis, pass and standard pipeline.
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
        } else {
            tasks.push(
                analyses()
                    .into_iter()
                    .find(|task| task.name == name)
                    .map_or_else(|| passes(name, registry), Ok)?,
            );
        }
    }
    Ok(tasks)
}

fn passes(name: &str, registry: &Registry) -> Result<Task<'static>, UnknownTask> {
    let level =
        [Level::O1, Level::O2].into_iter().find(|level| format!("{level:?}") == name.trim_start_matches('-'));
    Task::passes(name, level.map_or(&name.replace('+', ","), |level| level.passes()), registry).map_err(
        |error| {
            let analyses = analyses();
            match (&error, cfgopt_ir::nearest(name, analyses.iter().map(Task::name))) {
                (PipelineError::UnknownPass { nearest: None, .. }, Some(nearest)) => {
                    UnknownTask::Analysis { name: name.to_owned(), nearest: nearest.to_owned() }
                }
                _ => error.into(),
            }
        },
    )
}

#[test]
fn every_analysis_that_can_be_shown_can_be_timed() {
    assert_eq!(analyses().map(|task| task.name), cfgopt_view::View::ALL.map(|view| view.name));
}
