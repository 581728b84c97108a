//! The names, text and order in which every view shows the parts of a function.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::ops::Range;

use cfgopt_analysis::Place;
use cfgopt_formats::Names;
use cfgopt_formats::tac::{Line, Shows, Writer};
use cfgopt_ir::{Block, Function, Pos, Site, Table, Var};
use rustc_hash::FxHashMap;

use crate::json::Object;
use crate::{Options, table};

/// A function with the names that views call its parts by.
pub(crate) struct Subject<'a> {
    pub(crate) func: &'a Function,
    pub(crate) names: Names<'a>,
    pub(crate) options: &'a Options,
    writer: &'a Writer<'a>,
    positions: Table<Block, usize>,
    code: OnceCell<Code>,
    ranks_by_name: OnceCell<Table<Var, usize>>,
}

struct Code {
    lines: Vec<Line>,
    /// Without the label.
    of_block: Table<Block, Range<usize>>,
    /// Each statement with its first line, from `ENTRY` to `EXIT`. The index is its number.
    places: Vec<(Place, Option<usize>)>,
    numbers: FxHashMap<Place, usize>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(func: &'a Function, writer: &'a Writer<'a>, options: &'a Options) -> Self {
        let mut positions = func.block_table(0);
        for (position, block) in func.all_blocks().enumerate() {
            positions[block] = position;
        }
        let (code, ranks_by_name) = Default::default();
        Self { func, names: writer.names(func), options, writer, positions, code, ranks_by_name }
    }

    pub(crate) fn title(&self) -> String {
        title(self.func)
    }

    /// The block's index in the layout.
    pub(crate) fn position(&self, block: Block) -> usize {
        self.positions[block]
    }

    /// The names of `blocks`, in layout order.
    pub(crate) fn blocks(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<&str> {
        let mut blocks: Vec<_> = blocks.into_iter().collect();
        blocks.sort_unstable_by_key(|&block| self.positions[block]);
        blocks.into_iter().map(|block| self.names.block(block)).collect()
    }

    /// The variable's place in alphabetical order, which is quicker to sort by than its name.
    pub(crate) fn rank_by_name(&self, var: Var) -> usize {
        self.ranks_by_name.get_or_init(|| {
            let (mut vars, mut ranks): (Vec<Var>, _) = (self.func.vars().collect(), self.func.var_table(0));
            vars.sort_by_key(|&var| self.names.var(var));
            for (rank, var) in vars.into_iter().enumerate() {
                ranks[var] = rank;
            }
            ranks
        })[var]
    }

    /// The names of `vars`, in alphabetical order.
    pub(crate) fn vars(&self, vars: impl IntoIterator<Item = Var>) -> Vec<&str> {
        let mut vars: Vec<Var> = vars.into_iter().collect();
        vars.sort_unstable_by_key(|&var| self.rank_by_name(var));
        let mut names: Vec<&str> = vars.into_iter().map(|var| self.names.var(var)).collect();
        names.dedup();
        names
    }

    /// Writes a row for each block: its name, its statement if it has only one by design, and `cells`.
    pub(crate) fn block_table(
        &self,
        out: &mut dyn Write,
        header: &[&str],
        cells: impl Fn(Block) -> Vec<String>,
    ) -> io::Result<()> {
        let row = |block| self.lead_cells(block).into_iter().chain(cells(block)).collect();
        table::write(out, &[self.lead_titles(), header].concat(), || self.func.all_blocks().map(row))
    }

    pub(crate) fn lead_titles(&self) -> &'static [&'static str] {
        if self.options.per_statement { &["node", "statement"] } else { &["block"] }
    }

    pub(crate) fn lead_cells(&self, block: Block) -> Vec<String> {
        let statement =
            self.options.per_statement.then(|| self.code_of(block).collect::<Vec<_>>().join("; "));
        [self.names.block(block).to_owned()].into_iter().chain(statement).collect()
    }

    /// The keys that say which statement an object of JSON is about.
    pub(crate) fn add_statement_keys(&self, place: Place, object: &mut Object<'_>) -> io::Result<()> {
        object.entry("stmt", self.place_name(place))?;
        object.entry("line", self.pos(place).known_line())?;
        object.entry("block", self.names.block(place.block))?;
        object.entry("code", self.text(place))
    }

    pub(crate) fn lines(&self) -> &[Line] {
        &self.code().lines
    }

    /// The block's statements as text.
    pub(crate) fn code_of(&self, block: Block) -> impl Iterator<Item = &str> {
        self.lines()[self.code().of_block[block].clone()].iter().map(|line| line.text.trim_start())
    }

    /// `ENTRY`, each statement that is printed, and `EXIT`.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        self.code().places.iter().map(|&(place, _)| place)
    }

    /// A jump to the next line is not.
    pub(crate) fn is_printed(&self, place: Place) -> bool {
        self.code().numbers.contains_key(&place)
    }

    /// The index of a statement among the [`places`](Self::places).
    pub(crate) fn number(&self, place: Place) -> usize {
        self.code().numbers[&place]
    }

    pub(crate) fn place_name(&self, place: Place) -> String {
        match place {
            Place::ENTRY | Place::EXIT => self.names.block(place.block).to_owned(),
            _ => format!("S{}", self.number(place)),
        }
    }

    /// The index of a statement among the [`lines`](Self::lines).
    pub(crate) fn line_index(&self, place: Place) -> Option<usize> {
        self.code().places[self.number(place)].1
    }

    pub(crate) fn text(&self, place: Place) -> &str {
        self.line_index(place).map_or("", |line| self.lines()[line].text.trim_start())
    }

    pub(crate) fn pos(&self, Place { block, site }: Place) -> Pos {
        match site {
            Site::Stmt(id) => self.func[id].pos,
            Site::Terminator => self.func.terminator_pos(block),
            _ => self.func.block_pos(block),
        }
    }

    fn code(&self) -> &Code {
        self.code.get_or_init(|| {
            let lines = self.writer.lines(self.func, &self.names);
            let (mut of_block, mut places) = (self.func.block_table(0..0), vec![(Place::ENTRY, None)]);
            for (index, line) in lines.iter().enumerate() {
                let Shows::Code(block, site) = line.shows else { continue };
                of_block[block] = index - of_block[block].len()..index + 1;
                let place = Place { block, site };
                if block != Block::ENTRY && places.last().is_none_or(|&(last, _)| last != place) {
                    places.push((place, Some(index)));
                }
            }
            places.push((Place::EXIT, None));
            let numbers = places.iter().map(|&(place, _)| place).zip(0..).collect();
            Code { lines, of_block, places, numbers }
        })
    }
}

impl Drop for Subject<'_> {
    /// Views go function by function, and need not keep the analyses of a whole module.
    fn drop(&mut self) {
        self.func.forget_analyses();
    }
}

pub(crate) fn title(func: &Function) -> String {
    if func.is_fragment() { "the fragment".to_owned() } else { printable(func.name()) }
}

/// A name from JSON may hold anything, and neither terminals nor XML take every character as text.
pub(crate) fn printable(name: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    name.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
