//! Places the nodes of a graph in layers, and routes its edges.
//!
//! `dugong` makes the layers and orders them. Edges then leave and enter nodes at ports of their own,
//! run straight through a layer and bend only between two, so none crosses a node.

use cfgopt_analysis::Components;
use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, LayoutError, NodeLabel};
use rustc_hash::FxHashMap;

use super::squeeze::Squeeze;

const NODE_GAP: f64 = 26.0;
const EDGE_GAP: f64 = 14.0;
const MARGIN: f64 = 12.0;
const PORT_SPACING: f64 = 18.0;
/// How far an edge from a node to itself swings out.
pub(super) const SELF_LOOP_REACH: f64 = 30.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Size {
    pub(super) width: f64,
    pub(super) height: f64,
}

/// What the layout needs to know of a [`Link`](super::Link).
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tie {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) is_back: bool,
    pub(super) is_main: bool,
    pub(super) has_head: bool,
}

#[derive(Default)]
pub(super) struct Route {
    /// From the source to the target. The edge is vertical at each, unless it is a self-loop,
    /// which has only its two ends, on the node's right side.
    pub(super) points: Vec<Point>,
    pub(super) label: Point,
}

pub(super) struct Layout {
    pub(super) size: Size,
    /// The top left corner of each node.
    pub(super) corners: Vec<Point>,
    pub(super) routes: Vec<Route>,
}

type Layered = Graph<NodeLabel, EdgeLabel, GraphLabel>;

/// About how many layers the links cross in all, which decides the time and memory of a layout.
pub(super) fn total_span(nodes: usize, links: &[Tie]) -> usize {
    let mut above = vec![Vec::new(); nodes];
    for (upper, lower) in links.iter().map(downward) {
        above[lower].push(upper);
    }
    let mut layer = vec![0_usize; nodes];
    for &node in Components::of(nodes, |node| above[node].iter().copied()).iter().flatten() {
        layer[node] = above[node].iter().map(|&upper| layer[upper] + 1).max().unwrap_or(0);
    }
    links.iter().map(|link| layer[link.from].abs_diff(layer[link.to])).sum()
}

/// `labels` has the size of each link's label.
pub(super) fn lay_out(nodes: &[Size], links: &[Tie], labels: &[Size]) -> Result<Layout, LayoutError> {
    // Self-loops get room on both sides, which keeps the node centred over its neighbours.
    let (mut outer, mut offsets) = (nodes.to_vec(), vec![0.0; links.len()]);
    for (index, link) in links.iter().enumerate().filter(|(_, link)| link.from == link.to) {
        let size = &mut outer[link.from];
        offsets[index] = (size.width - nodes[link.from].width) / 2.0;
        size.width += 2.0 * (SELF_LOOP_REACH + labels[index].width);
        size.height = size.height.max(labels[index].height);
    }
    let graph = layered(&outer, links, labels)?;
    let (mut layers, mut squeeze, mut centres) = (Layers::default(), Squeeze::default(), Vec::new());
    for (index, size) in outer.iter().enumerate() {
        let node = graph.node(&id(index)).expect("every node was added");
        let (x, y) = (node.x.unwrap_or_default(), node.y.unwrap_or_default());
        layers.add(y, size.height);
        let item = squeeze.add(x);
        squeeze.occupy(item, y, (size.width + NODE_GAP) / 2.0);
        centres.push(y);
    }
    let course = |(index, link): (usize, &Tie)| {
        let (upper, lower) = downward(link);
        let edge = graph.edge(&id(upper), &id(lower), Some(&id(index)))?;
        Some(Course::new(link, edge, &centres, &layers, &mut squeeze))
    };
    let courses: Vec<Option<Course>> = links.iter().enumerate().map(course).collect();
    let width = squeeze.run() + 2.0 * MARGIN;
    let at = |(item, y): (usize, f64)| Point { x: squeeze.xs[item] + MARGIN, y };
    let corner = |(index, size): (usize, &Size)| Point {
        x: at((index, 0.0)).x - size.width / 2.0,
        y: layers.span(centres[index]).0,
    };
    let corners: Vec<Point> = nodes.iter().enumerate().map(corner).collect();

    let route = |(index, course): (usize, Option<Course>)| match course {
        Some(Course { stops, label }) => {
            Route { points: stops.into_iter().map(at).collect(), label: label.map(at).unwrap_or_default() }
        }
        None => {
            self_loop(corners[links[index].from], nodes[links[index].from], labels[index], offsets[index])
        }
    };
    let mut routes: Vec<Route> = courses.into_iter().enumerate().map(route).collect();
    assign_ports(nodes, links, &mut routes);
    for (link, route) in links.iter().zip(&mut routes).filter(|(link, _)| link.from != link.to) {
        let body = |node: usize| (corners[node].y, corners[node].y + nodes[node].height);
        route.points = layers.thread(&route.points, [body(link.from), body(link.to)]);
    }
    Ok(Layout { size: Size { width, height: graph.graph().height }, corners, routes })
}

fn layered(nodes: &[Size], links: &[Tie], labels: &[Size]) -> Result<Layered, LayoutError> {
    let mut graph = Layered::new(GraphOptions { multigraph: true, ..GraphOptions::default() });
    graph.set_graph(GraphLabel {
        nodesep: NODE_GAP,
        edgesep: EDGE_GAP,
        ranksep: 38.0,
        marginy: MARGIN,
        ..GraphLabel::default()
    });
    for (index, &Size { width, height }) in nodes.iter().enumerate() {
        graph.set_node(id(index), NodeLabel { width, height, ..NodeLabel::default() });
    }
    let mut arrivals = vec![0; nodes.len()];
    for link in links {
        arrivals[link.to] += 1;
    }
    for (index, link) in links.iter().enumerate().filter(|(_, link)| link.from != link.to) {
        let ((upper, lower), Size { width, height }) = (downward(link), labels[index]);
        // A node with one way in stays just below it, and does not sink toward a far successor.
        let weight = if arrivals[link.to] == 1 { 8.0 } else { 1.0 } + if link.is_main { 1.0 } else { 0.0 };
        let label = EdgeLabel { width, height, weight, ..EdgeLabel::default() };
        graph.set_edge_named(id(upper), id(lower), Some(id(index)), Some(label));
    }
    dugong::layout(&mut graph)?;
    Ok(graph)
}

/// Where an edge passes, as items of the [`Squeeze`] and heights.
struct Course {
    stops: Vec<(usize, f64)>,
    label: Option<(usize, f64)>,
}

impl Course {
    fn new(link: &Tie, edge: &EdgeLabel, centres: &[f64], layers: &Layers, squeeze: &mut Squeeze) -> Self {
        let mut inner = edge.points[1..edge.points.len() - 1].to_vec();
        if link.is_back {
            inner.reverse();
        }
        let (mut stops, mut label) = (vec![(link.from, centres[link.from])], None);
        let is_short = inner.len() == 1;
        for dugong::Point { x, y } in inner {
            let has_label = edge.height > 0.0 && edge.y.is_some_and(|own| (own - y).abs() < 0.5);
            if !has_label && !is_short && layers.span(y) == (y, y) {
                continue;
            }
            let straight_on =
                stops[1..].last().map(|&(item, _)| item).filter(|&item| (squeeze.xs[item] - x).abs() < 0.01);
            let item = straight_on.unwrap_or_else(|| squeeze.add(x));
            squeeze.occupy(item, y, (EDGE_GAP + if has_label { edge.width } else { 0.0 }) / 2.0);
            label = label.or(has_label.then_some((item, y)));
            stops.push((item, y));
        }
        stops.push((link.to, centres[link.to]));
        for pair in stops.windows(2).filter(|pair| pair[0].0 != pair[1].0) {
            squeeze.tie(pair[0].0, pair[1].0, if link.is_main { 2.0 } else { 1.0 });
        }
        Self { stops, label }
    }
}

/// `offset` is the room that earlier self-loops of the node have taken.
fn self_loop(corner: Point, node: Size, label: Size, offset: f64) -> Route {
    let (x, middle) = (corner.x + node.width, corner.y + node.height / 2.0);
    let label = Point {
        x: x + offset + SELF_LOOP_REACH + label.width / 2.0,
        y: middle.max(corner.y + label.height / 2.0),
    };
    let spread = (node.height / 2.0 - 4.0).min(12.0);
    Route { points: vec![Point { x, y: middle + spread }, Point { x, y: middle - spread }], label }
}

/// The layout orders names that look like array indices specially.
fn id(index: usize) -> String {
    format!("n{index}")
}

fn downward(link: &Tie) -> (usize, usize) {
    if link.is_back { (link.to, link.from) } else { (link.from, link.to) }
}

/// One end of a route.
struct End {
    node: usize,
    is_below: bool,
    /// The `x` of the next point along the route.
    toward: f64,
    route: usize,
    point: usize,
}

/// Spreads the ends of the routes along the top and bottom of their nodes, in the order of where
/// they lead.
fn assign_ports(nodes: &[Size], links: &[Tie], routes: &mut [Route]) {
    let mut ends = Vec::new();
    for (route, link) in links.iter().enumerate().filter(|(_, link)| link.from != link.to) {
        let points = &routes[route].points;
        let last = points.len() - 1;
        for (node, point, next) in [(link.from, 0, points[1]), (link.to, last, points[last - 1])] {
            ends.push(End { node, is_below: next.y > points[point].y, toward: next.x, route, point });
        }
    }
    let side_of = |end: &End| (end.node, end.is_below);
    ends.sort_by(|a, b| side_of(a).cmp(&side_of(b)).then(a.toward.total_cmp(&b.toward)));
    for side in ends.chunk_by(|a, b| side_of(a) == side_of(b)) {
        let reach = (nodes[side[0].node].width / 2.0 - 14.0).max(2.0);
        let spacing = PORT_SPACING.min(2.0 * reach / side.len() as f64);
        let mut leftmost = -reach;
        for (nth, end) in side.iter().enumerate() {
            let port = &mut routes[end.route].points[end.point];
            let rightmost = reach - spacing * (side.len() - 1 - nth) as f64;
            let offset = (end.toward - port.x).min(rightmost).max(leftmost);
            port.x += offset;
            leftmost = offset + spacing;
        }
    }
}

/// The height of each layer of nodes, by the `y` of its centre.
#[derive(Default)]
struct Layers(FxHashMap<i64, f64>);

impl Layers {
    fn add(&mut self, y: f64, height: f64) {
        let tallest = self.0.entry(y.round() as i64).or_default();
        *tallest = tallest.max(height);
    }

    /// The top and bottom of the layer at `y`, which are `y` itself between layers.
    fn span(&self, y: f64) -> (f64, f64) {
        let half = self.0.get(&(y.round() as i64)).map_or(0.0, |height| height / 2.0);
        (y - half, y + half)
    }

    /// A route's waypoints, with each that lies in a layer stretched across it. `bodies` are the
    /// top and bottom of its two nodes.
    fn thread(&self, stops: &[Point], bodies: [(f64, f64); 2]) -> Vec<Point> {
        let last = stops.len() - 1;
        let descends = stops[last].y > stops[0].y;
        let in_order = |(top, bottom)| if descends { [top, bottom] } else { [bottom, top] };
        let mut points = Vec::new();
        for (index, &Point { x, y }) in stops.iter().enumerate() {
            let [entry, exit] = in_order(self.span(y));
            let ys = match index {
                0 => [in_order(bodies[0])[1], exit],
                _ if index == last => [entry, in_order(bodies[1])[0]],
                _ => [entry, exit],
            };
            points.extend(ys.map(|y| Point { x, y }));
        }
        points.dedup_by(|a, b| (a.x, a.y) == (b.x, b.y));
        let is_bend = |at: usize| {
            at == 0
                || points.get(at + 1).is_none_or(|next| next.x != points[at].x || points[at - 1].x != next.x)
        };
        (0..points.len()).filter(|&at| is_bend(at)).map(|at| points[at]).collect()
    }
}
