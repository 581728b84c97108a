//! The page as one file, with its scripts and its packed data.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cfgopt_support::map_in_parallel;

use super::Page;

macro_rules! web {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../web/", $name))),*] };
}

const STYLES: &[&str] = &web!["base.css", "marks.css", "viewer.css"];
/// Each comes after those that it imports.
const MODULES: &[&str] = &web![
    "dom.js",
    "packing.js",
    "trace.js",
    "highlight.js",
    "gestures.js",
    "viewport.js",
    "drawing.js",
    "pane.js",
    "graphs.js",
    "rows.js",
    "listing.js",
    "steps.js",
    "inspector.js",
    "finder.js",
    "legend.js",
    "toolbar.js",
    "tour.js",
    "viewer.js",
    "page.js"
];
const DEFLATE_LEVEL: u8 = 7;
/// Laying a node out takes as long as reading about this many statements.
const STATEMENTS_PER_NODE: usize = 100;

impl Page {
    /// One file that needs no network.
    pub fn html(mut self) -> String {
        let data = self.data();
        let work = STATEMENTS_PER_NODE * self.data.blocks.len();
        let figures = map_in_parallel((0..self.sketches.len()).collect(), work, |index| self.figure(index));
        let contents = format!(r#"{{"data":{data},"figures":[{}]}}"#, figures.join(","));
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(contents.as_bytes(), DEFLATE_LEVEL);
        format!(
            include_str!("../../../web/page.html"),
            title = html_escape::encode_text(&self.data.title),
            style = [&[crate::picture::svg::STYLE], STYLES].concat().concat(),
            data = BASE64_STANDARD.encode(packed),
            script = joined_modules(),
        )
    }
}

/// Without their imports the modules are one, as long as no two declare the same name.
fn joined_modules() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}
