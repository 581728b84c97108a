//! Reads as `scanf` does.

use cfgopt_ir::Scalar;

use super::call::Rest;
use super::ctype::is_space;
use super::numbers::{self, Signedness};
use super::printf::{Format, Length, unknown};
use super::{Call, EOF, Errno, Function, Outcome, int, misuse};

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "sscanf" => |c| c.pointer(0).and_then(|text| scan(c, Source::String(text), 1, Rest::From(2))),
        "vsscanf" => |c| c.pointer(0).and_then(|text| scan(c, Source::String(text), 1, Rest::List(2))),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Input,
    /// The one at this address.
    String(i64),
}

/// How one directive of the format went.
#[derive(PartialEq, Eq)]
enum Match {
    Yes,
    No,
    EndOfInput,
}

/// Scans with the format that is the argument with the index `format`.
pub(super) fn scan(call: &mut Call<'_, '_>, source: Source, format: usize, rest: Rest) -> Outcome {
    let text = call.string(format)?;
    let mut format = Format::new(&text);
    let mut scanner = Scanner { call, source, rest, consumed: 0, assigned: 0, field: Vec::new(), width: 0 };
    while !format.text.is_empty() {
        match scanner.directive(&mut format)? {
            Match::Yes => {}
            Match::EndOfInput if scanner.assigned == 0 => return int(EOF),
            Match::No | Match::EndOfInput => break,
        }
    }
    int(scanner.assigned)
}

struct Scanner<'s, 'a, 'c> {
    call: &'s mut Call<'a, 'c>,
    source: Source,
    rest: Rest,
    consumed: i64,
    assigned: i64,
    /// What the current directive has read, and the most that it may.
    field: Vec<u8>,
    width: usize,
}

/// What a conversion has read.
enum Value {
    Number(Scalar, i64),
    /// The field itself.
    Characters,
    String,
}

impl Scanner<'_, '_, '_> {
    fn peek(&mut self) -> Outcome<Option<u8>> {
        Ok(match self.source {
            Source::Input => self.call.read_byte()?.inspect(|&byte| self.call.console.unread_byte(byte)),
            Source::String(start) => {
                Some(self.call.heap.read(start.wrapping_add(self.consumed), 1)?[0]).filter(|&byte| byte != 0)
            }
        })
    }

    /// Adds the next byte to the field, if it is wanted and fits.
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> Outcome<bool> {
        if self.field.len() == self.width {
            return Ok(false);
        }
        let Some(byte) = self.peek()?.filter(|&byte| wanted(byte)) else { return Ok(false) };
        if let Source::Input = self.source {
            self.call.read_byte()?;
        }
        self.consumed += 1;
        self.field.push(byte);
        Ok(true)
    }

    /// Letters match in either case.
    fn take_one_of(&mut self, bytes: &[u8]) -> Outcome<bool> {
        self.take(|byte| bytes.contains(&byte.to_ascii_lowercase()))
    }

    fn take_word(&mut self, word: &str) -> Outcome<bool> {
        word.bytes().try_fold(true, |so_far, letter| Ok(so_far && self.take_one_of(&[letter])?))
    }

    /// Whether there was any.
    fn take_all(&mut self, wanted: impl Fn(u8) -> bool) -> Outcome<bool> {
        let before = self.field.len();
        while self.take(&wanted)? {}
        Ok(self.field.len() > before)
    }

    fn take_digits(&mut self, base: u32) -> Outcome<bool> {
        self.take_all(|byte| char::from(byte).is_digit(base))
    }

    fn start_field(&mut self, width: usize) {
        self.field.clear();
        self.width = width;
    }

    fn skip_spaces(&mut self) -> Outcome<()> {
        self.start_field(usize::MAX);
        self.take_all(is_space).map(drop)
    }

    fn literal(&mut self, expected: u8) -> Outcome<Match> {
        self.start_field(1);
        Ok(match self.peek()? {
            None => Match::EndOfInput,
            Some(_) if self.take(|byte| byte == expected)? => Match::Yes,
            Some(_) => Match::No,
        })
    }

    fn directive(&mut self, format: &mut Format<'_>) -> Outcome<Match> {
        if !format.take_while(is_space).is_empty() {
            return self.skip_spaces().and(Ok(Match::Yes));
        }
        if !format.eat("%") {
            return self.literal(format.conversion()?);
        }
        let position = format.position();
        let is_assigned = !format.take_while(|byte| b"*'I".contains(&byte)).contains(&b'*');
        let (width, allocates, length) = (format.number(), format.eat("m"), format.length());
        let conversion = format.conversion()?;
        if !b"c[n".contains(&conversion) {
            self.skip_spaces()?;
        }
        if conversion == b'%' {
            return self.literal(b'%');
        }
        if conversion != b'n' && self.peek()?.is_none() {
            return Ok(Match::EndOfInput);
        }
        self.start_field(match (width, conversion) {
            (0, b'c') => 1,
            (0, _) => usize::MAX,
            _ => width,
        });
        let Some(value) = self.convert(conversion, length, format)? else { return Ok(Match::No) };
        if is_assigned {
            let place = self.call.rest_pointer(self.rest, format.argument(position))?;
            match value {
                Value::Number(ty, word) => self.call.heap.store_bytes(place, ty, word)?,
                _ if allocates => {
                    let copy = self.call.new_string(&self.field)?;
                    self.call.heap.store_bytes(place, Scalar::Int, copy)?;
                }
                Value::Characters => self.call.heap.write(place, &self.field)?,
                Value::String => self.call.put_string(place, &self.field)?,
            }
            self.assigned += i64::from(conversion != b'n');
        }
        Ok(Match::Yes)
    }

    fn convert(&mut self, conversion: u8, length: Length, format: &mut Format<'_>) -> Outcome<Option<Value>> {
        let ty = length.integer();
        match conversion {
            b'n' => Ok(Some(Value::Number(ty, self.consumed))),
            b'd' => self.integer(ty, 10, Signedness::Signed),
            b'i' => self.integer(ty, 0, Signedness::Signed),
            b'u' => self.integer(ty, 10, Signedness::Unsigned),
            b'o' => self.integer(ty, 8, Signedness::Unsigned),
            b'x' | b'X' => self.integer(ty, 16, Signedness::Unsigned),
            b'p' if self.take_word("(nil)")? => Ok(Some(Value::Number(Scalar::Int, 0))),
            b'p' => self.integer(Scalar::Int, 16, Signedness::Unsigned),
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => self.float(length.float()?),
            b'c' | b's' | b'[' if ty == Scalar::Int => misuse("`run` does not read wide characters"),
            b'c' => Ok(self.take_all(|_| true)?.then_some(Value::Characters)),
            b's' => Ok(self.take_all(|byte| !is_space(byte))?.then_some(Value::String)),
            b'[' => {
                let set = scan_set(format)?;
                Ok(self.take_all(|byte| set[usize::from(byte)])?.then_some(Value::String))
            }
            _ => unknown(conversion),
        }
    }

    /// A base of 0 is chosen by the prefix.
    fn integer(&mut self, ty: Scalar, base: u32, signedness: Signedness) -> Outcome<Option<Value>> {
        self.take_one_of(b"+-")?;
        let digits = match (base, self.take_one_of(b"0")?) {
            (0 | 16, true) if self.take_one_of(b"x")? => 16,
            (0, true) => 8,
            (0, false) => 10,
            _ => base,
        };
        self.take_digits(digits)?;
        let parsed = numbers::integer(&self.field, digits, signedness);
        self.number(ty, parsed)
    }

    /// Only one byte can be put back, so what starts like more of the number is lost.
    fn float(&mut self, ty: Scalar) -> Outcome<Option<Value>> {
        self.take_one_of(b"+-")?;
        let is_whole = if self.take_word("n")? {
            self.take_word("an")?
        } else if self.take_word("i")? {
            self.take_word("nf")? && (!self.take_word("i")? || self.take_word("nity")?)
        } else {
            let has_zero = self.take_word("0")?;
            let is_hex = has_zero && self.take_word("x")?;
            let (base, exponent) = if is_hex { (16, "p") } else { (10, "e") };
            let (has_whole, has_point) = (self.take_digits(base)?, self.take_word(".")?);
            let has_digits = has_point && self.take_digits(base)? || has_whole || has_zero && !is_hex;
            if has_digits && self.take_word(exponent)? {
                self.take_one_of(b"+-")?;
                self.take_digits(10)?;
            }
            has_digits || has_point
        };
        let parsed = numbers::float(if is_whole { &self.field } else { &[] }, ty);
        self.number(ty, parsed)
    }

    fn number(&mut self, ty: Scalar, parsed: numbers::Parsed) -> Outcome<Option<Value>> {
        if parsed.is_out_of_range {
            self.call.set_errno(Errno::Range)?;
        }
        Ok((parsed.len > 0).then_some(Value::Number(ty, parsed.word)))
    }
}

/// Takes what follows a `[` off the format, and says for each byte whether it matches.
fn scan_set(format: &mut Format<'_>) -> Outcome<[bool; 256]> {
    let is_negated = format.eat("^");
    let text = format.text;
    let len = usize::from(format.eat("]")) + format.take_while(|byte| byte != b']').len();
    if !format.eat("]") {
        return misuse("the format has a `%[` without its `]`");
    }
    let (members, mut set) = (&text[..len], [is_negated; 256]);
    for (index, &byte) in members.iter().enumerate() {
        let range = match (members[..index].last(), byte, members.get(index + 1)) {
            (Some(&first), b'-', Some(&last)) if first <= last => first..=last,
            _ => byte..=byte,
        };
        range.for_each(|member| set[usize::from(member)] = !is_negated);
    }
    Ok(set)
}
