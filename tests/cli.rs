//! The command line.

use std::os::unix::fs::PermissionsExt as _;
use std::process::{Command, Stdio};

use tokio::io::AsyncWriteExt as _;

use crate::mcp::Shop;
use crate::support::*;

struct Ran {
    succeeded: bool,
    out: String,
    err: String,
}

impl Ran {
    #[track_caller]
    fn ok(self) -> String {
        assert!(self.succeeded, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    fn fails_with(self, words: &str) {
        assert!(!self.succeeded && format!("{}{}", self.out, self.err).contains(words), "{}{}", self.out, self.err);
    }
}

async fn run(mut command: Command, arguments: &str, stdin: &str) -> Ran {
    command.args(arguments.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
    // A command that fails early does not read it.
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).await.ok();
    let output = within("the command to end", child.wait_with_output()).await.unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { succeeded: output.status.success(), out, err }
}

/// Runs a command as the admin. What it prints holds no secret.
async fn graft_with(server: &Server, arguments: &str, stdin: &str) -> Ran {
    let mut command = server.command();
    command.env("GRAFT_URL", &server.url).env("GRAFT_TOKEN", &server.token);
    let ran = run(command, arguments, stdin).await;
    server.assert_no_secret(&format!("{}{}", ran.out, ran.err));
    ran
}

async fn graft(server: &Server, arguments: &str) -> Ran {
    graft_with(server, arguments, "").await
}

fn write(server: &Server, path: &str, content: impl AsRef<[u8]>) {
    let path = server.sibling().home().join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

#[tokio::test]
async fn login_keeps_a_private_token_for_its_own_server_until_logout() {
    let server = Server::start().await;
    let other = Vendor::start().await;
    let graft = async |arguments: &str, stdin: &str| run(server.command(), arguments, stdin).await;
    graft("agent list", "").await.fails_with("graft login");
    let login = format!("login --url {}/pending --email {ADMIN_EMAIL}", server.url);
    graft(&login, "not the password\n").await.fails_with("password is wrong");
    graft(&login, &format!("\u{feff}{PASSWORD}\r\n\r\n")).await.ok();
    assert_eq!(graft("agent list --json", "").await.json(), json!([]));
    let saved = server.sibling().home().join("config/login.json");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let mut elsewhere = server.command();
    elsewhere.env("GRAFT_URL", &other.url);
    run(elsewhere, "agent list", "").await.fails_with("not signed in");
    assert!(other.requests().is_empty());

    graft("logout", "").await.ok();
    assert!(!saved.exists());
    assert_eq!(server.list("/tokens").await.len(), 1);
}

#[tokio::test]
async fn an_agents_oauth_clients_are_listed_and_revoked() {
    let server = Server::start().await;
    let agent = server.agent_with(json!({ "name": "Helper" })).await;
    let kept = OAuthClient::named(&server.url, "Kept").await.sign_in(&server, &agent).await;
    let ended = OAuthClient::named(&server.url, "Desk\u{1b}[2J").await.sign_in(&server, &agent).await;
    let listed = graft(&server, "agent clients helper").await.ok();
    assert!(listed.contains("Kept") && listed.contains(OAuthClient::REDIRECT_URI) && !listed.contains('\u{1b}'));
    let id = listed.lines().find(|line| line.contains("Desk")).unwrap().split(' ').next().unwrap();
    graft(&server, &format!("agent revoke-client helper {id}")).await.ok();
    assert_eq!((ended.status_at(&server.url).await, kept.status_at(&server.url).await), (401, 200));
    graft(&server, &format!("agent revoke-client helper {id}")).await.fails_with("grant");
    assert_eq!(graft(&server, "activity --outcome client_revoked --json").await.json().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn the_main_job_can_be_done_from_the_command_line() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    server.secret("the-key-from-stdin");
    let create = format!("connection create acme {} --scheme api_key_header --config headerName=X-Key", vendor.url);
    graft_with(&server, &create, "the-key-from-stdin\n").await.ok();
    let mut agent = server.agent("other").await;
    agent.token = text(&graft(&server, "agent create Helper --scope acme --json").await.json()["token"]);
    write(&server, "create.ts", module("POST", "/orders"));
    graft(&server, "tool publish acme__create create.ts --description Creates. --promote-for helper").await.ok();

    let mcp = agent.connect().await;
    let input = json!({ "item": "tea" });
    let ask = mcp.call("acme__create", input.clone()).await.awaiting().id;
    let listed = graft(&server, "ask list").await.ok();
    assert_eq!(
        listed.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>()[..5],
        [&ask, "Helper", "run", "acme__create", "write"]
    );
    assert!(
        graft(&server, &format!("ask show {ask}")).await.ok().contains(&format!("POST {}/orders {input}", vendor.url))
    );
    graft(&server, &format!("ask approve {ask}")).await.ok();
    graft(&server, &format!("ask decline {ask}")).await.fails_with("already approved");
    mcp.call("acme__create", input.clone()).await.value();
    assert_eq!(vendor.writes()[0].header("x-key"), Some("the-key-from-stdin"));
    assert!(graft(&server, "agent approvals helper").await.ok().ends_with("acme__create  yes\n"));
    assert_eq!(graft(&server, "activity --agent helper --kind run -n 1 --json").await.json()[0]["outcome"], "ok");

    graft(&server, "agent withdraw helper acme__create").await.ok();
    let ask = mcp.call("acme__create", input.clone()).await.awaiting().id;
    graft(&server, &format!("ask decline {ask} --note Later.")).await.ok();
    assert_eq!(mcp.call("acme__create", input).await.declined()["note"], "Later.");
}

#[tokio::test]
async fn several_calls_are_listed_together_answered_together_and_their_runs_shown() {
    let shop = Shop::open().await;
    let server = &shop.server;
    shop.vendor.reply("POST", "/orders", 201, json!({ "said": "\u{9b}2J\nState  open" }));
    let mcp = shop.agent.connect().await;
    let first = mcp.call("acme__create", json!({ "zip": "123", "n": 1 })).await.awaiting().id;
    let delete = mcp.call("acme__delete", json!({})).await.awaiting().id;
    let second = mcp.call("acme__create", json!({ "zip": "9", "n": 2 })).await.awaiting().id;
    let listed = graft(server, "ask list").await.ok();
    assert_eq!(listed.lines().skip(1).map(|line| &line[..32]).collect::<Vec<_>>(), [&first, &second, &delete]);
    assert!(listed.contains("1, with DELETE"), "{listed}");

    graft(server, &format!("ask approve {first} --once --uses 2")).await.fails_with("cannot be used with");
    graft(server, &format!("ask approve {first} --until soon")).await.fails_with("such as 90m");
    graft(server, &format!("ask decline {delete} --once")).await.ok();
    let approve = format!("ask approve {second} {first} --only zip=123 --only n=1 --until 2h --uses 3 --json");
    let answered = graft(server, &approve).await.json();
    assert_eq!([&answered[0]["state"], &answered[1]["state"]], ["approved", "approved"]);
    let yeses = graft(server, "agent yeses hermes --json").await.json();
    assert_eq!((&yeses[0]["only"], &yeses[0]["uses"]), (&json!({ "zip": "123", "n": 1 }), &json!(3)));
    mcp.call("run_tool", json!({ "pendingActionId": second })).await.value();
    assert_eq!(shop.vendor.writes().len(), 2);

    let card = graft(server, &format!("ask show {second}")).await.ok();
    assert!(card.contains("approved, done") && card.contains(r#"{"said":"<U+009B>2J\nState  open"}"#), "{card}");
    let run = text(&shop.ask(&second).await["call"]["activityId"]);
    let shown = graft(server, &format!("activity {run}")).await.ok();
    assert!(shown.contains("201: POST") && shown.matches(r#""zip":"9""#).count() == 2, "{shown}");
    let count = async |filter: &str| {
        let rows = graft(server, &format!("activity --json --outcome ok {filter}")).await.json();
        rows.as_array().unwrap().iter().filter(|row| row["dryRun"] == false).count()
    };
    assert_eq!([count("--since 1h").await, count("--until 1h").await, count("--since 2999-01-01").await], [2, 0, 0]);
    graft(server, &format!("ask cancel {first} {second}")).await.fails_with("Nothing was cancelled");
    graft(server, &format!("ask go-on {first}")).await.fails_with("No call waits");
    graft(server, "agent withdraw hermes acme__create").await.ok();
    assert!(graft(server, &format!("ask show {second}")).await.ok().contains("no longer holds"));
    mcp.call("acme__delete", json!({ "other": 1 })).await.awaiting();
}

#[tokio::test]
async fn a_call_that_a_rate_limit_holds_says_so_and_is_cancelled() {
    let shop = Shop::open().await;
    shop.vendor.on("POST", "/orders", |_| (reqwest::StatusCode::TOO_MANY_REQUESTS, [("retry-after", "600")]));
    let mcp = shop.agent.connect().await;
    let first = mcp.call("acme__create", json!({ "n": 1 })).await.awaiting().id;
    let held = mcp.call("acme__create", json!({ "n": 2 })).await.awaiting().id;
    graft(&shop.server, &format!("ask approve {first} {held} --once")).await.ok();
    eventually("the hold", async || shop.ask(&held).await["call"]["hold"].is_object().then_some(())).await;
    let card = graft(&shop.server, &format!("ask show {held}")).await.ok();
    assert!(card.contains("approved, held") && card.contains("asked for a pause until"), "{card}");
    assert_eq!(graft(&shop.server, &format!("ask cancel {held}")).await.ok(), "Cancelled 1 of 1.\n");
    assert_eq!(shop.ask(&held).await["call"]["state"], "cancelled");
}

#[tokio::test]
async fn a_narrow_yes_and_a_no_are_said_ahead_and_one_yes_is_withdrawn() {
    let shop = Shop::open().await;
    let server = &shop.server;
    let mcp = shop.agent.connect().await;
    graft(server, "agent approve hermes acme__create --only repo=app").await.ok();
    graft(server, "agent approve hermes acme__create --only n=2 --uses 5 --until 2999-12-30").await.ok();
    mcp.call("acme__create", json!({ "n": 2 })).await.value();
    let listed = graft(server, "agent yeses hermes").await.ok();
    let counted = listed.lines().find(|line| line.ends_with("only n=2, until 2999-12-31T00:00:00Z, 4 more calls"));
    graft(server, &format!("agent withdraw hermes acme__create {}", &counted.expect(&listed)[..32])).await.ok();
    mcp.call("acme__create", json!({ "repo": "app" })).await.value();
    mcp.call("acme__create", json!({ "n": 2 })).await.awaiting();

    graft(server, "agent decline hermes acme__list --until 1d --note Tomorrow.").await.ok();
    assert_eq!(mcp.call("acme__list", json!({})).await.declined()["note"], "Tomorrow.");
    let standings = graft(server, "agent approvals hermes").await.ok();
    assert!(standings.contains("no, until") && standings.contains("yes, for some inputs"), "{standings}");
}

#[tokio::test]
async fn the_listed_approvals_say_what_the_next_call_does() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let own = server.connection("acme", &vendor.url).await;
    let second = server.connection("acme", &vendor.url).await;
    server.tool(&own, "create", &module("POST", "/orders"), &[&agent]).await;
    let mcp = agent.connect().await;
    let standing_after = async |command: &str| {
        graft(&server, command).await.ok();
        let listed = graft(&server, "agent approvals other").await.ok();
        listed.split_once("acme__create").unwrap().1.trim().to_owned()
    };

    let approve_second = format!("agent approve other acme__create --connection {}", second.id);
    assert_eq!(standing_after(&approve_second).await, "asks: the yes is for another connection");
    mcp.call("acme__create", json!({})).await.awaiting();
    assert_eq!(standing_after("agent approve other acme__create").await, "yes");
    mcp.call("acme__create", json!({})).await.value();

    write(&server, "next.ts", module("PUT", "/orders"));
    assert_eq!(standing_after("tool publish acme__create next.ts").await, "asks: the yes is for another version");
    mcp.call("acme__create", json!({})).await.awaiting();
    let narrow_scope = format!("agent edit other --scope {}", second.id);
    assert_eq!(standing_after(&narrow_scope).await, "asks: the yes is for another version");
    mcp.call("acme__create", json!({})).await.awaiting();
    assert_eq!(standing_after("agent edit other --scope none").await, "refused: its connection is out of scope");
    mcp.call("acme__create", json!({})).await.failed("connection_not_in_scope");
}

#[tokio::test]
async fn agents_and_connections_are_changed_by_name_and_an_ambiguous_name_is_refused() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "create", &module("POST", "/orders"), &[]).await;
    for step in
        ["promote other acme__create", "approve other acme__create", "build other acme on", "edit other --cards all"]
    {
        graft(&server, &format!("agent {step}")).await.ok();
    }
    agent.connect().await.call("acme__create", json!({})).await.value();
    let shown = graft(&server, "agent show other --json").await.json();
    assert_eq!((&shown["cards"], &shown["buildApprovals"]), (&json!("all"), &json!([connection.id])));
    assert!(graft(&server, "agent tools other").await.ok().contains("acme__create  write"));

    assert_eq!(graft(&server, "connection edit acme --name Work --json").await.json()["displayName"], "Work");
    assert_eq!(graft(&server, "connection revoke work --json").await.json()["health"], "revoked");
    graft_with(&server, "connection rotate work", "one\ntwo\n").await.fails_with("exactly these lines on stdin: token");
    assert_eq!(graft_with(&server, "connection rotate work --json", "another-key").await.json()["health"], "not_tried");

    graft(&server, "connection test work /user").await.ok();
    assert_eq!(vendor.first_request_to("/user").header("authorization"), Some("Bearer another-key"));

    let twin = server.agent("other").await;
    graft(&server, "agent revoke other").await.fails_with(&twin.id);
    graft(&server, "agent revoke nobody").await.fails_with("graft agent list");
    graft(&server, &format!("agent revoke {}", twin.id)).await.ok();
    assert_eq!(graft(&server, "agent show other --json").await.json()["id"], agent.id);
}

#[tokio::test]
async fn a_connect_ask_shows_its_hosts_before_it_takes_the_secrets() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let mcp = server.agent("other").await.connect().await;
    let proposal = json!({ "vendor": "acme", "primaryHost": vendor.url, "scheme": "basic" });
    let ask = mcp.call("request_connection", proposal.clone()).await.awaiting().id;
    let approved = graft_with(&server, &format!("ask approve {ask}"), "user\r\na-long-password\r\n").await;
    assert!(approved.err.contains(&vendor.url), "{}", approved.err);
    approved.ok();
    assert_eq!(mcp.call("request_connection", proposal).await.value()["status"], "connected");
}

#[tokio::test]
async fn a_folder_as_editors_leave_it_is_published_and_a_refusal_points_at_its_line() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    server.connection("acme", &vendor.url).await;
    let entry =
        "import { path } from './lib/path.ts';\r\nexport default async (input, ctx) => ctx.fetch(path + input.id);\r\n";
    let schema = "\u{feff}{ \"type\": \"object\", \"properties\": { \"id\": { \"type\": \"string\" } } }\r\n";
    write(&server, "tool/index.ts", format!("\u{feff}{entry}"));
    write(&server, "tool/lib/path.ts", "export const path = '/café/';");
    write(&server, "tool/schema.json", schema.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for litter in [".DS_Store", "README.md", "index.ts~", "tsconfig.json", "node_modules/a/index.js"] {
        write(&server, &format!("tool/{litter}"), b"\xff");
    }
    graft(&server, "tool publish acme__get tool").await.fails_with("--description");
    let first = graft(&server, "tool publish acme__get tool --description Gets. --json").await.json();
    assert_eq!(
        (&first["label"], &first["inputSchema"]["properties"]["id"]["type"]),
        (&json!("read-only"), &json!("string"))
    );
    assert!(
        graft(&server, "tool source acme__get")
            .await
            .ok()
            .ends_with("==> lib/path.ts <==\nexport const path = '/café/';\n\n")
    );

    write(&server, "next.ts", "export default async (input, ctx) =>\n  fetch('/orders');");
    graft(&server, "tool check next.ts").await.fails_with("index.ts:2:3 global-fetch");
    graft(&server, "tool publish acme__get next.ts").await.fails_with("index.ts:2:3 global-fetch");
    write(&server, "next.ts", b"// caf\xe9");
    graft(&server, "tool check next.ts").await.fails_with("next.ts: this is not UTF-8");
    write(&server, "next.ts", module("DELETE", "/orders"));
    let second = graft(&server, "tool publish acme__get next.ts --json").await.json();
    assert_eq!([&second["description"], &second["inputSchema"]], [&first["description"], &first["inputSchema"]]);
    graft(&server, "tool use acme__get 1").await.ok();
    assert!(graft(&server, "tool versions acme__get").await.ok().contains("1 (current)  read-only"));
}

#[tokio::test]
async fn an_agents_text_cannot_steer_the_terminal_or_add_a_line() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    server.tool(&connection, "create", &module("POST", "/orders"), &[&agent]).await;
    let input = json!({ "item": "\u{1b}[2J\u{9b}2J\u{202e}\r\nState  approved" });
    let ask = agent.connect().await.call("acme__create", input).await.awaiting().id;
    let card = graft(&server, &format!("ask show {ask}")).await.ok();
    assert!(!card.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && card.contains("<U+202E>"), "{card}");
    assert_eq!(card.lines().filter(|line| line.trim_start().starts_with("State")).count(), 1);
}

#[tokio::test]
async fn a_card_shows_each_body_as_it_is_and_what_the_answer_did() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    let source = r"export default async function (input: Input, ctx: Context) {
        await ctx.fetch('/file', { method: 'POST', body: new Uint8Array([255, 254, 0]) });
        await ctx.fetch('/note', { method: 'POST', body: 'a  b\nc' });
        for (let n = 0; n < 22; n++) await ctx.fetch('/more', { method: 'POST' });
        return ctx.fetch('/last', { method: 'DELETE' });
    }";
    server.tool(&connection, "create", source, &[&agent]).await;
    let ask = agent.connect().await.call("acme__create", json!({})).await.awaiting().id;
    let approved = graft(&server, &format!("ask approve {ask} --ask-every-time")).await;
    assert!(approved.err.contains("Graft sends each approved call"), "{}", approved.err);
    let card = approved.ok();
    assert!(card.lines().find(|line| line.starts_with("It would send")).unwrap().contains("DELETE"), "{card}");
    for end in [
        "25, of which 20 are shown",
        "/file (a body of 3 bytes that is not text)",
        "/note a  b<U+000A>c",
        "  this call",
    ] {
        assert!(card.lines().any(|line| line.ends_with(end)), "{end} is missing from {card}");
    }
}

#[tokio::test]
async fn long_work_reports_progress_and_a_wrong_address_is_named() {
    let server = Server::start().await;
    let slow = Vendor::start().await;
    slow.on_async("GET", "*", async |_| {
        tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        "<html>"
    });
    let mut command = server.command();
    command.env("GRAFT_URL", &slow.url).env("GRAFT_TOKEN", "any");
    let ran = run(command, "tool list", "").await;
    assert!(ran.err.starts_with("Waiting for Graft…"), "{}", ran.err);
    ran.fails_with("not as Graft does");
}

#[tokio::test]
async fn reset_password_works_beside_a_running_server_and_ends_the_tokens() {
    let server = Server::start().await;
    let reset = async |arguments: &str| {
        run(server.command(), &format!("reset-password {arguments}"), "the next password\n").await
    };
    reset("who@example.com").await.fails_with("no such account");
    reset(&format!("{ADMIN_EMAIL} --data-dir elsewhere")).await.fails_with("no store at elsewhere");
    reset(ADMIN_EMAIL).await.ok();
    server.get("/me").await.problem(401);
    server.sign_in(ADMIN_EMAIL, "the next password").await;
}

#[tokio::test]
async fn completions_know_the_commands_and_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(Server::builder().command(), &format!("completions {shell}"), "").await.ok();
        assert!(["reset-password", "public-url", "promote-for"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[tokio::test]
async fn the_demo_raises_real_asks_and_leaves_nothing_behind() {
    let real = Server::builder();
    let scratch = real.home().join("tmp");
    std::fs::create_dir(&scratch).unwrap();
    let mut demo = Process::spawn(real.command().arg("demo").env("TMPDIR", &scratch));
    let mut shown = async |marker: &str| demo.line_after(marker).await.unwrap().trim().to_owned();
    let url = shown("Open ").await;
    let email = shown("Email ").await;
    let password = shown("Password ").await;
    let owner = Operator::at(url.trim_end_matches("/pending")).sign_in(&email, &password).await;

    assert_eq!(owner.answer(&owner.next_ask().await, true).await["tool"], "shop__create-order");
    assert_eq!(owner.answer(&owner.next_ask().await, false).await["label"], "destructive");
    let secrets = json!({ "token": shown("the token, which is").await });
    owner.answer_with(&owner.next_ask().await, json!({ "allow": true, "secrets": secrets })).await.ok();
    shown("That is all").await;
    let log = demo.log();
    assert!(log.contains(r#"{"id":3,"item":"Oat biscuits""#) && !log.contains("cancelled"), "{log}");

    demo.terminate();
    assert!(demo.ended().await.success());
    assert_eq!(scratch.read_dir().unwrap().count(), 0);
    assert!(!real.home().join("data").exists());
}

#[tokio::test]
async fn the_demo_leaves_nothing_behind_when_its_terminal_closes() {
    let scratch = tempfile::tempdir().unwrap();
    let mut demo = Process::spawn(Server::builder().command().arg("demo").env("TMPDIR", scratch.path()));
    demo.line_after("Password ").await.unwrap();
    demo.signal(rustix::process::Signal::HUP);
    demo.ended().await;
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_webhook_and_a_wake_are_set_changed_tested_and_removed() {
    let server = Server::start().await;
    let receiver = Vendor::start().await;
    let agent = server.agent("openclaw").await;
    server.secret("a-secret-bearer");
    graft_with(&server, "webhook add --name desk", &format!("{}/old\r\n", receiver.url)).await.ok();
    let typed = format!("{}/new\na-secret-bearer\n", receiver.url);
    graft_with(&server, "webhook edit desk --url --token --agents openclaw", &typed).await.ok();
    graft(&server, "webhook test desk").await.ok();
    assert_eq!(receiver.first_request_to("/new").header("authorization"), Some("Bearer a-secret-bearer"));
    assert_eq!(graft(&server, "webhook list --json").await.json()[0]["agents"], json!([agent.id]));
    graft(&server, "webhook remove desk").await.ok();
    graft(&server, "webhook test desk").await.fails_with("there is no webhook");

    graft_with(&server, &format!("agent wake openclaw --url {}/wake", receiver.url), "a-secret-bearer\n").await.ok();
    graft(&server, "agent wake openclaw --test").await.ok();
    receiver.reply("POST", "/wake", 401, json!({}));
    graft(&server, "agent wake openclaw --test").await.fails_with("answered 401");
    graft(&server, "agent wake openclaw --off").await.ok();
    graft(&server, "agent wake openclaw --test").await.fails_with("not set up");
}
