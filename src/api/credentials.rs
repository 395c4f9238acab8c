//! Resolves `spec.kafka`, and the Secrets that it names, to credentials.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    Policy, Problem,
    connection::{self, CaRef, CertificateRef, ClientAssertion, Kafka},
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
            sasl.and_then(|sasl| Some(&sasl.username_secret_ref.as_ref()?.name)),
            sasl.and_then(|sasl| Some(&sasl.oauth.as_ref()?.client_assertion.as_ref()?.secret_ref.name)),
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
        let chain = secret.certificate(reference)?;
        let (key, password) = secret.private_key(reference)?;
        Ok(ClientCertificate { chain, key, password })
    }

    fn sasl(&self, sasl: &connection::Sasl, servers: &BootstrapServers) -> Result<Sasl, Problem> {
        let login = || self.login(sasl, &["username"], &["password"]);
        Ok(match sasl.mechanism {
            Mechanism::Plain => Sasl::Plain(login()?),
            Mechanism::ScramSha256 => Sasl::ScramSha256(login()?),
            Mechanism::ScramSha512 => Sasl::ScramSha512(login()?),
            Mechanism::OAuthBearer if let Some(google) = &sasl.google => {
                let account =
                    google.service_account.parse().map_err(|fault| invalid("google.serviceAccount", fault))?;
                self.policy.admit_service_account(self.namespace, &account)?;
                Sasl::Google(account)
            }
            Mechanism::OAuthBearer => Sasl::OAuth(self.oauth(sasl)?.into()),
            Mechanism::AwsMskIam => Sasl::Aws(self.aws(sasl, servers)?),
        })
    }

    fn login(&self, sasl: &connection::Sasl, names: &[&str], passwords: &[&str]) -> Result<Login, Problem> {
        let reference =
            sasl.secret_ref.as_ref().ok_or_else(|| invalid("secretRef", "name the Secret to log in with"))?;
        let secret = self.secret("sasl.secretRef", &reference.name)?;
        // Strimzi's Secrets hold the user's name only in `sasl.jaas.config`.
        let in_jaas = || jaas_options(secret.data.get("sasl.jaas.config")?.reveal()).remove("username");
        let name = match (self.name_given_apart(sasl, names)?, secret.find(&reference.username_key, names)) {
            (Some(name), _) => name,
            (None, Ok((_, name))) => name.reveal().to_owned(),
            (None, Err(missing)) if reference.username_key.is_none() => in_jaas().ok_or(missing)?,
            (None, Err(missing)) => return Err(missing),
        };
        Ok(Login { name: name.trim().to_owned(), password: secret.find(&reference.password_key, passwords)?.1.clone() })
    }

    fn name_given_apart(&self, sasl: &connection::Sasl, keys: &[&str]) -> Result<Option<String>, Problem> {
        Ok(match (&sasl.username, &sasl.username_secret_ref) {
            (Some(name), _) => Some(name.trim().into()),
            (None, Some(reference)) => {
                let secret = self.secret("sasl.usernameSecretRef", &reference.name)?;
                Some(secret.find(&reference.key, keys)?.1.reveal().trim().into())
            }
            (None, None) => None,
        })
    }

    fn oauth(&self, sasl: &connection::Sasl) -> Result<OAuth, Problem> {
        let lacks_url = || invalid("oauth", "OAuthBearer needs its tokenUrl");
        let (oauth, ids) = (sasl.oauth.as_ref().ok_or_else(lacks_url)?, ["clientId", "username"]);
        let url =
            oauth.token_url.as_deref().map(str::parse).transpose().map_err(|fault| invalid("oauth.tokenUrl", fault))?;
        url.iter().try_for_each(|url| self.policy.admit_token_server(url))?;
        let (url, client_id, proof) = match (&oauth.client_assertion, self.name_given_apart(sasl, &ids)?) {
            (_, id) if oauth.projected_token == Some(true) => {
                let (id, url) = self.policy.oauth_client(self.namespace, id.as_deref(), url.as_ref())?;
                (Some(url), id, Proof::AssertionFile(self.policy.projected_token.clone()))
            }
            (Some(assertion), Some(id)) => (url, id, Proof::Key(self.signing_key(assertion)?)),
            (Some(_), None) => return Err(invalid("username", "set it to the client's id")),
            (None, _) => {
                let Login { name, password } = self.login(sasl, &ids, &["clientSecret", "password"])?;
                (url, name, Proof::Secret(password))
            }
        };
        let extensions = oauth.extensions.iter().flatten().map(|(name, value)| (name.as_str(), value.as_str()));
        let scopes: Vec<_> = oauth.scopes.iter().flatten().map(|scope| scope.trim()).collect();
        Ok(OAuth {
            token_url: url.ok_or_else(lacks_url)?,
            client_id,
            proof,
            scopes: scopes.join(" "),
            audience: oauth.audience.as_deref().unwrap_or_default().trim().into(),
            extensions: security::oauth_extensions(extensions).map_err(|fault| invalid("oauth.extensions", &fault))?,
            ca: self.ca("sasl.oauth.caSecretRef", oauth.ca_secret_ref.as_ref())?,
        })
    }

    fn signing_key(&self, ClientAssertion { secret_ref, key_id }: &ClientAssertion) -> Result<SigningKey, Problem> {
        let secret = self.secret("sasl.oauth.clientAssertion.secretRef", &secret_ref.name)?;
        let ((key, password), certificate) = (secret.private_key(secret_ref)?, secret.certificate(secret_ref));
        let certificate = if secret_ref.certificate_key.is_some() { Some(certificate?) } else { certificate.ok() };
        Ok(SigningKey { key, password, certificate, id: key_id.as_ref().map(|id| id.trim().into()) })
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
            (None, arn) => self.policy.admit_role(self.namespace, arn).map(|()| None)?,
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

    fn certificate(&self, reference: &CertificateRef) -> Result<Pem, Problem> {
        self.pem(&reference.certificate_key, &["tls.crt", "user.crt"])
    }

    /// Also returns the key's password.
    fn private_key(&self, reference: &CertificateRef) -> Result<(Pem, Option<Hidden>), Problem> {
        let key = self.pem(&reference.private_key_key, &["tls.key", "user.key"])?;
        let password = self.find(&reference.password_key, &["password"]).map(|(_, password)| password.clone());
        Ok((key, if reference.password_key.is_some() { Some(password?) } else { password.ok() }))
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
        assert_eq!(resolve("shop", with(json!({})), &[]).unwrap_err().reason, "NotAllowed");
    }
}
