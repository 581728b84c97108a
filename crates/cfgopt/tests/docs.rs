//! The README and the manual say what the program does.

mod common;

use common::{command, finish, stdout};

fn page(name: &str) -> String {
    std::fs::read_to_string(common::root().join(name)).unwrap()
}

fn pages() -> Vec<(String, String)> {
    let manual = std::fs::read_dir(common::root().join("docs"))
        .unwrap()
        .map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    manual
        .filter(|name| name.ends_with(".md"))
        .chain(["README.md".to_owned()])
        .map(|name| (page(&name), name))
        .collect()
}

#[test]
fn the_readme_shows_the_main_job_before_and_after() {
    let readme = page("README.md");
    let shown: Vec<&str> =
        readme.split("```tac\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let [before, after] = shown[..] else { panic!("there should be two programs") };
    assert!(page("fixtures/example.tac").contains(before));
    assert_eq!(stdout(&["--passes", "dce,merge", "-"], before), after);
}

#[test]
fn the_manual_lists_every_pass_pipeline_and_shape() {
    let (manual, listing) = (page("docs/passes.md") + &page("docs/analyses.md"), stdout(&["passes"], ""));
    for pass in cfgopt::registry().iter() {
        assert!(
            manual.contains(&format!("| `{}", pass.name)) && listing.contains(pass.summary),
            "{}",
            pass.name
        );
    }
    assert!(listing.contains(cfgopt::Level::O2.passes()));
    assert!(
        cfgopt::bench::Shape::ALL
            .iter()
            .all(|shape| page("docs/benchmarking.md").contains(&format!("| `{}`", shape.name)))
    );
}

#[test]
fn the_commands_and_programs_work() {
    for (text, name) in pages() {
        let folder = tempfile::tempdir().unwrap();
        let is_example = |line: &&str| {
            line.starts_with("cfgopt ") && (line.contains("fixtures/") || line.contains(" --shape "))
        };
        for line in text.lines().filter(is_example) {
            let place = |word: &str| {
                let word = word.trim_matches('\'');
                if word.starts_with("fixtures/") { common::root().join(word) } else { word.into() }
            };
            let args = line.split_whitespace().skip(1).take_while(|&word| word != "#").map(place);
            let output = finish(command(&[]).args(args).current_dir(&folder), "");
            assert_eq!(output.status, 0, "{name}: {line}: {}", output.stderr);
        }
        for language in ["tac", "tip"] {
            for program in
                text.split(&format!("```{language}\n")).skip(1).filter_map(|rest| rest.split("```").next())
            {
                stdout(&["-O2", "--verify", "--from", language, "-"], program);
            }
        }
    }
}

#[test]
fn the_links_lead_to_files_and_headings() {
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', '\''], "")
    };
    for (text, name) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.starts_with("https:"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let own = common::root().join(&name);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            let has_section = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == section)
            };
            assert!(target.exists() && (section.is_empty() || has_section()), "{name}: {link}");
        }
    }
}
