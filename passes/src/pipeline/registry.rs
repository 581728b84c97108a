//! The passes that a pipeline may name.

use super::parse::parse;
use super::{Pass, Pipeline, PipelineError};
use crate::table::{Level, built_in};

#[derive(Clone)]
pub struct Registry {
    passes: Vec<Pass>,
}

impl Default for Registry {
    /// The built-in passes.
    fn default() -> Self {
        Self { passes: built_in() }
    }
}

impl Registry {
    /// Adds a pass, in place of any with the same name.
    pub fn add(&mut self, pass: Pass) {
        self.passes.retain(|other| other.name != pass.name);
        self.passes.push(pass);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter()
    }

    pub fn find(&self, name: &str) -> Option<&Pass> {
        super::parse::find(&self.passes, name)
    }

    /// Reads `a,b(max=8),repeat(c,d)`.
    pub fn parse(&self, text: &str) -> Result<Pipeline, PipelineError> {
        parse(text, &self.passes)
    }

    /// A standard pipeline.
    pub fn level(&self, level: Level) -> Pipeline {
        self.parse(level.passes()).expect("the standard pipelines name built-in passes")
    }
}
