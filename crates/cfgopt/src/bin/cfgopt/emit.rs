//! What `--emit` can write.

use cfgopt::Language;
use cfgopt::view::Picture;
use clap::ValueEnum;
use clap::builder::PossibleValue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Emit {
    Program(Language),
    Llvm,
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
            Self::Llvm => "ll",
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
            Self::Llvm,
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
            Self::Llvm => ("llvm", "LLVM IR, for `clang x.ll -lm`"),
            Self::Tree => ("ast", "The syntax tree of a TIP program"),
            Self::Page => ("html", "A page for stepping through the passes"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}
