//! An object file for this machine, by Cranelift. Functions are compiled in parallel.

mod translate;

use cfgopt_analysis::Loops;
use cfgopt_ir::{Declaration, Function, Symbol, Table};
use cfgopt_support::map_in_parallel;
use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, DataId, FuncId, Module, ModuleReloc, ModuleRelocTarget};
use cranelift_object::{ObjectBuilder, ObjectModule};

use crate::lower::Linkage;
use crate::{Arch, Error, Platform, Program, libc};

/// What a symbol is in the object file.
#[derive(Clone, Copy)]
enum Entity {
    Function { id: FuncId, is_near: bool },
    Data(DataId),
}

struct Entities {
    symbols: Table<Symbol, Option<Entity>>,
    texts: Vec<DataId>,
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Codegen(error.to_string())
}

fn machine(platform: Platform, opt_level: &str, allocator: &str) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    let fixed = [("is_pic", "true"), ("enable_verifier", verifies), ("unwind_info", "false")];
    for (name, value) in
        [("opt_level", opt_level), ("regalloc_algorithm", allocator)].into_iter().chain(fixed)
    {
        flags.set(name, value).map_err(failure)?;
    }
    isa::lookup(platform.triple()).map_err(failure)?.finish(settings::Flags::new(flags)).map_err(failure)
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
    /// The bytes of an object file, for [`link`](crate::link) or any linker.
    pub fn object(&self) -> Result<Vec<u8>, Error> {
        let isa = machine(self.platform, "speed", "backtracking")?;
        let quick_isa = machine(self.platform, "none", "single_pass")?;
        let builder = ObjectBuilder::new(isa.clone(), "program", cranelift_module::default_libcall_names())
            .map_err(failure)?;
        let mut object = ObjectModule::new(builder);
        let entities = self.declare(&mut object).map_err(failure)?;

        // Compiling is far more work for each statement than reading is.
        let work = 20 * self.module.size();
        for compiled in map_in_parallel(self.module.functions.iter().collect(), work, |func| {
            self.compile(func, &entities, if is_outsized(func) { &*quick_isa } else { &*isa })
        }) {
            let (id, bytes, relocations) = compiled?;
            object
                .define_function_bytes(id, isa.function_alignment().preferred.into(), &bytes, &relocations)
                .map_err(failure)?;
        }
        object.finish().emit().map_err(failure)
    }

    fn declare(&self, object: &mut ObjectModule) -> Result<Entities, Box<cranelift_module::ModuleError>> {
        let mut entities =
            Entities { symbols: Table::new(self.module.symbols.count(), None), texts: Vec::new() };
        let new_data = || DataDescription { align: Some(8), ..DataDescription::new() };
        for text in &self.texts {
            let (id, mut data) = (object.declare_anonymous_data(false, false)?, new_data());
            data.define(Self::encoded(text).into());
            object.define_data(id, &data)?;
            entities.texts.push(id);
        }
        // Each call has a signature of its own, so the one that is declared does not matter.
        let signature = object.make_signature();
        for (symbol, name, linkage, declared) in self.linked() {
            let mut data = new_data();
            let linkage = match linkage {
                Linkage::Import => cranelift_module::Linkage::Import,
                Linkage::Local => cranelift_module::Linkage::Local,
                Linkage::Export => cranelift_module::Linkage::Export,
            };
            match declared {
                Declaration::Function(_) | Declaration::Extern { .. } => {
                    let id = object.declare_function(name, linkage, &signature)?;
                    let needs_stub = !linkage.is_definable()
                        && libc::fixed_params(name).is_some()
                        && self.platform.arch == Arch::X86_64;
                    let id = if needs_stub { variadic_stub(object, id, &signature)? } else { id };
                    entities.symbols[symbol] =
                        Some(Entity::Function { id, is_near: needs_stub || linkage.is_final() });
                    continue;
                }
                Declaration::Array { cells, .. } => data.define_zeroinit(8 * (*cells as usize).max(1)),
                Declaration::Scalar { ty, initial } => {
                    let initial = initial.as_ref().and_then(|initial| initial.converted(*ty));
                    let word = initial.as_ref().map_or(Ok(0), cfgopt_ir::Literal::word);
                    data.define(word.unwrap_or(0).to_ne_bytes().into());
                    if let Some(index) = word.err().and_then(|text| self.texts.get_index_of(text)) {
                        let text = object.declare_data_in_data(entities.texts[index], &mut data);
                        data.write_data_addr(0, text, 0);
                    }
                }
                &Declaration::Data(_) => todo!(),
            }
            let id = object.declare_data(name, linkage, true, false)?;
            object.define_data(id, &data)?;
            entities.symbols[symbol] = Some(Entity::Data(id));
        }
        Ok(entities)
    }

    fn compile(
        &self,
        func: &Function,
        entities: &Entities,
        isa: &dyn TargetIsa,
    ) -> Result<(FuncId, Vec<u8>, Vec<ModuleReloc>), Error> {
        let Some(Entity::Function { id, .. }) = func.symbol().and_then(|symbol| entities.symbols[symbol])
        else {
            unreachable!("every function is declared")
        };
        let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
        let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        translate::translate(self, entities, func, builder, isa);
        context
            .compile(isa, &mut ControlPlane::default())
            .map_err(|error| failure(format_args!("in `{}`: {:?}", func.name(), error.inner)))?;
        let code = context.compiled_code().expect("it has just been compiled");
        let relocate = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, id);
        let relocations = code.buffer.relocs().iter().map(relocate).collect();
        Ok((id, code.code_buffer().to_vec(), relocations))
    }
}

/// On x86-64 the caller of a variadic function says in `al` how many vector registers it may have
/// used. Cranelift has no such calls, so they go through `mov al, 8; jmp target`.
fn variadic_stub(
    object: &mut ObjectModule,
    target: FuncId,
    signature: &ir::Signature,
) -> Result<FuncId, Box<cranelift_module::ModuleError>> {
    let stub = object.declare_anonymous_function(signature)?;
    let jump = ModuleReloc {
        offset: 3,
        kind: Reloc::X86CallPLTRel4,
        name: ModuleRelocTarget::user(0, target.as_u32()),
        addend: -4,
    };
    object.define_function_bytes(stub, 16, &[0xb0, 8, 0xe9, 0, 0, 0, 0], &[jump])?;
    Ok(stub)
}
