//! Every operator at every width, on the values at which one could go wrong.

use cfgopt::ir::{BinaryOp, Scalar, UnaryOp};

use crate::toolchain::{Build, Toolchain};

const TYPES: [Scalar; 6] = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::Int, Scalar::F32, Scalar::Float];

fn values(ty: Scalar) -> Vec<i64> {
    if !ty.is_float() {
        let (least, greatest) = ty.range().into_inner();
        let words = [0, 1, -1, 2, -2, 7, -7, 8, 33, least, least + 1, greatest, 0x1234_5678_9abc_def1];
        return words.map(|word| ty.wrap(word)).to_vec();
    }
    let floats =
        [0.0, -0.0, 0.5, -1.5, 2.5, 200.7, -129.0, 4e4, 3e9, -3e9, 1e19, 1e30, -f64::INFINITY, f64::NAN];
    let rounded = |float: f64| if ty == Scalar::F32 { (float as f32).into() } else { float };
    floats.map(|float| rounded(float).to_bits() as i64).to_vec()
}

/// One statement, which makes `x` of `a` and `b`.
struct Check {
    statement: String,
    operands: [Scalar; 2],
    result: Scalar,
    /// The operands that it is run on, with each result.
    rows: Vec<[i64; 3]>,
}

fn binary_checks(ty: Scalar, checks: &mut Vec<Check>) {
    use BinaryOp::*;
    let textbook =
        [Add, Sub, Mul, Div, Rem, FloorDiv, BitAnd, BitOr, BitXor, Shl, Shr, And, Or, Lt, Le, Gt, Ge, Eq, Ne];
    let all = textbook.into_iter().chain(BinaryOp::MACHINE);
    for op in all.filter_map(|op| if ty.is_float() { op.for_floats() } else { Some(op) }) {
        let mut add = |rhs: &str, rhs_type, right: &[i64]| {
            let pairs = values(ty).into_iter().flat_map(|a| right.iter().map(move |&b| (a, b)));
            let rows = pairs.filter_map(|(a, b)| Some([a, b, op.eval_as(ty, a, b).ok()?])).collect();
            let (statement, result) =
                (format!("x = a {} {rhs}", op.symbol()), op.result_for(ty).representation());
            checks.push(Check { statement, operands: [ty, rhs_type], result, rows });
        };
        add("b", ty, &values(ty));
        if op.shifts() {
            for count in [Scalar::I8, Scalar::Int].into_iter().filter(|&count| count != ty) {
                add("b", count, &values(count));
            }
        }
        // Code generators have rules of their own for these.
        if op.shifts() || op.divides() {
            for literal in [1, -1, 7, 8, -8, 33, *ty.range().start()] {
                add(&format!("{literal}{}", if ty.is_narrow() { ty.name() } else { "" }), ty, &[literal]);
            }
        }
    }
}

fn unary_checks(ty: Scalar, checks: &mut Vec<Check>) {
    let mut add = |op: UnaryOp, result: Scalar, spelling: String| {
        if op.suits(ty, result) {
            let rows = values(ty).into_iter().map(|a| [a, 0, op.eval_as(ty, result, a)]).collect();
            checks.push(Check { statement: format!("x = {spelling} a"), operands: [ty; 2], result, rows });
        }
    };
    let signs = [("-", UnaryOp::Neg.for_operand(ty)), ("!", UnaryOp::Not), ("~", UnaryOp::BitNot)];
    for (word, op) in UnaryOp::WORDS.into_iter().chain(signs).chain([("bitcast", UnaryOp::Bitcast)]) {
        match op {
            UnaryOp::Bytes => {}
            _ if op.converts() => {
                TYPES.iter().for_each(|&to| add(op, to, format!("{word} {}", to.sized_name())))
            }
            _ => add(op, op.result_for(ty), word.to_owned()),
        }
    }
    for to in TYPES.into_iter().filter(|&to| to != ty) {
        add(UnaryOp::cast(ty, to), to, format!("({})", to.name()));
    }
}

/// A function that prints each row for which the statement gives something else, and how many there are.
fn function(index: usize, Check { statement, operands, result, rows }: &Check) -> String {
    let bytes = |row: &[i64; 3]| {
        let words = row.iter().zip([operands[0], operands[1], *result]);
        words.map(|(&word, ty)| (ty.bytes_of(word) as i64).to_string()).collect::<Vec<_>>()
    };
    let table = rows.iter().flat_map(bytes).collect::<Vec<_>>().join(", ");
    let ([a, b], ty, end) = (operands.map(Scalar::sized_name), result.sized_name(), 24 * rows.len());
    let compare = if result.is_float() {
        "if x != x && right != right goto next\n \
         bits = bitcast x\n right_bits = bitcast right\n if bits == right_bits"
    } else {
        "if x == right"
    };
    format!(
        "const rows{index} = {{{table}}}
func check{index}() {{
    at = 0
again:
    row = rows{index} + at
    a = load {a} row
    b = load {b} row + 8
    right = load {ty} row + 16
    {statement}
    {compare} goto next
    print \"{statement} on {a} and {b}:\", a, b, x, right
next:
    at = at + 24
    if at < {end} goto again
    return at / 24
}}
"
    )
}

pub(crate) fn check(toolchain: Toolchain) {
    let mut checks = Vec::new();
    for ty in TYPES {
        binary_checks(ty, &mut checks);
        unary_checks(ty, &mut checks);
    }
    let mut source: String = checks.iter().enumerate().map(|(index, check)| function(index, check)).collect();
    source += "func main() {\n    rows = 0\n";
    source.extend(
        (0..checks.len()).map(|index| format!("    more = call check{index}()\n    rows = rows + more\n")),
    );
    source += "    print rows\n    return 0\n}\n";
    let build = Build::new(toolchain);
    let object = build.object(&build.file("operators.tac", &source), "-O0");
    let output = build.run(&build.executable(&[&object]), &[]);
    let rows: usize = checks.iter().map(|check| check.rows.len()).sum();
    assert_eq!((output.stdout, output.stderr), (format!("{rows}\n"), String::new()), "{toolchain:?}");
}
