//! Turns functions and classes into steps.

use std::mem;

use oxc::ast::ast::*;
use oxc::ast_visit::Visit;
use oxc::span::{GetSpan, Span};

use super::statements::{Frame, Lowering};
use super::{Call, Callee, Object, Shape, Slot, Step, Value};
use crate::diagnostic::Rule;

impl Lowering<'_> {
    /// A function. A method is given the object that it belongs to.
    pub fn function(&mut self, function: &Function<'_>, owner: Option<Slot>) -> Slot {
        let (object, frame) = self.callable(Some(&function.params), false);
        if let Some(owner) = owner {
            self.graph.copy(frame.this, owner);
        }
        self.body(object, frame, function);
        let value = self.graph.holding(Value::Object(object));
        self.name(function.id.as_ref(), value);
        value
    }

    pub fn arrow(&mut self, arrow: &ArrowFunctionExpression<'_>) -> Slot {
        let (object, own) = self.callable(Some(&arrow.params), false);
        self.within(Frame { result: own.result, ..self.frame }, |this| {
            this.parameters(object, &arrow.params);
            if let Some(body) = arrow.body.as_function_body() {
                return this.statements(body);
            }
            let value = this.optional(arrow.body.as_expression());
            this.graph.copy(own.result, value);
        });
        self.graph.holding(Value::Object(object))
    }

    pub fn class(&mut self, class: &Class<'_>) -> Slot {
        let constructor = class.body.body.iter().find_map(|element| match element {
            ClassElement::MethodDefinition(it) if it.kind == MethodDefinitionKind::Constructor => Some(&*it.value),
            _ => None,
        });
        let (object, mut frame) = self.callable(constructor.map(|function| &*function.params), true);
        let instance = self.graph.shapes[object.0].function.as_ref().map_or(object, |function| function.instance);
        let value = self.graph.holding(Value::Object(object));
        let instances = self.graph.holding(Value::Object(instance));
        self.graph.copy(frame.this, instances);
        self.name(class.id.as_ref(), value);
        if let Some(heritage) = class.heritage_expression() {
            frame.parent = self.expression(heritage);
            let prototype = self.prototype(frame.parent, heritage.span());
            self.graph.steps.push(Step::Spread { object, from: frame.parent });
            self.graph.steps.push(Step::Spread { object: instance, from: prototype });
            if constructor.is_none() {
                self.pass_to_parent(frame, class.span);
            }
        }
        if let Some(constructor) = constructor {
            self.body(object, frame, constructor);
        }
        for element in &class.body.body {
            let is_static = element.r#static() || matches!(element, ClassElement::StaticBlock(_));
            let (owner, this) = if is_static { (object, value) } else { (instance, frame.this) };
            self.within(Frame { this, ..frame }, |lowering| lowering.member(owner, element));
        }
        let accessor = |element: &ClassElement<'_>| matches!(element, ClassElement::AccessorProperty(_));
        if !class.decorators.is_empty() || class.body.body.iter().any(|it| it.has_decorator() || accessor(it)) {
            let message = "The sandbox has no decorators or `accessor` fields.";
            self.refuse(Rule::Syntax, class.span, message, "Use plain methods and fields.");
        }
        value
    }

    pub fn prototype(&mut self, class: Slot, span: Span) -> Slot {
        let key = self.graph.text("prototype");
        self.graph.read(class, key, self.place(span))
    }

    /// Gives a getter's value. The check cannot follow what a setter receives or does.
    pub fn accessor(&mut self, function: Slot, this: Slot, is_getter: bool, span: Span) -> Slot {
        let to = self.graph.slot();
        let at = self.place(span);
        if is_getter {
            let callee = Callee::Function { function, this: Some(this) };
            self.graph.steps.push(Step::Call(Call { to, callee, arguments: Vec::new(), spread: None, at }));
        } else {
            self.graph.escape(function, at);
            self.graph.escape(this, at);
        }
        to
    }

    /// Gives `owner` a field. A key that is computed can be any, or a symbol that the language itself calls.
    pub fn field(&mut self, owner: Object, key: &PropertyKey<'_>, value: Slot) {
        if let Some(name) = static_name(key) {
            return self.graph.define(owner, &name, value);
        }
        let at = self.place(key.span());
        let object = self.graph.holding(Value::Object(owner));
        if key.as_expression().and_then(Expression::as_member_expression).is_some_and(on_symbol) {
            self.graph.escape(object, at);
        }
        let key = self.key(key);
        self.graph.steps.push(Step::Write { object, key, value, at });
    }

    fn member(&mut self, owner: Object, element: &ClassElement<'_>) {
        match element {
            ClassElement::MethodDefinition(method) if method.kind != MethodDefinitionKind::Constructor => {
                let mut value = self.function(&method.value, Some(self.frame.this));
                if method.kind != MethodDefinitionKind::Method {
                    value =
                        self.accessor(value, self.frame.this, method.kind == MethodDefinitionKind::Get, method.span);
                }
                self.field(owner, &method.key, value);
            }
            ClassElement::PropertyDefinition(property) => {
                let value = self.optional(property.value.as_ref());
                self.field(owner, &property.key, value);
            }
            ClassElement::StaticBlock(block) => self.visit_statements(&block.body),
            _ => {}
        }
    }

    /// The constructor that a derived class has when it declares none.
    fn pass_to_parent(&mut self, frame: Frame, span: Span) {
        let callee = Callee::Function { function: frame.parent, this: Some(frame.this) };
        let to = self.graph.slot();
        let at = self.place(span);
        self.graph.steps.push(Step::Call(Call {
            to,
            callee,
            arguments: Vec::new(),
            spread: Some(frame.arguments),
            at,
        }));
    }

    fn callable(&mut self, parameters: Option<&FormalParameters<'_>>, is_class: bool) -> (Object, Frame) {
        let graph = &mut *self.graph;
        let parameters = (0..parameters.map_or(0, |list| list.items.len())).map(|_| graph.slot()).collect();
        let rest = graph.slot();
        let arguments = graph.slot();
        let this = graph.slot();
        let result = graph.slot();
        let instance = graph.object(Shape::default());
        let function = Some(super::Function { parameters, rest, arguments, this, result, instance, is_class });
        let object = graph.object(Shape { function, ..Shape::default() });
        (object, Frame { this, arguments, result, parent: self.frame.parent })
    }

    fn body(&mut self, object: Object, mut frame: Frame, function: &Function<'_>) {
        if function.generator {
            // What a generator yields and returns reaches its caller through an iterator, which is not followed.
            let iterator = self.graph.holding(Value::Unknown);
            self.graph.copy(frame.result, iterator);
            frame.result = self.graph.slot();
            self.graph.escape(frame.result, self.place(function.span));
        }
        self.within(frame, |this| {
            this.parameters(object, &function.params);
            function.body.iter().for_each(|body| this.statements(body));
        });
    }

    fn statements(&mut self, body: &FunctionBody<'_>) {
        self.visit_statements(&body.statements);
        if !matches!(body.statements.last(), Some(Statement::ReturnStatement(_) | Statement::ThrowStatement(_))) {
            self.graph.steps.push(Step::Hold { to: self.frame.result, value: Value::Nothing });
        }
    }

    fn parameters(&mut self, object: Object, list: &FormalParameters<'_>) {
        let Some(function) = &self.graph.shapes[object.0].function else { return };
        let slots = function.parameters.clone();
        let rest = function.rest;
        for (parameter, slot) in list.items.iter().zip(slots) {
            let value = self.with_default(slot, parameter.initializer.as_deref());
            self.bind(&parameter.pattern, value);
        }
        if let Some(parameter) = &list.rest {
            let list = self.graph.list(rest, self.place(parameter.span));
            self.bind(&parameter.rest.argument, list);
        }
    }

    fn within(&mut self, frame: Frame, read: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.frame, frame);
        read(self);
        self.frame = outer;
    }
}

pub(super) fn static_name(key: &PropertyKey<'_>) -> Option<String> {
    key.private_name().map(|name| format!("#{name}")).or_else(|| key.static_name().map(String::from))
}

fn on_symbol(member: &MemberExpression<'_>) -> bool {
    member.object().is_specific_id("Symbol")
}
