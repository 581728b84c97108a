//! The statements at the start of a function that name its parameters.

use cfgopt_ir::{Doubt, Question};

use super::divide::Part;
use super::{Code, Role, Survey};
use crate::tac::loose::headers::Header;
use crate::tac::loose::kept::doubt;
use crate::tac::loose::syntax::{Binding, Order};

/// Moves those statements to the header. Gives a doubt if that leaves the order of the parameters open.
pub(super) fn take<'a>(survey: &Survey<'a>, part: &mut Part<'a>, header: &mut Header<'a>) -> Option<Doubt> {
    let code = |nth: usize| part.entries.get(nth).map(|&index| survey.code(index));
    // The label of the first line names the function, and any other may be jumped to.
    let leading = |nth| code(nth).filter(|code| code.label.is_none() || nth == 0 && part.is_labelled);
    let first = usize::from(part.is_labelled && code(0).is_some_and(|code| matches!(code.role, Role::Empty)));
    let formal = |nth| match leading(nth)?.role {
        Role::Formal(name, order) => Some((name, order)),
        _ => None,
    };
    let (mut names, orders): (Vec<Binding>, Vec<Order>) = (first..).map_while(formal).unzip();
    if names.is_empty() {
        let param = |nth| match leading(nth)?.role {
            Role::Param(name) => Some(Binding { name, ty: None }),
            _ => None,
        };
        names.extend((first..).map_while(param));
        let count = unused_params(survey, part)
            .or_else(|| given_params(survey, header, names.len(), code(first + names.len())))?;
        names = names.get(..count)?.to_vec();
    }
    let text = |binding: &Binding| header.line.text(binding.name);
    let is_pushed = orders.contains(&Order::Unknown);
    let own = header.params.as_deref().unwrap_or_default();
    let repeats_header = own.iter().map(text).eq(names.iter().map(text))
        || is_pushed && own.iter().rev().map(text).eq(names.iter().map(text));
    if names.is_empty() || !own.is_empty() && !repeats_header {
        return None;
    }
    let pos = code(first)?.pos;
    part.entries.drain(first..first + names.len());
    if repeats_header {
        return None;
    }
    let is_open = is_pushed && names.len() > 1;
    header.params = Some(names);
    is_open.then(|| doubt(Question::ArgumentOrder, header.line.text(header.name), pos))
}

/// How many `param` statements of the function no call in it takes, if each call says how many it does.
fn unused_params(survey: &Survey<'_>, part: &Part<'_>) -> Option<usize> {
    let unused: i64 = part.entries.iter().map(|&index| survey.code(index).pushes).sum::<Option<_>>()?;
    Some(unused.max(0) as usize)
}

/// The number of `leading` ones, if callers give just as many and `next` is no call that would take them.
fn given_params(
    survey: &Survey<'_>,
    header: &Header<'_>,
    leading: usize,
    next: Option<&Code<'_>>,
) -> Option<usize> {
    let given = *survey.given.get(header.line.text(header.name))?;
    (given == leading && next.is_some_and(|next| next.pushes == Some(0))).then_some(given)
}
