//! How often a search puts the right operation of a real document first.
//!
//! The goals are in `tests/fixtures/search-goals`, and their answers are model-labelled. Tune only on `fitted.json`,
//! whose misses `GRAFT_TEST_MISSES` prints.

use std::collections::BTreeMap;
use std::io::Read as _;
use std::path::Path;

use flate2::read::GzDecoder;
use graft_toolbox::openapi::Document;
use graft_toolbox::search::search;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Goal {
    /// A file of `GRAFT_TEST_DOCUMENTS` without its `.gz`, or `gitea.json` for the one that Gitea serves.
    document: String,
    query: String,
    /// Each operation that would serve, as `METHOD /path`.
    right: Vec<String>,
}

#[tokio::test]
#[ignore = "needs Gitea and GRAFT_TEST_DOCUMENTS, a folder of gzipped OpenAPI documents"]
async fn the_right_operation_is_first_for_most_goals() {
    let [_, (first, among_five), _] = [score("fitted").await, score("held-out").await, score("everyday-words").await];
    assert!(first >= 75.0 && among_five >= 92.0);
}

/// Gives the percentages of a set's goals whose right operation is first, and among the first five.
async fn score(set: &str) -> (f64, f64) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/search-goals/{set}.json"));
    let mut by_document: BTreeMap<String, Vec<Goal>> = BTreeMap::new();
    for goal in serde_json::from_slice::<Vec<Goal>>(&std::fs::read(path).unwrap()).unwrap() {
        by_document.entry(goal.document.clone()).or_default().push(goal);
    }
    let mut ranks = Vec::new();
    for (name, goals) in by_document {
        let document = Document::parse(&bytes_of(&name).await).unwrap();
        let index = document.index();
        for Goal { query, right, .. } in goals {
            let hits = search(&[&index], &query, |_| true, 5).hits;
            let listings = hits.iter().map(|hit| document.operations()[hit.position].listing());
            let routes: Vec<_> = listings.map(|it| format!("{} {}", it.method, it.path)).collect();
            let rank = routes.iter().position(|route| right.contains(route));
            if rank != Some(0) && set == "fitted" && std::env::var_os("GRAFT_TEST_MISSES").is_some() {
                println!("{name}: {query:?} wants {right:?} and found {routes:?}");
            }
            ranks.push(rank);
        }
    }
    let percent = |within: usize| {
        100.0 * ranks.iter().flatten().filter(|rank| **rank < within).count() as f64 / ranks.len() as f64
    };
    println!("{set}: of {} goals, first: {:.1}%, among the first five: {:.1}%", ranks.len(), percent(1), percent(5));
    (percent(1), percent(5))
}

async fn bytes_of(name: &str) -> Vec<u8> {
    if name.starts_with("gitea") {
        let gitea = Gitea::start().await;
        let reply = http().get(format!("{}/swagger.v1.json", gitea.url)).send().await.unwrap();
        return reply.bytes().await.unwrap().into();
    }
    let folder = std::env::var_os("GRAFT_TEST_DOCUMENTS").expect("set GRAFT_TEST_DOCUMENTS");
    let file = std::fs::File::open(Path::new(&folder).join(format!("{name}.gz"))).unwrap();
    let mut bytes = Vec::new();
    GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}
