//! `induction`: the basic and derived induction variables of each loop.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{InductionVariable, Loop, Loops, NotAnalysed, Polynomial, induction_variables};
use cfgopt_formats::tac::operand_text;

use super::{Labels, Presentation, Shown, flow_graph};
use crate::json::Object;
use crate::picture::{Graph, Row};
use crate::subject::Subject;
use crate::table::{self, list};

struct Families<'a> {
    subject: &'a Subject<'a>,
    loops: Arc<Loops>,
    found: Vec<(Loop, Result<Vec<InductionVariable>, NotAnalysed>)>,
}

pub(super) fn present<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let func = subject.func;
    Box::new(Families { subject, loops: func.analysis(), found: induction_variables(func).collect() })
}

fn excuse(reason: NotAnalysed) -> &'static str {
    match reason {
        NotAnalysed::Irreducible => "irreducible",
        NotAnalysed::TooDeep => "too deep a nest",
    }
}

fn lines(variable: &InductionVariable) -> Vec<u32> {
    variable.positions.iter().filter_map(|pos| pos.known_line()).collect()
}

impl Families<'_> {
    fn header(&self, of: Loop) -> &str {
        self.subject.names.block(self.loops.header(of))
    }

    fn variables(&self) -> impl Iterator<Item = (Loop, &InductionVariable)> {
        self.found.iter().flat_map(|(of, found)| found.iter().flatten().map(move |variable| (*of, variable)))
    }

    /// As in `4*n - m + 1`.
    fn text(&self, polynomial: &Polynomial) -> String {
        let Subject { func, names, .. } = self.subject;
        let mut text = String::new();
        for (product, coefficient) in polynomial.terms() {
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let size = Some(coefficient.unsigned_abs()).filter(|&size| size != 1 || product.is_empty());
            let operands = product.iter().map(|&operand| operand_text(func, names, operand));
            text +=
                &size.map(|size| size.to_string()).into_iter().chain(operands).collect::<Vec<_>>().join("*");
        }
        if text.is_empty() { "0".to_owned() } else { text }
    }

    fn triple(&self, InductionVariable { basic, factor, offset, .. }: &InductionVariable) -> String {
        format!("({}, {}, {})", self.subject.names.var(*basic), self.text(factor), self.text(offset))
    }

    fn steps(&self, variable: &InductionVariable) -> Vec<String> {
        variable.steps.iter().map(|step| self.text(step)).collect()
    }
}

impl Presentation for Families<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let row = |(of, variable): (Loop, &InductionVariable)| {
            vec![
                self.header(of).to_owned(),
                self.subject.names.var(variable.var).to_owned(),
                if variable.var == variable.basic { "basic" } else { "derived" }.to_owned(),
                list(lines(variable).iter().map(u32::to_string)),
                self.triple(variable),
                list(self.steps(variable)),
            ]
        };
        if self.variables().next().is_none() {
            writeln!(out, "no induction variables")?;
        } else {
            let header = ["loop", "variable", "kind", "lines", "(i, c, d) for c*i + d", "steps"];
            table::write(out, &header, || self.variables().map(row))?;
        }
        for (of, found) in &self.found {
            if let Err(reason) = found {
                writeln!(out, "loop {} is not analysed: {}", self.header(*of), excuse(*reason))?;
            }
        }
        Ok(())
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let names = &self.subject.names;
        object.objects("induction", &self.found, |(of, found), object| {
            object.entry("loop", self.header(*of))?;
            object.entry("not_analysed", found.as_ref().err().copied().map(excuse))?;
            object.objects("variables", found.iter().flatten(), |variable, object| {
                object.entry("var", names.var(variable.var))?;
                object.entry("lines", lines(variable))?;
                object.entry("basic", names.var(variable.basic))?;
                object.entry("factor", self.text(&variable.factor))?;
                object.entry("offset", self.text(&variable.offset))?;
                object.entry("steps", self.steps(variable))
            })
        })
    }

    /// The control-flow graph, with each loop's variables in its header.
    fn graph(&self) -> Option<Graph<'_>> {
        let mut graph = flow_graph(self.subject, Labels::Brief);
        for (of, variable) in self.variables() {
            let (name, triple) = (self.subject.names.var(variable.var), self.triple(variable));
            let fact = Row::Fact(format!("{name}: {triple}, by {}", list(self.steps(variable))));
            graph.nodes[self.subject.position(self.loops.header(of))].rows.push(fact);
        }
        Some(graph)
    }
}
