//! Turns expressions into steps. Each gives the slot of its value; a promise stands for what it resolves to.

use oxc::ast::ast::*;
use oxc::span::{GetSpan, Span};

use super::functions::static_name;
use super::statements::Lowering;
use super::{Call, Callee, Shape, Slot, Step, Value};
use crate::diagnostic::Rule;

impl Lowering<'_> {
    pub fn expression(&mut self, expression: &Expression<'_>) -> Slot {
        match expression.get_inner_expression() {
            Expression::Identifier(id) => self.reference(id),
            Expression::StringLiteral(literal) => self.literal(&literal.value, literal.span),
            Expression::TemplateLiteral(template) => self.template(template),
            Expression::NullLiteral(_) => self.graph.holding(Value::Nothing),
            Expression::ThisExpression(_) => self.frame.this,
            Expression::Super(it) => self.prototype(self.frame.parent, it.span),
            Expression::ObjectExpression(object) => self.object(object),
            Expression::ArrayExpression(array) => self.array(array),
            Expression::FunctionExpression(function) => self.function(function, None),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::ClassExpression(class) => self.class(class),
            Expression::CallExpression(call) => self.call(call),
            Expression::NewExpression(new) => {
                let callee = Callee::New(self.expression(&new.callee));
                self.invoke(callee, &new.arguments, new.span)
            }
            Expression::TaggedTemplateExpression(tagged) => self.tagged(tagged),
            Expression::ImportExpression(import) => self.dynamic_import(import),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => self.call(call),
                ChainElement::TSNonNullExpression(inner) => self.expression(&inner.expression),
                member => self.member_value(member.to_member_expression()),
            },
            Expression::AwaitExpression(it) => self.expression(&it.argument),
            Expression::YieldExpression(it) => {
                let value = self.optional(it.argument.as_ref());
                self.graph.escape(value, self.place(it.span));
                self.graph.holding(Value::Unknown)
            }
            Expression::AssignmentExpression(assignment) => self.assignment(assignment),
            other => match other.as_member_expression() {
                Some(member) => self.member_value(member),
                None => self.operation(other),
            },
        }
    }

    pub fn optional(&mut self, expression: Option<&Expression<'_>>) -> Slot {
        match expression {
            Some(expression) => self.expression(expression),
            None => self.graph.holding(Value::Nothing),
        }
    }

    pub fn reference(&mut self, id: &IdentifierReference<'_>) -> Slot {
        if let Some(symbol) = self.symbol_of(id) {
            return self.symbol(symbol);
        }
        match id.name.as_str() {
            "undefined" => self.graph.holding(Value::Nothing),
            "arguments" => self.graph.list(self.frame.arguments, self.place(id.span)),
            name => {
                self.graph.globals.push((name.into(), self.place(id.span)));
                self.graph.holding(Value::Global(name.into()))
            }
        }
    }

    pub fn key(&mut self, key: &PropertyKey<'_>) -> Slot {
        match static_name(key) {
            Some(name) => self.graph.text(&name),
            None => self.optional(key.as_expression()),
        }
    }

    pub fn assign(&mut self, target: &AssignmentTarget<'_>, value: Slot) {
        let at = self.place(target.span());
        match target {
            AssignmentTarget::ObjectAssignmentTarget(pattern) => {
                pattern.properties.iter().for_each(|property| self.assign_field(property, value));
                if let Some(rest) = &pattern.rest {
                    let copy = self.copy_of(value);
                    self.assign(&rest.target, copy);
                }
            }
            AssignmentTarget::ArrayAssignmentTarget(pattern) => {
                let element = self.graph.element(value, at);
                pattern.elements.iter().flatten().for_each(|target| self.assign_or_default(target, element));
                if let Some(rest) = &pattern.rest {
                    let list = self.graph.list(element, at);
                    self.assign(&rest.target, list);
                }
            }
            simple => drop(self.store(simple.to_simple_assignment_target(), value)),
        }
    }

    fn assign_field(&mut self, property: &AssignmentTargetProperty<'_>, object: Slot) {
        let at = self.place(property.span());
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(it) => {
                let key = self.graph.text(&it.binding.name);
                let field = self.graph.read(object, key, at);
                let value = self.with_default(field, it.init.as_ref());
                let variable = self.reference(&it.binding);
                self.graph.copy(variable, value);
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(it) => {
                let key = self.key(&it.name);
                let field = self.graph.read(object, key, at);
                self.assign_or_default(&it.binding, field);
            }
        }
    }

    fn assign_or_default(&mut self, target: &AssignmentTargetMaybeDefault<'_>, value: Slot) {
        if let AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(it) = target {
            let value = self.with_default(value, Some(&it.init));
            self.assign(&it.binding, value);
        } else {
            self.assign(target.to_assignment_target(), value);
        }
    }

    /// Stores a value, and gives all that the target can hold.
    fn store(&mut self, target: &SimpleAssignmentTarget<'_>, value: Slot) -> Slot {
        let at = self.place(target.span());
        if let SimpleAssignmentTarget::AssignmentTargetIdentifier(id) = target {
            let variable = self.reference(id);
            self.graph.copy(variable, value);
            return variable;
        }
        let Some(member) = target.as_member_expression() else {
            self.graph.escape(value, at);
            return self.graph.holding(Value::Unknown);
        };
        let (object, key) = self.member_parts(member);
        self.graph.steps.push(Step::Write { object, key, value, at });
        self.graph.read(object, key, at)
    }

    fn assignment(&mut self, assignment: &AssignmentExpression<'_>) -> Slot {
        let value = self.expression(&assignment.right);
        match assignment.left.as_simple_assignment_target() {
            Some(target) if assignment.operator.is_logical() => self.store(target, value),
            Some(target) if !assignment.operator.is_assign() => {
                let computed = self.graph.holding(Value::Primitive);
                self.store(target, computed)
            }
            _ => {
                self.assign(&assignment.left, value);
                value
            }
        }
    }

    fn operation(&mut self, expression: &Expression<'_>) -> Slot {
        match expression {
            Expression::ConditionalExpression(it) => {
                self.expression(&it.test);
                let yes = self.expression(&it.consequent);
                let no = self.expression(&it.alternate);
                return self.graph.either(yes, no);
            }
            Expression::LogicalExpression(it) => {
                let left = self.expression(&it.left);
                let right = self.expression(&it.right);
                if it.operator != LogicalOperator::And {
                    return self.graph.or_else(left, right);
                }
                let falsy = self.graph.holding(Value::Nothing);
                return self.graph.either(falsy, right);
            }
            Expression::SequenceExpression(it) => {
                return it.expressions.iter().fold(self.frame.result, |_, next| self.expression(next));
            }
            Expression::BinaryExpression(it) => {
                let left = self.expression(&it.left);
                let right = self.expression(&it.right);
                if it.operator == BinaryOperator::Addition {
                    return self.graph.join(left, right);
                }
            }
            // `typeof` is how code asks whether a global exists.
            Expression::UnaryExpression(it) if it.operator.is_typeof() && it.argument.is_identifier_reference() => {}
            Expression::UnaryExpression(it) => {
                self.expression(&it.argument);
                if it.operator.is_void() {
                    return self.graph.holding(Value::Nothing);
                }
            }
            Expression::UpdateExpression(it) => {
                let number = self.graph.holding(Value::Primitive);
                self.store(&it.argument, number);
            }
            Expression::PrivateInExpression(it) => drop(self.expression(&it.right)),
            literal if literal.is_literal() => {}
            _ => return self.graph.holding(Value::Unknown),
        }
        self.graph.holding(Value::Primitive)
    }

    fn literal(&mut self, text: &str, span: Span) -> Slot {
        let lower = text.to_ascii_lowercase();
        if lower.contains("https://") || lower.contains("http://") {
            self.graph.urls.push(self.place(span));
        }
        self.graph.text(text)
    }

    fn template(&mut self, template: &TemplateLiteral<'_>) -> Slot {
        let mut whole = None;
        for (index, part) in template.quasis.iter().enumerate() {
            let text = self.literal(&part.value.cooked.unwrap_or(part.value.raw), part.span);
            let mut joined = whole.map_or(text, |before| self.graph.join(before, text));
            if let Some(expression) = template.expressions.get(index) {
                let value = self.expression(expression);
                joined = self.graph.join(joined, value);
            }
            whole = Some(joined);
        }
        whole.unwrap_or_else(|| self.graph.text(""))
    }

    fn tagged(&mut self, tagged: &TaggedTemplateExpression<'_>) -> Slot {
        let callee = self.callee(&tagged.tag);
        let mut arguments = vec![self.graph.holding(Value::Unknown)];
        arguments.extend(tagged.quasi.expressions.iter().map(|expression| self.expression(expression)));
        let to = self.graph.slot();
        let at = self.place(tagged.span);
        self.graph.steps.push(Step::Call(Call { to, callee, arguments, spread: None, at }));
        to
    }

    fn object(&mut self, literal: &ObjectExpression<'_>) -> Slot {
        let object = self.graph.object(Shape::default());
        let this = self.graph.holding(Value::Object(object));
        for property in &literal.properties {
            let from = match property {
                ObjectPropertyKind::SpreadProperty(spread) => self.expression(&spread.argument),
                ObjectPropertyKind::ObjectProperty(it) if it.key.is_specific_static_name("__proto__") => {
                    self.expression(&it.value)
                }
                ObjectPropertyKind::ObjectProperty(it) => {
                    let mut value = self.expression(&it.value);
                    if it.kind != PropertyKind::Init {
                        value = self.accessor(value, this, it.kind == PropertyKind::Get, it.span);
                    }
                    self.field(object, &it.key, value);
                    continue;
                }
            };
            self.graph.shapes[object.0].sure.clear();
            self.graph.steps.push(Step::Spread { object, from });
        }
        this
    }

    fn array(&mut self, array: &ArrayExpression<'_>) -> Slot {
        let elements = self.graph.slot();
        for element in &array.elements {
            let value = match element {
                ArrayExpressionElement::SpreadElement(spread) => self.spread(spread),
                other => self.optional(other.as_expression()),
            };
            self.graph.copy(elements, value);
        }
        self.graph.list(elements, self.place(array.span))
    }

    fn spread(&mut self, spread: &SpreadElement<'_>) -> Slot {
        let list = self.expression(&spread.argument);
        self.graph.element(list, self.place(spread.span))
    }

    fn member_value(&mut self, member: &MemberExpression<'_>) -> Slot {
        let (object, key) = self.member_parts(member);
        self.graph.read(object, key, self.place(member.span()))
    }

    fn member_parts(&mut self, member: &MemberExpression<'_>) -> (Slot, Slot) {
        let object = self.expression(member.object());
        let key = match member {
            MemberExpression::StaticMemberExpression(it) => self.graph.text(&it.property.name),
            MemberExpression::PrivateFieldExpression(it) => self.graph.text(&format!("#{}", it.field.name)),
            MemberExpression::ComputedMemberExpression(it) => self.expression(&it.expression),
        };
        (object, key)
    }

    fn call(&mut self, call: &CallExpression<'_>) -> Slot {
        if let Expression::Identifier(id) = &call.callee
            && id.name == "require"
            && self.symbol_of(id).is_none()
        {
            if let Some(Argument::StringLiteral(source)) = call.arguments.first()
                && self.module(&source.value, source.span) == Value::Unknown
            {
                return self.graph.holding(Value::Unknown);
            }
            self.refuse(Rule::ImportUnresolved, call.span, "A module has no `require`.", "Use an `import` statement.");
            return self.graph.holding(Value::Unknown);
        }
        let callee = self.callee(&call.callee);
        self.invoke(callee, &call.arguments, call.span)
    }

    fn callee(&mut self, callee: &Expression<'_>) -> Callee {
        let this = Some(self.frame.this);
        match callee.get_inner_expression().as_member_expression() {
            Some(member) if member.object().is_super() => {
                Callee::Function { function: self.member_value(member), this }
            }
            Some(member) => {
                let (object, key) = self.member_parts(member);
                Callee::Method { object, key }
            }
            None if callee.is_super() => Callee::Function { function: self.frame.parent, this },
            None => Callee::Function { function: self.expression(callee), this: None },
        }
    }

    fn invoke(&mut self, callee: Callee, list: &[Argument<'_>], span: Span) -> Slot {
        let mut arguments = Vec::new();
        let mut spread = None;
        for argument in list {
            let value = match argument {
                Argument::SpreadElement(it) => self.spread(it),
                other => self.optional(other.as_expression()),
            };
            match spread {
                Some(earlier) => spread = Some(self.graph.either(earlier, value)),
                None if argument.is_spread() => spread = Some(value),
                None => arguments.push(value),
            }
        }
        let to = self.graph.slot();
        let at = self.place(span);
        self.graph.steps.push(Step::Call(Call { to, callee, arguments, spread, at }));
        to
    }

    fn dynamic_import(&mut self, import: &ImportExpression<'_>) -> Slot {
        let specifier = match &import.source {
            Expression::StringLiteral(literal) => Some(literal.value),
            Expression::TemplateLiteral(template) => template.single_quasi(),
            _ => None,
        };
        let Some(specifier) = specifier else {
            let message = "The check cannot tell what this imports.";
            self.refuse(Rule::ImportUnresolved, import.span, message, "Import a literal path or package name.");
            return self.graph.holding(Value::Unknown);
        };
        let module = self.module(&specifier, import.source.span());
        self.graph.holding(module)
    }

    fn symbol_of(&self, id: &IdentifierReference<'_>) -> Option<oxc::semantic::SymbolId> {
        self.scoping.get_reference(id.reference_id.get()?).symbol_id()
    }
}
