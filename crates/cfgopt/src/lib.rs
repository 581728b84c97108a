//! A control-flow-graph optimiser for three-address code.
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

mod compare;
mod language;
mod optimize;

pub use cfgopt_analysis as analysis;
pub use cfgopt_formats as formats;
pub use cfgopt_interp as interp;
pub use cfgopt_ir as ir;
pub use cfgopt_passes as passes;
pub use cfgopt_view as view;
pub use compare::{Behaviour, CompareError, Comparison, Culprit, compare};
pub use language::Language;
pub use optimize::{Error, Optimized, Options, optimize_text};
use passes::{Needs, Pass, Registry};

/// The built-in passes, and a pass for each analysis that prints it as comments.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    for view in view::View::ALL {
        let pass = Pass::on_module(view.name, view.summary, move |module, context| {
            view::annotate(
                module,
                view,
                &view::Options { weights: context.weights.clone(), ..Default::default() },
            );
        });
        registry.add(pass.needs(Needs::AsPrinted));
    }
    registry
}
