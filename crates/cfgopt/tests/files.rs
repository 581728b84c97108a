//! No command loses data: what it may replace, and what it leaves behind.

#![cfg(target_os = "linux")]

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::Output;

const PROGRAM: &str = "func main() {\n    print 2 + 3\n    return 0\n}\n";
const OPTIMIZED: &str = "func main() {\n    print 5\n    return 0\n}\n";

/// Every way to write a file, without the file's name.
const WRITERS: [&str; 7] = [
    "cfgopt p.tac --emit svg -o",
    "cfgopt p.tac --emit bril -o",
    "cfgopt analyze cfg p.tac -o",
    "cfgopt run p.tac --save-profile",
    "cfgopt bench dce --runs 1 p.tac --save",
    "cfgopt build -c p.tac -o",
    "cfgopt build p.tac -o",
];

/// A folder with `p.tac`, and `tmp` for temporary files.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("p.tac", PROGRAM);
        folder.ok("mkdir tmp");
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(name)).unwrap()).into_owned()
    }

    fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.0.path().join(name)).unwrap().permissions().mode() & 0o777
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn contents(&self) -> BTreeMap<String, Option<Vec<u8>>> {
        self.names(".")
            .into_iter()
            .map(|name| (name.clone(), fs::read(self.0.path().join(name)).ok()))
            .collect()
    }

    fn command(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_cfgopt")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).current_dir(&self.0).env("TMPDIR", self.0.path().join("tmp"));
        shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        shell
    }

    fn run(&self, script: &str) -> Output {
        common::finish(&mut self.command(script), "")
    }

    fn ok(&self, script: &str) -> String {
        let output = self.run(script);
        assert_eq!(output.status, 0, "{script}: {}", output.stderr);
        output.stdout
    }

    /// The command must not get as far as to print anything else.
    fn refuses(&self, script: &str, status: i32, reason: &str) {
        let before = self.contents();
        let output = self.run(script);
        assert_eq!((output.status, &*output.stdout), (status, ""), "{script}: {}", output.stderr);
        assert!(output.stderr.contains(reason) && output.stderr.lines().count() == 1, "{script}: {output:?}");
        assert_eq!(self.contents(), before, "{script}");
    }
}

fn wait_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether the signal came in time to end the process.
fn end(mut child: Child, signal: &str) -> bool {
    Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap();
    child.wait().unwrap().signal().is_some()
}

#[test]
fn no_other_kind_of_result_replaces_the_program_under_any_name() {
    let folder = Folder::new();
    folder.ok("ln -s p.tac soft; ln p.tac hard; ln -s . here");
    for writer in WRITERS {
        for name in ["p.tac", "./p.tac", "tmp/../p.tac", "here/p.tac", "soft", "hard", "/dev/fd/3 3>>p.tac"] {
            folder.refuses(&format!("{writer} {name} --stats"), 2, "would replace the input");
        }
        for stdin in ["-", "/dev/stdin"] {
            let script = format!("{} p.tac <p.tac", writer.replace("p.tac", stdin));
            folder.refuses(&script, 2, "would replace the input");
        }
    }
}

#[test]
fn only_the_same_language_replaces_its_input() {
    let folder = Folder::new();
    folder.write("p.tip", "main() { return 1; }");
    folder.write("q.json", r#"[{"op": "=", "arg1": "2", "arg2": null, "result": "x"}]"#);
    folder.ok("cfgopt p.tac --emit bril -o p.bril; cp p.tip tip.tac; mkdir out; ln p.tac out/p.tac");
    for args in [
        "p.tip -o p.tip",
        "p.tip --emit tac -o p.tip",
        "p.tip --emit ast -o p.tip",
        "--from tip tip.tac -o tip.tac",
        "q.json -o q.json",
        "p.bril --emit bril-json -o p.bril",
        "p.tac --emit llvm -o p.tac",
        "p.tac --emit html -o p.tac",
        "p.tac --out-dir out",
    ] {
        folder.refuses(&format!("cfgopt {args}"), 2, "would replace the input");
    }
    folder.ok("cfgopt p.bril -o p.bril && cfgopt - -o p.tac <p.tac && cfgopt --emit tac p.tac -o p.tac");
    assert_eq!(folder.read("p.tac"), OPTIMIZED);
}

#[test]
fn files_that_options_read_are_inputs_too() {
    let folder = Folder::new();
    folder.write("runtime.c", "int unused;");
    folder.ok("cfgopt run p.tac --save-profile profile && cfgopt bench dce --runs 1 p.tac --save times");
    folder.ok("cp profile p.svg");
    for args in [
        "p.tac --use-profile profile -o profile",
        "p.tac --use-profile p.svg --emit svg --out-dir .",
        "analyze cfg p.tac --use-profile profile -o profile",
        "build p.tac --use-profile profile -o profile",
        "bench dce p.tac --use-profile profile --save profile",
        "build p.tac --link runtime.c -o runtime.c",
        "run p.tac --save-profile runtime.c <runtime.c",
    ] {
        folder.refuses(&format!("cfgopt {args}"), 2, "would replace the input");
    }
    folder.ok("cfgopt run p.tac --use-profile profile --save-profile profile");
    folder.ok("cfgopt bench merge --runs 1 p.tac --baseline times --save times");
    assert!(folder.read("times").contains("merge"));
}

#[test]
fn what_cannot_be_written_is_refused_before_any_work() {
    let folder = Folder::new();
    folder.ok("echo old >locked; chmod a-w locked; ln -s locked link; echo old >open; ln -s loop loop");
    for writer in WRITERS {
        for name in ["locked", "link", "/dev/fd/3 3<open", "tmp", "absent/", "absent/x", "loop"] {
            folder.refuses(&format!("{writer} {name} --stats"), 1, "cannot write");
        }
    }
    folder.refuses("cfgopt shape nest:8 -o locked", 1, "cannot write");
    folder.ok("mkdir out; cp -p locked out/p.tac; cp p.tac q.tac");
    assert_eq!(folder.run("cfgopt --out-dir out p.tac q.tac").status, 1);
    assert_eq!([folder.read("out/p.tac"), folder.read("out/q.tac")], ["old\n", OPTIMIZED]);
}

#[test]
fn an_open_descriptor_is_added_to() {
    let folder = Folder::new();
    folder.ok("ln -s /dev/stdout link");
    for name in ["/dev/stdout >>", "link >>", "/dev/stderr 2>>", "/dev/fd/7 7>>", "/proc/self/fd/7 7>>"] {
        folder.ok(&format!("echo old >log; cfgopt p.tac -o {name}log"));
        assert_eq!(folder.read("log"), format!("old\n{OPTIMIZED}"), "{name}");
    }
    for writer in WRITERS {
        folder.ok(&format!("{{ echo first; {writer} /dev/stdout; echo last; }} >log"));
        let log = folder.read("log");
        assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() > 40, "{writer}");
    }
    assert_eq!(folder.ok("mkfifo pipe; cfgopt p.tac -o pipe & cat pipe; test -p pipe"), OPTIMIZED);
}

#[test]
fn links_and_permissions_survive() {
    let folder = Folder::new();
    folder.ok("echo old >old; chmod 604 old; ln -s old link; ln -s new dangling; echo old >program");
    folder.ok("umask 027; cfgopt p.tac -o link && cfgopt p.tac -o dangling && cfgopt build p.tac -o program");
    assert_eq!(folder.ok("test -L link && test -L dangling && ./program"), "5\n");
    assert_eq!(["old", "new"].map(|name| folder.read(name)), [OPTIMIZED; 2]);
    assert_eq!(["old", "new", "program"].map(|name| folder.mode(name)), [0o604, 0o640, 0o750]);
    assert_eq!(folder.names("tmp"), [""; 0]);
}

#[test]
fn a_kill_while_writing_leaves_everything_as_it_was() {
    let folder = Folder::new();
    // The frontiers of these loops take long to write.
    folder.write("p.tac", &cfgopt::bench::Shape::named("nest").unwrap().text(20_000));
    folder.write("old", "old");
    let before = folder.contents();
    for (signal, name) in [("TERM", "old"), ("KILL", "old"), ("KILL", "new")] {
        let child =
            folder.command(&format!("exec cfgopt analyze frontiers p.tac -o {name}")).spawn().unwrap();
        wait_until("a part is written", || {
            let open = fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().flatten();
            let mut results =
                open.filter(|fd| fs::read_link(fd.path()).is_ok_and(|file| file.starts_with(&folder.0)));
            results.any(|fd| fs::metadata(fd.path()).is_ok_and(|file| file.len() > 1 << 20))
        });
        assert!(end(child, signal));
        assert!(folder.contents() == before, "{:?}", folder.names("."));
    }
}

#[test]
fn an_interrupted_batch_leaves_only_whole_results() {
    let folder = Folder::new();
    folder.ok("mkdir in out");
    for _ in 0..8 {
        for number in 1000..1400 {
            folder.write(&format!("in/{number}.tac"), PROGRAM);
            folder.write(&format!("out/{number}.tac"), "old");
        }
        let child = folder.command("exec cfgopt --out-dir out in/*").stderr(Stdio::null()).spawn().unwrap();
        wait_until("the first is replaced", || folder.read("out/1000.tac") != "old");
        end(child, "TERM");
        assert_eq!(folder.names("out"), folder.names("in"));
        for name in folder.names("out") {
            assert!(["old", OPTIMIZED].contains(&&*folder.read(&format!("out/{name}"))));
        }
    }
}

#[test]
fn a_kill_while_linking_ends_the_linker_and_removes_its_files() {
    for signal in ["TERM", "KILL"] {
        let folder = Folder::new();
        folder.write("slow-cc", "touch $TMPDIR/own; sleep 100 & echo $! >sleeper; wait");
        folder.write("sleeper", "");
        let child = folder.command("CC='sh slow-cc' exec cfgopt build p.tac").spawn().unwrap();
        wait_until("the linker runs", || folder.read("sleeper").ends_with('\n'));
        assert_eq!(folder.names("tmp").len(), 1);
        assert!(end(child, signal));
        wait_until("its folder is gone", || folder.names("tmp").is_empty());
        // A process that has ended has no command line, even before it is reaped.
        let sleeper = format!("/proc/{}/cmdline", folder.read("sleeper").trim());
        wait_until("its child has ended", || fs::read(&sleeper).unwrap_or_default().is_empty());
        assert_eq!(folder.names("."), ["p.tac", "sleeper", "slow-cc", "tmp"]);
    }
}
