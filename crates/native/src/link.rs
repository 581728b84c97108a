//! Runs the system's C compiler as a linker.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::Error;

/// Links `object` with C's library and `more` inputs, such as `runtime.c` or `-lz`. The compiler is
/// that in `CC`, or else `cc`. `executable` is replaced only on success.
pub fn link(object: &[u8], more: &[OsString], executable: &Path) -> Result<(), Error> {
    let folder =
        executable.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = tempfile::tempdir_in(std::path::absolute(folder)?)?;
    let (input, output) = (scratch.path().join("program.o"), scratch.path().join("program"));
    std::fs::write(&input, object)?;
    let linker =
        std::env::var("CC").ok().filter(|linker| !linker.trim().is_empty()).unwrap_or("cc".to_owned());
    // As in `make`, it may have options of its own.
    let mut words = linker.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    let result =
        command.args(words).arg(&input).args(more).args(["-lm", "-pthread", "-o"]).arg(&output).output();
    let result = result.map_err(|cause| Error::NoLinker { linker: linker.clone(), cause })?;
    if !result.status.success() {
        return Err(Error::Link {
            linker,
            messages: String::from_utf8_lossy(&result.stderr).trim_end().to_owned(),
        });
    }
    if std::fs::metadata(executable).is_ok_and(|old| !old.is_file()) {
        return Ok(std::fs::write(executable, std::fs::read(output)?)?);
    }
    Ok(std::fs::rename(output, executable)?)
}
