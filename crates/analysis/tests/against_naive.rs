//! Each analysis against its definition, on seeded random graphs.

use std::collections::BTreeSet;

use cfgopt_analysis::{DefUse, Dominators, Frontiers, Liveness, Loops, Postdominators, Reaching};
use cfgopt_ir::{BinaryOp, Block, Call, Function, Inst, Operand, Pos, Site, Terminator, Type, Var};
use fastrand::Rng;

/// Any graph at all: with unreachable blocks, parallel edges, self-loops and calls that unwind.
fn random_function(seed: u64) -> Function {
    let mut rng = Rng::with_seed(seed);
    let mut func = Function::fragment();
    let vars: Vec<Var> = (0..4).map(|_| func.new_temp(Type::INT)).collect();
    let count = rng.usize(1..if seed.is_multiple_of(10) { 70 } else { 12 });
    let mut blocks: Vec<Block> = (0..count).map(|_| func.new_block_before(Block::EXIT)).collect();
    func.jump(Block::ENTRY, blocks[0], &[]);
    blocks.push(Block::EXIT);
    let mut lines = (1..).map(|line| Pos { line, column: 1 });
    for index in 0..count {
        for _ in 0..rng.usize(..3) {
            let [dest, lhs, rhs] = [(); 3].map(|()| vars[rng.usize(..4)]);
            func.push(
                blocks[index],
                Inst::Binary { op: BinaryOp::Add, dest, lhs: lhs.into(), rhs: rhs.into() },
                lines.next().unwrap(),
            );
        }
        let target = |rng: &mut Rng| blocks[if rng.bool() { index + 1 } else { rng.usize(..=count) }];
        let targets: Vec<Block> = (0..rng.usize(1..4)).map(|_| target(&mut rng)).collect();
        let terminator = match targets.len() {
            1 => Terminator::Jump,
            2 => Terminator::Invoke(Call {
                dest: vars[rng.usize(..4)].into(),
                callee: vars[rng.usize(..4)].into(),
                args: Default::default(),
            }),
            _ => Terminator::Switch {
                value: vars[0].into(),
                cases: func.new_operands(&[Operand::ZERO, Operand::ONE]),
            },
        };
        func.terminate(blocks[index], terminator, lines.next().unwrap(), &targets);
    }
    func.set_outputs(vec![vars[1]]);
    func
}

fn functions() -> impl Iterator<Item = Function> {
    (0..600).map(random_function)
}

/// Everything that `next` leads to from `starts`, those included.
fn closure<T: Ord + Copy>(starts: impl IntoIterator<Item = T>, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(item) = pending.pop() {
        if seen.insert(item) {
            pending.extend(next(item));
        }
    }
    seen
}

fn reached(func: &Function, from: Block, allowed: impl Fn(Block) -> bool) -> BTreeSet<Block> {
    closure(Some(from).filter(|&from| allowed(from)), |block| {
        func.succ_blocks(block).filter(|&succ| allowed(succ)).collect()
    })
}

#[test]
fn a_block_dominates_what_cannot_be_reached_without_it() {
    for func in functions() {
        let (dominators, postdominators) = (func.analysis::<Dominators>(), func.analysis::<Postdominators>());
        let all = reached(&func, Block::ENTRY, |_| true);
        let to_exit = |avoided| {
            closure(Some(Block::EXIT).filter(|&exit| Some(exit) != avoided), |block| {
                func.pred_blocks(block).filter(|&pred| Some(pred) != avoided).collect()
            })
        };
        let exiting = to_exit(None);
        for a in func.all_blocks() {
            let (without, exiting_without) =
                (reached(&func, Block::ENTRY, |block| block != a), to_exit(Some(a)));
            for b in func.all_blocks() {
                assert_eq!(dominators.dominates(a, b), all.contains(&b) && !without.contains(&b));
                assert_eq!(
                    postdominators.dominates(a, b),
                    exiting.contains(&b) && !exiting_without.contains(&b)
                );
            }
            let strict = func.all_blocks().filter(|&other| other != a && dominators.dominates(other, a));
            assert_eq!(dominators.idom(a), strict.max_by_key(|&other| dominators.rank(other)));
        }
    }
}

#[test]
fn a_frontier_is_where_dominance_ends() {
    for func in functions() {
        let dominators = func.analysis::<Dominators>();
        let mut frontiers = Frontiers::new(&func, &dominators);
        for &block in dominators.preorder() {
            let ends_at = |&join: &Block| {
                func.pred_blocks(join).any(|pred| dominators.dominates(block, pred))
                    && (join == block || !dominators.dominates(block, join))
            };
            let mut found = frontiers.of(block);
            found.sort();
            assert_eq!(found, Vec::from_iter(func.all_blocks().filter(ends_at).collect::<BTreeSet<_>>()));
        }
    }
}

#[test]
fn loops_are_the_cycles_left_once_the_headers_around_them_are_removed() {
    for func in functions() {
        let loops = func.analysis::<Loops>();
        let all = reached(&func, Block::ENTRY, |_| true);
        let mut regions = vec![(None, all.clone())];
        let mut found = 0;
        while let Some((parent, mut region)) = regions.pop() {
            while let Some(&block) = region.first() {
                let onward = |from| reached(&func, from, |other| region.contains(&other));
                let cycle: BTreeSet<Block> =
                    onward(block).into_iter().filter(|&other| onward(other).contains(&block)).collect();
                region.retain(|other| !cycle.contains(other));
                if cycle.len() == 1 && !func.succ_blocks(block).any(|succ| succ == block) {
                    assert_eq!(loops.innermost(block), parent);
                    continue;
                }
                let own = loops
                    .iter()
                    .find(|&each| loops.parent(each) == parent && loops.contains(each, block))
                    .unwrap();
                assert_eq!(BTreeSet::from_iter(loops.blocks(own).iter().copied()), cycle);
                let is_entry = |&&member: &&Block| {
                    func.pred_blocks(member).any(|pred| all.contains(&pred) && !cycle.contains(&pred))
                };
                let entries: Vec<Block> = cycle.iter().filter(is_entry).copied().collect();
                assert!(entries.contains(&loops.header(own)));
                assert_eq!(loops.is_irreducible(own), entries.len() > 1);
                assert_eq!(loops.depth(own), parent.map_or(0, |parent| loops.depth(parent)) + 1);
                regions.push((
                    Some(own),
                    cycle.into_iter().filter(|&member| member != loops.header(own)).collect(),
                ));
                found += 1;
            }
        }
        assert_eq!(loops.iter().len(), found);
    }
}

/// A block, and the number of its statements that have run.
type Point = (Block, usize);

/// Where a value of `var` can get to from `starts` before it is overwritten.
fn survives(func: &Function, var: Var, starts: impl IntoIterator<Item = Point>) -> BTreeSet<Point> {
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

fn reads(func: &Function, (block, index): Point) -> Vec<Var> {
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
    for func in functions() {
        let liveness = func.analysis::<Liveness>();
        let is_read_from = |var, starts: Vec<Point>| {
            survives(&func, var, starts).into_iter().any(|point| reads(&func, point).contains(&var))
        };
        for block in func.all_blocks() {
            assert!(
                liveness.live_in(block).eq(func.vars().filter(|&var| is_read_from(var, vec![(block, 0)])))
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
                    || liveness.live_out(block).eq(func.vars().filter(|&var| is_read_from(var, after(var))))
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
                BTreeSet::from_iter(reaching.reach_in(block).map(|each| each.pos.line)),
                lines_at((block, 0))
            );
            assert_eq!(
                BTreeSet::from_iter(reaching.reach_out(block).map(|each| each.pos.line)),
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
