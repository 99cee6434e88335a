//! The Web APIs against a table of cases, which Node is held to as well.

use std::process::Command;

use super::*;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/sandbox/web-apis.mjs");

fn assert_all_pass(report: &Value) {
    assert_eq!(report["failed"], json!([]), "{:#}", report["failed"]);
    assert!(report["passed"].as_u64() > Some(80), "{report}");
}

#[tokio::test]
async fn the_web_apis_behave_as_the_standards_say() {
    let run = run_of(vec![module("index.ts", &std::fs::read_to_string(CASES).unwrap(), &[])]);
    let sandbox = sandbox();
    let vendor = Vendor::empty();
    for _cold_then_warm in 0..2 {
        assert_all_pass(&serde_json::from_str(&sandbox.run(run.clone(), &vendor).await.unwrap()).unwrap());
    }
    assert_eq!(vendor.seen(), []);
}

#[test]
#[ignore = "needs Node"]
fn node_passes_the_same_cases() {
    let script = "import(process.argv[1]).then(async (cases) => console.log(JSON.stringify(await cases.default())))";
    let output = Command::new("node").args(["-e", script, CASES]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_all_pass(&serde_json::from_slice(&output.stdout).unwrap());
}
