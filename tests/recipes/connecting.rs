//! From a vendor's name to the first result.

use super::*;

#[tokio::test]
async fn a_search_names_the_recipe_until_the_vendor_is_connected() {
    let bench = Bench::open().await;
    let note =
        async || bench.mcp.call("find_tool", json!({ "query": "my GitHub issues" })).await.note.unwrap_or_default();
    assert!(note().await.contains(r#"request_connection with {"vendor":"github"}"#));
    bench.connect("github").await;
    assert!(!note().await.contains("recipe"));
}

#[tokio::test]
async fn a_copy_of_github_elsewhere_is_given_no_document_and_its_ready_tools_are_the_recipes() {
    let bench = Bench::open().await;
    bench.connect("github").await;
    let request = json!({ "vendor": "github", "primaryHost": bench.vendor.url, "scheme": "bearer" });
    let connected = bench.mcp.call("request_connection", request).await.value();
    assert!(connected["docsUrl"].is_string() && connected.get("apiDocument").is_none(), "{connected}");

    bench.connect("gmail").await;
    let mail = json!({ "to": ["ada@example.com"], "subject": "Hi", "text": "Hi" });
    let ask = bench.run("gmail__send_message", mail).await.awaiting();
    let owner = Session::of(&bench.server).await;
    let tool = bench.server.get("/tools/gmail__send_message").await.ok();
    for path in [format!("/pending/{}", ask.id), format!("/tools/{}", text(&tool["id"]))] {
        let words = owner.get(&path).await.words();
        assert!(words.contains("from Graft's recipe") && !words.contains("written by you"), "{words}");
    }
}

#[tokio::test]
async fn a_request_that_a_recipe_cannot_fill_says_what_is_missing() {
    let bench = Bench::open().await;
    for (arguments, words) in [
        (json!({ "vendor": "gitea" }), "`primaryHost` is needed"),
        (json!({ "vendor": "unheard-of" }), "no recipe for that vendor"),
        (
            json!({ "vendor": "notes", "recipe": "meilisearch", "primaryHost": "api.stripe.com" }),
            "That host is Stripe's",
        ),
    ] {
        let failure = bench.mcp.call("request_connection", arguments).await.failed("input_invalid");
        assert!(text(&failure["message"]).contains(words), "{failure}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn one_ask_and_one_typed_secret_lead_to_the_first_result() {
    let bench = Bench::open().await;
    bench.vendor.reply("GET", "/issues", 200, json!([{ "number": 7, "title": "A leak", "state": "open" }]));
    let request = json!({ "vendor": "github", "primaryHost": bench.vendor.url });
    let ask = bench.mcp.call("request_connection", request.clone()).await.awaiting();

    let browser = Browser::start().await;
    browser.sign_in(&bench.server).await;
    browser.goto(&ask.url).await;
    browser.see("generate a fine-grained token").await;
    browser.see("which the GitHub recipe does not name").await;
    browser.look("card-recipe").await;
    browser.fill("[name='secrets.token']", "github_pat_0001").await;
    browser.press("Connect").await;
    browser.see("Working").await;
    // The live card can settle before the form's own answer loads the page again.
    browser.run("await page.waitForLoadState('networkidle'); await page.waitForTimeout(1500)").await;
    browser.look("card-recipe-settled").await;

    let connected = bench.mcp.call("request_connection", request).await.value();
    assert_eq!(connected["tools"][0]["tool"], "github__list_issues");
    assert_eq!(bench.mcp.call("github__list_issues", json!({})).await.value()["issues"][0]["title"], "A leak");
    assert_eq!(bench.server.list("/asks").await.len(), 1);
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_gallery_is_searched_and_leads_to_a_form_with_an_input_for_each_key() {
    let bench = Bench::open().await;
    let browser = Browser::start().await;
    browser.sign_in(&bench.server).await;
    browser.goto(&format!("{}/connections/new", bench.server.url)).await;
    browser.look("gallery").await;
    browser.fill("#q", "datadog").await;
    browser.press("Search").await;
    browser.run("await page.waitForURL(/q=datadog/)").await;
    assert_eq!(browser.run("return page.locator('.gallery li').count()").await, 1);
    browser.click("text=Datadog").await;
    browser.fill("[name=primaryHost]", &bench.vendor.url).await;
    browser.fill("[name='secrets.key.DD-API-KEY']", "first-key-0001").await;
    browser.press("Connect").await;
    browser.see("is required").await;
    browser.look("connection-recipe").await;
    browser.fill("[name='secrets.key.DD-APPLICATION-KEY']", "second-key-0001").await;
    browser.press("Connect").await;
    browser.see("Working").await;
    browser.click("text=from the vendor’s recipe").await;
    browser.look("connection-with-rules").await;
    let sent = bench.vendor.requests().pop().unwrap();
    assert_eq!(
        [sent.header("dd-api-key"), sent.header("dd-application-key")],
        [Some("first-key-0001"), Some("second-key-0001")]
    );
    assert_eq!(browser.errors().await, [""; 0]);
}

#[tokio::test]
async fn a_second_account_gets_its_own_card_and_name_and_is_told_how_to_use_the_tools() {
    let bench = Bench::open().await;
    let at = |path: &str| format!("{}{path}", bench.vendor.url);
    let request = async |arguments: &Value| bench.mcp.call("request_connection", arguments.clone()).await;
    let connect = async |arguments: Value| {
        let ask = request(&arguments).await.awaiting();
        let answer = json!({ "allow": true, "secrets": { "username": "ada", "password": "a-long-password" } });
        bench.server.answer_with(&ask.id, answer).await.ok();
        request(&arguments).await
    };
    connect(json!({ "vendor": "caldav", "primaryHost": at("/users/ada") })).await.value();
    request(&json!({ "vendor": "caldav", "primaryHost": at("/users/ada"), "newAccount": true }))
        .await
        .failed("input_invalid");

    let second = connect(json!({ "vendor": "caldav", "primaryHost": at("/users/work") })).await;
    assert_eq!(second.json["displayName"], "CalDAV 2");
    assert!(second.note.unwrap().contains("this connectionId"));
}
