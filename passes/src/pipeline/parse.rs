//! Reads `a,b(max=8),repeat(c,d)`.

use super::pass::{Invocation, Param, Pass};

/// Passes in order, with their parameters. Make one with [`Registry::parse`](crate::Registry::parse).
#[derive(Clone, Default)]
pub struct Pipeline {
    pub(super) steps: Vec<Step>,
}

#[derive(Clone)]
pub(super) enum Step {
    Pass(Invocation),
    /// Runs the steps until a round changes nothing, or for `rounds` rounds.
    Repeat {
        steps: Vec<Step>,
        rounds: u64,
    },
}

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
    #[error("expected {expected} in the pipeline, {}", place(.rest))]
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

fn place(rest: &str) -> String {
    if rest.is_empty() { "but it ends".to_owned() } else { format!("at `{rest}`") }
}

pub(super) fn parse(text: &str, passes: &[Pass]) -> Result<Pipeline, PipelineError> {
    let mut parser = Parser { passes, rest: text };
    let (steps, _) = parser.steps(0)?;
    if parser.rest.trim().is_empty() { Ok(Pipeline { steps }) } else { Err(parser.expected("`,`")) }
}

pub(super) fn find<'a>(passes: &'a [Pass], name: &str) -> Option<&'a Pass> {
    passes.iter().find(|pass| pass.name == name || pass.alias == Some(name))
}

fn unknown_param(pass: &'static str, name: &str, params: &[Param]) -> PipelineError {
    let nearest = cfgopt_support::nearest(name, params.iter().map(|param| param.name));
    PipelineError::UnknownParam { pass, name: name.to_owned(), nearest }
}

struct Parser<'a> {
    passes: &'a [Pass],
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
        let (mut steps, mut rounds) = (Vec::new(), ROUNDS.default);
        loop {
            match self.word() {
                "" if self.rest.starts_with(['(', '=']) => return Err(self.expected("a pass name")),
                "" => {}
                name if depth > 0 && self.eat('=') => rounds = self.argument(REPEAT, name, &[ROUNDS])?.1,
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
                return Ok((steps, rounds));
            }
        }
    }

    fn invocation(&mut self, name: &str) -> Result<Invocation, PipelineError> {
        let pass = find(self.passes, name).ok_or_else(|| {
            let known = self.passes.iter().flat_map(|pass| pass.alias.into_iter().chain([pass.name]));
            PipelineError::UnknownPass {
                name: name.to_owned(),
                nearest: cfgopt_support::nearest(name, known.chain([REPEAT])),
            }
        })?;
        let mut args = Vec::new();
        if self.eat('(') && !self.eat(')') {
            loop {
                let param = self.word();
                let arg = match pass.params.iter().find(|known| known.name == param) {
                    _ if self.eat('=') => self.argument(pass.name, param, &pass.params)?,
                    // A switch needs only its name.
                    Some(&Param { name, max: 1, .. }) => (name, 1),
                    None if !param.is_empty() && param.parse::<u64>().is_err() => {
                        return Err(unknown_param(pass.name, param, &pass.params));
                    }
                    _ => return Err(self.expected("`name=value`")),
                };
                // Of two values for one parameter, the later one counts.
                args.insert(0, arg);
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
    ) -> Result<(&'static str, u64), PipelineError> {
        let param = params
            .iter()
            .find(|param| param.name == name)
            .ok_or_else(|| unknown_param(pass, name, params))?;
        let (Param { name, max, .. }, value) = (*param, self.word());
        let bad_value = || PipelineError::BadValue { pass, name, max, value: value.to_owned() };
        Ok((name, value.parse().ok().filter(|&value| value <= max).ok_or_else(bad_value)?))
    }
}
