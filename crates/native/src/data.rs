//! What the globals and strings of a program hold when it is loaded, and the section for each.

use std::borrow::Cow;

use cfgopt_ir::{Declaration, Item, Literal, Symbol};

use crate::Program;
use crate::clif::Name;
use crate::lower::Linkage;

const CELL_BYTES: u64 = 8;
/// More zeros than this go last, so that C's code still reaches its own data with 32 bits.
const MAX_NEAR_ZEROS: u64 = 1 << 16;

pub(crate) enum Piece<'a> {
    /// The low `size` bytes of `bits`.
    Number {
        bits: u64,
        size: u64,
    },
    Text(Cow<'a, [u8]>),
    Zeros(u64),
    Address {
        target: Name,
        offset: i64,
    },
}

impl Piece<'_> {
    pub(crate) fn size(&self) -> u64 {
        match *self {
            Self::Number { size, .. } | Self::Zeros(size) => size,
            Self::Text(ref bytes) => bytes.len() as u64,
            Self::Address { .. } => 8,
        }
    }

    fn is_zero(&self) -> bool {
        match self {
            Self::Number { bits, .. } => *bits == 0,
            Self::Text(bytes) => bytes.iter().all(|&byte| byte == 0),
            Self::Zeros(_) => true,
            Self::Address { .. } => false,
        }
    }
}

/// In the order that they have in memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Constant,
    /// The loader writes to it, and then protects it.
    ConstantAddresses,
    Mutable,
    Zeros,
    FarZeros,
}

pub(crate) struct Global<'a> {
    pub(crate) name: Name,
    pub(crate) pieces: Vec<Piece<'a>>,
    pub(crate) size: u64,
    pub(crate) align: u64,
    pub(crate) section: Section,
}

impl<'a> Global<'a> {
    fn new(name: Name, mut pieces: Vec<Piece<'a>>, align: u64, is_const: bool) -> Self {
        // Even an empty one has an address of its own.
        if pieces.iter().all(|piece| piece.size() == 0) {
            pieces = vec![Piece::Zeros(align)];
        }
        let size = pieces.iter().map(Piece::size).sum();
        let is_zero = pieces.iter().all(Piece::is_zero);
        let has_address = pieces.iter().any(|piece| matches!(piece, Piece::Address { .. }));
        let section = match is_const {
            _ if is_zero && size > MAX_NEAR_ZEROS => Section::FarZeros,
            true if has_address => Section::ConstantAddresses,
            true => Section::Constant,
            false if is_zero => Section::Zeros,
            false => Section::Mutable,
        };
        Self { name, pieces, size, align, section }
    }
}

impl<P> Program<P> {
    /// In the order of their sections.
    pub(crate) fn globals(&self) -> Vec<Global<'_>> {
        let texts = self.texts.iter().enumerate().map(|(index, text)| {
            Global::new(Name::Text(index), vec![Piece::Text(Self::encoded(text).into())], 1, true)
        });
        let defined = self.linked().filter(|&(_, _, linkage, _)| linkage != Linkage::Import);
        let named = defined.filter_map(|(symbol, .., declared)| self.global(symbol, declared));
        let mut globals: Vec<Global<'_>> = texts.chain(named).collect();
        globals.sort_by_key(|global| global.section);
        globals
    }

    fn global<'a>(&self, symbol: Symbol, declared: &'a Declaration) -> Option<Global<'a>> {
        let name = Name::Symbol(symbol);
        let pieces = match declared {
            Declaration::Function(_) | Declaration::Extern { .. } => return None,
            Declaration::Data(data) => {
                let pieces = data.items.iter().map(|item| self.piece(item)).collect();
                return Some(Global::new(name, pieces, data.align.into(), data.is_const));
            }
            Declaration::Scalar { ty, initial } => {
                let initial = initial.as_ref().and_then(|initial| initial.converted(*ty));
                vec![self.literal(&initial.unwrap_or(Literal::Int(0)), CELL_BYTES)]
            }
            Declaration::Array { cells, initial, .. } => {
                let rest = cells - initial.len() as u64;
                let rest = (rest > 0).then_some(Piece::Zeros(CELL_BYTES * rest));
                initial.iter().map(|item| self.cell(item)).chain(rest).collect()
            }
        };
        Some(Global::new(name, pieces, CELL_BYTES, false))
    }

    fn piece<'a>(&self, item: &'a Item) -> Piece<'a> {
        match *item {
            Item::Value(ref value) => self.literal(value, item.size()),
            Item::Text(ref bytes) => Piece::Text(bytes[..].into()),
            Item::Zeros(count) => Piece::Zeros(count),
            Item::Address { symbol, offset } => Piece::Address { target: Name::Symbol(symbol), offset },
        }
    }

    fn cell<'a>(&self, item: &'a Item) -> Piece<'a> {
        match *item {
            Item::Value(ref value) => self.literal(value, CELL_BYTES),
            // No relocation gives the address of a cell, so a constructor stores it.
            Item::Address { symbol, .. } if self.is_array(symbol) => Piece::Zeros(CELL_BYTES),
            _ => self.piece(item),
        }
    }

    fn literal(&self, value: &Literal, size: u64) -> Piece<'static> {
        match value.word().map_err(|text| self.texts.get_index_of(text)) {
            Ok(word) => Piece::Number { bits: value.ty().representation().bytes_of(word), size },
            Err(Some(index)) => Piece::Address { target: Name::Text(index), offset: 0 },
            // The empty string.
            Err(None) => Piece::Zeros(size),
        }
    }
}
