//! How a request reaches its provider: through which proxy, and trusting which authorities.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::failure::Failure;

/// The proxy variables, in the order in which they are tried.
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// The environment variables that affect how a request is sent.
pub fn network_variables() -> impl Iterator<Item = &'static str> {
    PROXY_VARIABLES.into_iter().chain(["NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"])
}

pub fn agent(endpoint: &Uri, ca_file: Option<&Path>, timeout: Duration) -> Result<Agent, Failure> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crypto)
        .root_certs(root_certificates(ca_file)?);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy(endpoint)?)
        .user_agent(concat!("banditd/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        // A redirect would take the key and the transcript to a place nobody configured.
        .max_redirects(0);
    Ok(config.build().into())
}

/// Chooses the proxy. An unusable setting is an error, because ignoring it would send the request
/// directly.
fn proxy(endpoint: &Uri) -> Result<Option<Proxy>, Failure> {
    let host = endpoint.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return Ok(None);
    }
    let setting = |name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?));
    match PROXY_VARIABLES.into_iter().find_map(setting) {
        Some((name, value)) if value.to_str().is_none_or(|value| Proxy::new(value).is_err()) => {
            Err(Failure::retryable(format!(
                "{name} names no proxy that can be used, so nothing was sent"
            )))
        }
        _ => Ok(Proxy::try_from_env()),
    }
}

/// Loads the root certificates from `ca_file`, or else the system's, or else Mozilla's.
fn root_certificates(ca_file: Option<&Path>) -> Result<RootCerts, Failure> {
    let found = match ca_file {
        Some(file) => rustls_native_certs::load_certs_from_paths(Some(file), None),
        None => rustls_native_certs::load_native_certs(),
    };
    if !found.certs.is_empty() {
        return Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into());
    }
    match ca_file {
        Some(file) => {
            Err(Failure::retryable(format!("found no certificate in {}", file.display())))
        }
        None => Ok(RootCerts::WebPki),
    }
}
