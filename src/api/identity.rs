//! The names that tie instance ids and pods to one resource. Running pods carry them, so they never change.

/// A name of this length, five characters of the UID and two numbers fit in a host name's 63 characters.
const NAME_IN_POD: usize = 41;

#[derive(Clone, Debug)]
pub struct Identity {
    name: String,
    id_prefix: String,
    pod_prefix: String,
}

impl Identity {
    pub fn new(name: &str, uid: &str) -> Self {
        let mark: String = uid.chars().take(5).collect();
        let short: String = name.chars().take(NAME_IN_POD).collect();
        let pod_prefix = format!("{}-{mark}-", short.replace('.', "-"));
        Self { name: name.into(), id_prefix: format!("{name}-{mark}-"), pod_prefix }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn instance_id(&self, seat: u32) -> String {
        format!("{}{seat}", self.id_prefix)
    }

    /// A seat's pods are numbered from 1, so that no name is used twice. The letter keeps a pod's name from
    /// looking like an instance id with a framework's suffix.
    pub fn pod_name(&self, seat: u32, pod_number: u32) -> String {
        format!("{}{seat}-p{pod_number}", self.pod_prefix)
    }

    pub fn revision_name(&self, revision: &str) -> String {
        format!("{}{revision}", self.pod_prefix)
    }

    /// If an earlier resource of the same name created the pod, returns that resource's identity.
    pub fn of_predecessor(&self, pod_name: &str) -> Option<Self> {
        let earlier = Self::new(&self.name, pod_name.rsplit('-').nth(2)?);
        (earlier.pod_prefix != self.pod_prefix && pod_name.starts_with(&earlier.pod_prefix)).then_some(earlier)
    }

    pub fn pod_number(pod_name: &str) -> u32 {
        pod_name.rsplit("-p").next().and_then(|pod_number| pod_number.parse().ok()).unwrap_or(0)
    }

    pub fn names_pod(text: &str, pod: &str) -> bool {
        text.split_once(pod).is_some_and(|(_, rest)| !rest.starts_with(|next: char| next.is_ascii_digit()))
    }

    /// Returns the seat of one of our instance ids. The relay and frameworks may append `-` or `_` and a suffix.
    pub fn seat_of_instance(&self, instance_id: &str) -> Option<u32> {
        leading_number(instance_id.strip_prefix(&self.id_prefix)?)
    }

    /// Returns the seat of the pod whose name appears anywhere in `text`.
    pub fn seat_named_in(&self, text: &str) -> Option<u32> {
        leading_number(text.split_once(&self.pod_prefix)?.1)
    }
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(['-', '_']).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_ids_have_a_seat() {
        let identity = Identity::new("orders", "3f2a1c00-0000");
        assert_eq!(identity.instance_id(12), "orders-3f2a1-12");
        assert_eq!(identity.seat_of_instance("orders-3f2a1-12"), Some(12));
        assert_eq!(identity.seat_of_instance("orders-3f2a1-1-2"), Some(1));
        assert_eq!(identity.seat_of_instance("orders-3f2a1-1_0"), Some(1), "as Karafka spells it");
        for stranger in ["orders-12", "orders-99999-12", "orders-3f2a1-12x", "x-orders-3f2a1-12"] {
            assert_eq!(identity.seat_of_instance(stranger), None, "{stranger}");
        }
        assert_eq!(identity.seat_named_in("app-orders-3f2a1-7-p2-consumer"), Some(7));
    }

    #[test]
    fn the_longest_name_still_gives_a_host_name() {
        let name =
            Identity::new(&format!("{}.{}", "a".repeat(40), "b".repeat(22)), "3f2a1c00").pod_name(9_999_999, 99_999);
        assert!(name.len() <= 63 && !name.contains('.'), "{name}");
        assert_eq!(Identity::pod_number(&name), 99_999);
    }
}
