//! `next-use`: what becomes of each variable of a statement, just after it.

use std::io::{self, Write};

use cfgopt_analysis::{NextUse, Place, next_uses};
use cfgopt_ir::{Block, Var};

use super::{Labels, Presentation, Shown, flow_graph};
use crate::json::Object;
use crate::picture::{Graph, Row};
use crate::subject::Subject;
use crate::table::{self, list};

struct Scans<'a>(&'a Subject<'a>);

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    Box::new(Scans(subject))
}

impl Scans<'_> {
    /// For the statements that are printed.
    fn of(&self, block: Block) -> impl Iterator<Item = (Place, Vec<(Var, NextUse)>)> {
        let rows =
            next_uses(self.0.func, block).into_iter().map(move |(site, vars)| (Place { block, site }, vars));
        rows.filter(|&(place, _)| self.0.is_printed(place))
    }

    fn all(&self) -> impl Iterator<Item = (Place, Vec<(Var, NextUse)>)> {
        self.0.func.blocks().flat_map(|block| self.of(block))
    }

    fn user(&self, block: Block, next: NextUse) -> Option<String> {
        if let NextUse::At(site) = next { Some(self.0.place_name(Place { block, site })) } else { None }
    }

    fn cell(&self, block: Block, vars: &[(Var, NextUse)]) -> String {
        list(vars.iter().map(|&(var, next)| {
            let liveness = || if next == NextUse::Dead { "dead" } else { "live" }.to_owned();
            format!("{}: {}", self.0.names.var(var), self.user(block, next).unwrap_or_else(liveness))
        }))
    }
}

impl Presentation for Scans<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = self.0;
        let row = |(place, vars): (Place, Vec<_>)| {
            let (block, code) = (subject.names.block(place.block).to_owned(), subject.text(place).to_owned());
            vec![subject.place_name(place), block, code, self.cell(place.block, &vars)]
        };
        table::write(out, &["stmt", "block", "code", "next use after it"], || self.all().map(row))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let subject = self.0;
        object.objects("next_use", self.all(), |(place, vars), object| {
            subject.add_statement_keys(place, object)?;
            object.objects("vars", vars, |(var, next), object| {
                object.entry("var", subject.names.var(var))?;
                object.entry("live", next != NextUse::Dead)?;
                object.entry("next", self.user(place.block, next))
            })
        })
    }

    /// The control-flow graph, with the facts below each statement.
    fn graph(&self) -> Option<Graph<'_>> {
        let (subject, mut graph) = (self.0, flow_graph(self.0, Labels::Brief));
        for block in subject.func.blocks() {
            let rows = self.of(block).flat_map(|(place, vars)| {
                let code = Row::Code(format!("{}  {}", subject.place_name(place), subject.text(place)));
                [code].into_iter().chain((!vars.is_empty()).then(|| Row::Fact(self.cell(block, &vars))))
            });
            graph.nodes[subject.position(block)].rows = rows.collect();
        }
        Some(graph)
    }
}
