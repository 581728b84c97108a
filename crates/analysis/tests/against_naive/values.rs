//! What variables hold: constants, available assignments and induction variables.

use std::collections::{BTreeMap, BTreeSet};

use cfgopt_analysis::{
    AvailableAssignments, Constancy, Constants, InductionVariable, Loops, Polynomial, induction_variables,
    round_robin, solve,
};
use cfgopt_ir::{BinaryOp, Block, Const, EntityRef, Function, Inst, Operand, Raw, Type, Var};
use fastrand::Rng;

use crate::data::{Point, points, steps};
use crate::{closure, reached};

/// The random functions, with copies, literals and counters among their sums. One variable is a parameter.
fn functions() -> impl Iterator<Item = Function> {
    let mut rng = Rng::with_seed(4);
    crate::functions().map(move |mut func| {
        let param = func.new_temp(Type::INT);
        Raw(&mut func).set_params(vec![param]);
        for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
            let Inst::Binary { dest, lhs, rhs, .. } = func[id].inst else { unreachable!() };
            let literal = func.int(rng.i64(1..3));
            let invariant = if rng.u8(..3) == 0 { param.into() } else { literal };
            let op = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul][rng.usize(..3)];
            let inst = match rng.u8(..8) {
                0 => Inst::Copy { dest, src: lhs },
                1 => Inst::Copy { dest, src: literal },
                2..5 => Inst::Binary { op: BinaryOp::Add, dest, lhs: dest.into(), rhs: invariant },
                5 | 6 => Inst::Binary { op, dest, lhs, rhs: invariant },
                _ => Inst::Binary { op, dest, lhs, rhs },
            };
            func.replace(id, inst);
        }
        func
    })
}

fn inst_at(func: &Function, (block, index): Point) -> Option<Inst> {
    func.stmts(block).get(index).map(|stmt| stmt.inst)
}

fn operands(func: &Function, inst: Inst) -> Vec<Operand> {
    let mut operands = Vec::new();
    func.each_operand(&inst, |operand| operands.push(operand));
    operands
}

fn result(inst: Inst, words: &[i64]) -> i64 {
    if let Inst::Binary { op, .. } = inst { op.eval(words[0], words[1]).unwrap() } else { words[0] }
}

/// A variable that is missing is undefined, and `None` is not a constant.
type Values = BTreeMap<Var, Option<i64>>;

fn values_after(func: &Function, inst: Option<Inst>, dest: Option<Var>, mut values: Values) -> Values {
    let Some(dest) = dest else { return values };
    let value =
        |operand: Operand| operand.var().map_or(Some(func.word_of(operand)), |var| values.get(&var).copied());
    let read: Vec<_> =
        inst.map_or(vec![Some(None)], |inst| operands(func, inst).into_iter().map(value).collect());
    let words: Option<Vec<i64>> = read.iter().map(|value| value.flatten()).collect();
    match words {
        Some(words) => values.insert(dest, Some(result(inst.unwrap(), &words))),
        None if read.contains(&Some(None)) => values.insert(dest, None),
        None => values.remove(&dest),
    };
    values
}

#[test]
fn constants_are_the_greatest_fixed_point_from_statement_to_statement() {
    for func in functions() {
        let mut at: BTreeMap<Point, Values> =
            points(&func).into_iter().map(|point| (point, Values::new())).collect();
        at.insert((Block::ENTRY, 0), [(func.params()[0], None)].into());
        let mut before = BTreeMap::new();
        while before != at {
            before = at.clone();
            for point in points(&func) {
                for (dest, next) in steps(&func, point) {
                    for (var, value) in values_after(&func, inst_at(&func, point), dest, at[&point].clone()) {
                        let known = at.get_mut(&next).unwrap().entry(var).or_insert(value);
                        *known = value.filter(|_| *known == value);
                    }
                }
            }
        }
        let problem = Constants::new(&func);
        let spelt = |value: Option<i64>| {
            value.map_or(Constancy::NotAConstant, |n| Constancy::Constant(Const::Int(n)))
        };
        let expected = |point| Vec::from_iter(at[&point].iter().map(|(&var, &value)| (var, spelt(value))));
        for solution in [solve(&func, &problem), round_robin(&func, &problem).last().unwrap()] {
            for block in func.all_blocks() {
                assert_eq!(solution.at_start[block].defined(), expected((block, 0)));
                assert_eq!(solution.at_end[block].defined(), expected((block, func.stmts(block).len())));
            }
        }
    }
}

#[test]
fn an_assignment_is_available_unless_one_path_lacks_it() {
    for func in functions() {
        let (available, reachable) =
            (func.analysis::<AvailableAssignments>(), reached(&func, Block::ENTRY, |_| true));
        for own in func.all_stmts().map(|stmt| stmt.inst) {
            let (dest, operands) = (own.dest().unwrap(), operands(&func, own));
            let is_literal = matches!(own, Inst::Copy { src, .. } if src.is_const());
            let is_fact = !is_literal && !operands.contains(&dest.into());
            let makes = |point| is_fact && inst_at(&func, point) == Some(own);
            let onward = |point| if makes(point) { Vec::new() } else { steps(&func, point) };
            let kills = |var: Var| var == dest || operands.contains(&var.into());
            let after_kills =
                points(&func).into_iter().flat_map(onward).filter(|step| step.0.is_some_and(kills));
            let starts = after_kills.map(|step| step.1).chain([(Block::ENTRY, 0)]);
            let lacking = closure(starts, |point| onward(point).into_iter().map(|step| step.1).collect());
            for &block in &reachable {
                let mut holdings = available.at_start(&func, block);
                for (index, stmt) in func.stmts(block).iter().enumerate() {
                    let holds = !lacking.contains(&(block, index));
                    assert_eq!(holdings.held_by(dest) == Some(own), holds);
                    if let Inst::Binary { .. } = own {
                        assert_eq!(holdings.holder(own) == Some(dest), holds);
                    }
                    let held = holdings.holder(own).map(|var| (var, holdings.held_by(var)));
                    assert!(held.is_none_or(|(var, inst)| inst == Some(own.with_dest(var))));
                    holdings.step(stmt.inst);
                }
            }
        }
    }
}

/// Takes a random path with random values, and checks what is claimed of each assignment on it.
fn check_on_a_path(func: &Function, claims: &[InductionVariable], rng: &mut Rng) -> usize {
    let mut words: Vec<i64> = func.vars().map(|_| rng.i64(..)).collect();
    let (mut point, mut checked) = ((Block::ENTRY, 0), 0);
    for _ in 0..200 {
        let Some((dest, next)) = rng.choice(steps(func, point)) else { break };
        let stmt = func.stmts(point.0).get(point.1);
        point = next;
        let Some(dest) = dest else { continue };
        let word = |operand: &Operand| {
            operand.var().map(|var| words[var.index()]).or(func.word_of(*operand)).unwrap()
        };
        let sum = |polynomial: &Polynomial| {
            let terms =
                polynomial.terms().map(|(product, n)| product.iter().map(word).fold(n, i64::wrapping_mul));
            terms.fold(0, i64::wrapping_add)
        };
        let read = |inst| Vec::from_iter(operands(func, inst).iter().map(word));
        let new = stmt.map_or(rng.i64(..), |stmt| result(stmt.inst, &read(stmt.inst)));
        for claim in claims {
            let Some(nth) = claim.positions.iter().position(|&pos| stmt.is_some_and(|s| s.pos == pos)) else {
                continue;
            };
            let offset = if claim.basic == dest { &claim.steps[nth] } else { &claim.offset };
            assert_eq!(
                new,
                sum(&claim.factor).wrapping_mul(words[claim.basic.index()]).wrapping_add(sum(offset))
            );
            checked += usize::from(claim.basic != dest);
        }
        words[dest.index()] = new;
    }
    checked
}

#[test]
fn induction_variables_include_the_plain_cases_and_hold_on_every_path() {
    let (mut rng, mut derived_checked) = (Rng::with_seed(5), 0);
    for func in functions() {
        let (loops, mut claims) = (func.analysis::<Loops>(), Vec::new());
        for (each, found) in induction_variables(&func) {
            assert_eq!(found.is_err(), loops.is_irreducible(each));
            let Ok(found) = found else { continue };
            let code =
                Vec::from_iter(loops.blocks(each).iter().flat_map(|&block| func.insts_and_call(block)));
            let assigning = |var| Vec::from_iter(code.iter().filter(|(inst, _)| inst.dest() == Some(var)));
            let is_invariant = |operand: Operand| operand.var().is_none_or(|var| assigning(var).is_empty());
            let is_basic = |var: Var| {
                let adds = |inst| match inst {
                    Inst::Binary { op: BinaryOp::Add, lhs, rhs, .. } => {
                        lhs == var.into() && is_invariant(rhs)
                    }
                    _ => false,
                };
                !assigning(var).is_empty() && assigning(var).iter().all(|(inst, _)| adds(*inst))
            };
            for var in func.vars() {
                let basic = match assigning(var)[..] {
                    _ if is_basic(var) => Some(var),
                    [&(Inst::Binary { lhs, rhs, .. }, _)] if is_invariant(rhs) => {
                        lhs.var().filter(|&i| is_basic(i))
                    }
                    _ => None,
                };
                let own = found.iter().find(|own| own.var == var);
                assert!(basic.is_none() || own.map(|own| own.basic) == basic);
                let all = BTreeSet::from_iter(assigning(var).iter().map(|each| each.1));
                assert!(own.is_none_or(|own| own.positions.iter().eq(&all)));
            }
            claims.extend(found);
        }
        derived_checked += check_on_a_path(&func, &claims, &mut rng);
    }
    assert!(derived_checked > 50, "{derived_checked}");
}
