//! Keeps a stopping app at work, in its `preStop` hook, while the operator says that a successor is on its way.
//! The gate and the relay both do this. Running pods keep theirs through upgrades, so the names here may not change.

use std::{
    env,
    net::IpAddr,
    time::{Duration, Instant},
};

// Each of these is followed by the ticket's hash.

/// A container's `preStop` hook. It is answered when the hold ends. Ahead of the hash come the container's own hook,
/// as the seconds that it sleeps or as [`GET`], and a slash.
pub const HOOK_PATH: &str = "/hook/";
/// The hold is to last for another [`LEASE`].
pub const HOLD_PATH: &str = "/hold/";
/// It is to end now, and for good.
pub const RELEASE_PATH: &str = "/release/";

pub const GET: &str = "get";
/// The URL of the app's own `httpGet` hook, with [`POD_ADDRESS`] for the host. The kubelet is redirected there.
pub const GET_VARIABLE: &str = "HOLD_THEN_GET";
pub const POD_ADDRESS: &str = "pod";

/// With no word from the operator. The kubelet also runs the hook before it restarts a container.
pub const FIRST_WAIT: Duration = Duration::from_secs(2);
/// It outlasts an orderly change of leader.
const LEASE: Duration = Duration::from_secs(10);
/// The longest hold, in seconds. The pod's grace period is lengthened by it, so that the app keeps all of its own.
pub const LONGEST_VARIABLE: &str = "HOLD_LONGEST_SECONDS";
const USUAL_LONGEST: Duration = Duration::from_secs(60);
/// A pod makes one call for each container. One more than this ends the oldest.
pub const MOST_HOOKS: usize = 64;

/// From the text of [`LONGEST_VARIABLE`].
pub fn longest(seconds: Option<String>) -> Result<Duration, String> {
    let Some(text) = seconds else { return Ok(USUAL_LONGEST) };
    let seconds: u32 = text.trim().parse().map_err(|fault| format!("{LONGEST_VARIABLE} is {text:?}: {fault}"))?;
    Ok(Duration::from_secs(seconds.into()))
}

/// The operator's last word.
#[derive(Clone, Copy, Debug, Default)]
pub enum Hold {
    #[default]
    Unasked,
    Until(Instant),
    Released,
}

impl Hold {
    pub fn renewed(self, now: Instant) -> Self {
        match self {
            Self::Released => Self::Released,
            Self::Unasked | Self::Until(_) => Self::Until(now + LEASE),
        }
    }

    pub fn keeps(self, hook_began: Instant, longest: Duration, now: Instant) -> bool {
        match self {
            Self::Unasked => now < hook_began + FIRST_WAIT,
            Self::Until(end) => now < end.min(hook_began + longest),
            Self::Released => false,
        }
    }
}

/// A container has one `preStop` hook, so its own is carried out at the end of ours.
pub struct OwnHook {
    pub sleep: Duration,
    url: Option<String>,
}

impl OwnHook {
    /// `None` for any other path than a hook's.
    pub fn named_by(path: &str, ticket_hash: &str) -> Option<Self> {
        Some(match path.strip_prefix(HOOK_PATH)?.strip_suffix(ticket_hash)?.strip_suffix('/')? {
            GET => Self { sleep: Duration::ZERO, url: env::var(GET_VARIABLE).ok() },
            seconds => Self { sleep: Duration::from_secs(seconds.parse::<u32>().ok()?.into()), url: None },
        })
    }

    /// The kubelet follows a redirect only to the host that it called.
    pub fn location(&self, called: IpAddr) -> Option<String> {
        let host = match called.to_canonical() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        };
        Some(self.url.as_ref()?.replacen(POD_ADDRESS, &host, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hold_ends_unless_it_is_renewed_and_never_outlasts_its_share_of_the_grace_period() {
        let began = Instant::now();
        let at = |seconds| began + Duration::from_secs(seconds);
        let lasts = |hold: Hold, seconds: &str| {
            let longest = longest(Some(seconds.into())).unwrap();
            (0..).find(|seconds| !hold.keeps(began, longest, at(*seconds))).unwrap()
        };
        assert_eq!(lasts(Hold::Unasked, "60"), 2);
        assert_eq!(lasts(Hold::Unasked.renewed(at(1)), "60"), 11);
        assert_eq!(lasts(Hold::Unasked.renewed(at(55)), "60"), 60);
        assert_eq!(lasts(Hold::Unasked.renewed(at(295)), "300"), 300);
        assert_eq!(lasts(Hold::Released.renewed(at(0)), "60"), 0);
    }

    #[test]
    fn the_kubelet_is_sent_to_the_address_that_it_called() {
        let own = OwnHook { sleep: Duration::ZERO, url: Some("https://pod:8443/pod".into()) };
        let location = |called: &str| own.location(called.parse().unwrap()).unwrap();
        assert_eq!(location("::ffff:10.0.0.7"), "https://10.0.0.7:8443/pod");
        assert_eq!(location("fd00::7"), "https://[fd00::7]:8443/pod");
    }
}
