//! `--relay` points the app's own settings at the relay, and refuses if that would break its connection.

use std::{collections::BTreeMap, ops::Range};

use serde_json::{Value, json};

use super::{
    addresses::{self, List, Servers},
    args::Step,
    draft::Draft,
    environment::{Environment, Place, Setting},
    fields::{items, text},
    security::{self, Signs},
};
use crate::group::names::{Mechanism, SecurityProtocol};

const ADDRESS: &str = "$(EVENKEEL_BOOTSTRAP_SERVERS)";
const CONNECTS_DELAY: &str = "CONNECT_SCHEDULED_REBALANCE_MAX_DELAY_MS";

/// What is to replace which parts of each variable and argument.
type Edits = BTreeMap<Place, Vec<(Range<usize>, String)>>;

pub fn add(environment: &Environment, draft: &mut Draft) {
    let (operators, namespace) = (Servers::of(draft), draft.namespace);
    draft.set("consumer.relay", Some(json!({})));
    // Whatever the operator reads, the relay connects to the listener that the app did.
    let own = addresses::own(environment, &operators, namespace).filter(|own| own.share_host(&operators, namespace));
    let has_own_listener = own.as_ref().is_some_and(|own| !own.overlap(&operators, namespace));
    let brokers = match own {
        Some(own) if has_own_listener => own,
        _ => operators,
    };
    draft.set("consumer.relay.bootstrapServers", has_own_listener.then(|| brokers.to_string()));

    let (ours, others): (Vec<_>, Vec<_>) =
        addresses::candidates(environment).into_iter().partition(|list| list.servers.overlap(&brokers, namespace));
    let mut edits = point(environment, &brokers, &ours, draft);
    let in_files = ours.iter().map(|list| list.setting).filter(|it| matches!(it.place, Place::Object(_)));
    for setting in in_files.clone() {
        let warning = "The old pods read it too and have no relay, so change a copy that only the new pods use";
        draft.left_to_do(format!("{setting} names the brokers. Make that 127.0.0.1:19092, with no TLS. {warning}"));
    }
    let is_pointed =
        |it: &Setting| edits.contains_key(&it.place) || it.shells_variable().is_some_and(|it| edits.contains_key(&it));
    let unknown = addresses::unknown(environment);
    for setting in others.iter().map(|list| list.setting).chain(unknown).filter(|it| !is_pointed(it)) {
        draft.left_to_do(format!("if {setting} names the group's cluster, set it to {ADDRESS}"));
    }
    if !edits.is_empty() {
        end_tls_in_relay(environment, &brokers, has_own_listener, &mut edits, draft);
    } else if in_files.count() == 0 {
        let framework = environment.framework().map(|it| format!(", or set consumer.framework to {it:?}"));
        let (fix, or_file) =
            (framework.unwrap_or_default(), addresses::or_unread(environment).replace("or the", "or pass the"));
        draft.left_to_do(format!(
            "no variable or argument of the app names these brokers, so set its bootstrap.servers to 127.0.0.1:19092 with no TLS{fix}{or_file}"
        ));
    }
    if environment.is_connect_worker() {
        draft.note("a worker with no task cannot be rolled, so keep the most replicas within the sink's tasks.max");
        // Connect would otherwise leave the task of a worker that has gone undone for five minutes.
        match environment.variables().any(|it| it.name.starts_with("CONNECT_")) {
            true => drop(edits.insert(Place::Variable(CONNECTS_DELAY.into()), vec![(0..usize::MAX, "0".into())])),
            false => draft.left_to_do("set the workers' scheduled.rebalance.max.delay.ms to 0".into()),
        }
    }
    edits.retain(|place, parts| {
        let Place::Variable(name) = place else { return true };
        let is_whole = parts.iter().all(|(span, _)| span.len() >= environment.texts.get(place).map_or(0, String::len));
        let would_show_secret = !is_whole && environment.variable(name).is_some_and(|it| it.secret.is_some());
        if would_show_secret {
            let fix = "Give the new pods a copy with 127.0.0.1:19092 and no TLS";
            draft.lacks(format!(
                "the relay's address: {name} has the brokers inside a longer value from a Secret. {fix}"
            ));
        }
        !would_show_secret
    });
    let own_name = environment.container_in(&mut draft.spec)["name"].clone();
    for other in
        Vec::from_iter(items(draft.get("template.spec.containers")).filter(|it| it["name"] != own_name).cloned())
    {
        if addresses::lists_in(&other.to_string()).any(|(.., servers)| servers.overlap(&brokers, namespace)) {
            let name = text(&other["name"]).unwrap_or_default();
            draft.left_to_do(format!(
                "container {name} names the brokers too. If it is in the group, give it 127.0.0.1:19092 with no TLS"
            ));
        }
    }
    let changed = apply(environment, edits, environment.container_in(&mut draft.spec)).join(", ");
    match draft.args.to {
        _ if changed.is_empty() => {}
        Step::TemplateRef => draft.left_to_do(format!("once the Deployment has no replicas, give its app {changed}")),
        _ => draft.note(format!("for the relay, the app now has {changed}")),
    }
    if let Some(setting) = environment.settings.iter().find(|it| it.ends_in("group instance id")) {
        draft.note(format!("the relay gives each consumer its id, so {setting} can go"));
    }
}

/// The edits that put the relay's address wherever a variable or an argument has the brokers'.
fn point(environment: &Environment, brokers: &Servers, ours: &[List], draft: &mut Draft) -> Edits {
    let (mut edits, namespace) = (Edits::new(), draft.namespace);
    for (place, whole) in &environment.texts {
        for (run, scheme, _) in addresses::lists_in(whole).filter(|it| it.2.overlap(brokers, namespace)) {
            // A client checks such a scheme against its security.protocol, and needs none.
            let is_protocol = scheme.parse::<SecurityProtocol>().is_ok() && whole[..run.start].ends_with("://");
            let run = if is_protocol { run.start - scheme.len() - 3..run.end } else { run };
            edits.entry(place.clone()).or_default().push((run, ADDRESS.into()));
        }
    }
    let mut replace = |setting: &Setting, value: &str| {
        if let Some(span) = setting.span.clone() {
            edits.entry(setting.place.clone()).or_default().push((span, value.into()));
        }
    };
    match &addresses::unknown(environment)[..] {
        _ if ours.iter().any(|list| !list.is_host_alone) => {}
        // Its port stays as it is, so the relay listens on that.
        _ if let Some(port) = ours.iter().flat_map(|list| list.servers.iter()).map(|(_, port)| *port).next() => {
            ours.iter().for_each(|list| replace(list.setting, "127.0.0.1"));
            draft.set("consumer.relay.port", Some(port));
        }
        [only] => replace(only, ADDRESS),
        _ => {}
    }
    edits
}

/// The relay speaks TLS to the brokers, so the app must not.
fn end_tls_in_relay(
    environment: &Environment,
    brokers: &Servers,
    has_own_listener: bool,
    edits: &mut Edits,
    draft: &mut Draft,
) {
    let signs = Signs::of(environment, brokers, draft.namespace);
    let inherited = if has_own_listener { Value::Null } else { draft.get("kafka").clone() };
    let mechanism = signs.mechanism().or(text(&inherited["sasl"]["mechanism"]).and_then(|it| it.parse().ok()));
    let relay_logs_in = mechanism == Some(Mechanism::AwsMskIam);
    if let Some(mechanism) = mechanism.filter(|it| inherited["sasl"]["mechanism"] != it.to_string()) {
        draft.set("consumer.relay.sasl.mechanism", Some(mechanism.to_string()));
    }
    let has_password = signs.login.iter().any(|it| it.ends_in("password|jaas config|connection string"));
    if brokers.iter().any(|(host, _)| host.ends_with(".servicebus.windows.net")) && !has_password {
        draft.lacks("a login that passes the relay: a passwordless one for Event Hubs is bound to the brokers' host name. Use a connection string, or leave out --relay");
    }
    if let Some(setting) = signs
        .login
        .iter()
        .find(|it| it.says("kerberos") || it.known().is_some_and(|it| it.eq_ignore_ascii_case("GSSAPI")))
    {
        draft.lacks(format!("a login that passes the relay: Kerberos, as in {setting}, is bound to the brokers' host name. Leave out --relay"));
    }
    // KEDA reads this very listener, so it knows better than a setting that may be unused.
    let is_plain = draft.has_trigger && !has_own_listener && inherited["tls"].is_null() && signs.switches.is_empty();
    if is_plain || (!signs.has_tls() && inherited["tls"].is_null()) {
        if has_own_listener {
            security::note_doubts(environment, brokers, "consumer.relay.tls", draft);
        }
        return;
    }
    let (mut tls, mut left_out) = signs.as_tls();
    let can_be_turned_off =
        |(setting, off): &(&Setting, String)| setting.span.is_some() && (!relay_logs_in || off != "false");
    if signs.switches.is_empty() || !signs.switches.iter().all(can_be_turned_off) {
        let settings = if signs.has_tls() { signs.tls_settings() } else { "the trigger".into() };
        draft.lacks(format!(
            "a way to turn the app's TLS off, which ends in the relay. It has TLS, going by {settings}. Give it security.protocol PLAINTEXT, or SASL_PLAINTEXT if it logs in; or leave out --relay"
        ));
    }
    for (setting, off) in signs.switches.iter().filter(|it| can_be_turned_off(it)) {
        let off = if relay_logs_in { "PLAINTEXT" } else { off };
        edits.entry(setting.place.clone()).or_default().extend(setting.span.clone().map(|span| (span, off.into())));
    }
    let needs_certificate = !inherited["tls"]["clientCertificateSecretRef"].is_null();
    if needs_certificate && tls["clientCertificateSecretRef"].is_null() {
        draft.lacks("the app's client certificate: the operator's never reaches a pod, so name the app's own in consumer.relay.tls.clientCertificateSecretRef");
    }
    // The trigger's settings work on this listener, so the relay needs no more than they have.
    left_out.retain(|_| has_own_listener || inherited["tls"].is_null() || !draft.has_trigger);
    if !left_out.is_empty() {
        let fix = "put the same in a Secret as PEM, and name that in consumer.relay.tls";
        draft.lacks(format!("the relay's TLS: it cannot use the files of {}; {fix}", left_out.join(", ")));
    } else if tls["caSecretRef"].is_null() && inherited["tls"]["caSecretRef"].is_null() {
        draft.note("the relay trusts the public root CAs. For your own, set consumer.relay.tls.caSecretRef");
    }
    draft.set("consumer.relay.tls", (inherited["tls"].is_null() || tls != json!({})).then(|| tls.take()));
}

/// Returns what has changed. A variable from `envFrom` is added to `env`, which overrides it.
fn apply(environment: &Environment, edits: Edits, container: &mut Value) -> Vec<String> {
    let (mut changed, mut env) = (Vec::new(), Vec::from_iter(items(&container["env"]).cloned()));
    for (place, mut edits) in edits {
        let mut whole = environment.texts.get(&place).cloned().unwrap_or_default();
        edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut limit = whole.len();
        for (span, new) in &edits {
            whole.replace_range(span.start..span.end.min(limit), new);
            limit = span.start;
        }
        let new = Vec::from_iter(edits.iter().rev().map(|(_, new)| new.as_str())).join(" and ");
        match place {
            Place::Argument(field, at) => {
                changed.push(format!("{new} in {field}[{at}]"));
                container[field][at] = whole.into();
            }
            Place::Variable(name) => {
                changed.push(if whole == new { format!("{name}={new}") } else { format!("{new} in {name}") });
                let at = env.iter().position(|it| it["name"] == name);
                env.retain(|it| it["name"] != name);
                // The operator sets this variable itself. A new one goes first, because others may refer to it.
                if name != "EVENKEEL_BOOTSTRAP_SERVERS" {
                    env.insert(at.unwrap_or(0), json!({"name": name, "value": whole}));
                }
            }
            Place::Object(_) => {}
        }
    }
    container["env"] = Some(env).filter(|env| !env.is_empty()).into();
    changed
}
