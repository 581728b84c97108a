//! Runs a program before its pipeline and after it, as `run --compare` does.

use std::cell::RefCell;
use std::io::{self, Write};

use cfgopt::Comparison;
use cfgopt::interp::{self, Ending, Streams};
use serde::{Deserialize, Serialize};

use crate::job::{Job, items};
use crate::problem::Problems;

/// A loop that prints for ever must not fill the browser's memory before it is stopped.
const MAX_SHOWN_BYTES: usize = 100_000;

#[derive(Deserialize)]
pub(crate) struct Start {
    args: Vec<String>,
    /// As in `--set`.
    set: String,
    input: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outcome {
    /// Of the original program, like its output.
    ending: String,
    has_faulted: bool,
    /// The line of the fault, if that is in the text.
    line: Option<u32>,
    /// The instructions executed before the pipeline and after it.
    counts: [u64; 2],
    /// How the two runs compare.
    verdict: String,
    is_same: bool,
}

pub(crate) fn run(job: &Job, start: &Start, print: &mut dyn Write) -> Result<Outcome, Problems> {
    let mut module = job.read()?;
    job.language()?.refuse_opaque(&mut module)?;
    cfgopt::formats::refuse_doubts(&module, "running the program")?;
    let (pipeline, run_options) = (job.pipeline()?, job.run_options()?);
    let options = start.options()?;
    interp::check_start(&module, &options)?;

    // A comparison keeps its output to itself, so a first run shows that as it comes, even if it never ends.
    let shown = RefCell::new(Shown { print, room: Some(MAX_SHOWN_BYTES) });
    let (input, output, errors) = (&mut start.input.as_bytes(), &mut Stream(&shown), &mut Stream(&shown));
    interp::run_with(&module, &options, Streams { input, output, errors })?;

    let Comparison { before, after, culprit, misprint } =
        cfgopt::compare(&module, &pipeline, &run_options, &options, start.input.as_bytes())?;
    let difference =
        culprit.map(|culprit| culprit.to_string()).or(misprint.map(|misprint| misprint.to_string()));
    let sameness = if before.ending == after.ending || !before.may_go_on() {
        "same behaviour"
    } else {
        "same behaviour up to the original's fault"
    };
    let (ending, line) = match &before.ending {
        Ending::Exited(value) => (format!("returned {value}"), None),
        Ending::Fragment(lines) => (lines.join("\n"), None),
        Ending::Faulted(fault) => {
            (format!("fault: {fault}"), fault.line().filter(|_| fault.file().is_none()))
        }
    };
    Ok(Outcome {
        ending,
        has_faulted: matches!(before.ending, Ending::Faulted(_)),
        line,
        counts: [before.count, after.count],
        is_same: difference.is_none(),
        verdict: difference.unwrap_or_else(|| sameness.to_owned()),
    })
}

impl Start {
    fn options(&self) -> Result<interp::Options, Problems> {
        let input = |item: &str| match item.split_once('=') {
            Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
            None => Err(Problems::in_field("set", format!("write `{item}` as in `x=3`"))),
        };
        let inputs = items(&self.set).map(input).collect::<Result<_, _>>()?;
        Ok(interp::Options { name: "main".to_owned(), args: self.args.clone(), inputs, ..Default::default() })
    }
}

struct Shown<'a> {
    print: &'a mut dyn Write,
    /// `None` once output has been left out.
    room: Option<usize>,
}

/// Standard output or standard error, which are shown together.
struct Stream<'a, 'b>(&'a RefCell<Shown<'b>>);

impl Write for Stream<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let shown = &mut *self.0.borrow_mut();
        if let Some(room) = shown.room {
            shown.print.write_all(&bytes[..room.min(bytes.len())])?;
            shown.room = room.checked_sub(bytes.len());
            if shown.room.is_none() {
                writeln!(shown.print, "\n… only the first {MAX_SHOWN_BYTES} bytes are shown")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.borrow_mut().print.flush()
    }
}
