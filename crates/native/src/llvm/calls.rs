//! Signatures, calls and results.

use cfgopt_ir::{Call, Operand, Signature, Symbol, Type};

use super::body::{Body, Value};
use super::type_name;
use crate::Program;
use crate::convention::{MachineCall, Piece, Returned};
use crate::lower::Linkage;

/// How a parameter is written.
struct Param {
    ty: &'static str,
    /// Empty, or starts with a space.
    attributes: String,
}

impl Param {
    /// Parameter number `index` of a lowered function.
    fn of(index: usize, ty: Type, returned: &Returned) -> Self {
        let (ty, attributes) = match (index, returned, ty.layout()) {
            (0, Returned::ThroughX8(layout), _) => ("ptr", format!(" sret([{} x i8])", layout.size())),
            (_, _, Some(layout)) => {
                ("ptr", format!(" byval([{} x i8]) align {}", layout.size(), layout.align().max(8)))
            }
            _ => (type_name(ty), if is_extended(ty) { " signext".to_owned() } else { String::new() }),
        };
        Self { ty, attributes }
    }

    fn is_pointer(&self) -> bool {
        self.ty == "ptr"
    }
}

impl std::fmt::Display for Param {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.ty, self.attributes)
    }
}

fn is_extended(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16)
}

fn aggregate(pieces: &[Piece]) -> String {
    format!("{{ {} }}", pieces.iter().map(|piece| type_name(piece.ty)).collect::<Vec<_>>().join(", "))
}

/// The type of the result, with its attributes.
fn result(returned: &Returned) -> String {
    match returned {
        Returned::Value(ty) if is_extended(*ty) => format!("signext {}", type_name(*ty)),
        Returned::Value(ty) => type_name(*ty).to_owned(),
        Returned::Pieces(pieces) if !pieces.is_empty() => aggregate(pieces),
        _ => "void".to_owned(),
    }
}

fn list(params: impl Iterator<Item = String>, is_variadic: bool) -> String {
    params.chain(is_variadic.then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
}

impl Program {
    pub(super) fn declaration(&self, symbol: Symbol, signature: &Signature) -> String {
        let returned = self.convention().returned(signature.result);
        let params = signature.params.iter().enumerate().map(|(index, &ty)| Param::of(index, ty, &returned));
        let params = list(params.map(|param| param.to_string()), signature.is_variadic);
        format!("declare {} {}({params})\n", result(&returned), self.name(symbol))
    }
}

impl Body<'_> {
    /// What follows `define`. This also gives the parameters their values.
    pub(super) fn header(&mut self, returned: &Returned) -> String {
        let (program, func) = (self.program, self.func);
        let symbol = func.symbol().expect("the fragment is a function by now");
        let is_variadic = program.module.symbols[symbol].signature().is_some_and(|own| own.is_variadic);
        let params = func.params().iter().enumerate().map(|(index, &var)| {
            let (param, name) = (Param::of(index, func[var].ty, returned), format!("%v{}", var.as_u32()));
            let text = format!("{param} {name}");
            self.values[var] =
                Some(if param.is_pointer() { Value::Bytes(name) } else { Value::Number(name) });
            text
        });
        let params = list(params, is_variadic);
        // LLVM would take an exported `sqrt` of ours to do what C's does.
        let is_local = matches!(program.links[symbol], Some((_, Linkage::Local)));
        let (linkage, attributes) = if is_local { ("internal ", "") } else { ("", " nobuiltin") };
        format!("{linkage}{} {}({params}){attributes}", result(returned), program.name(symbol))
    }

    /// Returns the `ret`.
    pub(super) fn give_back(&mut self, value: Operand, returned: &Returned) -> String {
        match returned {
            Returned::Value(ty) => format!("ret {}", self.typed_as(value, *ty)),
            Returned::Pieces(pieces) if !pieces.is_empty() => {
                let (whole, mut filled) = (aggregate(pieces), "poison".to_owned());
                for (index, &piece) in pieces.iter().enumerate() {
                    let (ty, pointer) = (type_name(piece.ty), self.piece_at(value, piece));
                    let loaded = self.define(format!("load {ty}, ptr {pointer}, align 1"));
                    filled = self.define(format!("insertvalue {whole} {filled}, {ty} {loaded}, {index}"));
                }
                format!("ret {whole} {filled}")
            }
            _ => "ret void".to_owned(),
        }
    }

    pub(super) fn call(&mut self, call: Call) -> Option<String> {
        let (func, symbols) = (self.func, &self.program.module.symbols);
        let MachineCall { args, fixed, returned, room } =
            MachineCall::of(func, call, symbols, self.program.convention());
        let params: Vec<Param> = args
            .iter()
            .enumerate()
            .map(|(index, &arg)| Param::of(index, func.type_of(arg), &returned))
            .collect();
        let shape = fixed.map_or(String::new(), |fixed| {
            format!(" ({})", list(params[..fixed].iter().map(|param| param.ty.to_owned()), true))
        });
        let callee = self.pointer(call.callee);
        let args = params.iter().zip(args).map(|(param, &arg)| {
            format!("{param} {}", if param.is_pointer() { self.pointer(arg) } else { self.number(arg) })
        });
        let (args, result) = (list(args, false), result(&returned));
        let is_setjmp = func.const_of(call.callee).is_some_and(|callee| func.is_setjmp(callee, symbols));
        let text =
            format!("call {result}{shape} {callee}({args}){}", if is_setjmp { " returns_twice" } else { "" });
        if result == "void" {
            self.line(text);
            return None;
        }
        let value = self.define(text);
        let (Returned::Pieces(pieces), Some(room)) = (&returned, room) else { return Some(value) };
        for (index, &piece) in pieces.iter().enumerate() {
            let part = self.define(format!("extractvalue {result} {value}, {index}"));
            let pointer = self.piece_at(room, piece);
            self.line(format!("store {} {part}, ptr {pointer}", type_name(piece.ty)));
        }
        None
    }

    fn piece_at(&mut self, address: Operand, piece: Piece) -> String {
        let start = self.pointer(address);
        self.element_at("i8", start, &piece.offset.to_string())
    }
}
