//! The common part of C's library, as glibc has it on x86-64 in the "C" locale. Every access is checked.

mod call;
mod ctype;
mod float_text;
mod helpers;
mod input;
mod math;
mod memory;
mod numbers;
mod output;
mod printf;
mod process;
mod random;
mod scanf;
mod streams;
mod strings;
mod tasks;

use rustc_hash::FxHashMap;

pub(crate) use self::call::{Argument, Call};
pub(crate) use self::tasks::{Step, Task};
use crate::FaultKind;
use crate::fault::Stop;
use crate::heap::{Heap, Kind};

pub(crate) type Function = fn(&mut Call<'_, '_>) -> Outcome;
type Outcome<T = Answer> = Result<T, Stop>;

/// What a function returns, or what the machine has to do for it.
pub(crate) enum Answer {
    Nothing,
    /// An integer or a byte address.
    Int(i64),
    Float(f64),
    Struct(Vec<u8>),
    Task(Box<Task>),
    SetJump {
        buffer: i64,
    },
    LongJump {
        buffer: i64,
        value: i64,
    },
}

const NULL: i64 = 0;
const EOF: i64 = -1;

/// Linux's numbers.
#[derive(Clone, Copy)]
enum Errno {
    BadDescriptor = 9,
    NoMemory = 12,
    Invalid = 22,
    NotSeekable = 29,
    Domain = 33,
    Range = 34,
    NotImplemented = 38,
    Overflow = 75,
    BadCharacter = 84,
}

/// What the library remembers between calls.
#[derive(Default)]
pub(crate) struct State {
    /// Its own objects, which are made when they are first needed.
    objects: FxHashMap<&'static str, i64>,
    files: Option<[i64; 3]>,
    exit_handlers: Vec<i64>,
    random: Option<random::Generator>,
}

impl State {
    /// The byte address of a variable that the library defines.
    pub(crate) fn variable(&mut self, name: &str, heap: &mut Heap) -> Option<i64> {
        let value = match name {
            "environ" => heap.provide(NULL.to_le_bytes().into(), Kind::Plain),
            _ => streams::Stream::named(name).map(|stream| self.files(heap)[stream as usize])?,
        };
        Some(heap.provide(value.to_le_bytes().into(), Kind::Plain))
    }

    pub(crate) fn next_exit_handler(&mut self) -> Option<i64> {
        self.exit_handlers.pop()
    }
}

pub(crate) fn function(name: &str) -> Option<Function> {
    let topics = [
        ctype::function,
        helpers::function,
        input::function,
        math::function,
        memory::function,
        numbers::function,
        output::function,
        process::function,
        random::function,
        scanf::function,
        streams::function,
        strings::function,
        tasks::function,
    ];
    topics.into_iter().find_map(|topic| topic(plain_name(name)))
}

pub(crate) fn reads_input(name: &str) -> bool {
    input::function(plain_name(name)).is_some()
}

/// The name that a program wrote, where glibc's headers have put another.
pub(crate) fn plain_name(name: &str) -> &str {
    let name = ["__isoc99_", "__isoc23_", "_IO_"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    name.strip_suffix("_unlocked").or(name.strip_suffix("64")).unwrap_or(name)
}

fn int(value: impl Into<i64>) -> Outcome {
    Ok(Answer::Int(value.into()))
}

fn size(value: usize) -> Outcome {
    int(value as i64)
}

fn misuse<T>(problem: impl Into<String>) -> Outcome<T> {
    Err(FaultKind::Misuse(problem.into()).into())
}
