//! One text for two programs that must behave alike, which is how the reader itself is judged.
//!
//! The *subject* leaves types to inference, nests its calls and has awkward names. Its *twin* is
//! annotated, flat and plainly named. `«this¦that»` is `this` in the subject and `that` in the twin.
//! A line is what shrinking drops at once, and `; ` separates the statements in it.

use fastrand::Rng;

const VARIABLES: [&str; 14] = ["a", "a", "b", "b", "c", "d", "n", "t1", "u", "p", "m", "s", "w", "i1"];
const LABELS: [&str; 8] = ["L1", "L2", "L3", "L4", "L5", "L6", "L7", "L8"];
const SYMBOLS: [&str; 4] = ["f0", "f1", "g", "table"];

/// Words that start a statement or stand between operands.
const KEYWORDS: &str = "if goto else print return halt throw switch default unwind var global func free nop \
                        input end exit param label ret write floordiv mod and extern ifFalse";
/// Words that can start an expression, so that one text may have two readings: `alloc - 1`.
const PREFIXES: &str = "call alloc bitcast phi not minus int float char addr i8 i32 f32";
/// The words of `docs/machine.md`, none of which is reserved.
const MACHINE: &str = "load store slot alloca alloca_release memcopy memfill bytes expose cas fence select \
                       unreachable volatile udiv ult min max rotl abs clz sqrt trunc zext ftou \
                       data const zero align export private constructor struct va_start va_arg";
/// Words that an assigned name hides.
const VALUES: &str = "read read read catch true false main f0 f1 g table inf NaN printf exit";
/// Names that a pass or a writer might make up.
const GENERATED: &str = "t1 t2 t3 t4 _t1 tmp1 v1 a.1 a.2 c.1 x.1 g.1 a_1 L1 L2 L1.1 B0 B1 B2 B3 ENTRY EXIT";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Symbol,
    Variable,
    Label,
}

/// A new name for the subject, used wherever the manual says that it changes no meaning.
#[derive(Clone, Copy)]
pub(crate) struct Renaming {
    role: Role,
    old: &'static str,
    new: &'static str,
}

#[derive(Clone)]
pub(crate) struct Template {
    pub(crate) lines: Vec<String>,
    pub(crate) renamings: Vec<Renaming>,
}

impl Template {
    pub(crate) fn new(lines: Vec<String>, rng: &mut Rng) -> Self {
        let mut renamings = Vec::<Renaming>::new();
        for _ in 0..if rng.bool() { 0 } else { rng.usize(1..8) } {
            let (role, olds) = match rng.u8(..6) {
                0 => (Role::Symbol, &SYMBOLS[..]),
                1 | 2 => (Role::Label, &LABELS[..]),
                _ => (Role::Variable, &VARIABLES[..]),
            };
            let pools =
                [KEYWORDS, KEYWORDS, MACHINE, MACHINE, PREFIXES, VALUES, VALUES, GENERATED, GENERATED];
            let pool = pools[rng.usize(..pools.len())];
            let new = rng.choice(pool.split(' ').collect::<Vec<_>>()).unwrap();
            let is_taken =
                |other: &Renaming| other.new == new && (other.role == Role::Label) == (role == Role::Label);
            if !renamings.iter().any(is_taken) {
                renamings.push(Renaming { role, old: olds[rng.usize(..olds.len())], new });
            }
        }
        // Renaming a label would also rename whatever else has just taken its name.
        let taken: Vec<&str> = renamings.iter().map(|renaming| renaming.new).collect();
        renamings.retain(|renaming| renaming.role != Role::Label || !taken.contains(&renaming.old));
        renamings.sort_by_key(|renaming| renaming.role);
        Self { lines, renamings }
    }

    pub(crate) fn twin(&self) -> String {
        self.spell(|(_, twin)| twin)
    }

    pub(crate) fn subject(&self) -> String {
        let mut text = self.spell(|(subject, _)| subject);
        for renaming in &self.renamings {
            text = renaming.apply(&text);
        }
        text
    }

    /// Whether a name may give the subject a second reading, so that it need not be like its twin.
    pub(crate) fn is_ambiguous(&self) -> bool {
        self.renamings.iter().any(|renaming| match renaming.role {
            Role::Label => false,
            Role::Variable | Role::Symbol => mentions(PREFIXES, renaming.new),
        })
    }

    fn spell(&self, choose: for<'a> fn((&'a str, &'a str)) -> &'a str) -> String {
        let text = self.lines.join("\n") + "\n";
        let pieces = text.split(['«', '»']).map(|piece| piece.split_once('¦').map_or(piece, choose));
        pieces.collect::<String>().replace("; ", "\n")
    }
}

impl Renaming {
    fn apply(self, program: &str) -> String {
        if self.role == Role::Symbol {
            let is_free = self.is_free_in(program) && self.new != "main";
            return if is_free { self.replace(program) } else { program.to_owned() };
        }
        let mut renamed = String::new();
        for body in bodies(program) {
            renamed += &if self.is_harmless(body, program) { self.replace(body) } else { body.to_owned() };
        }
        renamed
    }

    fn is_free_in(self, text: &str) -> bool {
        // Of the machine's words, programs use these as names too.
        let is_name = ["sqrt", "zero"].contains(&self.new);
        let is_word = [KEYWORDS, PREFIXES, MACHINE].iter().any(|pool| mentions(pool, self.new));
        is_word && !is_name && !text.contains(&format!("extern {}(", self.new)) || !mentions(text, self.new)
    }

    fn is_harmless(self, body: &str, program: &str) -> bool {
        let Self { role, old, new } = self;
        let declares = |keyword: &str, name: &str| {
            let mut rests = program.lines().filter_map(|line| without_linkage(line).strip_prefix(keyword));
            rests.any(|rest| words(rest).next() == Some(name))
        };
        let header = body.lines().next().filter(|line| without_linkage(line).starts_with("func "));
        if role == Role::Label {
            // Outside braces, a label that is named like a function starts one.
            let starts_function = header.is_none() && (new == "main" || declares("func ", new));
            let is_label = body.lines().any(|line| line.starts_with(&format!("{new}:")));
            return !(starts_function || is_label || declares("func ", old) || declares("global ", old));
        }
        let is_param = header.is_some_and(|header| mentions(header, old));
        let is_assigned = body.lines().any(|line| line.starts_with(&format!("{old} = ")));
        let is_symbol = declares("func ", old) || declares("global ", old);
        self.is_free_in(body)
            && !declares("extern ", new)
            && !is_symbol
            && (is_param || is_assigned && !declares("global ", new))
    }

    fn replace(self, text: &str) -> String {
        let (mut renamed, mut is_quoted) = (String::new(), false);
        for piece in text.split_inclusive(|letter| !is_in_name(letter)) {
            let word = piece.trim_end_matches(|letter| !is_in_name(letter));
            renamed += if word == self.old && !is_quoted { self.new } else { word };
            is_quoted ^= piece.ends_with('"');
            renamed += &piece[word.len()..];
        }
        renamed
    }
}

fn without_linkage(line: &str) -> &str {
    line.strip_prefix("export ").or(line.strip_prefix("private ")).unwrap_or(line)
}

/// The declarations, each function and the fragment, which come in that order.
fn bodies(program: &str) -> impl Iterator<Item = &str> {
    let keywords = ["global ", "data ", "const ", "extern ", "constructor "];
    let is_declaration =
        |line: &&str| keywords.iter().any(|keyword| without_linkage(line).starts_with(keyword));
    let globals = program.lines().take_while(is_declaration);
    let (globals, code) = program.split_at(globals.map(|line| line.len() + 1).sum());
    std::iter::once(globals).chain(code.split_inclusive("}\n"))
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_name(letter))
}

fn mentions(text: &str, name: &str) -> bool {
    words(text).any(|word| word == name)
}
