//! Runs each part of the check on a module, and collects the results.

use std::collections::BTreeMap;

use graft_domain::Methods;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::flow::{self, Graph};
use super::imports::Resolver;
use super::{compile, files};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Report, Rule};
use crate::packages::{self, Dependencies};
use crate::sandbox::Code;
use crate::schema::{self, Schema};
use crate::source::{SourceFile, normalize_files};

/// Checks a module and, if there is one, its input schema.
pub fn analyse(files: &[SourceFile], schema: Option<&Value>) -> Analysis {
    let mut analysis = Analysis::default();
    let files = normalize_files(files.to_vec());
    let report = &mut analysis.report;
    report.refusals = files::check(&files);
    if let Some(schema) = schema {
        match schema::prepare(schema) {
            Ok((schema, advice)) => {
                analysis.schema = Some(schema);
                report.advice = advice;
            }
            Err(refusal) => report.refusals.push(refusal),
        }
    }
    if report.refusals.iter().all(|refusal| refusal.rule == Rule::SchemaInvalid) {
        read_code(&files, &mut analysis);
    } else {
        analysis.report.methods.any = true;
    }
    for list in [&mut analysis.report.refusals, &mut analysis.report.advice] {
        list.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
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
    flow::report_findings(graph, files, analysis.schema.as_ref(), report);
    analysis.code = Some(Code { modules });
}

/// The check's report, with the compiled code and schema that a publish needs.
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
    pub(super) fn refused(refusals: Vec<Diagnostic>) -> Self {
        let methods = Methods { any: true, ..Methods::default() };
        let report = Report { refusals, advice: Vec::new(), methods };
        Self { report, code: None, schema: None, dependencies: BTreeMap::new() }
    }
}
