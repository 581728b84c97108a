//! The C `main` of a whole program: it takes the arguments, runs `main` or the fragment, and exits.

use cfgopt_ir::{Block, Stmt, Symbol, Terminator, Type, Var};
use cfgopt_ir::{Const, Cursor, Declaration, Function, Inst, Literal, Module, Operand, Pos, Raw, Signature};
use cfgopt_target::{Shown, show_result};

use super::exceptions::Exceptions;
use super::runtime::{Runtime, assign_word, text, word};
use crate::Error;

/// Returns the function to export as `main`.
pub(super) fn add(
    module: &mut Module,
    runtime: &Runtime,
    exceptions: &Exceptions,
    inputs: &[(String, String)],
) -> Result<Symbol, Error> {
    let index = module
        .functions
        .iter()
        .position(|func| module.start().is_some_and(|start| std::ptr::eq(start, func)))
        .expect("the module has a start");
    for (name, text) in inputs {
        let (var, value) = module
            .input(name, text)
            .map_err(|_| Error::BadInput { name: name.clone(), text: text.clone() })?;
        assign_first(&mut module.functions[index], var, &value);
    }
    if module.has_c_main() {
        return Ok(c_main(module, runtime, exceptions));
    }
    if module.functions[index].is_fragment() {
        let symbol =
            super::declare(module, "fragment", Declaration::Function(Signature::new(Vec::new(), None)));
        show_result(&mut module.functions[index], |at, shown| show(at, runtime, shown));
        Raw(&mut module.functions[index]).relink(module.symbols.name(symbol), symbol, |symbol| symbol);
    }
    let start = &module.functions[index];
    let params: Vec<(String, Type)> =
        start.params().iter().map(|&param| (start.var_name(param).to_owned(), start[param].ty)).collect();
    let start = start.symbol().expect("it is a function by now");
    let result = module.symbols[start].signature().and_then(|signature| signature.result).unwrap_or_default();
    let takes_text = params.iter().any(|&(_, ty)| ty == Type::STR);
    let known_texts: Vec<String> =
        if takes_text { super::texts(module).into_iter().map(str::to_owned).collect() } else { Vec::new() };
    let may_read = module.conventions.reads_missing_arguments;

    // It runs once the runtime has started, and on the large stack.
    let constructor = module.symbols.constructors.pop();

    let body = define(module, "rt.body", &[], None, |at, _| {
        for known in &known_texts {
            let known = text(at, known);
            runtime.call(at, "rt.know_text", &[known]);
        }
        let args = arguments(at, runtime, &params, may_read);
        if let Some(constructor) = constructor {
            let callee = at.func.constant(Const::Symbol(constructor));
            at.call(Type::INT, callee, &[]);
        }
        let callee = at.func.constant(Const::Symbol(start));
        let status = at.call(result, callee, &args);
        exceptions.report_uncaught(at, runtime);
        let status = word(at, status);
        runtime.call(at, "rt.exit", &[status]);
    });
    Ok(define(module, "rt.main", &[Type::I32, Type::INT], None, |at, params| {
        let body = at.func.constant(Const::Symbol(body));
        runtime.call(at, "rt.start", &[params[0].into(), params[1].into(), body]);
    }))
}

/// The program's own, unless something has to be done after it.
fn c_main(module: &mut Module, runtime: &Runtime, exceptions: &Exceptions) -> Symbol {
    let main = module.start().and_then(Function::symbol).expect("the module has a `main`");
    let signature = module.symbols[main].signature().cloned().expect("`main` is a function");
    if matches!(signature.result, Some(Type::I32 | Type::INT)) && !exceptions.are_caught() {
        return main;
    }
    define(module, "rt.main", &signature.params, Some(Type::INT), |at, params| {
        let args: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
        let callee = at.func.constant(Const::Symbol(main));
        let status = at.call(signature.result.unwrap_or_default(), callee, &args);
        exceptions.report_uncaught(at, runtime);
        let status = word(at, status);
        at.terminate(Terminator::Return(Some(status)), &[Block::EXIT]);
    })
}

pub(super) fn define(
    module: &mut Module,
    name: &str,
    params: &[Type],
    result: Option<Type>,
    fill: impl FnOnce(&mut Cursor<'_>, &[Var]),
) -> Symbol {
    let symbol = super::declare(module, name, Declaration::Function(Signature::new(params.to_vec(), result)));
    let mut func = Function::new(module.symbols.name(symbol), symbol);
    let params: Vec<Var> = params.iter().map(|&ty| func.new_temp(ty)).collect();
    Raw(&mut func).set_params(params.clone());
    fill(&mut Cursor { block: func.first_block(), func: &mut func, pos: Pos::NONE }, &params);
    module.functions.push(func);
    symbol
}

fn arguments(
    at: &mut Cursor<'_>,
    runtime: &Runtime,
    params: &[(String, Type)],
    may_read: bool,
) -> Vec<Operand> {
    let names: Vec<&str> = params.iter().map(|(name, _)| name.as_str()).collect();
    let usage = if params.is_empty() {
        "error: the program takes no arguments".to_owned()
    } else {
        format!("error: the program's arguments are: {}", names.join(" "))
    };
    let expected = [at.func.int(params.len() as i64), at.func.int(may_read.into()), text(at, &usage)];
    runtime.call(at, "rt.expect_arguments", &expected);
    let argument = |(index, (name, ty)): (i64, &(String, Type))| {
        let complaint = text(at, &format!("error: `{name}` needs a value of type `{ty}`, and was given: "));
        let (args, dest) = ([at.func.int(index), runtime.parser(at, *ty), complaint], at.func.new_temp(*ty));
        let word = runtime.call(at, "rt.argument", &args);
        assign_word(at, dest, word);
        dest.into()
    };
    (0..).zip(params).map(argument).collect()
}

fn assign_first(func: &mut Function, dest: Var, value: &Literal) {
    let constant = match value.word() {
        Ok(word) => Const::from_word(word, value.ty()).expect("it was a literal of that type"),
        Err(text) => Const::Str(func.intern(text)),
    };
    let (first, src) = (func.first_block(), func.constant(constant));
    func.prepend(first, &[Stmt { inst: Inst::Copy { dest, src }, pos: Pos::NONE }]);
}

/// A fragment's result goes to standard error, a line for each value.
fn show(at: &mut Cursor<'_>, runtime: &Runtime, shown: Shown<'_>) {
    let lines: Vec<(String, Operand)> = match shown {
        Shown::Returned(value) => Vec::from_iter(value.map(|value| (String::new(), value))),
        Shown::Outputs(outputs) => outputs
            .iter()
            .map(|&output| (format!("{} = ", at.func.var_name(output)), output.into()))
            .collect(),
    };
    runtime.call(at, "rt.to_stderr", &[]);
    for (prefix, value) in lines {
        let prefix = text(at, &prefix);
        runtime.print(at, prefix);
        runtime.print(at, value);
        runtime.put(at, b'\n');
    }
}
