//! `callgraph`

use std::io::{self, Write};

use cfgopt_analysis::{CallGraph, CallSite, Callee};
use cfgopt_ir::Module;
use indexmap::IndexSet;

use super::{Presentation, Shown};
use crate::Options;
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Stroke, Tone};
use crate::subject::{printable, title};
use crate::table::{self, line, list};

pub(super) struct Calls<'a> {
    module: &'a Module,
    graph: CallGraph<'a>,
    address_taken: IndexSet<Callee<'a>>,
    is_recursive: Vec<bool>,
    /// The functions that name each one in a call.
    callers: Vec<IndexSet<usize>>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let graph = CallGraph::of(module);
        let mut callers = vec![IndexSet::new(); module.functions.len()];
        for (caller, mentions) in graph.mentions.iter().enumerate() {
            for callee in mentions.calls.iter().filter_map(|call| call.callee?.index()) {
                callers[callee].insert(caller);
            }
        }
        Self { module, address_taken: graph.address_taken(), is_recursive: graph.recursive(), graph, callers }
    }

    pub(super) fn present(&'a self, index: usize) -> Shown<'a> {
        Box::new(OfFunction { calls: self, index })
    }

    fn name(&self, callee: Callee<'a>) -> &'a str {
        match callee {
            Callee::Defined(index) => self.module.functions[index].name(),
            Callee::External(name) => name,
        }
    }

    /// What a call can reach, where `None` is a call through a pointer.
    fn reached(&self, callee: Option<Callee<'a>>) -> Vec<Callee<'a>> {
        callee.map_or_else(|| self.address_taken.iter().copied().collect(), |callee| vec![callee])
    }

    fn targets(&self, call: &CallSite<'a>) -> Vec<&'a str> {
        self.reached(call.callee).into_iter().map(|callee| self.name(callee)).collect()
    }

    /// The calls that the chosen functions make.
    pub(super) fn graph(&self, options: &Options) -> Graph<'_> {
        let functions = &self.module.functions;
        let callers: Vec<usize> =
            (0..functions.len()).filter(|&index| options.shows(&functions[index])).collect();
        let distinct = |caller: usize| {
            self.graph.mentions[caller].calls.iter().map(|call| call.callee).collect::<IndexSet<_>>()
        };
        let mut shown: IndexSet<Callee<'a>> = callers.iter().map(|&index| Callee::Defined(index)).collect();
        let called: IndexSet<_> = callers.iter().flat_map(|&caller| distinct(caller)).collect();
        shown.extend(called.iter().flatten());
        if called.contains(&None) {
            shown.extend(&self.address_taken);
        }
        let node = |&callee: &Callee<'a>| match callee {
            Callee::Defined(index) => {
                let note = if self.is_recursive[index] { "recursive" } else { "" }.to_owned();
                Node { note, ..Node::boxed(title(&functions[index])) }
            }
            Callee::External(name) => {
                Node { note: "external".to_owned(), tone: Tone::Faded, ..Node::boxed(printable(name)) }
            }
        };
        let nodes = shown.iter().map(node).collect();
        let links = callers.into_iter().enumerate().flat_map(move |(from, caller)| {
            let mut links = Vec::new();
            for callee in distinct(caller) {
                for target in self.reached(callee) {
                    let to = shown.get_index_of(&target).expect("every callee is shown");
                    links.push(match callee {
                        Some(_) => Link::new(from, to, Stroke::Plain),
                        None => Link::new(from, to, Stroke::Uncertain).labelled("ambiguous"),
                    });
                }
            }
            links
        });
        Graph::new(nodes, links)
    }
}

struct OfFunction<'a> {
    calls: &'a Calls<'a>,
    index: usize,
}

impl OfFunction<'_> {
    fn sites(&self) -> &[CallSite<'_>] {
        &self.calls.graph.mentions[self.index].calls
    }

    fn callers(&self) -> impl Iterator<Item = &cfgopt_ir::Function> {
        self.calls.callers[self.index].iter().map(|&caller| &self.calls.module.functions[caller])
    }

    fn is_address_taken(&self) -> bool {
        self.calls.address_taken.contains(&Callee::Defined(self.index))
    }
}

fn kind(call: &CallSite<'_>) -> &'static str {
    match call.callee {
        Some(Callee::Defined(_)) => "direct",
        Some(Callee::External(_)) => "external",
        None => "ambiguous",
    }
}

impl Presentation for OfFunction<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let answer = |is_so| if is_so { "yes" } else { "no" };
        let recursive = answer(self.calls.is_recursive[self.index]);
        let (taken, callers) = (answer(self.is_address_taken()), list(self.callers().map(title)));
        writeln!(out, "recursive: {recursive}; address taken: {taken}; called by: {callers}")?;
        if self.sites().is_empty() {
            return writeln!(out, "no calls");
        }
        let row = |call: &CallSite<'_>| {
            let targets = list(self.calls.targets(call).into_iter().map(printable));
            vec![line(call.pos.known_line()), kind(call).to_owned(), targets]
        };
        table::write(out, &["line", "call", "to"], || self.sites().iter().map(row))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        object.entry("recursive", self.calls.is_recursive[self.index])?;
        object.entry("address_taken", self.is_address_taken())?;
        object.entry("callers", self.callers().map(cfgopt_ir::Function::name).collect::<Vec<_>>())?;
        object.objects("calls", self.sites(), |call, object| {
            object.entry("line", call.pos.known_line())?;
            object.entry("kind", kind(call))?;
            object.entry("targets", self.calls.targets(call))
        })
    }

    fn graph(&self) -> Option<Graph<'_>> {
        None
    }
}
