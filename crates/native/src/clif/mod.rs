//! Machine code, by Cranelift, as an object file or as assembly. Functions are compiled in parallel.

mod assembly;
mod debug;
mod near;
mod object;
mod placement;
mod stubs;
mod translate;

use std::borrow::Cow;
use std::ops::Range;

use cfgopt_analysis::Loops;
use cfgopt_ir::{EntityRef, Function, Pos, Symbol};
use cfgopt_support::map_by_size;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, ExternalName, LibCall};
use cranelift_codegen::isa::unwind::UnwindInfo;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use self::stubs::Stub;
use crate::lower::Linkage;
use crate::{Debugging, Error, Program};

/// Something that has a symbol in the object file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Symbol(Symbol),
    /// One of [`Program::texts`].
    Text(usize),
    Stub(Stub),
    /// A function of C that Cranelift calls in place of an instruction that the machine may lack.
    Library(&'static str),
}

impl Name {
    fn external(self) -> ir::UserExternalName {
        let (namespace, index) = match self {
            Self::Symbol(symbol) => (0, symbol.index()),
            Self::Text(index) => (1, index),
            Self::Stub(Stub::Direct(target)) => (2, target.index()),
            Self::Stub(Stub::Indirect(offset)) => (3, offset as usize),
            Self::Library(name) => unreachable!("only Cranelift names `{name}`"),
        };
        ir::UserExternalName { namespace, index: index as u32 }
    }

    fn of(target: &FinalizedRelocTarget, func: &ir::Function) -> Self {
        match *target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                let ir::UserExternalName { namespace, index } = func.params.user_named_funcs()[name];
                match namespace {
                    0 => Self::Symbol(Symbol::new(index as usize)),
                    1 => Self::Text(index as usize),
                    2 => Self::Stub(Stub::Direct(Symbol::new(index as usize))),
                    _ => Self::Stub(Stub::Indirect(index)),
                }
            }
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => Self::Library(match call {
                LibCall::CeilF32 => "ceilf",
                LibCall::CeilF64 => "ceil",
                LibCall::FloorF32 => "floorf",
                LibCall::FloorF64 => "floor",
                LibCall::TruncF32 => "truncf",
                LibCall::TruncF64 => "trunc",
                LibCall::NearestF32 => "nearbyintf",
                LibCall::NearestF64 => "nearbyint",
                LibCall::Memcpy => "memcpy",
                LibCall::Memmove => "memmove",
                LibCall::Memset => "memset",
                other => unreachable!("nothing that we translate needs {other}"),
            }),
            ref other => unreachable!("nothing that we translate refers to {other:?}"),
        }
    }
}

struct Relocation {
    offset: u32,
    kind: Reloc,
    target: Name,
    addend: i64,
}

/// One function.
struct Code<'a> {
    name: Name,
    bytes: Vec<u8>,
    /// In the order of their offsets.
    relocations: Vec<Relocation>,
    /// Where in a cache line it runs fastest, if that matters.
    start_in_line: Option<u32>,
    /// `None` for a stub, and unless debug information or assembly is wanted.
    origin: Option<Origin<'a>>,
}

impl Code<'_> {
    /// For one that has no place in a line.
    const ALIGN: u64 = 32;
}

struct Origin<'a> {
    func: &'a Function,
    /// What each stretch of the bytes was made from, in order. None spans two blocks.
    stretches: Vec<(Range<u32>, Pos)>,
    unwind: Option<UnwindInfo>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origins {
    Dropped,
    Kept,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Codegen(error.to_string())
}

/// Cranelift's optimiser can be quadratic in the depth of loops, and its better register allocator
/// in the number of blocks. Such a function gets slower code instead.
fn is_outsized(func: &Function) -> bool {
    const MAX_BLOCKS: usize = 10_000;
    const MAX_LOOP_DEPTH: u32 = 200;
    let is_deep = |loops: &Loops| loops.iter().any(|each| loops.depth(each) > MAX_LOOP_DEPTH);
    let blocks = func.blocks().count();
    blocks > MAX_BLOCKS || blocks > MAX_LOOP_DEPTH as usize && is_deep(&func.analysis())
}

impl Program {
    fn machine(&self, opt_level: &str, allocator: &str) -> Result<OwnedTargetIsa, Error> {
        let truth = |holds| if holds { "true" } else { "false" };
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", opt_level),
            ("regalloc_algorithm", allocator),
            ("is_pic", "true"),
            ("machine_code_cfg_info", "true"),
            ("enable_verifier", truth(cfg!(debug_assertions))),
            ("unwind_info", truth(self.debugging != Debugging::Off)),
            // A variadic function finds its arguments by the frame pointer.
            ("preserve_frame_pointers", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).map_err(failure)?;
        }
        let builder = isa::lookup(self.platform.triple()).map_err(failure)?;
        builder.finish(settings::Flags::new(flags)).map_err(failure)
    }

    /// Every function, and then the stubs.
    fn compile_all(&self, origins: Origins) -> Result<Vec<Code<'_>>, Error> {
        // Cranelift's optimiser moves computations about, which makes stepping jump.
        let opt_level = if self.debugging == Debugging::LineByLine { "none" } else { "speed" };
        let (isa, plain_isa) =
            (self.machine(opt_level, "backtracking")?, self.machine("none", "backtracking")?);
        let quick_isa = self.machine("none", "single_pass")?;
        let isa_for = |func: &Function| match func {
            _ if is_outsized(func) => &*quick_isa,
            // The optimiser would keep values in registers across `setjmp`.
            _ if func.returns_twice => &*plain_isa,
            _ => &*isa,
        };
        // Compiling is far more work for each statement than reading is.
        let work = |func: &&Function| 20 * func.size();
        let compiled = map_by_size(self.module.functions.iter().collect(), work, |func| {
            func.prefetch();
            self.compile(func, isa_for(func), origins)
        });
        let mut compiled = compiled.into_iter().collect::<Result<_, _>>()?;
        stubs::append(&mut compiled);
        near::compute_addresses(self, &mut compiled);
        Ok(compiled)
    }

    fn compile<'a>(
        &self,
        func: &'a Function,
        isa: &dyn TargetIsa,
        origins: Origins,
    ) -> Result<Code<'a>, Error> {
        let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
        let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        translate::translate(self, func, builder, isa)?;
        context
            .compile(isa, &mut ControlPlane::default())
            .map_err(|error| failure(format_args!("in `{}`: {:?}", func.name(), error.inner)))?;
        let code = context.compiled_code().expect("it has just been compiled");
        let relocation = |&FinalizedMachReloc { offset, kind, ref target, addend }| Relocation {
            offset,
            kind,
            target: Name::of(target, &context.func),
            addend,
        };
        let mut origin = None;
        if origins == Origins::Kept {
            let pos =
                |loc: ir::SourceLoc| Pos { line: if loc.is_default() { 0 } else { loc.bits() }, column: 0 };
            let stretches = code.buffer.get_srclocs_sorted().iter();
            let stretches = stretches.map(|each| (each.start..each.end, pos(each.loc))).collect();
            origin = Some(Origin { func, stretches, unwind: code.create_unwind_info(isa).map_err(failure)? });
        }
        Ok(Code {
            name: Name::Symbol(func.symbol().expect("a fragment has become a function")),
            bytes: code.code_buffer().to_vec(),
            start_in_line: placement::start_in_line(
                &code.bb_starts,
                &code.bb_edges,
                code.buffer.total_size(),
            ),
            relocations: code.buffer.relocs().iter().map(relocation).collect(),
            origin,
        })
    }

    /// As C would spell it: without the underscore that Apple's objects put in front.
    fn link_of(&self, name: Name) -> (Cow<'_, str>, Linkage) {
        match name {
            Name::Symbol(symbol) => {
                let (name, linkage) = self.links[symbol].as_ref().expect("what is used is linked");
                (name.into(), *linkage)
            }
            Name::Text(index) => (format!(".str.{index}").into(), Linkage::Local),
            Name::Stub(stub) => (stub.name(self).into(), Linkage::Local),
            Name::Library(name) => (name.into(), Linkage::Import),
        }
    }
}
