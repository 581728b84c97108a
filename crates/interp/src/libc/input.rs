//! The functions that read standard input.

use cfgopt_ir::Scalar;

use super::call::Rest;
use super::scanf::{self, Source};
use super::streams::Stream;
use super::{Call, EOF, Errno, Function, NULL, Outcome, int, misuse, size};

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "scanf" => |c| scanf::scan(c, Source::Input, 0, Rest::From(1)),
        "vscanf" => |c| scanf::scan(c, Source::Input, 0, Rest::List(1)),
        "fscanf" => |c| c.check_input(0).and_then(|()| scanf::scan(c, Source::Input, 1, Rest::From(2))),
        "vfscanf" => |c| c.check_input(0).and_then(|()| scanf::scan(c, Source::Input, 1, Rest::List(2))),
        "getchar" => get_byte,
        // The last is what glibc's inline `getc_unlocked` calls.
        "getc" | "fgetc" | "__uflow" => |c| c.check_input(0).and_then(|()| get_byte(c)),
        "ungetc" => |c| {
            c.check_input(1)?;
            let code = c.int(0)?;
            if i64::from(code) == EOF {
                return int(EOF);
            }
            c.console.unread_byte(code as u8);
            c.mark_end(false).and(int(code as u8))
        },
        "fgets" => |c| {
            c.check_input(2)?;
            let (buffer, Ok(room @ 1..)) = (c.pointer(0)?, usize::try_from(c.int(1)?)) else {
                return int(NULL);
            };
            let line = read_until(c, room - 1, Some(b'\n'))?;
            if line.is_empty() && room > 1 { int(NULL) } else { c.put_string(buffer, &line).and(int(buffer)) }
        },
        "gets" => |c| {
            let (buffer, line) = (c.pointer(0)?, read_until(c, usize::MAX, Some(b'\n'))?);
            let text = line.strip_suffix(b"\n").unwrap_or(&line);
            if line.is_empty() { int(NULL) } else { c.put_string(buffer, text).and(int(buffer)) }
        },
        "getline" => |c| get_line(c, b'\n', 2),
        "getdelim" | "__getdelim" => |c| get_line(c, c.int(2)? as u8, 3),
        "fread" => |c| {
            c.check_input(3)?;
            let (buffer, each) = (c.pointer(0)?, c.size(1)?);
            let bytes = read_until(c, each.saturating_mul(c.size(2)?), None)?;
            c.heap.write(buffer, &bytes)?;
            size(bytes.len().checked_div(each).unwrap_or(0))
        },
        // A line at most, as from a terminal, so that the result does not depend on how the input arrives.
        "read" => |c| {
            if Stream::with_descriptor(c.int(0)?) != Some(Stream::Input) {
                return c.fail(Errno::BadDescriptor, -1);
            }
            let (buffer, bytes) = (c.pointer(1)?, read_until(c, c.size(2)?, Some(b'\n'))?);
            c.heap.write(buffer, &bytes)?;
            size(bytes.len())
        },
        _ => return None,
    })
}

impl Call<'_, '_> {
    fn check_input(&mut self, index: usize) -> Outcome<()> {
        if self.stream(index)? == Stream::Input { Ok(()) } else { misuse("only `stdin` can be read") }
    }

    pub(super) fn read_byte(&mut self) -> Outcome<Option<u8>> {
        let byte = self.console.read_byte()?;
        if byte.is_none() {
            self.mark_end(true)?;
        }
        Ok(byte)
    }
}

fn get_byte(call: &mut Call<'_, '_>) -> Outcome {
    int(call.read_byte()?.map_or(EOF, i64::from))
}

/// The result includes `last`.
fn read_until(call: &mut Call<'_, '_>, limit: usize, last: Option<u8>) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < limit
        && let Some(byte) = call.read_byte()?
    {
        bytes.push(byte);
        if Some(byte) == last {
            break;
        }
    }
    Ok(bytes)
}

fn get_line(call: &mut Call<'_, '_>, last: u8, stream: usize) -> Outcome {
    call.check_input(stream)?;
    let [buffer_place, room_place] = call.pointers()?;
    let mut buffer = call.heap.load_bytes(buffer_place, Scalar::Int)?;
    let room = if buffer == NULL { 0 } else { call.heap.load_bytes(room_place, Scalar::Int)? as usize };
    let line = read_until(call, usize::MAX, Some(last))?;
    if line.is_empty() {
        return int(EOF);
    }
    if line.len() >= room {
        let room = (line.len() + 1).next_power_of_two();
        buffer = call.reallocate(buffer, room)?;
        if buffer == NULL {
            return int(EOF);
        }
        call.heap.store_bytes(buffer_place, Scalar::Int, buffer)?;
        call.heap.store_bytes(room_place, Scalar::Int, room as i64)?;
    }
    call.put_string(buffer, &line).and(size(line.len()))
}
