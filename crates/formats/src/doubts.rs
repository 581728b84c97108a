//! The words for what a text [leaves open](Doubt): the line that keeps it in printed TAC, and the error of a
//! job that has to know.

use cfgopt_ir::{Declaration, Doubt, Module, Pos, Question, Type};

use crate::names::spelling::spelled;
use crate::tac::is_name;
use crate::{Diagnostic, Diagnostics};

pub(crate) const UNSETTLED: &str = "unsettled:";

const QUESTIONS: [Question; 8] = {
    use Question::*;
    [Parameters, ArgumentOrder, Scope, Result, UnusedLabel, Start, End, Rows]
};

/// What stands before and after the name.
fn wording(question: Question) -> [&'static str; 2] {
    match question {
        Question::Parameters => ["which names take the arguments of ", ""],
        Question::ArgumentOrder => ["which argument of ", " comes first"],
        Question::Scope => ["whether ", " is global or local"],
        Question::Result => ["whether ", " carries the result of a function"],
        Question::UnusedLabel => ["whether ", " is a function or dead code"],
        Question::Start => ["whether the code before ", " runs on into it"],
        Question::End => ["whether the code after the return of ", " is dead or outside it"],
        Question::Rows => ["how long the rows of ", " are"],
    }
}

fn fix(Doubt { question, name, .. }: &Doubt) -> String {
    match question {
        Question::Parameters => format!("name its parameters in its header, as in `func {name}(a, b)`"),
        Question::ArgumentOrder => {
            "pass arguments with `param`, first to last, and name them in the header; \
             `--spelling WORD=param` says that a word of yours goes first to last"
                .to_owned()
        }
        Question::Scope => format!(
            "declare `global {name}` at the top of the file, or `var {name}` in each function that has its \
             own; \
             an array is `global {name}[SIZE]` or `var {name}[]`"
        ),
        Question::Result => format!(
            "write `return {name}` and `{name} = call …` for a result, or declare `global {name}` or `var \
             {name}`"
        ),
        Question::UnusedLabel => {
            format!("write `func {name}():` for a function, or a label such as `L99:` for dead code")
        }
        Question::Start => {
            "end that code with `return` or `halt`, or give globals their values as in `global x = 1`"
                .to_owned()
        }
        Question::End => format!("put an `endfunc` line where `{name}` ends"),
        Question::Rows => format!("declare its sizes, as in `var {name}[10][20]`"),
    }
}

/// The comment that keeps a doubt, with its line end.
pub(crate) fn line(doubt: &Doubt) -> String {
    let [before, after] = wording(doubt.question);
    format!("# {UNSETTLED} {before}{}{after}\n", spelled(&doubt.name))
}

/// The doubt that follows the colon of such a comment. Its name keeps any backticks.
pub(crate) fn parse(text: &str, pos: Pos) -> Option<Doubt> {
    QUESTIONS.into_iter().find_map(|question| {
        let [before, after] = wording(question);
        let name = text.trim().strip_prefix(before)?.strip_suffix(after)?;
        is_name(name).then(|| Doubt { question, name: name.into(), pos })
    })
}

/// What a name that is [kept as a global](Doubt::is_kept_as_global) is, unless a line declares it.
pub(crate) const KEPT_GLOBAL: Declaration = Declaration::Scalar { ty: Type::INT, initial: None };

/// `consequence` goes on from the question.
pub(crate) fn error(doubt: &Doubt, consequence: &str) -> Diagnostic {
    let [before, after] = wording(doubt.question);
    let message = format!("nothing says {before}`{}`{after}, {consequence}", doubt.name);
    Diagnostic::new(doubt.pos, message).help(fix(doubt))
}

/// Refuses a module whose source left something open. `job` names what has to know it.
pub fn refuse_doubts(module: &Module, job: &str) -> Result<(), Diagnostics> {
    let consequence = format!("and {job} depends on that");
    Diagnostics::check(module.symbols.doubts.iter().map(|doubt| error(doubt, &consequence)).collect())
}
