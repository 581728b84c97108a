//! `cfgopt shape NAME:BLOCKS`, and the spelling of shapes that `bench` shares.

use std::path::PathBuf;
use std::process::ExitCode;

use cfgopt::bench::Shape;
use clap::Args;

use crate::common::split_list;
use crate::failure::{Failure, Outcome};
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  cfgopt shape ladder:100000 -o ladder.tac
  cfgopt shape tangle:1000 | cfgopt -O0 --emit llvm - -o tangle.ll";

#[derive(Args)]
#[command(after_help = format!("The shapes are {}.\n\n{EXAMPLES}", names()))]
pub(crate) struct ShapeArgs {
    /// The shape, and about how many blocks it has
    #[arg(value_name = "NAME:BLOCKS", value_parser = Shapes::parse)]
    shape: Shapes,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

/// Each with its number of blocks.
#[derive(Clone)]
pub(crate) struct Shapes(pub(crate) Vec<(Shape, usize)>);

fn names() -> String {
    Shape::ALL.map(|shape| shape.name).join(", ")
}

impl Shapes {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (name, sizes) = text
            .split_once(':')
            .filter(|(_, sizes)| split_list(sizes).next().is_some())
            .ok_or("write it as in `ladder:100000`")?;
        let known = || format!("the shapes are {}", names());
        let shapes =
            if name == "all" { Shape::ALL.to_vec() } else { vec![Shape::named(name).ok_or_else(known)?] };
        // Refusing a leading 0 keeps `100,000` from being two sizes.
        let size = |text: &str| {
            let blocks = text.replace('_', "").parse().ok()?;
            ((4..=Shape::MAX_BLOCKS).contains(&blocks) && !text.starts_with('0')).then_some(blocks)
        };
        let sizes: Option<Vec<usize>> = split_list(sizes).map(size).collect();
        let sizes =
            sizes.ok_or(format!("a size is from 4 to {}, with no commas in it", Shape::MAX_BLOCKS))?;
        let in_each_size = |shape| sizes.iter().map(move |&blocks| (shape, blocks));
        Ok(Self(shapes.into_iter().flat_map(in_each_size).collect()))
    }
}

pub(crate) fn main(args: &ShapeArgs) -> Outcome {
    let [(shape, blocks)] = args.shape.0[..] else {
        return Err(Failure::usage("name one shape and one size, as in `ladder:100000`"));
    };
    let output = Output::open(args.output.as_deref(), &[])?;
    output.write_pieces(&[shape.text(blocks)]).map(|()| ExitCode::SUCCESS)
}
