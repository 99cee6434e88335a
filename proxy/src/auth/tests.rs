use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::Method;
use serde_json::{Value, json};

use super::*;
use crate::check_secrets;
use crate::testing::{credential, secrets, setup};

#[test]
fn a_user_name_is_masked_only_where_it_is_the_key() {
    for (username, password, is_masked) in [
        ("sk_1234", "", true),
        ("0123456789abcdef0123456789abcdef", "any-thing", true),
        ("admin", "", false),
        ("someone.with.a.long.name@example.com", "hush-hush", false),
        ("AC0123456789abcdef0123456789abcdef", "fedcba9876543210fedcba9876543210", false),
    ] {
        let masking = Mask::of(&Scheme::Basic, &credential(&[("username", username), ("password", password)]));
        assert_eq!(masking.text(username), if is_masked { "[redacted]" } else { username });
        assert!(password.is_empty() || masking.text(password) == "[redacted]");
    }
}

const KEY: &str = "123456:AAE-s3cr3t_0123456789abcdefghij";

/// The request as it leaves, for a connection to `https://api.example.com` with these settings.
fn applied(config: Value, secrets: &[(&str, &str)], mut request: Outgoing) -> Result<Outgoing, Failure> {
    let mut proposal = json!({ "vendor": "v", "primaryHost": "api.example.com" });
    proposal.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
    apply(&setup(proposal), &credential(secrets), &mut request, "2013-05-24T00:00:00Z".parse().unwrap())?;
    Ok(request)
}

fn get(url: &str) -> Outgoing {
    Outgoing::new(Method::GET, url.parse().unwrap())
}

#[test]
fn a_key_in_the_path_follows_the_base_path_and_can_be_taken_out_again() {
    for (base, prefix, path, sent) in [
        ("", "/bot", "/getMe?a=1", "/botK/getMe?a=1"),
        ("", "/bot", "/", "/botK"),
        ("/v6", "/", "/v6/latest/USD", "/v6/K/latest/USD"),
        ("/v6", "/key/", "/v6", "/v6/key/K"),
        ("/v6", "/", "/v60/x", "/K/v60/x"),
    ] {
        let config = json!({
            "vendor": "v", "primaryHost": format!("api.example.com{base}"), "scheme": "api_key_path", "pathPrefix": prefix,
        });
        let plain = get(&format!("https://api.example.com{path}"));
        let url = applied(config.clone(), &[("apiKey", KEY)], plain.clone()).unwrap().url;
        assert_eq!(url.as_str(), format!("https://api.example.com{}", sent.replace('K', KEY)));
        let back = redirect::with_credential(&setup(config), &credential(&[("apiKey", KEY)]), &url, &url);
        assert_eq!(back, Some(plain.url));
    }
}

#[test]
fn a_key_in_the_body_replaces_the_tools_own_in_each_kind_of_body() {
    let sent = |method, content_type: &str, body: &'static str| {
        let mut request = Outgoing { method, body: body.into(), ..get("https://api.example.com/") };
        if !content_type.is_empty() {
            request.headers.insert("content-type", content_type.parse().unwrap());
        }
        let config = json!({ "scheme": "api_keys", "keys": "body secret" });
        applied(config, &[("secret", "a&\"b")], request).map(|request| String::from_utf8(request.body.into()).unwrap())
    };
    let post = |content_type, body| sent(Method::POST, content_type, body);
    assert_eq!(post("", "").unwrap(), r#"{"secret":"a&\"b"}"#);
    assert_eq!(
        post("application/json; charset=utf-8", r#"{"secret":"mine","n":12345678901234567890.10}"#).unwrap(),
        r#"{"n":12345678901234567890.10,"secret":"a&\"b"}"#
    );
    assert_eq!(post("application/x-www-form-urlencoded", "%73ecret=mine&q=a+b").unwrap(), "q=a+b&secret=a%26%22b");
    assert_eq!(
        post("multipart/form-data; boundary=\"x\"", "--x--\r\n").unwrap(),
        "--x\r\nContent-Disposition: form-data; name=\"secret\"\r\n\r\na&\"b\r\n--x--\r\n"
    );
    for refused in [
        sent(Method::GET, "", ""),
        post("application/json", "[1]"),
        post("text/plain", "note"),
        post("multipart/form-data; boundary=x; boundary=y", "--x--"),
    ] {
        assert!(refused.unwrap_err().message.contains("sends its key `secret` in the body"));
    }
}

#[test]
fn every_named_key_is_masked_whatever_its_name() {
    let scheme =
        setup(json!({ "vendor": "v", "primaryHost": "a.example", "scheme": "api_keys", "keys": "query clientId" }))
            .scheme;
    assert_eq!(Mask::of(&scheme, &credential(&[("clientId", KEY)])).text(KEY), "[redacted]");
}

/// The key and the signatures are the examples in S3's API reference, under "Signature Calculations for the
/// Authorization Header".
#[test]
fn s3_requests_get_the_signatures_that_aws_documents() {
    let secrets =
        [("accessKeyId", "AKIAIOSFODNN7EXAMPLE"), ("secretAccessKey", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")];
    let signed = |request| {
        applied(json!({ "scheme": "aws_sigv4", "region": "us-east-1", "service": "s3" }), &secrets, request).unwrap()
    };
    let at = |path: &str| get(&format!("https://examplebucket.s3.amazonaws.com{path}"));
    let mut ranged = at("/test.txt");
    ranged.headers.insert("range", "bytes=0-9".parse().unwrap());
    let mut put = Outgoing { method: Method::PUT, body: "Welcome to Amazon S3.".into(), ..at("/test$file.text") };
    put.headers.insert("date", "Fri, 24 May 2013 00:00:00 GMT".parse().unwrap());
    put.headers.insert("x-amz-storage-class", "REDUCED_REDUNDANCY".parse().unwrap());
    for (request, signature) in [
        (ranged, "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"),
        (put, "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"),
        (at("/?lifecycle"), "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"),
        (at("/?max-keys=2&prefix=J"), "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"),
    ] {
        let request = signed(request);
        assert!(request.headers["authorization"].to_str().unwrap().ends_with(signature), "{}", request.url);
    }
    let odd = signed(at("/a//b+c (1)%2f.txt?prefix=a+b/c*&&x")).url;
    assert_eq!((odd.path(), odd.query()), ("/a//b%2Bc%20%281%29%2F.txt", Some("prefix=a%20b%2Fc%2A&x")));
}

#[test]
fn a_key_file_is_read_however_it_was_saved_or_pasted_and_its_key_is_masked() {
    let pair = RsaKeyPair::generate(KeySize::Rsa2048).unwrap();
    let base64 = STANDARD.encode(pair.as_der().unwrap().as_ref());
    let lines: Vec<_> = base64.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).collect();
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", lines.join("\n"));
    let file = format!("{:#}\n", json!({ "client_email": "robot@p.example", "private_key": pem }));
    let scheme = |config| {
        setup(json!({ "vendor": "v", "primaryHost": "a.example", "scheme": "jwt_bearer", "schemeConfig": config }))
            .scheme
    };
    let google = scheme(json!({ "scopes": "a" }));
    let github = scheme(json!({ "appId": "1", "installationId": "2" }));

    for (scheme, clean) in [(&google, &file), (&github, &pem)] {
        let Scheme::JwtBearer(grant) = scheme else { panic!("not a key file's scheme") };
        for typed in [
            clean.clone(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', ""),
            clean.replace('\n', " "),
        ] {
            let kept =
                Credential { secrets: check_secrets(scheme, secrets(&[("keyFile", &typed)])).unwrap(), tokens: None };
            let token = KeyFile::read(kept.secret("keyFile").unwrap(), grant).unwrap().sign(json!({})).unwrap();
            let (message, signature) = token.rsplit_once('.').unwrap();
            let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public_key().as_ref());
            public.verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
            let masked = Mask::of(scheme, &kept).text(&file);
            assert!(
                masked.contains("robot@p.example")
                    && lines.iter().all(|line| line.len() < 16 || !masked.contains(line))
            );
        }
    }
    let elsewhere = json!({ "client_email": "a@b", "private_key": pem, "token_uri": "https://other.example/t" });
    for (scheme, typed, cause) in [
        (&google, pem.clone(), "whole JSON file"),
        (&google, json!({ "web": { "client_id": "1" } }).to_string(), "OAuth client"),
        (&google, elsewhere.to_string(), "token_uri"),
        (&github, file.clone(), ".pem"),
        (&github, pem.replace(lines[3], ""), "damaged"),
        (&github, base64.clone(), "BEGIN and END"),
    ] {
        let invalid = check_secrets(scheme, secrets(&[("keyFile", &typed)])).unwrap_err();
        assert!(invalid.field == "secrets.keyFile" && invalid.message.contains(cause), "{invalid}");
    }
}
