//! Reads `a,b(max=8),repeat(c,d)`.

use super::{Invocation, Param, Pipeline, Registry, Step};
use crate::Level;

const REPEAT: &str = "repeat";
const ROUNDS: Param = Param { name: "max", default: 16, max: 1000, summary: "the most rounds" };
const MAX_NESTING: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PipelineError {
    #[error("unknown pass `{name}`{}", did_you_mean(*.nearest))]
    UnknownPass { name: String, nearest: Option<&'static str> },
    #[error("`{pass}` has no parameter `{name}`{}", did_you_mean(*.nearest))]
    UnknownParam { pass: &'static str, name: String, nearest: Option<&'static str> },
    #[error("`{name}` of `{pass}` takes a whole number up to {max}, not `{value}`")]
    BadValue { pass: &'static str, name: &'static str, max: u64, value: String },
    #[error("expected {expected} in the pipeline, {}", if .rest.is_empty() { "but it ends".into() } else { format!("at `{}`", .rest) })]
    Syntax { expected: &'static str, rest: String },
    #[error("`repeat` may be nested at most {MAX_NESTING} deep")]
    TooDeep,
}

fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map_or_else(
        || "; `cfgopt passes` lists them all".to_owned(),
        |name| format!("; did you mean `{name}`?"),
    )
}

impl Registry {
    pub fn parse(&self, text: &str) -> Result<Pipeline, PipelineError> {
        let mut parser = Parser { registry: self, rest: text };
        let (steps, _) = parser.steps(0)?;
        if parser.rest.trim().is_empty() { Ok(Pipeline { steps }) } else { Err(parser.expected("`,`")) }
    }

    /// A standard pipeline.
    pub fn level(&self, level: Level) -> Pipeline {
        self.parse(level.passes()).expect("the standard pipelines name built-in passes")
    }
}

struct Parser<'a> {
    registry: &'a Registry,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) =
            text.split_at(text.find(|c: char| c.is_whitespace() || ",()=".contains(c)).unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn expected(&self, expected: &'static str) -> PipelineError {
        PipelineError::Syntax { expected, rest: self.rest.trim().to_owned() }
    }

    fn close(&mut self) -> Result<(), PipelineError> {
        if self.eat(')') { Ok(()) } else { Err(self.expected("`,` or `)`")) }
    }

    /// The steps up to a closing parenthesis or the end, and the round limit if they are repeated.
    fn steps(&mut self, depth: usize) -> Result<(Vec<Step>, u64), PipelineError> {
        let (mut steps, mut rounds) = (Vec::new(), [ROUNDS.default]);
        loop {
            match self.word() {
                "" if self.rest.starts_with(['(', '=']) => return Err(self.expected("a pass name")),
                "" => {}
                name if depth > 0 && self.eat('=') => self.argument(REPEAT, name, &[ROUNDS], &mut rounds)?,
                REPEAT if depth == MAX_NESTING => return Err(PipelineError::TooDeep),
                REPEAT if !self.eat('(') => return Err(self.expected("`(` after `repeat`")),
                REPEAT => {
                    let (inner, rounds) = self.steps(depth + 1)?;
                    self.close()?;
                    steps.push(Step::Repeat { steps: inner, rounds });
                }
                name => steps.push(Step::Pass(self.invocation(name)?)),
            }
            if !self.eat(',') {
                return Ok((steps, rounds[0]));
            }
        }
    }

    fn invocation(&mut self, name: &str) -> Result<Invocation, PipelineError> {
        let pass = self.registry.find(name).ok_or_else(|| {
            let known = self.registry.iter().flat_map(|pass| pass.alias.into_iter().chain([pass.name]));
            PipelineError::UnknownPass {
                name: name.to_owned(),
                nearest: cfgopt_ir::nearest(name, known.chain([REPEAT])),
            }
        })?;
        let mut args: Vec<u64> = pass.params.iter().map(|param| param.default).collect();
        if self.eat('(') && !self.eat(')') {
            loop {
                let param = self.word();
                if !self.eat('=') {
                    return Err(self.expected("`name=value`"));
                }
                self.argument(pass.name, param, &pass.params, &mut args)?;
                if !self.eat(',') {
                    break;
                }
            }
            self.close()?;
        }
        Ok(Invocation { pass: pass.clone(), args })
    }

    /// The value after `name=`.
    fn argument(
        &mut self,
        pass: &'static str,
        name: &str,
        params: &[Param],
        args: &mut [u64],
    ) -> Result<(), PipelineError> {
        let index = params.iter().position(|param| param.name == name).ok_or_else(|| {
            let nearest = cfgopt_ir::nearest(name, params.iter().map(|param| param.name));
            PipelineError::UnknownParam { pass, name: name.to_owned(), nearest }
        })?;
        let (Param { name, max, .. }, value) = (params[index], self.word());
        let bad_value = || PipelineError::BadValue { pass, name, max, value: value.to_owned() };
        args[index] = value.parse().ok().filter(|&value| value <= max).ok_or_else(bad_value)?;
        Ok(())
    }
}
