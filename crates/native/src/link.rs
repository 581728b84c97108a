//! Runs the system's C compiler as a linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use cfgopt_files::{Content, Destination, Scratch};

use crate::Error;

/// Links `object` with C's library and `more` inputs, such as `runtime.c` or `-lz`. The compiler is
/// that in `CC`, or else `cc`. `executable` is replaced only on success, and not if it is read-only.
pub fn link(object: &[u8], more: &[OsString], executable: &Path) -> Result<(), Error> {
    let destination = Destination::check(executable)?;
    let scratch = Scratch::new()?;
    let input = scratch.path().join("program.o");
    let output = scratch.path().join("program").with_extension(std::env::consts::EXE_EXTENSION);
    fs::write(&input, object)?;
    let linker =
        std::env::var("CC").ok().filter(|linker| !linker.trim().is_empty()).unwrap_or("cc".to_owned());
    // As in `make`, it may have options of its own.
    let mut words = linker.split_whitespace();
    let mut command = scratch.command(words.next().unwrap_or_default());
    command.args(words).arg(&input).args(more).args(["-lm", "-pthread", "-o"]).arg(&output);
    let result = command.output().map_err(|cause| Error::NoLinker { linker: linker.clone(), cause })?;
    if !result.status.success() {
        let messages = String::from_utf8_lossy(&result.stderr).trim_end().to_owned();
        return Err(Error::Link { linker, messages });
    }
    let mut linked = File::open(output)?;
    Ok(destination.write(Content::Executable, |out| io::copy(&mut linked, out).map(drop))?)
}
