//! Puts the functions and the data together as a module.

use cfgopt_ir::{Pos, Symbol, Type};
use wasm_encoder::{CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind};
use wasm_encoder::{
    ExportSection, FunctionSection, GlobalSection, GlobalType, ImportSection, IndirectNameMap,
};
use wasm_encoder::{
    MemorySection, MemoryType, NameMap, NameSection, RefType, TableSection, TableType, TypeSection,
};

use super::body::{Code, literal};
use super::layout::{Home, Layout, function_type};
use super::{refusal, value_type};
use crate::Error;
use crate::data::Piece;
use crate::lower::{FunctionTable, Linkage};

const PAGE: u64 = 1 << 16;
/// With one more, the end of memory would have no address.
const MAX_PAGES: u64 = (1 << 16) - 1;
/// What the stack has for recursion, beyond one frame of each function.
const SPARE_STACK: u64 = 64 << 20;
/// Frames beyond this leave the heap its room, unless one needs more by itself.
const MAX_FRAMES: u64 = 2 << 30;
/// The limits of engines.
const MAX_FUNCTION_BYTES: usize = 7_654_321;
const MAX_SEGMENTS: u64 = 100_000;
/// Fewer zeros are not worth starting a new segment for.
const MIN_GAP: u64 = 32;

const MEMORY: &str = "memory";
const TABLE: &str = "__indirect_function_table";

/// There is a body for each function of the program, in order.
pub(super) fn write(layout: &Layout<'_>, bodies: &[Code]) -> Result<Vec<u8>, Error> {
    let pages = pages(layout, bodies)?;
    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    for ty in &layout.types {
        types.ty().func_type(ty);
    }
    for (func, body) in layout.program.module.functions.iter().zip(bodies) {
        if body.function.byte_len() > MAX_FUNCTION_BYTES {
            let (name, size) = (func.name(), body.function.byte_len());
            let message = format!(
                "`{name}` has {size} bytes of WebAssembly, and engines take {MAX_FUNCTION_BYTES}; split it"
            );
            return Err(refusal(layout.program, func.pos, message));
        }
        functions.function(type_of(layout, func.symbol().expect("the fragment is a function by now")));
        code.function(&body.function);
    }
    let mut memory = MemorySection::new();
    memory.memory(MemoryType {
        minimum: pages,
        maximum: Some(MAX_PAGES),
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let (table, elements) = table(layout);
    let (globals, exports) = globals_and_exports(layout, pages * PAGE)?;

    let mut module = wasm_encoder::Module::new();
    module.section(&types).section(&imports(layout)).section(&functions).section(&table).section(&memory);
    module.section(&globals).section(&exports).section(&elements).section(&code).section(&data(layout));
    module.section(&names(layout, bodies));
    Ok(module.finish())
}

/// How many hold the data and the stack.
fn pages(layout: &Layout<'_>, bodies: &[Code]) -> Result<u64, Error> {
    let frames = || bodies.iter().map(|body| body.frame_size);
    let largest = frames().max().unwrap_or(0);
    if layout.data_end + largest > MAX_PAGES * PAGE {
        let message =
            "the data and the largest frame take more than the 4 GiB that WebAssembly has".to_owned();
        return Err(refusal(layout.program, Pos::NONE, message));
    }
    let stack =
        if largest == 0 { 0 } else { frames().sum::<u64>().min(MAX_FRAMES).max(largest) + SPARE_STACK };
    Ok((layout.data_end + stack).div_ceil(PAGE).min(MAX_PAGES))
}

fn type_of(layout: &Layout<'_>, function: Symbol) -> u32 {
    layout.type_index(&function_type(layout.symbols()[function].signature().expect("it is a function")))
}

fn index_of(layout: &Layout<'_>, function: Symbol) -> u32 {
    let Home::Function { index, .. } = layout.homes[function] else { unreachable!("it is a function") };
    index
}

fn global_type(ty: Type, mutable: bool) -> GlobalType {
    GlobalType { val_type: value_type(ty), mutable, shared: false }
}

fn constant(word: i64, ty: Type) -> ConstExpr {
    ConstExpr::extended([literal(word, ty)])
}

fn imported_name<'a>(layout: &Layout<'a>, symbol: Symbol) -> Option<&'a str> {
    let (name, linkage) = layout.program.links[symbol].as_ref()?;
    (*linkage == Linkage::Import).then_some(name)
}

/// A name such as `console.log` says which module it comes from.
fn imports(layout: &Layout<'_>) -> ImportSection {
    let functions =
        layout.functions.iter().map(|&symbol| (symbol, EntityType::Function(type_of(layout, symbol))));
    let globals =
        layout.globals.iter().map(|&symbol| (symbol, global_type(layout.scalar(symbol).0, true).into()));
    let mut imports = ImportSection::new();
    for (symbol, ty) in functions.chain(globals) {
        if let Some(name) = imported_name(layout, symbol) {
            let (module, name) = name.split_once('.').unwrap_or(("env", name));
            imports.import(module, name, ty);
        }
    }
    imports
}

fn table(layout: &Layout<'_>) -> (TableSection, ElementSection) {
    let entries: Vec<u32> =
        layout.program.table.entries.iter().map(|&entry| index_of(layout, entry)).collect();
    let size = (FunctionTable::FIRST + entries.len()) as u64;
    let (mut table, mut elements) = (TableSection::new(), ElementSection::new());
    let element_type = RefType::FUNCREF;
    table.table(TableType {
        element_type,
        table64: false,
        minimum: size,
        maximum: Some(size),
        shared: false,
    });
    elements.active(
        None,
        &constant(FunctionTable::FIRST as i64, Type::I32),
        Elements::Functions(entries.into()),
    );
    (table, elements)
}

/// Exported data is a global that holds its byte address.
fn globals_and_exports(layout: &Layout<'_>, stack_end: u64) -> Result<(GlobalSection, ExportSection), Error> {
    let (mut globals, mut exports) = (GlobalSection::new(), ExportSection::new());
    for &symbol in layout.globals.iter().filter(|&&symbol| imported_name(layout, symbol).is_none()) {
        let (ty, word) = layout.scalar(symbol);
        globals.global(global_type(ty, true), &constant(word, ty));
    }
    globals.global(global_type(Type::I32, true), &constant(stack_end as i64, Type::I32));
    exports.export(MEMORY, ExportKind::Memory, 0).export(TABLE, ExportKind::Table, 0);
    let mut last_global = layout.stack_pointer;
    for (symbol, name, ..) in layout.program.linked().filter(|&(_, _, linkage, _)| linkage == Linkage::Export)
    {
        if [MEMORY, TABLE].contains(&name) {
            let message =
                format!("`{name}` cannot be exported, since WASI gives that name a meaning; rename it");
            return Err(refusal(layout.program, Pos::NONE, message));
        }
        if let Home::Memory(address) = layout.homes[symbol] {
            globals.global(global_type(Type::I32, false), &constant(address as i64, Type::I32));
            last_global += 1;
            exports.export(name, ExportKind::Global, last_global);
        } else {
            exports.export(name, ExportKind::Func, index_of(layout, symbol));
        }
    }
    Ok((globals, exports))
}

/// Memory starts as zeros, so long runs of them are left out.
fn data(layout: &Layout<'_>) -> DataSection {
    let min_gap = MIN_GAP.max(layout.data_end.div_ceil(MAX_SEGMENTS));
    let mut segments: Vec<(u64, Vec<u8>)> = Vec::new();
    let mut add = |address: u64, bytes: &[u8]| match segments.last_mut() {
        _ if bytes.iter().all(|&byte| byte == 0) => {}
        Some((start, held)) if address - *start < held.len() as u64 + min_gap => {
            held.resize((address - *start) as usize, 0);
            held.extend(bytes);
        }
        _ => segments.push((address, bytes.to_vec())),
    };
    for &(mut address, ref global) in &layout.data {
        for piece in &global.pieces {
            match *piece {
                Piece::Number { bits, size } => add(address, &bits.to_le_bytes()[..size as usize]),
                Piece::Text(ref bytes) => add(address, bytes),
                Piece::Address { target, offset } => {
                    add(address, &layout.address_of(target).wrapping_add(offset).to_le_bytes());
                }
                Piece::Zeros(_) => {}
            }
            address += piece.size();
        }
    }
    let mut section = DataSection::new();
    for (address, bytes) in segments {
        section.active(0, &constant(address as i64, Type::I32), bytes);
    }
    section
}

fn names(layout: &Layout<'_>, bodies: &[Code]) -> NameSection {
    let [functions, mut globals] = [&layout.functions, &layout.globals].map(|symbols| {
        let mut names = NameMap::new();
        (0..).zip(symbols).for_each(|(index, &symbol)| names.append(index, layout.symbols().name(symbol)));
        names
    });
    globals.append(layout.stack_pointer, "__stack_pointer");
    let (mut locals, imported) = (IndirectNameMap::new(), (layout.functions.len() - bodies.len()) as u32);
    for (index, body) in (imported..).zip(bodies).filter(|(_, body)| !body.local_names.is_empty()) {
        locals.append(index, &body.local_names);
    }
    let mut section = NameSection::new();
    section.functions(&functions);
    section.locals(&locals);
    section.globals(&globals);
    section
}
