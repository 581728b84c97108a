//! What the worker calls, and what it is told meanwhile.

use std::io::{self, LineWriter, Write};

use wasm_bindgen::prelude::wasm_bindgen;

use crate::Playground;

#[wasm_bindgen(raw_module = "./host.js")]
extern "C" {
    fn printed(bytes: &[u8]);
    fn panicked(message: &str);
}

struct Console;

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        printed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[wasm_bindgen]
pub struct Library(Playground);

#[wasm_bindgen]
impl Library {
    pub fn start() -> Self {
        std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string())));
        Self(Playground::default())
    }

    pub fn answer(&mut self, request: &str) -> String {
        self.0.answer(request, &mut LineWriter::new(Console))
    }
}
