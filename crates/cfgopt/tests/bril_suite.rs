//! Bril's own benchmarks and interpreter tests, from the folder that `BRIL_SUITE` names.

mod common;

use common::{cfgopt, directive, stdout};

#[test]
#[ignore = "needs BRIL_SUITE: a folder of .bril programs with their .out and .prof files"]
fn every_program_gives_its_output_and_count() {
    let folder = std::env::var("BRIL_SUITE").expect("set BRIL_SUITE");
    let (mut tested, mut ratios) = (0, Vec::new());
    for path in common::programs(folder.as_ref()) {
        let Ok(expected) = std::fs::read_to_string(path.with_extension("out")) else { continue };
        let (name, source) = (path.to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let count = |flags: &[&str]| {
            let args =
                [&["run", "--count", "-"], &directive(&source, "ARGS:").unwrap_or_default()[..]].concat();
            let run = cfgopt(&args, stdout(&[flags, &["--verify", name]].concat(), ""));
            assert_eq!(run.stdout, expected, "{name} {flags:?}");
            run.stderr.trim().rsplit(' ').next().unwrap().parse::<u64>().unwrap()
        };
        for flags in [&["-O0", "--emit", "tac"][..], &["-O1"], &["--passes", "ssa"]] {
            count(flags);
        }
        let (original, optimized) = (count(&["-O0", "--emit", "bril-json"]), count(&["-O2"]));
        assert!(optimized <= original, "{name} got slower");
        if let Ok(profile) = std::fs::read_to_string(path.with_extension("prof")) {
            assert_eq!(profile.trim(), format!("total_dyn_inst: {original}"), "{name}");
            ratios.push((optimized.max(1) as f64 / original as f64).ln());
        }
        tested += 1;
    }
    assert!(tested > 0, "{folder} has no programs");
    let mean = (ratios.iter().sum::<f64>() / ratios.len() as f64).exp();
    println!(
        "{tested} programs; instructions executed at -O2, geometric mean of {}: {mean:.3}",
        ratios.len()
    );
}

#[test]
#[ignore = "needs BRIL_SUITE: a folder of .bril programs with their .json files"]
fn text_becomes_the_json_that_bril_makes_of_it() {
    let folder = std::env::var("BRIL_SUITE").expect("set BRIL_SUITE");
    let is_pair = |path: &std::path::PathBuf| {
        path.extension().unwrap() == "bril" && path.with_extension("json").exists()
    };
    let programs: Vec<_> = common::programs(folder.as_ref()).into_iter().filter(is_pair).collect();
    assert!(!programs.is_empty(), "{folder} has no programs");
    let parse = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
    for path in programs {
        let expected = std::fs::read_to_string(path.with_extension("json")).unwrap();
        let mut args = vec!["-O0", "--emit", "bril-json", path.to_str().unwrap()];
        args.extend(expected.contains("\"pos\"").then_some("--positions"));
        assert_eq!(parse(&stdout(&args, "")), parse(&expected), "{path:?}");
        assert_eq!(parse(&stdout(&["-O0", "-"], &expected)), parse(&expected), "{path:?}");
    }
}
