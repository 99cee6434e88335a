//! The `run` role: serves calls of one version, each in a runtime that no other call has left a trace in.

use std::cell::RefCell;
use std::rc::Rc;

use rquickjs::{CString, Context, Ctx, Error, Function, Object, Result, Runtime, TypedArray};

use super::heap::Heap;
use super::modules::Modules;
use super::pipe::{Frame, Pipe};
use super::{confine, native};
use crate::sandbox::wire::{self, End, FromWorker, MAX_BODY_BYTES, MAX_HEAD_BYTES, MAX_IN_FLIGHT, ToWorker};

type SharedPipe = Rc<RefCell<Pipe>>;

/// Serves calls, and returns only on an internal error. The process exits when the parent closes the pipe.
pub fn serve() -> Option<std::convert::Infallible> {
    let mut pipe = Pipe::open();
    let load = pipe.receive();
    let ToWorker::Load { memory_bytes } = serde_json::from_slice(&load.head).ok()? else { return None };
    // Beside the heap there are the sources, their bytecode, frames, and text that is being converted between
    // encodings.
    let room = memory_bytes.saturating_mul(4).saturating_add(4 * load.body.len() + 4 * MAX_BODY_BYTES);
    let layers = ["process"].into_iter().chain(confine(room)).map(String::from).collect();
    pipe.send(&FromWorker::Confined { layers });
    let modules = Modules::new(serde_json::from_slice(&load.body).ok()?);
    drop(load);
    let pipe = Rc::new(RefCell::new(pipe));
    loop {
        let heap = Heap::new(memory_bytes);
        let runtime = Runtime::new_with_alloc(heap.clone()).ok()?;
        runtime.set_max_stack_size(STACK_BYTES);
        runtime.set_gc_threshold(FIRST_COLLECTION_BYTES.min(memory_bytes / 4));
        runtime.set_loader(modules.clone(), modules.clone());
        Context::full(&runtime).ok()?.with(|ctx| serve_calls(&ctx, &heap, &modules, &pipe)).ok()?;
    }
}

/// Rewinds the heap after each call, which costs far less than a new runtime. It returns after a call that has made Rust
/// data, which only the end of the runtime frees.
#[allow(unsafe_code)]
fn serve_calls<'js>(ctx: &Ctx<'js>, heap: &Heap, modules: &Modules, pipe: &SharedPipe) -> Result<()> {
    let call = modules.evaluate_own(ctx, "call")?;
    let host = host(ctx, modules, pipe)?;
    let _rust_functions: Vec<rquickjs::Value> = host.values().collect::<Result<_>>()?;
    call.get::<_, Function>("install")?.call::<_, ()>((host,))?;
    heap.save();
    loop {
        let has_failed_job = serve_one(ctx, &call, pipe)?;
        if native::take_has_made_function() || has_failed_job {
            return Ok(());
        }
        // SAFETY: the call's values ended with `serve_one`, and `_rust_functions` holds all that own Rust data.
        unsafe { heap.rewind() };
    }
}

/// Gives whether a job failed, since rquickjs keeps such an error outside the heap.
fn serve_one<'js>(ctx: &Ctx<'js>, call: &Object<'js>, pipe: &SharedPipe) -> Result<bool> {
    let function = |name: &str| call.get::<_, Function>(name);
    let idle = function("idle")?;
    let receive = function("receive")?;
    let fail = function("fail")?;
    let mut has_failed_job = false;

    let (Frame { head, body }, seconds) = next_call(pipe)?;
    let alarm_seconds = seconds.saturating_add(ALARM_GRACE_SECONDS);
    set_alarm(alarm_seconds);
    function("start")?.call::<_, ()>((text(ctx, &head)?, text(ctx, &body)?))?;
    drop(body);
    let ending: Object = loop {
        if let Err(error) = ctx.drain_jobs() {
            has_failed_job = true;
            fail.call::<_, ()>((error.into_value(ctx)?,))?;
        }
        let next: rquickjs::Value = idle.call(())?;
        let Some(milliseconds) = next.as_number() else { break next.get()? };
        // A file may take longer to move than the alarm allows. A worker that waits sees by its pipe if the parent dies.
        set_alarm(0);
        let frame = pipe.borrow_mut().receive_within(milliseconds);
        set_alarm(alarm_seconds);
        if let Some(Frame { head, body }) = frame {
            receive.call::<_, ()>((text(ctx, &head)?, TypedArray::<u8>::new_copy(ctx.clone(), body)?))?;
        }
    };
    let head: CString = ending.get("head")?;
    let body: CString = ending.get("body")?;
    send(pipe, head.as_bytes(), body.as_bytes(), FromWorker::End(End::TooLarge {}));
    set_alarm(0);
    Ok(has_failed_job)
}

/// Skips the replies to fetches that the last call did not wait for.
fn next_call(pipe: &SharedPipe) -> Result<(Frame, u32)> {
    loop {
        let frame = pipe.borrow_mut().receive();
        if let ToWorker::Call { seconds, .. } = serde_json::from_slice(&frame.head).map_err(|_| Error::Unknown)? {
            return Ok((frame, seconds));
        }
    }
}

/// What `js/host.js` calls `Native`.
fn host<'js>(ctx: &Ctx<'js>, modules: &Modules, pipe: &SharedPipe) -> Result<Object<'js>> {
    let modules = modules.clone();
    let pipe = pipe.clone();
    let load = move |ctx: Ctx<'js>, name: String| modules.evaluate_own(&ctx, &name);
    let request = move |id: u32, write: bool, head: CString<'js>, body: TypedArray<'js, u8>| {
        native::with_bytes(&body, |body| send(&pipe, head.as_bytes(), body, FromWorker::Oversized { id, write }));
    };
    let host = native::functions(ctx)?;
    host.set("load", Function::new(ctx.clone(), load)?)?;
    host.set("request", Function::new(ctx.clone(), request)?)?;
    host.set("maxInFlight", MAX_IN_FLIGHT)?;
    Ok(host)
}

fn send(pipe: &SharedPipe, head: &[u8], body: &[u8], if_too_large: FromWorker) {
    if head.len() > MAX_HEAD_BYTES || body.len() > MAX_BODY_BYTES {
        let known = if head.len() > MAX_HEAD_BYTES { &[] } else { head };
        pipe.borrow_mut().send_raw(&wire::encode(&if_too_large), known);
    } else {
        pipe.borrow_mut().send_raw(head, body);
    }
}

fn text<'js>(ctx: &Ctx<'js>, json: &[u8]) -> Result<rquickjs::String<'js>> {
    rquickjs::String::from_str(ctx.clone(), std::str::from_utf8(json)?)
}

/// Sets a timer that kills this process, so that an endless call stops even if the parent has died. Zero cancels the
/// timer.
#[allow(unsafe_code)]
fn set_alarm(seconds: u32) {
    // SAFETY: it takes a number and touches no memory.
    unsafe { libc::alarm(seconds) };
}

const STACK_BYTES: usize = 2 << 20;
/// Most calls allocate less than this, so they never run the garbage collector's search for cycles.
const FIRST_COLLECTION_BYTES: usize = 8 << 20;
const ALARM_GRACE_SECONDS: u32 = 30;
