//! Each object in the form in which it is stored, under its resource.

use std::collections::{BTreeMap, BTreeSet};
use std::{panic, thread};

use coracle_kinds::{Kind, apply_defaults, kind_for};
use coracle_object::resources::{API_SERVICES, CRDS};
use coracle_object::text::to_base64;
use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Str, Value, conditions, join_api_version, split_api_version, value};
use coracle_release::Release;
use coracle_schema::{ResourceInfo, Shape, Types, built_in, built_in_resources, normalize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, some_of, title};
use crate::Dump;
use crate::dump::{GroupKind, group_kind, is_a};

/// How the objects of one group and kind are stored.
#[derive(Clone)]
struct Home {
    resource: GroupResource,
    namespaced: bool,
    form: Form,
}

#[derive(Clone)]
enum Form {
    BuiltIn(&'static Kind, &'static Shape),
    /// With the versions that its CRD has.
    Custom(Vec<Str>),
}

/// What could not be taken whole.
#[derive(Default)]
struct Losses {
    /// By the reason.
    objects: BTreeMap<String, Vec<String>>,
    fields: BTreeSet<String>,
}

impl Draft {
    pub(super) fn take_objects(&mut self, dump: &Dump) {
        let mut by_kind = BTreeMap::<GroupKind, Vec<&Value>>::new();
        dump.objects.iter().for_each(|object| by_kind.entry(group_kind(object)).or_default().push(object));
        let (mut homes, mut losses) = (FxHashMap::<GroupKind, Home>::default(), Losses::default());
        // Some aggregated APIs serve another kind's objects under the same UIDs, so their kinds go last.
        let mut uids = FxHashSet::default();
        for stage in [Draft::built_in_home, Draft::custom_home, Draft::stand_in_home] {
            let kinds: BTreeSet<_> = by_kind.keys().chain(dump.listed.iter().map(|(kind, _)| kind)).collect();
            for kind in kinds.into_iter().filter(|kind| !homes.contains_key(*kind)).collect::<Vec<_>>() {
                let objects = by_kind.get(kind).map_or(&[][..], Vec::as_slice);
                if let Some(home) = stage(self, kind, objects, dump) {
                    self.take_kind(&home, objects, &mut uids, &mut losses);
                    homes.insert(kind.clone(), home);
                }
            }
        }
        let homeless = by_kind.iter().filter(|(kind, _)| !homes.contains_key(*kind)).flat_map(|(_, objects)| objects);
        homeless.for_each(|object| losses.add(object, "Kubernetes stores no such kind".into()));
        for (kind, namespace) in &dump.listed {
            let Some(home) = homes.get(kind) else { continue };
            // An object without a namespace says nothing of the other namespaces.
            let is_unplaced = home.namespaced && namespace.is_empty() && !dump.origin.is_listed;
            let namespace = if is_unplaced {
                "default"
            } else if home.namespaced {
                namespace
            } else {
                ""
            };
            self.original.listed.insert((home.resource.clone(), namespace.into()));
        }
        let lost = losses.objects.into_iter().map(|(why, names)| format!("{}: {why}", some_of(names)));
        self.original.left_out.extend(lost);
        if !losses.fields.is_empty() {
            let version = self.release.version();
            self.original.left_out.push(format!("fields that Kubernetes {version} lacks: {}", some_of(losses.fields)));
        }
    }

    fn built_in_home(&mut self, (group, kind): &GroupKind, objects: &[&Value], _: &Dump) -> Option<Home> {
        let version = self.release.version();
        let rows = built_in_resources().iter().filter(|info| info.group == *group && info.kind == *kind);
        let rows: Vec<_> =
            rows.filter(|info| info.is_in(version) && info.verbs.iter().any(|it| it == "watch")).collect();
        let info =
            *rows.iter().min_by_key(|info| (info.is_off_by_default, !info.availability.holds_in(&self.release)))?;
        let row = kind_for(&join_api_version(group, &info.version), kind)?;
        let shape = Types::of(version).kind(row.api_version, row.name)?;
        if !objects.is_empty() {
            self.serve(info);
        }
        let resource = GroupResource::new(split_api_version(row.api_version).0, &info.plural);
        Some(Home { resource, namespaced: info.namespaced, form: Form::BuiltIn(row, shape) })
    }

    /// The original had objects of it, so it had it switched on.
    fn serve(&mut self, info: &ResourceInfo) {
        if info.is_off_by_default {
            self.runtime_config.insert(format!("{}/{}=true", info.group, info.version));
        }
        let gate =
            info.availability.gate.filter(|gate| !self.release.has_named(gate)).map(|gate| format!("{gate}=true"));
        self.feature_gates.extend(gate.filter(|gate| self.release.with_feature_gates([gate.as_str()]).is_ok()));
    }

    fn custom_home(&mut self, (group, kind): &GroupKind, _: &[&Value], _: &Dump) -> Option<Home> {
        let defines_it = |crd: &&Value| crd["spec"]["group"] == **group && crd["spec"]["names"]["kind"] == **kind;
        let spec = &self.all(&CRDS).find(defines_it)?["spec"];
        Some(Home {
            resource: GroupResource::new(group, spec["names"]["plural"].str()),
            namespaced: spec["scope"] == "Namespaced",
            form: Form::Custom(spec["versions"].items().iter().map(|version| version["name"].to_str()).collect()),
        })
    }

    /// Serves a kind that has no CRD in the dump, with any fields.
    fn stand_in_home(&mut self, group_kind: &GroupKind, objects: &[&Value], dump: &Dump) -> Option<Home> {
        let (group, kind) = group_kind;
        let first = objects.first().filter(|_| !group.is_empty() && !group.contains('/') && !kind.contains('/'))?;
        let plural = dump.plurals.get(group_kind).map_or_else(|| guess_plural(kind), ToString::to_string);
        let subresources = objects.iter().any(|it| it["status"].is_set()).then(|| value!({ "status": {} }));
        let names: BTreeSet<_> = objects.iter().map(|object| split_api_version(object["apiVersion"].str()).1).collect();
        let version = |name: &&str| {
            let schema =
                value!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
            let is_stored = names.first() == Some(name);
            value!({ "name": *name, "served": true, "storage": is_stored, "schema": schema, "subresources": subresources.clone() })
        };
        let spec = value!({
            "group": group,
            "names": { "kind": kind, "plural": &plural },
            "scope": if first.meta().namespace().is_empty() { "Cluster" } else { "Namespaced" },
            "versions": names.iter().map(version).collect::<Value>(),
        });
        let crd = self.stand_in(
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
            "",
            &format!("{plural}.{group}"),
            value!({ "spec": spec }),
        );
        self.objects.entry(CRDS.clone()).or_default().entry(crd.meta().key()).or_insert(crd);
        // An aggregated API served it, which the copy cannot call.
        for api_service in self.all_mut(&API_SERVICES).filter(|it| it["spec"]["group"] == **group) {
            api_service["spec"].remove("service");
        }
        self.custom_home(group_kind, objects, dump)
    }

    fn take_kind(&mut self, home: &Home, objects: &[&Value], uids: &mut FxHashSet<Str>, losses: &mut Losses) {
        for (&given, outcome) in objects.iter().zip(self.all_to_stored(home, objects)) {
            let (object, unknown) = match outcome {
                Ok(stored) => stored,
                Err(why) => {
                    losses.add(given, why);
                    continue;
                }
            };
            losses.fields.extend(unknown.iter().map(|path| format!("{} {path}", given["kind"].str())));
            let stored = self.objects.entry(home.resource.clone()).or_default();
            if stored.contains_key(&object.meta().key()) {
                continue;
            }
            match uids.insert(object.meta().uid().into()) {
                true => drop(stored.insert(object.meta().key(), object)),
                false => losses.add(given, "another object has the same UID".into()),
            }
        }
    }

    /// On every core, if they are many.
    fn all_to_stored(&self, home: &Home, objects: &[&Value]) -> Vec<Result<(Value, Vec<String>), String>> {
        const WORTH_A_THREAD: usize = 1000;
        let in_turn = |part: &[&Value]| {
            let mut previous = Value::Null;
            Vec::from_iter(part.iter().map(|&given| {
                let mut object = given.clone();
                let unknown = self.to_stored(home, &mut object, &previous)?;
                object.share_with(&previous);
                previous = object.clone();
                Ok((object, unknown))
            }))
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut parts = objects.chunks(objects.len().div_ceil(cores).max(WORTH_A_THREAD));
        let first = parts.next().unwrap_or_default();
        thread::scope(|scope| {
            let others: Vec<_> = parts.map(|part| scope.spawn(|| in_turn(part))).collect();
            let joined =
                others.into_iter().flat_map(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
            in_turn(first).into_iter().chain(joined).collect()
        })
    }

    /// Returns the paths of the fields that it dropped. `previous` has been through this, or is null.
    fn to_stored(&self, home: &Home, object: &mut Value, previous: &Value) -> Result<Vec<String>, String> {
        if object.meta().key().as_str().matches('/').count() > usize::from(!object.meta().namespace().is_empty()) {
            return Err("a name cannot have a slash".into());
        }
        if home.namespaced == object.meta().namespace().is_empty() {
            object["metadata"].set("namespace", home.namespaced.then_some("default"));
        }
        self.complete_metadata(object);
        let version = split_api_version(object["apiVersion"].str()).1;
        match &home.form {
            Form::BuiltIn(row, shape) => as_built_in(&self.release, (row, shape), object, previous, self.now),
            Form::Custom(versions) if versions.iter().any(|own| own == version) => {
                let shape = built_in("meta.v1.ObjectMeta").ok_or("no type for metadata")?;
                normalize(shape, &mut object["metadata"], &previous["metadata"]).map_err(|error| error.to_string())
            }
            Form::Custom(_) => Err(format!("their CRD has no version {version}")),
        }
    }

    /// Plain manifests have neither.
    pub(super) fn complete_metadata(&self, object: &mut Value) {
        if object.meta().uid().is_empty() {
            object["metadata"].set("uid", self.entropy.uid());
        }
        if object["metadata"]["creationTimestamp"].is_null() {
            object["metadata"].set("creationTimestamp", self.now);
        }
    }
}

pub(super) fn as_built_in(
    release: &Release,
    (row, shape): (&Kind, &Shape),
    object: &mut Value,
    previous: &Value,
    now: Timestamp,
) -> Result<Vec<String>, String> {
    if object["apiVersion"] != row.api_version {
        // A version that Kubernetes has removed is read as today's, which has most of its fields.
        let converted = row.convert(Types::of(release.version()), object, row.api_version);
        *object = converted.unwrap_or_else(|| object.clone());
        object.set("apiVersion", row.api_version);
    }
    if is_a(object, "", "Secret")
        && let Some(plain) = object.remove("stringData")
    {
        plain.map().iter().for_each(|(key, text)| object["data"].set(key, to_base64(text.str())));
    }
    let unknown = normalize(shape, object, previous).map_err(|error| error.to_string())?;
    let undefaulted = object.clone();
    apply_defaults(release, shape, object, previous);
    if row.name == "CustomResourceDefinition" && object["status"]["conditions"].is_zero() {
        establish(object, now);
    }
    normalize(shape, object, &undefaulted).map_err(|error| error.to_string())?;
    Ok(unknown)
}

fn establish(crd: &mut Value, now: Timestamp) {
    crd.set_at("status.acceptedNames", crd["spec"]["names"].clone());
    let accepted = conditions::new("NamesAccepted", true, "NoConflicts", "no conflicts found");
    let established =
        conditions::new("Established", true, "InitialNamesAccepted", "the initial names have been accepted");
    [accepted, established].into_iter().for_each(|condition| conditions::set(&mut crd["status"], condition, now));
}

fn guess_plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|ending| singular.ends_with(ending)) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}

impl Losses {
    fn add(&mut self, object: &Value, why: String) {
        // A decoder's complaint may quote a value.
        let why =
            if is_a(object, "", "Secret") { "it cannot be stored".to_owned() } else { crate::read::printable(&why) };
        self.objects.entry(why).or_default().push(title(object));
    }
}
