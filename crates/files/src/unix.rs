//! What Unix offers for leaving nothing behind.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::{AccessFlags, access, linkat};

use crate::Content;

pub(crate) type Id = (u64, u64);

pub(crate) fn id(_: &Path, file: &Metadata) -> Id {
    (file.dev(), file.ino())
}

pub(crate) fn may_write(path: &Path) -> bool {
    access(path, AccessFlags::W_OK).is_ok()
}

/// As far as this user may give files away.
pub(crate) fn keep_owner(new: &File, old: &Metadata) {
    _ = std::os::unix::fs::fchown(new, None, Some(old.gid()));
    _ = std::os::unix::fs::fchown(new, Some(old.uid()), None);
}

pub(crate) fn unnamed_file(folder: &Path, content: Content) -> io::Result<File> {
    let mode = if content == Content::Executable { 0o777 } else { 0o666 };
    #[cfg(target_os = "linux")]
    {
        use nix::fcntl::{OFlag, open};
        let flags = OFlag::O_TMPFILE | OFlag::O_RDWR | OFlag::O_CLOEXEC;
        match open(folder, flags, nix::sys::stat::Mode::from_bits_truncate(mode)) {
            // The file system or the kernel has no such files.
            Err(nix::Error::EOPNOTSUPP | nix::Error::EISDIR) => {}
            opened => return Ok(opened?.into()),
        }
    }
    let mut options = tempfile::Builder::new();
    options.permissions(Permissions::from_mode(mode));
    without_signals(|| Ok(options.tempfile_in(folder)?.into_file()))
}

/// Fails if the name is taken.
pub(crate) fn give_name(file: &File, name: &Path) -> io::Result<()> {
    let descriptor = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(AT_FDCWD, descriptor.as_str(), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
}

/// Holds back the signals that ask a process to end: on this thread until `work` is done, and for good on
/// the threads that `work` starts. A program whose other threads were all started so is not
/// interrupted between the two steps that replace a file.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let endings = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT]);
    let before = endings.thread_swap_mask(SigmaskHow::SIG_BLOCK).expect("the request is valid");
    let result = work();
    before.thread_set_mask().expect("the request is valid");
    result
}

/// Makes the folder and waits for its input to close, as it does even if we are killed. Then it ends
/// its process group, and removes the folder, a second time if a dying process was still writing.
const KEEPER: &str = r#"
trap '' TERM PIPE
folder=$(command -p mktemp -d "$1/cfgopt.XXXXXX") || exit
echo "$folder"
read -r _
kill -s TERM -- -$$
command -p rm -rf "$folder" || { command -p sleep 1; command -p rm -rf "$folder"; }
"#;

/// A temporary folder for other programs to work in. Neither it nor they outlive this process.
#[derive(Debug)]
pub struct Scratch {
    keeper: Child,
    folder: PathBuf,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let parent = std::path::absolute(std::env::temp_dir()).ok().filter(|parent| parent.is_dir());
        let parent = parent.unwrap_or("/tmp".into());
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", KEEPER, "sh"]).arg(&parent).process_group(0);
        let mut keeper = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let answer = BufReader::new(keeper.stdout.take().expect("it is piped")).lines().next();
        let Some(Ok(folder)) = answer else {
            drop(keeper.wait());
            return Err(io::Error::other(format!("no temporary folder can be made in {}", parent.display())));
        };
        Ok(Self { keeper, folder: folder.into() })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// The program keeps its own temporary files in the folder too.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("TMPDIR", &self.folder).process_group(self.keeper.id().cast_signed());
        command
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.keeper.wait();
    }
}
