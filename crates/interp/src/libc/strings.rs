//! The functions on strings. Each reads no further than C's would, so walking a long string stays linear.

use cfgopt_ir::Scalar;

use super::{Call, Function, NULL, Outcome, int, size};
use crate::FaultKind;

const WHOLE: usize = usize::MAX;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "strlen" => |c| size(prefix(c, 0, WHOLE)?.len()),
        "strnlen" => |c| size(prefix(c, 0, c.size(1)?)?.len()),
        "strcmp" | "strcoll" => |c| compare(c, WHOLE, |&byte| byte),
        "strncmp" => |c| compare(c, c.size(2)?, |&byte| byte),
        "strcasecmp" => |c| compare(c, WHOLE, u8::to_ascii_lowercase),
        "strncasecmp" => |c| compare(c, c.size(2)?, u8::to_ascii_lowercase),
        "strcpy" => |c| copy(c, 0, WHOLE).and(int(c.pointer(0)?)),
        "stpcpy" => |c| int(copy(c, 0, WHOLE)?),
        "strcat" => |c| append(c, WHOLE),
        "strncat" => |c| append(c, c.size(2)?),
        "strncpy" => |c| copy_padded(c).and(int(c.pointer(0)?)),
        "stpncpy" => |c| int(copy_padded(c)?),
        "strdup" => |c| duplicate(c, WHOLE),
        "strndup" => |c| duplicate(c, c.size(1)?),
        "strchr" | "index" => |c| {
            let (wanted, start) = (c.int(1)? as u8, c.pointer(0)?);
            let (address, found) = first(c, start, |byte| byte == wanted)?;
            int(if found == wanted { address } else { NULL })
        },
        "strrchr" | "rindex" => |c| {
            let (wanted, start) = (c.int(1)? as u8, c.pointer(0)?);
            let text = c.heap.c_string(start)?;
            let index =
                if wanted == 0 { Some(text.len()) } else { text.iter().rposition(|&byte| byte == wanted) };
            int(index.map_or(NULL, |index| start + index as i64))
        },
        "strspn" => |c| {
            let (start, set) = (c.pointer(0)?, c.string(1)?);
            int(first(c, start, |byte| !set.contains(&byte))?.0 - start)
        },
        "strcspn" => |c| {
            let (start, set) = (c.pointer(0)?, c.string(1)?);
            int(first(c, start, |byte| set.contains(&byte))?.0 - start)
        },
        "strpbrk" => |c| {
            let (start, set) = (c.pointer(0)?, c.string(1)?);
            let (address, found) = first(c, start, |byte| set.contains(&byte))?;
            int(if found == 0 { NULL } else { address })
        },
        "strstr" => find,
        "strtok" => |c| {
            let saved = c.object("strtok", |_| NULL.to_le_bytes().into());
            next_token(c, saved)
        },
        "strtok_r" => |c| c.pointer(2).and_then(|saved| next_token(c, saved)),
        _ => return None,
    })
}

/// At most `limit` bytes of an argument.
fn prefix<'a>(call: &'a mut Call<'_, '_>, index: usize, limit: usize) -> Outcome<&'a [u8]> {
    let address = call.pointer(index)?;
    Ok(call.heap.bytes_before(address, limit, |byte| byte == 0)?)
}

/// The address and value of the first byte that is wanted or ends the string.
fn first(call: &mut Call<'_, '_>, start: i64, wanted: impl Fn(u8) -> bool) -> Outcome<(i64, u8)> {
    let address =
        start + call.heap.bytes_before(start, WHOLE, |byte| byte == 0 || wanted(byte))?.len() as i64;
    Ok((address, call.heap.read(address, 1)?[0]))
}

fn compare(call: &mut Call<'_, '_>, limit: usize, fold: impl Fn(&u8) -> u8) -> Outcome {
    let ([a, b], 1..) = (call.pointers()?, limit) else { return int(0) };
    let (a, b) = (call.heap.rest(a)?, call.heap.rest(b)?);
    let mut pairs = a.iter().map(&fold).zip(b.iter().map(&fold)).take(limit);
    match (pairs.find(|&(a, b)| a != b || a == 0), a.len().min(b.len())) {
        (Some((a, b)), _) => int(i32::from(a) - i32::from(b)),
        (None, shorter) if shorter < limit => Err(FaultKind::Unterminated(shorter).into()),
        (None, _) => int(0),
    }
}

/// Copies the second argument to `offset` bytes into the first, and gives the address of the terminator.
fn copy(call: &mut Call<'_, '_>, offset: usize, limit: usize) -> Outcome<i64> {
    let ([to, from], len) = (call.pointers()?, prefix(call, 1, limit)?.len());
    let to = to + offset as i64;
    call.heap.writable(to, len + 1)?;
    call.heap.copy(to, from, len)?;
    call.put_string(to + len as i64, b"").and(Ok(to + len as i64))
}

fn append(call: &mut Call<'_, '_>, limit: usize) -> Outcome {
    let end = prefix(call, 0, WHOLE)?.len();
    copy(call, end, limit).and(int(call.pointer(0)?))
}

/// Gives the address after the last byte that is no padding.
fn copy_padded(call: &mut Call<'_, '_>) -> Outcome<i64> {
    let (to, room) = (call.pointer(0)?, call.size(2)?);
    let text = prefix(call, 1, room)?.to_vec();
    let (head, padding) = call.heap.writable(to, room)?.split_at_mut(text.len());
    head.copy_from_slice(&text);
    padding.fill(0);
    Ok(to + text.len() as i64)
}

fn duplicate(call: &mut Call<'_, '_>, limit: usize) -> Outcome {
    let text = prefix(call, 0, limit)?.to_vec();
    int(call.new_string(&text)?)
}

/// Searches ever longer prefixes, since the string's end may lie far beyond the match.
fn find(call: &mut Call<'_, '_>) -> Outcome {
    let (start, needle) = (call.pointer(0)?, call.string(1)?);
    let (finder, rest) = (memchr::memmem::Finder::new(&needle), call.heap.rest(start)?);
    let mut limit = needle.len() + 32;
    loop {
        let stretch = &rest[..limit.min(rest.len())];
        let end = memchr::memchr(0, stretch);
        match finder.find(&stretch[..end.unwrap_or(stretch.len())]) {
            Some(index) => return int(start + index as i64),
            None if end.is_some() => return int(NULL),
            None if limit >= rest.len() => return Err(FaultKind::Unterminated(rest.len()).into()),
            None => limit *= 2,
        }
    }
}

/// `saved` is the address of the pointer to what is left.
fn next_token(call: &mut Call<'_, '_>, saved: i64) -> Outcome {
    let (given, separators) = (call.pointer(0)?, call.string(1)?);
    let start = if given == NULL { call.heap.load_bytes(saved, Scalar::Int)? } else { given };
    let (token, _) = first(call, start, |byte| !separators.contains(&byte))?;
    let (end, found) = first(call, token, |byte| separators.contains(&byte))?;
    if found != 0 {
        call.put_string(end, b"")?;
    }
    call.heap.store_bytes(saved, Scalar::Int, end + i64::from(found != 0))?;
    int(if end == token { NULL } else { token })
}
