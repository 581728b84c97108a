//! What follows from the statements, by searching from point to point.

use std::collections::BTreeSet;

use cfgopt_analysis::{
    Access, Available, Chains, DagValue, DataDeps, DefUse, DependenceKind, Expressions, LiveVariables,
    Liveness, Location, Place, Reaching, ReachingDefinitions, SetProblem, Solved, VeryBusy, dag, round_robin,
    solve, solve_round_robin,
};
use cfgopt_ir::{Block, Function, Inst, Operand, Site, Var};

use crate::{closure, functions, reached};

/// A block, and the number of its statements that have run.
pub(crate) type Point = (Block, usize);

/// Where a value of `var` can get to from `starts` before it is overwritten.
pub(crate) fn survives(
    func: &Function,
    var: Var,
    starts: impl IntoIterator<Item = Point>,
) -> BTreeSet<Point> {
    closure(starts, |(block, index)| match func.stmts(block).get(index) {
        Some(stmt) => Vec::from_iter((stmt.inst.dest() != Some(var)).then_some((block, index + 1))),
        None => func
            .succs(block)
            .iter()
            .filter(|&&edge| func.assigned_on(edge) != Some(var))
            .map(|&edge| (func.target(edge), 0))
            .collect(),
    })
}

pub(crate) fn reads(func: &Function, (block, index): Point) -> Vec<Var> {
    let mut operands = Vec::from_iter(
        func.outputs().iter().filter(|_| block == Block::EXIT).map(|&output| Operand::from(output)),
    );
    match func.stmts(block).get(index) {
        Some(stmt) => func.each_operand(&stmt.inst, |operand| operands.push(operand)),
        None => func.each_terminator_operand(block, |operand| operands.push(operand)),
    }
    operands.into_iter().filter_map(Operand::var).collect()
}

/// Each definition's line, variable and block, and the points that it reaches.
fn definitions(func: &Function) -> Vec<(u32, Var, Block, BTreeSet<Point>)> {
    let mut all = Vec::new();
    for block in func.blocks() {
        let stmts = func
            .stmts(block)
            .iter()
            .zip(1..)
            .map(|(stmt, after)| (stmt.pos, stmt.inst.dest().unwrap(), (block, after)));
        let call = func
            .terminator(block)
            .dest()
            .map(|dest| (func.terminator_pos(block), dest, (func.target(func.succs(block)[0]), 0)));
        all.extend(
            stmts.chain(call).map(|(pos, var, start)| (pos.line, var, block, survives(func, var, [start]))),
        );
    }
    all
}

#[test]
fn a_variable_is_live_if_a_read_can_see_its_value() {
    let solvers =
        [solve, solve_round_robin, |func: &Function, live: &LiveVariables| live.solve_from_uses(func)];
    for (solver, func) in solvers.into_iter().flat_map(|solver| functions().map(move |func| (solver, func))) {
        let problem = LiveVariables::new(&func);
        let liveness = Liveness { solution: solver(&func, &problem), problem };
        let is_read_from = |var, starts: Vec<Point>| {
            survives(&func, var, starts).into_iter().any(|point| reads(&func, point).contains(&var))
        };
        for block in func.all_blocks() {
            assert!(
                liveness.at_start(block).eq(func.vars().filter(|&var| is_read_from(var, vec![(block, 0)])))
            );
            let after = |var| {
                func.succs(block)
                    .iter()
                    .filter(|&&edge| func.assigned_on(edge) != Some(var))
                    .map(|&edge| (func.target(edge), 0))
                    .collect()
            };
            assert!(
                block == Block::EXIT
                    || liveness.at_end(block).eq(func.vars().filter(|&var| is_read_from(var, after(var))))
            );
        }
    }
}

#[test]
fn a_definition_reaches_as_far_as_its_value_survives() {
    for func in functions() {
        let (reaching, all) = (func.analysis::<Reaching>(), definitions(&func));
        let lines_at = |point: Point| {
            BTreeSet::from_iter(all.iter().filter(|each| each.3.contains(&point)).map(|each| each.0))
        };
        for block in func.all_blocks() {
            assert_eq!(
                BTreeSet::from_iter(reaching.at_start(block).map(|each| each.pos.line)),
                lines_at((block, 0))
            );
            assert_eq!(
                BTreeSet::from_iter(reaching.at_end(block).map(|each| each.pos.line)),
                lines_at((block, func.stmts(block).len()))
            );
        }
    }
}

#[test]
fn a_use_sees_exactly_the_definitions_that_reach_it() {
    for func in functions() {
        let (def_use, all) = (func.analysis::<DefUse>(), definitions(&func));
        let reachable = reached(&func, Block::ENTRY, |_| true);
        let line = |node| match def_use.site(node) {
            Site::Stmt(id) => Some(func[id].pos.line),
            Site::Terminator => Some(func.terminator_pos(def_use.block(node)).line),
            _ => None,
        };
        for node in def_use.nodes().filter(|&node| reachable.contains(&def_use.block(node))) {
            let (block, site) = (def_use.block(node), def_use.site(node));
            if matches!(site, Site::Merge | Site::Initial) {
                continue;
            }
            let point = (block, func.inst_ids(block).take_while(|&id| site != Site::Stmt(id)).count());
            for (&input, var) in def_use.inputs(node).iter().zip(reads(&func, point)) {
                let seen = closure([input], |node| {
                    if def_use.site(node) == Site::Merge { def_use.inputs(node).to_vec() } else { Vec::new() }
                });
                let expected = all
                    .iter()
                    .filter(|each| each.1 == var && reachable.contains(&each.2) && each.3.contains(&point));
                assert_eq!(
                    BTreeSet::from_iter(seen.into_iter().filter_map(line)),
                    expected.map(|each| each.0).collect()
                );
            }
        }
    }
}

fn operands(inst: Inst) -> [Var; 2] {
    let Inst::Binary { lhs, rhs, .. } = inst else { unreachable!() };
    [lhs, rhs].map(|operand| operand.var().unwrap())
}

/// The points after `point`, each with the variable that is assigned on the way.
pub(crate) fn steps(func: &Function, (block, index): Point) -> Vec<(Option<Var>, Point)> {
    match func.stmts(block).get(index) {
        Some(stmt) => vec![(stmt.inst.dest(), (block, index + 1))],
        None => {
            func.succs(block).iter().map(|&edge| (func.assigned_on(edge), (func.target(edge), 0))).collect()
        }
    }
}

pub(crate) fn points(func: &Function) -> Vec<Point> {
    func.all_blocks()
        .flat_map(|block| (0..=func.stmts(block).len()).map(move |index| (block, index)))
        .collect()
}

#[test]
fn an_expression_is_available_or_busy_unless_one_path_lacks_it() {
    for func in functions() {
        let (available, busy) = (func.analysis::<Available>(), func.analysis::<VeryBusy>());
        for expression in func.all_stmts().map(|stmt| operands(stmt.inst)).collect::<BTreeSet<_>>() {
            let computes = |(block, index): Point| {
                func.stmts(block).get(index).is_some_and(|stmt| operands(stmt.inst) == expression)
            };
            let kills = |assigned: Option<Var>| assigned.is_some_and(|var| expression.contains(&var));
            let onward = |point| {
                if computes(point) {
                    Vec::new()
                } else {
                    steps(&func, point).into_iter().map(|step| step.1).collect()
                }
            };
            let after_kills =
                points(&func).into_iter().flat_map(|point| steps(&func, point)).filter(|step| kills(step.0));
            let lacking = closure(after_kills.map(|step| step.1).chain([(Block::ENTRY, 0)]), onward);
            let is_lost_at = |point: Point| {
                !computes(point)
                    && (point.0 == Block::EXIT || steps(&func, point).iter().any(|step| kills(step.0)))
            };
            for block in func.all_blocks() {
                assert_eq!(
                    available.at_start(block).any(|inst| operands(inst) == expression),
                    !lacking.contains(&(block, 0))
                );
                assert_eq!(
                    busy.at_start(block).any(|inst| operands(inst) == expression),
                    !closure([(block, 0)], onward).into_iter().any(is_lost_at)
                );
            }
        }
    }
}

#[test]
fn round_robin_ends_at_the_solution_and_gen_and_kill_explain_it() {
    fn check<P: SetProblem<Member: PartialEq>>(func: &Function) {
        let solved = func.analysis::<Solved<P>>();
        let rivals =
            [round_robin(func, &solved.problem).last().unwrap(), solve_round_robin(func, &solved.problem)];
        for block in func.all_blocks() {
            for rival in &rivals {
                assert_eq!(rival.at_start[block], solved.solution.at_start[block]);
                assert_eq!(rival.at_end[block], solved.solution.at_end[block]);
            }
            let mut ends: [Vec<_>; 2] = [solved.at_start(block).collect(), solved.at_end(block).collect()];
            ends.rotate_left(usize::from(P::DIRECTION == cfgopt_analysis::Direction::Backward));
            let ([input, output], killed) = (ends, solved.problem.killed(func, block));
            let mut expected = solved.problem.generated(func, block);
            expected.extend(input.into_iter().filter(|member| !killed.contains(member)));
            assert!(
                expected.iter().all(|member| output.contains(member))
                    && output.iter().all(|member| expected.contains(member))
            );
        }
    }
    for func in functions() {
        [
            check::<LiveVariables>,
            check::<ReachingDefinitions>,
            check::<Expressions<true>>,
            check::<Expressions<false>>,
        ]
        .iter()
        .for_each(|check| check(&func));
    }
}

fn point_of(func: &Function, Place { block, site }: Place) -> Point {
    (block, func.inst_ids(block).take_while(|&id| site != Site::Stmt(id)).count())
}

#[test]
fn a_dependence_is_a_path_with_no_assignment_on_it() {
    for func in functions().filter(|func| func.blocks().count() < 20) {
        let (chains, deps) = (func.analysis::<Chains>(), func.analysis::<DataDeps>());
        let sites = |block| {
            func.inst_ids(block)
                .map(Site::Stmt)
                .chain([Site::Terminator])
                .map(move |site| Place { block, site })
        };
        let reachable = reached(&func, Block::ENTRY, |_| true);
        let places: Vec<Place> =
            reachable.iter().copied().filter(|block| block.is_real()).flat_map(sites).collect();
        let of_variables = |accesses: Vec<Access>| -> BTreeSet<(Var, Point)> {
            let named = |access: Access| {
                if let Location::Var(var) = access.location {
                    Some((var, point_of(&func, access.place)))
                } else {
                    None
                }
            };
            accesses.into_iter().filter(|access| access.place.block.is_real()).filter_map(named).collect()
        };
        let is_read = |var, point| reads(&func, point).contains(&var);
        let is_written = |var, point| steps(&func, point).iter().any(|step| step.0 == Some(var));
        // Whether the step from `from` does or does not assign `var`, and none after it does before `to`.
        let leads = |var, from, assigns: bool, to| {
            let first = steps(&func, from).into_iter().filter(|step| (step.0 == Some(var)) == assigns);
            survives(&func, var, first.map(|step| step.1)).contains(&to)
        };
        for &place in &places {
            let here = point_of(&func, place);
            let pairs = |test: &dyn Fn(Var, Point) -> bool| -> BTreeSet<(Var, Point)> {
                let all = func.vars().flat_map(|var| places.iter().map(move |&other| (var, other)));
                all.map(|(var, other)| (var, point_of(&func, other)))
                    .filter(|&(var, other)| test(var, other))
                    .collect()
            };
            let flow = pairs(&|var, other| is_read(var, here) && leads(var, other, true, here));
            assert_eq!(of_variables(chains.definitions(place).collect()), flow);
            assert_eq!(
                of_variables(chains.uses(place).collect()),
                pairs(&|var, other| is_read(var, other) && leads(var, here, true, other))
            );
            let found = |kind| of_variables(deps.of(place, kind).collect());
            assert_eq!(found(DependenceKind::Flow), flow);
            assert_eq!(
                found(DependenceKind::Output),
                pairs(&|var, other| is_written(var, here) && leads(var, other, true, here))
            );
            let is_anti = |var, other| {
                other != here
                    && is_written(var, here)
                    && is_read(var, other)
                    && leads(var, other, false, here)
            };
            assert_eq!(found(DependenceKind::Anti), pairs(&is_anti));
        }
    }
}

#[test]
fn a_dag_has_each_distinct_tree_once() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let mut func = Function::fragment();
        let (block, vars) = (func.first_block(), [(); 3].map(|()| func.new_temp(cfgopt_ir::Type::INT)));
        let (mut trees, mut distinct) = (vars.map(|var| var.to_string()), BTreeSet::new());
        for _ in 0..8 {
            let [dest, lhs, rhs] = [(); 3].map(|()| rng.usize(..3));
            let (op, src) = (cfgopt_ir::BinaryOp::Add, vars[lhs].into());
            let (inst, tree) = match rng.u8(..4) {
                0 => (Inst::Copy { dest: vars[dest], src }, trees[lhs].clone()),
                _ => (
                    Inst::Binary { op, dest: vars[dest], lhs: src, rhs: vars[rhs].into() },
                    format!("({} {})", trees[lhs], trees[rhs]),
                ),
            };
            func.push(block, inst, Default::default());
            distinct.extend(Some(tree.clone()).filter(|tree| tree.contains('(')));
            trees[dest] = tree;
        }
        let (mut found, mut held) = (Vec::<String>::new(), vars.map(|var| var.to_string()));
        for node in dag(&func, block) {
            found.push(match node.value {
                DagValue::Leaf(operand) => format!("{operand:?}"),
                _ => format!("({} {})", found[node.operands[0]], found[node.operands[1]]),
            });
            node.labels
                .iter()
                .for_each(|label| held[label.as_u32() as usize] = found[found.len() - 1].clone());
        }
        found.retain(|tree| tree.contains('('));
        found.sort();
        assert_eq!((found, held), (Vec::from_iter(distinct), trees));
    }
}
