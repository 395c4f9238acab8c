//! The way to the brokers: sockets, TLS from files that may be replaced at any time, and the token for MSK.

use std::{
    cell::{Cell, RefCell},
    fs, io,
    rc::Rc,
    sync::Arc,
};

use anyhow::{Context, anyhow};

use super::{
    log::Log,
    settings::{Files, Settings, TlsFiles},
};
use crate::{
    group::{
        security::{Aws, ClientCertificate, Hidden, Pem, Security, Tls},
        source::BootstrapServers,
    },
    kafka::{Address, Dialer, Endpoint, Stream, first_success},
};

pub struct Upstream {
    servers: BootstrapServers,
    /// Each bootstrap starts at another server, so that one which is stalled does not catch every retry.
    bootstraps: Cell<usize>,
    files: Option<TlsFiles>,
    aws: Option<Aws>,
    /// With the files' contents when they last made sense.
    dialer: RefCell<(Option<Tls>, Rc<Dialer>)>,
    /// The first dialer, which keeps the token when the TLS files change.
    tokens: Rc<Dialer>,
    log: Rc<Log>,
}

impl Upstream {
    pub async fn new(settings: &Settings, log: Rc<Log>) -> anyhow::Result<Self> {
        let (servers, files) = (settings.servers.clone(), settings.tls.clone());
        let tls = files.as_ref().map(read_tls).transpose()?;
        let tokens = dialer(&servers, tls.clone()).await?;
        let dialer = (tls, tokens.clone()).into();
        Ok(Self { servers, bootstraps: Cell::new(0), files, aws: settings.aws.clone(), dialer, tokens, log })
    }

    /// With no address, any of the bootstrap servers.
    pub async fn connect(
        &self,
        broker: Option<Address>,
        receive_buffer: Option<u32>,
    ) -> anyhow::Result<(Address, Stream)> {
        if let Err(error) = self.reload().await {
            self.log.fault(format!("keeping the earlier TLS files: {error:#}"));
        }
        let addresses = broker.map_or_else(|| self.next_bootstrap(), |address| vec![address]);
        let dialer = &self.dialer();
        let attempt = |address: Address| async move {
            dialer.socket(&address, receive_buffer).await.map(|stream| (address, stream))
        };
        first_success(addresses.into_iter().map(attempt).collect()).await.map_err(|failures| {
            let mut causes: Vec<_> = failures.iter().map(ToString::to_string).collect();
            causes.sort();
            anyhow!(causes.join("; "))
        })
    }

    fn dialer(&self) -> Rc<Dialer> {
        self.dialer.borrow().1.clone()
    }

    fn next_bootstrap(&self) -> Vec<Address> {
        let mut addresses: Vec<_> = self.servers.iter().map(|(host, port)| Address::new(host, port)).collect();
        let first = self.bootstraps.replace((self.bootstraps.get() + 1) % addresses.len());
        addresses.rotate_left(first);
        addresses
    }

    async fn reload(&self) -> anyhow::Result<()> {
        let tls = self.files.as_ref().map(read_tls).transpose()?;
        if tls != self.dialer.borrow().0 {
            let fresh = dialer(&self.servers, tls.clone()).await?;
            self.dialer.replace((tls, fresh));
            self.log.note("the TLS files have changed, and new connections use them".into());
        }
        Ok(())
    }

    pub fn logs_in(&self) -> bool {
        self.aws.is_some()
    }

    pub async fn token(&self) -> anyhow::Result<Hidden> {
        Ok(self.tokens.aws_token(self.aws.as_ref().context("the relay has no login")?).await?)
    }

    pub fn doubt_token(&self) {
        self.tokens.doubt_token();
    }
}

async fn dialer(servers: &BootstrapServers, tls: Option<Tls>) -> anyhow::Result<Rc<Dialer>> {
    let security = Arc::new(Security { tls, sasl: None });
    let dialer = Dialer::new(&Endpoint { servers: servers.clone(), namespace: None, security });
    dialer.connector().await?;
    Ok(dialer.into())
}

fn read_tls(files: &TlsFiles) -> anyhow::Result<Tls> {
    let pem = |files: &Files| {
        read(files)?.with_context(|| format!("{}: there is no file at {}", files.variable, files.paths))
    };
    let client = files.certificate_and_key.as_ref().map(|(certificate, key)| {
        let password = files.key_password.as_ref().map(read).transpose()?.flatten().map(|file| file.text);
        anyhow::Ok(ClientCertificate { chain: pem(certificate)?, key: pem(key)?, password })
    });
    Ok(Tls {
        ca: files.ca.as_ref().map(pem).transpose()?,
        client: client.transpose()?,
        verify_hostname: files.verify_hostname,
    })
}

/// The first of them that exists.
fn read(Files { variable, paths }: &Files) -> anyhow::Result<Option<Pem>> {
    let is_missing = |read: &io::Result<_>| read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
    let Some((path, read)) = paths.split(':').map(|path| (path, fs::read(path))).find(|(_, read)| !is_missing(read))
    else {
        return Ok(None);
    };
    let bytes = read.with_context(|| format!("{variable}: {path} cannot be read"))?;
    Ok(Some(Pem { origin: format!("{variable}: {path}"), text: Hidden::new(&String::from_utf8_lossy(&bytes)) }))
}
