//! Turns each variable below into a `cfg`, so that a test whose need is not met shows as ignored.
//!
//! `./run test` sets the variables. A test that does run fails if anything is missing.

fn main() {
    // The folder `../shared`, with real photos and sample files.
    set_cfg_from("CLUTCH_TEST_SHARED", "has_shared");
    // MinIO's server.
    set_cfg_from("CLUTCH_TEST_S3", "has_s3");
    // The right to make network namespaces and to join them with a virtual cable.
    set_cfg_from("CLUTCH_TEST_NETNS", "has_netns");
    // The time for tests that take minutes.
    set_cfg_from("CLUTCH_TEST_SLOW", "has_time");
}

/// Sets `cfg` if `variable` is set and not empty.
fn set_cfg_from(variable: &str, cfg: &str) {
    println!("cargo::rerun-if-env-changed={variable}");
    println!("cargo::rustc-check-cfg=cfg({cfg})");
    if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
        println!("cargo::rustc-cfg={cfg}");
    }
}
