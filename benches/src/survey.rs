//! Every feature on every input, through the library and the command line, slowest first.

use std::io::sink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use cfgopt::bench::{self, Input, Report, Settings, Shape, Task};
use cfgopt::formats::bril::Positions;
use cfgopt::native::Program;
use cfgopt::passes::{Pipeline, RunOptions, Runner};
use cfgopt::view::{self, Format, Page, Picture, View};
use cfgopt::{Language, Module, Registry, interp};

use crate::Result;
use crate::timing::{Bench, FIVE_LINES};

const COMMANDS: [&str; 6] = [
    "--passes=dce,merge",
    "-O1",
    "-O2",
    "-O0 --emit=llvm",
    "analyze dominators,loops",
    "build -c -o /dev/null",
];

/// What may be timed on an input. Tables can be quadratic in size, and pictures have limits.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Code,
    Tables,
    Pictures,
}

pub(crate) fn run(bench: &Bench, files: &[PathBuf], blocks: usize) -> Result<()> {
    let mut sources = vec![(bench.file("five-lines.tac", FIVE_LINES)?, Scope::Pictures)];
    sources.extend(files.iter().map(|path| (path.clone(), Scope::Tables)));
    sources.push((bench.file("quadruples.tac", &quadruples(blocks))?, Scope::Code));
    sources.push((bench.file("records.tip", &tip(blocks))?, Scope::Code));
    for shape in Shape::ALL {
        for (divisor, scope) in [(1, Scope::Code), (20, Scope::Tables), (200, Scope::Pictures)] {
            let blocks = blocks / divisor;
            sources.push((bench.file(&format!("{}-{blocks}.tac", shape.name), &shape.text(blocks))?, scope));
        }
    }
    let mut rows = Vec::new();
    for (path, scope) in sources {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let text = std::fs::read_to_string(&path)?;
        let language = Language::detect(&path, &text);
        let input = Input::new(&name, language.read(&text, &Default::default())?);
        let mut tasks = vec![reader("read", language, text)];
        tasks.extend(bench::tasks("all", &Registry::default())?);
        if scope == Scope::Code {
            tasks.retain(|task| !["frontiers", "control-deps", "interference"].contains(&task.name()));
        }
        tasks.extend(formats(&input.module)?.into_iter().chain(back_ends(&input.module)).chain(views(scope)));
        tasks.extend(COMMANDS.map(|args| command(bench, args, &path)));
        let settings = Settings { warm_up: 0, runs: bench.runs.try_into().ok() };
        for task in tasks {
            eprintln!("{name}: {}", task.name());
            rows.push(task.measure(&input, settings));
        }
    }
    // On a small input the cost is that of starting, so those come last.
    rows.sort_by_key(|row| (row.instructions < 1000, std::cmp::Reverse(row.ns_per_instruction as u64)));
    let mut report = Report::default();
    for row in rows {
        report.add(row);
    }
    Ok(report.write_table(&mut std::io::stdout())?)
}

fn task<'a, R>(name: &str, work: impl Fn(&mut Module) -> R + Sync + 'a) -> Task<'a> {
    Task::new(name, move |module| {
        std::hint::black_box(work(module));
        None
    })
}

fn reader(name: &str, language: Language, text: String) -> Task<'static> {
    task(name, move |_| language.read(&text, &Default::default()).expect("it is valid"))
}

/// The writer and reader of each language that can express the module.
fn formats(module: &Module) -> Result<Vec<Task<'static>>> {
    let mut tasks = Vec::new();
    for language in [Language::Tac, Language::Bril, Language::BrilJson, Language::Nju] {
        let mut lowered = module.clone();
        Runner::new(&Pipeline::default(), RunOptions { target: language.target(), ..Default::default() })
            .module(&mut lowered)?;
        if let Ok(text) = language.write(&lowered, Positions::Omit) {
            tasks.push(reader(&format!("read {language:?}"), language, text));
            tasks.push(task(&format!("write {language:?}"), move |_| {
                language.write(&lowered, Positions::Omit)
            }));
        }
    }
    Ok(tasks)
}

fn back_ends(module: &Module) -> Vec<Task<'static>> {
    let lowered = |module: &mut Module| Program::new(std::mem::take(module), &[]).expect("it has no inputs");
    let mut tasks = vec![
        task("write LLVM", move |module| lowered(module).llvm()),
        task("compile", move |module| lowered(module).object().expect("Cranelift takes it")),
    ];
    if let Some(start) = module.start() {
        let args = vec!["5".to_owned(); start.params().len()];
        // As many steps as the program has instructions, at the most, to keep the figures alike.
        let options = interp::Options { args, max_steps: Some(module.size() as u64), ..Default::default() };
        tasks
            .push(task("interpret", move |module| interp::run(module, &options, &mut &b""[..], &mut sink())));
    }
    tasks
}

fn views(scope: Scope) -> Vec<Task<'static>> {
    let mut tasks = Vec::new();
    let options = view::Options::default;
    let draw = |picture| {
        task(&format!("draw {picture:?}"), move |module| {
            view::draw(&mut sink(), module, picture, &options()).expect("it is small")
        })
    };
    tasks.extend([Picture::Dot, Picture::Mermaid].map(draw));
    if scope == Scope::Code {
        return tasks;
    }
    for view in View::ALL {
        let show = |format| {
            task(&format!("{} as {format:?}", view.name), move |module| {
                view::analyze(&mut sink(), module, &[view], format, &options())
            })
        };
        tasks.extend([Format::Text, Format::Json].map(show));
    }
    if scope == Scope::Pictures {
        let page = move |module: &mut Module| Page::new("", module, &options()).expect("it is small").html();
        tasks.extend([draw(Picture::Svg), task("page", page)]);
    }
    tasks
}

fn command<'a>(bench: &'a Bench, args: &'a str, path: &'a Path) -> Task<'a> {
    task(&format!("cfgopt {args}"), move |_| {
        let status = bench.cfgopt(args.split(' ')).arg(path).stdout(Stdio::null()).status();
        assert!(status.is_ok_and(|status| status.success()), "cfgopt {args} failed on {}", path.display());
    })
}

fn quadruples(blocks: usize) -> String {
    let part = |at| {
        format!("({at}) (j<, x, {at}, {})\n({}) (+, x, 3, t)\n({}) (=, t, _, x)\n", at + 3, at + 1, at + 2)
    };
    let body: String = (0..blocks / 2).map(|index| part(3 * index + 2)).collect();
    format!("(1) (read, _, _, x)\n{body}({}) (print, x, _, _)\n", blocks / 2 * 3 + 2)
}

fn tip(blocks: usize) -> String {
    let last = blocks / 4;
    let body = |i| format!("var r; r = *p; while (r.a > {i}) r.a = r.a - r.b; return f{}(alloc r);", i + 1);
    let functions: String = (0..last).map(|i| format!("f{i}(p) {{ {} }}\n", body(i))).collect();
    format!("{functions}f{last}(p) {{ return *p.a; }}\nmain(n) {{ return f0(alloc {{a: n, b: 2}}); }}\n")
}
