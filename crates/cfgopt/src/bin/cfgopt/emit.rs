//! What `--emit` can write, and the text for each.

use std::path::Path;

use cfgopt::formats::bril::Positions;
use cfgopt::view::{self, Page, Picture};
use cfgopt::{Language, Options, native};
use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::driver::{Callers, Driver};
use crate::failure::Failure;
use crate::input::Input;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Emit {
    Program(Language),
    Wat,
    Tree,
    Picture(Picture),
    Page,
}

impl Emit {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Program(language) => language.extension(),
            Self::Picture(Picture::Dot) => "dot",
            Self::Picture(Picture::Mermaid) => "mmd",
            Self::Picture(Picture::Svg) => "svg",
            Self::Page => "html",
            Self::Wat => "wat",
            Self::Tree => "ast",
        }
    }
}

impl ValueEnum for Emit {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Program(Language::Tac),
            Self::Program(Language::Bril),
            Self::Program(Language::BrilJson),
            Self::Program(Language::Nju),
            Self::Program(Language::Llvm),
            Self::Wat,
            Self::Picture(Picture::Dot),
            Self::Picture(Picture::Mermaid),
            Self::Picture(Picture::Svg),
            Self::Page,
            Self::Tree,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Program(language) => return language.to_possible_value(),
            Self::Picture(Picture::Dot) => ("dot", "The graph, for Graphviz"),
            Self::Picture(Picture::Mermaid) => ("mermaid", "The graph, for Mermaid"),
            Self::Picture(Picture::Svg) => ("svg", "The graph as an image"),
            Self::Wat => ("wat", "WebAssembly, as text"),
            Self::Tree => ("ast", "The syntax tree of a TIP program"),
            Self::Page => ("html", "A page for stepping through the passes"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

pub(crate) struct Emitter<'a> {
    pub(crate) driver: Driver<'a>,
    /// By default, each input's own language.
    pub(crate) emit: Option<Emit>,
    pub(crate) positions: Positions,
    /// For LLVM IR and WebAssembly.
    pub(crate) native: native::Options,
}

impl Emitter<'_> {
    pub(crate) fn emit_for(&self, input: &Input) -> Emit {
        self.emit.unwrap_or(Emit::Program(input.language))
    }

    /// The result, in pieces.
    pub(crate) fn render(&self, input: &Input) -> Result<Vec<String>, Failure> {
        let (driver, target) = (&self.driver, input.language.target());
        let mut out = Vec::new();
        match self.emit_for(input) {
            Emit::Program(Language::Llvm) => return self.llvm(input),
            Emit::Program(to) => return self.program(input, to),
            Emit::Wat => {
                return Ok(vec![driver.wasm(std::slice::from_ref(input), self.native.clone())?.text()]);
            }
            Emit::Tree if input.language != Language::Tip => {
                return Err(Failure::usage("only TIP has a syntax tree to print"));
            }
            Emit::Tree => {
                let tree = cfgopt::tip::tree(&cfgopt::formats::with_line_feeds(&input.text));
                return Ok(vec![tree.map_err(|error| input.failure(error))?]);
            }
            Emit::Picture(picture) => {
                let module = driver.read_and_optimize(input, target)?;
                view::draw(&mut out, &module, picture, &driver.view_options())?;
            }
            Emit::Page => {
                let module = driver.read(input)?;
                // The page may be passed on, and should not tell where its source was kept.
                let title = Path::new(&input.name).file_name().unwrap_or_default().to_string_lossy();
                let mut page = Page::new(&title, &module, &driver.view_options())?;
                driver.optimize(input, module, target, Some(&mut page))?;
                return Ok(vec![page.html()]);
            }
        }
        Ok(vec![String::from_utf8(out).expect("views write text")])
    }

    /// LLVM IR that was read stays for the machine that it was for.
    fn llvm(&self, input: &Input) -> Result<Vec<String>, Failure> {
        let mut options = self.native.clone();
        if let (Language::Llvm, None) = (input.language, options.platform)
            && let Some(triple) = cfgopt::llvm::triple(&input.text)
            && let Ok(platform) = triple.parse()
        {
            (options.platform, options.triple) = (Some(platform), Some(triple.to_owned()));
        }
        Ok(self.driver.lower(std::slice::from_ref(input), options, Callers::Any)?.llvm_pieces())
    }

    fn program(&self, input: &Input, to: Language) -> Result<Vec<String>, Failure> {
        let driver = &self.driver;
        // JSON that came with positions keeps them.
        let has_positions = input.language == Language::BrilJson && input.text.contains("\"pos\":");
        let positions = if has_positions { Positions::Include } else { self.positions };
        if driver.common.diff || driver.common.explain {
            let mut module = driver.read(input)?;
            input.language.refuse_opaque(&mut module).map_err(|error| input.failure(error))?;
            let module = driver.optimize(input, module, to.target(), None)?;
            return Ok(vec![to.write(&module, positions).map_err(|error| input.failure(error))?]);
        }
        let options = Options { positions, ..driver.options.clone() };
        let optimized = cfgopt::optimize_text(&input.text, input.language, to, &driver.pipeline, &options);
        let optimized = optimized.map_err(|error| input.failure(error))?;
        driver.show(&optimized.report);
        Ok(optimized.pieces)
    }
}
