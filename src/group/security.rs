//! The TLS and SASL settings for a cluster. They hold the credentials themselves, and no references to Secrets.

use std::{collections::BTreeMap, fmt, path::PathBuf, str::FromStr, sync::Arc, sync::LazyLock};

use hyper::Uri;
use regex::Regex;

use super::{
    names::{Mechanism, SecurityProtocol},
    source::BootstrapServers,
};

/// Text that must not reach a log or a status.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hidden(Arc<str>);

impl Hidden {
    /// Drops the line end that `echo` and editors add.
    pub fn new(text: &str) -> Self {
        Self(text.trim_end_matches(['\r', '\n']).into())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pem {
    /// Where the user put it, for messages.
    pub origin: String,
    pub text: Hidden,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Security {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tls {
    /// `None` trusts the public roots.
    pub ca: Option<Pem>,
    pub client: Option<ClientCertificate>,
    pub verify_hostname: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClientCertificate {
    pub chain: Pem,
    pub key: Pem,
    pub password: Option<Hidden>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sasl {
    Plain(Login),
    ScramSha256(Login),
    ScramSha512(Login),
    OAuth(Box<OAuth>),
    Aws(Aws),
    Google(ServiceAccount),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Login {
    pub name: String,
    pub password: Hidden,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OAuth {
    pub token_url: Url,
    pub client_id: String,
    pub proof: Proof,
    /// Separated by spaces.
    pub scopes: String,
    /// Empty for none.
    pub audience: String,
    pub extensions: BTreeMap<String, String>,
    /// For the token server. `None` trusts the public roots.
    pub ca: Option<Pem>,
}

/// How an OAuth client shows who it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Proof {
    Secret(Hidden),
    Key(SigningKey),
    /// An assertion that someone else has signed.
    Assertion(Hidden),
    AssertionFile(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SigningKey {
    pub key: Pem,
    pub password: Option<Hidden>,
    pub certificate: Option<Pem>,
    pub id: Option<String>,
}

/// A Google service account's address. It becomes part of a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServiceAccount(String);

impl ServiceAccount {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ServiceAccount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = text.trim().to_ascii_lowercase();
        let is_plain = address.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_".contains(c));
        let fault = "must be a service account's address, such as orders@shop.iam.gserviceaccount.com";
        (is_plain && address.contains('@')).then_some(Self(address)).ok_or(fault)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aws {
    pub region: Region,
    /// `None` takes this process's own identity.
    pub keys: Option<AwsKeys>,
    pub role: Option<AwsRole>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AwsKeys {
    pub id: String,
    pub secret: Hidden,
    pub session_token: Option<Hidden>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AwsRole {
    pub arn: String,
    pub session_name: String,
}

impl Security {
    pub fn protocol(&self) -> SecurityProtocol {
        SecurityProtocol::of(self.tls.is_some(), self.sasl.is_some())
    }
}

impl SecurityProtocol {
    pub fn of(tls: bool, sasl: bool) -> Self {
        match (tls, sasl) {
            (false, false) => Self::Plaintext,
            (true, false) => Self::Ssl,
            (false, true) => Self::SaslPlaintext,
            (true, true) => Self::SaslSsl,
        }
    }

    pub fn has_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    pub fn has_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

impl Sasl {
    pub fn mechanism(&self) -> Mechanism {
        match self {
            Self::Plain(_) => Mechanism::Plain,
            Self::ScramSha256(_) => Mechanism::ScramSha256,
            Self::ScramSha512(_) => Mechanism::ScramSha512,
            Self::OAuth(_) | Self::Google(_) => Mechanism::OAuthBearer,
            Self::Aws(_) => Mechanism::AwsMskIam,
        }
    }
}

/// An http or https address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Url {
    pub is_https: bool,
    /// In lower case. An IPv6 address comes without its brackets.
    pub host: String,
    pub port: u16,
    pub uri: Uri,
}

impl FromStr for Url {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "must be a URL such as https://login.example.com/token, with no user or password in it";
        let uri: Uri = text.trim().parse().map_err(|_| FORM)?;
        let authority = uri.authority().filter(|it| !it.as_str().contains('@') && !it.host().is_empty()).ok_or(FORM)?;
        let is_https = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(FORM),
        };
        let port = if authority.as_str() == authority.host() {
            if is_https { 443 } else { 80 }
        } else {
            authority.port_u16().ok_or(FORM)?
        };
        Ok(Self { is_https, host: authority.host().trim_matches(['[', ']']).to_ascii_lowercase(), port, uri })
    }
}

/// An AWS region. Its form is checked strictly, because it becomes part of a host name that credentials are sent to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region(String);

impl Region {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Reads the region from MSK's host names.
    pub fn of(servers: &BootstrapServers) -> Option<Self> {
        servers.iter().find_map(|(host, _)| host.rsplit('.').find_map(|label| label.parse().ok()))
    }
}

impl FromStr for Region {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.trim().to_ascii_lowercase();
        let is_word = |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase());
        match name.split('-').collect::<Vec<_>>().as_slice() {
            [words @ .., number]
                if words.len() >= 2
                    && words[0].len() <= 4
                    && words.iter().all(is_word)
                    && number.parse::<u8>().is_ok() =>
            {
                Ok(Self(name))
            }
            _ => Err("must be an AWS region, such as eu-west-1"),
        }
    }
}

/// Takes Java's `extension_` prefix off the names. The error names the one that SASL cannot carry.
pub fn oauth_extensions<'a>(
    given: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<BTreeMap<String, String>, String> {
    let clean = |(name, value): (&str, &str)| {
        let (name, value) = (name.trim().trim_start_matches("extension_"), value.trim());
        let is_name = !name.is_empty() && name != "auth" && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_value = !value.is_empty() && value.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        let fault = || format!("{name:?}: an extension's name is letters alone, and its value printable ASCII");
        (is_name && is_value).then(|| (name.to_owned(), value.to_owned())).ok_or_else(fault)
    };
    given.into_iter().map(clean).collect()
}

/// The options of a `sasl.jaas.config`.
pub fn jaas_options(line: &str) -> BTreeMap<String, String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r#"([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#, r"\\(.)"]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [option, escape] = &*PATTERNS;
    let options = option.captures_iter(line).map(|found| found.extract::<2>().1);
    options.map(|[name, value]| (name.to_owned(), escape.replace_all(value, "$1").into_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_loses_its_line_end_and_never_prints() {
        let password = Hidden::new(" p w \r\n");
        assert_eq!((password.reveal(), format!("{password:?}").as_str()), (" p w ", "(hidden)"));
    }

    #[test]
    fn a_url_has_one_plain_host() {
        let at = |text: &str| text.parse::<Url>().map(|url| (url.is_https, url.host, url.port)).ok();
        assert_eq!(at(" HTTPS://Login.Example.com/token\n"), Some((true, "login.example.com".into(), 443)));
        assert_eq!(at("http://[::1]:8080"), Some((false, "::1".into(), 8080)));
        for text in ["file:///var/run/token", "login.example.com/token", "https://a:b@c/", "https://a:99999/"] {
            assert_eq!(at(text), None, "{text}");
        }
    }

    #[test]
    fn a_region_cannot_lead_to_another_host() {
        assert_eq!(" US-Gov-West-1".parse(), Ok(Region("us-gov-west-1".into())));
        for text in ["s3", "s3-us-west-2", "eu-west-1.example.com/", "eu-1", ""] {
            assert!(text.parse::<Region>().is_err(), "{text}");
        }
        let servers = "b-1.my-own-2.abc123.c3.kafka.eu-west-1.amazonaws.com:9098".parse().unwrap();
        assert_eq!(Region::of(&servers), Some(Region("eu-west-1".into())));
    }

    #[test]
    fn extensions_may_have_javas_prefix_but_no_separator() {
        let clean = oauth_extensions([("extension_logicalCluster", "lkc-1\n"), ("pool", "a b")]).unwrap();
        assert_eq!(clean, [("logicalCluster".into(), "lkc-1".into()), ("pool".into(), "a b".into())].into());
        for bad in [("auth", "x"), ("a-b", "x"), ("a", "x\u{1}auth=y"), ("a", "")] {
            assert!(oauth_extensions([bad]).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn jaas_options_come_in_any_quotes() {
        let options = jaas_options(r#"a.b.LoginModule required username = 'ann' password="p\"w=;x" debug=true;"#);
        assert_eq!(options.values().collect::<Vec<_>>(), ["true", "p\"w=;x", "ann"]);
    }
}
