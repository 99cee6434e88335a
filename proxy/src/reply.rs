use bytes::Bytes;

/// What came back, decoded, with the credential masked in every part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// Where the request ended, after redirects.
    pub url: String,
    /// For a redirect that was not followed, the host that the connection lacks.
    pub foreign_redirect: Option<String>,
}

impl Reply {
    /// The first header of that lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// Whether it is a 401, or a 403 that is no rate limit.
    pub fn rejects_credential(&self) -> bool {
        self.status == 401 || (self.status == 403 && !self.is_rate_limit())
    }

    /// GitHub reports a rate limit in headers or in its message, and Google in an error's `reason`.
    fn is_rate_limit(&self) -> bool {
        let exhausted = |(name, value): &(String, String)| {
            name == "retry-after" || (name.replace('-', "").ends_with("ratelimitremaining") && value.trim() == "0")
        };
        let start = self.body.iter().take(4096).filter(|byte| byte.is_ascii_alphabetic());
        let letters: String = start.map(|byte| char::from(byte.to_ascii_lowercase())).collect();
        let phrases = ["ratelimit", "limitexceeded", "quotaexceeded", "toomanyrequests"];
        self.headers.iter().any(exhausted) || phrases.iter().any(|phrase| letters.contains(phrase))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_not_a_rejected_credential() {
        let rejects = |status, (name, value): (&str, &str), body: &'static str| {
            let headers = vec![(name.to_owned(), value.to_owned())];
            Reply { status, headers, body: body.into(), ..Reply::default() }.rejects_credential()
        };
        let plenty = ("x-ratelimit-remaining", "4999");
        assert!(rejects(401, plenty, ""));
        assert!(rejects(403, plenty, r#"{"message":"Resource not accessible by personal access token"}"#));
        assert!(!rejects(403, ("x-ratelimit-remaining", "0"), ""));
        assert!(!rejects(403, ("retry-after", "60"), ""));
        assert!(!rejects(403, plenty, r#"{"message":"You have exceeded a secondary rate limit."}"#));
        assert!(!rejects(403, plenty, r#"{"error":{"errors":[{"reason":"dailyLimitExceeded"}]}}"#));
        assert!(!rejects(404, plenty, ""));
    }
}
