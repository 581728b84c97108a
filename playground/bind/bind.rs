//! `bind MODULE FOLDER` does what `wasm-bindgen --target web` does. It builds much sooner than that
//! command, and the lock file keeps it at the version that the module was made with.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [module, folder] = &args[..] else { return Err("usage: bind MODULE FOLDER".into()) };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("cfgopt").typescript(true).remove_name_section(true).web(true)?;
    Ok(bindgen.generate(folder)?)
}
