//! `evenkeel run`: the operator.

use std::{
    io::{self, IsTerminal},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Context;
use k8s_openapi::api::core::v1::ResourceRequirements;
use socket2::{Domain, Socket, Type};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    api::{Grant, HostPattern, OAuthClient, Policy, Role},
    controller::{self, Operator, Options},
    group::security::ServiceAccount,
    render::SidecarSettings,
    telemetry::{self, Metrics},
};

#[derive(clap::Args)]
pub struct Args {
    /// Watch only this namespace, not all.
    #[arg(long)]
    namespace: Option<String>,
    /// Take only the resources with these labels, as in shard=a. Each selector needs a Lease of its own.
    #[arg(long)]
    selector: Option<String>,
    /// The Lease that elects the leader, in the operator's own namespace. The Secret of that name plus -key holds its key.
    #[arg(long, default_value = "evenkeel")]
    lease_name: String,
    /// This replica's name in the Lease. The default is made up at each start.
    #[arg(long, env = "POD_NAME")]
    identity: Option<String>,
    /// This process's memory limit, in bytes. What brokers send may take half of it.
    #[arg(long, env = "MEMORY_LIMIT", value_name = "BYTES", default_value_t = 512 << 20)]
    memory_limit: usize,
    /// The image that pods take their gate or relay from: the operator's own.
    #[arg(long, default_value = "localhost/evenkeel:dev")]
    gate_image: String,
    /// The gate's requests and limits, as JSON. By default they are tiny, and follow the consumer's in kind.
    #[arg(long, value_parser = |text: &str| serde_json::from_str::<ResourceRequirements>(text))]
    gate_resources: Option<ResourceRequirements>,
    /// A Secret for pulling that image, in each pod's own namespace. It is added to every pod that has a gate or relay.
    #[arg(long, value_name = "NAME")]
    gate_pull_secret: Vec<String>,
    /// A broker that resources may name, as host or host:port, with * for any part of one label. By default, any.
    #[arg(long, value_name = "PATTERN")]
    allow_broker: Vec<HostPattern>,
    /// The same for OAuth's token servers.
    #[arg(long, value_name = "PATTERN")]
    allow_token_server: Vec<HostPattern>,
    /// A role that the operator's own AWS identity assumes for a namespace's resources, or self for that identity itself. By default, none.
    #[arg(long, value_name = "NAMESPACE=ARN")]
    allow_aws_role: Vec<Grant<Role>>,
    /// A service account that the operator's own Google identity acts as for a namespace's resources. By default, none.
    #[arg(long, value_name = "NAMESPACE=ADDRESS")]
    allow_google_service_account: Vec<Grant<ServiceAccount>>,
    /// An OAuth client that the operator logs in as with its projected token, for a namespace's resources. By default, none.
    #[arg(long, value_name = "NAMESPACE=CLIENT_ID@TOKEN_URL")]
    allow_oauth_client: Vec<Grant<OAuthClient>>,
    /// The file with that token.
    #[arg(long, value_name = "FILE", default_value = "/var/run/secrets/evenkeel/token")]
    projected_token: PathBuf,
    /// Where to serve /metrics, /healthz and /readyz. [::] is every address, of IPv6 and IPv4.
    #[arg(long, default_value = "[::]:8080")]
    listen: SocketAddr,
    /// The most partitions that get metrics of their own, in all groups together. Those whose records have waited longest are kept.
    #[arg(long, value_name = "PARTITIONS", default_value_t = telemetry::USUAL_PARTITION_LIMIT)]
    partition_metrics_limit: usize,
    /// Where to serve nothing but what `evenkeel status` asks for. By default, nowhere.
    #[arg(long)]
    listen_groups: Option<SocketAddr>,
    /// error, warn, info, debug or trace.
    #[arg(long, default_value = "info")]
    log_level: Level,
    #[arg(long, value_enum, ignore_case = true, default_value = "json")]
    log_format: LogFormat,
}

#[derive(Clone, clap::ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    refuse_open_grants(&args)?;
    start_logs(args.log_level, &args.log_format);
    let shutdown = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signal, shutdown) = (signal(kind)?, shutdown.clone());
        tokio::spawn(async move {
            signal.recv().await;
            shutdown.cancel();
        });
    }
    let config = kube::Config::infer().await;
    let mut config = config.context("found no cluster: run this in a pod, or set KUBECONFIG")?;
    // A retried create could be refused because the first one went through, and the pod be taken for never made.
    config.default_retry = false;
    let listener = listen(args.listen, "--listen")?;
    let made_up = || format!("evenkeel-{}-{}", std::process::id(), jiff::Timestamp::now().subsec_nanosecond());
    let identity = args.identity.unwrap_or_else(made_up);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), identity, namespace = args.namespace, "starting");

    let metrics = Arc::new(Metrics::new()?.with_partition_limit(args.partition_metrics_limit));
    let client = kube::Client::try_from(config)?;
    let key = controller::operator_key(client.clone(), &format!("{}-key", args.lease_name)).await?;
    let sidecars = SidecarSettings {
        image: args.gate_image,
        gate_resources: args.gate_resources,
        pull_secrets: args.gate_pull_secret,
        key: Arc::new(key),
        is_ipv6: std::env::var("KUBERNETES_SERVICE_HOST").is_ok_and(|host| host.parse::<Ipv6Addr>().is_ok()),
    };
    let policy = Policy {
        brokers: args.allow_broker,
        token_servers: args.allow_token_server,
        aws_roles: args.allow_aws_role,
        google_service_accounts: args.allow_google_service_account,
        oauth_clients: args.allow_oauth_client,
        projected_token: args.projected_token,
    };
    let selector = args.selector.filter(|selector| !selector.trim().is_empty());
    let options = Options {
        namespace: args.namespace,
        selector,
        lease_name: args.lease_name,
        identity,
        sidecars,
        policy,
        reply_budget: args.memory_limit / 2,
    };
    let operator = Operator::new(client, options, metrics.clone());
    operator.check_selector().await?;
    let views = async {
        let Some(address) = args.listen_groups else { return std::future::pending().await };
        let listener = listen(address, "--listen-groups")?;
        axum::serve(listener, telemetry::view_routes(operator.viewers.clone())).await.context("the HTTP server failed")
    };
    let routes = telemetry::routes(metrics, operator.health.clone(), operator.readiness());
    tokio::select! {
        served = views => served?,
        served = axum::serve(listener, routes) => served.context("the HTTP server failed")?,
        () = controller::run(operator.clone(), shutdown) => tracing::info!("stopped"),
    }
    Ok(())
}

/// The operator hands a granted identity's token to whichever broker a resource names.
fn refuse_open_grants(args: &Args) -> anyhow::Result<()> {
    let grants = [
        ("--allow-aws-role", args.allow_aws_role.len()),
        ("--allow-google-service-account", args.allow_google_service_account.len()),
        ("--allow-oauth-client", args.allow_oauth_client.len()),
    ];
    for (flag, count) in grants {
        anyhow::ensure!(
            count == 0 || !args.allow_broker.is_empty(),
            "{flag} needs --allow-broker, or a resource could name a host of its own and collect the token; \
             list your brokers in the chart's allowedBrokers"
        );
    }
    Ok(())
}

/// `[::]` takes IPv4 too, and that alone on a host with no IPv6.
fn listen(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    let bind = |address: SocketAddr| {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(1024)?;
        TcpListener::from_std(socket.into())
    };
    let bound = match bind(address) {
        Err(error) if address.ip() == Ipv6Addr::UNSPECIFIED && error.kind() != io::ErrorKind::AddrInUse => {
            bind((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        bound => bound,
    };
    bound.with_context(|| format!("cannot listen on {address}; choose another with {flag}"))
}

fn start_logs(level: Level, format: &LogFormat) {
    // Libraries log failures that we report ourselves, and at their finer levels whole requests.
    let targets = Targets::new().with_target("evenkeel", level).with_default(Level::ERROR);
    let (logs, lines) = (tracing_subscriber::registry().with(targets), tracing_subscriber::fmt::layer());
    match format {
        LogFormat::Json => logs.with(lines.json().flatten_event(true).with_span_list(false)).init(),
        LogFormat::Text => logs.with(lines.with_ansi(std::io::stdout().is_terminal())).init(),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn parse(flags: &[&str]) -> Args {
        #[derive(Parser)]
        struct Command {
            #[command(flatten)]
            args: Args,
        }
        Command::parse_from([&["run"], flags].concat()).args
    }

    #[test]
    fn a_cloud_grant_needs_a_list_of_brokers() {
        refuse_open_grants(&parse(&[])).unwrap();
        for grant in [
            "--allow-aws-role=shop=self",
            "--allow-google-service-account=shop=reader@project.iam.gserviceaccount.com",
            "--allow-oauth-client=shop=reader@https://login.invalid/token",
        ] {
            assert!(refuse_open_grants(&parse(&[grant])).unwrap_err().to_string().contains("allowedBrokers"));
            refuse_open_grants(&parse(&[grant, "--allow-broker=one.kafka.invalid"])).unwrap();
        }
    }

    #[tokio::test]
    async fn the_default_address_is_reached_by_ipv4_and_by_ipv6_where_the_host_has_it() {
        let listener = listen((parse(&[]).listen.ip(), 0).into(), "--listen").unwrap();
        let port = listener.local_addr().unwrap().port();
        let is_reached = |host: &str| std::net::TcpStream::connect((host, port)).is_ok();
        assert!(is_reached("127.0.0.1"));
        assert_eq!(is_reached("::1"), std::net::TcpListener::bind("[::1]:0").is_ok());
    }
}
