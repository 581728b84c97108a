//! `cfgopt passes`

use std::process::ExitCode;

use cfgopt::passes::{Level, Pass, Registry};
use cfgopt::view::View;

use crate::failure::Outcome;
use crate::output::Output;

pub(crate) fn main() -> Outcome {
    let passes = Registry::default().iter().map(describe).collect();
    let repeat = (
        "repeat(a,b,max=16)".to_owned(),
        "Run a and b until a round changes nothing, at most `max` rounds".to_owned(),
    );
    let analyses = View::ALL.map(|view| (view.name.to_owned(), view.summary.to_owned())).into();
    let levels = [Level::O1, Level::O2].map(|level| (format!("-{level:?}"), level.passes().to_owned()));
    let sections: [(&str, Vec<(String, String)>); 3] = [
        ("Passes", passes),
        ("Analyses, for `analyze` or `--passes`", analyses),
        ("Pipelines", [[repeat].as_slice(), &levels].concat()),
    ];
    let width = sections.iter().flat_map(|(_, rows)| rows).map(|(name, _)| name.len()).max().unwrap_or(0);
    Output::stdout().write(|out| {
        for (index, (title, rows)) in sections.iter().enumerate() {
            writeln!(out, "{}{title}:", if index == 0 { "" } else { "\n" })?;
            for (name, summary) in rows {
                writeln!(out, "  {name:width$}  {summary}")?;
            }
        }
        Ok(())
    })?;
    Ok(ExitCode::SUCCESS)
}

fn describe(pass: &Pass) -> (String, String) {
    let defaults: Vec<String> =
        pass.params.iter().map(|param| format!("{}={}", param.name, param.default)).collect();
    let name = if defaults.is_empty() {
        pass.name.to_owned()
    } else {
        format!("{}({})", pass.name, defaults.join(","))
    };
    let params = pass.params.iter().map(|param| format!("; `{}` is {}", param.name, param.summary));
    let alias = pass.alias.map(|alias| format!(" (also `{alias}`)"));
    (name, std::iter::once(pass.summary.to_owned()).chain(alias).chain(params).collect())
}
