//! Every integer operator on every value of 8 bits: folded, simplified, interpreted and compiled. Also
//! every comparison at the edges of that width, after another and at the head of a loop.

use cfgopt::Language;
use cfgopt::ir::Inst;
use cfgopt::passes::{Level, Registry, RunOptions, Runner};
use rayon::prelude::*;

use crate::case::Case;
use crate::check::{self, Subject};
use crate::native::BackEnd;
use crate::outcome::End;
use crate::template::Template;

const BINARY: &str = "+ - * / % floordiv udiv urem & | ^ << >> ushr rotl rotr mulhi umulhi min max umin umax \
                      < <= > >= == != ult ule ugt uge";
const DIVISIONS: [&str; 5] = ["/", "%", "floordiv", "udiv", "urem"];
const UNARY: &str = "-,~,!,abs ,clz ,ctz ,popcount ,bswap ,(i16) ,(i32) ,(int) ,zext i16 ,zext i32 ,\
                     zext i64 ,(f32) ,(float) ,utof f32 ,utof f64 ";

/// The hash is a bijection of each value, so no single wrong one can hide.
const MIX: &str = "wide = (int) result; hash = hash * 1000003; hash = hash + wide";

fn all_values() -> impl Iterator<Item = String> + Clone {
    (i8::MIN..=i8::MAX).map(|value| format!("{value}i8"))
}

fn right_operands(op: &str) -> impl Iterator<Item = String> + Clone {
    all_values().filter(move |value| value != "0i8" || !DIVISIONS.contains(&op))
}

/// A program that runs `body` for each `x`, and prints what that leaves in `hash`.
fn for_each_x(body: &str) -> String {
    let step = "x = x + 1; if x != 0 goto next_x";
    format!("func main() {{; x = 0i8; next_x: hash = 0; {body}; print x, hash; {step}; }}")
}

fn case(program: String, passes: &str, back_end: Option<BackEnd>) -> Case {
    Case {
        template: Template { lines: vec![program], renamings: Vec::new() },
        rounds: vec![vec![passes.to_owned()]],
        language: Language::Tac,
        back_end,
        is_joined: false,
        max_steps: 1 << 24,
        args: [0; 2],
        input: "",
    }
}

/// The case's program, which must run to its end.
fn read(case: &Case, what: &str) -> Subject {
    let subject = Subject::new(case, &case.template.twin()).unwrap_or_else(|error| panic!("{what}: {error}"));
    assert_eq!(subject.outcome.end, End::Exited(0), "{what}");
    subject
}

fn check(program: String, passes: &str, back_end: Option<BackEnd>, what: &str) {
    let case = case(program, passes, back_end);
    read(&case, what);
    if let Some(failure) = check::failure(&case, &Registry::default()) {
        panic!("`{what}`: {:?}: {:.2000}", failure.problem, failure.detail);
    }
}

fn each_binary(check: impl Fn(&str) + Sync + Send) {
    BINARY.split(' ').collect::<Vec<_>>().into_par_iter().for_each(check);
}

/// With both operands in variables, and with either a literal, for which back ends have other code.
fn check_compiled(back_end: BackEnd) {
    each_binary(|op| {
        let first = if DIVISIONS.contains(&op) { "1i8" } else { "0i8" };
        let mut body =
            format!("y = {first}; next_y: result = x {op} y; {MIX}; y = y + 1; if y != 0 goto next_y");
        for literal in [-128, -127, -8, -2, -1, 1, 2, 3, 7, 8, 9, 10, 64, 127] {
            body += &format!(
                "; result = x {op} {literal}i8; {MIX}; y = x | 1; result = {literal}i8 {op} y; {MIX}"
            );
        }
        check(for_each_x(&body), "", Some(back_end), op);
    });
    let body: Vec<String> =
        (0..).zip(UNARY.split(',')).map(|(index, op)| format!("r{index} = {op}x; print r{index}")).collect();
    check(for_each_x(&body.join("; ")), "", Some(back_end), "the unary operators");
}

#[test]
fn the_interpreter_and_cranelift_know_every_operator_at_8_bits() {
    check_compiled(BackEnd::Cranelift);
}

#[test]
#[ignore = "needs clang 15 or later, as `clang` or named in CLANG"]
fn llvm_ir_knows_every_operator_at_8_bits() {
    check_compiled(BackEnd::Llvm);
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn cranelift_for_aarch64_knows_every_operator_at_8_bits() {
    check_compiled(BackEnd::Emulated);
}

#[test]
fn simplifying_keeps_every_operator_with_any_literal_at_8_bits() {
    each_binary(|op| {
        let y = if DIVISIONS.contains(&op) { "x umax 1" } else { "x" };
        let on_the_right = right_operands(op).map(|literal| format!("result = x {op} {literal}; {MIX}; "));
        let on_the_left = all_values().map(|literal| format!("result = {literal} {op} y; {MIX}; "));
        let body: String = on_the_right.chain(on_the_left).collect();
        check(for_each_x(&format!("y = {y}; {body}result = y {op} y; {MIX}")), Level::O1.passes(), None, op);
    });
}

/// Each group of `expressions` is a line of output, in a function of its own.
fn check_folded(expressions: impl Iterator<Item = Vec<String>>, what: &str) {
    let (mut functions, mut calls) = (String::new(), String::new());
    for (number, group) in expressions.enumerate() {
        functions += &format!("func line{number}() {{\n");
        functions.extend((0..).zip(&group).map(|(index, value)| format!("r{index} = {value}\n")));
        let names: Vec<String> = (0..group.len()).map(|index| format!("r{index}")).collect();
        functions += &format!("print {}\n}}\n", names.join(", "));
        calls += &format!("call line{number}()\n");
    }
    let mut subject = read(&case(format!("{functions}func main() {{\n{calls}}}"), "", None), what);
    let pipeline = Registry::default().parse("sccp,dce").unwrap();
    Runner::new(&pipeline, RunOptions::default()).module(&mut subject.module).unwrap();
    let computes = |inst| matches!(inst, Inst::Binary { .. } | Inst::Unary { .. });
    let is_folded =
        !subject.module.functions.iter().flat_map(|func| func.all_stmts()).any(|stmt| computes(stmt.inst));
    assert!(is_folded, "`{what}` is not folded");
    subject.run_again().unwrap_or_else(|difference| panic!("`{what}`: {difference}"));
}

#[test]
fn folding_knows_every_operator_at_8_bits() {
    each_binary(|op| {
        check_folded(all_values().map(|x| right_operands(op).map(|y| format!("{x} {op} {y}")).collect()), op);
    });
    for op in UNARY.split(',') {
        // `--1` is refused, and `abs (1)` is a call.
        let applied = |x| if op == "-" { format!("-({x})") } else { format!("{op}{x}") };
        check_folded(all_values().map(|x| vec![applied(x)]), op);
    }
}

const COMPARISONS: [&str; 10] = ["<", "<=", ">", ">=", "==", "!=", "ult", "ule", "ugt", "uge"];
/// Where an integer wraps, as a signed or an unsigned number.
const EDGES: [i64; 8] = [-128, -127, -2, -1, 0, 1, 126, 127];

#[test]
fn one_comparison_decides_another_only_where_it_must_at_8_bits() {
    let bounds: Vec<String> = EDGES.iter().map(i64::to_string).chain(["y".to_owned()]).collect();
    let tests =
        || COMPARISONS.iter().flat_map(|op| bounds.iter().map(move |bound| format!("x {op} {bound}")));
    let all: String = tests().map(|test| format!("result = {test}; {MIX}; ")).collect();
    tests().collect::<Vec<_>>().into_par_iter().for_each(|guard| {
        let body = format!("y = x * 37; ifFalse {guard} goto skip; {all}skip:");
        check(for_each_x(&body), "gvn,thread", None, &guard);
    });
}

#[test]
fn a_loop_at_8_bits_goes_only_if_it_ends() {
    let registry = Registry::default();
    let counts = COMPARISONS.iter().flat_map(|op| [1, -1, 2, -2, 4].map(|step| (op, step)));
    for ((op, step), bound) in counts.flat_map(|count| EDGES.map(|bound| (count, bound))) {
        let limits = [bound.to_string(), "(i8) b".to_owned()];
        for (start, limit) in limits.iter().flat_map(|limit| [(0, limit), (1, limit)]) {
            let repeat = format!("top: ifFalse i {op} limit goto done; i = i + {step}; goto top; done:");
            let program =
                format!("func main(a, b) {{; i = (i8) a; limit: i8 = {limit}; {repeat}; print 1; }}");
            let case =
                Case { args: [start, bound], max_steps: 4000, ..case(program, Level::O2.passes(), None) };
            assert!(check::read(&case).is_ok_and(|subject| subject.is_some()), "{}", case.to_file());
            if let Some(failure) = check::failure(&case, &registry) {
                panic!("{:?}:\n{}{}", failure.problem, case.to_file(), failure.detail);
            }
        }
    }
}
