//! Resolves an import to a file of the module or to a declared package.

use crate::diagnostic::{Diagnostic, Rule};
use crate::packages::Dependencies;
use crate::source::SourceFile;

/// Resolves specifiers among a module's files and declared packages.
pub(super) struct Resolver<'a> {
    pub files: &'a [SourceFile],
    pub declared: &'a Dependencies,
}

pub(super) enum Target {
    /// An index into the files.
    File(usize),
    Package(String),
}

impl Resolver<'_> {
    /// Resolves the specifier written at `offset` in file `from`.
    pub fn resolve(&self, from: usize, specifier: &str, offset: u32) -> Result<Target, Diagnostic> {
        let file = &self.files[from];
        let refuse = |rule, fault: &str, hint: &str| {
            Diagnostic::at(rule, file, offset, format!("{specifier:?} {fault}."), hint.to_owned())
        };
        let outside = || {
            let hint = "Import the module's own files by a relative path, and packages by name.";
            refuse(Rule::ImportOutsideModule, "is outside the module", hint)
        };
        if matches!(specifier.split('/').next(), Some("." | "..")) {
            let path = join(&file.path, specifier).ok_or_else(outside)?;
            let hint = "Add the file to `files`, or correct the path.";
            let missing = || refuse(Rule::ImportUnresolved, "is not among the module's files", hint);
            return self.find(&path).map(Target::File).ok_or_else(missing);
        }
        let package = package_of(specifier);
        let declared = self.declared.contains_key(package);
        let polyfill = declared && POLYFILLS.contains(&package);
        if specifier.starts_with("node:") || (BUILT_IN.split(' ').any(|name| name == package) && !polyfill) {
            let hint = instead_of(package.trim_start_matches("node:"));
            return Err(refuse(Rule::BannedModule, "is part of Node, which a module does not run on", hint));
        }
        if specifier.starts_with('/') || specifier.contains([':', '\\']) || specifier.split('/').any(|p| p == "..") {
            return Err(outside());
        }
        if !declared {
            let hint = format!("Add {package:?} to `dependencies` in package.json, with an exact version.");
            return Err(refuse(Rule::ImportNotDeclared, "is not a declared package", &hint));
        }
        Ok(Target::Package(package.to_owned()))
    }

    /// The file that TypeScript would pick: it adds endings, and reads `.js` as `.ts`.
    fn find(&self, path: &str) -> Option<usize> {
        let mut candidates = vec![path.to_owned()];
        candidates.extend(path.strip_suffix(".js").map(|stem| format!("{stem}.ts")));
        candidates.extend(path.strip_suffix(".mjs").map(|stem| format!("{stem}.mts")));
        for ending in [".ts", ".mts", ".js", ".mjs", ".json", "/index.ts", "/index.js"] {
            candidates.push(format!("{path}{ending}").trim_start_matches('/').to_owned());
        }
        let runs = |file: &SourceFile| !is_declaration(&file.path);
        candidates.iter().find_map(|wanted| self.files.iter().position(|file| file.path == *wanted && runs(file)))
    }
}

/// Whether a file holds only types.
pub(super) fn is_declaration(path: &str) -> bool {
    path.ends_with(".d.ts") || path.ends_with(".d.mts")
}

/// `specifier` from the folder of `file`, unless it climbs out of the module.
fn join(file: &str, specifier: &str) -> Option<String> {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

fn package_of(specifier: &str) -> &str {
    let slashes = usize::from(specifier.starts_with('@'));
    specifier.match_indices('/').nth(slashes).map_or(specifier, |(end, _)| &specifier[..end])
}

fn instead_of(built_in: &str) -> &'static str {
    match built_in {
        "crypto" => "Use the global `crypto`: crypto.subtle, crypto.randomUUID() and crypto.getRandomValues().",
        "buffer" | "util" | "string_decoder" => "Use the globals TextEncoder, TextDecoder, btoa, atob and Blob.",
        "url" | "querystring" => "Use the globals URL and URLSearchParams.",
        "timers" => "Use the global setTimeout.",
        "http" | "https" | "http2" | "net" | "tls" | "dns" | "dgram" => "Reach the vendor with ctx.fetch(path, init).",
        _ => "A module has no files, processes or environment. Use its input, ctx.fetch and the Web APIs.",
    }
}

/// Node's built-in modules that also exist as npm packages which need no Node.
const POLYFILLS: [&str; 8] = ["assert", "buffer", "events", "punycode", "querystring", "string_decoder", "url", "util"];
const BUILT_IN: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads \
    zlib";
