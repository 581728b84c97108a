//! `cfgopt build FILE... -o EXE`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cfgopt::interp::StartError;
use cfgopt::native::{self, Debugging, Linker, Machine, Platform};
use cfgopt::passes::Level;
use clap::Args;

use crate::common::{Common, NativeArgs};
use crate::driver::{Callers, Driver};
use crate::failure::{Failure, Outcome};
use crate::output::{Output, system_path};

const EXAMPLES: &str = "\
Examples:
  cfgopt build in.tip -o program
  cfgopt build a.tac b.tac --link runtime.c
  cfgopt build -c library.tac
  cfgopt build -g in.tac && gdb ./in
    cfgopt build --target wasm32-wasi in.bril
  cfgopt build -S --target aarch64-linux-gnu in.tac -o -";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct BuildArgs {
    /// The files of one program; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The file to write [default: the first input's name without its extension]
    #[arg(short, long, value_name = "EXE")]
    output: Option<PathBuf>,
    /// Write an object file, and do not link
    #[arg(short = 'c')]
    object: bool,
    /// Write assembly, with the source as comments
    #[arg(short = 'S', conflicts_with = "object")]
    assembly: bool,
    /// Add debug information, and make -O0 the default
    #[arg(short = 'g')]
    debug: bool,
    /// Also give this to the linker, such as runtime.c or -lz
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, conflicts_with_all = ["object", "assembly"])]
    link: Vec<OsString>,
    #[command(flatten)]
    native: NativeArgs,
    #[command(flatten)]
    common: Common,
}

enum Product {
    Executable(Linker),
    Object,
    Assembly,
    Wasm,
    Wat,
}

impl Product {
    fn of(args: &BuildArgs) -> Result<Self, Failure> {
        Ok(match args.native.target {
            Some(Machine::Wasm) if args.debug => {
                return Err(Failure::usage(
                    "WebAssembly gets no debug information; `-O0` keeps the code as written",
                ));
            }
            Some(Machine::Wasm) if !args.link.is_empty() => {
                return Err(Failure::usage(
                    "WebAssembly is made without a linker; an `extern` becomes an import",
                ));
            }
            Some(Machine::Wasm) if args.assembly => Self::Wat,
            Some(Machine::Wasm) => Self::Wasm,
            _ if args.object => Self::Object,
            _ if args.assembly => Self::Assembly,
            Some(Machine::Native(platform)) => Self::Executable(Linker::find(platform)?),
            None => Self::Executable(Linker::find(Platform::host()?)?),
        })
    }
}

pub(crate) fn main(args: &BuildArgs) -> Outcome {
    args.common.check_whole_program()?;
    let product = Product::of(args)?;
    let path = args.output.clone().unwrap_or_else(|| default_output(&args.files[0], &product));
    let mut protected = args.common.inputs(&args.files);
    protected.extend(args.link.iter().map(Path::new));
    let output = Output::open(Some(&path), &protected)?;

    let driver = Driver::new(&args.common, if args.debug { Level::O0 } else { Level::O2 })?;
    let inputs = args.files.iter().map(|file| driver.load(file)).collect::<Result<Vec<_>, _>>()?;
    let is_alone = matches!(product, Product::Executable(_)) && args.link.is_empty();
    let options = native::Options { debugging: debugging(args), ..args.native.options() };
    let lower =
        || driver.lower(&inputs, options.clone(), if is_alone { Callers::None } else { Callers::Any });
    match product {
        Product::Wasm => {
            let wasm = driver.wasm(&inputs, options)?;
            output.write(|out| out.write_all(wasm.binary()))?;
        }
        Product::Wat => output.write_pieces(&[driver.wasm(&inputs, options)?.text()])?,
        Product::Object => {
            let object = lower()?.object()?;
            output.write(|out| out.write_all(&object))?;
        }
        Product::Assembly => {
            let sources: Vec<(&str, &str)> =
                inputs.iter().map(|input| (&*input.name, &*input.text)).collect();
            output.write_pieces(&[lower()?.assembly(&sources)?])?;
        }
        Product::Executable(linker) => {
            let program = lower()?;
            if is_alone && !program.has_main() {
                return Err(Failure::Other(format!(
                    "{}; write an object file with `-c`",
                    StartError::NoMain
                )));
            }
            linker.link(&program, &args.link, system_path(&path)).map_err(|error| match error {
                native::Error::Io(error) => Failure::writing(path.display(), &error),
                error => error.into(),
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn debugging(args: &BuildArgs) -> Debugging {
    match (args.debug, args.common.level, &args.common.passes) {
        (false, ..) => Debugging::Off,
        (true, None | Some(0), None) => Debugging::LineByLine,
        (true, ..) => Debugging::Optimized,
    }
}

fn default_output(input: &Path, product: &Product) -> PathBuf {
    let stem = Path::new(input.file_stem().filter(|_| input != "-").unwrap_or("a.out".as_ref()));
    match product {
        Product::Executable(_) => stem.to_owned(),
        Product::Object => stem.with_added_extension("o"),
        Product::Assembly => stem.with_added_extension("s"),
        Product::Wasm => stem.with_added_extension("wasm"),
        Product::Wat => stem.with_added_extension("wat"),
    }
}
