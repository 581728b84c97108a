//! Times analyses and passes, ours or yours. `docs/benchmarking.md` is the reference.
//!
//! ```
//! use cfgopt_bench::{Input, Report, Settings, Shape, Task};
//!
//! let count_edges = Task::on_functions("edges", |func| func.edges().count());
//! let mut report = Report::default();
//! for blocks in [100, 1000] {
//!     let input = Input::generated(Shape::named("ladder").unwrap(), blocks);
//!     report.add(count_edges.measure(&input, Settings { runs: 3.try_into().ok(), warm_up: 1 }));
//! }
//! assert!(report.measurements()[1].growth.is_some());
//! report.write_table(&mut std::io::stdout())?;
//! # Ok::<(), std::io::Error>(())
//! ```

mod baseline;
mod built_in;
mod chart;
mod measure;
mod memory;
mod report;
mod rivals;
mod shapes;
mod task;

pub use baseline::Verdict;
pub use built_in::{UnknownTask, tasks};
pub use measure::{Disagreement, Input, Measurement, Plan, Settings};
pub use report::{ReadError, Report};
pub use shapes::Shape;
pub use task::Task;
