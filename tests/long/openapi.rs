//! Whole real documents: every operation through the check, and the cost of a search.

use std::time::{Duration, Instant};

use graft_storage::{Methods, Scheme, Setup};
use graft_toolbox::check::analyse;
use graft_toolbox::openapi::Document;

use crate::support::*;

pub(super) fn github_document() -> Vec<u8> {
    std::fs::read(peer("npm/openapi/node_modules/@octokit/openapi/generated/api.github.com.json")).unwrap()
}

/// Nothing is sent to the hosts: they only say how paths are written.
fn assert_nearly_all_pass(vendor: &str, bytes: &[u8], primary_host: &str, hosts: &[&str]) {
    let setup = Setup {
        vendor: vendor.into(),
        display_name: vendor.into(),
        primary_host: primary_host.into(),
        hosts: hosts.iter().map(ToString::to_string).collect(),
        scheme: Scheme::Bearer,
        ..Setup::default()
    };
    let document = Document::parse(bytes).unwrap();
    let mut names = std::collections::BTreeSet::new();
    let mut lines = Vec::new();
    for operation in document.operations() {
        let outcome = document.draft(operation, &setup).map_err(|reason| reason.to_string()).and_then(|draft| {
            let report = analyse(&draft.files, Some(&draft.input_schema)).report;
            let fits = vendor.len() + 2 + draft.name.len() <= 52 && names.insert(draft.name.clone());
            let passes = report.refusals.is_empty() && report.methods == Methods::of([operation.listing().method]);
            (fits && passes)
                .then(|| draft.files[0].content.lines().count())
                .ok_or(format!("{}: {report:?}", draft.name))
        });
        match outcome {
            Ok(count) => lines.push(count),
            Err(reason) => println!("{}: {reason}", operation.key()),
        }
    }
    lines.sort_unstable();
    let passed = lines.len();
    let all = document.operations().len();
    println!("{vendor}: {passed} of {all} pass; median {} lines, longest {}", lines[passed / 2], lines[passed - 1]);
    assert!(all > 400 && passed * 100 >= all * 99);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn giteas_operations_pass_the_check_with_the_right_label() {
    let gitea = Gitea::start().await;
    let bytes = http().get(format!("{}/swagger.v1.json", gitea.url)).send().await.unwrap().bytes().await.unwrap();
    assert_nearly_all_pass("gitea", &bytes, &gitea.api_url(), &[]);
}

#[test]
#[ignore = "needs @octokit/openapi"]
fn githubs_operations_pass_the_check_with_the_right_label() {
    assert_nearly_all_pass("github", &github_document(), "https://api.github.com", &["https://uploads.github.com"]);
}

#[tokio::test]
#[ignore = "a benchmark; needs @octokit/openapi and Linux"]
async fn searching_githubs_document_is_quick_and_small() {
    let server = Server::builder().release().start().await;
    let vendor = Vendor::start().await;
    let document = axum::body::Bytes::from(github_document());
    println!("the document has {} bytes", document.len());
    vendor.on("GET", "/openapi.json", move |_| document.clone());
    let agent = server.agent("other").await;
    let connection = server.connection("github", &vendor.url).await;
    server.approve_build(&agent, &connection).await;
    let mcp = agent.connect().await;

    let mut times = Vec::new();
    for (query, best) in [
        ("create an issue", "issues/create"),
        ("list the issues of a repository", "issues/list-for-repo"),
        ("add a comment to an issue", "issues/create-comment"),
        ("merge pull request", "pulls/merge"),
        ("upload release asset", "repos/upload-release-asset"),
    ] {
        let arguments = json!({ "connectionId": connection.id, "url": "/openapi.json", "query": query });
        let started = Instant::now();
        let found = mcp.call("import_openapi", arguments).await.value();
        times.push(started.elapsed());
        assert_eq!(found["operations"][0]["operation"], best);
    }
    times.sort();
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let peak_kib: u64 = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    println!(
        "fetch, parse and search: median {:?}, slowest {:?}; server's peak {} MiB",
        times[2],
        times[4],
        peak_kib >> 10
    );
    assert!(peak_kib >> 10 < 400);
    assert!(cfg!(debug_assertions) || times[4] < Duration::from_secs(2));
}
