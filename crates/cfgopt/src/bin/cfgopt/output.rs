//! Writes results to standard output or a file, and everything else to standard error.

use std::fs::{self, File};
use std::io::{self, BufWriter, IoSlice, StdoutLock, Write};
use std::path::{Path, PathBuf};

use cfgopt::view;

use crate::failure::Failure;

const BUFFER_BYTES: usize = 1 << 16;

/// Colour is kept only on a terminal. A failure here has nowhere to be reported.
pub(crate) fn to_stderr(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock())
}

/// Why a result was not written to its end.
pub(crate) enum Stopped {
    Io(io::Error),
    Failed(Failure),
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<view::Error> for Stopped {
    fn from(error: view::Error) -> Self {
        if let view::Error::Io(error) = error { Self::Io(error) } else { Self::Failed(error.into()) }
    }
}

/// For a result that is no new version of its source, and so must not take its place.
pub(crate) fn check_is_no_input(output: &Path, inputs: &[PathBuf]) -> Result<(), Failure> {
    match fs::canonicalize(output) {
        Ok(real) if inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == real)) => {
            Err(Failure::Usage(format!(
                "the result would replace the input {}; name another file",
                output.display()
            )))
        }
        _ => Ok(()),
    }
}

/// Lets `write` fill `path`, or standard output if there is none.
pub(crate) fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Stopped>,
) -> Result<(), Failure> {
    let path = path.filter(|&path| path != "-");
    let buffered = |sink: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    let written = match path {
        None => buffered(&mut io::stdout().lock()),
        Some(path) => replace(path, buffered),
    };
    written.map_err(|stopped| match stopped {
        Stopped::Io(error) => Failure::writing(path.unwrap_or(Path::new("the output")).display(), &error),
        Stopped::Failed(failure) => failure,
    })
}

pub(crate) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    write_to(None, |out| Ok(write(out)?))
}

pub(crate) fn write_pieces(path: Option<&Path>, pieces: &[String]) -> Result<(), Failure> {
    write_to(path, |out| Ok(write_all(out, pieces)?))
}

fn write_all(out: &mut dyn Write, pieces: &[String]) -> io::Result<()> {
    // Vectored, so that a large result is not copied into a buffer first.
    let mut slices: Vec<IoSlice<'_>> =
        pieces.iter().filter(|piece| !piece.is_empty()).map(|piece| IoSlice::new(piece.as_bytes())).collect();
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        match out.write_vectored(rest)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut rest, written),
        }
    }
    out.flush()
}

/// A file keeps its old content, or stays absent, until the new one is complete.
fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<(), Stopped>) -> Result<(), Stopped> {
    let old = fs::metadata(path).ok();
    let Some(old) = old.as_ref().filter(|old| old.is_file()) else {
        let mut file = File::create(path)?;
        return write(&mut file).inspect_err(|_| {
            // Only what was just made is removed: never a device or a pipe.
            if old.is_none() {
                _ = fs::remove_file(path);
            }
        });
    };
    let path = fs::canonicalize(path)?;
    let mut new = tempfile::NamedTempFile::new_in(path.parent().expect("a file is in a folder"))?;
    write(new.as_file_mut())?;
    new.as_file().set_permissions(old.permissions())?;
    new.persist(path).map_err(io::Error::from)?;
    Ok(())
}
