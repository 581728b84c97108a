//! The local rules for types, by which the readers find them and the writer knows which to state.

use cfgopt_ir::{
    Address, BinaryOp, Call, Const, Declaration, Function, Inst, Operand, Role, Scalar, Signature, Symbols,
    Text, Type, UnaryOp,
};
use cfgopt_target::c_library::{CType, Prototype, prototype};
use rustc_hash::FxHashMap;

/// Every name of a scalar type, in any letter case.
pub(crate) const TYPE_NAMES: [(&str, Scalar); 11] = [
    ("int", Scalar::Int),
    ("float", Scalar::Float),
    ("bool", Scalar::Bool),
    ("char", Scalar::Char),
    ("str", Scalar::Str),
    ("integer", Scalar::Int),
    ("long", Scalar::Int),
    ("double", Scalar::Float),
    ("real", Scalar::Float),
    ("boolean", Scalar::Bool),
    ("string", Scalar::Str),
];

pub(crate) fn scalar_named(word: &str) -> Option<Scalar> {
    TYPE_NAMES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|&(_, scalar)| scalar)
}

/// The type that the text of an instruction names, if it [states one](Inst::states_type) and its destination
/// has type `dest`.
pub(crate) fn named_type(inst: Inst, dest: Type) -> Type {
    match (inst, dest.representation()) {
        (_, scalar) if scalar.is_machine() || scalar == Scalar::Float => Type::of(scalar),
        (Inst::Unary { op: UnaryOp::AsChar, .. }, _) => Type::CHAR,
        _ => Type::INT,
    }
}

/// Whether an undeclared callee is a function of C that gives a float, and is called as if it did: with a
/// float, if it takes any. Textbooks use `sqrt` and `pow` for integers too.
pub(crate) fn gives_c_float(func: &Function, call: Call, type_of: impl Fn(Operand) -> Type) -> bool {
    let Some(Const::External(name)) = func.const_of(call.callee) else { return false };
    let is_float = |ty: &CType| matches!(ty, CType::F32 | CType::F64);
    prototype(func.text(name)).is_some_and(|Prototype { signature, .. }| {
        let passes_float =
            func.operands(call.args).iter().any(|&arg| type_of(arg).representation().is_float());
        is_float(&signature.result) && (passes_float || !signature.params.iter().any(is_float))
    })
}

/// Whether an initialiser holds the address of a [typed function](is_typed_function).
pub(crate) fn stores_typed_function(symbols: &Symbols) -> bool {
    let mut items = symbols.iter().flat_map(|(.., declared)| declared.items());
    items.any(|item| item.symbol().is_some_and(|stored| is_typed_function(&symbols[stored])))
}

/// Whether this is a function that takes or gives something other than an `int`.
pub(crate) fn is_typed_function(declaration: &Declaration) -> bool {
    let is_typed =
        |signature: &Signature| signature.params.iter().chain(&signature.result).any(|&ty| ty != Type::INT);
    declaration.signature().is_some_and(is_typed)
}

/// The types that one function's text gives where it states none.
pub(crate) struct Typing<'a> {
    symbols: &'a Symbols,
    /// The cells of the undeclared arrays, where they are not `int`s.
    pub(crate) arrays: FxHashMap<Text, Type>,
    /// Whether every variable, constant and cell is known to be an `int`, which saves looking.
    pub(crate) has_only_ints: bool,
}

impl<'a> Typing<'a> {
    pub(crate) fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, arrays: FxHashMap::default(), has_only_ints: true }
    }

    /// The type of the cells, if `constant` is the address of an array.
    pub(crate) fn element(&self, constant: Const) -> Option<Type> {
        match constant {
            Const::Symbol(array) if let Declaration::Array { element, .. } = self.symbols[array] => {
                Some(element)
            }
            Const::Array(name) => Some(self.arrays.get(&name).copied().unwrap_or_default()),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn value(&self, func: &Function, operand: Operand) -> Type {
        if self.has_only_ints {
            return Type::INT;
        }
        match func.const_of(operand) {
            Some(Const::Undefined(ty)) => Type::of(ty.representation()),
            Some(constant) => self.element(constant).map_or(constant.ty(), address_type),
            None => func.type_of(operand),
        }
    }

    /// The type of the cells at `base`, if a declaration gives it.
    #[inline]
    pub(crate) fn cells(&self, func: &Function, base: Operand) -> Option<Type> {
        match func.const_of(base) {
            Some(constant) => self.element(constant),
            None => func.type_of(base).pointee(),
        }
    }

    /// The type of the right side, if nothing in the statement gives another.
    #[inline(always)]
    pub(crate) fn natural(&self, func: &Function, inst: Inst) -> Type {
        match inst {
            Inst::Copy { .. } | Inst::Binary { .. } | Inst::Load { .. } if self.has_only_ints => Type::INT,
            _ => self.any_natural(func, inst),
        }
    }

    fn any_natural(&self, func: &Function, inst: Inst) -> Type {
        let ty = match inst {
            Inst::AddressOf { target: Address::Var(var), .. } => Some(address_type(func[var].ty)),
            Inst::AddressOf { target: Address::Symbol(symbol), .. } => {
                self.element(Const::Symbol(symbol)).map(address_type)
            }
            Inst::Load { base, .. } => self.cells(func, base),
            Inst::Call(call) => {
                func.symbol_of(call.callee).and_then(|callee| self.symbols[callee].signature()?.result)
            }
            _ => computed_type(func, inst, |operand| self.value(func, operand)),
        };
        ty.unwrap_or_default()
    }

    /// Whether `inst` receives its value from a place that has a type of its own. If it takes the value
    /// as another, it says so with a suffix, since an annotation would ask for a conversion.
    pub(crate) fn receives(&self, func: &Function, inst: Inst) -> bool {
        match inst {
            Inst::Load { addressing, base, .. } => {
                !addressing.counts_bytes() && self.cells(func, base).is_some()
            }
            _ => matches!(inst, Inst::Catch { .. }),
        }
    }

    /// Whether an indirect call has to state the type of each argument, and of its `result`, whichever
    /// functions it may reach.
    pub(crate) fn call_states_types(&self, func: &Function, call: Call, result: Type) -> bool {
        result != Type::INT
            || func.symbol_of(call.callee).is_some()
            || func.operands(call.args).iter().any(|&arg| self.value(func, arg) != Type::INT)
    }
}

/// The instruction that TAC has for `inst`: a plain copy, where that is all it does.
#[inline(always)]
pub(crate) fn as_written(func: &Function, inst: Inst) -> Inst {
    let is_int = |operand: Operand| func.type_of(operand).representation() == Scalar::Int;
    match inst {
        Inst::LoadVar { dest, cell } => Inst::Copy { dest, src: cell.into() },
        Inst::StoreVar { cell, value } => Inst::Copy { dest: cell, src: value },
        Inst::Unary { op: UnaryOp::AsInt, dest, arg } if is_int(arg) && is_int(dest.into()) => {
            Inst::Copy { dest, src: arg }
        }
        // A struct has no literal.
        Inst::Copy { dest, src } if src.is_const() && func[dest].ty.layout().is_some() => {
            Inst::Unary { op: UnaryOp::AsInt, dest, arg: Operand::ZERO }
        }
        _ => inst,
    }
}

/// The type that a copy or operator gives to an unannotated destination; `None` for other instructions.
pub(crate) fn computed_type(func: &Function, inst: Inst, type_of: impl Fn(Operand) -> Type) -> Option<Type> {
    Some(match inst {
        Inst::Copy { src, .. } => type_of(src),
        Inst::Unary { op, arg, .. } => match (op, type_of(arg)) {
            (UnaryOp::Not, Type::BOOL) => Type::BOOL,
            (_, from) => Type::of(op.result_for(from.representation())),
        },
        Inst::Builtin { op, args, .. } if op.operands().contains(&Role::Value) => {
            let [_, a, b] = func.three_operands(args);
            common_type(type_of(a), type_of(b))
        }
        Inst::Binary { op, lhs, rhs, .. } => match (op, type_of(lhs), type_of(rhs)) {
            (_, left, _) if op.shifts() => op.result_for(left.representation()),
            (_, left, right) if left.representation().is_narrow() || right.representation().is_narrow() => {
                op.result_for(common_type(left, right).representation())
            }
            (_, Type::FLOAT, _) | (_, _, Type::FLOAT) => {
                op.for_floats().map_or(Type::INT, BinaryOp::result_type)
            }
            (BinaryOp::And | BinaryOp::Or, Type::BOOL, Type::BOOL) => Type::BOOL,
            (BinaryOp::Add | BinaryOp::Sub, pointer, offset)
                if pointer.is_pointer() && !offset.is_pointer() =>
            {
                pointer
            }
            (BinaryOp::Add, offset, pointer) if pointer.is_pointer() && !offset.is_pointer() => pointer,
            _ => Type::INT,
        },
        _ => return None,
    })
}

/// The type that holds values of both types, where a literal of the other may stand for a narrow one. Where
/// none does it is `a`, and converting fails later.
pub(crate) fn common_type(a: Type, b: Type) -> Type {
    let is_small = |ty| matches!(ty, Type::INT | Type::BOOL | Type::CHAR);
    match (is_small(a), is_small(b)) {
        (true, true) if a != b => Type::INT,
        (true, false) => b,
        _ if (a, b) == (Type::FLOAT, Type::F32) => b,
        _ => a,
    }
}

/// Whether reading a value of this type as an `int` would give nonsense.
pub(crate) fn is_opaque(ty: Type) -> bool {
    !ty.representation().is_word()
}

/// The type of the address of a `pointee`. It is only worth more than `int` if it leads to something opaque.
pub(crate) fn address_type(pointee: Type) -> Type {
    if is_opaque(pointee) || pointee.is_pointer() { pointee.pointer() } else { Type::INT }
}
