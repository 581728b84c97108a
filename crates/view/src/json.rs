//! JSON that is written as it is made, so that several analyses can add their keys to one object.

use std::io::{self, Write};

use serde::Serialize;

pub(crate) struct Object<'a> {
    out: &'a mut dyn Write,
    is_empty: bool,
}

impl Object<'_> {
    pub(crate) fn write(
        out: &mut dyn Write,
        fill: impl FnOnce(&mut Object<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        out.write_all(b"{")?;
        fill(&mut Object { out, is_empty: true })?;
        out.write_all(b"}")
    }

    pub(crate) fn entry(&mut self, key: &str, value: impl Serialize) -> io::Result<()> {
        self.key(key)?;
        Ok(serde_json::to_writer(&mut self.out, &value)?)
    }

    /// An array with an object for each of `items`.
    pub(crate) fn objects<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(T, &mut Object<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.key(key)?;
        self.out.write_all(b"[")?;
        for (index, item) in items.into_iter().enumerate() {
            self.out.write_all(if index == 0 { b"" } else { b"," })?;
            Object::write(self.out, |object| fill(item, object))?;
        }
        self.out.write_all(b"]")
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        write!(self.out, "{}\"{key}\":", if std::mem::take(&mut self.is_empty) { "" } else { "," })
    }
}
