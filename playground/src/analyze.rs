//! One analysis, as its table and its picture.

use cfgopt::view::{self, Format, Picture, View};
use serde::{Deserialize, Serialize};

use crate::emit::written;
use crate::job::{Job, parsed};
use crate::problem::Problems;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Choice {
    analysis: String,
    is_of_result: bool,
    per_statement: bool,
    gen_kill: bool,
    steps: bool,
    edge_flags: bool,
    registers: String,
}

#[derive(Serialize)]
pub(crate) struct Analysis {
    table: String,
    picture: Option<String>,
    /// Why there is no picture.
    excuse: Option<String>,
}

pub(crate) fn analyze(job: &Job, choice: &Choice) -> Result<Analysis, Problems> {
    let Choice { ref analysis, is_of_result, per_statement, gen_kill, steps, edge_flags, .. } = *choice;
    let view =
        View::named(analysis).ok_or_else(|| Problems::other(format!("unknown analysis `{analysis}`")))?;
    let module = if is_of_result { job.optimized()? } else { job.read()? };
    let registers = parsed("registers", &choice.registers)?;
    let options =
        view::Options { per_statement, gen_kill, steps, edge_flags, registers, ..job.view_options() };
    let table = written(|out| view::analyze(out, &module, &[view], Format::Text, &options))?;
    let options = view::Options { steps: false, ..options };
    let picture =
        written(|out| view::analyze(out, &module, &[view], Format::Picture(Picture::Svg), &options));
    Ok(Analysis { table, excuse: picture.as_ref().err().map(ToString::to_string), picture: picture.ok() })
}
