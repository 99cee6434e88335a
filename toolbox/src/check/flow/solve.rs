//! Repeats the steps until no slot or object gains a value.

use std::collections::{BTreeMap, BTreeSet};

use super::{Graph, Name, Object, Place, Slot, Step, Value};

pub(super) type Values = BTreeSet<Value>;

pub(super) struct Solver<'g> {
    pub graph: &'g Graph,
    pub found: Found,
    pub objects: Vec<Fields>,
    slots: Vec<Values>,
    changed: bool,
    work: usize,
}

/// The facts that the solver records while it applies the steps.
#[derive(Default)]
pub(super) struct Found {
    pub methods: BTreeSet<String>,
    /// Where the check lost track of the methods, and why.
    pub unread: BTreeSet<(Place, &'static str)>,
    /// Calls of `ctx.fetch`, and whether the path can be an absolute URL.
    pub fetches: BTreeMap<Place, bool>,
    /// Uses of the global `fetch`, and whether each is a call.
    pub global_fetches: BTreeMap<Place, bool>,
    pub input_fields: BTreeMap<Name, Place>,
    /// The input is used as a whole, so any field may be read.
    pub whole_input: bool,
    pub missing_members: BTreeMap<Name, Place>,
    /// The module takes something from `ctx` that an SDK can be bound with.
    pub binds: bool,
    /// The module reads `ctx.proxyKey`.
    pub takes_key: bool,
}

#[derive(Clone, Default)]
pub(super) struct Fields {
    pub named: BTreeMap<Name, Values>,
    /// The values written under a key that is not known.
    unnamed: Values,
    /// The values spread in under a key that is not known. They do not reach the fields that the object is sure to
    /// have.
    spread: Values,
    escaped: Option<Place>,
}

impl<'g> Solver<'g> {
    pub fn solve(graph: &'g Graph) -> Self {
        let slots = vec![Values::new(); graph.slots];
        let objects = vec![Fields::default(); graph.shapes.len()];
        let mut solver = Self { graph, found: Found::default(), objects, slots, changed: true, work: 0 };
        while std::mem::take(&mut solver.changed) {
            for step in &graph.steps {
                solver.step(step);
                if solver.work > MAX_WORK {
                    solver.found.unread.insert((Place::default(), "The module is too intricate to follow."));
                    return solver;
                }
            }
            (0..graph.shapes.len()).for_each(|object| solver.expose(Object(object)));
        }
        solver
    }

    pub fn peek(&self, slot: Slot) -> &Values {
        &self.slots[slot.0]
    }

    pub fn values(&mut self, slot: Slot) -> Values {
        self.work += self.slots[slot.0].len();
        self.slots[slot.0].clone()
    }

    pub fn add(&mut self, slot: Slot, values: impl IntoIterator<Item = Value>) {
        for value in values {
            self.work += 1;
            self.changed |= self.slots[slot.0].insert(value);
        }
    }

    fn step(&mut self, step: &Step) {
        match step {
            Step::Hold { to, value } => self.add(*to, [value.clone()]),
            Step::Copy { to, from } => {
                let values = self.values(*from);
                self.add(*to, values);
            }
            Step::Default { to, value, default } => {
                let mut values = self.values(*value);
                let may_be_missing = !values.iter().all(is_truthy);
                values.remove(&Value::Nothing);
                if may_be_missing {
                    values.extend(self.values(*default));
                }
                self.add(*to, values);
            }
            Step::Join { to, left, right } => {
                let joined = join(&self.values(*left), &self.values(*right));
                self.add(*to, joined);
            }
            Step::Read { to, object, key, at } => {
                let keys = self.keys(*key);
                for object in self.values(*object) {
                    for key in &keys {
                        let values = self.read(&object, key.as_deref(), *at);
                        self.add(*to, values);
                    }
                }
            }
            Step::Define { object, name, value } => {
                let values = self.values(*value);
                self.write(*object, Some(name), values);
            }
            Step::Write { object, key, value, at } => self.assign(*object, *key, *value, *at),
            Step::Spread { object, from } => self.values(*from).iter().for_each(|from| self.spread(*object, from)),
            Step::Call(call) => self.call(call),
            Step::Escape { slot, at } => {
                let values = self.values(*slot);
                self.escape(&values, *at);
            }
        }
    }

    /// The names that a key can be. `None` is any name.
    pub fn keys(&mut self, key: Slot) -> BTreeSet<Option<Name>> {
        self.values(key).into_iter().map(|key| if let Value::Text(name) = key { Some(name) } else { None }).collect()
    }

    pub fn read(&mut self, object: &Value, key: Option<&str>, at: Place) -> Values {
        self.work += 1;
        let value = match (object, key) {
            (Value::Object(object), _) => return self.field(*object, key),
            (Value::Nothing, _) => return Values::new(),
            (Value::Context, Some(key)) => self.context_member(key, at),
            (Value::Context, None) => {
                self.escape([object], at);
                Value::Unknown
            }
            (Value::Input, Some(key)) => {
                self.found.input_fields.entry(key.into()).or_insert(at);
                Value::Unknown
            }
            (Value::Input, None) => {
                self.found.whole_input = true;
                Value::Unknown
            }
            (Value::Global(global), Some(key)) if GLOBAL_OBJECT.contains(&&**global) => {
                if key == "fetch" {
                    self.found.global_fetches.entry(at).or_default();
                }
                Value::Global(key.into())
            }
            (Value::Global(global), _) if &**global == "process" => object.clone(),
            (Value::Global(global), Some(key)) if !global.contains('.') => {
                Value::Global(format!("{global}.{key}").into())
            }
            (Value::Package(_), _) => object.clone(),
            (Value::Text(_) | Value::Url | Value::Primitive | Value::ProxyKey, None) => Value::Primitive,
            _ => Value::Unknown,
        };
        Values::from([value])
    }

    fn context_member(&mut self, key: &str, at: Place) -> Value {
        self.found.binds |= matches!(key, "proxyBase" | "proxyKey");
        self.found.takes_key |= key == "proxyKey";
        match key {
            "fetch" => Value::Fetch,
            "proxyBase" => Value::ProxyBase,
            "proxyKey" => Value::ProxyKey,
            "connection" => Value::Primitive,
            "file" => Value::File,
            _ => {
                self.found.missing_members.entry(key.into()).or_insert(at);
                Value::Unknown
            }
        }
    }

    pub fn field(&self, object: Object, key: Option<&str>) -> Values {
        let fields = &self.objects[object.0];
        let shape = &self.graph.shapes[object.0];
        let mut values = fields.unnamed.clone();
        match key {
            Some(key) => values.extend(fields.named.get(key).into_iter().flatten().cloned()),
            None => values.extend(fields.named.values().flatten().cloned()),
        }
        if let (Some("prototype"), Some(function)) = (key, &shape.function) {
            values.insert(Value::Object(function.instance));
        } else if !key.is_some_and(|key| shape.sure.contains(key)) {
            values.extend(fields.spread.iter().cloned());
            // A built-in field such as `length` has some value, so only a missing field reads as `undefined`.
            values.insert(if shape.is_list && key.is_some() { Value::Unknown } else { Value::Nothing });
        }
        values
    }

    fn assign(&mut self, object: Slot, key: Slot, value: Slot, at: Place) {
        let keys = self.keys(key);
        let values = self.values(value);
        for target in self.values(object) {
            match target {
                Value::Object(object) => keys.iter().for_each(|key| self.write(object, key.as_ref(), values.clone())),
                Value::Nothing => {}
                Value::Global(global) if global.ends_with(".prototype") => {
                    self.found.unread.insert((at, "A built-in prototype is changed here."));
                }
                _ => self.escape(&values, at),
            }
        }
    }

    fn write(&mut self, object: Object, key: Option<&Name>, values: Values) {
        let heir = match key.map(|key| &**key) {
            Some("__proto__") => Some(object),
            Some("prototype") => self.graph.shapes[object.0].function.as_ref().map(|function| function.instance),
            _ => None,
        };
        if let Some(heir) = heir {
            values.iter().for_each(|from| self.spread(heir, from));
        }
        let fields = &mut self.objects[object.0];
        let set = match key {
            Some(name) => fields.named.entry(name.clone()).or_default(),
            None => &mut fields.unnamed,
        };
        self.work += values.len();
        self.changed |= grow(set, values);
    }

    /// `{ ...from }`, where the object's sure fields come later and win.
    fn spread(&mut self, object: Object, from: &Value) {
        let sure = &self.graph.shapes[object.0].sure;
        let source = self.fields_of(from);
        let fields = &mut self.objects[object.0];
        for (name, values) in source.named.into_iter().filter(|(name, _)| !sure.contains(name)) {
            self.work += values.len();
            self.changed |= grow(fields.named.entry(name).or_default(), values);
        }
        self.changed |= grow(&mut fields.spread, source.unnamed) | grow(&mut fields.spread, source.spread);
    }

    /// `Object.assign(object, from)`.
    pub fn merge(&mut self, object: Object, from: &Value) {
        let source = self.fields_of(from);
        source.named.into_iter().for_each(|(name, values)| self.write(object, Some(&name), values));
        self.write(object, None, source.unnamed);
        self.write(object, None, source.spread);
    }

    fn fields_of(&mut self, from: &Value) -> Fields {
        self.found.whole_input |= *from == Value::Input;
        match from {
            Value::Object(object) => self.objects[object.0].clone(),
            Value::Context => {
                let member = |name: &str| (name.into(), [self.context_member(name, Place::default())].into());
                Fields { named: ["fetch", "proxyBase", "proxyKey"].map(member).into(), ..Fields::default() }
            }
            other if other.is_opaque() => Fields { spread: [Value::Unknown].into(), ..Fields::default() },
            _ => Fields::default(),
        }
    }

    pub fn escape<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>, at: Place) {
        for value in values {
            self.work += 1;
            match value {
                Value::Context | Value::Fetch => {
                    self.found.binds = true;
                    self.found.unread.insert((at, "`ctx` or its `fetch` goes where the check cannot follow it."));
                }
                Value::Input => self.found.whole_input = true,
                Value::Object(object) if self.objects[object.0].escaped.is_none() => {
                    self.objects[object.0].escaped = Some(at);
                    self.changed = true;
                }
                _ => {}
            }
        }
    }

    /// Assumes that unknown code does everything that it could to an escaped object.
    fn expose(&mut self, object: Object) {
        // Awaiting an object that has `then` calls it, and gives whatever that chooses.
        if self.objects[object.0].named.contains_key("then") {
            self.escape([&Value::Object(object)], Place::default());
        }
        let Some(at) = self.objects[object.0].escaped else { return };
        self.write(object, None, [Value::Unknown].into());
        self.escape(&self.field(object, None), at);
        let Some(function) = &self.graph.shapes[object.0].function else { return };
        for slot in function.parameters.iter().chain([&function.rest, &function.arguments, &function.this]) {
            self.add(*slot, [Value::Unknown]);
        }
        let result = self.values(function.result);
        self.escape(result.iter().chain([&Value::Object(function.instance)]), at);
    }
}

fn grow(set: &mut Values, values: Values) -> bool {
    let before = set.len();
    set.extend(values);
    set.len() > before
}

fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Text(text) => !text.is_empty(),
        Value::Nothing | Value::Primitive => false,
        other => !other.is_opaque(),
    }
}

/// `left + right`. Only strings as short as a method or a member of `ctx` are kept, so that a loop ends.
fn join(left: &Values, right: &Values) -> Values {
    let few = left.len() * right.len() <= MAX_JOINED;
    let mut joined = Values::new();
    for first in left {
        match first {
            Value::Url => drop(joined.insert(Value::Url)),
            Value::Text(first) if first.is_empty() && right.contains(&Value::Url) => {
                joined.extend([Value::Url, Value::Primitive]);
            }
            Value::Text(first) if few => joined.extend(right.iter().map(|second| match second {
                Value::Text(second) if first.len() + second.len() <= MAX_TEXT => {
                    Value::of_text(&format!("{first}{second}"))
                }
                _ => Value::Primitive,
            })),
            _ => drop(joined.insert(Value::Primitive)),
        }
    }
    joined
}

const GLOBAL_OBJECT: [&str; 4] = ["globalThis", "self", "window", "global"];
const MAX_JOINED: usize = 16;
const MAX_TEXT: usize = 10;
/// The limit on how many values the solver moves. A module at the size limit needs about half of it.
const MAX_WORK: usize = 8_000_000;
