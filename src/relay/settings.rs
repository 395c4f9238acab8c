//! The relay's variables, checked.

use std::{fmt::Display, path::PathBuf, str::FromStr};

use anyhow::{Context, anyhow, bail, ensure};

use crate::group::{
    names::Mechanism,
    security::{Aws, AwsRole, Region},
    source::BootstrapServers,
};
use crate::sidecar::{
    launch::{self, relay::*},
    server,
};

/// With a suffix, it is still within Kafka's 249.
const LONGEST_ID: usize = 230;

pub struct Settings {
    pub control: server::Settings,
    pub instance_id: Option<String>,
    /// The own group first.
    pub groups: Vec<String>,
    pub go_file: Option<PathBuf>,
    pub state_folder: PathBuf,
    pub servers: BootstrapServers,
    pub port: u16,
    pub tls: Option<TlsFiles>,
    pub aws: Option<Aws>,
}

#[derive(Clone)]
pub struct TlsFiles {
    pub ca: Option<Files>,
    pub certificate_and_key: Option<(Files, Files)>,
    pub key_password: Option<Files>,
    pub verify_hostname: bool,
}

/// Where one file may be.
#[derive(Clone)]
pub struct Files {
    pub variable: &'static str,
    pub paths: String,
}

pub struct Variables<F>(pub F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    fn optional<T: FromStr<Err: Display>>(&self, name: &str) -> anyhow::Result<Option<T>> {
        let text = self.0(name).filter(|text| !text.trim().is_empty());
        text.map(|text| text.trim().parse().map_err(|fault| anyhow!("{name} is {text:?}: {fault}"))).transpose()
    }

    fn required<T: FromStr<Err: Display>>(&self, name: &str) -> anyhow::Result<T> {
        self.optional(name)?.with_context(|| missing(name))
    }

    fn switch(&self, name: &str) -> anyhow::Result<Option<bool>> {
        Variables(|name: &str| self.0(name).map(|text| text.to_lowercase())).optional(name)
    }

    pub fn control_port(&self) -> anyhow::Result<u16> {
        self.required::<std::num::NonZeroU16>(CONTROL_PORT_VARIABLE).map(Into::into)
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let (pod_uid, instance_id) =
            (self.required::<String>(POD_UID_VARIABLE)?, self.optional::<String>(INSTANCE_ID_VARIABLE)?);
        for (name, value) in [(POD_UID_VARIABLE, Some(&pod_uid)), (INSTANCE_ID_VARIABLE, instance_id.as_ref())] {
            let is_name = |it: &String| {
                it.len() <= LONGEST_ID && it.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            };
            ensure!(
                value.is_none_or(is_name),
                "{name} must be at most {LONGEST_ID} letters, digits, dots, hyphens and underscores"
            );
        }
        let port = self.optional::<std::num::NonZeroU16>(PORT_VARIABLE)?.map_or(DEFAULT_PORT, Into::into);
        let (control_port, servers) = (self.control_port()?, self.required(BOOTSTRAP_SERVERS_VARIABLE)?);
        ensure!(port != control_port, "{PORT_VARIABLE} and {CONTROL_PORT_VARIABLE} are both {port}; change one");
        let is_itself = |(host, its_port)| its_port == port && [HOST, "localhost"].contains(&host);
        ensure!(
            !BootstrapServers::iter(&servers).any(is_itself),
            "{BOOTSTRAP_SERVERS_VARIABLE} names the relay itself; name the brokers"
        );
        Ok(Settings {
            groups: self.groups()?,
            go_file: self.optional(GO_FILE_VARIABLE)?,
            control: server::Settings {
                port: control_port,
                pod_uid,
                ticket_hash: self.required(TICKET_HASH_VARIABLE)?,
                public_key: self.optional(launch::PUBLIC_KEY_VARIABLE)?,
                longest_hold: launch::longest_hold(self.optional(launch::LONGEST_HOLD_VARIABLE)?)
                    .map_err(anyhow::Error::msg)?,
                own_hook_url: self.optional(launch::OWN_HOOK_URL_VARIABLE)?,
            },
            state_folder: self.optional(STATE_FOLDER_VARIABLE)?.unwrap_or_else(|| DEFAULT_STATE_FOLDER.into()),
            tls: self.tls()?,
            aws: self.aws(&servers)?,
            instance_id,
            servers,
            port,
        })
    }

    /// Spaces are part of a group's id.
    fn groups(&self) -> anyhow::Result<Vec<String>> {
        let own = self.0(GROUP_ID_VARIABLE).filter(|id| !id.is_empty()).with_context(|| missing(GROUP_ID_VARIABLE))?;
        let more =
            self.optional::<String>(ADDITIONAL_GROUPS_VARIABLE)?.map(|list| serde_json::from_str(&list)).transpose();
        let more =
            more.with_context(|| format!(r#"{ADDITIONAL_GROUPS_VARIABLE} must be a JSON list, as in ["audit"]"#))?;
        Ok([vec![own], more.unwrap_or_default()].concat())
    }

    fn tls(&self) -> anyhow::Result<Option<TlsFiles>> {
        let files = |variable| anyhow::Ok(self.optional(variable)?.map(|paths| Files { variable, paths }));
        let (ca, key_password) = (files(TLS_CA_FILE_VARIABLE)?, files(TLS_KEY_PASSWORD_FILE_VARIABLE)?);
        let certificate_and_key = match (files(TLS_CERTIFICATE_FILE_VARIABLE)?, files(TLS_KEY_FILE_VARIABLE)?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("set both {TLS_CERTIFICATE_FILE_VARIABLE} and {TLS_KEY_FILE_VARIABLE}, or neither"),
        };
        let is_on = self.switch(TLS_VARIABLE)?.unwrap_or(false);
        ensure!(
            is_on || (ca.is_none() && certificate_and_key.is_none()),
            "files for TLS are named, so set {TLS_VARIABLE} to true"
        );
        let verify_hostname = self.switch(TLS_VERIFY_HOSTNAME_VARIABLE)?.unwrap_or(true);
        Ok(is_on.then_some(TlsFiles { ca, certificate_and_key, key_password, verify_hostname }))
    }

    fn aws(&self, servers: &BootstrapServers) -> anyhow::Result<Option<Aws>> {
        let Some(mechanism) = self.optional::<Mechanism>(SASL_MECHANISM_VARIABLE)? else { return Ok(None) };
        ensure!(
            mechanism == Mechanism::AwsMskIam,
            "{SASL_MECHANISM_VARIABLE} can only be AWS_MSK_IAM; unset it, and the app's own login passes through"
        );
        ensure!(self.switch(TLS_VARIABLE)? == Some(true), "AWS_MSK_IAM needs TLS, so set {TLS_VARIABLE} to true");
        let region = self.optional(AWS_REGION_VARIABLE)?.or_else(|| Region::of(servers));
        let region =
            region.with_context(|| format!("the brokers' names hold no region, so set {AWS_REGION_VARIABLE}"))?;
        let role =
            self.optional(AWS_ROLE_ARN_VARIABLE)?.map(|arn| AwsRole { arn, session_name: "evenkeel-relay".into() });
        Ok(Some(Aws { region, keys: None, role }))
    }
}

fn missing(name: &str) -> String {
    format!("{name} is not set; the operator adds this program to its pods")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(changes: &[(&str, &str)]) -> anyhow::Result<Settings> {
        let least = [
            ("RELAY_POD_UID", "uid"),
            ("RELAY_GROUP_ID", " orders, eu"),
            ("RELAY_TICKET_HASH", "abc"),
            ("RELAY_CONTROL_PORT", "19742\r\n"),
            ("RELAY_BOOTSTRAP_SERVERS", "b-1.x.kafka.eu-west-1.amazonaws.com:9098"),
        ];
        Variables(|name: &str| changes.iter().chain(&least).find(|it| it.0 == name).map(|it| it.1.into())).settings()
    }

    #[test]
    fn little_must_be_set() {
        let settings = read(&[("RELAY_INSTANCE_ID", ""), ("RELAY_ADDITIONAL_GROUPS", r#"["a,b"]"#)]).unwrap();
        assert_eq!((settings.port, settings.control.port, settings.instance_id), (19_092, 19_742, None));
        assert_eq!(
            (settings.groups, settings.state_folder),
            (vec![" orders, eu".into(), "a,b".into()], "/dev/shm".into())
        );
        let msk = read(&[("RELAY_TLS", " True"), ("RELAY_SASL_MECHANISM", "AwsMskIam")]).unwrap();
        assert!(msk.tls.unwrap().verify_hostname && msk.aws.unwrap().region.as_str() == "eu-west-1");
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (name, value) in [
            ("RELAY_GROUP_ID", ""),
            ("RELAY_POD_UID", "../x"),
            ("RELAY_INSTANCE_ID", "a b"),
            ("RELAY_ADDITIONAL_GROUPS", "a,b"),
            ("HOLD_LONGEST_SECONDS", "1m"),
            ("RELAY_PORT", "0"),
            ("RELAY_PORT", "19742"),
            ("RELAY_BOOTSTRAP_SERVERS", "localhost:19092"),
            ("RELAY_TLS", "yes"),
            ("RELAY_TLS_KEY_FILE", "/key"),
            ("RELAY_SASL_MECHANISM", "PLAIN"),
        ] {
            let fault = read(&[(name, value)]).err().unwrap().to_string();
            assert!(fault.contains(name), "{fault}");
        }
        for without_tls in [("RELAY_TLS_CA_FILE", "/ca"), ("RELAY_SASL_MECHANISM", "AWS_MSK_IAM")] {
            assert!(read(&[without_tls]).err().unwrap().to_string().contains("RELAY_TLS to true"));
        }
    }
}
