//! Saved profiles: how often each direction of each branch was taken, as JSON.

use cfgopt_ir::{BranchWeights, Pos};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct File {
    cfgopt_profile: u32,
    #[serde(default)]
    branches: Vec<Branch>,
}

#[derive(Deserialize, Serialize)]
struct Branch {
    line: u32,
    column: u32,
    taken: Vec<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a saved profile: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has format version {0}, and this cfgopt reads version {VERSION}")]
    Version(u32),
}

pub fn write(weights: &BranchWeights) -> String {
    let branches = weights
        .0
        .iter()
        .map(|(&Pos { line, column }, taken)| Branch { line, column, taken: taken.clone() })
        .collect();
    serde_json::to_string(&File { cfgopt_profile: VERSION, branches }).expect("every key is a string") + "\n"
}

pub fn read(json: &str) -> Result<BranchWeights, Error> {
    let file: File = serde_json::from_str(json)?;
    if file.cfgopt_profile != VERSION {
        return Err(Error::Version(file.cfgopt_profile));
    }
    Ok(BranchWeights(
        file.branches
            .into_iter()
            .map(|Branch { line, column, taken }| (Pos { line, column }, taken))
            .collect(),
    ))
}
