use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

#[test]
fn every_escaped_spelling_is_masked() {
    let mask = Mask::new(["k/y+ &é=9"]);
    for spelling in [
        "k/y+ &é=9",
        "k%2Fy%2B%20%26%C3%A9%3D9",
        "k/y%2b+%26%c3%a9%3d9",
        "k%252Fy%252B%2520%2526%25C3%25A9%253D9",
        r"k\/y\u002B \u0026\u00e9\u003d9",
        "k&#x2F;y&#43; &amp;é=9",
        "%6b/y+ &é=9",
        "6b2f792b2026c3a93d39",
    ] {
        assert_eq!(mask.text(&format!("<{spelling}>")), "<[redacted]>", "{spelling}");
    }
}

#[test]
fn other_text_is_left_alone() {
    let text = r#"{"a":"secre secreT 100% \u12 &; &#; x"}%"#;
    assert_eq!(Mask::new(["secret", "x", ""]).text(text), text);
}

#[test]
fn a_weak_secret_is_masked_only_in_a_credentials_forms() {
    let mask = Mask::with_forms(["admin", "1234"], &["X-Pin"], Some("admin:admin"));
    let data = r#"{"owner":"admin","role":"administrator","id":1234,"token":1234,"x-pin":"12345","a":"YWRtaW4="}"#;
    assert_eq!(mask.text(data), data);
    for (form, masked) in [
        ("Basic YWRtaW46YWRtaW4=", "Basic [redacted]="),
        ("ftp://admin:admin@nas/", "ftp://[redacted]@nas/"),
        (r#"{"password": "admin"}"#, r#"{"password": "[redacted]"}"#),
        ("Bearer 1234", "Bearer [redacted]"),
        ("/a?x-pin=1234&page=1234", "/a?x-pin=[redacted]&page=1234"),
    ] {
        assert_eq!(mask.text(form), masked);
    }
}

#[test]
fn a_body_is_masked_in_its_own_charset() {
    let mask = Mask::new(["ключ-0123"]);
    for label in ["koi8-r", "windows-1251", "shift_jis", "gbk", "iso-2022-jp"] {
        let encoding = Encoding::for_label(label.as_bytes()).unwrap();
        let masked =
            mask.changed_body(&encoding.encode("да ключ-0123 нет").0, &format!("text/plain; Charset=\"{label}\""));
        assert_eq!(encoding.decode(&masked.unwrap()).0, "да [redacted] нет", "{label}");
    }
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    assert_eq!(mask.changed_body(&wide("\u{feff}é ключ-0123"), ""), Some(wide("\u{feff}é [redacted]")));
    assert_eq!(Mask::new(["key-0123"]).changed_body(&wide("é key-0123."), ""), Some(wide("é [redacted].")));
}

fn wrapped(text: &str, width: usize, line_break: &str) -> String {
    text.chars().collect::<Vec<_>>().chunks(width).map(String::from_iter).collect::<Vec<_>>().join(line_break)
}

const KEY: &str = "[!-~][ -~é😀]{13,30}";

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_secret_is_masked_in_any_surroundings(secret in KEY, before in "[ -~]{0,9}", after in "[ -~]{0,9}") {
        let mask = Mask::new([secret.as_str()]);
        let json = serde_json::to_string(&secret).unwrap();
        let percent = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
        for spelling in [secret.as_str(), &json[1..json.len() - 1], &percent] {
            let masked = mask.text(&format!("{before}{spelling}{after}"));
            prop_assert!(masked.contains(MARK) && !masked.contains(spelling), "{masked}");
        }
    }

    #[test]
    fn a_wrapped_file_loses_its_secret_and_keeps_the_rest(
        secret in "[!-~]{14,40}",
        before in "[a-z =]{6,20}",
        after in "[a-z =]{6,20}",
        width in 4..80usize,
        line_break in prop::sample::select(vec!["\n", "\r\n", "\n    ", r"\n", r"\r\n", r"\\n", "%0A", "&#13;\n", "=\r\n"]),
        encoding in 0..3,
    ) {
        let file = format!("{before}{secret}{after}");
        let encoded = match encoding {
            0 => STANDARD.encode(file),
            1 => URL_SAFE.encode(file),
            _ => hex::encode(file),
        };
        let masked = Mask::new([secret.as_str()]).text(&wrapped(&encoded, width, line_break));
        prop_assert!(holds_mark(masked.as_bytes()), "{masked}");
        let joined = masked.replace(line_break, "");
        let decoded = match encoding {
            0 => STANDARD.decode(&joined).ok(),
            1 => URL_SAFE.decode(&joined).ok(),
            _ => hex::decode(&joined).ok(),
        };
        prop_assert!(decoded.is_some(), "{masked}");
        let file = String::from_utf8(decoded.unwrap()).unwrap();
        prop_assert!(file.starts_with(&before) && file.ends_with(&after), "{file}");
        prop_assert!(file.contains(MARK) && !file.contains(&secret), "{file}");
    }

    #[test]
    fn data_without_a_credential_passes_unchanged(
        secret in KEY,
        text in r#"(admin|1234|[ -~é\n]|%2|\\u00|&#)*"#,
        bytes: Vec<u8>,
        charset in prop::sample::select(vec!["utf-8", "utf-16", "latin1", "shift_jis", "none"]),
    ) {
        let mask = Mask::new([secret.as_str(), "admin", "1234"]);
        for body in [text.as_bytes(), &bytes, STANDARD.encode(&text).as_bytes()] {
            prop_assert_eq!(mask.changed_body(body, &format!("text/plain; charset={charset}")), None);
        }
    }
}

async fn streamed(
    mask: &Mask,
    body: &[u8],
    piece: usize,
    content_type: &str,
) -> Result<Vec<u8>, graft_domain::Failure> {
    let pieces: Vec<_> = body.chunks(piece).map(|piece| Ok(Bytes::copy_from_slice(piece))).collect();
    let mut stream = MaskedStream::new(Box::pin(futures_util::stream::iter(pieces)), mask, content_type);
    let mut masked = Vec::new();
    while let Some(chunk) = stream.next_chunk().await? {
        masked.extend(chunk);
    }
    Ok(masked)
}

#[tokio::test]
async fn a_stream_is_masked_as_the_whole_body_is_wherever_it_is_cut() {
    let mask = Mask::new(["k3y/secret", "1234"]);
    let spellings = b"k3y/secret k3y%252Fs\r\n  ecret \"token\": \"1234\" 1234 azN5L3NlY3JldA\xff";
    let body = [vec![b'.'; 135_000], spellings.repeat(60), vec![b'.'; 2000]].concat();
    let whole = mask.replace(&body).unwrap();
    // The first cut falls a fixed distance before the end of the first piece, so it visits each place of the pattern.
    for piece in (140_000..).take(spellings.len()) {
        assert!(streamed(&mask, &body, piece, "").await.unwrap() == whole, "{piece}");
    }
}

#[tokio::test]
async fn a_stream_whose_secret_shows_only_in_its_charset_is_refused() {
    let mask = Mask::new(["clé-secrète-9"]);
    let latin = "text/plain; charset=iso-8859-1";
    assert_eq!(streamed(&mask, b"cl\xe9", 2, latin).await.unwrap(), b"cl\xe9");
    assert!(streamed(&mask, b"cl\xe9-secr\xe8te-9", 2, latin).await.unwrap_err().message.contains("windows-1252"));
}
