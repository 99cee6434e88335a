//! The check: what a module may hold, and which HTTP methods it can send.
//!
//! [`analyse`] is pure, but it parses code from outside, which can overflow the stack. The server reaches it only
//! through a child process.

mod child;
mod compile;
mod files;
mod flow;
mod imports;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use graft_domain::Methods;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::child::{in_child, serve};
pub(crate) use self::files::{CODE_FILE, CONFIG_FILE, ENTRY, LOCK_FILE, TYPES_FILE, check_names, tidy};
pub use self::files::{SourceFile, files_from};
use self::flow::Graph;
use self::imports::Resolver;
use crate::packages::{self, Dependencies};
use crate::sandbox::Code;
use crate::schema::{self, Schema};

/// Checks a module and, if there is one, its input schema.
pub fn analyse(files: &[SourceFile], schema: Option<&Value>) -> Analysis {
    let mut analysis = Analysis::default();
    let files = tidy(files.to_vec());
    let report = &mut analysis.report;
    report.refusals = files::check(&files);
    if let Some(schema) = schema {
        match schema::prepare(schema) {
            Ok((schema, advice)) => (analysis.schema, report.advice) = (Some(schema), advice),
            Err(refusal) => report.refusals.push(refusal),
        }
    }
    if report.refusals.iter().all(|refusal| refusal.rule == Rule::SchemaInvalid) {
        read_code(&files, &mut analysis);
    } else {
        analysis.report.methods.any = true;
    }
    for list in [&mut analysis.report.refusals, &mut analysis.report.advice] {
        list.sort_by(|a, b| a.order().cmp(&b.order()));
        list.dedup();
        list.truncate(MAX_DIAGNOSTICS);
    }
    analysis
}

fn read_code(files: &[SourceFile], analysis: &mut Analysis) {
    let report = &mut analysis.report;
    let declared = packages::declared(files, &mut report.refusals);
    let resolver = Resolver { files, declared: &declared };
    let mut graph = Graph::new(files.len());
    let mut modules = Vec::new();
    let mut parsed = true;
    for index in 0..files.len() {
        match compile::compile(index, &resolver, &mut graph, &mut report.refusals) {
            Ok(module) => modules.extend(module),
            Err(errors) => {
                parsed = false;
                report.refusals.extend(errors);
            }
        }
    }
    if !parsed {
        report.methods.any = true;
        return;
    }
    if graph.uses_packages() {
        analysis.dependencies = declared;
    }
    flow::judge(graph, files, analysis.schema.as_ref(), report);
    analysis.code = Some(Code { modules });
}

/// The check's report, and what a publish goes on with.
#[derive(Default, Serialize, Deserialize)]
pub struct Analysis {
    pub report: Report,
    /// The module as JavaScript, if it parsed.
    pub(crate) code: Option<Code>,
    pub(crate) schema: Option<Schema>,
    /// Empty unless the module imports a package.
    pub(crate) dependencies: Dependencies,
}

impl Analysis {
    fn refused(refusals: Vec<Diagnostic>) -> Self {
        let methods = Methods { any: true, ..Methods::default() };
        let report = Report { refusals, advice: Vec::new(), methods };
        Self { report, code: None, schema: None, dependencies: BTreeMap::new() }
    }
}

/// What the check found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// Any of these stops a publish.
    pub refusals: Vec<Diagnostic>,
    pub advice: Vec<Diagnostic>,
    pub methods: Methods,
}

/// One finding, with its place and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Diagnostic {
    pub rule: Rule,
    /// A file of the module, or the argument at fault, such as `inputSchema`.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
    pub message: String,
    pub hint: String,
}

impl Diagnostic {
    /// A finding about a whole file or argument.
    pub fn new(rule: Rule, file: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let (file, message) = (shorten(file, MAX_MESSAGE), shorten(&message.into(), MAX_MESSAGE));
        Self { rule, file, line: 1, column: 1, message, hint: shorten(&hint.into(), MAX_MESSAGE) }
    }

    /// A finding at a byte offset of a file's text.
    pub(crate) fn at(
        rule: Rule,
        file: &SourceFile,
        offset: u32,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        let text = file.text();
        let before = &text[..text.floor_char_boundary(offset as usize)];
        let line = before.matches('\n').count() as u32 + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() as u32 + 1;
        Self { line, column, ..Self::new(rule, &file.path, message, hint) }
    }

    fn order(&self) -> (&str, u32, u32, &str) {
        (&self.file, self.line, self.column, &self.message)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, file, line, column, message, hint } = self;
        write!(f, "{file}:{line}:{column} {rule}: {message} {hint}")
    }
}

/// What a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    EntryMissing,
    Syntax,
    DefaultExport,
    FetchAbsoluteUrl,
    GlobalFetch,
    BannedModule,
    ImportOutsideModule,
    ImportUnresolved,
    ImportNotDeclared,
    SdkNotBound,
    PackagePolicy,
    SchemaInvalid,
    NameInvalid,
    TooLarge,
    /// Advice: the code reads a field that the schema lacks.
    InputUndeclared,
    /// Advice: the schema has a field that the code never reads.
    InputUnread,
    /// Advice: why the module may send any method.
    MethodUnread,
    /// Advice: the code uses a name that the sandbox or `ctx` lacks.
    NotAvailable,
    /// Advice: models see less of the schema than Graft enforces.
    SchemaSimplified,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// At most `limit` characters of `text`, with a mark where it was cut.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub(crate) const MAX_DIAGNOSTICS: usize = 30;
const MAX_MESSAGE: usize = 600;
