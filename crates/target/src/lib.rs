//! What each target can express and what that costs, and the legaliser that serves them all.

pub mod shadows;
