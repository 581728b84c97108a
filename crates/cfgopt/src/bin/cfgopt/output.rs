//! Writes results to standard output or a file, and everything else to standard error.

use std::fs::{self, File};
use std::io::{self, BufWriter, IoSlice, StdoutLock, Write};
use std::path::Path;

use crate::failure::Failure;

const BUFFER_BYTES: usize = 1 << 16;

/// Colour is kept only on a terminal. A failure here has nowhere to be reported.
pub(crate) fn to_stderr(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock())
}

pub(crate) fn to_stdout(
    write: impl FnOnce(&mut BufWriter<StdoutLock<'static>>) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut out = stdout();
    write(&mut out).and_then(|()| out.flush()).map_err(|error| Failure::writing("the output", &error))
}

/// Writes `pieces` to `path`, or to standard output if there is none.
pub(crate) fn write_pieces(path: Option<&Path>, pieces: &[String]) -> Result<(), Failure> {
    match path.filter(|&path| path != "-") {
        None => to_stdout(|out| write_all(out, pieces)),
        Some(path) => replace(path, pieces).map_err(|error| Failure::writing(path.display(), &error)),
    }
}

fn write_all(out: &mut impl Write, pieces: &[String]) -> io::Result<()> {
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

/// An existing file keeps its old content until the new one is complete.
fn replace(path: &Path, pieces: &[String]) -> io::Result<()> {
    let write_to = |mut file: &File| write_all(&mut file, pieces);
    let Some(old) = fs::metadata(path).ok().filter(fs::Metadata::is_file) else {
        return write_to(&File::create(path)?);
    };
    let path = fs::canonicalize(path)?;
    let new = tempfile::NamedTempFile::new_in(path.parent().expect("a file is in a folder"))?;
    write_to(new.as_file())?;
    new.as_file().set_permissions(old.permissions())?;
    new.persist(path)?;
    Ok(())
}
