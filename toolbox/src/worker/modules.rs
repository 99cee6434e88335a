//! The modules that the engine can load: Graft's own and the tool's, each compiled once in a worker's life.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Ctx, Exception, Module, Object, Result, WriteOptions};

use crate::sandbox::wire::{Source, TOOL_PREFIX};

/// Clones share the bytecode.
#[derive(Clone)]
pub struct Modules {
    by_name: Rc<HashMap<String, Entry>>,
    entry: Option<String>,
}

struct Entry {
    js: std::borrow::Cow<'static, str>,
    imports: BTreeMap<String, String>,
    bytecode: OnceCell<Vec<u8>>,
}

impl Modules {
    pub fn new(sources: Vec<Source<'static>>) -> Self {
        let entry = sources.first().map(|source| format!("{TOOL_PREFIX}{}", source.path));
        let own = OWN.iter().map(|(file, js)| (format!("{OWN_PREFIX}{file}"), (*js).into(), BTreeMap::new()));
        let tool = sources.into_iter().map(|s| (format!("{TOOL_PREFIX}{}", s.path), s.js, s.imports.into_owned()));
        let by_name =
            own.chain(tool).map(|(name, js, imports)| (name, Entry { js, imports, bytecode: OnceCell::new() }));
        Self { by_name: Rc::new(by_name.collect()), entry }
    }

    /// Evaluates one of Graft's own modules, which never wait, and gives its exports.
    pub fn evaluate_own<'js>(&self, ctx: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
        let (module, evaluated) = self.declare(ctx, &format!("{OWN_PREFIX}{name}.js"))?.eval()?;
        evaluated.result::<()>().transpose()?;
        module.namespace()
    }

    #[allow(unsafe_code)]
    fn declare<'js>(&self, ctx: &Ctx<'js>, name: &str) -> Result<Module<'js, Declared>> {
        let entry = self.by_name.get(name).ok_or_else(|| not_found(ctx, name))?;
        if let Some(bytecode) = entry.bytecode.get() {
            // SAFETY: this process's engine wrote it, below, and `Modules` outlives every runtime.
            return unsafe { Module::load(ctx.clone(), bytecode) };
        }
        let module = Module::declare(ctx.clone(), name, entry.js.as_bytes())?;
        // Only the tool's lines are ever shown, and `import()` needs to know the file that it is in.
        let strip_debug = name.strip_prefix(OWN_PREFIX).is_some_and(|file| file != "call.js");
        let bytecode = module.write(WriteOptions { strip_source: true, strip_debug, ..WriteOptions::default() })?;
        entry.bytecode.get_or_init(|| bytecode);
        Ok(module)
    }
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        let resolved = if !base.starts_with(OWN_PREFIX) {
            let path = self.by_name.get(base).and_then(|entry| entry.imports.get(name));
            path.map(|path| format!("{TOOL_PREFIX}{path}"))
        } else if let Some(file) = name.strip_prefix("./") {
            Some(format!("{OWN_PREFIX}{file}"))
        } else {
            // Apart from each other, Graft's own modules import only the tool.
            self.entry.clone()
        };
        resolved.ok_or_else(|| not_found(ctx, name))
    }
}

impl Loader for Modules {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        self.declare(ctx, name)
    }
}

fn not_found(ctx: &Ctx<'_>, name: &str) -> rquickjs::Error {
    Exception::throw_reference(ctx, &format!("Cannot import \"{name}\": it is not one of the tool's modules"))
}

const OWN_PREFIX: &str = "graft:";

macro_rules! own {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!(concat!("js/", $file)))),*] };
}

const OWN: &[(&str, &str)] = own![
    "blob.js",
    "body.js",
    "call.js",
    "clone.js",
    "collation.js",
    "console.js",
    "crypto.js",
    "data-url.js",
    "dates.js",
    "encoding.js",
    "errors.js",
    "events.js",
    "fetch.js",
    "files.js",
    "form.js",
    "globals.js",
    "headers.js",
    "host.js",
    "intl.js",
    "locales.js",
    "numbers.js",
    "pieces.js",
    "readable.js",
    "request.js",
    "result.js",
    "streams.js",
    "timers.js",
    "url.js",
    "writable.js",
];
