//! Signatures, calls and results.

use cfgopt_ir::{Call, Layout, Operand, Signature, Symbol, Type};
use smallvec::SmallVec;

use super::body::{Body, Value};
use super::spell::{List, Number, Spell};
use super::terms::{POINTER, Term, type_name};
use crate::Program;
use crate::convention::{MachineCall, Piece, Returned};
use crate::lower::Linkage;

/// How a parameter is passed. It is spelt as its type and attributes.
#[derive(Clone, Copy)]
enum Param {
    Number(Type),
    /// Where a struct is to be returned.
    Result(Layout),
    /// A struct that the call copies.
    Copied(Layout),
}

impl Param {
    /// Parameter number `index` of a lowered function.
    fn of(index: usize, ty: Type, returned: &Returned) -> Self {
        match (index, returned, ty.layout()) {
            (0, &Returned::ThroughX8(layout), _) => Self::Result(layout),
            (_, _, Some(layout)) => Self::Copied(layout),
            _ => Self::Number(ty),
        }
    }

    fn type_name(self) -> &'static str {
        if let Self::Number(ty) = self { type_name(ty) } else { POINTER }
    }
}

impl Spell for Param {
    fn spell(&self, out: &mut String) {
        self.type_name().spell(out);
        match *self {
            Self::Number(ty) => is_extended(ty).then_some(" signext").spell(out),
            Self::Result(layout) => (" sret([", Number(layout.size()), " x i8])").spell(out),
            Self::Copied(layout) => {
                (" byval([", Number(layout.size()), " x i8]) align ", Number(layout.align().max(8)))
                    .spell(out);
            }
        }
    }
}

fn is_extended(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

fn gives_value(returned: &Returned) -> bool {
    match returned {
        Returned::Value(_) => true,
        Returned::Pieces(pieces) => !pieces.is_empty(),
        _ => false,
    }
}

/// The type of the result, with its attributes.
impl Spell for Returned {
    fn spell(&self, out: &mut String) {
        match self {
            Self::Value(ty) => (is_extended(*ty).then_some("signext "), type_name(*ty)).spell(out),
            Self::Pieces(pieces) if !pieces.is_empty() => {
                ("{ ", List(pieces.iter().map(|piece| type_name(piece.ty))), " }").spell(out);
            }
            _ => "void".spell(out),
        }
    }
}

fn list(params: impl ExactSizeIterator<Item: Spell> + Clone, is_variadic: bool) -> impl Spell {
    let dots = is_variadic.then_some(if params.len() == 0 { "..." } else { ", ..." });
    ("(", List(params), dots, ")")
}

impl Program {
    pub(super) fn declaration(&self, symbol: Symbol, signature: &Signature) -> String {
        let returned = self.convention().returned(signature.result);
        let params = signature.params.iter().enumerate().map(|(index, &ty)| Param::of(index, ty, &returned));
        let params = list(params, signature.is_variadic);
        ("declare ", &returned, " ", self.name(symbol), params, "\n").spelled()
    }
}

impl<'a> Body<'a> {
    /// What follows `define`. This also gives the parameters their values.
    pub(super) fn header(&mut self, returned: &Returned) -> String {
        let (program, func) = (self.program, self.func);
        let symbol = func.symbol().expect("the fragment is a function by now");
        let is_variadic = program.module.symbols[symbol].signature().is_some_and(|own| own.is_variadic);
        let params = func
            .params()
            .iter()
            .enumerate()
            .map(|(index, &var)| (Param::of(index, func[var].ty, returned), var));
        for (param, var) in params.clone() {
            let value = if let Param::Number(_) = param { Value::Number } else { Value::Bytes };
            self.values[var] = Some(value(Term::Var(var)));
        }
        let params = list(params.map(|(param, var)| (param, " ", Term::Var(var))), is_variadic);
        // LLVM would take an exported `sqrt` of ours to do what C's does.
        let is_local = matches!(program.links[symbol], Some((_, Linkage::Local)));
        let (linkage, attributes) = if is_local { ("internal ", "") } else { ("", " nobuiltin") };
        (linkage, returned, " ", program.name(symbol), params, attributes).spelled()
    }

    pub(super) fn give_back(&mut self, value: Operand, returned: &Returned) {
        match returned {
            Returned::Value(ty) => {
                let value = self.typed_as(value, *ty);
                self.line(("ret ", value));
            }
            Returned::Pieces(pieces) if !pieces.is_empty() => {
                let mut filled = Term::Keyword("poison");
                for (index, &piece) in pieces.iter().enumerate() {
                    let (ty, pointer) = (type_name(piece.ty), self.piece_at(value, piece));
                    let loaded = self.define(("load ", ty, ", ptr ", pointer, ", align 1")).typed(ty);
                    filled = self.define((
                        "insertvalue ",
                        returned,
                        " ",
                        filled,
                        ", ",
                        loaded,
                        ", ",
                        Number(index),
                    ));
                }
                self.line(("ret ", returned, " ", filled));
            }
            _ => self.line("ret void"),
        }
    }

    pub(super) fn call(&mut self, call: Call) -> Option<Term<'a>> {
        let (func, symbols) = (self.func, &self.program.module.symbols);
        let MachineCall { args, fixed, returned, room } =
            MachineCall::of(func, call, symbols, self.program.convention());
        let callee = self.pointer(call.callee);
        let pass = |(index, &arg)| match Param::of(index, func.type_of(arg), &returned) {
            param @ Param::Number(_) => (param, self.number(arg)),
            param => (param, self.pointer(arg)),
        };
        let passed: SmallVec<[(Param, Term<'a>); 8]> = args.iter().enumerate().map(pass).collect();
        let shape =
            fixed.map(|fixed| (" ", list(passed[..fixed].iter().map(|(param, _)| param.type_name()), true)));
        let args = list(passed.iter().map(|(param, value)| (param, " ", value)), false);
        let is_setjmp = func.const_of(call.callee).is_some_and(|callee| func.is_setjmp(callee, symbols));
        let text = ("call ", &returned, shape, " ", callee, args, is_setjmp.then_some(" returns_twice"));
        if !gives_value(&returned) {
            self.line(text);
            return None;
        }
        let value = self.define(text);
        let (Returned::Pieces(pieces), Some(room)) = (&returned, room) else { return Some(value) };
        for (index, &piece) in pieces.iter().enumerate() {
            let part = self.define(("extractvalue ", &returned, " ", value, ", ", Number(index)));
            let pointer = self.piece_at(room, piece);
            self.line(("store ", part.typed(type_name(piece.ty)), ", ptr ", pointer));
        }
        None
    }

    fn piece_at(&mut self, address: Operand, piece: Piece) -> Term<'a> {
        let start = self.pointer(address);
        self.element_at("i8", start, Term::Integer(piece.offset.into()))
    }
}
