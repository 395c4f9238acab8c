//! The operator on the secured broker: Secrets, their rotation, and what a tenant may not use.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::command::{Run, lab_variable};
use crate::harness::objects::condition;
use crate::harness::resource::merged;
use crate::harness::secured::{self, Port, file};
use crate::harness::topic::Topic;
use crate::harness::wait::throughout;
use crate::harness::{Client, Scene, ensure, eventually, operator};

fn text_of(name: &str) -> String {
    fs::read_to_string(file(name)).unwrap()
}

/// With a lag of 6, and the broker's CA in the Secret `ca`.
fn prepare(scene: &Scene, user: &str) -> Topic {
    let topic = scene.topic("orders", 1);
    topic.produce(10);
    scene.group.commit(&topic, 0, 4);
    scene.allow_describing(user, &topic);
    scene.secret("ca", &[("ca.crt", &text_of("ca.crt"))]);
    topic
}

fn kafka(port: Port, more: Value) -> Value {
    merged(json!({"bootstrapServers": port.address(), "tls": {"caSecretRef": {"name": "ca"}}}), more)
}

/// For longer than a session, a token or a set of keys lasts in the lab.
fn stays_readable(scene: &Scene, topic: &Topic) {
    scene.await_status(json!({"lag": 6}));
    let readable = || condition(&scene.resource(), "KafkaReadable").cloned().unwrap();
    let since = readable()["lastTransitionTime"].clone();
    throughout(Duration::from_secs(25), "the group stays readable", || {
        ensure(readable()["lastTransitionTime"] == since, readable())
    });
    topic.produce(1);
    scene.await_status(json!({"lag": 7}));
}

#[test]
fn strimzis_secret_works_as_it_is_and_is_followed_through_a_rotation() {
    let scene = Scene::on(&secured::broker(), "rotation");
    let topic = prepare(&scene, &scene.name);
    let sasl = json!({"sasl": {"mechanism": "scram-sha-512", "secretRef": {"name": "user"}}});
    scene.apply(json!({"topics": [topic.name], "kafka": kafka(Port::Login, sasl)}));
    scene.await_message("KafkaReadable", "False", "SecretUnavailable", "\"user\" does not exist");
    let jaas = format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"{}\" password=\"x\";",
        scene.name
    );
    for password in ["first-password", "second-password"] {
        scene.group.broker.client(&["set-password", &scene.name, password]).run();
        if password == "second-password" {
            scene.await_condition("KafkaReadable", "False", "NotAuthenticated");
        }
        scene.secret("user", &[("password", &format!("{password}\n")), ("sasl.jaas.config", &jaas)]);
        scene.await_message("KafkaReadable", "True", "MarkersCountAsLag", &topic.name);
        scene.await_status(json!({"lag": 6}));
    }
    let written = format!("{}{:?}{}", scene.resource(), scene.events(), operator::log());
    assert!(!written.contains("first-password") && !written.contains("second-password"));
}

#[test]
fn tokens_and_sessions_expire_unnoticed() {
    let scene = Scene::on(&secured::broker(), "expiry");
    let topic = prepare(&scene, "app");
    scene.secret("client", &[("clientId", "app"), ("clientSecret", "app-secret")]);
    let oauth = json!({
        "tokenUrl": format!("https://{}/token", Port::TokensByHttps.address()),
        "caSecretRef": {"name": "ca"}, "scopes": ["kafka", "read"], "extensions": {"logicalCluster": "lab"},
    });
    let sasl = json!({"sasl": {"mechanism": "OAuthBearer", "secretRef": {"name": "client"}, "oauth": oauth}});
    scene.apply(json!({"topics": [topic.name], "kafka": kafka(Port::Login, sasl)}));
    stays_readable(&scene, &topic);
}

#[test]
fn removing_members_takes_read_on_the_group_and_says_so() {
    let scene = Scene::on(&secured::broker(), "removal");
    let topic = prepare(&scene, "CN=ec");
    topic.grow_to(2);
    scene.secret("issued", &[("tls.crt", &text_of("ec.crt")), ("tls.key", &text_of("ec-sec1.key"))]);
    let admin = Port::Admin.address();
    scene.run_on(
        &topic,
        json!({
            "kafka": kafka(Port::Mutual, json!({"tls": {"clientCertificateSecretRef": {"name": "issued"}}})),
            "consumer": {"sessionTimeoutSeconds": 300},
            "rollout": {"handover": "Cold"},
            "template": scene.template(Client::Librdkafka, &[("EVENKEEL_BOOTSTRAP_SERVERS", &admin)]),
        }),
    );
    scene.await_working(2, 2);
    scene.patch(json!({"scaling": {"maxReplicas": 1}}));
    eventually("the ACL is named", || {
        scene.events_for("ActionFailed").iter().any(|it| it.contains("Read ACL on the group"))
    });
    scene.allow("CN=ec", "read", "group", &scene.group.id);
    scene.await_working(1, 2);
}

#[test]
fn a_tenant_gets_neither_anothers_secret_nor_its_connection_nor_the_operators_identity() {
    let owner = Scene::on(&secured::broker(), "owner");
    let topic = prepare(&owner, "plain");
    owner.secret("user", &[("username", "plain"), ("password", "plain-password")]);
    let sasl = json!({"mechanism": "Plain", "secretRef": {"name": "user"}});
    let spec = json!({
        "groupId": owner.group.id, "topics": [topic.name],
        "kafka": {"bootstrapServers": Port::LoginWithoutTls.address(), "sasl": sasl},
    });
    owner.apply(spec.clone());
    owner.await_status(json!({"lag": 6}));

    let tenant = owner.neighbour("tenant");
    tenant.apply(spec);
    tenant.await_condition("KafkaReadable", "False", "SecretUnavailable");
    tenant.secret("user", &[("username", "plain"), ("password", "guess")]);
    tenant.await_condition("KafkaReadable", "False", "NotAuthenticated");
    tenant.secret("user", &[("username", "other"), ("password", "other-password")]);
    tenant.await_condition("KafkaReadable", "False", "NotAuthorized");
    let aws = json!({"region": "eu-west-1", "roleArn": "arn:aws:iam::111122223333:role/shop"});
    let sasl = json!({"mechanism": "AwsMskIam", "secretRef": null, "aws": aws});
    tenant.patch(json!({"kafka": {"bootstrapServers": Port::Msk.address(), "tls": {}, "sasl": sasl}}));
    tenant.await_message("KafkaReadable", "False", "NotAllowed", "awsRoles");
    assert!(tenant.resource()["status"].get("lag").is_none());
    assert_eq!(owner.resource()["status"]["lag"], 6);
}

#[test]
fn a_short_name_is_resolved_in_the_resources_namespace() {
    let scene = Scene::new("short-name");
    let topic = scene.topic("orders", 1);
    topic.produce(3);
    let service = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "brokers"}, "spec": {"ports": [{"port": 9092}]}},
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "brokers"},
         "subsets": [{"addresses": [{"ip": lab_variable("LAB_NODE_IP")}], "ports": [{"port": 9092}]}]},
    ]});
    scene.kubectl(&["apply", "--filename=-"]).try_with_input(&service.to_string()).unwrap();
    scene.apply(json!({"kafka": {"bootstrapServers": "brokers:9092"}, "topics": [topic.name], "consumer": {"offsetReset": "Earliest"}}));
    scene.await_status(json!({"lag": 3}));
}

/// These change the release, so they are part of `make disasters`.
mod admin {
    use super::*;
    use crate::harness::operator::Redeployed;

    #[test]
    fn an_admin_limits_hosts_and_allows_a_role_for_one_namespace() {
        let scene = Scene::alone_on(&secured::broker(), "policy");
        let topic = prepare(&scene, "shop");
        let role = "arn:aws:iam::111122223333:role/shop";
        let tokens = format!("http://{}", Port::TokensByHttp.address());
        let variables = [
            ("AWS_ENDPOINT_URL_STS", &*tokens),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "LABKEY"),
            ("AWS_SECRET_ACCESS_KEY", "lab/aws+secret"),
        ];
        let values = json!({
            "allowedBrokers": [Port::Msk.address()],
            "allowedTokenServers": ["login.example.com"],
            "awsRoles": {&scene.name: [role]},
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})),
        });
        let _redeployed = Redeployed::with(&["--set-json", &values.to_string()]);
        let sasl = json!({"sasl": {"mechanism": "AWS_MSK_IAM", "aws": {"region": "eu-west-1", "roleArn": role}}});
        let spec = json!({"topics": [topic.name], "kafka": kafka(Port::Msk, sasl)});
        scene.apply(spec.clone());
        stays_readable(&scene, &topic);

        let other = scene.neighbour("other");
        other.secret("ca", &[("ca.crt", &text_of("ca.crt")), ("clientId", "app"), ("clientSecret", "app-secret")]);
        let oauth = json!({"mechanism": "OAuthBearer", "secretRef": {"name": "ca"}, "oauth": {"tokenUrl": format!("{tokens}/token")}});
        for (spec, value) in [
            (spec, "awsRoles"),
            (json!({}), "allowedBrokers"),
            (json!({"kafka": kafka(Port::Msk, json!({"sasl": oauth}))}), "allowedTokenServers"),
        ] {
            other.apply(spec);
            other.await_message("KafkaReadable", "False", "NotAllowed", value);
        }
    }

    #[test]
    fn the_operators_own_identity_serves_only_the_namespaces_that_an_admin_names() {
        let scene = Scene::alone_on(&secured::broker(), "identity");
        let (topic, other) = (prepare(&scene, "shop"), scene.neighbour("other"));
        other.secret("ca", &[("ca.crt", &text_of("ca.crt"))]);
        scene.allow_describing("aws-user", &topic);
        let (account, url) =
            ("shop@lab.iam.gserviceaccount.com", format!("https://{}/token", Port::TokensByHttps.address()));
        let aws = [
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "LABKEY"),
            ("AWS_SECRET_ACCESS_KEY", "lab/aws+secret"),
        ];
        let variables = secured::google_stand_ins().into_iter().chain(aws.map(|(name, value)| (name, value.into())));
        let values = json!({
            "allowedBrokers": [Port::Login.address(), Port::Msk.address()],
            "awsRoles": {&scene.name: ["self"]},
            "googleServiceAccounts": {&scene.name: [account]},
            "oauthClients": {&scene.name: [{"clientId": "shop", "tokenUrl": url}]},
            "projectedTokenAudience": "lab-tokens",
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
        });
        let _redeployed = Redeployed::with(&["--set-json", &values.to_string()]);
        let oauth = json!({
            "projectedToken": true, "caSecretRef": {"name": "ca"}, "scopes": ["kafka", "read"], "extensions": {"logicalCluster": "lab"},
        });
        for (lag, (port, sasl, value)) in (7..).zip([
            (Port::Login, json!({"mechanism": "OAuthBearer", "oauth": oauth}), "oauthClients"),
            (
                Port::Msk,
                json!({"mechanism": "OAuthBearer", "google": {"serviceAccount": account}}),
                "googleServiceAccounts",
            ),
            (Port::Msk, json!({"mechanism": "AwsMskIam", "aws": {"region": "eu-west-1"}}), "awsRoles"),
        ]) {
            let spec = json!({"topics": [topic.name], "kafka": kafka(port, json!({"sasl": sasl}))});
            scene.apply(spec.clone());
            other.apply(spec);
            other.await_message("KafkaReadable", "False", "NotAllowed", value);
            topic.produce(1);
            scene.await_status(json!({"lag": lag}));
        }
    }

    #[test]
    fn a_group_moves_between_two_operators_with_its_pods_and_members() {
        use crate::harness::command::helm;
        use crate::harness::resource::processes;

        struct Second;
        impl Drop for Second {
            fn drop(&mut self) {
                let _ = helm(&["uninstall", "second", "--namespace", operator::NAMESPACE, "--wait"]).try_run();
            }
        }
        let scene = Scene::alone("shards");
        let topic = scene.topic("orders", 2);
        scene.run_on(&topic, json!({"consumer": {"sessionTimeoutSeconds": 300}, "rollout": {"handover": "Cold"}}));
        let pods = scene.await_working(2, 2);
        let rebalances = scene.group.rebalances();
        let _redeployed = Redeployed::with(&["--set=selector=shard!=b"]);
        let ours = format!("evenkeel_group_members{{group=\"{}\"", scene.name);
        eventually("the first operator has the group", || operator::metric(&ours) == 2.0);

        scene.kubectl(&["label", "kcg", &scene.name, "shard=b"]).run();
        eventually("it lets go", || operator::metric(&ours) == 0.0);
        let _second = Second;
        let values = "--set=selector=shard=b,crds.install=false,replicaCount=1";
        helm(&["install", "second", "charts/evenkeel", "--namespace", operator::NAMESPACE, "--wait", values]).run();
        scene.patch(json!({"scaling": {"maxReplicas": 9}}));
        assert_eq!((processes(&scene.await_size(2)), scene.group.rebalances()), (processes(&pods), rebalances));
        assert_eq!(scene.events_for("MembersRemoved"), [""; 0]);

        scene.delete();
        eventually("a real deletion still removes the members", || scene.inspect(&[])["state"] == "Empty");
    }
}
