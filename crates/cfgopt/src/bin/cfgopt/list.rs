//! `cfgopt passes`

use std::process::ExitCode;

use cfgopt::passes::{Level, Pass, Registry};
use cfgopt::view::View;

use crate::failure::Outcome;
use crate::output::Output;

pub(crate) fn main() -> Outcome {
    let passes = Registry::default().iter().map(describe).collect();
    let analyses = View::ALL.map(|view| (view.name.to_owned(), view.summary.to_owned())).into();
    let repeat = "Run a and b until a round changes nothing, at most `max` rounds";
    let mut pipelines = vec![("repeat(a,b,max=16)".to_owned(), repeat.to_owned())];
    pipelines.extend([Level::O1, Level::O2].map(|level| (format!("-{level:?}"), level.passes().to_owned())));
    let sections: [(&str, Vec<(String, String)>); 3] =
        [("Passes", passes), ("Analyses, for `analyze` or `--passes`", analyses), ("Pipelines", pipelines)];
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
    let (mut name, mut summary) = (pass.name.to_owned(), pass.summary.to_owned());
    if let Some(alias) = pass.alias {
        summary += &format!(" (also `{alias}`)");
    }
    let mut defaults = Vec::new();
    for param in &pass.params {
        defaults.push(format!("{}={}", param.name, param.default));
        summary += &format!("; `{}` is {}", param.name, param.summary);
    }
    if !defaults.is_empty() {
        name += &format!("({})", defaults.join(","));
    }
    (name, summary)
}
