//! A destination for ssh that can be read neither as an option nor as shell text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_HOST_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(String);

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Without the user and the port.
    pub fn name(&self) -> &str {
        let uri = self.0.strip_prefix("ssh://");
        let address = uri.unwrap_or(&self.0).trim_end_matches('/');
        let address = address.rsplit('@').next().unwrap_or(address);
        match address.strip_prefix('[') {
            Some(bracketed) => bracketed.split(']').next(),
            None => uri.and(address.split(':').next()),
        }
        .unwrap_or(address)
    }
}

impl FromStr for Host {
    type Err = String;

    /// ssh pastes the user and the host into `ProxyCommand` and `Match exec`, which a shell runs.
    fn from_str(text: &str) -> Result<Self, String> {
        let uri = text.strip_prefix("ssh://").map(|rest| rest.trim_end_matches('/'));
        let address = uri.unwrap_or(text);
        let (user, host) = address.rsplit_once('@').map_or((None, address), |(u, h)| (Some(u), h));
        let is_word = |word: &str, others: &str| {
            !word.is_empty()
                && !word.starts_with('-')
                && word
                    .chars()
                    .all(|c| c.is_alphanumeric() || "._-+".contains(c) || others.contains(c))
        };
        // In a URI, ssh would decode a percent sign into anything.
        let is_valid = is_word(host, if uri.is_some() { ":[]" } else { ":%" })
            && user.is_none_or(|user| is_word(user, "@"))
            && !host.starts_with("[-")
            && text.len() <= MAX_HOST_BYTES;
        if !is_valid {
            return Err(format!(
                "{text:?} is no host: give an ssh config name, user@host or ssh://user@host:port"
            ));
        }
        match host.split_once(':') {
            Some((_, port)) if uri.is_none() && port.parse::<u16>().is_ok() => {
                Err(format!("a host with a port is written ssh://{text}"))
            }
            _ => Ok(Self(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_name() {
        for (text, name) in [
            ("gpu-box", "gpu-box"),
            ("me@corp.example@gpu.example", "gpu.example"),
            ("ssh://me@gpu:2222/", "gpu"),
            ("ssh://[::1]:22", "::1"),
            ("fe80::1%eth0", "fe80::1%eth0"),
        ] {
            assert_eq!(text.parse::<Host>().unwrap().name(), name);
        }
    }

    #[test]
    fn options_and_shell_text_are_refused() {
        let refused = "-oProxyCommand=x|me@-v|ssh://-v|ssh://[-v]|a b|a;b|$(a)|`a`|a\nb|ssh://%60a%60@b|@a|a@||a:22";
        for text in refused.split('|') {
            assert!(text.parse::<Host>().is_err(), "{text:?}");
        }
    }
}
