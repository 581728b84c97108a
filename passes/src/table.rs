//! Every built-in pass, and the standard pipelines.

use cfgopt_target::{Description, Target};

use crate::*;

pub(crate) fn built_in() -> Vec<Pass> {
    let on_graphs = [unreachable::pass, dce::pass, merge::pass, split_critical_edges::pass, preheaders::pass];
    let by_name = [
        by_name::local_cse::pass,
        by_name::global_cse::pass,
        by_name::propagate_copies::pass,
        by_name::lazy_code_motion::pass,
    ];
    let on_forms = [ssa::pass, out_of_ssa::pass];
    let on_values = [
        sccp::pass,
        fold::pass,
        copyprop::pass,
        gvn::pass,
        pre::pass,
        ranges::pass,
        thread::pass,
        specialise::split_joins,
        if_convert::pass,
        lookup_tables::pass,
        join_bytes::pass,
        compare_bytes::pass,
        memory::pass,
        dead_stores::pass,
        adce::pass,
    ];
    let on_loops = [
        licm::pass,
        loop_cells::pass,
        strength_reduce::pass,
        move_tests::pass,
        widen::pass,
        shape_addresses::pass,
        rotate::pass,
        unroll::pass,
        unroll_partly::pass,
        specialise::peel,
        unswitch::pass,
        delete_loops::pass,
        closed_forms::pass,
    ];
    let on_calls = [
        inline::pass,
        Pass::purity,
        arguments::pass,
        globals::pass,
        tail_calls::pass,
        precompute::pass,
        pass_constants::pass,
    ];
    let late = [sink::pass, fuse::pass, switches::pass, layout::pass, tail_duplicate::pass, save_jumps::pass];
    let generic = [&on_graphs[..], &by_name, &on_forms, &on_values, &on_loops, &on_calls, &late].concat();
    let lowerings = Target::ALL.into_iter().filter_map(|target| lowering(target.description()));
    let mut passes: Vec<Pass> = generic.into_iter().map(|pass| pass()).chain(lowerings).collect();
    let across_calls = on_calls.map(|pass| pass().name);
    for pass in &mut passes {
        pass.crosses_calls = across_calls.contains(&pass.name);
        // What is known goes by the places of parameters, and by which addresses are in data.
        pass.keeps_purity = !matches!(pass.name, arguments::NAME | lookup_tables::NAME);
        pass.mark_repeatable();
    }
    passes
}

pub(crate) fn lowering(target: &Description) -> Option<Pass> {
    let (lowering, needs) =
        (target.lowering.as_ref()?, if target.has_phis { Needs::AnyForm } else { Needs::NoSsa });
    let run = lowering.run;
    let pass = Pass::on_module(lowering.name, lowering.summary, move |module, context| {
        // Such a module is left as it is, for the writer to refuse.
        if module.first_machine_feature().is_none() {
            run(module);
            for func in &module.functions {
                context.changed(func, At::Nowhere, None, |_| {
                    "restated the code in the target's terms".to_owned()
                });
            }
        }
    });
    Some(pass.needs(needs))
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
            Self::O1 => {
                "copyprop,fuse(early),sccp,merge,fold,gvn,memory,licm,adce,fuse,out-of-ssa,merge,save-jumps"
            }
            Self::O2 => {
                "copyprop,fuse(early),merge,fold,gvn,memory,join-bytes,dce,merge,\
                 precompute,tail-calls,lookup-tables,inline,\
                 sccp,merge,compare-bytes,fold,gvn,memory,ranges,thread,dce,merge,if-convert,delete-loops,\
                 rotate,thread,repeat(unroll,max=3),fold,licm,memory,loop-cells,\
                 unswitch,widen,closed-forms,peel,unroll-partly,shape-addresses,pre,strength-reduce,\
                 move-tests,fold,gvn,adce,merge,split-joins,sink,pass-constants,fuse,switches,\
                 out-of-ssa,merge,layout,tail-duplicate"
            }
        }
    }
}
