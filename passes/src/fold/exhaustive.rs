//! Puts each rule's pattern through the pass, for every value of its operands at 8 bits.
//!
//! An operand that has to be wider, as under `low`, has 16 bits, or is a truth value.

use cfgopt_ir::{Builtin, Const, Function, Inst, Operand, Scalar, Symbols, Type, UnaryOp, Var};
use cfgopt_support::map_in_parallel;
use cfgopt_target::Target;

use super::TABLES;
use super::folder::Folder;
use super::index::Rules;
use super::syntax::{Meaning, NAMES, Name, Op, Rule, Term, parse};

/// Builds a pattern as statements, each of which has its own operands.
struct Instance<'a> {
    func: Function,
    insts: Vec<Inst>,
    /// The type of each name, and its operand.
    names: [Option<(Scalar, Operand)>; NAMES.len()],
    /// The value of each literal name, in the order in which they come.
    literals: &'a [i64],
    literal_types: Vec<Scalar>,
    inputs: Vec<Var>,
}

impl Instance<'_> {
    /// The narrowest type that the term can have.
    fn least_type(term: &Term) -> Scalar {
        let wider = |ty: Scalar| if ty == Scalar::I8 { Scalar::I16 } else { Scalar::I32 };
        match term {
            Term::Name(name) if name.meaning() == Meaning::Truth => Scalar::Int,
            Term::Apply(Op::Binary(op), _) if op.gives_truth() => Scalar::Int,
            Term::Apply(Op::SignExtend | Op::ZeroExtend, terms) => wider(Self::least_type(&terms[0])),
            Term::Apply(Op::Select, terms) => Self::widest(&terms[1..]),
            Term::Apply(Op::Binary(_) | Op::Unary(_), terms) => Self::widest(terms),
            _ => Scalar::I8,
        }
    }

    fn widest(terms: &[Term]) -> Scalar {
        terms.iter().map(Self::least_type).max_by_key(|ty| ty.bits()).expect("there are operands")
    }

    fn add(&mut self, ty: Scalar, inst: impl FnOnce(Var) -> Inst) -> Operand {
        let dest = self.func.new_temp(Type::of(ty));
        self.insts.push(inst(dest));
        dest.into()
    }

    fn name(&mut self, name: Name, ty: Scalar) -> Operand {
        if let Some((_, operand)) = self.names[name.0] {
            return operand;
        }
        let operand = if name.meaning() == Meaning::Literal {
            self.literal_types.push(ty);
            self.func.int_as(self.literals[self.literal_types.len() - 1], ty)
        } else if name.meaning() == Meaning::Truth {
            let arg = self.input(Scalar::Bool);
            self.add(Scalar::Int, |dest| Inst::Unary { op: UnaryOp::Not, dest, arg })
        } else {
            self.input(ty)
        };
        self.names[name.0] = Some((ty, operand));
        operand
    }

    fn input(&mut self, ty: Scalar) -> Operand {
        self.inputs.push(self.func.new_temp(Type::of(ty)));
        self.inputs[self.inputs.len() - 1].into()
    }

    fn build(&mut self, term: &Term, ty: Scalar) -> Operand {
        let (op, terms) = match term {
            &Term::Name(name) => return self.name(name, ty),
            &Term::Number(number) => return self.func.int_as(number, ty),
            Term::Apply(op, terms) => (*op, terms),
        };
        let least = Self::least_type(&terms[0]);
        let (op, from) = match op {
            Op::Binary(op) => {
                let operands = if op.gives_truth() { Self::widest(terms) } else { ty };
                let (lhs, rhs) = (self.build(&terms[0], operands), self.build(&terms[1], operands));
                return self.add(ty, |dest| Inst::Binary { op, dest, lhs, rhs });
            }
            Op::Select => {
                let args =
                    [self.build(&terms[0], least), self.build(&terms[1], ty), self.build(&terms[2], ty)];
                let args = self.func.new_operands(&args);
                return self.add(ty, |dest| Inst::Builtin { op: Builtin::Select, dest: dest.into(), args });
            }
            Op::Unary(op) => (op, ty),
            Op::SignExtend => (UnaryOp::AsInt, least),
            Op::ZeroExtend => (UnaryOp::ZeroExtend, least),
            _ if least.bits() > ty.bits() => (UnaryOp::AsInt, least),
            _ => (UnaryOp::AsInt, if ty == Scalar::I8 { Scalar::I16 } else { Scalar::I32 }),
        };
        let arg = self.build(&terms[0], from);
        self.add(ty, |dest| Inst::Unary { op, dest, arg })
    }
}

fn instance<'a>(pattern: &Term, literals: &'a [i64]) -> Instance<'a> {
    let (func, names) = (Function::fragment(), [None; NAMES.len()]);
    let mut instance =
        Instance { func, insts: Vec::new(), names, literals, literal_types: Vec::new(), inputs: Vec::new() };
    instance.build(pattern, Instance::least_type(pattern));
    instance
}

/// Every value of a type of up to 16 bits. A wider one, which only carries others along, gets 16 bits' worth.
fn values(ty: Scalar) -> Vec<i64> {
    match ty {
        Scalar::Bool => vec![0, 1],
        Scalar::I8 | Scalar::I16 => ty.range().collect(),
        _ => (-128..128).flat_map(|high: i64| (0..256).map(move |low| ty.wrap(high << 12 | low))).collect(),
    }
}

/// Calls `visit` with each way to take one value from each list.
fn each_choice(lists: &[Vec<i64>], chosen: &mut Vec<i64>, visit: &mut dyn FnMut(&[i64])) {
    let Some((list, others)) = lists.split_first() else { return visit(chosen) };
    for &value in list {
        chosen.push(value);
        each_choice(others, chosen, visit);
        chosen.pop();
    }
}

/// Runs the statements on a column of values for each variable. A fault ends a row, which `faults` notes.
fn run(func: &Function, insts: &[Inst], columns: &mut [Vec<i64>], faults: &mut [bool]) -> Vec<i64> {
    let rows = faults.len();
    for inst in insts {
        let column = |operand: Operand| match operand.var() {
            Some(var) => columns[var.as_u32() as usize].clone(),
            None => vec![func.const_of(operand).and_then(Const::word).unwrap(); rows],
        };
        let dest = inst.dest().unwrap();
        columns[dest.as_u32() as usize] = match *inst {
            Inst::Copy { src, .. } => column(src),
            Inst::Unary { op, arg, .. } => {
                let (from, to) = (func.scalar_of(arg), func.scalar_of(dest));
                column(arg).into_iter().map(|a| op.eval_as(from, to, a)).collect()
            }
            Inst::Binary { op, lhs, rhs, .. } => {
                let (ty, mut a, b) = (func.scalar_of(lhs), column(lhs), column(rhs));
                for row in 0..rows {
                    let result = op.eval_as(ty, a[row], b[row]);
                    (a[row], faults[row]) = (result.unwrap_or(0), faults[row] || result.is_err());
                }
                a
            }
            Inst::Builtin { args, .. } => {
                let [c, a, b] = func.three_operands(args).map(column);
                (0..rows).map(|row| if c[row] != 0 { a[row] } else { b[row] }).collect()
            }
            _ => unreachable!("{inst:?}"),
        };
    }
    columns[insts[insts.len() - 1].dest().unwrap().as_u32() as usize].clone()
}

/// Returns whether the rule applied.
fn check(text: &str, rules: &Rules, pattern: &Term, literals: &[i64]) -> bool {
    let Instance { mut func, insts, inputs, .. } = instance(pattern, literals);
    let (block, symbols) = (func.first_block(), Symbols::default());
    for &inst in &insts {
        assert_eq!(func.check_types(inst, &symbols), Ok(()), "{text}");
        func.push(block, inst, Default::default());
    }
    let mut folder = Folder::new(&mut func, &symbols, Target::Native.description(), rules, true);
    let (&last, inner) = insts.split_last().unwrap();
    for &inst in inner {
        folder.define(inst);
    }
    let Some(simpler) = folder.simplify(last) else { return false };
    let after = [inner, &folder.added, &[simpler]].concat();

    // The last input runs through all its values at once.
    let mut lists: Vec<Vec<i64>> = inputs.iter().map(|&input| values(func.scalar_of(input))).collect();
    let fastest = lists.pop().unwrap_or(vec![0]);
    let mut columns = vec![fastest.clone(); func.var_count()];
    each_choice(&lists, &mut Vec::new(), &mut |chosen| {
        for (input, &value) in inputs.iter().zip(chosen) {
            columns[input.as_u32() as usize].fill(value);
        }
        let (mut faulted, mut faults) = (vec![false; fastest.len()], vec![false; fastest.len()]);
        let (old, new) =
            (run(&func, &insts, &mut columns, &mut faulted), run(&func, &after, &mut columns, &mut faults));
        let wrong = (0..old.len()).find(|&row| !faulted[row] && (faults[row] || old[row] != new[row]));
        assert_eq!(wrong.map(|row| fastest[row]), None, "{text} with {literals:?} and {chosen:?}");
    });
    true
}

fn check_rule(rule: Rule) {
    let (text, pattern) = (format!("{rule:?}"), rule.pattern.clone());
    let lists: Vec<Vec<i64>> = instance(&pattern, &[0, 0]).literal_types.into_iter().map(values).collect();
    let (rules, mut has_applied) = (Rules::new([rule]), false);
    each_choice(&lists, &mut Vec::new(), &mut |literals| {
        has_applied |= check(&text, &rules, &pattern, literals)
    });
    assert!(has_applied, "{text} never applies");
}

#[test]
#[ignore = "it takes a few minutes"]
fn every_rule_holds_for_every_value() {
    map_in_parallel(TABLES.into_iter().flat_map(parse).collect(), usize::MAX, check_rule);
}

#[test]
#[should_panic = "with [126]"]
fn a_rule_that_fails_for_one_literal_is_caught() {
    check_rule(parse("x > c => 0 if c >= 126").remove(0));
}
