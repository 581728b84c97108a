//! A control-flow-graph optimiser for three-address code, and a back end for small compilers.
//!
//! Build a module with [`ModuleBuilder`], or read one with [`Language::read`]. Then [`optimize`] it,
//! and write it, [interpret](interp::run) it or compile it.
//!
//! ```
//! use cfgopt::ir::{BinaryOp, Type};
//! use cfgopt::{Level, ModuleBuilder, Target};
//!
//! let mut builder = ModuleBuilder::new();
//! let main = builder.function("main", &[], Type::INT)?;
//! let mut f = builder.define(main);
//! let answer = f.binary(BinaryOp::Mul, 6, 7);
//! f.print(&[answer]);
//! f.ret(0);
//! f.finish()?;
//!
//! let mut module = builder.finish()?;
//! cfgopt::optimize(&mut module, Level::O2, Target::Tac);
//! assert_eq!(cfgopt::formats::tac::write(&module), "func main() {\n    print 42\n    return 0\n}\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! From text to text, with a pipeline of your own choosing:
//!
//! ```
//! use cfgopt::{Language, Options, optimize_text};
//!
//! let pipeline = cfgopt::registry().parse("dce,merge")?;
//! let source = "t1 = 2\nt2 = 3\ngoto end\nend: return t1";
//! let optimized = optimize_text(source, Language::Tac, Language::Tac, &pipeline, &Options::default())?;
//! assert_eq!(optimized.text(), "t1 = 2\nreturn t1\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The features `native`, `view`, `bench` and `cli` are on by default. Without them there is no Cranelift
//! to build.

mod compare;
pub mod ir;
mod language;
mod optimize;
mod source;

pub use cfgopt_analysis as analysis;
#[cfg(feature = "bench")]
pub use cfgopt_bench as bench;
pub use cfgopt_formats as formats;
pub use cfgopt_interp as interp;
pub use cfgopt_llvm as llvm;

#[cfg(feature = "native")]
pub use cfgopt_native as native;
pub use cfgopt_passes as passes;
pub use cfgopt_tip as tip;
#[cfg(feature = "view")]
pub use cfgopt_view as view;
pub use compare::{Behaviour, CompareError, Comparison, Culprit, Misprint, compare};
pub use ir::{FunctionBuilder, Module, ModuleBuilder};
pub use language::Language;
pub use optimize::{Error, Optimized, Options, check_pipeline, optimize, optimize_text};
#[cfg(feature = "native")]
pub use optimize::{build, build_wasm};
pub use passes::{Level, Registry, Target};
pub use source::{Source, Undecodable};

/// The built-in passes and, with the `view` feature, a pass for each analysis that prints it as
/// comments. [Add](Registry::add) your own, and [parse](Registry::parse) a pipeline that names any of them.
pub fn registry() -> Registry {
    #[allow(unused_mut, reason = "only views are added")]
    let mut registry = Registry::default();
    #[cfg(feature = "view")]
    for view in view::View::ALL {
        // In a pipeline, `lcm` is the pass.
        if registry.find(view.name).is_some() {
            continue;
        }
        let pass = passes::Pass::on_module(view.name, view.summary, move |module, context| {
            view::annotate(
                module,
                view,
                &view::Options { weights: context.weights.clone(), ..Default::default() },
            );
        });
        registry.add(pass.needs(passes::Needs::AsPrinted));
    }
    registry
}
