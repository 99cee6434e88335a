//! Compiles one file to JavaScript. The flow graph is built from the same syntax tree, so it describes what runs.

use std::collections::BTreeMap;
use std::path::Path;

use oxc::allocator::Allocator;
use oxc::ast::ast::{Program, Statement};
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::syntax::module_record::ModuleRecord;
use oxc::transformer::{JsxOptions, TransformOptions, Transformer};
use serde::de::IgnoredAny;

use super::flow::{self, Graph};
use super::imports::{Resolver, is_declaration};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Rule};
use crate::sandbox::CodeModule;
use crate::source::{SourceFile, TYPES_FILE};

/// Compiles file `index` and adds it to the graph. A file of types alone gives no module.
pub(super) fn compile(
    index: usize,
    resolver: &Resolver<'_>,
    graph: &mut Graph,
    refusals: &mut Vec<Diagnostic>,
) -> Result<Option<CodeModule>, Vec<Diagnostic>> {
    let file = &resolver.files[index];
    if file.path.ends_with(".json") {
        graph.add_data(index);
        return data_module(file).map(Some).map_err(|refusal| vec![refusal]);
    }
    let allocator = Allocator::default();
    let options = ParseOptions { parse_regular_expression: true, preserve_parens: false, ..ParseOptions::default() };
    let source_type = SourceType::from_path(&file.path).unwrap_or(SourceType::ts()).with_module(true).with_jsx(false);
    let parsed = Parser::new(&allocator, file.text(), source_type).with_options(options).parse();
    no_errors(file, &parsed.diagnostics)?;
    if is_declaration(&file.path) {
        return Ok(None);
    }
    refusals.extend(refused_imports(index, resolver, &parsed.module_record));

    let mut program = parsed.program;
    strip_types(&allocator, file, &mut program)?;
    let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
    let imports = flow::lower(graph, index, &program, &scoping, resolver, refusals);
    Ok(Some(print(file, &program, imports)))
}

/// Checks the imports as written, since stripping types also drops those that are never used.
fn refused_imports(index: usize, resolver: &Resolver<'_>, record: &ModuleRecord<'_>) -> Vec<Diagnostic> {
    let mut requests: Vec<_> = (record.requested_modules.iter())
        .filter_map(|(specifier, uses)| Some((uses.iter().find(|request| !request.is_type)?.span.start, specifier)))
        .collect();
    requests.sort_by_key(|(offset, _)| *offset);
    (requests.into_iter())
        .filter_map(|(offset, specifier)| resolver.resolve(index, specifier, offset).err().map(|no| (specifier, no)))
        .filter(|(specifier, refusal)| refusal.rule != Rule::ImportUnresolved || !names_types(resolver, specifier))
        .map(|(_, refusal)| refusal)
        .take(MAX_DIAGNOSTICS)
        .collect()
}

/// Whether a specifier means a declaration file, the generated one included.
fn names_types(resolver: &Resolver<'_>, specifier: &str) -> bool {
    fn file_stem(path: &str) -> Option<&str> {
        path.rsplit('/').next()?.split('.').next()
    }
    let declarations = resolver.files.iter().map(|file| file.path.as_str()).filter(|path| is_declaration(path));
    declarations.chain([TYPES_FILE]).any(|path| file_stem(path) == file_stem(specifier))
}

fn strip_types<'a>(
    allocator: &'a Allocator,
    file: &SourceFile,
    program: &mut Program<'a>,
) -> Result<(), Vec<Diagnostic>> {
    let built = SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(program);
    no_errors(file, &built.diagnostics)?;
    let scoping = built.semantic.into_scoping();
    let options = TransformOptions { jsx: JsxOptions::disable(), ..TransformOptions::default() };
    let stripped = Transformer::new(allocator, Path::new(&file.path), &options).build_with_scoping(scoping, program);
    // JSON files become ordinary modules, so `with { type: "json" }` must be removed.
    for statement in &mut program.body {
        if let Statement::ImportDeclaration(import) = statement {
            import.with_clause = None;
        }
    }
    program.hashbang = None;
    no_errors(file, &stripped.diagnostics)
}

fn print(file: &SourceFile, program: &Program<'_>, imports: BTreeMap<String, String>) -> CodeModule {
    let options = CodegenOptions {
        comments: CommentOptions::disabled(),
        source_map_path: Some(file.path.clone().into()),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(program);
    let mut lines = vec![None; printed.code.lines().count()];
    for token in printed.map.iter().flat_map(|map| map.get_tokens()) {
        if let Some(line @ None) = lines.get_mut(token.get_dst_line() as usize) {
            *line = Some((file.path.clone(), token.get_src_line() + 1));
        }
    }
    CodeModule { path: file.path.clone(), js: printed.code, imports, lines }
}

fn data_module(file: &SourceFile) -> Result<CodeModule, Diagnostic> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(file.text()) {
        let hint = "Write plain JSON, without comments or trailing commas.";
        let refusal = Diagnostic::new(Rule::Syntax, &file.path, format!("This is not JSON: {error}."), hint);
        return Err(Diagnostic { line: error.line().max(1) as u32, column: error.column().max(1) as u32, ..refusal });
    }
    let js = format!("export default JSON.parse({});\n", serde_json::Value::from(file.text()));
    Ok(CodeModule { path: file.path.clone(), js, imports: BTreeMap::new(), lines: Vec::new() })
}

fn no_errors(file: &SourceFile, diagnostics: &Diagnostics) -> Result<(), Vec<Diagnostic>> {
    let fenced = file.text().trim_start().starts_with("```");
    let refusals: Vec<_> = (diagnostics.errors().take(MAX_DIAGNOSTICS))
        .map(|error| {
            let offset = error.labels.iter().map(|label| label.offset()).max().unwrap_or(0);
            let hint = error.help.as_deref().unwrap_or("Write the file as a TypeScript ES module.");
            let message = format!("{}.", error.message.trim_end_matches('.'));
            Diagnostic::at(Rule::Syntax, file, offset, message, if fenced { UNFENCE } else { hint })
        })
        .collect();
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

const UNFENCE: &str = "Send the code alone, without the Markdown fence around it.";
