// Makes tests of the code in the manual.
#![doc = include_str!("../docs/library.md")]
