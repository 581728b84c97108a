//! What `unix.rs` does, as far as any system can.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) type Id = PathBuf;

pub(crate) fn id(path: &Path, _: &Metadata) -> Id {
    crate::follow_links(path)
}

pub(crate) fn may_write(_: &Path) -> bool {
    true
}

pub(crate) fn keep_owner(_: &File, _: &Metadata) {}

pub(crate) fn unnamed_file(folder: &Path, _: crate::Content) -> io::Result<File> {
    tempfile::tempfile_in(folder)
}

pub(crate) fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[derive(Debug)]
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        tempfile::tempdir().map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, program: &str) -> Command {
        Command::new(program)
    }
}
