//! Makes a load from a table of a switch whose cases only choose constants.
//!
//! ```text
//!   switch x [1: r = 31, 2: r = 28, 3: r = 31, 4: r = 30]   ⇒   i = x - 1;  if i ule 3 { r = table[i] }
//! ```
//!
//! Only for machines, and not where there is a profile. Needs SSA. Linear.

use cfgopt_ir::{BinaryOp, Block, Const, Cursor, Data, Declaration, Edge, Function, Item, Linkage, Literal};
use cfgopt_ir::{Module, Operand, Symbol, Symbols, Terminator, Type, UnaryOp};

use crate::support::exits::{Exit, has_preserved_exit, leave, within};
use crate::support::{is_for_machine, remove_unreachable};
use crate::{At, Context, Needs, Pass};

pub(crate) const NAME: &str = "lookup-tables";

/// Fewer cases become selections.
const MIN_CASES: usize = 3;
const MAX_ENTRIES_PER_CASE: u64 = 8;
/// More loads cost as much as the jump that they save.
const MAX_TABLES: usize = 4;

pub(crate) fn pass() -> Pass {
    Pass::on_module(NAME, "Load from a table what a switch only chooses among constants", run)
        .needs(Needs::Ssa)
}

fn run(module: &mut Module, context: &mut Context<'_>) {
    for func in &mut module.functions {
        let is_free_switch = |&block: &Block| {
            matches!(func.terminator(block), Terminator::Switch { .. })
                && context.weights.of(func, block).is_none()
                && !has_preserved_exit(func, block)
        };
        let switches: Vec<Block> = func.blocks().filter(is_free_switch).collect();
        if switches.is_empty() || !is_for_machine(func, context.target) {
            continue;
        }
        let mut has_changed = false;
        for block in switches {
            let Some(lookup) = Lookup::of(func, &module.symbols, block) else { continue };
            context.changed(func, At::End(block), "switches looked up", |_| {
                "made a load from a table of a switch: its cases only choose constants".to_owned()
            });
            lookup.replace(func, &mut module.symbols, block);
            has_changed = true;
        }
        if has_changed {
            remove_unreachable(func, context);
        }
    }
}

struct Lookup {
    value: Operand,
    low: i64,
    high: i64,
    join: Block,
    /// One for each parameter of the join.
    columns: Vec<Column>,
    default: Exit,
}

enum Column {
    Same(Operand),
    Table(Type, Vec<Item>),
}

impl Lookup {
    fn of(func: &Function, symbols: &Symbols, block: Block) -> Option<Self> {
        let Terminator::Switch { value, cases } = func.terminator(block) else { return None };
        let (&default, edges) = func.succs(block).split_last()?;
        if edges.len() < MIN_CASES || value.is_const() || !is_plain_integer(func.type_of(value)) {
            return None;
        }
        let words: Vec<i64> =
            func.operands(cases).iter().map(|&case| func.word_of(case)).collect::<Option<_>>()?;
        let (low, high) = (*words.iter().min()?, *words.iter().max()?);
        if high.abs_diff(low) >= MAX_ENTRIES_PER_CASE * edges.len() as u64 {
            return None;
        }

        let mut rows = vec![past_jump(func, default); high.abs_diff(low) as usize + 1];
        for (word, &edge) in words.iter().zip(edges) {
            rows[word.abs_diff(low) as usize] = past_jump(func, edge);
        }
        let (first_case, join) = (past_jump(func, edges[0]), func.target(rows[0]));
        // Where all cases agree, `switches` tests bits.
        let has_choice = edges.iter().any(|&edge| func.args(past_jump(func, edge)) != func.args(first_case));
        if rows.iter().any(|&row| func.target(row) != join) || !has_choice {
            return None;
        }

        let column = |(index, &param): (usize, _)| {
            let (mut args, first) =
                (rows.iter().map(|&row| func.args(row)[index]), func.args(rows[0])[index]);
            if args.all(|arg| arg == first) {
                return Some(Column::Same(first));
            }
            let ty = func.type_of(Operand::from(param));
            let items = rows.iter().map(|&row| item(func, symbols, func.args(row)[index], ty));
            Some(Column::Table(ty, items.collect::<Option<_>>()?))
        };
        let columns: Vec<Column> =
            func.block_params(join).iter().enumerate().map(column).collect::<Option<_>>()?;
        let tables = columns.iter().filter(|column| matches!(column, Column::Table(..))).count();
        let default = Exit::of(func, default);
        (tables <= MAX_TABLES).then_some(Self { value, low, high, join, columns, default })
    }

    fn replace(self, func: &mut Function, symbols: &mut Symbols, block: Block) {
        let mut at = Cursor { pos: func.terminator_pos(block), func, block };
        let (mut index, in_range) = within(&mut at, self.value, self.low, self.high);
        let loading = at.func.new_block_after(block);
        at.block = loading;
        if at.func.type_of(index) != Type::INT {
            index = at.unary(UnaryOp::ZeroExtend, Type::INT, index);
        }
        let argument = |column| match column {
            Column::Same(arg) => arg,
            Column::Table(ty, items) => {
                let table = at.func.constant(Const::Symbol(declare_table(symbols, items)));
                let offset = at.compute_with(BinaryOp::Mul, index, ty.representation().size().into());
                at.load(ty, table, offset)
            }
        };
        let args: Vec<Operand> = self.columns.into_iter().map(argument).collect();
        leave(func, block, in_range, &[&Exit { block: loading, args: Vec::new() }, &self.default]);
        func.jump(loading, self.join, &args);
    }
}

fn is_plain_integer(ty: Type) -> bool {
    matches!(ty, Type::INT | Type::I8 | Type::I16 | Type::I32)
}

/// The edge itself, or the next one if it leads to nothing but a jump.
fn past_jump(func: &Function, edge: Edge) -> Edge {
    let block = func.target(edge);
    let is_empty = func.stmts(block).is_empty() && func.block_params(block).is_empty();
    func.jump_edge(block).filter(|&next| is_empty && !func.is_preserved(next)).unwrap_or(edge)
}

/// What data must hold for a load of a `ty` to give `value`.
fn item(func: &Function, symbols: &Symbols, value: Operand, ty: Type) -> Option<Item> {
    let is_number = is_plain_integer(ty) || matches!(ty, Type::FLOAT | Type::F32);
    match func.const_of(value).filter(|_| is_number && func.type_of(value) == ty)? {
        Const::Symbol(symbol) if matches!(symbols[symbol], Declaration::Data(_)) => {
            Some(Item::Address { symbol, offset: 0 })
        }
        Const::Function(symbol) => Some(Item::Address { symbol, offset: 0 }),
        constant => Literal::of(constant).map(Item::Value),
    }
}

fn declare_table(symbols: &mut Symbols, items: Vec<Item>) -> Symbol {
    let mut names = (symbols.count()..).map(|number| format!("table.{number}"));
    let name = names.find(|name| symbols.lookup(name).is_none()).expect("the numbers have no end");
    let data = Data { items, align: Data::USUAL_ALIGN, is_const: true };
    let table = symbols.declare(&name, Declaration::Data(data)).expect("the name is free");
    symbols.set_linkage(table, Linkage::Private);
    table
}
