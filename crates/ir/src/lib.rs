//! The IR of cfgopt: functions as control-flow graphs in flat arenas.
//!
//! A variable may be assigned many times; SSA is a state of the same IR ([`Form`]). Values that
//! meet at a join travel as arguments on edges, and are printed as `phi`.

mod builder;
mod builtin;
mod cache;
mod code;
mod copies;
mod cursor;
mod data;
mod doubt;
mod edge_list;
mod edit;
mod eval;
mod fingerprint;
mod function;
mod graph;
mod handles;
mod inst;
mod join;
mod layout;
mod module;
mod operands;
mod operators;
mod parallel;
mod profile;
mod raw;
mod renumber;
mod site;
mod sources;
mod symbols;
mod types;
mod typing;
mod value;
mod verify;

pub use builder::{BuildError, FunctionBuilder, Label, Misuse, ModuleBuilder, Value, Variable};
pub use builtin::{Builtin, Role};
pub use cache::{Analysis, DependsOn};
pub use cranelift_entity::packed_option::PackedOption;
pub use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
pub use cursor::Cursor;
pub use data::{Data, Item, Literal};
pub use doubt::{Doubt, Question};
pub use edit::Pinned;
pub use eval::DivisionByZero;
pub use function::{Form, Function, Inlining, Input, Unassigned};
pub use graph::EdgeKind;
pub use handles::{Block, Edge, InstId, Set, Symbol, Table, Text, Var};
pub use inst::{Address, Addressing, Call, Condition, Format, Inst, Pos, Stmt, Terminator};
pub use join::JoinError;
pub use layout::{Fields, Layout, Parts};
pub use module::{Conventions, FloatStyle, InputError, Module, Promises};
pub use operands::Operands;
pub use operators::{BinaryOp, UnaryOp};
pub use parallel::map_functions;
pub use profile::{BranchWeights, FunctionProfile, Profile};
pub use raw::Raw;
pub use site::Site;
pub use sources::{Lines, Location, Sources};
pub use symbols::{Declaration, Linkage, NoConstructor, Signature, Symbols};
pub use types::{Scalar, Type};
pub use value::{Claim, Const, Name, Operand, Storage, VarData};
pub use verify::{Violation, verify};
