//! Runs the system's C compiler as a linker.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use cfgopt_files::{Content, Destination, Scratch};
use cfgopt_ir::{Linkage, Module, Symbol};
use cfgopt_target::c_library;
use indexmap::IndexSet;

use crate::{Arch, Debugging, Error, Platform, Program, System};

/// Links `object` for this machine, as [`Linker::link`] does.
pub fn link(object: &[u8], more: &[OsString], executable: &Path) -> Result<(), Error> {
    Linker::find(Platform::host()?)?.link_object(object, more, executable)
}

/// For a module that will be linked with C's library alone, before it is optimised. Nothing outside can
/// then use what it exports, unless that replaces something of the library's.
pub fn drop_exports(module: &mut Module) {
    let is_unseen = |symbol, name: &str| {
        let is_of_c =
            name.starts_with('_') || C_VARIABLES.contains(&name) || c_library::prototype(name).is_some();
        module.symbols.linkage(symbol) == Linkage::Export && !is_of_c
    };
    let unseen: Vec<Symbol> = module
        .symbols
        .iter()
        .filter_map(|(symbol, name, _)| is_unseen(symbol, name).then_some(symbol))
        .collect();
    for symbol in unseen {
        module.symbols.set_linkage(symbol, Linkage::Program);
    }
}

/// Those of POSIX that the library shares with a program.
const C_VARIABLES: [&str; 10] = [
    "daylight",
    "environ",
    "getdate_err",
    "optarg",
    "opterr",
    "optind",
    "optopt",
    "signgam",
    "timezone",
    "tzname",
];

/// A C compiler that links for one platform.
pub struct Linker {
    /// As in `make`, it may have options of its own.
    command: String,
}

impl Linker {
    /// The one in `CC`, or else `cc` or the usual cross compiler.
    pub fn find(platform: Platform) -> Result<Self, Error> {
        let host = Platform::host().ok();
        let named = std::env::var("CC").ok().filter(|command| !command.trim().is_empty());
        let command = match (named, platform.system) {
            (Some(command), _) => command,
            _ if host == Some(platform) => "cc".to_owned(),
            (_, System::Linux) => format!("{platform}-gcc"),
            _ if host.is_some_and(|host| host.system == System::Apple) => {
                format!("cc -arch {}", if platform.arch == Arch::X86_64 { "x86_64" } else { "arm64" })
            }
            _ => return Err(Error::NoLinkerFor(platform)),
        };
        let linker = Self { command };
        // Asking a compiler takes longer than building a small program, so the usual one is only looked for.
        if host != Some(platform) || !is_on_path(linker.program()) {
            linker.check(platform)?;
        }
        Ok(linker)
    }

    fn program(&self) -> &str {
        self.command.split_whitespace().next().unwrap_or_default()
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.command.split_whitespace().skip(1)
    }

    fn missing(&self, cause: io::Error) -> Error {
        Error::NoLinker { linker: self.command.clone(), cause }
    }

    /// One that does not say what it links for is trusted.
    fn check(&self, platform: Platform) -> Result<(), Error> {
        let mut command = Command::new(self.program());
        let answer = command.args(self.options()).arg("-dumpmachine").stdin(Stdio::null()).output();
        match String::from_utf8_lossy(&answer.map_err(|cause| self.missing(cause))?.stdout).trim().parse() {
            Ok(own) if own != platform => {
                Err(Error::WrongLinker { linker: self.command.clone(), own, platform })
            }
            _ => Ok(()),
        }
    }

    /// Compiles `program`, and links it with C's library and `more` inputs, such as `runtime.c` or `-lz`.
    /// `executable` is replaced only on success, and not if it is read-only.
    pub fn link(&self, program: &Program, more: &[OsString], executable: &Path) -> Result<(), Error> {
        if program.debugging == Debugging::Off
            || program.platform.system == System::Apple
            || !program.has_main()
        {
            return self.link_object(&program.object()?, more, executable);
        }
        // With no symbol `main`, a debugger's `break main` stops in the author's and not in the runtime.
        let more = [more, &["-Wl,--wrap=main".into()]].concat();
        self.link_object(&program.object_with_entry("__wrap_main")?, &more, executable)
    }

    fn link_object(&self, object: &[u8], more: &[OsString], executable: &Path) -> Result<(), Error> {
        let destination = Destination::check(executable)?;
        let scratch = Scratch::new()?;
        let input = scratch.path().join("program.o");
        let output = scratch.path().join("program").with_extension(std::env::consts::EXE_EXTENSION);
        fs::write(&input, object)?;
        let mut command = scratch.command(self.program());
        command.args(self.options()).arg(&input).args(more).args(["-lm", "-pthread", "-o"]).arg(&output);
        // Its messages are read below, so they must be in English.
        let result = command.env("LANGUAGE", "C").output().map_err(|cause| self.missing(cause))?;
        if !result.status.success() {
            return Err(self.explain(String::from_utf8_lossy(&result.stderr).trim_end()));
        }
        let mut linked = File::open(output)?;
        Ok(destination.write(Content::Executable, |out| io::copy(&mut linked, out).map(drop))?)
    }

    fn explain(&self, messages: &str) -> Error {
        // The words of GNU's linkers, LLVM's and Apple's, before and after a name.
        const UNDEFINED: [(&str, &str); 4] = [
            ("undefined reference to `", "'"),
            ("undefined reference to '", "'"),
            ("undefined symbol: ", ""),
            ("  \"_", "\", referenced from:"),
        ];
        const DUPLICATE: [(&str, &str); 4] = [
            ("multiple definition of `", "'"),
            ("multiple definition of '", "'"),
            ("duplicate symbol: ", ""),
            ("duplicate symbol '_", "' in"),
        ];
        match [DUPLICATE, UNDEFINED].map(|forms| names(messages, &forms)) {
            [duplicate, _] if !duplicate.is_empty() => Error::DefinedTwice(duplicate),
            [_, undefined] if !undefined.is_empty() => Error::Undefined(undefined),
            _ => Error::Link { linker: self.command.clone(), messages: messages.to_owned() },
        }
    }
}

fn is_on_path(program: &str) -> bool {
    std::env::var_os("PATH")
        .is_some_and(|path| std::env::split_paths(&path).any(|each| each.join(program).is_file()))
}

fn names(messages: &str, forms: &[(&str, &str)]) -> Vec<String> {
    let name_in = |line: &str| {
        forms.iter().find_map(|&(before, after)| {
            let rest = line.split_once(before)?.1;
            Some(if after.is_empty() { rest } else { rest.split_once(after)?.0 }.replace("__wrap_", ""))
        })
    };
    messages.lines().filter_map(name_in).collect::<IndexSet<String>>().into_iter().collect()
}

#[cfg(test)]
#[test]
fn the_messages_of_each_linker_are_understood() {
    let explained = |messages| Linker { command: "cc".to_owned() }.explain(messages);
    for messages in [
        "a.c:(.text+0x5): undefined reference to `f'\nb.c:(.text+0x9): undefined reference to `f'",
        "ld.lld: error: undefined symbol: f\n>>> referenced by a.o",
        "Undefined symbols for architecture arm64:\n  \"_f\", referenced from:\n      _main in a.o",
    ] {
        assert!(matches!(explained(messages), Error::Undefined(names) if names == ["f"]), "{messages}");
    }
    for messages in [
        "b.o:(.bss+0x0): multiple definition of `x'; a.o:(.bss+0x0): first defined here",
        "ld.lld: error: duplicate symbol: x\n>>> defined at a.o",
        "duplicate symbol '_x' in:\n    a.o\n    b.o",
    ] {
        assert!(matches!(explained(messages), Error::DefinedTwice(names) if names == ["x"]), "{messages}");
    }
    assert!(matches!(explained("cannot find -lz"), Error::Link { .. }));
}
