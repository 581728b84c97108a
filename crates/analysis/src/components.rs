//! Strongly connected components, by Tarjan's algorithm (1972). Linear.

/// The components of a graph whose vertices are numbered from 0.
pub struct Components {
    /// The vertices, component by component.
    members: Vec<usize>,
    ends: Vec<usize>,
    component: Vec<usize>,
}

const NONE: usize = usize::MAX;

/// A vertex on the path of the search.
struct Visit<S> {
    vertex: usize,
    number: usize,
    /// How many finished vertices were waiting for a component when it was found.
    height: usize,
    pending: S,
}

impl Components {
    pub fn of<S: Iterator<Item = usize>>(count: usize, succs: impl Fn(usize) -> S) -> Self {
        let mut found = Self { members: Vec::new(), ends: Vec::new(), component: vec![NONE; count] };
        // The least preorder number that each vertex is known to reach outside finished components.
        let mut low = vec![NONE; count];
        let (mut path, mut finished, mut discovered) = (Vec::new(), Vec::new(), 0);
        for root in 0..count {
            let mut next = Some(root).filter(|&root| low[root] == NONE);
            loop {
                if let Some(vertex) = next.take() {
                    low[vertex] = discovered;
                    let height = finished.len();
                    path.push(Visit { vertex, number: discovered, height, pending: succs(vertex) });
                    discovered += 1;
                }
                let Some(Visit { pending, .. }) = path.last_mut() else { break };
                next = pending.find(|&succ| low[succ] == NONE);
                if next.is_none()
                    && let Some(Visit { vertex, number, height, .. }) = path.pop()
                {
                    let open = succs(vertex).filter(|&succ| found.component[succ] == NONE);
                    low[vertex] = open.map(|succ| low[succ]).fold(number, usize::min);
                    finished.push(vertex);
                    if low[vertex] == number {
                        for &member in &finished[height..] {
                            found.component[member] = found.ends.len();
                        }
                        found.members.extend(finished.drain(height..));
                        found.ends.push(found.members.len());
                    }
                }
            }
        }
        found
    }

    /// Each component after those that it leads to, with its members in postorder.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[usize]> + ExactSizeIterator {
        (0..self.ends.len()).map(|index| self.members(index))
    }

    /// The index in [`iter`](Self::iter) of the vertex's component.
    pub(crate) fn index_of(&self, vertex: usize) -> usize {
        self.component[vertex]
    }

    /// Whether the vertex, whose successors are `succs`, can reach itself.
    pub fn is_on_cycle(&self, vertex: usize, mut succs: impl Iterator<Item = usize>) -> bool {
        succs.any(|succ| self.component[succ] == self.component[vertex])
    }

    fn members(&self, index: usize) -> &[usize] {
        &self.members[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}
