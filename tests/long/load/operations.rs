//! The time that `find_tool` takes over many API documents, and the memory of their indexes.

use super::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a long run"]
async fn fifty_thousand_operations_are_searched_in_20_ms_and_cost_no_memory_when_idle() {
    let mut bench = Bench::start().await;
    let documents = Vendor::start().await;
    documents.reply("GET", "/openapi.json", 200, document());
    for n in 0..scaled(50) {
        let fields = json!({
            "vendor": format!("vendor{n}"), "primaryHost": documents.url, "scheme": "none", "apiDocument": "/openapi.json",
        });
        let status = format!("/connections/{}/document", bench.server.connection_with(fields).await.id);
        eventually("the index", async || (bench.server.get(&status).await.ok()["operations"] == 1000).then_some(()))
            .await;
    }
    bench.server.restart().await;
    let mcp = bench.quiet.connect().await;
    let before = heap_mib(&bench.server);

    let start = Instant::now();
    mcp.call("find_tool", json!({ "query": "invoice" })).await.value();
    println!(
        "\n| measure | value |\n|---|---|\n| the first search, which loads the indexes, ms | {:.0} |",
        millis(start)
    );
    let searches = [
        ("create an invoice for a customer", "__create_customer_invoice"),
        ("list the comments of a project", "__list_project_comment"),
        ("cancel an order", "__delete_order"),
    ];
    let mut slowest = 0.0_f64;
    for (query, best) in searches {
        let times = bench.times(params("find_tool", json!({ "query": query })), best, Duration::from_secs(3)).await;
        println!("| {query:?}, p50, ms | {:.1} |", times.percentile(50));
        slowest = slowest.max(times.percentile(50));
    }
    let in_use = heap_mib(&bench.server);
    // An index is dropped after two minutes without a search.
    tokio::time::sleep(Duration::from_secs(130)).await;
    let idle = heap_mib(&bench.server);
    println!("| memory before, in use and idle, MiB | {before:.0}, {in_use:.0}, {idle:.0} |");
    // The database keeps its caches, so memory does not fall all the way.
    assert!(!is_full_size() || (slowest < 20.0 && idle - before < (in_use - before) / 2.0));
}

/// The memory that no file backs. The server's code is left out, since the searches bring more of it in.
fn heap_mib(server: &Server) -> f64 {
    status_mib(server, "RssAnon:") as f64
}

/// A thousand operations: five for each of 25 things, and for each of 7 things within those.
fn document() -> Value {
    let things = "customer project order account team user product ticket event message file folder report payment \
        device campaign contract course booking shipment store vehicle warehouse survey domain";
    let parts = ["", "invoice", "comment", "label", "member", "attachment", "webhook", "note"];
    let mut paths = json!({});
    for (thing, part) in things.split_whitespace().flat_map(|thing| parts.map(|part| (thing, part))) {
        let (list, noun) = match part {
            "" => (format!("/{thing}s"), thing.to_owned()),
            _ => (format!("/{thing}s/{{{thing}}}/{part}s"), format!("{thing} {part}")),
        };
        let one = format!("{list}/{{id}}");
        let routes = [
            ("get", "list", &list),
            ("post", "create", &list),
            ("get", "get", &one),
            ("put", "update", &one),
            ("delete", "delete", &one),
        ];
        for (method, verb, path) in routes {
            let field = |name| json!({ "name": name, "in": "query", "schema": { "type": "string" } });
            paths[path][method] = json!({
                "operationId": format!("{verb} {noun}"),
                "summary": format!("{verb} a {noun}"),
                "description": format!("Lets a user of the account {verb} a {noun}. It needs access to the project, \
                    and records an event. The reply has the name, the state and the owner of the {thing}."),
                "parameters": (["state", "since", "page", "sort", "owner"].map(field)),
            });
        }
    }
    json!({ "openapi": "3.0.3", "paths": paths })
}
