use serde_json::json;

use super::*;
use crate::source::ENTRY;

fn file(path: &str, content: &str) -> SourceFile {
    SourceFile { path: path.to_owned(), content: content.to_owned() }
}

/// Each case of the table: its name, its verdict and its files.
fn cases() -> Vec<(&'static str, &'static str, Vec<SourceFile>)> {
    let case = |text: &'static str| {
        let (head, body) = text.split_once('\n').unwrap();
        let (name, verdict) = head.split_once(" => ").unwrap();
        let mut parts = body.split("\n--- ");
        let code = parts.next().unwrap();
        let entry = if name.starts_with("whole") || code.contains("export default") || code.contains("as default") {
            code.to_owned()
        } else {
            format!("export default async function (input: Input, ctx: Context) {{\n{code}\n}}\n")
        };
        let others = parts.map(|part| part.split_once('\n').map_or(file(part, ""), |(path, text)| file(path, text)));
        (name, verdict, [file(ENTRY, &entry)].into_iter().chain(others).collect())
    };
    include_str!("modules.txt").split("\n=== ").skip(1).map(case).collect()
}

fn verdict(files: &[SourceFile]) -> String {
    let Report { refusals, methods, .. } = analyse(files, None).report;
    assert!(refusals.iter().all(|it| !it.message.is_empty() && !it.hint.is_empty()));
    let mut words: Vec<_> = refusals.iter().map(|it| format!("{}@{}:{}", it.rule, it.file, it.line)).collect();
    if !words.is_empty() {
        return format!("refused {}", words.join(" "));
    }
    words.push(methods.label().to_string());
    words.extend(methods.named.into_iter().filter(|method| graft_domain::is_write(method)));
    words.extend(methods.any.then(|| "any".to_owned()));
    words.join(" ")
}

fn assert_table(save: impl Fn(&str) -> String) {
    let cases = cases();
    assert!(cases.len() > 100);
    let wrong: Vec<_> = (cases.into_iter())
        .filter_map(|(name, expected, files)| {
            let found = verdict(&files.iter().map(|it| file(&it.path, &save(&it.content))).collect::<Vec<_>>());
            (found != expected).then(|| format!("{name}: {found}, not {expected}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_module_of_the_table_gets_its_label_or_refusal() {
    assert_table(str::to_owned);
}

#[test]
fn a_byte_order_mark_and_crlf_change_no_verdict_or_line() {
    assert_table(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

#[test]
fn a_column_counts_characters() {
    let code = "\u{feff}export default () => ['größe 日本', fetch('/a')];";
    let refusals = analyse(&[file("./index.ts", code)], None).report.refusals;
    assert_eq!((refusals[0].rule, refusals[0].line, refusals[0].column), (Rule::GlobalFetch, 1, 35));
}

#[test]
fn a_module_needs_its_entry_and_keeps_to_the_limits() {
    let rules =
        |files: &[SourceFile]| analyse(files, None).report.refusals.iter().map(|it| it.rule).collect::<Vec<_>>();
    assert_eq!(rules(&[]), [Rule::EntryMissing]);
    assert_eq!(rules(&[file("src/index.ts", "export default () => 1")]), [Rule::EntryMissing]);
    assert_eq!(rules(&[file(ENTRY, &" ".repeat((1 << 20) + 1))]), [Rule::TooLarge]);
    let mut many: Vec<_> = (1..64).map(|number| file(&format!("f{number}.ts"), "")).collect();
    many.push(file(ENTRY, "export default () => 1"));
    assert_eq!(rules(&many), []);
    many.push(file("more.ts", ""));
    assert_eq!(rules(&many), [Rule::TooLarge]);
}

#[test]
fn a_long_module_keeps_its_label() {
    let helper =
        |n| format!("const get{n} = (ctx, id) => get(ctx, `/things/{n}/${{id}}`, {{ headers: {{ n: {n} }} }});\n");
    let helpers: String = (0..300).map(helper).collect();
    let calls: String = (0..300).map(|n| format!("await get{n}(ctx, input.id);\n")).collect();
    let get = "const get = (ctx, path, init) => ctx.fetch(path, { ...init });";
    let code = format!("{get}\n{helpers}export default async (input, ctx) => {{ {calls} }};");
    assert_eq!(verdict(&[file(ENTRY, &code)]), "read-only");
}

#[test]
fn advice_names_fields_that_the_schema_or_the_code_lacks() {
    let schema = json!({ "type": "object", "properties": { "id": {}, "limit": {} } });
    let advice = |code: &str| {
        let report = analyse(&[file(ENTRY, code)], Some(&schema)).report;
        assert_eq!(report.refusals, []);
        report.advice.into_iter().map(|it| it.message).collect::<Vec<_>>()
    };
    let expected = ["The input field `limit` is never read.", "The schema has no field `Id`."];
    assert_eq!(advice("export default ({ id }, ctx) => id;"), expected[..1]);
    assert_eq!(advice("const id = (it) => it.Id + it.id;\nexport default (a) => id(a);"), [expected[1], expected[0]]);
    for whole in ["JSON.stringify(input)", "({ ...input })", "JSON.stringify({ issue: input })", "input"] {
        assert_eq!(advice(&format!("export default (input) => {whole};")), [""; 0], "{whole}");
    }
    assert_eq!(advice("export default (input, ctx) => [input, ctx.apiKey];"), ["`ctx` has no `apiKey`."]);
    let unread = advice("export default (input, ctx) => ctx.fetch('/a', input);");
    assert_eq!(unread, ["The check cannot read this call's method."]);
}

#[test]
fn compiled_lines_lead_back_to_the_source() {
    let code = "interface A {\n  a: 1\n}\n\n// why\nexport default function () {\n\n  throw new Error('x');\n}\n";
    let module = analyse(&[file(ENTRY, code)], None).code.unwrap().modules.remove(0);
    let thrown = module.js.lines().position(|line| line.contains("throw")).unwrap();
    assert_eq!(module.lines[thrown], Some((ENTRY.to_owned(), 8)));
}

#[test]
fn files_are_read_in_each_form_that_models_send() {
    let expected = Ok(vec![file(ENTRY, "a")]);
    let list = json!([{ "path": "index.ts", "content": "a" }]);
    for form in [json!({ "index.ts": "a" }), json!(list.to_string()), list[0].clone(), list] {
        assert_eq!(files_from(&form), expected);
    }
    assert_eq!(files_from(&json!({ "package.json": {} })), Ok(vec![file("package.json", "{}\n")]));
    for wrong in [json!(null), json!("code"), json!(["a"]), json!([{ "path": "index.ts" }]), json!({ "index.ts": 1 })] {
        assert!(files_from(&wrong).is_err(), "{wrong}");
    }
}

#[test]
fn names_are_lower_case_words_that_fit_a_wire_name() {
    assert_eq!(check_names("git-ea2", "list_open-issues", ""), []);
    assert_eq!(check_names("a", &"b".repeat(49), ""), []);
    for name in ["", "List", "a__b", "a-_b", "-a", "a_", "a.b", "../a", "a b", "größe", &"b".repeat(50)] {
        assert_eq!(check_names("a", name, "")[0].rule, Rule::NameInvalid, "{name}");
    }
    assert_eq!(check_names("..", "a", "")[0].file, "vendor");
}
