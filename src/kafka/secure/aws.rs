//! A token for MSK's IAM access control: a signed URL, sent by OAUTHBEARER.
//!
//! This process's own identity comes from its variables alone. The node's metadata service is never asked.

use std::time::{Duration, SystemTime};

use aws_config::{
    BehaviorVersion, Region, ecs::EcsCredentialsProvider, environment::EnvironmentVariableCredentialsProvider,
    meta::credentials::CredentialsProviderChain, provider_config::ProviderConfig, retry::RetryConfig,
    sts::AssumeRoleProvider, web_identity_token::WebIdentityTokenCredentialsProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, error::CredentialsError},
};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign},
    sign::v4,
};
use aws_smithy_runtime_api::client::{
    http::{HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn},
    orchestrator::{HttpRequest, HttpResponse},
    result::ConnectorError,
};
use aws_smithy_types::{body::SdkBody, error::ErrorMetadata};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;

use super::{
    http::{Http, causes},
    token::Token,
};
use crate::{
    group::security::{Aws, AwsKeys, AwsRole, Hidden},
    kafka::error::{Error, Kind, quote},
};

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);

pub async fn token(Aws { region, keys, role }: &Aws) -> Result<Token, Error> {
    let region = Region::new(region.as_str().to_owned());
    let mut credentials = match keys {
        Some(AwsKeys { id, secret, session_token }) => {
            Credentials::new(id, secret.reveal(), session_token.as_ref().map(|it| it.reveal().into()), None, "Secret")
        }
        None => own_identity(&region).await?,
    };
    if let Some(role) = role {
        credentials = assume(role, &region, credentials).await?;
    }
    let left = credentials.expiry().map(|at| at.duration_since(SystemTime::now()).unwrap_or_default());
    let url = signed_url(&region, credentials).map_err(unavailable)?;
    Ok(Token {
        value: Hidden::new(&URL_SAFE_NO_PAD.encode(url)),
        life: left.unwrap_or(Duration::MAX).min(SIGNATURE_LIFE),
    })
}

fn signed_url(region: &Region, credentials: Credentials) -> anyhow::Result<String> {
    let url = format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect");
    let (identity, mut settings) = (credentials.into(), SigningSettings::default());
    (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(SIGNATURE_LIFE));
    let parameters = v4::SigningParams::builder().identity(&identity).region(region.as_ref()).name("kafka-cluster");
    let parameters = parameters.time(SystemTime::now()).settings(settings).build()?;
    let signable = SignableRequest::new("GET", &url, std::iter::empty(), SignableBody::Bytes(&[]))?;
    let mut request = hyper::Request::get(&url).body(())?;
    sign(signable, &parameters.into())?.into_parts().0.apply_to_request_http1x(&mut request);
    Ok(format!("{}&User-Agent=evenkeel", request.uri()))
}

async fn own_identity(region: &Region) -> Result<Credentials, Error> {
    let through = |http| {
        let config = ProviderConfig::without_region().with_region(Some(region.clone()));
        config.with_retry_config(RetryConfig::disabled()).with_http_client(client(http))
    };
    let irsa = WebIdentityTokenCredentialsProvider::builder().configure(&through(Http::new(None, None).await?));
    let agent = EcsCredentialsProvider::builder().configure(&through(Http::direct().await?));
    let chain = CredentialsProviderChain::first_try("keys", EnvironmentVariableCredentialsProvider::new())
        .or_else("IRSA", irsa.build())
        .or_else("Pod Identity", agent.build());
    chain.provide_credentials().await.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => {
            unavailable("there is none; set up IRSA or EKS Pod Identity, or give keys")
        }
        error => unavailable(explain(&error)),
    })
}

async fn assume(role: &AwsRole, region: &Region, credentials: Credentials) -> Result<Credentials, Error> {
    let loader =
        aws_config::defaults(BehaviorVersion::latest()).region(region.clone()).credentials_provider(credentials);
    let config =
        loader.retry_config(RetryConfig::disabled()).http_client(client(Http::new(None, None).await?)).load().await;
    let provider =
        AssumeRoleProvider::builder(&role.arn).session_name(&role.session_name).configure(&config).build().await;
    provider.provide_credentials().await.map_err(|error| {
        let needs = "That needs sts:AssumeRole, and under EKS Pod Identity also sts:TagSession";
        unavailable(format!("the role cannot be assumed: {}. {needs}", explain(&error)))
    })
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::TokenUnavailable, format!("AWS identity: {cause}"))
}

fn explain(error: &CredentialsError) -> String {
    let refusal = causes(error).find_map(|cause| cause.downcast_ref::<ErrorMetadata>());
    // The message of a bad signature would quote the session token.
    let words =
        refusal.map(|it| if it.code() == Some("AccessDenied") { it.message().or(it.code()) } else { it.code() });
    quote(&match words {
        Some(words) => words.unwrap_or("STS has refused").into(),
        None => causes(error).last().map(ToString::to_string).unwrap_or_default(),
    })
}

fn client(http: Http) -> SharedHttpClient {
    http_client_fn(move |_, _| SharedHttpConnector::new(http.clone()))
}

impl HttpConnector for Http {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let request = request.map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
            let reply = http.send(Ok(request)).await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(reply.map(SdkBody::from)).map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
