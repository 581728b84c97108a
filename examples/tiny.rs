//! A complete compiler, from a tiny language to an optimised executable.
//!
//! `cargo run --example tiny examples/collatz.tiny collatz && echo 1000000 | ./collatz`
//!
//! statement  = "while" expression block | "if" expression block | "print" expression | NAME "=" expression
//! block      = "{" statement* "}"
//! expression = NUMBER | NAME | "read" | "(" expression ")" | expression OPERATOR expression

use std::collections::HashMap;

use cfgopt::ir::{BinaryOp, Type, Value, Variable};
use cfgopt::{FunctionBuilder, Level, Module, ModuleBuilder};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// From the loosest to the tightest.
const OPERATORS: [&[(&str, BinaryOp)]; 3] = [
    &[("<", BinaryOp::Lt), (">", BinaryOp::Gt), ("==", BinaryOp::Eq)],
    &[("+", BinaryOp::Add), ("-", BinaryOp::Sub)],
    &[("*", BinaryOp::Mul), ("/", BinaryOp::Div), ("%", BinaryOp::Rem)],
];

struct Compiler<'a> {
    /// The words that are still to come, the next one last.
    words: Vec<&'a str>,
    variables: HashMap<&'a str, Variable>,
    f: FunctionBuilder<'a>,
}

impl<'a> Compiler<'a> {
    fn next(&mut self) -> Result<&'a str> {
        Ok(self.words.pop().ok_or("the program ends too soon")?)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.words.pop_if(|next| *next == word).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(format!("expected `{word}`").into()) }
    }

    fn statement(&mut self) -> Result<()> {
        match self.next()? {
            keyword @ ("while" | "if") => {
                let (test, done) = (self.f.label("test"), self.f.label("done"));
                self.f.place(test);
                let condition = self.expression(0)?;
                self.f.jump_unless(condition, done);
                self.expect("{")?;
                while !self.eat("}") {
                    self.statement()?;
                }
                self.f.jump(if keyword == "while" { test } else { done });
                self.f.place(done);
            }
            "print" => {
                let value = self.expression(0)?;
                self.f.print(&[value]);
            }
            name => {
                self.expect("=")?;
                let value = self.expression(0)?;
                let variable = self.variables.entry(name).or_insert_with(|| self.f.variable(name, Type::INT));
                self.f.assign(*variable, value);
            }
        }
        Ok(())
    }

    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(&(_, op)) = operators.iter().find(|(word, _)| self.eat(word)) {
            let right = self.expression(level + 1)?;
            left = self.f.binary(op, left, right);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value> {
        Ok(match self.next()? {
            "read" => self.f.read(Type::INT),
            "(" => self.expression(0).and_then(|value| self.expect(")").map(|()| value))?,
            name if let Some(&variable) = self.variables.get(name) => variable.into(),
            word => word.parse::<i64>().map_err(|_| format!("`{word}` has no value"))?.into(),
        })
    }
}

fn compile(source: &str) -> Result<Module> {
    let mut module = ModuleBuilder::new();
    let main = module.function("main", &[], Type::INT)?;
    let spaced = source.replace('(', " ( ").replace(')', " ) ");
    let words = spaced.split_whitespace().rev().collect();
    let mut compiler = Compiler { words, variables: HashMap::new(), f: module.define(main) };
    while !compiler.words.is_empty() {
        compiler.statement()?;
    }
    compiler.f.ret(0);
    compiler.f.finish()?;
    Ok(module.finish()?)
}

fn main() -> Result<()> {
    let [_, source, executable] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tiny SOURCE EXECUTABLE".into());
    };
    Ok(cfgopt::build(compile(&std::fs::read_to_string(source)?)?, Level::O2, executable)?)
}

#[test]
fn the_longest_collatz_sequence_below_100_starts_at_97() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (executable, source) = (folder.path().join("collatz"), include_str!("collatz.tiny"));
    cfgopt::build(compile(&source.replace("read", "100"))?, Level::O2, &executable)?;
    assert_eq!(std::process::Command::new(executable).output()?.stdout, b"97\n118\n");
    Ok(())
}
