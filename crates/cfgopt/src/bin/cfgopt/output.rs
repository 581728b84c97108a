//! Where a result goes. Every command opens its outputs here before it does any work, and so meets the
//! same guards.

use std::io::{self, BufWriter, IoSlice, Write};
use std::path::Path;

use cfgopt::view;
use cfgopt_files::{Content, Destination, FileId};

use crate::failure::Failure;

pub(crate) const BUFFER_BYTES: usize = 1 << 16;

pub(crate) struct Output {
    name: String,
    destination: Destination,
}

/// The file behind an input's path, where `-` is whatever standard input was redirected from.
pub(crate) fn input_id(path: &Path) -> Option<FileId> {
    let path = if path == "-" { Path::new("/dev/stdin") } else { path };
    FileId::of(path).filter(|_| path.exists())
}

/// The name by which the system knows an output.
pub(crate) fn system_path(path: &Path) -> &Path {
    if path == "-" { Path::new("/dev/stdout") } else { path }
}

impl Output {
    pub(crate) fn stdout() -> Self {
        Self { name: "the output".to_owned(), destination: Destination::Stdout }
    }

    pub(crate) fn stderr() -> Self {
        Self { name: "standard error".to_owned(), destination: Destination::Stderr }
    }

    /// No path, or `-`, is standard output. `protected` has each file that the command reads, except
    /// one in the language of the result, which may be replaced by a new version of itself.
    pub(crate) fn open(path: Option<&Path>, protected: &[&Path]) -> Result<Self, Failure> {
        let Some(path) = path.filter(|&path| path != "-") else { return Ok(Self::stdout()) };
        if let Some(id) = FileId::of(path)
            && let Some(&input) = protected.iter().find(|input| input_id(input).as_ref() == Some(&id))
        {
            let input = if input == "-" { path } else { input }.display();
            return Err(Failure::Usage(format!(
                "the result would replace the input {input}; name another file"
            )));
        }
        let name = path.display().to_string();
        let destination = Destination::check(path).map_err(|error| Failure::writing(&name, &error))?;
        Ok(Self { name, destination })
    }

    pub(crate) fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        self.write_view(|out| Ok(fill(out)?))
    }

    /// For a view, which may also stop for a reason of its own.
    pub(crate) fn write_view(
        &self,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), view::Error>,
    ) -> Result<(), Failure> {
        let written = self.destination.write(Content::Data, |sink| {
            let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
            fill(&mut out)?;
            Ok(out.flush()?)
        });
        written.map_err(|error| match error {
            view::Error::Io(error) => Failure::writing(&self.name, &error),
            error => error.into(),
        })
    }

    /// Vectored, so that a large result is not copied into a buffer first.
    pub(crate) fn write_pieces(&self, pieces: &[String]) -> Result<(), Failure> {
        let pieces = pieces.iter().filter(|piece| !piece.is_empty());
        let mut slices: Vec<IoSlice<'_>> = pieces.map(|piece| IoSlice::new(piece.as_bytes())).collect();
        self.write(|out| {
            let mut rest = &mut slices[..];
            while !rest.is_empty() {
                match out.write_vectored(rest)? {
                    0 => return Err(io::ErrorKind::WriteZero.into()),
                    written => IoSlice::advance_slices(&mut rest, written),
                }
            }
            Ok(())
        })
    }
}
