//! Who we are to a bucket: what the usual variables and files say. With none, requests go unsigned, since
//! `object_store` would otherwise ask the cloud's metadata service.

use std::collections::HashMap;
use std::path::PathBuf;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::gcp::GoogleCloudStorageBuilder;

use crate::{Error, Result};

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn file(variable_name: &str, at_home: &str) -> Option<PathBuf> {
    variable(variable_name).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(at_home)))
}

/// The builder; and the secrets in it, which are none for unsigned requests.
pub fn for_s3(as_machine: bool) -> Result<(AmazonS3Builder, Vec<String>)> {
    let name = variable("AWS_PROFILE");
    let files = [("AWS_CONFIG_FILE", ".aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials")];
    let texts = files.into_iter().filter_map(|(given, usual)| std::fs::read(file(given, usual)?).ok());
    let profile: HashMap<_, _> =
        texts.flat_map(|text| profile(&String::from_utf8_lossy(&text), name.as_deref().unwrap_or("default"))).collect();

    let mut builder = AmazonS3Builder::from_env();
    let mut settings = vec![(Key::Endpoint, "endpoint_url"), (Key::Region, "region")];
    let keys = [
        (Key::AccessKeyId, "aws_access_key_id"),
        (Key::SecretAccessKey, "aws_secret_access_key"),
        (Key::Token, "aws_session_token"),
    ];
    // A key from one place never goes with a token from another.
    settings.extend(keys.iter().filter(|_| variable("AWS_ACCESS_KEY_ID").is_none()));
    for (key, entry) in settings {
        if let Some(value) = profile.get(entry).filter(|_| builder.get_config_value(&key).is_none()) {
            builder = builder.with_config(key, value);
        }
    }
    let secrets: Vec<String> =
        keys.iter().filter_map(|(key, _)| builder.get_config_value(key)).filter(|secret| !secret.is_empty()).collect();
    if let Some(name) = name.filter(|_| secrets.is_empty() && !as_machine) {
        let remedy =
            "check AWS_PROFILE, or set the variables that `aws configure export-credentials --format env` prints";
        return Err(Error::Refused(format!("the profile {name:?} has no aws_access_key_id; {remedy}")));
    }
    let endpoints = [Key::S3Endpoint, Key::Endpoint].map(|key| builder.get_config_value(&key));
    if endpoints.iter().flatten().any(|endpoint| endpoint.contains('@') || !endpoint.starts_with("http")) {
        return Err(Error::Refused(
            "the S3 endpoint must be a URL without a password, such as https://host:9000; check AWS_ENDPOINT_URL"
                .into(),
        ));
    }
    Ok((if secrets.is_empty() && !as_machine { builder.with_skip_signature(true) } else { builder }, secrets))
}

/// The same for Google. Its keys only sign for tokens, and are never sent, so no server can repeat them.
pub fn for_google(as_machine: bool) -> (GoogleCloudStorageBuilder, bool) {
    let accounts = [
        "GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE_SERVICE_ACCOUNT_PATH",
        "GOOGLE_SERVICE_ACCOUNT_KEY",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ];
    let logged_in = std::env::home_dir().map(|home| home.join(".config/gcloud/application_default_credentials.json"));
    let is_known =
        accounts.into_iter().any(|name| variable(name).is_some()) || logged_in.is_some_and(|file| file.exists());
    let builder = GoogleCloudStorageBuilder::from_env();
    (if is_known || as_machine { builder } else { builder.with_skip_signature(true) }, is_known)
}

/// The keys of one section, in either of the AWS files.
fn profile(text: &str, name: &str) -> Vec<(String, String)> {
    let mut is_inside = false;
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
    let entries = lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|line| {
        if let Some((section, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            is_inside = section.trim().strip_prefix("profile ").unwrap_or(section).trim() == name;
        }
        let (key, value) = line.split_once('=').filter(|_| is_inside)?;
        Some((key.trim().to_lowercase(), value.trim().into()))
    });
    entries.collect()
}

#[test]
fn a_profile_is_read_from_either_file_however_it_was_saved() {
    let text = "[default]\nregion=a\n[profile farm]\n# region = b\nRegion = c\n\nkey = d=e/+\n[ farm ]\nmore = f\n[other]\nregion = g";
    for text in [text.into(), format!("\u{feff}{}", text.replace('\n', " \r\n"))] {
        assert_eq!(
            profile(&text, "farm"),
            [("region", "c"), ("key", "d=e/+"), ("more", "f")].map(|(a, b)| (a.into(), b.into()))
        );
        assert_eq!(profile(&text, "default"), [("region".into(), "a".into())]);
    }
}
