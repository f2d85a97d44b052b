//! Downloads conda-forge's build of Erlang/OTP, and the OpenSSL that its `crypto` needs.

use std::error::Error;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Package<'a> {
    file: &'a str,
    sha256: &'a str,
    /// Only paths that start with this are unpacked.
    wanted: &'a str,
}

const PACKAGES: [Package<'static>; 2] = [
    Package {
        file: "erlang-29.0.1-pl5321h60bfc69_0.conda",
        sha256: "501f41a184662ebdcca1718e98a010f775b65ef0c1b060914e3e2b10c0bf9405",
        wanted: "lib/erlang/",
    },
    Package {
        file: "openssl-3.6.5-h781a0a9_0.conda",
        sha256: "9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c",
        wanted: "lib/libcrypto.so.3",
    },
];

/// Unpacks OTP into `prefix/lib/erlang`. After an error, `prefix` is incomplete and must be discarded.
pub fn download(prefix: &Path) -> Result<()> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        return Err("a package is pinned only for x86-64 Linux".into());
    }
    let agent = agent();
    for package in &PACKAGES {
        let url = format!("{}/linux-64/{}", env!("CONDA_FORGE_URL"), package.file);
        install(&agent, &url, package, prefix).map_err(|cause| format!("{url}: {cause}"))?;
    }
    Ok(())
}

#[allow(deprecated, reason = "ring builds much faster than its successor, and the files are pinned by hash")]
fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .into()
}

fn install(agent: &Agent, url: &str, package: &Package<'_>, prefix: &Path) -> Result<()> {
    let body = agent.get(url).call()?.into_body();
    let progress = body
        .content_length()
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?)
        .with_message(package.file.to_owned())
        .with_finish(ProgressFinish::AndClear);
    verify_and_unpack(progress.wrap_read(body.into_reader()), package, prefix)
}

fn verify_and_unpack(mut source: impl Read, package: &Package<'_>, prefix: &Path) -> Result<()> {
    let mut file = tempfile::tempfile_in(prefix)?;
    io::copy(&mut source, &mut file)?;
    file.rewind()?;
    let mut digest = Sha256::new();
    io::copy(&mut file, &mut digest)?;
    let found = format!("{:x}", digest.finalize());
    if found != package.sha256 {
        return Err(format!("its SHA-256 is {found}, but should be {}", package.sha256).into());
    }

    // A .conda file is a zip archive, with the files to install in `pkg-NAME.tar.zst`.
    let mut archive = zip::ZipArchive::new(file)?;
    let payload = archive.by_name(&format!("pkg-{}.tar.zst", package.file.trim_end_matches(".conda")))?;
    for entry in tar::Archive::new(zstd::Decoder::new(payload)?).entries()? {
        let mut entry = entry?;
        if entry.path_bytes().starts_with(package.wanted.as_bytes()) {
            entry.unpack_in(prefix)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_another_checksum_leaves_nothing() {
        let prefix = tempfile::tempdir().unwrap();
        let error = verify_and_unpack(&b"cut short"[..], &PACKAGES[0], prefix.path()).unwrap_err();
        assert!(error.to_string().contains(PACKAGES[0].sha256));
        assert_eq!(prefix.path().read_dir().unwrap().count(), 0);
    }
}
