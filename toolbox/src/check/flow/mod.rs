//! Follows `ctx`, its `fetch` and the strings that name methods through a module.
//!
//! This is a points-to analysis that ignores the order of statements. Every expression is a [`Slot`] that holds all
//! the values it could have; the code becomes [`Step`]s between slots, which are repeated until nothing changes. A
//! value that goes where the check cannot follow *escapes*: an escaped object may be changed in any way, an escaped
//! function may be called with anything, and an escaped `ctx` or `fetch` may send any method.

mod calls;
mod expressions;
mod functions;
mod solve;
mod statements;
mod verdict;

use std::collections::BTreeSet;
use std::rc::Rc;

use oxc::span::Span;

pub(super) use self::statements::lower;
pub(super) use self::verdict::report_findings;

/// A whole module as steps between slots.
#[derive(Default)]
pub(super) struct Graph {
    slots: usize,
    steps: Vec<Step>,
    /// The first ones are the files' exports, in the files' order.
    shapes: Vec<Shape>,
    /// Literals that hold an absolute URL.
    urls: Vec<Place>,
    /// Names imported from a file, which has to export them.
    wanted: Vec<(usize, Name, Place)>,
    /// `export *`, as the exporting file and its source, or `None` for a package.
    stars: Vec<(usize, Option<usize>)>,
    /// The globals that the code names.
    globals: Vec<(Name, Place)>,
    /// Where the entry file exports its default.
    default_export: Option<Place>,
    /// The packages that are imported, and where.
    packages: Vec<(Name, Place)>,
}

impl Graph {
    pub fn new(files: usize) -> Self {
        Self { shapes: (0..files).map(|_| Shape::default()).collect(), ..Self::default() }
    }

    pub fn uses_packages(&self) -> bool {
        !self.packages.is_empty()
    }

    /// Adds a JSON file, whose content the check does not follow.
    pub fn add_data(&mut self, file: usize) {
        let data = self.holding(Value::Unknown);
        self.define(Object(file), "default", data);
    }

    fn slot(&mut self) -> Slot {
        self.slots += 1;
        Slot(self.slots - 1)
    }

    fn holding(&mut self, value: Value) -> Slot {
        let to = self.slot();
        self.steps.push(Step::Hold { to, value });
        to
    }

    fn text(&mut self, text: &str) -> Slot {
        self.holding(Value::of_text(text))
    }

    fn copy(&mut self, to: Slot, from: Slot) {
        self.steps.push(Step::Copy { to, from });
    }

    fn either(&mut self, left: Slot, right: Slot) -> Slot {
        let to = self.slot();
        self.copy(to, left);
        self.copy(to, right);
        to
    }

    /// `value`, or `default` where it may be missing.
    fn or_else(&mut self, value: Slot, default: Slot) -> Slot {
        let to = self.slot();
        self.steps.push(Step::Default { to, value, default });
        to
    }

    fn join(&mut self, left: Slot, right: Slot) -> Slot {
        let to = self.slot();
        self.steps.push(Step::Join { to, left, right });
        to
    }

    fn read(&mut self, object: Slot, key: Slot, at: Place) -> Slot {
        let to = self.slot();
        self.steps.push(Step::Read { to, object, key, at });
        to
    }

    fn element(&mut self, list: Slot, at: Place) -> Slot {
        let index = self.holding(Value::Primitive);
        self.read(list, index, at)
    }

    fn escape(&mut self, slot: Slot, at: Place) {
        self.steps.push(Step::Escape { slot, at });
    }

    fn object(&mut self, shape: Shape) -> Object {
        self.shapes.push(shape);
        Object(self.shapes.len() - 1)
    }

    /// A list of whatever `elements` holds.
    fn list(&mut self, elements: Slot, at: Place) -> Slot {
        let list = self.object(Shape { is_list: true, ..Shape::default() });
        let object = self.holding(Value::Object(list));
        let key = self.holding(Value::Primitive);
        self.steps.push(Step::Write { object, key, value: elements, at });
        object
    }

    /// Gives an object a field that it is sure to have.
    fn define(&mut self, object: Object, name: &str, value: Slot) {
        self.shapes[object.0].sure.insert(name.into());
        self.steps.push(Step::Define { object, name: name.into(), value });
    }
}

type Name = Rc<str>;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot(usize);

/// All the objects that one place in the code makes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Object(usize);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: usize,
    start: u32,
    end: u32,
}

impl Place {
    fn new(file: usize, span: Span) -> Self {
        Self { file, start: span.start, end: span.end }
    }

    fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    /// `undefined`, `null`, or another value that is false.
    Nothing,
    Text(Name),
    /// A string that starts as an absolute URL.
    Url,
    /// Any other value that is no object.
    Primitive,
    Object(Object),
    Input,
    Context,
    Fetch,
    /// `ctx.file`.
    File,
    ProxyBase,
    ProxyKey,
    /// A `Request`, which carries a method of its own.
    Request,
    /// A global, or a member of one, such as `JSON.stringify`.
    Global(Name),
    /// Anything that came out of this package.
    Package(Name),
    /// Anything else, and anything that has escaped.
    Unknown,
}

impl Value {
    fn of_text(text: &str) -> Self {
        let starts = |scheme: &str| text.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
        if starts("https://") || starts("http://") { Self::Url } else { Self::Text(text.into()) }
    }

    /// Whether it may be an object that the check knows nothing about.
    fn is_opaque(&self) -> bool {
        matches!(self, Self::Unknown | Self::Input | Self::Request | Self::Global(_) | Self::Package(_))
    }
}

#[derive(Default)]
struct Shape {
    /// The fields that it has from the start, and that no spread overrides.
    sure: BTreeSet<Name>,
    is_list: bool,
    function: Option<Function>,
}

struct Function {
    parameters: Vec<Slot>,
    /// The arguments past the parameters.
    rest: Slot,
    /// Every argument, for code that reads `arguments`.
    arguments: Slot,
    this: Slot,
    result: Slot,
    /// What `new` makes of it, which stands for its prototype too.
    instance: Object,
    is_class: bool,
}

enum Step {
    Hold { to: Slot, value: Value },
    Copy { to: Slot, from: Slot },
    Default { to: Slot, value: Slot, default: Slot },
    Join { to: Slot, left: Slot, right: Slot },
    Read { to: Slot, object: Slot, key: Slot, at: Place },
    Define { object: Object, name: Name, value: Slot },
    Write { object: Slot, key: Slot, value: Slot, at: Place },
    Spread { object: Object, from: Slot },
    Call(Call),
    Escape { slot: Slot, at: Place },
}

struct Call {
    to: Slot,
    callee: Callee,
    arguments: Vec<Slot>,
    /// Everything from the first spread argument on.
    spread: Option<Slot>,
    at: Place,
}

#[derive(Clone, Copy)]
enum Callee {
    Function { function: Slot, this: Option<Slot> },
    Method { object: Slot, key: Slot },
    New(Slot),
}
