//! What the check and a build tell a tool's author.

use std::fmt;

use graft_domain::Methods;
use serde::{Deserialize, Serialize};

use crate::source::SourceFile;
use crate::text::shorten;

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
        let file = shorten(file, MAX_MESSAGE);
        let message = shorten(&message.into(), MAX_MESSAGE);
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

    pub(crate) fn sort_key(&self) -> (&str, u32, u32, &str) {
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

pub(crate) const MAX_DIAGNOSTICS: usize = 30;
const MAX_MESSAGE: usize = 600;
