//! Takes each function from text to text on one thread, while it is in the cache. No module is built.

use cfgopt_ir::{Conventions, Function, Symbols};

use super::common::verbatim::Verbatim;
use super::write::Writer;
use super::{loose, strict};
use crate::{ReadOptions, quads, spelling};

#[derive(Clone, Copy, Debug)]
pub enum Reader {
    Strict,
    /// It can read a function by itself only where there is nothing to infer and nothing in doubt.
    Loose,
}

/// The pieces of the file once `edit` has changed each function. `None` if `reader` cannot read every one
/// by itself, which may show only after some have been edited.
pub fn stream<E: Send>(
    text: &str,
    reader: Reader,
    options: &ReadOptions,
    edit: impl Fn(&mut Function, &Symbols) -> Result<(), E> + Sync,
) -> Option<Result<Vec<String>, E>> {
    match reader {
        Reader::Strict => {
            let outline =
                strict::Outline::new(text, options).filter(|own| own.symbols().doubts.is_empty())?;
            write(text, outline.symbols(), outline.conventions(), &edit, |each| outline.map_functions(each))
        }
        Reader::Loose if quads::are_in(text) || !spelling::all(&options.spellings, text).is_empty() => None,
        Reader::Loose => {
            let outline = loose::Outline::new(text, options);
            write(text, &outline.symbols, outline.directives.conventions, &edit, |each| {
                outline.map_functions(|func| each(func, &Verbatim::default()))
            })
        }
    }
}

type Written<E> = Result<String, E>;
type Each<'a, E> = &'a (dyn Fn(Function, &Verbatim<'_>) -> Written<E> + Sync);

fn write<E: Send>(
    text: &str,
    symbols: &Symbols,
    conventions: Conventions,
    edit: &(impl Fn(&mut Function, &Symbols) -> Result<(), E> + Sync),
    map_functions: impl FnOnce(Each<'_, E>) -> Option<Vec<Written<E>>>,
) -> Option<Result<Vec<String>, E>> {
    let sources = super::sources_of(text);
    let writer = Writer::for_symbols(symbols, conventions, &sources);
    let functions = map_functions(&|mut func, verbatim| {
        edit(&mut func, symbols)?;
        Ok(writer.copying(&func, Some(verbatim)))
    })?;
    Some(functions.into_iter().collect::<Result<_, _>>().map(|functions| writer.assemble(functions)))
}
