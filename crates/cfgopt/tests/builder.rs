//! What a front end meets in the builder.

use cfgopt::ir::{BinaryOp, Literal, Type};
use cfgopt::{Behaviour, FunctionBuilder, Language, Level, ModuleBuilder, Target};

const INT: Type = Type::INT;

fn misuse(body: impl FnOnce(&mut FunctionBuilder<'_>)) -> String {
    let mut module = ModuleBuilder::new();
    let main = module.function("main", &[], INT).unwrap();
    let mut f = module.define(main);
    body(&mut f);
    f.finish().unwrap_err().to_string()
}

#[test]
fn misuse_is_an_error_that_says_what_is_wrong() {
    let messages = [
        misuse(|_| {}),
        misuse(|f| {
            f.ret(0);
            f.at(7, 1);
            f.print(&[]);
        }),
        misuse(|f| {
            let lost = f.label("lost");
            f.jump(lost);
        }),
        misuse(|f| {
            let top = f.label("top");
            f.place(top);
            f.place(top);
        }),
        misuse(|f| f.ret(1.5)),
        misuse(|f| _ = f.binary(BinaryOp::Add, 1, 1.5)),
        misuse(|f| _ = f.call(f.lookup("main").unwrap(), &[1.into()])),
        misuse(|f| {
            let end = f.label("end");
            f.switch(1, &[(2, end), (2, end)], end);
        }),
    ];
    assert_eq!(
        messages.map(|message| message.replace("in `main`", "")),
        [
            ": the function's last statement does not return or jump",
            ", line 7: code is added after a jump or return; `place` a label first",
            ": the label `lost` is jumped to but never placed",
            ": the label `top` is placed twice",
            ": the returned value should be of type `int`, but is of type `float`",
            ": `+` does not apply to these operands; convert them with `unary` first",
            ": `main` takes 0 arguments, but the call gives 1",
            ": the switch has two cases for 2",
        ]
    );
}

#[test]
fn handles_and_declarations_are_checked_across_functions() {
    let mut module = ModuleBuilder::new();
    let [one, two] = ["one", "two"].map(|name| module.function(name, &[("n", INT)], INT).unwrap());
    assert_eq!(module.function("one", &[], INT).unwrap_err().to_string(), "`one` is declared twice");
    let mut f = module.define(one);
    let foreign = f.params()[0];
    f.ret(foreign);
    f.finish().unwrap();
    let mut f = module.define(two);
    f.ret(foreign);
    assert!(f.finish().unwrap_err().to_string().contains("of another function"));
    assert!(module.define(one).finish().unwrap_err().to_string().contains("has a body already"));
    assert!(module.finish().err().unwrap().to_string().starts_with("`two` is declared, but"));
}

#[test]
fn exceptions_globals_and_awkward_names_survive_printing() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = ModuleBuilder::new();
    let total = module.global("total", Literal::Int(40))?;
    let (fail, main) = (module.function("fail", &[("n", INT)], INT)?, module.function("main", &[], INT)?);
    let mut f = module.define(fail);
    f.throw(f.params()[0]);
    f.finish()?;

    let mut f = module.define(main);
    let (handler, end) = (f.label("goto"), f.label("goto"));
    let (outer, inner, total) = (f.variable("if", INT), f.variable("if", Type::FLOAT), f.global(total));
    f.assign(inner, 0.5);
    f.jump_if(false, end);
    f.try_call(fail, &[2.into()], handler);
    f.halt();
    f.place(handler);
    let thrown = f.catch(INT);
    let sum = f.binary(BinaryOp::Add, total, thrown);
    f.assign(outer, sum);
    let address = f.label_address(end);
    f.computed_jump(address, &[end]);
    f.place(end);
    let text = f.string("a \"b\"");
    f.print(&[outer.into(), inner.into(), text]);
    f.ret(0);
    f.finish()?;

    let mut module = module.finish()?;
    for level in [Level::O0, Level::O2] {
        cfgopt::optimize(&mut module, level, Target::Tac);
        let reread = Language::Tac.read(&cfgopt::formats::tac::write(&module), &Default::default())?;
        assert_eq!(Behaviour::of(&reread, &Default::default(), b"")?.output, b"42 0.5 a \"b\"\n");
    }
    Ok(())
}
