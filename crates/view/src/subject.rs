//! The names and order in which every view shows the parts of a function.

use cfgopt_analysis::Definition;
use cfgopt_formats::{Names, SymbolNames};
use cfgopt_ir::{Block, Function, Table, Var};

/// A function with the names that views call its parts by.
pub(crate) struct Subject<'a> {
    pub(crate) func: &'a Function,
    pub(crate) names: Names<'a>,
    positions: Table<Block, usize>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(func: &'a Function, symbols: &'a SymbolNames<'a>) -> Self {
        let mut positions = func.block_table(0);
        func.all_blocks().enumerate().for_each(|(position, block)| positions[block] = position);
        Self { func, names: Names::new(func, symbols, &["ENTRY", "EXIT"]), positions }
    }

    pub(crate) fn title(&self) -> &str {
        if self.func.is_fragment() { "the fragment" } else { self.func.name() }
    }

    /// The names of `blocks`, in layout order.
    pub(crate) fn blocks(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<&str> {
        let mut blocks: Vec<_> = blocks.into_iter().collect();
        blocks.sort_unstable_by_key(|&block| self.positions[block]);
        blocks.into_iter().map(|block| self.names.block(block)).collect()
    }

    /// The names of `vars`, in alphabetical order.
    pub(crate) fn vars(&self, vars: impl Iterator<Item = Var>) -> Vec<&str> {
        let mut names: Vec<&str> = vars.map(|var| self.names.var(var)).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// `definitions` in layout order.
    pub(crate) fn definitions(&self, definitions: impl Iterator<Item = Definition>) -> Vec<Definition> {
        let mut definitions: Vec<Definition> = definitions.collect();
        definitions.sort_unstable_by_key(|definition| definition.number);
        definitions
    }
}
