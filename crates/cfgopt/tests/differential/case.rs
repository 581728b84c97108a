//! A program, what it is given and what is done to it.

use cfgopt::Language;
use cfgopt::passes::{Level, Registry};
use fastrand::Rng;

use crate::generate::{Generator, Graph};
use crate::native::BackEnd;
use crate::outcome::Stimulus;
use crate::template::Template;

const INPUTS: [&str; 4] = [
    "3 -7 0 9223372036854775807 2 1 5 -1 4 8 6 0 2 2 1 9 3 0 1 3 2 0 0 1 3 1 2 3 0 3 1 2",
    "0 1 2 0 1 1 0 2 3 0 0 1 2 2 1 0 1 3 0 2 1 1 0 0 2 1 3 2 0 1",
    "2 0 1 65 0 3 1 2 0 0 1 4 2 1 1 0 3 2 1 0",
    "1 2 oops",
];

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) template: Template,
    /// Pipelines. The result of each is written in `language`, and read back for the next.
    pub(crate) rounds: Vec<Vec<String>>,
    pub(crate) language: Language,
    /// What compiles the last result, in place of writing it.
    pub(crate) back_end: Option<BackEnd>,
    /// Whether the program is first linked with a private copy of itself.
    pub(crate) is_joined: bool,
    /// How long the original may run.
    pub(crate) max_steps: u64,
    pub(crate) args: [i64; 2],
    pub(crate) input: &'static str,
}

impl Case {
    pub(crate) fn random(seed: u64, registry: &Registry) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let language = random_language(rng);
        if rng.bool() {
            Self::of(Generator::new(rng, language).nested_program(), language, 20_000, rng, registry)
        } else {
            Self::of(Generator::new(rng, language).dense_program(), language, 150, rng, registry)
        }
    }

    /// Compiling takes a hundred times as long, so most of these are the large programs of all of TAC.
    pub(crate) fn compiled(seed: u64, registry: &Registry, back_end: BackEnd) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let case = match rng.u8(..4) {
            0 => Self::random(rng.u64(..), registry),
            _ => {
                let lines = Generator::new(rng, Language::Tac).nested_program();
                Self::of(lines, Language::Tac, 20_000, rng, registry)
            }
        };
        Self { back_end: Some(back_end), ..case }
    }

    pub(crate) fn on_graph(graph: &Graph, seed: u64, registry: &Registry) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let language = random_language(rng);
        Self::of(Generator::new(rng, language).program_on(graph), language, 100, rng, registry)
    }

    fn of(
        lines: Vec<String>,
        language: Language,
        max_steps: u64,
        rng: &mut Rng,
        registry: &Registry,
    ) -> Self {
        let mut rounds = vec![random_pipeline(rng, registry)];
        // Some start from printed code, so that passes meet written phis and each language's conventions.
        match rng.u8(..8) {
            0 => rounds.insert(0, Vec::new()),
            1 => rounds.insert(0, steps_of("ssa,copyprop")),
            _ => {}
        }
        Self {
            template: Template::new(lines, rng),
            rounds,
            language,
            back_end: None,
            max_steps,
            args: [rng.i64(-2..5), [i64::MIN, i64::MAX, 0, 1, 2, -1, 65][rng.usize(..7)]],
            input: INPUTS[rng.usize(..INPUTS.len())],
            is_joined: language == Language::Tac && rng.u8(..10) == 0,
        }
    }

    /// A fragment's inputs are in its text, so that they are renamed and shrunk with it.
    pub(crate) fn stimulus(&self, source: &str) -> Stimulus {
        let settings = source.lines().filter_map(|line| line.strip_prefix("# SET: ")?.split_once('='));
        let takes_args = source.contains("func main(") && !source.contains("func main()");
        Stimulus {
            args: if takes_args { self.args.map(|arg| arg.to_string()).into() } else { Vec::new() },
            settings: settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            input: self.input,
        }
    }

    /// The subject, with comments that say how to run it.
    pub(crate) fn to_file(&self) -> String {
        let source = self.template.subject();
        let Stimulus { args, input, .. } = self.stimulus(&source);
        let mut file = format!("# ARGS: {}\n# INPUT: {input}\n", args.join(" "));
        for passes in &self.rounds {
            file += &format!("# --passes '{}', as {:?}\n", passes.join(","), self.language);
        }
        file + &source
    }
}

fn random_language(rng: &mut Rng) -> Language {
    match rng.u8(..12) {
        0 => Language::Bril,
        1 => Language::BrilJson,
        2 => Language::Nju,
        _ => Language::Tac,
    }
}

fn random_pipeline(rng: &mut Rng, registry: &Registry) -> Vec<String> {
    // The driver adds a target's lowering by itself, last, where it belongs.
    let names: Vec<&str> = registry
        .iter()
        .map(|pass| pass.name)
        .filter(|name| !name.starts_with("lower-"))
        .chain(["ssa(minimal)"])
        .collect();
    let passes: Vec<&str> = (0..rng.usize(..10)).map(|_| names[rng.usize(..names.len())]).collect();
    let passes = passes.join(",");
    match rng.u8(..8) {
        0 | 1 => steps_of(Level::O1.passes()),
        2 | 3 => steps_of(Level::O2.passes()),
        4 if !passes.is_empty() => vec![format!("repeat({passes},max=3)")],
        5 => steps_of(&format!("copyprop,sccp,merge,{passes}")),
        _ => steps_of(&passes),
    }
}

/// Splits a pipeline at the commas outside parentheses.
fn steps_of(pipeline: &str) -> Vec<String> {
    let mut depth = 0;
    let steps = pipeline.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    steps.filter(|step| !step.is_empty()).map(str::to_owned).collect()
}
