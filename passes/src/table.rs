//! Every built-in pass, and the standard pipelines.

use crate::Pass;

macro_rules! passes {
    ($($module:ident),+ $(,)?) => {
        pub(crate) fn built_in() -> Vec<Pass> {
            vec![$(crate::$module::pass()),+]
        }
    };
}

passes! {
    unreachable, dce, merge, split_critical_edges, preheaders,
    ssa, out_of_ssa,
    sccp, fold, copyprop, gvn, pre, thread, memory, adce,
    licm, strength_reduce, rotate, unroll, delete_loops,
    inline, tail_calls, pass_constants,
    fuse, layout, tail_duplicate,
    bril, nju,
}

/// A standard pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    O0,
    /// The scalar passes, one function at a time.
    O1,
    /// Also the loop and whole-module passes.
    O2,
}

impl Level {
    /// The pipeline, as `--passes` would take it.
    pub fn passes(self) -> &'static str {
        match self {
            Self::O0 => "",
            Self::O1 => "copyprop,sccp,merge,fold,gvn,memory,licm,adce,fuse,out-of-ssa,merge",
            Self::O2 => {
                "copyprop,sccp,merge,fold,gvn,memory,dce,merge,tail-calls,inline,\
                 sccp,merge,fold,gvn,memory,thread,dce,merge,delete-loops,rotate,\
                 repeat(unroll,max=3),sccp,fold,licm,gvn,memory,fold,dce,pre,strength-reduce,fold,gvn,adce,merge,\
                 pass-constants,fuse,out-of-ssa,merge,layout,tail-duplicate"
            }
        }
    }
}
