//! The functions of `<stdio.h>` that write.

use cfgopt_ir::Scalar;

use super::call::Rest;
use super::process::error_text;
use super::streams::Stream;
use super::{Answer, Call, Errno, Function, NULL, Outcome, int, misuse, printf, size};

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "printf" => |c| print(c, Stream::Output, 0, Rest::From(1)),
        "vprintf" => |c| print(c, Stream::Output, 0, Rest::List(1)),
        "fprintf" => |c| c.stream(0).and_then(|stream| print(c, stream, 1, Rest::From(2))),
        "vfprintf" => |c| c.stream(0).and_then(|stream| print(c, stream, 1, Rest::List(2))),
        "sprintf" => |c| print_into(c, usize::MAX, 1, Rest::From(2)),
        "vsprintf" => |c| print_into(c, usize::MAX, 1, Rest::List(2)),
        "snprintf" => |c| print_into(c, c.size(1)?, 2, Rest::From(3)),
        "vsnprintf" => |c| print_into(c, c.size(1)?, 2, Rest::List(3)),
        "asprintf" => |c| print_new(c, Rest::From(2)),
        "vasprintf" => |c| print_new(c, Rest::List(2)),
        "putchar" => |c| put_byte(c, Stream::Output, 0),
        "putc" | "fputc" => |c| c.stream(1).and_then(|stream| put_byte(c, stream, 0)),
        // What glibc's inline `putc_unlocked` calls.
        "__overflow" => |c| c.stream(0).and_then(|stream| put_byte(c, stream, 1)),
        "puts" => |c| {
            let mut line = c.string(0)?;
            line.push(b'\n');
            put(c, Stream::Output, &line).and(size(line.len()))
        },
        "fputs" => |c| {
            let (text, stream) = (c.string(0)?, c.stream(1)?);
            put(c, stream, &text).and(int(1))
        },
        "fwrite" => |c| {
            let (stream, len) = (c.stream(3)?, c.size(1)?.saturating_mul(c.size(2)?));
            put_block(c, stream, 0, len)?;
            size(if len == 0 { 0 } else { c.size(2)? })
        },
        "write" => |c| match Stream::with_descriptor(c.int(0)?) {
            None | Some(Stream::Input) => c.fail(Errno::BadDescriptor, -1),
            Some(stream) => put_block(c, stream, 1, c.size(2)?).and(size(c.size(2)?)),
        },
        "perror" => |c| {
            let context = if c.pointer(0)? == NULL { Vec::new() } else { c.string(0)? };
            let line = format!("{}{}\n", if context.is_empty() { "" } else { ": " }, error_text(c.errno()?));
            put(c, Stream::Errors, &[&context, line.as_bytes()].concat()).and(Ok(Answer::Nothing))
        },
        _ => return None,
    })
}

fn put(call: &mut Call<'_, '_>, stream: Stream, bytes: &[u8]) -> Outcome<()> {
    match stream {
        Stream::Input => misuse("`stdin` cannot be written"),
        Stream::Output => Ok(call.console.write(bytes)?),
        Stream::Errors => Ok(call.console.write_error(bytes)?),
    }
}

fn put_byte(call: &mut Call<'_, '_>, stream: Stream, index: usize) -> Outcome {
    let byte = call.int(index)? as u8;
    put(call, stream, &[byte]).and(int(byte))
}

fn put_block(call: &mut Call<'_, '_>, stream: Stream, index: usize, len: usize) -> Outcome<()> {
    let address = call.pointer(index)?;
    let bytes = call.heap.read(address, len)?.to_vec();
    put(call, stream, &bytes)
}

fn print(call: &mut Call<'_, '_>, stream: Stream, format: usize, rest: Rest) -> Outcome {
    let text = printf::format(call, format, rest, usize::MAX)?;
    put(call, stream, &text.bytes)?;
    text.result(call)
}

fn print_into(call: &mut Call<'_, '_>, room: usize, format: usize, rest: Rest) -> Outcome {
    let (buffer, text) = (call.pointer(0)?, printf::format(call, format, rest, room.saturating_sub(1))?);
    if room > 0 {
        call.put_string(buffer, &text.bytes)?;
    }
    text.result(call)
}

fn print_new(call: &mut Call<'_, '_>, rest: Rest) -> Outcome {
    let (place, text) = (call.pointer(0)?, printf::format(call, 1, rest, usize::MAX)?);
    let copy = call.new_string(&text.bytes)?;
    call.heap.store_bytes(place, Scalar::Int, copy)?;
    if copy == NULL { int(-1) } else { text.result(call) }
}
