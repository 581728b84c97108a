//! `def-use` and `data-deps`, which relate statements. Those are numbered `S1`, `S2`, … as printed.

use std::io::{self, Write};
use std::sync::Arc;

use cfgopt_analysis::{Access, Chains, DataDeps, DependenceKind, Location, Place};

use super::{Presentation, Shown};
use crate::json::Object;
use crate::picture::{Graph, Link, Node, Row, Stroke};
use crate::subject::Subject;
use crate::table::{self, line, list};

/// Another statement, and the variable or memory that ties it to the one in hand.
type Tie = (Location, Place);

/// A column of the table, a key of the JSON and perhaps a kind of edge.
struct Relation<'a> {
    heading: &'static str,
    key: &'static str,
    /// How edges from the other statements are drawn, if they are.
    stroke: Option<Stroke>,
    of: Box<dyn Fn(Place) -> Vec<Tie> + 'a>,
}

struct Relations<'a> {
    subject: &'a Subject<'a>,
    key: &'static str,
    relations: Vec<Relation<'a>>,
}

pub(super) fn def_use<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let tie = |access: Access| (access.location, access.place);
    let chains = subject.func.analysis::<Chains>();
    let other = Arc::clone(&chains);
    let relations = vec![
        Relation {
            heading: "reads from",
            key: "defs",
            stroke: Some(Stroke::Plain),
            of: Box::new(move |place| chains.definitions(place).map(tie).collect()),
        },
        Relation {
            heading: "used by",
            key: "uses",
            stroke: None,
            of: Box::new(move |place| other.uses(place).map(tie).collect()),
        },
    ];
    Box::new(Relations { subject, key: "def_use", relations })
}

pub(super) fn data_deps<'a>(subject: &'a Subject<'a>) -> Shown<'a> {
    let relation = |(kind, key, stroke)| {
        let deps = subject.func.analysis::<DataDeps>();
        let of = Box::new(move |place| {
            deps.of(place, kind).map(|earlier| (earlier.location, earlier.place)).collect()
        });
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
        let named = |(location, other)| match location {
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
        let header: Vec<_> = ["stmt", "line", "code"]
            .into_iter()
            .chain(self.relations.iter().map(|each| each.heading))
            .collect();
        let row = |place| {
            let spelt = |(name, other): (Option<&str>, _)| {
                format!("{}:{}", name.unwrap_or(MEMORY), subject.place_name(other))
            };
            let cells =
                self.relations.iter().map(|relation| list(self.ties(relation, place).into_iter().map(spelt)));
            let lead = [
                subject.place_name(place),
                line(subject.pos(place).known_line()),
                list([subject.text(place)]),
            ];
            lead.into_iter().chain(cells).collect()
        };
        table::write(out, &header, || self.places().map(row))
    }

    fn add_function_keys(&self, object: &mut Object<'_>) -> io::Result<()> {
        let subject = self.subject;
        let identify = |place, object: &mut Object<'_>| {
            object.entry("stmt", subject.place_name(place))?;
            object.entry("line", subject.pos(place).known_line())
        };
        object.objects(self.key, self.places(), |place, object| {
            identify(place, object)?;
            object.entry("block", subject.names.block(place.block))?;
            object.entry("code", subject.text(place))?;
            self.relations.iter().try_for_each(|relation| {
                object.objects(relation.key, self.ties(relation, place), |(name, other), object| {
                    object.entry("var", name)?;
                    identify(other, object)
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
            let drawn = self.relations.iter().filter_map(|relation| Some((relation, relation.stroke?)));
            drawn.flat_map(move |(relation, stroke)| {
                self.ties(relation, place).into_iter().map(move |(name, other)| {
                    let (from, to, name) = (
                        subject.number(other) - first,
                        subject.number(place) - first,
                        name.unwrap_or(MEMORY),
                    );
                    let label = if stroke == Stroke::Plain {
                        name.to_owned()
                    } else {
                        format!("{} {name}", relation.key)
                    };
                    Link { is_back: from >= to, ..Link::new(from, to, stroke).labelled(label) }
                })
            })
        });
        Some(Graph::new(nodes, links))
    }
}
