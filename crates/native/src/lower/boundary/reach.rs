//! A graph of the places that hold values, and which kinds of address can reach each. Linear in its size.

use cfgopt_ir::{EntityRef, Table, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place(u32);
entity_impl!(Place);

impl Place {
    pub(super) fn plus(self, count: usize) -> Self {
        Self::new(self.index() + count)
    }
}

/// What a value becomes on its way from one place to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    /// An address stays one.
    Same,
    /// It might, or it might not get there.
    Uncertain,
    /// Arithmetic, by which a program can pack and unpack the addresses of its cells.
    Computed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Reached {
    /// One of the sources of C's pointers that may reach it.
    pub(super) of_c: Option<usize>,
    pub(super) may_be_cell: bool,
    /// The address of a cell gets here by links that are all `Same`.
    pub(super) is_made_cell: bool,
}

#[derive(Default)]
pub(super) struct Graph {
    places: usize,
    links: Vec<(Place, Place, Link)>,
    sources: Vec<(Place, Reached)>,
}

impl Graph {
    /// The first of `count` new places.
    pub(super) fn add(&mut self, count: usize) -> Place {
        self.places += count;
        Place::new(self.places - count)
    }

    pub(super) fn link(&mut self, from: Place, to: Place, link: Link) {
        self.links.push((from, to, link));
    }

    pub(super) fn makes_cells(&mut self, place: Place) {
        self.sources.push((place, Reached { of_c: None, may_be_cell: true, is_made_cell: true }));
    }

    pub(super) fn comes_from_c(&mut self, place: Place, source: usize) {
        self.sources.push((place, Reached { of_c: Some(source), ..Reached::default() }));
    }

    pub(super) fn solve(self) -> Table<Place, Reached> {
        let Self { places, mut links, sources: mut arrivals } = self;
        links.sort_unstable_by_key(|&(from, ..)| from.index());
        let mut reached: Table<Place, Reached> = Table::new(places, Reached::default());
        while let Some((place, arriving)) = arrivals.pop() {
            let old = reached[place];
            let new = Reached {
                of_c: old.of_c.or(arriving.of_c),
                may_be_cell: old.may_be_cell || arriving.may_be_cell,
                is_made_cell: old.is_made_cell || arriving.is_made_cell,
            };
            if new == old {
                continue;
            }
            reached[place] = new;
            let first = links.partition_point(|&(from, ..)| from.index() < place.index());
            arrivals.extend(links[first..].iter().take_while(|&&(from, ..)| from == place).map(
                |&(_, to, link)| {
                    let of_c = new.of_c.filter(|_| link != Link::Computed);
                    (to, Reached { of_c, is_made_cell: new.is_made_cell && link == Link::Same, ..new })
                },
            ));
        }
        reached
    }
}
