//! The IR of cfgopt: functions as control-flow graphs in flat arenas.
//!
//! A variable may be assigned many times; SSA is a state of the same IR ([`Form`]). Values that
//! meet at a join travel as arguments on edges, and are printed as `phi`.

// Everything but `Raw`, whose edits can break a function.
pub use cfgopt_ir::{
    Address, Addressing, Analysis, BinaryOp, Block, BranchWeights, BuildError, Builtin, Call, Claim,
    Condition, Const, Conventions, Cursor, Data, Declaration, DependsOn, DivisionByZero, Edge, EdgeKind,
    EntityRef, Fields, FloatStyle, Form, Format, Function, FunctionBuilder, FunctionProfile, Input,
    InputError, Inst, InstId, Item, JoinError, Label, Layout, Lines, Linkage, Literal, Location, Misuse,
    Module, ModuleBuilder, Name, NoConstructor, Operand, Operands, PackedOption, Parts, Pinned, Pos,
    PrimaryMap, Profile, Promises, Role, Scalar, Set, Signature, Site, Sources, Stmt, Storage, Symbol,
    Symbols, Table, Terminator, Text, Type, UnaryOp, Unassigned, Value, Var, VarData, Variable, Violation,
    entity_impl, verify,
};
