//! The official conformance suite.

use tokio::process::Command;

use super::*;

/// The scenarios that apply. `docs/development.md` has to name every other that does not pass.
const APPLYING: [(&str, &[&str]); 2] = [
    (
        "2025-11-25",
        &[
            "server-initialize",
            "server-session-lifecycle",
            "ping",
            "tools-list",
            "tools-call-error",
            "server-sse-multiple-streams",
            "dns-rebinding-protection",
        ],
    ),
    (
        "2026-07-28",
        &[
            "server-stateless",
            "caching",
            "http-header-validation",
            "tools-list",
            "tools-call-error",
            "server-sse-multiple-streams",
            "dns-rebinding-protection",
            "input-required-result-unsupported-methods",
        ],
    ),
];

/// Whether the docs name this scenario or check as not applying, in full or by a pattern that ends in `*`.
fn is_excused(name: &str) -> bool {
    let (_, excuses) = include_str!("../../docs/development.md").split_once("| does not apply |").unwrap();
    let mut quoted = excuses.split('`').skip(1).step_by(2);
    quoted.any(|excuse| excuse.strip_suffix('*').map_or(excuse == name, |start| name.starts_with(start)))
}

#[tokio::test]
#[ignore = "needs the conformance suite, and the Node that comes with the harnesses"]
async fn every_scenario_that_applies_passes_and_the_docs_name_the_others() {
    let shop = Shop::open().await;
    for (revision, applying) in APPLYING {
        let results = tempfile::tempdir().unwrap();
        let mut suite = Command::new(peer("harness/node/node_modules/.bin/node"));
        suite.arg(script("mcp_conformance.mjs")).arg(peer("npm/mcp")).args([&shop.agent.mcp_url, &shop.agent.token]);
        suite.args(["--suite", "all", "--spec-version", revision, "--output-dir"]).arg(results.path());
        let output = suite.kill_on_drop(true).output().await.unwrap();

        let mut passed = Vec::new();
        for folder in std::fs::read_dir(results.path()).unwrap().map(Result::unwrap) {
            // Such as `server-ping-2026-01-31T12-00-00-000Z`.
            let name = folder.file_name().into_string().unwrap();
            let scenario = name["server-".len()..].rsplitn(7, '-').last().unwrap().to_owned();
            let checks: Vec<Value> =
                serde_json::from_slice(&std::fs::read(folder.path().join("checks.json")).unwrap()).unwrap();
            let is_fault = |check: &&Value| check["status"] == "FAILURE" || check["status"] == "WARNING";
            // Within a scenario, only a check of a named proposal can be excused.
            let is_own = |check: &&Value| !(text(&check["id"]).starts_with("sep-") && is_excused(&text(&check["id"])));
            let faults: Vec<_> = checks.iter().filter(is_fault).filter(is_own).collect();
            let applies = applying.contains(&scenario.as_str());
            assert!(faults.is_empty() || (!applies && is_excused(&scenario)), "{revision} {scenario}: {faults:#?}");
            if applies && checks.iter().any(|check| check["status"] == "SUCCESS") {
                passed.push(scenario);
            }
        }
        assert_eq!(passed.len(), applying.len(), "{passed:?} {}", String::from_utf8_lossy(&output.stderr));
    }
}
