//! The result of the pipeline, in any of the formats of `--emit` that need no code generator.

use std::io::{self, Write};

use cfgopt::view::{self, Picture};
use cfgopt::{Language, Options};
use serde::Serialize;

use crate::catalogue::language_named;
use crate::job::Job;
use crate::problem::Problems;

/// Some tables are quadratic in the program, and a browser would hang on them.
const MAX_VIEW_BYTES: usize = 16 << 20;

#[derive(Serialize)]
pub(crate) struct File {
    text: String,
    extension: &'static str,
}

/// Without a `format`, it is the program in its own language, or else in TAC.
pub(crate) fn emit(job: &Job, format: &str) -> Result<File, Problems> {
    let picture = |picture, extension| {
        let module = job.optimized()?;
        Ok(File { text: written(|out| view::draw(out, &module, picture, &job.view_options()))?, extension })
    };
    let from = job.language()?;
    let to = match format {
        "svg" => return picture(Picture::Svg, "svg"),
        "dot" => return picture(Picture::Dot, "dot"),
        "mermaid" => return picture(Picture::Mermaid, "mmd"),
        "html" => return Ok(File { text: job.trace()?.html(), extension: "html" }),
        "" if matches!(from, Language::Tip | Language::Llvm) => Language::Tac,
        "" => from,
        name => language_named(name)?,
    };
    let options = Options { read: job.read_options()?, ..Options::default() };
    let optimized = cfgopt::optimize_text(&job.source, from, to, &job.pipeline()?, &options)?;
    Ok(File { text: optimized.text(), extension: to.extension() })
}

/// What a view writes.
pub(crate) fn written(
    write: impl FnOnce(&mut dyn Write) -> Result<(), view::Error>,
) -> Result<String, view::Error> {
    let mut out = Bounded(Vec::new());
    write(&mut out)?;
    Ok(String::from_utf8(out.0).expect("views write text"))
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_VIEW_BYTES {
            let limit = MAX_VIEW_BYTES >> 20;
            return Err(io::Error::other(format!(
                "this takes over {limit} MB; choose functions with `--function`"
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
