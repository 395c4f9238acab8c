//! From `spec.kafka` and the Secrets that it names to the credentials themselves.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Policy, Problem,
    connection::{self, CaRef, CertificateRef, Kafka},
};
use crate::group::{
    names::Mechanism,
    security::{self, *},
    source::BootstrapServers,
};

/// A Secret's values that are text, or why it cannot be read.
pub type SecretData = Result<Arc<BTreeMap<String, Hidden>>, String>;

/// A namespace, and what its resources may use.
pub struct Tenant<'a> {
    pub namespace: &'a str,
    pub secrets: &'a BTreeMap<String, SecretData>,
    pub policy: &'a Policy,
}

impl Kafka {
    pub fn secret_names(&self) -> BTreeSet<&str> {
        let (tls, sasl) = (self.tls.as_ref(), self.sasl.as_ref());
        let names = [
            tls.and_then(|tls| Some(&tls.ca_secret_ref.as_ref()?.name)),
            tls.and_then(|tls| Some(&tls.client_certificate_secret_ref.as_ref()?.name)),
            sasl.and_then(|sasl| Some(&sasl.secret_ref.as_ref()?.name)),
            sasl.and_then(|sasl| Some(&sasl.oauth.as_ref()?.ca_secret_ref.as_ref()?.name)),
        ];
        names.into_iter().flatten().map(|name| name.trim()).collect()
    }
}

impl Tenant<'_> {
    pub fn security(&self, kafka: &Kafka, servers: &BootstrapServers) -> Result<Security, Problem> {
        self.policy.admit_brokers(servers)?;
        let tls = kafka.tls.as_ref().map(|tls| self.tls(tls)).transpose()?;
        Ok(Security { tls, sasl: kafka.sasl.as_ref().map(|sasl| self.sasl(sasl, servers)).transpose()? })
    }

    fn tls(&self, tls: &connection::Tls) -> Result<Tls, Problem> {
        Ok(Tls {
            ca: self.ca("tls.caSecretRef", tls.ca_secret_ref.as_ref())?,
            client: tls.client_certificate_secret_ref.as_ref().map(|it| self.client_certificate(it)).transpose()?,
            verify_hostname: tls.verify_hostname.unwrap_or(true),
        })
    }

    fn ca(&self, field: &'static str, reference: Option<&CaRef>) -> Result<Option<Pem>, Problem> {
        reference.map(|CaRef { name, key }| self.secret(field, name)?.pem(key, &["ca.crt"])).transpose()
    }

    fn client_certificate(&self, reference: &CertificateRef) -> Result<ClientCertificate, Problem> {
        let secret = self.secret("tls.clientCertificateSecretRef", &reference.name)?;
        let password = secret.find(&reference.password_key, &["password"]).map(|(_, password)| password.clone());
        Ok(ClientCertificate {
            chain: secret.pem(&reference.certificate_key, &["tls.crt", "user.crt"])?,
            key: secret.pem(&reference.private_key_key, &["tls.key", "user.key"])?,
            password: if reference.password_key.is_some() { Some(password?) } else { password.ok() },
        })
    }

    fn sasl(&self, sasl: &connection::Sasl, servers: &BootstrapServers) -> Result<Sasl, Problem> {
        let login = || self.login(sasl, &["username"], &["password"]);
        Ok(match sasl.mechanism {
            Mechanism::Plain => Sasl::Plain(login()?),
            Mechanism::ScramSha256 => Sasl::ScramSha256(login()?),
            Mechanism::ScramSha512 => Sasl::ScramSha512(login()?),
            Mechanism::OAuthBearer => Sasl::OAuth(self.oauth(sasl)?),
            Mechanism::AwsMskIam => Sasl::Aws(self.aws(sasl, servers)?),
        })
    }

    fn login(&self, sasl: &connection::Sasl, names: &[&str], passwords: &[&str]) -> Result<Login, Problem> {
        let reference =
            sasl.secret_ref.as_ref().ok_or_else(|| invalid("secretRef", "name the Secret to log in with"))?;
        let secret = self.secret("sasl.secretRef", &reference.name)?;
        // Strimzi's Secrets have the user's name nowhere else.
        let in_jaas = || jaas_options(secret.data.get("sasl.jaas.config")?.reveal()).remove("username");
        let name = match (&sasl.username, secret.find(&reference.username_key, names)) {
            (Some(name), _) => name.clone(),
            (None, Ok((_, name))) => name.reveal().to_owned(),
            (None, Err(missing)) => in_jaas().filter(|_| reference.username_key.is_none()).ok_or(missing)?,
        };
        Ok(Login { name: name.trim().to_owned(), password: secret.find(&reference.password_key, passwords)?.1.clone() })
    }

    fn oauth(&self, sasl: &connection::Sasl) -> Result<OAuth, Problem> {
        let oauth = sasl.oauth.as_ref().ok_or_else(|| invalid("oauth", "OAuthBearer needs its tokenUrl"))?;
        let token_url = oauth.token_url.parse().map_err(|fault| invalid("oauth.tokenUrl", fault))?;
        self.policy.admit_token_server(&token_url)?;
        let extensions = oauth.extensions.iter().flatten().map(|(name, value)| (name.as_str(), value.as_str()));
        let scopes: Vec<_> = oauth.scopes.iter().flatten().map(|scope| scope.trim()).collect();
        Ok(OAuth {
            token_url,
            client: self.login(sasl, &["clientId", "username"], &["clientSecret", "password"])?,
            scopes: scopes.join(" "),
            extensions: security::oauth_extensions(extensions).map_err(|fault| invalid("oauth.extensions", &fault))?,
            ca: self.ca("sasl.oauth.caSecretRef", oauth.ca_secret_ref.as_ref())?,
        })
    }

    fn aws(&self, sasl: &connection::Sasl, servers: &BootstrapServers) -> Result<Aws, Problem> {
        let aws = sasl.aws.clone().unwrap_or_default();
        let region = match &aws.region {
            Some(region) => region.parse(),
            None => Region::of(servers).ok_or("set it, since the brokers' host names hold none"),
        };
        let region = region.map_err(|fault| invalid("aws.region", fault))?;
        let arn = aws.role_arn.as_deref().map(str::trim);
        let keys = match (&sasl.secret_ref, arn) {
            (Some(reference), _) => {
                let Login { name, password } = self.login(sasl, &["AWS_ACCESS_KEY_ID"], &["AWS_SECRET_ACCESS_KEY"])?;
                let session_token = self.secret("sasl.secretRef", &reference.name)?.data.get("AWS_SESSION_TOKEN");
                Some(AwsKeys { id: name, secret: password, session_token: session_token.cloned() })
            }
            (None, Some(arn)) => self.policy.admit_role(self.namespace, arn).map(|()| None)?,
            (None, None) => return Err(invalid("aws.roleArn", "set it, or give keys in secretRef")),
        };
        // The name shows in CloudTrail. AWS takes 64 characters.
        let session_name = format!("evenkeel-{}", self.namespace).chars().take(64).collect();
        Ok(Aws { region, keys, role: arn.map(|arn| AwsRole { arn: arn.to_owned(), session_name }) })
    }

    fn secret<'a>(&'a self, field: &'static str, name: &'a str) -> Result<Secret<'a>, Problem> {
        let name = name.trim();
        match self.secrets.get(name) {
            Some(Ok(data)) => Ok(Secret { field, name, data }),
            Some(Err(cause)) => Err(unusable(field, name, cause)),
            None => Err(unusable(field, name, "has not been read")),
        }
    }
}

fn invalid(field: &str, fault: &str) -> Problem {
    Problem::invalid(&format!("spec.kafka.sasl.{field}"), fault)
}

fn unusable(field: &str, name: &str, cause: &str) -> Problem {
    Problem::new("SecretUnavailable", format!("spec.kafka.{field}: Secret {name:?} {cause}"))
}

struct Secret<'a> {
    field: &'static str,
    name: &'a str,
    data: &'a BTreeMap<String, Hidden>,
}

impl Secret<'_> {
    fn find(&self, chosen: &Option<String>, usual: &[&str]) -> Result<(&String, &Hidden), Problem> {
        let keys = chosen.as_deref().map_or_else(|| usual.to_vec(), |key| vec![key.trim()]);
        let filled = |key: &&str| self.data.get_key_value(*key).filter(|(_, value)| !value.reveal().is_empty());
        keys.iter().find_map(filled).ok_or_else(|| {
            let cause = format!("has no text under {}; add it, or name the key that has it", keys.join(" or "));
            unusable(self.field, self.name, &cause)
        })
    }

    fn pem(&self, chosen: &Option<String>, usual: &[&str]) -> Result<Pem, Problem> {
        let (key, text) = self.find(chosen, usual)?;
        Ok(Pem { origin: format!("{key} in Secret {:?}", self.name), text: text.clone() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const ROLE: &str = "arn:aws:iam::111122223333:role/shop";

    fn resolve(namespace: &str, mut kafka: Value, secret: &[(&str, &str)]) -> Result<Security, Problem> {
        kafka["bootstrapServers"] = "b-1.shop.kafka.eu-west-1.amazonaws.com:9098".into();
        let kafka: Kafka = serde_json::from_value(kafka).unwrap();
        let data = secret.iter().map(|(key, value)| (key.to_string(), Hidden::new(value))).collect();
        let secrets = BTreeMap::from([("login".to_owned(), Ok(Arc::new(data)))]);
        let policy = Policy { aws_roles: vec![format!("shop={ROLE}").parse().unwrap()], ..Policy::default() };
        Tenant { namespace, secrets: &secrets, policy: &policy }
            .security(&kafka, &kafka.bootstrap_servers.parse().unwrap())
    }

    #[test]
    fn strimzis_secret_gives_the_name_and_the_password() {
        let kafka = json!({"sasl": {"mechanism": "scram-sha-512", "secretRef": {"name": "login"}}});
        let jaas = r#"org.apache.kafka.common.security.scram.ScramLoginModule required username="ann" password="pw";"#;
        let login = Login { name: "ann".into(), password: Hidden::new("pw") };
        let found = resolve("shop", kafka, &[("password", "pw\n"), ("sasl.jaas.config", jaas)]);
        assert_eq!(found.unwrap().sasl, Some(Sasl::ScramSha512(login)));
    }

    #[test]
    fn a_missing_key_is_named_and_no_value_is_shown() {
        let kafka = json!({"tls": {"clientCertificateSecretRef": {"name": "login"}}});
        assert_eq!(
            resolve("shop", kafka, &[("user.crt", "x"), ("user.key", "\n")]).unwrap_err().message,
            "spec.kafka.tls.clientCertificateSecretRef: Secret \"login\" has no text under tls.key or user.key; \
             add it, or name the key that has it"
        );
    }

    #[test]
    fn the_operators_identity_serves_only_for_a_role_allowed_in_that_namespace() {
        let with = |aws: Value| json!({"tls": {}, "sasl": {"mechanism": "AWS_MSK_IAM", "aws": aws}});
        let Some(Sasl::Aws(aws)) = resolve("shop", with(json!({"roleArn": ROLE})), &[]).unwrap().sasl else { panic!() };
        assert_eq!((aws.region.as_str(), aws.role.unwrap().arn.as_str()), ("eu-west-1", ROLE));
        assert_eq!(resolve("other", with(json!({"roleArn": ROLE})), &[]).unwrap_err().reason, "NotAllowed");
        assert_eq!(
            resolve("shop", with(json!({"roleArn": format!("{ROLE}2")})), &[]).unwrap_err().reason,
            "NotAllowed"
        );
        assert_eq!(resolve("shop", with(json!({})), &[]).unwrap_err().reason, "InvalidSpec");
    }
}
