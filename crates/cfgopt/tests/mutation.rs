//! Damaged programs get an error or a valid module, and never a panic.

mod common;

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
    let paths = common::programs(&common::root().join("fixtures"));
    let pipeline = cfgopt::registry().level(Level::O2);
    let options = Options { run: RunOptions { verify: true, ..RunOptions::default() }, ..Options::default() };
    let cases = std::env::var("CFGOPT_CASES").map_or(30_000, |cases| cases.parse().unwrap());
    (0..cases).into_par_iter().for_each(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let path = &paths[rng.usize(..paths.len())];
        let mut text = std::fs::read_to_string(path).unwrap();
        for _ in 0..rng.usize(1..4) {
            let mut span = |text: &str| {
                let start = text.floor_char_boundary(rng.usize(..=text.len()));
                start..text.floor_char_boundary(start + rng.usize(..4) * rng.usize(..5))
            };
            let (replaced, copied) = (span(&text), text[span(&text)].to_owned());
            text.replace_range(
                replaced,
                if rng.bool() { &copied } else { PIECES[rng.usize(..PIECES.len())] },
            );
        }
        let (from, to) = (
            Language::detect(path, &text),
            [Language::Tac, Language::Tac, Language::Bril, Language::Nju][rng.usize(..4)],
        );
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            // Compiling is slow, so only some go that far.
            if let Some(module) =
                (seed % 64 == 0).then(|| from.read(&text, &Default::default()).ok()).flatten()
            {
                let program = cfgopt::native::Program::new(module, &[]).unwrap();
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
