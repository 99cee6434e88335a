//! The server's state, its confinement, and its public URL.

use super::*;

#[tokio::test]
async fn without_a_server_nothing_that_needs_one_is_called_ok() {
    let mut server = Server::start().await;
    let home = Home::new();
    home.setup(&server, "codex").unwrap();
    Report::of(&home, &server, &[]).await.has_nothing_broken().has("server", "ok", &server.url);

    server.stop().await;
    let report = Report::of(&home, &server, &[]).await;
    report.has("server", "broken", "`graft serve`").has("harness Codex", "broken", "Mend the server first");
    for check in ["confinement", "adapters", "login", "public-url", "links", "telegram", "channel", "wake"] {
        report.has(check, "unchecked", "needs a server");
    }
}

#[tokio::test]
async fn another_program_at_the_address_gets_no_token() {
    let other = Vendor::start().await;
    let report = Report::of(&Home::new(), &Operator::at(&other.url).with_token("graft_op_mine"), &[]).await;
    report.has("server", "broken", "not as Graft does");
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[tokio::test]
async fn what_health_reports_is_explained() {
    let stand_in = Vendor::start().await;
    let report_of = async |change: Value| {
        let mut health = json!({
            "status": "ok", "version": "0.1.0", "database": "ok", "toolbox": "ok", "parked": [],
            "confinement": ["process", "rlimits", "landlock", "seccomp"],
        });
        health.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        stand_in.reply("GET", "/api/health", 200, health);
        Report::of(&Home::new(), &Operator::at(&stand_in.url), &[]).await
    };
    report_of(json!({})).await.has("server", "ok", "").has("confinement", "ok", "seccomp").has("adapters", "ok", "");
    report_of(json!({ "confinement": ["process", "seccomp"] })).await.has("confinement", "warning", "lack landlock,");
    report_of(json!({ "confinement": ["process"] })).await.has("confinement", "warning", "landlock and seccomp");
    report_of(json!({ "confinement": [] })).await.has("confinement", "broken", "no tool can run");
    report_of(json!({ "parked": ["adapters/telegram"] })).await.has("adapters", "broken", "telegram");
    report_of(json!({ "parked": ["agents"] })).await.has("server", "broken", "agents").has("adapters", "ok", "");
    report_of(json!({ "database": "unwritable" })).await.has("server", "broken", "free space");
    report_of(json!({ "toolbox": "missing" })).await.has("server", "broken", "GRAFT_TOOLBOX_ROOT");
}

#[tokio::test]
async fn the_public_url_has_to_lead_to_this_graft() {
    let home = Home::new();
    let mut server = Server::start().await;
    Report::of(&home, &server, &[]).await.has("public-url", "ok", "this Graft").has(
        "links",
        "warning",
        "Channels page",
    );

    let other_graft = Server::start().await;
    let other_program = Vendor::start().await;
    for (url, words) in [
        (&stopped_server().await, "does not answer"),
        (&other_program.url, "not as Graft does"),
        (&other_graft.url, "another Graft"),
    ] {
        server.set("GRAFT_PUBLIC_URL", url);
        server.restart().await;
        Report::of(&home, &server, &[]).await.has("public-url", "broken", words);
    }
    Report::of(&home, &server.with_token(""), &[]).await.has("public-url", "unchecked", "needs a sign-in");
    assert!(other_program.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[tokio::test]
async fn a_reverse_proxy_in_front_is_recognised_and_sees_no_operator_token() {
    let front = Vendor::start().await;
    let server = Server::builder().env("GRAFT_PUBLIC_URL", &front.url).start().await;
    let behind = server.url.clone();
    front.on_async("GET", "*", move |request| {
        let forwarded = http().get(format!("{behind}{}", request.path)).headers(request.headers).send();
        async {
            let reply = forwarded.await.unwrap();
            (reply.status(), reply.bytes().await.unwrap())
        }
    });
    Report::of(&Home::new(), &server, &[]).await.has("public-url", "ok", &front.url);
    let seen = format!("{:?}", front.requests());
    assert!(seen.contains("/identity/check") && !seen.contains(&server.token), "{seen}");

    let proof = text(&server.get("/identity").await.ok()["proof"]);
    server.with_token(&proof).get("/me").await.problem(401);
    server.with_token("").get("/identity/check").await.problem(401);
}
