//! S3 on moto, which checks every signature with botocore.

use super::*;

/// Starts moto with a user who may do anything in S3, and gives its URL and that user's secrets.
pub async fn moto() -> (Process, String, Value) {
    let port = free_port().to_string();
    let mut command = Command::new(peer("python/bin/moto_server"));
    // The three requests that make the user are the only ones that it does not check.
    command.env("INITIAL_NO_AUTH_ACTION_COUNT", "3").env("AWS_EC2_METADATA_DISABLED", "true");
    let mut process = Process::spawn(command.args(["-H", "127.0.0.1", "-p", &port]));
    process.line_after("Running on").await.expect("moto did not start");
    let url = format!("http://127.0.0.1:{port}");

    let iam = async |action: &str, more: &[(&str, &str)]| {
        let form = [&[("Action", action), ("Version", "2010-05-08"), ("UserName", "owner")], more].concat();
        let scope =
            "AWS4-HMAC-SHA256 Credential=setup/20270101/us-east-1/iam/aws4_request, SignedHeaders=host, Signature=0";
        let reply = http().post(&url).header("authorization", scope).form(&form).send().await.unwrap();
        reply.error_for_status().unwrap().text().await.unwrap()
    };
    let policy =
        json!({ "Version": "2012-10-17", "Statement": [{ "Effect": "Allow", "Action": "s3:*", "Resource": "*" }] });
    iam("CreateUser", &[]).await;
    iam("PutUserPolicy", &[("PolicyName", "s3"), ("PolicyDocument", &policy.to_string())]).await;
    let key = iam("CreateAccessKey", &[]).await;
    let element = |name: &str| key.split_once(&format!("<{name}>")).unwrap().1.split_once('<').unwrap().0.to_owned();
    let secrets = json!({ "accessKeyId": element("AccessKeyId"), "secretAccessKey": element("SecretAccessKey") });
    (process, url, secrets)
}

#[tokio::test]
#[ignore = "needs moto"]
async fn s3_lists_gets_and_puts_with_checked_signatures() {
    let bench = Bench::open().await;
    let (_moto, url, secrets) = moto().await;
    bench.server.secret(&text(&secrets["secretAccessKey"]));
    let config = json!({ "region": "us-east-1", "service": "s3" });
    let fields = json!({ "primaryHost": url, "scheme": "aws_sigv4", "schemeConfig": config, "secrets": secrets });
    let connection = bench.connect(fields).await;

    bench.approved("acme__put", json!({ "path": "/notes" })).await.value();
    assert!(text(&bench.get("/").await.value()).contains("<Name>notes</Name>"));
    for name in ["plain.txt", "2027/a b+c (final).txt", "größe=1&x,y@z.txt"] {
        let path = format!("/notes/{name}");
        let body = format!("The text of {name}");
        let headers = json!({ "content-type": "text/plain; charset=utf-8", "x-amz-meta-by": "graft" });
        bench.mcp.call("acme__put", json!({ "path": path, "headers": headers, "body": body })).await.value();
        assert_eq!(bench.get(&path).await.value(), body);
    }
    let listed = text(&bench.get("/notes?prefix=2027&list-type=2").await.value());
    assert!(listed.contains("<Key>2027/a b+c (final).txt</Key>") && !listed.contains("plain.txt"), "{listed}");
    bench.assert_nothing_shows_a_secret(&connection).await;

    let wrong = json!({ "secrets": { "accessKeyId": secrets["accessKeyId"], "secretAccessKey": bench.secret() } });
    bench.server.patch(&format!("/connections/{}", connection.id), wrong).await.ok();
    let refused = bench.get("/notes/plain.txt").await.failed("vendor_error");
    assert!(refused.to_string().contains("SignatureDoesNotMatch"), "{refused}");
}
