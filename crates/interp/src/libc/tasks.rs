//! The functions that call back into the program. Each is a task, which says what to call next and is then
//! told the result, so that a callback needs no frame of the host and may leave by `longjmp`.

use std::cmp::Ordering;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Answer, Function, NULL, Outcome};
use crate::Ending;
use crate::fault::Stop;
use crate::heap::Heap;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "qsort" => |c| {
            let (array, count) = (Array { start: c.pointer(0)?, each: c.size(2)? }, c.size(1)?);
            if count < 2 || array.each == 0 {
                return Ok(Answer::Nothing);
            }
            c.heap.writable(array.start, count.saturating_mul(array.each))?;
            Ok(Answer::Task(Box::new(Task::Sort(Sort::new(array, count, c.long(3)?)))))
        },
        "bsearch" => |c| {
            let ([key, start], range) = (c.pointers()?, 0..c.size(2)?);
            let array = Array { start, each: c.size(3)? };
            let search = Search { key, array, compare: c.long(4)?, range, tried: None };
            Ok(Answer::Task(Box::new(Task::Search(search))))
        },
        _ => return None,
    })
}

pub(crate) enum Task {
    Sort(Sort),
    Search(Search),
    /// Calls one function that `atexit` was given, and then ends the run again.
    Exit {
        handler: Option<i64>,
        ending: Ending,
    },
}

pub(crate) enum Step {
    /// The arguments are byte addresses.
    Call {
        function: i64,
        pointers: SmallVec<[i64; 2]>,
    },
    Done(Answer),
}

impl Task {
    /// `returned` is the result of the call that the previous step asked for.
    pub(crate) fn step(&mut self, returned: i64, heap: &mut Heap) -> Outcome<Step> {
        let order = (returned as i32).cmp(&0);
        match self {
            Self::Sort(sort) => sort.step(order, heap),
            Self::Search(search) => Ok(search.step(order)),
            Self::Exit { handler, ending } => match handler.take() {
                Some(function) => Ok(Step::Call { function, pointers: SmallVec::new() }),
                None => Err(Stop::Ended(ending.clone())),
            },
        }
    }
}

#[derive(Clone, Copy)]
struct Array {
    start: i64,
    /// The size of an element.
    each: usize,
}

impl Array {
    fn at(self, index: usize) -> i64 {
        self.start.wrapping_add(index.wrapping_mul(self.each) as i64)
    }
}

pub(crate) struct Search {
    key: i64,
    array: Array,
    compare: i64,
    range: Range<usize>,
    tried: Option<usize>,
}

impl Search {
    fn step(&mut self, order: Ordering) -> Step {
        match (self.tried, order) {
            (None, _) => {}
            (Some(middle), Ordering::Less) => self.range.end = middle,
            (Some(middle), Ordering::Greater) => self.range.start = middle + 1,
            (Some(middle), Ordering::Equal) => return Step::Done(Answer::Int(self.array.at(middle))),
        }
        if self.range.is_empty() {
            return Step::Done(Answer::Int(NULL));
        }
        let middle = self.range.start.midpoint(self.range.end);
        self.tried = Some(middle);
        Step::Call { function: self.compare, pointers: smallvec![self.key, self.array.at(middle)] }
    }
}

/// A stable merge sort. It orders the elements' indexes, and moves them only at the end.
pub(crate) struct Sort {
    array: Array,
    compare: i64,
    order: Vec<u32>,
    /// The next one last.
    jobs: Vec<Job>,
    /// What is left of the two halves that are being merged, and what has been taken from them.
    left: Range<usize>,
    right: Range<usize>,
    merged: Vec<u32>,
}

enum Job {
    Sort(Range<usize>),
    Merge(Range<usize>, Range<usize>),
}

impl Sort {
    fn new(array: Array, count: usize, compare: i64) -> Self {
        let (order, jobs) = ((0..count).map(|index| index as u32).collect(), vec![Job::Sort(0..count)]);
        Self { array, compare, order, jobs, left: 0..0, right: 0..0, merged: Vec::new() }
    }

    fn step(&mut self, order: Ordering, heap: &mut Heap) -> Outcome<Step> {
        let half = if order.is_le() { &mut self.left } else { &mut self.right };
        self.merged.extend(half.next().map(|index| self.order[index]));
        if self.left.is_empty() || self.right.is_empty() {
            // What is left of the right half is in its place already.
            self.merged.extend(&self.order[self.left.clone()]);
            self.order[self.right.start - self.merged.len()..self.right.start].copy_from_slice(&self.merged);
            self.merged.clear();
            let Some(halves) = self.next_merge() else { return self.finish(heap) };
            (self.left, self.right) = halves;
        }
        let pointers = [&self.left, &self.right].map(|half| self.array.at(self.order[half.start] as usize));
        Ok(Step::Call { function: self.compare, pointers: pointers.into() })
    }

    fn next_merge(&mut self) -> Option<(Range<usize>, Range<usize>)> {
        loop {
            match self.jobs.pop()? {
                Job::Merge(left, right) => return Some((left, right)),
                Job::Sort(range) if range.len() < 2 => {}
                Job::Sort(Range { start, end }) => {
                    let middle = start.midpoint(end);
                    let merge = Job::Merge(start..middle, middle..end);
                    self.jobs.extend([merge, Job::Sort(middle..end), Job::Sort(start..middle)]);
                }
            }
        }
    }

    fn finish(&self, heap: &mut Heap) -> Outcome<Step> {
        let each = self.array.each;
        let bytes = heap.writable(self.array.start, self.order.len() * each)?;
        let before = bytes.to_vec();
        for (element, &index) in bytes.chunks_exact_mut(each).zip(&self.order) {
            element.copy_from_slice(&before[index as usize * each..][..each]);
        }
        Ok(Step::Done(Answer::Nothing))
    }
}
