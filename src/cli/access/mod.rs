//! TLS and SASL settings on the command line. Each flag sets a client property, and overrides the properties file.

mod properties;
mod settings;
mod stores;

use std::path::PathBuf;

use self::properties::Properties;
use crate::group::{
    names::{KafkaName, Mechanism, SecurityProtocol},
    security::Security,
    source::BootstrapServers,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Connecting")]
pub struct Access {
    /// Brokers, as host:port with commas between them
    #[arg(long, value_name = "LIST", visible_alias = "bootstrap-server", required_unless_present = "command_config")]
    bootstrap_servers: Option<BootstrapServers>,
    /// A Java, Spring or librdkafka client's properties. Flags win over it
    #[arg(long, short = 'F', value_name = "FILE")]
    command_config: Option<PathBuf>,
    /// Use TLS, and trust the public root CAs. The other --tls flags imply it
    #[arg(long)]
    tls: bool,
    /// Trust these CAs instead (PEM)
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<String>,
    /// A client certificate (PEM)
    #[arg(long, value_name = "FILE")]
    tls_certificate: Option<String>,
    /// Its private key (PEM)
    #[arg(long, value_name = "FILE")]
    tls_key: Option<String>,
    /// That key's password
    #[arg(long, value_name = "TEXT", env = "EVENKEEL_TLS_KEY_PASSWORD", hide_env_values = true)]
    tls_key_password: Option<String>,
    /// Accept a trusted certificate for any host name
    #[arg(long)]
    tls_any_hostname: bool,
    /// Plain, ScramSha256, ScramSha512, OAuthBearer or AwsMskIam
    #[arg(long, value_name = "NAME")]
    sasl_mechanism: Option<Mechanism>,
    /// The user name, or OAuth's client id
    #[arg(long, value_name = "NAME")]
    sasl_username: Option<String>,
    /// The password, or OAuth's client secret. Other users can see a flag, so prefer the variable
    #[arg(long, value_name = "TEXT", env = "EVENKEEL_SASL_PASSWORD", hide_env_values = true)]
    sasl_password: Option<String>,
    /// The token server's endpoint
    #[arg(long, value_name = "URL")]
    oauth_token_url: Option<String>,
    /// The CAs to trust for the token server (PEM)
    #[arg(long, value_name = "FILE")]
    oauth_ca: Option<String>,
    /// A scope to ask for; repeat it for several
    #[arg(long, value_name = "SCOPE")]
    oauth_scope: Vec<String>,
    /// The audience to ask for
    #[arg(long, value_name = "NAME")]
    oauth_audience: Option<String>,
    /// In place of a client secret: a key to sign an assertion with (PEM)
    #[arg(long, value_name = "FILE")]
    oauth_key: Option<String>,
    /// In place of a client secret: a signed assertion, such as a projected token
    #[arg(long, value_name = "FILE", conflicts_with = "oauth_key")]
    oauth_assertion: Option<String>,
    /// For Google's managed Kafka: the service account that this machine's own identity is to act as
    #[arg(long, value_name = "ADDRESS")]
    google_service_account: Option<String>,
    /// A SASL extension; repeat it for several
    #[arg(long, value_name = "NAME=VALUE")]
    oauth_extension: Vec<String>,
    /// For AwsMskIam, whose keys come from the AWS_ variables [default: the region in the brokers' names]
    #[arg(long, value_name = "REGION")]
    aws_region: Option<String>,
    /// A role to assume with those keys
    #[arg(long, value_name = "ARN")]
    aws_role_arn: Option<String>,
}

impl Access {
    pub fn resolve(&self) -> anyhow::Result<(BootstrapServers, Security)> {
        let mut properties = self.command_config.as_deref().map(Properties::read).transpose()?.unwrap_or_default();
        let joined = |values: &[String], by| (!values.is_empty()).then(|| values.join(by));
        for (name, value) in [
            ("ssl.ca.location", self.tls_ca.clone()),
            ("ssl.certificate.location", self.tls_certificate.clone()),
            ("ssl.key.location", self.tls_key.clone()),
            ("ssl.key.password", self.tls_key_password.clone()),
            ("ssl.endpoint.identification.algorithm", self.tls_any_hostname.then(|| "none".into())),
            ("sasl.mechanism", self.sasl_mechanism.map(|mechanism| mechanism.kafka_name().into())),
            ("sasl.username", self.sasl_username.clone()),
            ("sasl.password", self.sasl_password.clone()),
            ("sasl.oauthbearer.token.endpoint.url", self.oauth_token_url.clone()),
            ("https.ca.location", self.oauth_ca.clone()),
            ("sasl.oauthbearer.scope", joined(&self.oauth_scope, " ")),
            ("sasl.oauthbearer.extensions", joined(&self.oauth_extension, ",")),
            ("oauth.audience", self.oauth_audience.clone()),
            ("sasl.oauthbearer.assertion.private.key.file", self.oauth_key.clone()),
            ("sasl.oauthbearer.assertion.file", self.oauth_assertion.clone()),
            ("googleServiceAccount", self.google_service_account.clone()),
            ("bootstrap.servers", self.bootstrap_servers.as_ref().map(ToString::to_string)),
            ("awsRegion", self.aws_region.clone()),
            ("awsRoleArn", self.aws_role_arn.clone()),
        ] {
            value.into_iter().for_each(|value| properties.set(name, value));
        }
        properties.refuse_placeholders()?;
        let servers = match &self.bootstrap_servers {
            Some(servers) => servers.clone(),
            None => properties.parse(&["bootstrap.servers", "metadata.broker.list"], "--bootstrap-servers")?,
        };
        let in_file = match properties.get(&["security.protocol"]) {
            Some(_) => properties.parse(&["security.protocol"], "--tls")?,
            None => SecurityProtocol::Plaintext,
        };
        let files = [&self.tls_ca, &self.tls_certificate, &self.tls_key];
        let tls = self.tls || self.tls_any_hostname || files.iter().any(|file| file.is_some());
        let sasl = self.sasl_mechanism.is_some()
            || self.sasl_username.is_some()
            || self.oauth_token_url.is_some()
            || self.google_service_account.is_some();
        let protocol = SecurityProtocol::of(tls || in_file.has_tls(), sasl || in_file.has_sasl());
        servers.agree_with(protocol)?;
        if let Some(name) = properties.login_setting()
            && !protocol.has_sasl()
        {
            eprintln!("warning: {name:?} is not used, as no security.protocol turns SASL on");
        }
        let security = settings::security(&properties, protocol, &servers)?;
        Ok((servers, security))
    }
}
