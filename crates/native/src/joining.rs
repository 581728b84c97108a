//! What a platform asks of modules that are to be one program.

use cfgopt_ir::{Declaration, Module};
use cfgopt_target::c_library::{CType, prototype};

use crate::{Arch, Error, Platform, System};

/// On Apple's AArch64, TAC passes C the address of a `va_list` and LLVM IR the list itself. A joined module
/// could no longer tell the two apart.
pub fn check_joinable(parts: &[(String, Module)], platform: Option<Platform>) -> Result<(), Error> {
    let is_exact = |(_, part): &&(String, Module)| part.conventions.promises.calls_c_exactly;
    let platform = platform.map_or_else(Platform::host, Ok)?;
    if (platform.arch, platform.system) != (Arch::Aarch64, System::Apple)
        || parts.iter().all(|part| is_exact(&part))
    {
        return Ok(());
    }
    let takes_list = |name| {
        prototype(name)
            .is_some_and(|prototype| prototype.signature.params.iter().any(|ty| matches!(ty, CType::VaList)))
    };
    for (file, part) in parts.iter().filter(is_exact) {
        let mut externs =
            part.symbols.iter().filter(|(.., declared)| matches!(declared, Declaration::Extern { .. }));
        if let Some((_, name, _)) = externs.find(|&(_, name, _)| takes_list(name)) {
            let message = format!(
                "for this target, a file that calls `{name}` as LLVM IR does cannot be joined with TAC; \
                 compile it with `build -c`, and give the object to `--link`"
            );
            return Err(Error::CallOfC { place: file.clone(), message });
        }
    }
    Ok(())
}
