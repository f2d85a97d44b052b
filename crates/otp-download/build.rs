//! Looks up the channel's address here, so that the large crate that knows it is neither optimized nor linked.

use rattler_conda_types::{Channel, ChannelConfig};

fn main() {
    let channel =
        Channel::from_name("conda-forge", &ChannelConfig::default_with_root_dir(Default::default()));
    println!("cargo::rustc-env=CONDA_FORGE_URL={}", channel.base_url.as_str().trim_end_matches('/'));
    println!("cargo::rerun-if-changed=build.rs");
}
