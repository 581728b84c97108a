//! Analyses, graphs and the work of passes, for people and programs to read.

mod analyses;
mod json;
mod per_statement;
mod picture;
mod profile;
mod subject;
mod table;
mod trace;

pub use analyses::{Detail, Format, View, analyze, annotate, draw};
use cfgopt_ir::{BranchWeights, Function, Module};
pub use picture::Picture;
pub use profile::write_profile;
pub use table::write as write_table;
pub use trace::{Diff, Page};

/// What to show, and in how much detail.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Only the functions with these names; all if it is empty. A fragment is `main`.
    pub functions: Vec<String>,
    /// A profile, for heat and `crossing`.
    pub weights: BranchWeights,
    /// Make each statement a node of its own.
    pub per_statement: bool,
    /// Add the gen and kill sets to dataflow problems.
    pub gen_kill: bool,
    /// Show dataflow problems round by round.
    pub steps: bool,
    /// Give the flags of each edge in the table and picture of `cfg`.
    pub edge_flags: bool,
    /// How many registers `interference` may use; without a number, as many as it needs.
    pub registers: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("there is no function `{name}`{}", suggestion(.nearest.as_deref()))]
    NoSuchFunction { name: String, nearest: Option<String> },
    #[error("{title} is too large to lay out ({cause}); choose functions with `--function`, or write DOT")]
    TooLargeToDraw { title: String, cause: String },
    #[error(
        "the page would hold {found} {what}, and the limit is {limit}; \
         choose fewer or smaller functions with `--function`"
    )]
    TooLargeForPage { what: &'static str, found: usize, limit: usize },
}

fn suggestion(nearest: Option<&str>) -> String {
    nearest.map_or(String::new(), |close| format!("; did you mean `{close}`?"))
}

impl Options {
    fn shows(&self, func: &Function) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|name| name == func.name())
    }

    fn check_functions(&self, module: &Module) -> Result<(), Error> {
        self.check_functions_among(module.functions.iter().map(Function::name))
    }

    /// Checks that each of [`functions`](Self::functions) is one of `known`.
    pub fn check_functions_among<'a>(
        &self,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), Error> {
        let names = || known.clone();
        let Some(name) = self.functions.iter().find(|wanted| names().all(|name| name != *wanted)) else {
            return Ok(());
        };
        let nearest = cfgopt_support::nearest(name, names()).map(str::to_owned);
        Err(Error::NoSuchFunction { name: name.clone(), nearest })
    }
}
