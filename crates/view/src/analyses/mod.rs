//! Each analysis as a table, as JSON and as a graph.

mod callgraph;
mod cfg;
mod control_deps;
mod dag;
mod dataflow;
mod dependences;
mod dfs;
mod dominance;
mod induction;
mod interference;
mod lcm;
mod loops;
mod next_use;

use std::borrow::Cow;
use std::io::{self, Write};

use cfgopt_analysis::{Constants, Expressions, LiveVariables, ReachingDefinitions};
use cfgopt_formats::tac::Writer;
use cfgopt_ir::{Block, Module};

use self::callgraph::Calls;
pub(crate) use self::cfg::{Labels, flow_graph};
use self::dependences::{data_deps, def_use};
use crate::json::Object;
use crate::picture::{Drawing, Graph};
use crate::subject::Subject;
use crate::{Error, Options, Picture};

/// One analysis of one function, ready to be shown.
trait Presentation {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()>;

    fn add_block_keys(&self, _: Block, _: &mut Object<'_>) -> io::Result<()> {
        Ok(())
    }

    fn add_function_keys(&self, _: &mut Object<'_>) -> io::Result<()> {
        Ok(())
    }

    /// `None` if only the whole module has a picture.
    fn graph(&self) -> Option<Graph<'_>>;
}

type Shown<'a> = Box<dyn Presentation + 'a>;
type Present = for<'a> fn(&'a Subject<'a>) -> Shown<'a>;

#[derive(Clone, Copy, Debug)]
enum Presenter {
    Plain(Present),
    CallGraph,
}

/// One of the [`Options`] that only some views take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    GenKill,
    Steps,
    EdgeFlags,
    Registers,
}

/// An analysis that can be shown.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub name: &'static str,
    pub summary: &'static str,
    pub details: &'static [Detail],
    presenter: Presenter,
}

const fn plain(name: &'static str, present: Present, summary: &'static str) -> View {
    View { name, summary, details: &[], presenter: Presenter::Plain(present) }
}

const fn sets<P: dataflow::SetSpelling>(name: &'static str, summary: &'static str) -> View {
    plain(name, dataflow::present::<P>, summary).with(&[Detail::GenKill, Detail::Steps])
}

impl View {
    pub const ALL: [Self; 20] = [
        plain("cfg", cfg::present, "Blocks with their leaders, lines and edges").with(&[Detail::EdgeFlags]),
        plain("dfs", dfs::present, "A depth-first spanning tree, with its numbers and the kind of each edge"),
        plain("dominators", dominance::dominators, "The dominator tree"),
        plain("postdominators", dominance::postdominators, "The post-dominator tree"),
        plain("frontiers", dominance::frontiers, "Dominance frontiers"),
        plain("control-deps", control_deps::present, "The branches that decide whether each block runs"),
        plain("loops", loops::present, "The loop nest, back edges, natural loops and reducibility"),
        plain("induction", induction::present, "The basic and derived induction variables of each loop"),
        sets::<LiveVariables>("liveness", "The variables that are live into and out of each block"),
        sets::<ReachingDefinitions>("reaching", "The definitions that reach the start and end of each block"),
        sets::<Expressions<true>>("available", "The expressions that every path has computed"),
        sets::<Expressions<false>>("very-busy", "The expressions that every path will compute"),
        plain(
            "constants",
            dataflow::present::<Constants>,
            "Whether each variable is UNDEF, a constant or NAC",
        )
        .with(&[Detail::Steps]),
        plain("lcm", lcm::present, "The sets of lazy code motion, from anticipated to used")
            .with(&[Detail::GenKill]),
        plain("next-use", next_use::present, "The liveness and next use of each statement's variables"),
        plain("interference", interference::present, "Live ranges, the interference graph and its colouring")
            .with(&[Detail::Registers]),
        plain("def-use", def_use, "The uses of each definition, and the definitions of each use"),
        plain("data-deps", data_deps, "Flow, anti and output dependences between statements"),
        plain("dag", dag::present, "The expression DAG of each block"),
        Self {
            name: "callgraph",
            summary: "Who calls whom, with recursion and indirect calls",
            details: &[],
            presenter: Presenter::CallGraph,
        },
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|view| view.name == name)
    }

    const fn with(self, details: &'static [Detail]) -> Self {
        Self { details, ..self }
    }

    fn present<'a>(self, subject: &'a Subject<'a>, index: usize, calls: &'a Option<Calls<'a>>) -> Shown<'a> {
        match self.presenter {
            Presenter::Plain(present) => present(subject),
            Presenter::CallGraph => calls.as_ref().expect("made for this view").present(index),
        }
    }

    fn title(self, subject: &Subject<'_>) -> String {
        format!("{} of {}", self.name, subject.title())
    }
}

fn calls_for<'a>(module: &'a Module, views: &[View]) -> Option<Calls<'a>> {
    views.iter().any(|view| matches!(view.presenter, Presenter::CallGraph)).then(|| Calls::new(module))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A table for each function and analysis.
    Text,
    /// One object, `{"functions": […]}`, to which each analysis adds its keys.
    Json,
    /// One picture, with a graph for each function and analysis.
    Picture(Picture),
}

/// Writes the `views` of `module`, row by row, so that a large result is never held whole.
pub fn analyze(
    out: &mut dyn Write,
    module: &Module,
    views: &[View],
    format: Format,
    options: &Options,
) -> Result<(), Error> {
    options.check_functions(module)?;
    let mut module = Cow::Borrowed(module);
    if options.per_statement {
        module.to_mut().functions.iter_mut().for_each(crate::per_statement::split);
    }
    let (writer, calls) = (Writer::new(&module), calls_for(&module, views));
    let shown = module.functions.iter().enumerate().filter(|(_, func)| options.shows(func));
    let subjects = shown.map(|(index, func)| (index, Subject::new(func, &writer, options)));
    match format {
        Format::Text => {
            let mut separator = "";
            for (index, subject) in subjects {
                for view in views {
                    writeln!(out, "{separator}{}", view.title(&subject))?;
                    view.present(&subject, index, &calls).write_table(out)?;
                    separator = "\n";
                }
            }
        }
        Format::Json => {
            let function = |(index, subject), object: &mut Object<'_>| {
                let shown: Vec<_> = views.iter().map(|view| view.present(&subject, index, &calls)).collect();
                function_json(&subject, &shown, object)
            };
            Object::write(out, |top| top.objects("functions", subjects, function))?;
            writeln!(out)?;
        }
        Format::Picture(picture) => {
            let mut drawing = Drawing::new(out, picture)?;
            for (index, subject) in subjects {
                for view in views {
                    if let Some(graph) = view.present(&subject, index, &calls).graph() {
                        drawing.add(&view.title(&subject), graph)?;
                    }
                }
            }
            if let Some(calls) = &calls {
                drawing.add("callgraph", calls.graph(options))?;
            }
            drawing.finish()?;
        }
    }
    Ok(())
}

fn function_json(subject: &Subject<'_>, shown: &[Shown<'_>], object: &mut Object<'_>) -> io::Result<()> {
    let func = subject.func;
    object.entry("name", func.name())?;
    object.objects("blocks", func.all_blocks(), |block, object| {
        object.entry("name", subject.names.block(block))?;
        object.entry("line", func.block_pos(block).known_line())?;
        shown.iter().try_for_each(|each| each.add_block_keys(block, object))
    })?;
    shown.iter().try_for_each(|each| each.add_function_keys(object))
}

/// Draws each function's control-flow graph with its code.
pub fn draw(out: &mut dyn Write, module: &Module, picture: Picture, options: &Options) -> Result<(), Error> {
    options.check_functions(module)?;
    let (writer, mut drawing) = (Writer::new(module), Drawing::new(out, picture)?);
    for func in module.functions.iter().filter(|func| options.shows(func)) {
        let subject = Subject::new(func, &writer, options);
        drawing.add(&subject.title(), flow_graph(&subject, Labels::Brief))?;
    }
    drawing.finish()
}

/// Adds the table of `view` to each function's notes, which are printed as comments.
pub fn annotate(module: &mut Module, view: View, options: &Options) {
    let (writer, calls) = (Writer::new(module), calls_for(module, &[view]));
    let table = |(index, func)| {
        let subject = Subject::new(func, &writer, options);
        let mut out = (view.title(&subject) + "\n").into_bytes();
        view.present(&subject, index, &calls).write_table(&mut out).expect("memory takes any write");
        String::from_utf8(out).expect("a table is made of strings")
    };
    let tables: Vec<String> = module.functions.iter().enumerate().map(table).collect();
    for (func, table) in module.functions.iter_mut().zip(tables) {
        func.notes.extend(table.lines().chain([""]).map(str::to_owned));
    }
}
