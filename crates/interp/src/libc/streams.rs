//! The three streams, and the rest of `<stdio.h>`. There are no files.

use cfgopt_ir::Scalar;

use super::{Answer, Call, Errno, Function, NULL, Outcome, State, int, misuse};
use crate::heap::{Heap, Kind};

/// glibc's inline functions look into a `FILE`. They find its buffers empty, and its flags in front.
const FILE_BYTES: usize = 216;
const AT_END: i64 = 0x10;

/// In the order of their descriptors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Input,
    Output,
    Errors,
}

impl Stream {
    const ALL: [Self; 3] = [Self::Input, Self::Output, Self::Errors];

    pub(super) fn named(name: &str) -> Option<Self> {
        ["stdin", "stdout", "stderr"].iter().position(|&own| own == name).map(|index| Self::ALL[index])
    }

    pub(super) fn with_descriptor(descriptor: i32) -> Option<Self> {
        Self::ALL.get(descriptor as usize).copied()
    }
}

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "fopen" | "freopen" | "tmpfile" => |c| c.fail(Errno::NotImplemented, NULL),
        "fseek" | "ftell" => |c| c.stream(0).and_then(|_| c.fail(Errno::NotSeekable, -1)),
        "fflush" | "fclose" => |c| {
            if c.pointer(0)? != NULL {
                c.stream(0)?;
            }
            c.console.flush()?;
            int(0)
        },
        // A failure of a stream ends the run, and its buffering makes no difference to the program.
        "ferror" | "setbuf" | "setvbuf" | "flockfile" | "funlockfile" => |c| c.stream(0).and(int(0)),
        "fileno" => |c| int(c.stream(0)? as i64),
        "feof" => |c| {
            let file = c.stream(0).and(c.pointer(0))?;
            int(c.heap.load_bytes(file, Scalar::I32)? & AT_END != 0)
        },
        "clearerr" => |c| {
            if c.stream(0)? == Stream::Input {
                c.mark_end(false)?;
            }
            Ok(Answer::Nothing)
        },
        _ => return None,
    })
}

impl State {
    pub(super) fn files(&mut self, heap: &mut Heap) -> [i64; 3] {
        *self.files.get_or_insert_with(|| Stream::ALL.map(|_| heap.provide(vec![0; FILE_BYTES], Kind::Plain)))
    }
}

impl Call<'_, '_> {
    pub(super) fn stream(&mut self, index: usize) -> Outcome<Stream> {
        let file = self.pointer(index)?;
        match self.state.files(self.heap).iter().position(|&own| own == file) {
            Some(found) => Ok(Stream::ALL[found]),
            None => misuse(format!(
                "argument {} is none of `stdin`, `stdout` and `stderr`; `run` has no files, but `build` does",
                index + 1
            )),
        }
    }

    /// Sets what `feof` says of the input.
    pub(super) fn mark_end(&mut self, is_at_end: bool) -> Outcome<()> {
        let file = self.state.files(self.heap)[Stream::Input as usize];
        Ok(self.heap.store_bytes(file, Scalar::I32, AT_END * i64::from(is_at_end))?)
    }
}
