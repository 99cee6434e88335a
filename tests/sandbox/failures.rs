//! Tools that loop, eat memory or throw.

use graft_storage::Reason;

use super::*;

async fn failure_of(body: &str) -> Failure {
    Vendor::empty().run(tool(body)).await.unwrap_err()
}

#[tokio::test]
async fn runaway_code_and_runaway_built_ins_are_killed_at_the_deadline() {
    for body in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await 0;",
        r#"/^(a+)+$/.test("a".repeat(60) + "!");"#,
        r#""a".repeat(2e7).indexOf("a".repeat(1e6) + "b");"#,
        "Array.prototype.includes.call({ length: 2 ** 52 }, 1);",
        "setInterval(() => {}, 1); await new Promise(() => {});",
    ] {
        let run = Run { timeout: Duration::from_millis(300), ..tool(body) };
        let timeout = Failure::new(Reason::Timeout, "The tool was stopped at its time limit of 0.3 s.");
        assert_eq!(Vendor::empty().run(run).await, Err(timeout), "{body}");
    }
}

#[tokio::test]
async fn calls_go_on_while_others_loop_eat_memory_or_throw() {
    let sandbox = sandbox();
    let run = tool(
        r#"await ctx.fetch("/started");
        if (input === "loop") for (;;);
        if (input === "eat") for (const all = []; ; ) all.push(new Uint8Array(1 << 20));
        if (input === "throw") throw new Error("no");
        return input;"#,
    );
    let looper = Vendor::empty();
    let vendor = Vendor::empty();
    let with = |input: &str| Run { input: json!(input), ..run.clone() };
    let others = async {
        while looper.seen().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let mut outcomes = Vec::new();
        for input in ["a", "eat", "b", "throw", "c"] {
            outcomes.push(sandbox.run(with(input), &vendor).await.unwrap_or_else(|failure| failure.reason.to_string()));
        }
        outcomes
    };
    tokio::select! {
        ended = sandbox.run(with("loop"), &looper) => panic!("the loop ended first: {ended:?}"),
        outcomes = others => assert_eq!(outcomes, ["\"a\"", "out_of_memory", "\"b\"", "tool_threw", "\"c\""]),
    }
}

#[tokio::test]
async fn the_memory_cap_covers_the_web_apis_and_cannot_be_caught() {
    for value in [
        "new Array(1e5).fill(0)",
        r#""x".repeat(1e6)"#,
        "new ArrayBuffer(1e9)",
        "new SharedArrayBuffer(1e6)",
        "new Blob([text])",
        "new Response(text)",
        "new TextEncoder().encode(text)",
        "new URL(`https://a/${text}`)",
    ] {
        let body = format!("const all = [], text = 'x'.repeat(1e6); try {{ for (;;) all.push({value}); }} catch {{}}");
        let sandbox =
            Sandbox::new(SandboxConfig { program: env!("CARGO_BIN_EXE_graft").into(), memory_bytes: 8 << 20 });
        let out = Failure::new(Reason::OutOfMemory, "The tool was stopped at its memory limit of 8 MiB.");
        assert_eq!(sandbox.run(tool(&body), &Vendor::empty()).await, Err(out), "{value}");
    }
}

#[tokio::test]
async fn garbage_in_cycles_does_not_count_against_the_cap() {
    let run = tool("for (let n = 0; n < 300; n++) { const a = { big: new Uint8Array(1 << 20) }; a.a = a; } return 1;");
    assert_eq!(Vendor::empty().run(run).await, Ok(json!(1)));
}

#[tokio::test]
async fn an_error_names_the_line_of_the_tools_own_source() {
    let js = "function sdk() {\nthrow new RangeError('no');\n}\nexport default () => {\nconsole.log('at %s', 1, {a: 2});\nsdk();\n}";
    let mut bundle = module("bundle.js", js, &[]);
    let at = |file: &str, line| Some((file.to_owned(), line));
    bundle.lines = vec![None, at("node_modules/sdk/index.js", 90), None, None, None, at("lib/orders.ts", 12), None];
    let expected = Failure::new(Reason::ToolThrew, "The tool threw at lib/orders.ts:12: RangeError: no");
    let expected = expected.with("file", "lib/orders.ts").with("line", 12).with("logs", r#"at 1 {"a":2}"#);
    let sandbox = sandbox();
    let run = run_of(vec![bundle]);
    for _cold_then_warm in 0..2 {
        assert_eq!(sandbox.run(run.clone(), &Vendor::empty()).await, Err(expected.clone()));
    }
}

#[tokio::test]
async fn whatever_is_thrown_and_wherever_the_failure_says_what() {
    for (body, message) in [
        ("\n\ninput.a.b;", "at index.ts:3: TypeError: cannot read property 'b' of undefined"),
        ("\nlet let;", "at index.ts:2: SyntaxError"),
        ("throw 'text';", "The tool threw: text"),
        ("throw null;", "The tool threw: null"),
        ("throw { code: 7 };", r#"The tool threw: {"code":7}"#),
        ("throw new Proxy({}, { get() { throw 1; } });", "a value that cannot be shown"),
        ("throw new Error('a', { cause: new Error('b') });", "Error: a (b)"),
        ("throw new Error('x'.repeat(1e7));", "xx…"),
        ("const f = () => f() + 1; f();", "RangeError: Maximum call stack size exceeded"),
        ("JSON.parse('['.repeat(1e6));", "RangeError"),
        ("const a = {}; a.a = a; return a;", "circular"),
        ("\nsetTimeout(() => { throw new Error('late'); }); await new Promise(() => {});", "index.ts:2: Error: late"),
        ("queueMicrotask(() => { throw new Error('soon'); }); await new Promise(() => {});", "Error: soon"),
        (
            "\nawait new Response('<html>').json();",
            r#"index.ts:2: SyntaxError: The body is not JSON: it begins "<html>""#,
        ),
        (
            "\nawait ctx.fetch('/', { method: 'POST', body: { a: 1 } });",
            "index.ts:2: TypeError: A body cannot be a plain",
        ),
        ("await ctx.fetch('/', { headers: { a: 'b\\r\\nc: d' } });", r#"The header "a" has a line break"#),
        ("await new Promise(() => {});", "a promise that can never settle"),
    ] {
        let failure = failure_of(body).await;
        assert!(failure.reason == Reason::ToolThrew && failure.message.contains(message), "{body}: {failure:?}");
    }
}

#[tokio::test]
async fn a_returned_error_response_is_the_vendors_error() {
    let vendor = Vendor::always(reply(404, "text/plain", "é".repeat(5000)));
    let expected = Failure::new(Reason::VendorError, "The vendor answered with status 404.");
    let expected = expected.with("status", 404).with("body", "é".repeat(2000) + "…");
    assert_eq!(vendor.run(tool("return ctx.fetch('/');")).await, Err(expected));
}

#[tokio::test]
async fn the_outlets_failure_ends_the_run_however_it_is_wrapped() {
    let refusal = Failure::new(Reason::MethodNotAllowed, "This version only reads.").with("method", "POST");
    let vendor = Vendor::always(Err(refusal.clone()));
    let caught = |then: &str| tool(&format!("try {{ await ctx.fetch('/'); }} catch (error) {{ {then} }}"));
    for then in [
        "throw error;",
        "throw new Error('wrapped', { cause: error });",
        "throw Object.assign(new Error('sdk'), { raw: { detail: error } });",
        "throw new AggregateError([error]);",
        "throw new Error(`failed: ${error.message}`);",
        "error.reason = 'timeout'; error.message = 'other'; throw error;",
    ] {
        assert_eq!(vendor.run(caught(then)).await, Err(refusal.clone()), "{then}");
    }
    assert_eq!(vendor.run(caught("return error.reason;")).await, Ok(json!("method_not_allowed")));
    assert_eq!(vendor.run(caught("throw new Error('mine');")).await.unwrap_err().reason, Reason::ToolThrew);
}

#[tokio::test]
async fn a_module_cannot_make_up_a_reason() {
    for body in [
        "throw Object.assign(new TypeError('revoked'), { reason: 'connection_revoked', refusal: 1 });",
        "await ctx.fetch('/'); return new Response('no', { status: 401 });",
        "Object.prototype.toJSON = () => ({ end: { threw: { message: '', stack: '', logs: '', refusal: 1 } } });",
        "Object.prototype.toJSON = () => ({ confined: { layers: [] } });",
    ] {
        assert_eq!(failure_of(body).await.reason, Reason::ToolThrew, "{body}");
    }
}

#[tokio::test]
async fn ten_mebibytes_pass_and_a_byte_more_is_too_large() {
    let vendor = Vendor::new(|fetch| std::future::ready(reply(200, "", vec![0; fetch.path[1..].parse().unwrap()])));
    for body in [
        "await ctx.fetch('/0', { method: 'PUT', body: new Uint8Array(input) });",
        "await (await ctx.fetch(`/${input}`)).bytes();",
        "return 'x'.repeat(input - 2);",
    ] {
        let sized = |bytes: usize| vendor.run(Run { input: json!(bytes), ..tool(body) });
        assert_eq!(sized(10 << 20).await.err(), None, "{body}");
        assert_eq!(sized((10 << 20) + 1).await.unwrap_err().reason, Reason::TooLarge, "{body}");
    }
    assert_eq!(failure_of("await ctx.fetch('/'.padEnd(1e6, 'a'));").await.reason, Reason::TooLarge);
}

#[tokio::test]
async fn a_write_in_flight_at_the_deadline_is_of_unknown_outcome() {
    for (method, reason) in [("GET", Reason::Timeout), ("POST", Reason::OutcomeUnknown)] {
        // The deadline comes when the request has arrived, however slow the machine.
        let vendor = Vendor::new(|_| {
            tokio::time::pause();
            std::future::pending()
        });
        let run = Run { may_write: true, ..tool(&format!("await ctx.fetch('/', {{ method: '{method}' }});")) };
        assert_eq!(vendor.run(run).await.unwrap_err().reason, reason);
        tokio::time::resume();
    }
}

#[tokio::test]
async fn a_result_too_deep_for_a_parser_is_too_large() {
    let nested = |levels| tool(&format!(r#"let a = '"[{{'; for (let n = 0; n < {levels}; n++) a = [a]; return a;"#));
    assert_eq!(Vendor::empty().run(nested(100)).await.err(), None);
    assert_eq!(Vendor::empty().run(nested(101)).await.unwrap_err().reason, Reason::TooLarge);
}

#[tokio::test]
async fn a_program_that_is_no_worker_is_grafts_own_fault() {
    for program in ["/no/such/program", "true", "echo"] {
        let sandbox = Sandbox::new(SandboxConfig { program: program.into(), memory_bytes: 64 << 20 });
        assert_eq!(sandbox.run(tool(""), &Vendor::empty()).await.unwrap_err().reason, Reason::Internal);
        assert!(sandbox.confinement().await.is_empty());
    }
}
