//! AWS's Signature Version 4, for a GET whose signature is in its query.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use ring::hmac;
use sha2::{Digest, Sha256};

use super::http::encode;
use crate::group::security::{AwsKeys, Region};

pub const LIFE: Duration = Duration::from_secs(900);

pub struct Call<'a> {
    pub host: &'a str,
    pub service: &'a str,
    pub region: &'a Region,
    pub parameters: &'a [(&'a str, &'a str)],
}

impl Call<'_> {
    pub fn signed_query(&self, keys: &AwsKeys, now: Timestamp) -> String {
        let (time, day) = (now.strftime("%Y%m%dT%H%M%SZ").to_string(), now.strftime("%Y%m%d").to_string());
        let scope = [day.as_str(), self.region.as_str(), self.service, "aws4_request"];
        let (credential, life) = (format!("{}/{}", keys.id, scope.join("/")), LIFE.as_secs().to_string());
        let mut parameters = BTreeMap::from([
            ("X-Amz-Algorithm", "AWS4-HMAC-SHA256"),
            ("X-Amz-Credential", &credential),
            ("X-Amz-Date", &time),
            ("X-Amz-Expires", &life),
            ("X-Amz-SignedHeaders", "host"),
        ]);
        parameters.extend(keys.session_token.as_ref().map(|token| ("X-Amz-Security-Token", token.reveal())));
        parameters.extend(self.parameters.iter().copied());
        let query = encode(parameters);
        let request = format!("GET\n/\n{query}\nhost:{}\n\nhost\n{:x}", self.host, Sha256::digest(""));
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{}\n{:x}", scope.join("/"), Sha256::digest(request));
        let sign = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = scope.into_iter().chain([&*text]).fold(format!("AWS4{}", keys.secret.reveal()).into(), sign);
        format!("{query}&X-Amz-Signature={}", signature.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }
}
