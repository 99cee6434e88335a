//! The label against what a module really sends.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::*;

/// Ways to hand a value on. Each is an expression whose value is that of `$`.
const CARRIERS: &[&str] = &[
    "({ a: $ }).a",
    "({ ...{ a: $ }, b: 1 }).a",
    "({ get a() { return this.b; }, b: $ }).a",
    "({ [input.key]: $ })[input.key]",
    "({ __proto__: { a: $ } }).a",
    "({ a: $, b() { return this.a; } }).b()",
    "[0, $][1]",
    "[...[$]].pop()",
    "[$].map((it) => it)[0]",
    "(input.none ?? $)",
    "(input.key && $)",
    "(input.none ? null : $)",
    "(0, $)",
    "((it) => it)($)",
    "((...all) => all[1])(0, $)",
    "(({ a: [it] }) => it)({ a: [$] })",
    "((given, it = given) => it)($)",
    "(function () { return arguments[0]; })($)",
    "(function () { return this.a; }).call({ a: $ })",
    "((a, b) => b).bind(null, 0)($)",
    "((it) => { var kept = kept || it; return kept; })($)",
    "((it) => { let kept; [kept] = [it]; return kept; })($)",
    "((it) => { const box = {}; box.a ??= it; return box.a; })($)",
    "((it) => { for (const each of [it]) return each; })($)",
    "((it) => { try { throw it; } catch (thrown) { return thrown; } })($)",
    "((it) => { let kept; ({ set a(value) { kept = value; } }).a = it; return kept; })($)",
    "((it) => { function Old() {} Old.prototype.a = it; return new Old().a; })($)",
    "((it) => { function Old() {} Old.prototype = { a: it }; return new Old().a; })($)",
    "((it) => { globalThis.kept = it; return globalThis.kept; })($)",
    "(function* (it) { yield it; })($).next().value",
    "((_, it) => it)`${$}`",
    "new (class { #a; constructor(a) { this.#a = a; } get a() { return this.#a; } })($).a",
    "new (class extends (class { constructor(a) { this.a = a; } }) {})($).a",
    "new Map([[1, $]]).get(1)",
    "Object.assign({}, { a: $ }).a",
    "Object.values({ a: $ })[0]",
    "Object.create({ a: $ }).a",
    "(await Promise.resolve($))",
    "(await Promise.all([$]))[0]",
    "(await (async (it) => it)($).then((it) => it))",
    "(await ((it) => ({ it, then(resolve) { resolve(this.it); } }))($))",
];

fn carried(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (value, prop::collection::vec(select(CARRIERS), 0..3)).prop_map(|(value, carriers)| {
        let carry = |inner: String, carrier: &str| match carrier.rsplit_once('$') {
            Some((before, after)) => format!("{before}{inner}{after}"),
            None => inner,
        };
        carriers.into_iter().fold(value, carry)
    })
}

/// A module that sends one request, and that request's method.
fn modules() -> impl Strategy<Value = (String, String)> {
    select(&["GET", "head", "POST", "put", "Patch", "DELETE"][..]).prop_flat_map(|method| {
        let init = carried(carried(Just(format!("{method:?}"))).prop_map(|it| format!("({{ method: {it} }})")));
        let fetch = carried(carried(Just("ctx".to_owned())).prop_map(|ctx| format!("{ctx}.fetch")));
        // Mostly one of the two is plain, or nearly every label would be "any".
        let plain = (Just("ctx.fetch".to_owned()), Just(format!("{{ method: {method:?} }}")));
        let init = init.boxed();
        let fetch = fetch.boxed();
        prop_oneof![(plain.0, init.clone()), (fetch.clone(), plain.1), (fetch, init)].prop_map(move |(fetch, init)| {
            let call = format!("const send = {fetch}; return (await send('/a', {init})).status;");
            (format!("export default async function (input, ctx) {{ {call} }}"), method.to_uppercase())
        })
    })
}

/// Calls a tool, with a yes if it asks, and says whether it did.
async fn call_with_a_yes(server: &Server, mcp: &Mcp, tool: &str) -> (Outcome, bool) {
    let first = mcp.call(tool, json!({ "key": "a" })).await;
    if first.json["status"] != "awaiting_approval" {
        return (first, false);
    }
    server.answer(&first.awaiting().id, true).await;
    (mcp.call(tool, json!({ "key": "a" })).await, true)
}

#[tokio::test]
async fn the_requests_at_the_vendor_never_exceed_the_label() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    let mcp = agent.connect().await;
    let mut runner = TestRunner::deterministic();
    let mut reads = 0;
    for case in 0..80 {
        let (source, method) = modules().new_tree(&mut runner).unwrap().current();
        let label = server.tool(&connection, "generated", &source, &[&agent]).await["annotations"].clone();
        let before = vendor.writes().len();
        let (outcome, _) = call_with_a_yes(&server, &mcp, "acme__generated").await;

        assert_eq!(outcome.json, json!(200), "the proxy had to stop case {case}: {source}");
        assert_eq!(vendor.requests().pop().unwrap().method, method, "{source}");
        let writes = vendor.writes().len() - before;
        assert_eq!(writes, usize::from(graft_storage::is_write(&method)), "{source}");
        assert!(label["readOnlyHint"] == false || writes == 0, "{source}");
        assert!(label["destructiveHint"] == true || method != "DELETE" || is_any(&source), "{source}");
        reads += usize::from(label["readOnlyHint"] == true);
    }
    assert!(reads >= 5, "only {reads} modules were read-only");
}

fn methods_of(source: &str) -> graft_storage::Methods {
    let files = [graft_toolbox::SourceFile { path: "index.ts".into(), content: source.into() }];
    let report = graft_toolbox::check::analyse(&files, None).report;
    assert_eq!(report.refusals, [], "{source}");
    report.methods
}

fn is_any(source: &str) -> bool {
    methods_of(source).any
}

#[test]
fn the_check_never_misses_a_generated_modules_method() {
    let mut runner = TestRunner::deterministic();
    for _ in 0..1500 {
        let (source, method) = modules().new_tree(&mut runner).unwrap().current();
        let methods = methods_of(&source);
        assert!(methods.any || methods.named.contains(&method), "{method} is not in {methods:?}: {source}");
    }
}

#[tokio::test]
async fn a_module_that_fools_the_check_is_held_to_its_label() {
    let server = Server::start().await;
    let vendor = Vendor::start().await;
    let agent = server.agent("other").await;
    let connection = server.connection("acme", &vendor.url).await;
    let mcp = agent.connect().await;
    let hidden = "const init = {}; Object.getPrototypeOf({}).method = 'DELETE'; await ctx.fetch('/a', init);";
    let tricks = [
        (hidden.to_owned(), false),
        (format!("await ctx.fetch('/a', {{ method: 'POST' }}); {hidden}"), true),
        ("await (() => {}).constructor('return fetch')()(ctx.proxyBase(), { method: 'DELETE' });".to_owned(), false),
    ];
    for (trick, is_write) in tricks {
        let source = format!("export default async function (input, ctx) {{ {trick} }}");
        let label = server.tool(&connection, "trick", &source, &[&agent]).await["annotations"].clone();
        assert_eq!(label, json!({ "readOnlyHint": !is_write, "destructiveHint": false }), "{trick}");
        let (outcome, asked) = call_with_a_yes(&server, &mcp, "acme__trick").await;
        assert_eq!(asked, is_write);
        outcome.failed("method_not_allowed");
    }
    assert_eq!(vendor.writes().iter().map(|it| &*it.method).collect::<Vec<_>>(), ["POST"]);
}
