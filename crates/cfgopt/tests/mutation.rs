//! Damaged programs get an error or a valid module, and never a panic.

mod common;

use cfgopt::ir::verify;
use cfgopt::passes::{Level, RunOptions};
use cfgopt::{Error, Language, Options};
use rayon::prelude::*;

const PIECES: [&str; 36] = [
    "`",
    "\n# inputs: a = 0, `b c`\n",
    "\n",
    " ",
    ":",
    "=",
    ";",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    "*",
    "&",
    "-",
    "\"",
    "'",
    "/*",
    "1.5",
    "é",
    " goto ",
    " call ",
    ": float ",
    "true",
    "#",
    "%",
    "_",
    "7",
    "\t",
    "|",
    "\nend\n",
    "\nparam x\n",
    "\nmain:\n",
    "\nfunc f\n",
];

#[test]
fn damaged_fixtures_never_panic() {
    damage_fixtures("fixtures", 30_000, |rng, text| {
        for _ in 0..rng.usize(1..4) {
            let mut span = |text: &str| {
                let start = text.floor_char_boundary(rng.usize(..=text.len()));
                start..text.floor_char_boundary(start + rng.usize(..4) * rng.usize(..5))
            };
            let (replaced, copied) = (span(text), text[span(text)].to_owned());
            text.replace_range(
                replaced,
                if rng.bool() { &copied } else { PIECES[rng.usize(..PIECES.len())] },
            );
        }
    });
}

/// Words that can stand for each other in LLVM IR, so that much that is damaged gets past the syntax.
/// Those with spaces have `~` in their place.
const KINDRED: [&str; 6] = [
    "i1 i2 i8 i16 i24 i32 i33 i64 i65 i128 i200 i70000 ptr float double half x86_fp80 void token metadata \
     {} [0~x~i8] [2~x~i64] [2000~x~i8] {i8,double} <{i8,i64}> <1~x~i8> <2~x~float> <8~x~i1> <2~x~ptr> \
     <2~x~i128> <vscale~x~2~x~i32> ptr~addrspace(1)",
    "0 1 -1 2 63 64 4096 8192 2147483648 18446744073709551615 1.5 0x7FF0000000000001 true null undef \
     zeroinitializer",
    "add sub mul sdiv urem shl ashr lshr and xor fadd frem umax nand xchg",
    "zext sext trunc bitcast ptrtoint inttoptr sitofp fptoui fpext",
    "zeroext signext noundef inreg byval(i8) sret([3~x~i64]) byval({})",
    "internal private external extern_weak available_externally thread_local global constant",
];

#[test]
fn llvm_ir_with_other_words_never_panics() {
    damage_fixtures("fixtures/llvm-ir", 6_000, |rng, text| {
        let is_mark = |c: char| c.is_whitespace() || ",()[]{}<>".contains(c);
        let words: Vec<&str> = text.split(is_mark).filter(|word| !word.is_empty()).collect();
        let old = words[rng.usize(..words.len())];
        let kindred = KINDRED.iter().find(|kind| kind.split(' ').any(|word| word == old));
        let others: Vec<&str> = match kindred {
            Some(kind) => kind.split(' ').collect(),
            None => words.iter().copied().filter(|word| word.as_bytes()[0] == old.as_bytes()[0]).collect(),
        };
        let new = others[rng.usize(..others.len())].replace('~', " ");
        // A type that changes everywhere leaves more programs valid than one that changes once.
        let chance = if rng.bool() { 1 } else { words.iter().filter(|&&word| word == old).count() };
        let replaced = |piece: &str| match piece.strip_prefix(old) {
            Some(mark) if mark.chars().all(is_mark) && rng.usize(..chance) == 0 => format!("{new}{mark}"),
            _ => piece.to_owned(),
        };
        *text = text.split_inclusive(is_mark).map(replaced).collect();
    });
}

fn damage_fixtures(folder: &str, cases: u64, damage: impl Fn(&mut fastrand::Rng, &mut String) + Sync) {
    let paths = common::programs(&common::root().join(folder));
    let pipeline = cfgopt::registry().level(Level::O2);
    let options = Options { run: RunOptions { verify: true, ..RunOptions::default() }, ..Options::default() };
    let cases = std::env::var("CFGOPT_CASES").map_or(cases, |cases| cases.parse().unwrap());
    (0..cases).into_par_iter().for_each(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let path = &paths[rng.usize(..paths.len())];
        let mut text = std::fs::read_to_string(path).unwrap();
        damage(&mut rng, &mut text);
        let (from, to) = (
            Language::detect(path, &text),
            [Language::Tac, Language::Tac, Language::Bril, Language::Nju][rng.usize(..4)],
        );
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            // What is opaque never gets as far as the verifier below.
            if let Some(module) =
                (from == Language::Llvm).then(|| from.read(&text, &options.read).ok()).flatten()
                && let Some(broken) =
                    module.functions.iter().find_map(|func| verify(func, &module.symbols).err())
            {
                return Some(broken.to_string());
            }
            // Compiling is slow, so only some go that far.
            if let Some(mut module) = (seed % 64 == 0).then(|| from.read(&text, &options.read).ok()).flatten()
                && from.refuse_opaque(&mut module).is_ok()
                && module.symbols.doubts.is_empty()
                && let lowered = cfgopt::native::Program::new(module, &[])
                && !matches!(lowered, Err(cfgopt::native::Error::CallOfC { .. }))
            {
                let program = lowered.unwrap();
                assert!(
                    !(program.object().unwrap().is_empty()
                        || program.llvm().is_empty() && program.has_main())
                );
            }
            match cfgopt::optimize_text(&text, from, to, &pipeline, &options) {
                Ok(result) => to
                    .read(&result.text(), &Default::default())
                    .err()
                    .map(|error| format!("{error}\n{}", result.text())),
                Err(Error::Input(errors)) => {
                    errors.render("damaged", &text).is_empty().then(|| "no message".to_owned())
                }
                Err(Error::Pass(broken)) => Some(broken.to_string()),
            }
        }));
        if let Some(problem) = outcome.unwrap_or_else(|_| Some("a panic".to_owned())) {
            panic!("seed {seed}, to {to:?}: {problem}\n{text}");
        }
    });
}
