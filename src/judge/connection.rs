//! How a request reaches its provider: through which proxy, and trusting which authorities.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::failure::Failure;

/// In the order in which they are tried.
const PROXY_VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// All that decides how a request goes out.
pub fn network_variables() -> impl Iterator<Item = &'static str> {
    PROXY_VARIABLES.into_iter().chain(["NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"])
}

pub fn agent(endpoint: &Uri, ca_file: Option<&Path>, timeout: Duration) -> Result<Agent, Failure> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(crypto)
        .root_certs(authorities(ca_file)?);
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

/// A setting that cannot be followed is refused, or the request would go out directly.
fn proxy(endpoint: &Uri) -> Result<Option<Proxy>, Failure> {
    let host = endpoint.host().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        return Ok(None);
    }
    let setting = |name| Some((name, std::env::var_os(name).filter(|value| !value.is_empty())?));
    match PROXY_VARIABLES.into_iter().find_map(setting) {
        Some((name, value)) if value.to_str().is_none_or(|value| Proxy::new(value).is_err()) => {
            Err(Failure::passing(format!(
                "{name} names no proxy that can be used, so nothing was sent"
            )))
        }
        _ => Ok(Proxy::try_from_env()),
    }
}

/// Those in `ca_file`, else the system's, else Mozilla's.
fn authorities(ca_file: Option<&Path>) -> Result<RootCerts, Failure> {
    let found = match ca_file {
        Some(file) => rustls_native_certs::load_certs_from_paths(Some(file), None),
        None => rustls_native_certs::load_native_certs(),
    };
    match (ca_file, found.certs.is_empty()) {
        (Some(file), true) => {
            Err(Failure::passing(format!("found no certificate in {}", file.display())))
        }
        (None, true) => Ok(RootCerts::WebPki),
        (_, false) => Ok(found.certs.iter().map(|it| Certificate::from_der(it).to_owned()).into()),
    }
}
