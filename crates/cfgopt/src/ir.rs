//! The IR of cfgopt: functions as control-flow graphs in flat arenas.
//!
//! A variable may be assigned many times; SSA is a state of the same IR ([`Form`]). Values that
//! meet at a join travel as arguments on edges, and are printed as `phi`.

// Everything but `Raw`, whose edits can break a function.
pub use cfgopt_ir::{
    Address, Analysis, BinaryOp, Block, BranchWeights, BuildError, Call, Claim, Condition, Const,
    Conventions, Cursor, Declaration, DependsOn, DivisionByZero, Edge, EdgeKind, EntityRef, FloatStyle, Form,
    Format, Function, FunctionBuilder, FunctionProfile, Input, InputError, Inst, InstId, Label, Literal,
    Misuse, Module, ModuleBuilder, Name, Notation, Operand, Operands, PackedOption, Pinned, Pos, PrimaryMap,
    Profile, Promises, Scalar, Set, Signature, Site, Stmt, Storage, Symbol, Symbols, Table, Terminator, Text,
    Type, UnaryOp, Unassigned, Value, Var, VarData, Variable, Violation, entity_impl, verify,
};
