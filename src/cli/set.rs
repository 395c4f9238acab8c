//! `evenkeel set image`, because `kubectl set image` does not work on custom resources.

use anyhow::{Context, bail, ensure};
use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    cluster::{Flags, parse_name, reworded},
    output::print,
};
use crate::api::ConsumerGroup;

const MANAGER: &str = "evenkeel-set";
const LISTS: [&str; 2] = ["containers", "initContainers"];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
    #[command(flatten)]
    cluster: Flags,
}

#[derive(clap::Subcommand)]
enum What {
    /// Change the template's images, as in: evenkeel set image orders app=example.com/orders:2
    Image {
        /// The ConsumerGroup
        #[arg(value_parser = parse_name)]
        name: String,
        /// A container and its new image. The name * means all containers
        #[arg(value_name = "CONTAINER=IMAGE", required = true, value_parser = parse_change)]
        changes: Vec<(String, String)>,
        #[command(flatten)]
        cluster: Flags,
    },
}

fn parse_change(text: &str) -> Result<(String, String), &'static str> {
    let change = text.split_once('=').map(|(name, image)| (name.trim().to_ascii_lowercase(), image.trim().to_owned()));
    change
        .filter(|(name, image)| !name.is_empty() && !image.is_empty() && !image.contains(char::is_whitespace))
        .ok_or("write a container's name and its image, as in app=example.com/orders:2")
}

pub async fn run(Args { what, cluster: outer }: Args, earlier: Flags) -> anyhow::Result<()> {
    let What::Image { name, changes, cluster } = what;
    let cluster = cluster.or(outer).or(earlier).connect().await?;
    let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
    // A merge patch replaces the whole list of containers, so it names the resourceVersion that was read. The operator's
    // status writes can make that conflict, so retry.
    loop {
        let group = cluster.group(&name).await?;
        if let Some(source) = &group.spec.template_ref {
            bail!("{name} follows a Deployment; run: kubectl set image deployment/{}", source.name.trim());
        }
        let pod = &group.spec.template.as_ref().with_context(|| format!("{name} has no spec.template"))?.0["spec"];
        let changed = with_images(pod, &changes)?;
        if changed == *pod {
            return print(format!("{name} unchanged"));
        }
        let patch =
            json!({"metadata": {"resourceVersion": group.resource_version()}, "spec": {"template": {"spec": changed}}});
        match cluster.api::<ConsumerGroup>().patch(&name, &params, &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => return outcome.map_err(reworded).and_then(|_| print(format!("{name} image updated"))),
        }
    }
}

fn with_images(pod: &Value, changes: &[(String, String)]) -> anyhow::Result<Value> {
    let containers = LISTS.iter().filter_map(|list| pod[list].as_array()).flatten();
    let names: Vec<_> = containers.filter_map(|container| container["name"].as_str()).collect();
    let mut pod = pod.clone();
    for (name, image) in changes {
        ensure!(name == "*" || names.contains(&&**name), "there is no container {name:?}, only {}", names.join(", "));
        for list in LISTS {
            let containers = pod.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            containers.filter(|it| name == "*" || it["name"] == **name).for_each(|it| it["image"] = json!(image));
        }
    }
    Ok(pod)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_containers_change_and_an_unknown_one_is_refused() {
        let pod = |app, setup| json!({"containers": [{"name": "app", "image": app}], "initContainers": [{"name": "setup", "image": setup}]});
        let set = |text| with_images(&pod("a:1", "s:1"), &[parse_change(text).unwrap()]);
        assert_eq!(set(" App = a:2\r\n").unwrap(), pod("a:2", "s:1"));
        assert_eq!(set("*=a@sha256:0").unwrap(), pod("a@sha256:0", "a@sha256:0"));
        assert_eq!(set("ap=a:2").unwrap_err().to_string(), r#"there is no container "ap", only app, setup"#);
        assert!(["a:2", "app=", "=a:2"].iter().all(|text| parse_change(text).is_err()));
    }
}
