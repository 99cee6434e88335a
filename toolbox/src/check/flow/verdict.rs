//! Turns a solved graph into methods, refusals and advice.

use std::collections::BTreeSet;

use super::solve::Solver;
use super::{Call, Callee, Graph, Object, Place, Slot, Step, Value};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Report, Rule};
use crate::schema::Schema;
use crate::source::{ENTRY, SourceFile};

/// Calls the entry's default export as the sandbox would, and reports what follows.
pub(in crate::check) fn report_findings(
    mut graph: Graph,
    files: &[SourceFile],
    schema: Option<&Schema>,
    report: &mut Report,
) {
    let at = graph.default_export.unwrap_or_default();
    let exports = graph.holding(Value::Object(Object(0)));
    let key = graph.text("default");
    let entry = graph.read(exports, key, at);
    let to = graph.slot();
    let arguments = vec![graph.holding(Value::Input), graph.holding(Value::Context)];
    let callee = Callee::Function { function: entry, this: None };
    graph.steps.push(Step::Call(Call { to, callee, arguments, spread: None, at }));
    graph.escape(to, at);

    let mut verdict = Verdict { solver: &Solver::solve(&graph), graph: &graph, files, report };
    verdict.default_export(entry);
    verdict.imported_names();
    verdict.absolute_urls();
    verdict.globals();
    verdict.sdks();
    verdict.methods();
    if let Some(schema) = schema {
        verdict.input(schema);
    }
}

struct Verdict<'v> {
    graph: &'v Graph,
    solver: &'v Solver<'v>,
    files: &'v [SourceFile],
    report: &'v mut Report,
}

impl Verdict<'_> {
    fn refuse(&mut self, rule: Rule, at: Place, message: impl Into<String>, hint: &str) {
        if self.report.refusals.len() < MAX_DIAGNOSTICS {
            self.report.refusals.push(Diagnostic::at(rule, &self.files[at.file], at.start, message, hint));
        }
    }

    fn advise(&mut self, rule: Rule, at: Place, message: impl Into<String>, hint: &str) {
        if self.report.advice.len() < MAX_DIAGNOSTICS {
            self.report.advice.push(Diagnostic::at(rule, &self.files[at.file], at.start, message, hint));
        }
    }

    fn default_export(&mut self, entry: Slot) {
        let hint = "Write `export default async function (input: Input, ctx: Context) { ... }`.";
        let Some(at) = self.graph.default_export else {
            return self.refuse(Rule::DefaultExport, Place::default(), format!("{ENTRY} has no default export."), hint);
        };
        let values = self.solver.peek(entry);
        let callable = |value: &Value| match value {
            Value::Object(object) => self.graph.shapes[object.0].function.as_ref().is_some_and(|it| !it.is_class),
            other => other.is_opaque(),
        };
        if !values.is_empty() && !values.iter().any(callable) {
            self.refuse(Rule::DefaultExport, at, "The default export is not a function.", hint);
        }
    }

    fn imported_names(&mut self) {
        for (file, name, at) in &self.graph.wanted {
            if !self.exports(*file, name, &mut BTreeSet::new()) {
                let message = format!("{} does not export `{name}`.", self.files[*file].path);
                self.refuse(Rule::ImportUnresolved, *at, message, "Export it there, or use `import type` for a type.");
            }
        }
    }

    fn exports(&self, file: usize, name: &str, seen: &mut BTreeSet<usize>) -> bool {
        let mut stars = self.graph.stars.iter().filter(|(from, _)| *from == file && name != "default");
        self.graph.shapes[file].sure.contains(name)
            || (seen.insert(file) && stars.any(|(_, source)| source.is_none_or(|it| self.exports(it, name, seen))))
    }

    fn absolute_urls(&mut self) {
        let hint = "Pass a path such as \"/v1/orders\"; `init.host` picks another of the connection's hosts. \
                    Keep a URL that is only data in a constant outside the call.";
        for (call, absolute) in &self.solver.found.fetches {
            let literal = self.graph.urls.iter().find(|url| call.contains(**url));
            if let Some(at) = literal.or(absolute.then_some(call)) {
                self.refuse(Rule::FetchAbsoluteUrl, *at, "This `ctx.fetch` call holds an absolute URL.", hint);
            }
        }
    }

    fn globals(&mut self) {
        let graph = self.graph;
        let found = &self.solver.found;
        let mut fetches = found.global_fetches.clone();
        for (name, at) in &graph.globals {
            match &**name {
                "fetch" => drop(fetches.entry(*at).or_default()),
                "XMLHttpRequest" | "WebSocket" | "EventSource" => {
                    self.refuse(Rule::GlobalFetch, *at, format!("A module has no `{name}`."), USE_CTX);
                }
                "Buffer" | "process" if graph.uses_packages() => {}
                "Buffer" | "process" | "Deno" | "Bun" | "document" | "DOMParser" | "__dirname" | "ctx" => {
                    let hint = "Use the function's `input` and `ctx`, the language itself and the Web APIs.";
                    self.advise(Rule::NotAvailable, *at, format!("The sandbox has no global `{name}`."), hint);
                }
                _ => {}
            }
        }
        // An SDK may be handed the global `fetch`, which it would use anyway.
        for (at, _) in fetches.into_iter().filter(|(_, called)| *called || !graph.uses_packages()) {
            self.refuse(Rule::GlobalFetch, at, "A module cannot use the global `fetch`.", USE_CTX);
        }
        for (name, at) in &found.missing_members {
            let hint =
                "`ctx` has fetch, file, proxyBase, proxyKey and connection. Graft adds the credential to each request.";
            self.advise(Rule::NotAvailable, *at, format!("`ctx` has no `{name}`."), hint);
        }
    }

    fn sdks(&mut self) {
        let hint = "Give the SDK `ctx.proxyKey` as its key and `ctx.proxyBase()` as its base URL, inside the function.";
        for step in &self.graph.steps {
            let Step::Call(call) = step else { continue };
            let (Callee::New(callee)
            | Callee::Function { function: callee, .. }
            | Callee::Method { object: callee, .. }) = call.callee;
            let sdk = self.solver.peek(callee).iter().find_map(|value| match value {
                Value::Package(name) if is_sdk(name) => Some(name),
                _ => None,
            });
            if let Some(name) = sdk
                && (!self.solver.found.binds || self.has_own_key_or_host(call))
            {
                let message = format!("`{name}` is not bound to the connection.");
                return self.refuse(Rule::SdkNotBound, call.at, message, hint);
            }
        }
    }

    /// Whether a client is made with a key from the source or the environment, or with a literal base URL.
    fn has_own_key_or_host(&self, call: &Call) -> bool {
        let is_key = |value: &Value| matches!(value, Value::Text(_) | Value::Global(_));
        let arguments = call.arguments.iter().flat_map(|slot| self.solver.peek(*slot));
        let options = arguments.filter_map(|value| match value {
            Value::Object(options) => Some(&self.solver.objects[options.0].named),
            _ => None,
        });
        let mut fields = options.flatten().map(|(name, values)| (name.to_ascii_lowercase(), values));
        let first = call.arguments.first().map(|slot| self.solver.peek(*slot));
        // Once the module has the proxy's key, a leading string is a name or a message, as in `new sdk.Error("...")`.
        let keyed = self.solver.found.takes_key;
        matches!(call.callee, Callee::New(_))
            && ((!keyed && first.is_some_and(|values| !values.is_empty() && values.iter().all(is_key)))
                || fields.any(|(name, values)| {
                    (KEY_OPTIONS.contains(&&*name) && !values.is_empty() && values.iter().all(is_key))
                        || (BASE_OPTIONS.contains(&&*name) && values.contains(&Value::Url))
                }))
    }

    fn methods(&mut self) {
        let graph = self.graph;
        let found = &self.solver.found;
        let hands_on_fetch = !found.global_fetches.is_empty() || graph.globals.iter().any(|(it, _)| &**it == "fetch");
        // A package that gets nothing of `ctx`, such as a parser, leaves the label to the module's own calls.
        let sdk = graph.packages.iter().find(|(name, _)| is_sdk(name) || found.binds || hands_on_fetch);
        let eval = graph.globals.iter().find(|(name, _)| &**name == "eval");
        let unread = found.unread.first().copied().or(eval.map(|(_, at)| (*at, "`eval` can run anything.")));
        self.report.methods.named = found.methods.clone();
        self.report.methods.any = sdk.is_some() || unread.is_some();
        if let Some((_, at)) = sdk {
            let hint = "So the tool is a write that may send any method. With ctx.fetch alone, a read never asks.";
            self.advise(Rule::MethodUnread, *at, "The check cannot read the calls of an SDK.", hint);
        } else if let Some((at, why)) = unread {
            let hint = "So the tool is a write that may send any method. Name the method with a literal or a constant, \
                        and pass `ctx` only to the module's own functions.";
            self.advise(Rule::MethodUnread, at, why, hint);
        }
        // Where the calls cannot be followed, a DELETE that is spelled out anywhere is taken to be sent.
        let mut spelled = self.solver.objects.iter().filter_map(|fields| fields.named.get("method")).flatten();
        if self.report.methods.any
            && spelled.any(|it| matches!(it, Value::Text(it) if it.eq_ignore_ascii_case("DELETE")))
        {
            self.report.methods.named.insert("DELETE".to_owned());
        }
    }

    fn input(&mut self, schema: &Schema) {
        let found = &self.solver.found;
        let fields = schema.fields();
        for (name, at) in found.input_fields.iter().filter(|(name, _)| !fields.contains(&&***name)) {
            let hint = "Add it to the schema's `properties`, or correct the name.";
            self.advise(Rule::InputUndeclared, *at, format!("The schema has no field `{name}`."), hint);
        }
        let at = self.graph.default_export.unwrap_or_default();
        for name in fields.iter().filter(|name| !found.whole_input && !found.input_fields.contains_key(**name)) {
            let hint = "Use it, or take it out of the schema.";
            self.advise(Rule::InputUnread, at, format!("The input field `{name}` is never read."), hint);
        }
    }
}

/// Whether a package is a vendor's client, by its name. Parsers, validators and the like need no binding.
fn is_sdk(package: &str) -> bool {
    package.split(['@', '/', '-', '.']).any(|word| SDK_WORDS.split(' ').any(|known| known == word))
}

const USE_CTX: &str = "Call `ctx.fetch(path, init)` with a path at the vendor. Graft adds the host and the credential.";
const SDK_WORDS: &str = "sdk client api stripe octokit openai googleapis twilio airtable resend sendgrid supabase";
const KEY_OPTIONS: [&str; 6] = ["apikey", "auth", "authtoken", "accesstoken", "token", "secretkey"];
const BASE_OPTIONS: [&str; 6] = ["baseurl", "basepath", "rooturl", "apiurl", "slackapiurl", "endpoint"];
