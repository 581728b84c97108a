//! A function's arenas, and its variables, constants and names.

use std::ops::Index;

use cranelift_entity::{EntityRef, ListPool, PrimaryMap};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cache::{Cache, Revision};
use crate::graph::{BlockData, EdgeData};
use crate::operands::OperandLists;
use crate::{
    Block, Claim, Const, Declaration, Edge, Format, Name, Operand, Operands, Pos, Scalar, Set, Stmt, Storage,
    Symbol, Symbols, Table, Terminator, Text, Type, Var, VarData,
};

/// A copy of this fixed length is two instructions, where one of any length is a call.
const NAME_WINDOW: usize = 16;

/// The state that a function's variables are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A variable may be assigned any number of times.
    Mutable,
    /// Each register variable is assigned at most once, before all its uses, and only `LoadVar`,
    /// `StoreVar` and `AddressOf` name the others. One that is never assigned has its initial value.
    Ssa,
}

/// What a variable holds before its first assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unassigned {
    Zero,
    /// An unknown input.
    Input,
    /// The source promises never to read it.
    NeverRead,
}

/// How much a function's author wants its calls inlined. It changes no meaning, and TAC does not say it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Inlining {
    #[default]
    Unsaid,
    Wanted,
    Always,
}

/// A variable whose first value the user may give. It stays one when no code reads it any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub var: Var,
    /// Whether a run needs the value, because the source assigned it nowhere. Otherwise it is 0 by default.
    pub is_required: bool,
}

/// The strings of a function, which most do without.
#[derive(Clone, Debug, Default)]
struct Texts {
    all: IndexSet<Box<str>, FxBuildHasher>,
    array_sizes: FxHashMap<Text, u64>,
}

/// A control-flow graph with its code. All access is through methods, so that edges, arguments
/// and cached analyses stay consistent.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) name: Box<str>,
    pub(crate) symbol: Option<Symbol>,
    /// Where the definition starts.
    pub pos: Pos,
    /// Comment lines to print with the function.
    pub notes: Vec<String>,
    /// Whether this is a fragment that is known to run before any `main`, as it is if its source mentions
    /// that.
    pub precedes_main: bool,
    /// Whether the driver has found that it [calls `setjmp`](Self::calls_setjmp). Its spilled variables then
    /// stay in memory, and any call may see all its objects.
    pub returns_twice: bool,
    pub inlining: Inlining,
    pub(crate) form: Form,
    pub(crate) shows_ssa: bool,
    pub(crate) unassigned: Unassigned,
    pub(crate) params: Vec<Var>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<Var>,

    pub(crate) vars: PrimaryMap<Var, VarData>,
    /// An index of the variables that stand for globals, made when first needed.
    pub(crate) globals: Option<FxHashMap<Symbol, Var>>,
    pub(crate) names: String,
    pub(crate) consts: IndexSet<Const, FxBuildHasher>,
    texts: Option<Box<Texts>>,

    pub(crate) blocks: PrimaryMap<Block, BlockData>,
    /// The layout when the blocks' numbers were fixed, and the first handle made since.
    pub(crate) numbered: Option<(Vec<Block>, usize)>,
    pub(crate) edges: PrimaryMap<Edge, EdgeData>,
    pub(crate) stmts: Vec<Stmt>,
    /// How much of those arenas is in use, without `ENTRY` and `EXIT`.
    pub(crate) block_count: usize,
    pub(crate) stmt_count: usize,
    /// How often a block has been put into the layout since that was last found to be in order.
    pub(crate) links_made: usize,
    pub(crate) operand_lists: OperandLists,
    pub(crate) arg_lists: ListPool<Operand>,
    pub(crate) edge_lists: ListPool<Edge>,
    pub(crate) var_lists: ListPool<Var>,

    /// Whether any statement has ever taken the address of a label.
    pub(crate) takes_label_addresses: bool,
    pub(crate) revision: Revision,
    pub(crate) cache: Cache,
}

impl Function {
    /// An empty function: `ENTRY` runs straight into `EXIT`.
    pub fn new(name: &str, symbol: Symbol) -> Self {
        Self::empty(name, Some(symbol), Unassigned::Zero)
    }

    /// Empty code that stands outside any function.
    pub fn fragment() -> Self {
        Self::empty("main", None, Unassigned::Input)
    }

    fn empty(name: &str, symbol: Option<Symbol>, unassigned: Unassigned) -> Self {
        let mut func = Self {
            name: name.into(),
            symbol,
            pos: Pos::NONE,
            notes: Vec::new(),
            form: Form::Mutable,
            shows_ssa: false,
            unassigned,
            precedes_main: false,
            returns_twice: false,
            inlining: Inlining::Unsaid,
            params: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            vars: PrimaryMap::new(),
            globals: None,
            names: String::new(),
            consts: IndexSet::default(),
            texts: None,
            blocks: PrimaryMap::new(),
            numbered: None,
            edges: PrimaryMap::new(),
            stmts: Vec::new(),
            block_count: 0,
            stmt_count: 0,
            links_made: 0,
            operand_lists: OperandLists::default(),
            arg_lists: ListPool::new(),
            edge_lists: ListPool::new(),
            var_lists: ListPool::new(),
            takes_label_addresses: false,
            revision: Revision::default(),
            cache: Cache::default(),
        };
        func.blocks.push(BlockData::between(None, Some(Block::EXIT)));
        func.blocks.push(BlockData::between(Some(Block::ENTRY), None));
        func.terminate(Block::ENTRY, Terminator::Jump, Pos::NONE, &[Block::EXIT]);
        func
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` for a fragment.
    pub fn symbol(&self) -> Option<Symbol> {
        self.symbol
    }

    /// Whether the operand could be one of this function's.
    pub(crate) fn has(&self, operand: Operand) -> bool {
        operand.var().is_none_or(|var| self.vars.is_valid(var))
            && operand.pool_index().is_none_or(|index| index < self.consts.len())
    }

    pub fn is_fragment(&self) -> bool {
        self.symbol.is_none()
    }

    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    #[inline]
    pub fn is_ssa(&self) -> bool {
        self.form == Form::Ssa
    }

    /// Whether it is in SSA because the user asked to see that. A pipeline then leaves it so.
    pub fn shows_ssa(&self) -> bool {
        self.shows_ssa && self.is_ssa()
    }

    pub fn unassigned(&self) -> Unassigned {
        self.unassigned
    }

    pub fn params(&self) -> &[Var] {
        &self.params
    }

    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The variables that are observed at `EXIT`. In SSA they are the parameters of `EXIT`.
    pub fn outputs(&self) -> &[Var] {
        &self.outputs
    }

    /// Copies `text` into the function, to name a variable or block.
    #[inline]
    pub fn new_name(&mut self, text: &str, claim: Claim) -> Name {
        let start = self.names.len() as u32;
        self.names.push_str(text);
        Name { start, len: text.len() as u32, claim }
    }

    /// The text of a name. Writers may add a suffix to make it unique.
    #[inline]
    pub fn spelling(&self, name: Name) -> &str {
        &self.names[name.start as usize..(name.start + name.len) as usize]
    }

    #[inline(always)]
    pub(crate) fn spelling_bytes(&self, name: Name) -> &[u8] {
        &self.names.as_bytes()[name.start as usize..][..name.len as usize]
    }

    /// Appends the text of a name.
    #[inline(always)]
    pub fn push_spelling(&self, name: Name, out: &mut Vec<u8>) {
        let (start, len) = (name.start as usize, name.len as usize);
        match self.names.as_bytes().get(start..start + NAME_WINDOW) {
            Some(window) if len <= NAME_WINDOW => {
                let end = out.len() + len;
                out.extend_from_slice(window);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.spelling_bytes(name)),
        }
    }

    #[inline]
    pub fn var_name(&self, var: Var) -> &str {
        self.spelling(self.vars[var].name)
    }

    #[inline]
    pub fn new_var(&mut self, name: Name, ty: Type) -> Var {
        self.touch_code();
        let origin = self.vars.next_key();
        self.vars.push(VarData { name, ty, storage: Storage::Register, origin })
    }

    pub fn new_temp(&mut self, ty: Type) -> Var {
        self.new_var(Name::NONE, ty)
    }

    /// The variable that stands for a global scalar in this function.
    pub fn global_var(&mut self, symbol: Symbol, name: &str, ty: Type) -> Var {
        let vars = &self.vars;
        let known = self.globals.get_or_insert_with(|| {
            let global = |(var, data): (Var, &VarData)| {
                if let Storage::Global(symbol) = data.storage { Some((symbol, var)) } else { None }
            };
            vars.iter().filter_map(global).collect()
        });
        let var = *known.entry(symbol).or_insert(vars.next_key());
        if var == self.vars.next_key() {
            let name = self.new_name(name, Claim::Preferred);
            self.new_var(name, ty);
            self.vars[var].storage = Storage::Global(symbol);
        }
        var
    }

    /// A new register variable that stands for `var` and gets its name back after SSA.
    #[inline]
    pub fn new_version(&mut self, var: Var) -> Var {
        self.touch_code();
        let data = self.vars[var];
        self.vars.push(VarData {
            name: data.name.with_claim(Claim::Derived),
            storage: Storage::Register,
            ..data
        })
    }

    /// Every variable ever made, whether or not the code still mentions it.
    pub fn vars(&self) -> impl DoubleEndedIterator<Item = Var> + ExactSizeIterator + use<> {
        self.vars.keys()
    }

    #[inline]
    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    pub fn var_table<V: Clone>(&self, value: V) -> Table<Var, V> {
        Table::new(self.vars.len(), value)
    }

    pub fn var_set(&self) -> Set<Var> {
        Set::new(self.vars.len())
    }

    #[inline]
    pub fn is_register(&self, var: Var) -> bool {
        self.vars[var].storage == Storage::Register
    }

    #[inline]
    pub fn int(&mut self, value: i64) -> Operand {
        Operand::inline(value)
            .unwrap_or_else(|| Operand::pooled(self.consts.insert_full(Const::Int(value)).0))
    }

    #[inline]
    pub fn constant(&mut self, value: Const) -> Operand {
        match value {
            Const::Int(value) => self.int(value),
            _ => Operand::pooled(self.consts.insert_full(value).0),
        }
    }

    /// The constant of type `ty` whose word is 0, which for a string is the empty one. A struct has none, and
    /// gets an undefined value.
    pub fn zero(&mut self, ty: Type) -> Operand {
        let zero = match ty {
            Type::STR => Const::Str(self.intern("")),
            _ => Const::from_word(0, ty).unwrap_or(Const::Undefined(ty)),
        };
        self.constant(zero)
    }

    /// The integer of type `ty` that has the low bits of `value`. Any type of 64 bits gets an `int`.
    #[inline]
    pub fn int_as(&mut self, value: i64, ty: Scalar) -> Operand {
        if ty.is_narrow() { self.constant(Const::Narrow(ty, ty.wrap(value))) } else { self.int(value) }
    }

    /// The size that a [`Const::Array`] is declared with, if that is enforced.
    pub fn array_size(&self, array: Text) -> Option<u64> {
        self.texts.as_ref()?.array_sizes.get(&array).copied()
    }

    /// How many cells that gives it. Its indexes may count bytes, and may start at 1.
    pub fn array_cells(&self, array: Text) -> Option<u64> {
        self.array_size(array).map(|size| 8 * (size + 1))
    }

    pub fn set_array_size(&mut self, array: Text, size: u64) {
        self.texts.get_or_insert_default().array_sizes.insert(array, size);
    }

    /// Whether `callee` is a function of C that can return a second time.
    pub fn is_setjmp(&self, callee: Const, symbols: &Symbols) -> bool {
        let name = match callee {
            Const::External(name) => self.text(name),
            Const::Symbol(symbol) | Const::Function(symbol)
                if matches!(symbols[symbol], Declaration::Extern { .. }) =>
            {
                symbols.name(symbol)
            }
            _ => return false,
        };
        matches!(name, "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" | "vfork" | "getcontext")
    }

    /// Whether it has ever named such a function.
    pub fn calls_setjmp(&self, symbols: &Symbols) -> bool {
        self.pooled_consts().any(|callee| self.is_setjmp(callee, symbols))
    }

    #[inline]
    pub fn const_of(&self, operand: Operand) -> Option<Const> {
        match operand.pool_index() {
            Some(index) => Some(self.consts[index]),
            None => operand.inline_value().map(Const::Int),
        }
    }

    /// The run-time word of a literal number, truth value or character.
    #[inline]
    pub fn word_of(&self, operand: Operand) -> Option<i64> {
        self.const_of(operand)?.word()
    }

    #[inline]
    pub fn is_undefined(&self, operand: Operand) -> bool {
        matches!(self.const_of(operand), Some(Const::Undefined(_)))
    }

    #[inline]
    pub fn symbol_of(&self, operand: Operand) -> Option<Symbol> {
        self.const_of(operand)?.symbol()
    }

    /// Every constant ever made other than small integers, whether or not the code still uses it.
    pub fn pooled_consts(&self) -> impl Iterator<Item = Const> {
        self.consts.iter().copied()
    }

    #[inline]
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand.var() {
            Some(var) => self.vars[var].ty,
            None => self.const_of(operand).map_or(Type::INT, Const::ty),
        }
    }

    /// How the operand's word is read.
    #[inline]
    pub fn scalar_of(&self, operand: impl Into<Operand>) -> Scalar {
        self.type_of(operand.into()).representation()
    }

    pub fn intern(&mut self, text: &str) -> Text {
        let all = &mut self.texts.get_or_insert_default().all;
        Text::new(all.get_index_of(text).unwrap_or_else(|| all.insert_full(text.into()).0))
    }

    pub fn text(&self, text: Text) -> &str {
        &self.texts.as_ref().expect("the text is this function's").all[text.index()]
    }

    pub fn new_operands(&mut self, operands: &[Operand]) -> Operands {
        self.operand_lists.add(operands)
    }

    /// The arguments of an indirect call, with how many of them come before its `...` if it has one.
    pub fn new_arguments(&mut self, args: &[Operand], fixed: Option<usize>) -> Operands {
        match fixed {
            Some(fixed) => self.operand_lists.add_marked(args, fixed),
            None => self.operand_lists.add(args),
        }
    }

    /// What [`new_arguments`](Self::new_arguments) was given. For a direct call, the signature says.
    pub fn fixed_arguments(&self, args: Operands) -> Option<usize> {
        self.operand_lists.fixed(args)
    }

    /// The format of a `print`, given for each value whether it follows the one before with no space between.
    pub fn format(&mut self, is_joined: &[bool]) -> Format {
        if !is_joined.contains(&true) {
            return Format::default();
        }
        let gaps: String = is_joined.iter().map(|&is_joined| if is_joined { '+' } else { ' ' }).collect();
        Format(self.intern(&gaps).into())
    }

    /// The values of a `print`, each with whether it follows the one before with no space between.
    pub fn printed(&self, format: Format, args: Operands) -> impl Iterator<Item = (bool, Operand)> {
        let gaps = format.0.expand().map_or("", |gaps| self.text(gaps));
        gaps.bytes()
            .map(|gap| gap == b'+')
            .chain(std::iter::repeat(false))
            .zip(self.operands(args).iter().copied())
    }

    /// The operands of a `Select`, `MemCopy` or `MemFill`.
    #[inline]
    pub fn three_operands(&self, list: Operands) -> [Operand; 3] {
        self.operands(list).try_into().expect("the statement has three operands")
    }

    #[inline]
    pub fn operands(&self, list: Operands) -> &[Operand] {
        self.operand_lists.get(list)
    }
}

impl Index<Var> for Function {
    type Output = VarData;

    #[inline]
    fn index(&self, var: Var) -> &VarData {
        &self.vars[var]
    }
}
