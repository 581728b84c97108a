//! `def-use` and `data-deps`, which relate statements. Those are numbered `S1`, `S2`, … as printed.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Access, Chains, DataDeps, DependenceKind, Location, Place};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Row, Stroke};
use crate::subject::Subject;
use crate::table::{self, line, list};

/// A column of the table, a key of the JSON and perhaps a kind of edge.
struct Relation<'a> {
    heading: &'static str,
    key: &'static str,
    /// How edges from the other statements are drawn, if they are.
    stroke: Option<Stroke>,
    /// The accesses of other statements that are tied to a statement.
    of: Box<dyn Fn(Place) -> Vec<Access> + 'a>,
}

struct Relations<'a> {
    subject: &'a Subject<'a>,
    key: &'static str,
    relations: Vec<Relation<'a>>,
}

pub(super) fn def_use<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let chains = subject.func.analysis::<Chains>();
    let other = Arc::clone(&chains);
    let definitions = Box::new(move |place| chains.definitions(place).collect());
    let uses = Box::new(move |place| other.uses(place).collect());
    let relations = vec![
        Relation { heading: "reads from", key: "defs", stroke: Some(Stroke::Plain), of: definitions },
        Relation { heading: "used by", key: "uses", stroke: None, of: uses },
    ];
    Box::new(Relations { subject, key: "def_use", relations })
}

pub(super) fn data_deps<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let relation = |(kind, key, stroke)| {
        let deps = subject.func.analysis::<DataDeps>();
        let of = Box::new(move |place| deps.of(place, kind).collect());
        Relation { heading: key, key, stroke: Some(stroke), of }
    };
    let kinds = [
        (DependenceKind::Flow, "flow", Stroke::Plain),
        (DependenceKind::Anti, "anti", Stroke::Uncertain),
        (DependenceKind::Output, "output", Stroke::Faint),
    ];
    Box::new(Relations { subject, key: "data_deps", relations: kinds.map(relation).into() })
}

impl Relations<'_> {
    /// The statements, with `ENTRY` and `EXIT` where they take part.
    fn places(&self) -> impl Iterator<Item = Place> {
        let takes_part = |place| self.relations.iter().any(|relation| !(relation.of)(place).is_empty());
        self.subject
            .places()
            .filter(move |&place| !matches!(place, Place::ENTRY | Place::EXIT) || takes_part(place))
    }

    /// By name, and then in layout order. Memory has no name.
    fn ties(&self, relation: &Relation<'_>, place: Place) -> Vec<(Option<&str>, Place)> {
        let named = |Access { location, place: other, .. }| match location {
            Location::Var(var) => (Some(self.subject.names.var(var)), other),
            Location::Memory => (None, other),
        };
        let mut ties: Vec<_> = (relation.of)(place).into_iter().map(named).collect();
        ties.sort_by_cached_key(|&(name, other)| (name.is_none(), name, self.subject.number(other)));
        ties.dedup();
        ties
    }
}

const MEMORY: &str = "(memory)";

impl Presentation for Relations<'_> {
    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = self.subject;
        let mut header = vec!["stmt", "line", "code"];
        header.extend(self.relations.iter().map(|relation| relation.heading));
        let row = |place| {
            let line = line(subject.pos(place).known_line());
            let mut cells = vec![subject.place_name(place), line, list([subject.text(place)])];
            for relation in &self.relations {
                let ties = self.ties(relation, place).into_iter();
                cells.push(list(ties.map(|(name, other)| {
                    format!("{}:{}", name.unwrap_or(MEMORY), subject.place_name(other))
                })));
            }
            cells
        };
        table::write(out, &header, || self.places().map(row))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let subject = self.subject;
        object.objects(self.key, self.places(), |place, object| {
            subject.add_statement_keys(place, object)?;
            self.relations.iter().try_for_each(|relation| {
                object.objects(relation.key, self.ties(relation, place), |(name, other), object| {
                    object.entry("var", name)?;
                    object.entry("stmt", subject.place_name(other))?;
                    object.entry("line", subject.pos(other).known_line())
                })
            })
        })
    }

    fn graph(&self) -> Option<Graph<'_>> {
        let subject = self.subject;
        let places: Vec<Place> = self.places().collect();
        let first = usize::from(places.first() != Some(&Place::ENTRY));
        let node = |&place: &Place| match subject.text(place) {
            "" => Node::oval(subject.place_name(place)),
            code => Node { rows: vec![Row::Code(code.to_owned())], ..Node::boxed(subject.place_name(place)) },
        };
        let nodes = places.iter().map(node).collect();
        let links = places.into_iter().flat_map(move |place| {
            let mut links = Vec::new();
            for relation in &self.relations {
                let Some(stroke) = relation.stroke else { continue };
                for (name, other) in self.ties(relation, place) {
                    let (from, to) = (subject.number(other) - first, subject.number(place) - first);
                    let label = match (stroke, name.unwrap_or(MEMORY)) {
                        (Stroke::Plain, name) => name.to_owned(),
                        (_, name) => format!("{} {name}", relation.key),
                    };
                    links.push(Link { is_back: from >= to, ..Link::new(from, to, stroke).labelled(label) });
                }
            }
            links
        });
        Some(Graph::new(nodes, links))
    }
}
