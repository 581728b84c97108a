//! Ending and jumping, errors, and the program's surroundings, which are the same in every run.

use cfgopt_ir::Scalar;

use super::{Answer, Call, Function, NULL, Outcome, int};
use crate::fault::Stop;
use crate::{Ending, FaultKind};

/// What `time` and `clock` give where there is no clock.
const NO_TIME: i64 = -1;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "exit" => exit,
        "_exit" | "_Exit" => |c| {
            c.state.exit_handlers.clear();
            exit(c)
        },
        "atexit" => |c| {
            c.state.exit_handlers.push(c.long(0)?);
            int(0)
        },
        "abort" => |_| Err(FaultKind::Aborted("`abort` was called".into()).into()),
        "__assert_fail" => |c| {
            let [condition, file] =
                [c.string(0)?, c.string(1)?].map(|text| String::from_utf8_lossy(&text).into_owned());
            Err(FaultKind::Aborted(format!("the assertion `{condition}` failed at {file}:{}", c.int(2)?))
                .into())
        },
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => {
            |c| Ok(Answer::SetJump { buffer: c.pointer(0)? })
        }
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => |c| {
            let (buffer, value) = (c.pointer(0)?, c.int(1)?);
            Ok(Answer::LongJump { buffer, value: if value == 0 { 1 } else { value.into() } })
        },
        "__errno_location" => |c| int(c.errno_address()),
        "strerror" => |c| int(c.heap.constant_string(&error_text(c.int(0)?))),
        "getenv" => |c| c.string(0).and(int(NULL)),
        "clock" => |_| int(NO_TIME),
        "time" => |c| {
            if let place @ 1.. = c.pointer(0)? {
                c.heap.store_bytes(place, Scalar::Int, NO_TIME)?;
            }
            int(NO_TIME)
        },
        "setlocale" => |c| {
            let is_ours = c.pointer(1)? == NULL || matches!(&c.string(1)?[..], b"" | b"C" | b"POSIX");
            int(if is_ours { c.heap.constant_string("C") } else { NULL })
        },
        "localeconv" => locale_conventions,
        _ => return None,
    })
}

fn exit(call: &mut Call<'_, '_>) -> Outcome {
    Err(Stop::Ended(Ending::Exited(call.int(0)?.into())))
}

/// The words of the system that runs us.
pub(super) fn error_text(errno: i32) -> String {
    let text = std::io::Error::from_raw_os_error(errno).to_string();
    text.trim_end_matches(&format!(" (os error {errno})")).to_owned()
}

/// A `struct lconv` has ten strings, of which the first is the decimal point, and then 14 `char`s.
fn locale_conventions(call: &mut Call<'_, '_>) -> Outcome {
    int(call.object("lconv", |heap| {
        let strings =
            ["."].into_iter().chain([""; 9]).flat_map(|text| heap.constant_string(text).to_le_bytes());
        strings.chain([i8::MAX as u8; 14]).chain([0; 2]).collect()
    }))
}
