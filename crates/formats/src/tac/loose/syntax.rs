//! One statement as a tree. Every way of writing TAC parses to this, and only this is lowered.

use std::ops::{Index, Range};

use cfgopt_ir::{Addressing, BinaryOp, Builtin, Const, Type, UnaryOp};

use super::arrays::Shape;
use super::lexer::Token;
use super::machine::doubts::Doubt;
pub(super) use super::types::Cells;

/// An index into the statement's [`Tree`].
#[derive(Clone, Copy, Debug)]
pub(super) struct ExprId(u32);

/// A run of items in the statement's [`Tree`].
#[derive(Clone, Debug)]
pub(super) struct List(Range<usize>);

#[derive(Clone, Debug)]
pub(super) enum Expr {
    Name(Token),
    Literal(Const),
    /// A string literal, with its quotes and escapes.
    Str(Token),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Deref(ExprId),
    Index(ExprId, ExprId),
    AddressOf(Token),
    LabelAddress(Token),
    Alloc(ExprId),
    Call(Callee, Arguments),
    /// `value: type`, which crosses to or from its place as that type.
    Stated(ExprId, Type, Token),
    /// An operator that names the type of its result. Any cast is an `AsInt` until types are known.
    Convert(UnaryOp, Type, ExprId),
    Load(Bytes),
    Builtin(Builtin, Option<Type>, List),
}

/// What `load` and `store` access.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bytes {
    pub(super) addressing: Addressing,
    pub(super) ty: Type,
    pub(super) address: ExprId,
}

impl Expr {
    pub(super) fn is_assignable(&self) -> bool {
        matches!(self, Self::Name(_) | Self::Deref(_) | Self::Index(..))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Callee {
    Named(Token),
    /// Without the word `call`, so that it may also be a keyword, as in `write(x)`.
    Bare(Token),
    Pointer(ExprId),
}

#[derive(Clone, Debug)]
pub(super) enum Arguments {
    Listed(List),
    /// Those of earlier `param` statements; the call may say how many.
    Pushed(Option<u32>),
}

/// One name in a declaration.
#[derive(Clone, Copy, Debug)]
pub(super) struct Declarator {
    pub(super) name: Token,
    /// The type of a scalar is [`Cells::Of`] too.
    pub(super) cells: Cells,
    /// For an array: its size, if that is given.
    pub(super) array: Option<Option<u64>>,
    pub(super) shape: Option<Shape>,
    pub(super) value: Option<ExprId>,
}

impl Declarator {
    pub(super) fn binding(self) -> Binding {
        Binding { name: self.name, ty: if let Cells::Of(ty) = self.cells { Some(ty) } else { None } }
    }
}

/// An element of a list: an argument, `...`, a label, or a label with a case or phi operand.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item {
    /// The label, or else the first token of the value.
    pub(super) token: Token,
    pub(super) value: Option<ExprId>,
}

/// A name that is assigned or declared, with its annotation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Binding {
    pub(super) name: Token,
    pub(super) ty: Option<Type>,
}

/// The order in which arguments or parameters are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Order {
    FirstToLast,
    /// Compilers that push and pop go either way.
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) enum Statement {
    Empty,
    Nop,
    /// Of the tree's declarators.
    Declare,
    Assign(Binding, ExprId),
    /// The place is a `Deref` or an `Index`.
    Store(ExprId, ExprId),
    StoreBytes(Bytes, ExprId),
    Builtin(Builtin, List),
    Unreachable,
    Phi(Binding, List),
    Call {
        dest: Option<Binding>,
        callee: Callee,
        args: Arguments,
        /// Whether a suffix gave `dest` its type.
        is_stated: bool,
        unwind: Option<Token>,
    },
    Param(List, Order),
    /// Names a parameter, at the start of a function. After a call, one that is popped may be its result.
    Formal(Binding, Order),
    /// Takes the result of the call before it.
    TakeResult(Binding),
    /// `BeginFunc`, which says that the label before it starts a function.
    BeginFunc,
    Print(List),
    /// Each item is a name, `a[i]` or `*p`.
    Read(List),
    Free(ExprId),
    Goto(Token),
    /// Jumps to `target` if the condition's truth is `when`.
    If {
        condition: ExprId,
        when: bool,
        target: Token,
        otherwise: Option<Token>,
    },
    Switch {
        value: ExprId,
        cases: List,
        default: Token,
    },
    ComputedGoto(ExprId, List),
    Return(Option<ExprId>),
    Throw(ExprId),
    Halt,
    /// `end`: it closes a function, and halts outside any.
    End,
    EndFunc,
}

/// Storage for the parts of one statement, reused from line to line.
#[derive(Default)]
pub(super) struct Tree {
    exprs: Vec<Expr>,
    items: Vec<Item>,
    /// The items of lists that are still open, since lists nest.
    open_items: Vec<Item>,
    /// The labels before the statement.
    pub(super) labels: Vec<Token>,
    /// The statement's printed number.
    pub(super) number: Option<u64>,
    /// How many tokens the number, tag and labels take.
    pub(super) prefix_len: usize,
    pub(super) declarators: Vec<Declarator>,
    pub(super) doubts: Vec<Doubt<Token>>,
    /// Whether indexes stand in a list, as in `a[i, j]`.
    pub(super) lists_indexes: bool,
}

impl Tree {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.exprs.clear();
        self.items.clear();
        self.open_items.clear();
        self.labels.clear();
        self.doubts.clear();
        (self.number, self.prefix_len, self.lists_indexes) = (None, 0, false);
    }

    #[inline(always)]
    pub(super) fn add(&mut self, expr: Expr) -> ExprId {
        self.exprs.push(expr);
        ExprId(self.exprs.len() as u32 - 1)
    }

    /// Every call in the statement, nested ones included.
    pub(super) fn calls(&self) -> impl Iterator<Item = (Callee, &Arguments)> {
        self.exprs
            .iter()
            .filter_map(|expr| if let Expr::Call(callee, args) = expr { Some((*callee, args)) } else { None })
    }

    /// Whether computing `expr` makes a call.
    pub(super) fn makes_call(&self, expr: ExprId) -> bool {
        match self[expr] {
            Expr::Call(..) => true,
            Expr::Unary(_, a) | Expr::Deref(a) | Expr::Alloc(a) | Expr::Stated(a, ..) => self.makes_call(a),
            Expr::Binary(_, a, b) | Expr::Index(a, b) => self.makes_call(a) || self.makes_call(b),
            Expr::Convert(_, _, a) | Expr::Load(Bytes { address: a, .. }) => self.makes_call(a),
            Expr::Builtin(op, _, ref args) => {
                op.has_effect() || self.values(args).any(|a| self.makes_call(a))
            }
            _ => false,
        }
    }

    pub(super) fn open_list(&self) -> usize {
        self.open_items.len()
    }

    pub(super) fn add_item(&mut self, item: Item) {
        self.open_items.push(item);
    }

    pub(super) fn close_list(&mut self, opened: usize) -> List {
        let start = self.items.len();
        self.items.extend(self.open_items.drain(opened..));
        List(start..self.items.len())
    }

    pub(super) fn items(&self, list: &List) -> &[Item] {
        &self.items[list.0.clone()]
    }

    pub(super) fn values(&self, list: &List) -> impl Iterator<Item = ExprId> {
        self.items(list).iter().filter_map(|item| item.value)
    }
}

impl Index<ExprId> for Tree {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }
}
