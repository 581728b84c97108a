//! The one way by which a result reaches a file.
//!
//! A result is written to a file without a name, which gets its name only once it is complete. However
//! the process ends, it leaves the old content or the new.

#[cfg_attr(not(unix), path = "portable.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod system;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

pub use system::{Scratch, without_signals};

/// The same for every name of one regular file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileId(Identity);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Identity {
    Existing(system::Id),
    Future(PathBuf),
}

impl FileId {
    /// `None` for a device or a pipe, which has no content to lose.
    pub fn of(path: &Path) -> Option<Self> {
        match fs::metadata(path) {
            Ok(file) => file.is_file().then(|| Self(Identity::Existing(system::id(path, &file)))),
            Err(_) => Some(Self(Identity::Future(follow_links(path)))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// It keeps the permissions of the file that it replaces.
    Data,
    Executable,
}

/// A place that has been found fit to write to.
#[derive(Debug)]
pub enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe or an open descriptor. It is added to, and never replaced.
    Stream(PathBuf),
    /// A regular file, or the name for one.
    File(PathBuf),
}

impl Destination {
    /// Fails if `path` is read-only, even for root, or if no file can be made there. Nothing is changed.
    pub fn check(path: &Path) -> io::Result<Self> {
        let real = follow_links(path);
        if let Some(folder) = real.parent().filter(|folder| lists_descriptors(folder)) {
            // The link itself has the permissions with which the descriptor was opened.
            if fs::symlink_metadata(&real)?.permissions().readonly() {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is not open for writing"));
            }
            // Our own streams share their position with whoever writes to them next.
            let is_ours = fs::canonicalize("/dev/fd").is_ok_and(|ours| ours == folder);
            return Ok(match real.file_name() {
                Some(number) if is_ours && number == "1" => Self::Stdout,
                Some(number) if is_ours && number == "2" => Self::Stderr,
                _ => Self::Stream(real),
            });
        }
        match fs::metadata(path) {
            Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(old) if old.permissions().readonly() || !system::may_write(path) => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            Ok(old) if !old.is_file() => return Ok(Self::Stream(real)),
            Err(error) if error.kind() != ErrorKind::NotFound || !ends_in_name(path) => return Err(error),
            _ => {}
        }
        system::unnamed_file(folder_of(&real), Content::Data)?;
        Ok(Self::File(real))
    }

    /// Lets `fill` write the result. A file is left as it was if that fails.
    pub fn write<E: From<io::Error>>(
        &self,
        content: Content,
        fill: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<(), E> {
        let path = match self {
            Self::Stdout => return fill(&mut io::stdout().lock()).and_then(|()| Ok(io::stdout().flush()?)),
            Self::Stderr => return fill(&mut io::stderr().lock()),
            Self::Stream(path) => return fill(&mut File::options().append(true).open(path)?),
            Self::File(path) => path,
        };
        let mut file = system::unnamed_file(folder_of(path), content)?;
        fill(&mut file)?;
        if let (Content::Data, Ok(old)) = (content, fs::metadata(path)) {
            system::keep_owner(&file, &old);
            file.set_permissions(old.permissions())?;
        }
        without_signals(|| put_in_place(&mut file, path))?;
        if content == Content::Executable {
            close_everywhere(file, path);
        }
        Ok(())
    }
}

fn put_in_place(file: &mut File, path: &Path) -> io::Result<()> {
    if system::give_name(file, path).is_ok() {
        return Ok(());
    }
    // Only a rename can take the place of an old file.
    let (names, folder) = (tempfile::Builder::new(), folder_of(path));
    if let Ok(named) = names.make_in(folder, |name| system::give_name(file, name)) {
        return Ok(named.persist(path)?);
    }
    // This file system cannot give a name to an open file.
    let mut copy = names.tempfile_in(folder)?;
    file.rewind()?;
    io::copy(file, copy.as_file_mut())?;
    copy.as_file().set_permissions(file.metadata()?.permissions())?;
    Ok(copy.into_temp_path().persist(path)?)
}

/// A file cannot be run while it is open for writing, as it briefly is in any process that another
/// thread is starting. Those share our lock, so a second one waits for them.
fn close_everywhere(file: File, path: &Path) {
    if file.lock().is_ok() {
        drop(file);
        _ = File::open(path).and_then(|file| file.lock_shared());
    }
}

/// Like `canonicalize`, but the file need not exist, and a descriptor is not followed to its file.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let (Ok(folder), Some(name)) = (fs::canonicalize(folder_of(&path)), path.file_name()) else { break };
        path = folder.join(name);
        match fs::read_link(&path) {
            Ok(target) if !lists_descriptors(&folder) => path = folder.join(target),
            _ => break,
        }
    }
    path
}

fn lists_descriptors(folder: &Path) -> bool {
    folder == "/dev/fd" || folder.starts_with("/proc") && folder.ends_with("fd")
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Not so `folder/`, `folder/.` or the empty path.
fn ends_in_name(path: &Path) -> bool {
    let text = path.as_os_str().as_encoded_bytes();
    path.file_name().is_some_and(|name| text.ends_with(name.as_encoded_bytes()))
}
