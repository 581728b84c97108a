//! The IR of cfgopt: functions as control-flow graphs in flat arenas.
//!
//! A variable may be assigned many times; SSA is a state of the same IR ([`Form`]). Values that
//! meet at a join travel as arguments on edges, and are printed as `phi`.

mod builder;
mod cache;
mod code;
mod copies;
mod cursor;
mod edit;
mod eval;
mod fingerprint;
mod function;
mod graph;
mod handles;
mod inst;
mod module;
mod operands;
mod profile;
mod raw;
mod site;
mod types;
mod value;
mod verify;

pub use builder::{BuildError, FunctionBuilder, Label, Misuse, ModuleBuilder, Value, Variable};
pub use cache::{Analysis, DependsOn};
pub use cranelift_entity::packed_option::PackedOption;
pub use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use cursor::Cursor;
pub use edit::Pinned;
pub use eval::{BinaryOp, DivisionByZero, UnaryOp};
pub use function::{Form, Function, Input, Unassigned};
pub use graph::EdgeKind;
pub use handles::{Block, Edge, InstId, Set, Symbol, Table, Text, Var};
pub use inst::{Address, Call, Condition, Format, Inst, Notation, Pos, Stmt, Terminator};
pub use module::{
    Conventions, Declaration, FloatStyle, InputError, Literal, Module, Promises, Signature, Symbols,
};
pub use operands::Operands;
pub use profile::{BranchWeights, FunctionProfile, Profile};
pub use raw::Raw;
pub use site::Site;
pub use types::{Scalar, Type};
pub use value::{Claim, Const, Name, Operand, Storage, VarData};
pub use verify::{Violation, verify};
