//! What a call does with its arguments.

use super::solve::{Solver, Values};
use super::{Call, Callee, Object, Place, Value};

/// The values of one call.
#[derive(Clone)]
struct Arguments {
    this: Values,
    listed: Vec<Values>,
    /// What each later argument can be.
    further: Values,
    is_new: bool,
    at: Place,
}

impl Arguments {
    fn nth(&self, index: usize) -> &Values {
        self.listed.get(index).unwrap_or(&self.further)
    }

    fn from(&self, index: usize) -> impl Iterator<Item = &Value> {
        self.listed.iter().skip(index).flatten().chain(&self.further)
    }
}

impl Solver<'_> {
    pub fn call(&mut self, call: &Call) {
        let listed = call.arguments.iter().map(|slot| self.values(*slot)).collect();
        let mut further = call.spread.map(|slot| self.values(slot)).unwrap_or_default();
        further.insert(Value::Nothing);
        let is_new = matches!(call.callee, Callee::New(_));
        let mut arguments = Arguments { this: Values::new(), listed, further, is_new, at: call.at };
        let mut results = Values::new();
        match call.callee {
            Callee::Function { function, this } => {
                arguments.this = this.map(|slot| self.values(slot)).unwrap_or_default();
                self.values(function).iter().for_each(|callee| results.extend(self.invoke(callee, &arguments)));
            }
            Callee::New(class) => {
                self.values(class).iter().for_each(|callee| results.extend(self.invoke(callee, &arguments)));
            }
            Callee::Method { object, key } => {
                let keys = self.keys(key);
                for object in self.values(object) {
                    arguments.this = [object.clone()].into();
                    keys.iter().for_each(|key| results.extend(self.method(&object, key.as_deref(), &arguments)));
                }
            }
        }
        self.add(call.to, results);
    }

    fn method(&mut self, object: &Value, key: Option<&str>, arguments: &Arguments) -> Values {
        let shape = if let Value::Object(object) = object { Some(&self.graph.shapes[object.0]) } else { None };
        let is_function = shape.is_some_and(|shape| shape.function.is_some())
            || matches!(object, Value::Fetch | Value::File | Value::ProxyBase)
            || matches!(object, Value::Global(name) if &**name == "fetch");
        let is_own = shape.zip(key).is_some_and(|(shape, key)| shape.sure.contains(key));
        match (object, key) {
            (Value::Text(text), Some("toUpperCase")) => return [Value::of_text(&text.to_uppercase())].into(),
            (Value::Text(text), Some("toLowerCase")) => return [Value::of_text(&text.to_lowercase())].into(),
            (Value::Text(text), Some("trim")) => return [Value::of_text(text.trim())].into(),
            (_, Some("call" | "bind" | "apply")) if is_function && !is_own => {
                return self.redirected(object, key, arguments);
            }
            (Value::Object(_), Some("includes" | "indexOf" | "join")) if shape.is_some_and(|shape| shape.is_list) => {
                return [Value::Primitive].into();
            }
            (Value::Input, _) => return self.unknown(arguments),
            _ => {}
        }
        let mut results = Values::new();
        // It may be a promise of this value, or the name may be that of a method which every object has.
        if !is_own && matches!(key, Some("then" | "catch" | "finally" | "valueOf" | "toString")) {
            results = self.unknown(arguments);
        }
        for callee in self.read(object, key, arguments.at) {
            results.extend(self.invoke(&callee, arguments));
        }
        results
    }

    /// `function.call(...)`, `.apply(...)` and `.bind(...)`.
    fn redirected(&mut self, function: &Value, how: Option<&str>, arguments: &Arguments) -> Values {
        let listed = arguments.listed.iter().skip(1).cloned().collect();
        let mut inner = Arguments { this: arguments.nth(0).clone(), listed, ..arguments.clone() };
        if how == Some("apply") {
            inner.listed.clear();
            arguments.nth(1).iter().for_each(|list| inner.further.extend(self.read(list, None, arguments.at)));
        }
        if how != Some("bind") {
            return self.invoke(function, &inner);
        }
        if inner.from(0).any(|value| *value != Value::Nothing) {
            return self.unknown(arguments);
        }
        if let Value::Object(object) = function
            && let Some(function) = &self.graph.shapes[object.0].function
        {
            self.add(function.this, inner.this);
        }
        [function.clone()].into()
    }

    fn invoke(&mut self, callee: &Value, arguments: &Arguments) -> Values {
        match callee {
            Value::Object(object) => self.enter(*object, arguments),
            Value::Fetch => self.fetch(arguments),
            Value::File => [Value::Unknown].into(),
            Value::ProxyBase => [Value::Primitive].into(),
            Value::Global(name) => self.built_in(name, arguments),
            Value::Package(_) => {
                self.unknown(arguments);
                [callee.clone()].into()
            }
            other if other.is_opaque() => self.unknown(arguments),
            _ => Values::new(),
        }
    }

    fn enter(&mut self, object: Object, arguments: &Arguments) -> Values {
        let Some(function) = &self.graph.shapes[object.0].function else { return Values::new() };
        for (index, parameter) in function.parameters.iter().enumerate() {
            self.add(*parameter, arguments.nth(index).iter().cloned());
        }
        self.add(function.rest, arguments.from(function.parameters.len()).cloned());
        self.add(function.arguments, arguments.from(0).cloned());
        self.add(function.this, arguments.this.iter().cloned());
        let mut results = self.values(function.result);
        if arguments.is_new {
            results.remove(&Value::Nothing);
            results.insert(Value::Object(function.instance));
            self.add(function.this, [Value::Object(function.instance)]);
        }
        results
    }

    fn fetch(&mut self, arguments: &Arguments) -> Values {
        let at = arguments.at;
        *self.found.fetches.entry(at).or_default() |= arguments.nth(0).contains(&Value::Url);
        let mut methods = Values::new();
        if arguments.nth(0).contains(&Value::Request) {
            methods.insert(Value::Unknown);
        }
        for init in arguments.nth(1) {
            match init {
                Value::Object(init) => methods.extend(self.field(*init, Some("method"))),
                other => drop(methods.insert(if other.is_opaque() { Value::Unknown } else { Value::Nothing })),
            }
            self.found.whole_input |= *init == Value::Input;
            if let Value::Object(init) = init {
                self.found.whole_input |= self.field(*init, Some("body")).contains(&Value::Input);
            }
        }
        for method in methods {
            match method {
                Value::Nothing => drop(self.found.methods.insert("GET".to_owned())),
                Value::Text(name) if is_method(&name) => drop(self.found.methods.insert(name.to_ascii_uppercase())),
                _ => drop(self.found.unread.insert((at, "The check cannot read this call's method."))),
            }
        }
        [Value::Unknown].into()
    }

    fn built_in(&mut self, name: &str, arguments: &Arguments) -> Values {
        match name {
            "fetch" => drop(self.found.global_fetches.insert(arguments.at, true)),
            "Object.freeze" | "Object.seal" | "Promise.resolve" => return arguments.nth(0).clone(),
            "Object.assign" if arguments.nth(0).iter().all(|target| matches!(target, Value::Object(_))) => {
                for target in arguments.nth(0) {
                    if let Value::Object(target) = target {
                        arguments.from(1).for_each(|from| self.merge(*target, from));
                    }
                }
                return arguments.nth(0).clone();
            }
            "Request" => {
                self.unknown(arguments);
                return [Value::Request].into();
            }
            _ if only_reads(name, arguments) => {
                self.look_at(arguments);
                return [Value::Unknown].into();
            }
            _ => {}
        }
        self.unknown(arguments)
    }

    /// Notes that the input is read whole, if it is an argument or a field of one.
    fn look_at(&mut self, arguments: &Arguments) {
        for value in arguments.from(0) {
            let holds_input = matches!(value, Value::Object(it) if self.field(*it, None).contains(&Value::Input));
            self.found.whole_input |= holds_input || *value == Value::Input;
        }
    }

    fn unknown(&mut self, arguments: &Arguments) -> Values {
        self.escape(arguments.from(0).chain(&arguments.this), arguments.at);
        [Value::Unknown].into()
    }
}

/// Whether a built-in neither changes its arguments nor passes them to other code.
fn only_reads(name: &str, arguments: &Arguments) -> bool {
    match name {
        "JSON.stringify" => arguments.nth(1).iter().all(|replacer| *replacer == Value::Nothing),
        "String" | "Number" | "Boolean" | "Array.isArray" | "Object.keys" | "URLSearchParams" | "Headers" => true,
        _ => name.starts_with("console."),
    }
}

fn is_method(name: &str) -> bool {
    (1..=24).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
}
