//! The library's side of the playground. It answers the requests of the scripts in `web/`, in JSON.

mod analyze;
#[cfg(target_arch = "wasm32")]
mod browser;
mod catalogue;
mod emit;
mod job;
mod problem;
mod run;

use std::io::Write;

use cfgopt::view::Page;
use serde::{Deserialize, Serialize};

use crate::job::Job;
use crate::problem::Problems;

/// `web/engine.js` has the same types.
#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "camelCase")]
enum Request {
    Catalogue,
    Open { file: job::Decoded },
    Language { job: Job },
    Trace { job: Job },
    Figure { job: Job, index: usize },
    Analyze { job: Job, choice: analyze::Choice },
    Emit { job: Job, format: String },
    Run { job: Job, start: run::Start },
}

#[derive(Default)]
pub struct Playground {
    /// The last job that was traced, whose graphs will be asked for one by one.
    traced: Option<(Job, Page)>,
}

impl Playground {
    /// Gives `{"value": …}` or `{"problems": […]}`. What a program prints goes to `print` at once.
    pub fn answer(&mut self, request: &str, print: &mut dyn Write) -> String {
        let request = serde_json::from_str(request).map_err(Problems::other);
        match request.and_then(|request| self.value(request, print)) {
            Ok(value) => format!(r#"{{"value":{value}}}"#),
            Err(problems) => format!(r#"{{"problems":{}}}"#, json(problems)),
        }
    }

    fn value(&mut self, request: Request, print: &mut dyn Write) -> Result<String, Problems> {
        Ok(match request {
            Request::Catalogue => json(catalogue::catalogue()),
            Request::Open { file } => json(job::open(file)?),
            Request::Language { job } => json(catalogue::entry_of(job.language()?).title),
            Request::Trace { job } => self.page(job)?.data(),
            Request::Figure { job, index } => self.page(job)?.figure(index),
            Request::Analyze { job, choice } => json(analyze::analyze(&job, &choice)?),
            Request::Emit { job, format } => json(emit::emit(&job, &format)?),
            Request::Run { job, start } => json(run::run(&job, &start, print)?),
        })
    }

    fn page(&mut self, job: Job) -> Result<&mut Page, Problems> {
        let page = match self.traced.take() {
            Some((traced, page)) if traced == job => page,
            _ => job.trace()?,
        };
        Ok(&mut self.traced.insert((job, page)).1)
    }
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("every key is a string")
}
