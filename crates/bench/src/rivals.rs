//! Other algorithms for the same analyses, each checked against the one that cfgopt uses.

use std::hint::black_box;

use cfgopt_analysis::{
    BitSet, DominatorAlgorithm, Dominators, Expressions, LiveVariables, Postdominators, ReachingDefinitions,
    SetProblem, Solution, solve, solve_round_robin,
};
use cfgopt_ir::Function;

use crate::Task;

/// An algorithm's name, with the task that times it.
pub(crate) type Rival = (&'static str, Task<'static>);

/// The algorithms for the analysis of this name, the default first.
pub(crate) fn of(analysis: &str) -> Vec<Rival> {
    let mut rivals = match analysis {
        "dominators" => trees(Dominators::by, |tree| tree),
        "postdominators" => trees(Postdominators::by, |post| &post.tree),
        "liveness" => {
            let from_uses = solver(|func, live: &LiveVariables| live.solve_from_uses(func));
            solvers::<LiveVariables>().into_iter().chain([("from-uses", from_uses)]).collect()
        }
        "reaching" => solvers::<ReachingDefinitions>(),
        "available" => solvers::<Expressions<true>>(),
        "very-busy" => solvers::<Expressions<false>>(),
        _ => Vec::new(),
    };
    for (algorithm, task) in &mut rivals {
        task.name = format!("{analysis}(algorithm={algorithm})");
    }
    rivals
}

fn trees<T: 'static>(by: fn(DominatorAlgorithm, &Function) -> T, tree: fn(&T) -> &Dominators) -> Vec<Rival> {
    let rival = |(name, algorithm)| {
        let agrees = move |func: &Function| {
            let (own, usual) = (by(algorithm, func), by(DominatorAlgorithm::default(), func));
            func.all_blocks().all(|block| tree(&own).idom(block) == tree(&usual).idom(block))
        };
        (name, Task::on_functions(name, move |func| by(algorithm, func)).checked_by(agrees))
    };
    let algorithms = [
        ("lengauer-tarjan", DominatorAlgorithm::LengauerTarjan),
        ("semi-nca", DominatorAlgorithm::SemiNca),
        ("cooper-harvey-kennedy", DominatorAlgorithm::CooperHarveyKennedy),
    ];
    algorithms.map(rival).into()
}

fn solvers<P: SetProblem>() -> Vec<Rival> {
    vec![("worklist", solver(solve::<P>)), ("round-robin", solver(solve_round_robin::<P>))]
}

fn solver<P: SetProblem>(rival: fn(&Function, &P) -> Solution<BitSet>) -> Task<'static> {
    let agrees = move |func: &Function| {
        let problem = P::new(func);
        let (own, usual) = (rival(func, &problem), solve(func, &problem));
        func.all_blocks().all(|block| {
            own.at_start[block] == usual.at_start[block] && own.at_end[block] == usual.at_end[block]
        })
    };
    Task::counting("", move |func| black_box(rival(func, &P::new(func))).visits).checked_by(agrees)
}

#[test]
fn a_solver_that_stops_early_is_caught() {
    let one_round = |func: &Function, live: &LiveVariables| {
        cfgopt_analysis::round_robin(func, live).nth(1).expect("there is a first round")
    };
    let input = crate::Input::generated(crate::Shape::named("counters").unwrap(), 30);
    let error = solver(one_round).measure_by(&crate::Plan::default(), &input).unwrap_err();
    assert_eq!((&*error.function, &*error.input), ("main", "counters:30"));
}
