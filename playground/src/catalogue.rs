//! What there is to choose from: languages, passes, analyses and examples.

use cfgopt::view::{Detail, View};
use cfgopt::{Language, Level, Registry};
use serde::Serialize;
use serde_json::{Value, json};

use crate::problem::Problems;

pub(crate) const LEVELS: [(&str, Level); 3] = [("-O0", Level::O0), ("-O1", Level::O1), ("-O2", Level::O2)];

#[derive(Serialize)]
pub(crate) struct Entry {
    /// As on the command line.
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
}

const LANGUAGES: [Language; 6] =
    [Language::Tac, Language::Bril, Language::BrilJson, Language::Nju, Language::Tip, Language::Llvm];

pub(crate) fn entry_of(language: Language) -> Entry {
    let (name, title) = match language {
        Language::Tac => ("tac", "TAC"),
        Language::Bril => ("bril", "Bril"),
        Language::BrilJson => ("bril-json", "Bril's JSON"),
        Language::Nju => ("nju", "Nanjing IR"),
        Language::Tip => ("tip", "TIP"),
        Language::Llvm => ("llvm", "LLVM IR"),
    };
    Entry { name, title }
}

pub(crate) fn language_named(name: &str) -> Result<Language, Problems> {
    let found = LANGUAGES.into_iter().find(|&language| entry_of(language).name == name);
    found.ok_or_else(|| Problems::in_field("language", format!("unknown language `{name}`")))
}

/// A program of `samples/`, with the fields that go with it.
macro_rules! sample {
    ($title:literal, $name:literal, $($field:ident: $value:literal),*) => {
        json!({
            "title": $title,
            "fields": {
                "name": $name,
                "source": include_str!(concat!("../samples/", $name)),
                $(stringify!($field): $value),*
            },
        })
    };
}

fn samples() -> Value {
    json!([
        sample!("Dead code and needless jumps", "dead-code.tac", passes: "dce,merge", args: "10"),
        sample!("Constant propagation", "constants.tac", passes: "sccp,merge,dce", args: "5"),
        sample!("Common subexpressions", "swap.tac", passes: "gvn,copyprop,dce", args: "1 3"),
        sample!("Loop invariants", "invariants.tac", passes: "licm,strength-reduce,fold", args: "100 3 4"),
        sample!("SSA form", "collatz.tac", passes: "ssa", args: "27"),
        sample!("Inlining", "calls.tac", passes: "inline,sccp,fold,merge,dce", args: "10"),
        sample!("A textbook fragment", "fragment.tac", passes: "-O1", set: "a=6, b=7"),
        sample!("Quadruples", "quadruples.tac", passes: "-O1", set: "a=2, b=5"),
        sample!("Bril", "power.bril", passes: "-O1", args: "3 8"),
        sample!("TIP", "pointers.tip", passes: "-O1", args: "6"),
        sample!("LLVM IR", "sum.ll", passes: "-O1"),
        sample!("Nanjing IR", "factorial.ir", passes: "-O1", input: "6\n"),
    ])
}

pub(crate) fn catalogue() -> Value {
    let field = |detail: &Detail| match detail {
        Detail::GenKill => "genKill",
        Detail::Steps => "steps",
        Detail::EdgeFlags => "edgeFlags",
        Detail::Registers => "registers",
    };
    let analysis = |view: View| {
        let fields: Vec<&str> = view.details.iter().map(field).collect();
        json!({ "name": view.name, "summary": view.summary, "fields": fields })
    };
    let registry = Registry::default();
    let passes = registry.iter().map(|pass| json!({ "name": pass.name, "summary": pass.summary }));
    json!({
        "languages": LANGUAGES.map(entry_of),
        "levels": LEVELS.map(|(name, level)| json!({ "name": name, "passes": level.passes() })),
        "passes": passes.collect::<Vec<_>>(),
        "analyses": View::ALL.into_iter().map(analysis).collect::<Vec<_>>(),
        "samples": samples(),
    })
}
