//! The pure functions behind the Web APIs. What they return is copied into the capped heap.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};

use aws_lc_rs::{digest, hmac};
use encoding_rs::{CoderResult, DecoderResult, Encoding};
use jiff::Timestamp;
use jiff::tz::TimeZoneDatabase;
use rquickjs::{CString, Ctx, Exception, Function, Object, Result, TypedArray};
use url::{Url, quirks};

use crate::json_text;

type Bytes<'js> = TypedArray<'js, u8>;

/// `js/host.js` gives each one's contract.
pub fn functions<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! export {
        ($($name:literal: $function:ident,)*) => { $(object.set($name, Function::new(ctx.clone(), $function)?)?;)* };
    }
    export! {
        "encode": encode,
        "decode": decode,
        "decoder": decoder,
        "encodingName": encoding_name,
        "decodeExactly": decode_exactly,
        "hasLongNumber": has_long_number,
        "isRounded": is_rounded,
        "zoneAt": zone_at,
        "parseUrl": parse_url,
        "editUrl": edit_url,
        "statusText": status_text,
        "random": random,
        "digest": hash,
    }
    Ok(object)
}

/// Whether one of these functions has given the engine a Rust closure, since this was last asked.
pub fn take_has_made_function() -> bool {
    HAS_MADE_FUNCTION.swap(false, Ordering::Relaxed)
}

static HAS_MADE_FUNCTION: AtomicBool = AtomicBool::new(false);

/// Passes an array's bytes to `read`, which must not call into the engine.
#[allow(unsafe_code)]
pub fn with_bytes<T>(array: &Bytes<'_>, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: no JavaScript runs during `read`, so the buffer is not detached, resized or written.
    read(unsafe { array.as_bytes() }.unwrap_or_default())
}

fn encode<'js>(ctx: Ctx<'js>, text: CString<'js>) -> Result<Bytes<'js>> {
    Bytes::new_copy(ctx, text.as_bytes())
}

fn decode<'js>(ctx: Ctx<'js>, bytes: Bytes<'js>, label: String) -> Result<rquickjs::String<'js>> {
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).unwrap_or(encoding_rs::UTF_8);
    let text = with_bytes(&bytes, |bytes| encoding.decode(bytes).0.into_owned());
    rquickjs::String::from_str(ctx, &text)
}

fn decode_exactly(bytes: Bytes<'_>, label: String) -> Option<String> {
    // The Encoding Standard reads ASCII as windows-1252, in which any byte is valid.
    let is_ascii = ["us-ascii", "ascii"].iter().any(|name| label.eq_ignore_ascii_case(name));
    let declared = Encoding::for_label_no_replacement(label.as_bytes()).filter(|_| !is_ascii);
    with_bytes(&bytes, |bytes| {
        let (encoding, start) = Encoding::for_bom(bytes).unwrap_or((declared.unwrap_or(encoding_rs::UTF_8), 0));
        encoding.decode_without_bom_handling_and_without_replacement(&bytes[start..]).map(|text| text.into_owned())
    })
}

fn encoding_name(label: String) -> Option<String> {
    Encoding::for_label_no_replacement(label.as_bytes()).map(|encoding| encoding.name().to_ascii_lowercase())
}

fn decoder<'js>(ctx: Ctx<'js>, label: String, fatal: bool, keep_bom: bool) -> Result<Function<'js>> {
    let encoding = Encoding::for_label(label.as_bytes()).unwrap_or(encoding_rs::UTF_8);
    let start = move || match keep_bom {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let state = RefCell::new(start());
    HAS_MADE_FUNCTION.store(true, Ordering::Relaxed);
    Function::new(ctx, move |bytes: Bytes<'js>, last: bool| {
        let mut decoder = state.borrow_mut();
        let text = with_bytes(&bytes, |bytes| {
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
            let is_whole = if fatal {
                decoder.decode_to_string_without_replacement(bytes, &mut text, last).0 == DecoderResult::InputEmpty
            } else {
                decoder.decode_to_string(bytes, &mut text, last).0 == CoderResult::InputEmpty
            };
            is_whole.then_some(text)
        });
        if last || text.is_none() {
            *decoder = start();
        }
        text
    })
}

fn has_long_number(json: CString<'_>) -> bool {
    json_text::has_long_number(json.as_bytes())
}

fn is_rounded(number: String) -> bool {
    json_text::is_rounded(&number)
}

fn zone_at(name: String, seconds: f64) -> Option<Vec<String>> {
    let zone = TimeZoneDatabase::bundled().get(&name).ok()?;
    let info = zone.to_offset_info(Timestamp::from_second(seconds as i64).ok()?);
    Some(vec![zone.iana_name()?.to_owned(), info.offset().seconds().to_string(), info.abbreviation().to_owned()])
}

fn parse_url(input: String, base: Option<String>) -> Option<Vec<String>> {
    let base = base.map(|base| Url::parse(&base)).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input).ok().map(|url| parts(&url))
}

fn edit_url(href: String, part: String, value: String) -> Option<Vec<String>> {
    let mut url = Url::parse(&href).ok()?;
    match part.as_str() {
        "protocol" => quirks::set_protocol(&mut url, &value).ok()?,
        "username" => quirks::set_username(&mut url, &value).ok()?,
        "password" => quirks::set_password(&mut url, &value).ok()?,
        "host" => quirks::set_host(&mut url, &value).ok()?,
        "hostname" => quirks::set_hostname(&mut url, &value).ok()?,
        "port" => quirks::set_port(&mut url, &value).ok()?,
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => return None,
    }
    Some(parts(&url))
}

/// In the order of `PARTS` in `js/url.js`.
fn parts(url: &Url) -> Vec<String> {
    use quirks::{hash, host, hostname, href, origin, password, pathname, port, protocol, search, username};
    let rest = [href, protocol, username, password, host, hostname, port, pathname, search, hash];
    [origin(url)].into_iter().chain(rest.map(|part| part(url).to_owned())).collect()
}

fn status_text(status: u16) -> &'static str {
    http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default()
}

/// Reads random bytes from the kernel, because a library's generator would open files, which a worker cannot do.
#[allow(unsafe_code)]
fn random(ctx: Ctx<'_>, length: u32) -> Result<Bytes<'_>> {
    // glibc, musl and macOS all have it, but the `libc` crate does not declare it for musl.
    unsafe extern "C" {
        fn getentropy(buffer: *mut u8, length: usize) -> libc::c_int;
    }
    let mut bytes = vec![0u8; length as usize];
    for chunk in bytes.chunks_mut(256) {
        // SAFETY: the pointer and the length are one slice's.
        if unsafe { getentropy(chunk.as_mut_ptr(), chunk.len()) } != 0 {
            return Err(Exception::throw_internal(&ctx, "The system gave no random bytes"));
        }
    }
    Bytes::new_copy(ctx, bytes)
}

fn hash<'js>(ctx: Ctx<'js>, name: String, data: Bytes<'js>, key: Option<Bytes<'js>>) -> Result<Bytes<'js>> {
    let algorithm = match name.as_str() {
        "SHA-1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "SHA-256" => hmac::HMAC_SHA256,
        "SHA-384" => hmac::HMAC_SHA384,
        "SHA-512" => hmac::HMAC_SHA512,
        _ => return Err(Exception::throw_type(&ctx, "Unknown hash")),
    };
    match key.map(|key| with_bytes(&key, |key| hmac::Key::new(algorithm, key))) {
        Some(key) => Bytes::new_copy(ctx, with_bytes(&data, |data| hmac::sign(&key, data))),
        None => Bytes::new_copy(ctx, with_bytes(&data, |data| digest::digest(algorithm.digest_algorithm(), data))),
    }
}
