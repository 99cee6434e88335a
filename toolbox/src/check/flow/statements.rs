//! Turns a file's declarations, imports and exports into steps.

use std::collections::{BTreeMap, HashMap};

use oxc::ast::ast::*;
use oxc::ast_visit::{Visit, walk};
use oxc::semantic::{ScopeFlags, Scoping, SymbolId};
use oxc::span::{GetSpan, Span};

use super::{Graph, Object, Place, Shape, Slot, Step, Value};
use crate::check::imports::{Resolver, Target};
use crate::diagnostic::{Diagnostic, MAX_DIAGNOSTICS, Rule};

/// Adds a file that has no types left to the graph, and returns the file that each of its specifiers names.
pub(in crate::check) fn lower(
    graph: &mut Graph,
    file: usize,
    program: &Program<'_>,
    scoping: &Scoping,
    resolver: &Resolver<'_>,
    refusals: &mut Vec<Diagnostic>,
) -> BTreeMap<String, String> {
    let nowhere = graph.slot();
    let frame = Frame { this: nowhere, arguments: nowhere, result: nowhere, parent: nowhere };
    let symbols = HashMap::new();
    let imports = BTreeMap::new();
    let mut lowering = Lowering { graph, file, scoping, resolver, refusals, symbols, imports, frame };
    lowering.visit_program(program);
    lowering.imports
}

pub(super) struct Lowering<'l> {
    pub graph: &'l mut Graph,
    pub scoping: &'l Scoping,
    pub frame: Frame,
    file: usize,
    resolver: &'l Resolver<'l>,
    refusals: &'l mut Vec<Diagnostic>,
    symbols: HashMap<SymbolId, Slot>,
    imports: BTreeMap<String, String>,
}

/// The slots of the function being read.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub this: Slot,
    pub arguments: Slot,
    pub result: Slot,
    /// The class that `super` names.
    pub parent: Slot,
}

impl Lowering<'_> {
    pub fn place(&self, span: Span) -> Place {
        Place::new(self.file, span)
    }

    pub fn refuse(&mut self, rule: Rule, span: Span, message: &str, hint: &str) {
        if self.refusals.len() < MAX_DIAGNOSTICS {
            self.refusals.push(Diagnostic::at(rule, &self.resolver.files[self.file], span.start, message, hint));
        }
    }

    pub fn symbol(&mut self, symbol: SymbolId) -> Slot {
        *self.symbols.entry(symbol).or_insert_with(|| self.graph.slot())
    }

    pub fn name(&mut self, id: Option<&BindingIdentifier<'_>>, value: Slot) {
        if let Some(symbol) = id.and_then(|id| id.symbol_id.get()) {
            let slot = self.symbol(symbol);
            self.graph.copy(slot, value);
        }
    }

    pub fn bind(&mut self, pattern: &BindingPattern<'_>, value: Slot) {
        match pattern {
            BindingPattern::BindingIdentifier(id) => self.name(Some(id), value),
            BindingPattern::AssignmentPattern(pattern) => {
                let value = self.with_default(value, Some(&pattern.right));
                self.bind(&pattern.left, value);
            }
            BindingPattern::ObjectPattern(pattern) => {
                for property in &pattern.properties {
                    let key = self.key(&property.key);
                    let field = self.graph.read(value, key, self.place(property.span));
                    self.bind(&property.value, field);
                }
                if let Some(rest) = &pattern.rest {
                    let copy = self.copy_of(value);
                    self.bind(&rest.argument, copy);
                }
            }
            BindingPattern::ArrayPattern(pattern) => {
                let element = self.graph.element(value, self.place(pattern.span));
                pattern.elements.iter().flatten().for_each(|pattern| self.bind(pattern, element));
                if let Some(rest) = &pattern.rest {
                    let list = self.graph.list(element, self.place(rest.span));
                    self.bind(&rest.argument, list);
                }
            }
        }
    }

    pub fn with_default(&mut self, value: Slot, default: Option<&Expression<'_>>) -> Slot {
        let Some(default) = default else { return value };
        let default = self.expression(default);
        self.graph.or_else(value, default)
    }

    /// `{ ...from }`.
    pub fn copy_of(&mut self, from: Slot) -> Slot {
        let object = self.graph.object(Shape::default());
        self.graph.steps.push(Step::Spread { object, from });
        self.graph.holding(Value::Object(object))
    }

    /// What a specifier names. A refused one is unknown.
    pub fn module(&mut self, specifier: &str, span: Span) -> Value {
        if self.refusals.len() >= MAX_DIAGNOSTICS {
            return Value::Unknown;
        }
        match self.resolver.resolve(self.file, specifier, span.start) {
            Ok(Target::File(file)) => {
                self.imports.insert(specifier.to_owned(), self.resolver.files[file].path.clone());
                Value::Object(Object(file))
            }
            Ok(Target::Package(name)) => {
                self.graph.packages.push((name.as_str().into(), self.place(span)));
                Value::Package(name.into())
            }
            Err(refusal) => {
                self.refusals.push(refusal);
                Value::Unknown
            }
        }
    }

    fn imported(&mut self, module: &Value, name: &str, span: Span) -> Slot {
        let at = self.place(span);
        if let Value::Object(Object(file)) = module {
            self.graph.wanted.push((*file, name.into(), at));
        }
        let module = self.graph.holding(module.clone());
        let key = self.graph.text(name);
        self.graph.read(module, key, at)
    }

    fn export(&mut self, name: &str, value: Slot, span: Span) {
        if self.file == 0 && name == "default" {
            self.graph.default_export = Some(self.place(span));
        }
        self.graph.define(Object(self.file), name, value);
    }

    fn loop_over(&mut self, left: &ForStatementLeft<'_>, value: Slot) {
        if let ForStatementLeft::VariableDeclaration(declaration) = left {
            declaration.declarations.iter().for_each(|declarator| self.bind(&declarator.id, value));
        } else if let Some(target) = left.as_assignment_target() {
            self.assign(target, value);
        }
    }
}

impl<'a> Visit<'a> for Lowering<'_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        self.expression(expression);
    }

    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        self.function(function, None);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        self.class(class);
    }

    fn visit_variable_declaration(&mut self, declaration: &VariableDeclaration<'a>) {
        for declarator in &declaration.declarations {
            let value = self.optional(declarator.init.as_ref());
            self.bind(&declarator.id, value);
            // A `var` can be read before its value is set, as a compiled enum does.
            if declaration.kind.is_var() {
                let unset = self.graph.holding(Value::Nothing);
                declarator.id.get_binding_identifiers().into_iter().for_each(|id| self.name(Some(id), unset));
            }
        }
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        let value = self.optional(statement.argument.as_ref());
        self.graph.copy(self.frame.result, value);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        let value = self.expression(&statement.argument);
        self.graph.escape(value, self.place(statement.span));
    }

    fn visit_catch_parameter(&mut self, parameter: &CatchParameter<'a>) {
        let thrown = self.graph.holding(Value::Unknown);
        self.bind(&parameter.pattern, thrown);
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        let list = self.expression(&statement.right);
        let element = self.graph.element(list, self.place(statement.right.span()));
        self.loop_over(&statement.left, element);
        self.visit_statement(&statement.body);
    }

    fn visit_for_in_statement(&mut self, statement: &ForInStatement<'a>) {
        self.expression(&statement.right);
        let key = self.graph.holding(Value::Primitive);
        self.loop_over(&statement.left, key);
        self.visit_statement(&statement.body);
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        let module = self.module(&import.source.value, import.source.span);
        for specifier in import.specifiers.iter().flatten() {
            let value = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(it) => self.imported(&module, &it.imported.name(), it.span),
                ImportDeclarationSpecifier::ImportDefaultSpecifier(it) => self.imported(&module, "default", it.span),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => self.graph.holding(module.clone()),
            };
            self.name(Some(specifier.local()), value);
        }
    }

    fn visit_export_declaration(&mut self, export: &ExportDeclaration<'a>) {
        walk::walk_export_declaration(self, export);
        let ids = match &export.declaration {
            Declaration::VariableDeclaration(it) => {
                it.declarations.iter().flat_map(|declarator| declarator.id.get_binding_identifiers()).collect()
            }
            other => Vec::from_iter(other.id()),
        };
        for id in ids {
            let value = self.symbol(id.symbol_id());
            self.export(&id.name, value, id.span);
        }
    }

    fn visit_export_named_declaration(&mut self, export: &ExportNamedDeclaration<'a>) {
        for specifier in &export.specifiers {
            if let ModuleExportName::IdentifierReference(local) = &specifier.local {
                let value = self.reference(local);
                self.export(&specifier.exported.name(), value, specifier.span);
            }
        }
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        let module = self.module(&export.source.value, export.source.span);
        for specifier in &export.specifiers {
            let value = self.imported(&module, &specifier.local.name(), specifier.span);
            self.export(&specifier.exported.name(), value, specifier.span);
        }
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        let module = self.module(&export.source.value, export.source.span);
        let from = self.graph.holding(module.clone());
        if let Some(name) = &export.exported {
            return self.export(&name.name(), from, export.span);
        }
        self.graph.stars.push((self.file, if let Value::Object(Object(file)) = module { Some(file) } else { None }));
        self.graph.steps.push(Step::Spread { object: Object(self.file), from });
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        let value = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => self.function(function, None),
            ExportDefaultDeclarationKind::ClassDeclaration(class) => self.class(class),
            other => self.optional(other.as_expression()),
        };
        self.export("default", value, export.span);
    }
}
