//! A pass of your own, in a pipeline with the built-in ones: `cargo run --example custom_pass`

use cfgopt::ir::{BinaryOp, Function, Inst, Symbols};
use cfgopt::passes::{Context, Pass};
use cfgopt::{Language, Options};

const SOURCE: &str = "func main(n) {\n    size = 4 + 4\n    print n * size\n}";

/// `x * 8` becomes `x << 3`.
fn shift(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    for id in func.blocks().flat_map(|block| func.inst_ids(block)).collect::<Vec<_>>() {
        if let Inst::Binary { op: BinaryOp::Mul, dest, lhs, rhs } = func[id].inst
            && let Some(factor) = func.word_of(rhs).filter(|factor| factor.count_ones() == 1)
        {
            context.changed(func, id, "products turned into shifts", |say| {
                format!("made a shift of {}: {factor} is a power of two", say.code(func[id].inst))
            });
            let rhs = func.int(factor.trailing_zeros().into());
            func.replace(id, Inst::Binary { op: BinaryOp::Shl, dest, lhs, rhs });
        }
    }
}

fn optimized() -> Result<String, Box<dyn std::error::Error>> {
    let mut registry = cfgopt::registry();
    registry.add(Pass::on_functions("shift", "Multiply by powers of two with a shift", shift));
    let pipeline = registry.parse("sccp,shift,dce")?;
    Ok(cfgopt::optimize_text(SOURCE, Language::Tac, Language::Tac, &pipeline, &Options::default())?.text())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    print!("{}", optimized()?);
    Ok(())
}

#[test]
fn it_sees_the_constant_that_sccp_found() {
    assert_eq!(optimized().unwrap(), "func main(n) {\n    t1 = n << 3\n    print t1\n}\n");
}
