//! Reading a file of node groups.

use coracle_kinds::check::resources::{container_resource_name, is_extended};
use coracle_object::names::{self, Problems};
use coracle_object::{Map, Quantity, Value, yaml};

use super::field::{Field, Mistake};
use super::{Group, MOST_NODES, NodeGroups, Traits, devices};
use crate::placement::{NO_EXECUTE, NO_SCHEDULE, ZONE};

const EFFECTS: [&str; 3] = [NO_SCHEDULE, "PreferNoSchedule", NO_EXECUTE];

impl NodeGroups {
    /// Reads YAML or JSON. An error names the line or the field of the first mistake.
    pub fn parse(bytes: &[u8]) -> Result<NodeGroups, Mistake> {
        let mut documents = yaml::documents(bytes).map_err(|error| error.to_string())?;
        documents.retain(|document| document.value.is_set());
        if let Some(second) = documents.get(1) {
            return Err(format!("line {}: a second document begins; put all groups in one list", second.line));
        }
        let document = documents.pop().unwrap_or_default();
        if let Some(repeat) = &document.first_repeat {
            return Err(format!("{repeat}; keep one of the two, or start each group with a dash"));
        }
        let file = Field::root(&document.value).with_only(&["groups", "version"])?;
        let version = file.get("version");
        version.ensure(version.value.is_null() || version.value.int() == 1, "must be 1, or left out")?;
        let list = file.get("groups");
        list.ensure(list.value.is_set(), "is missing; write a list such as `groups: [{name: small, count: 3}]`")?;

        let (mut groups, mut nodes) = (Vec::<Group>::new(), 0_usize);
        for field in list.items()? {
            let group = group(&field)?;
            nodes = nodes.saturating_add(group.count);
            field.get("count").ensure(nodes <= MOST_NODES, format!("makes more than {MOST_NODES} nodes in all"))?;
            field.get("name").ensure(groups.iter().all(|it| it.name != group.name), "is that of an earlier group")?;
            groups.push(group);
        }
        Ok(NodeGroups(groups.into()))
    }
}

fn group(group: &Field) -> Result<Group, Mistake> {
    let group = group.clone().with_only(&["name", "count", "zones", "labels", "taints", "capacity", "devices"])?;
    let count = group.get("count");
    let number = if count.value.is_null() { Some(1) } else { count.value.as_int().and_then(|it| it.try_into().ok()) };
    let count: usize = number.ok_or_else(|| count.mistake("must be a whole number, 0 or more, without quotes"))?;
    let is_node_name = |name: &str| {
        let longest = format!("{name}-{count}");
        [names::dns_subdomain(name), names::label_value(&longest)].concat()
    };
    let name = group.get("name").text(is_node_name)?.into();

    let label = |(key, field): (&str, Field)| {
        field.follows(key, names::qualified_name)?;
        Ok((key.to_owned(), field.text(names::label_value)?.to_owned()))
    };
    let labels: Map = group.get("labels").entries()?.into_iter().map(label).collect::<Result<_, Mistake>>()?;
    let zones = group.get("zones");
    zones.ensure(zones.value.is_zero() || !labels.contains_key(ZONE), format!("and the label {ZONE} are both set"))?;
    let zones =
        zones.items()?.iter().map(|zone| zone.text(names::label_value).map(Value::from)).collect::<Result<_, _>>()?;
    let capacity = group.get("capacity").entries()?.into_iter().map(resource).collect::<Result<_, _>>()?;
    let (taints, devices) = (taints(&group.get("taints"))?, devices::read(&group.get("devices"))?);
    Ok(Group { name, count, zones, traits: Traits { labels, taints, capacity, devices } })
}

fn taints(list: &Field) -> Result<Vec<Value>, Mistake> {
    let mut taints = Vec::<Value>::new();
    for field in list.items()? {
        let field = field.with_only(&["key", "value", "effect"])?;
        let (key, value) = (field.get("key").text(names::qualified_name)?, field.get("value"));
        let is_reserved = key.starts_with("node.kubernetes.io/");
        field
            .get("key")
            .ensure(!is_reserved, "is kept for the taints that follow a node's conditions; choose another")?;
        value.value.is_set().then(|| value.text(names::label_value)).transpose()?;
        let effect = field.get("effect").text(|effect| one_of(effect, &EFFECTS))?;
        let is_new = taints.iter().all(|other| other["key"] != key || other["effect"] != effect);
        field.ensure(is_new, "has the key and effect of an earlier taint")?;
        taints.push(Value::Map(field.value.map().iter().filter(|(_, value)| value.is_set()).collect()));
    }
    Ok(taints)
}

fn one_of(text: &str, choices: &[&str]) -> Problems {
    Vec::from_iter((!choices.contains(&text)).then(|| format!("must be one of {}", choices.join(", "))))
}

fn resource<'a>((name, field): (&'a str, Field)) -> Result<(&'a str, Quantity), Mistake> {
    let known = "is none of cpu, memory, ephemeral-storage, pods, hugepages-SIZE and names such as example.com/gpu";
    field.ensure(name == "pods" || container_resource_name(name).is_empty(), known)?;
    let amount = field.quantity()?;
    field.ensure(amount.is_whole() || !(name == "pods" || is_extended(name)), "must be a whole number")?;
    Ok((name, amount))
}
