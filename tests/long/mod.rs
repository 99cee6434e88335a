//! Long runs and benchmarks, which CI leaves out.

mod copies;
mod corpus;
mod effects;
mod evaluation;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod files;
mod gitea_operations;
mod install;
mod load;
mod openapi;
mod pages;
mod prism;
mod search;
mod speed;
