//! Where a container mounts volumes, as folders or as block devices.

use coracle_object::Value;
use coracle_release::Gate;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{At, paths};

type Volumes<'a> = FxHashMap<&'a str, &'a Value>;

/// What a container's mounts, or its devices, have taken.
struct Taken<'a> {
    list: &'static str,
    names: FxHashSet<&'a str>,
    paths: FxHashSet<&'a str>,
}

impl<'a> Taken<'a> {
    fn by(container: &'a Value, list: &'static str, path: &str) -> Taken<'a> {
        let last_paths: FxHashMap<_, _> =
            container[list].items().iter().map(|item| (item["name"].str(), item[path].str())).collect();
        Taken { list, names: last_paths.keys().copied().collect(), paths: last_paths.into_values().collect() }
    }

    fn excludes(&self, name: At, path: At) {
        name.ensure(!self.names.contains(name.str()), format_args!("must not already exist in {}", self.list));
        path.ensure(
            !self.paths.contains(path.str()),
            format_args!("must not already exist as a path in {}", self.list),
        );
    }
}

pub(super) fn validate(container: At, volumes: &Volumes) {
    container.field("volumeMounts").optional().with(|list| mounts(list, &container, volumes));
    container.field("volumeDevices").optional().with(|list| devices(list, &container, volumes));
}

fn mounts(list: At, container: &Value, volumes: &Volumes) {
    let devices = Taken::by(container, "volumeDevices", "devicePath");
    let mut seen = FxHashSet::default();
    list.each(|mount| {
        let (name, path) = (mount.field("name"), mount.field("mountPath"));
        name.required();
        name.when(!volumes.contains_key(name.str())).not_found();
        path.required();
        path.ensure(seen.insert(path.str()), "must be unique");
        devices.excludes(name, path);
        if !mount.has(Gate::ImageVolumeSubPath) && volumes.get(name.str()).is_some_and(|it| it["image"].is_set()) {
            for field in ["subPath", "subPathExpr"] {
                mount.field(field).optional().invalid("not allowed in image volume sources");
            }
        }
        let unindexed = mount.unnamed();
        unindexed.field("subPath").optional().with(paths::descending);
        let both = mount["subPath"].is_set();
        mount.field("subPathExpr").optional().ensure(!both, "subPathExpr and subPath are mutually exclusive");
        unindexed.field("subPathExpr").optional().with(paths::descending);
        let propagation =
            unindexed.field("mountPropagation").if_set().one_of(&["Bidirectional", "HostToContainer", "None"]);
        propagation
            .when(propagation.str() == "Bidirectional" && !container["securityContext"]["privileged"].bool())
            .forbidden("Bidirectional mount propagation is available only to privileged containers");
        unindexed.field("recursiveReadOnly").if_set().with(|at| recursive_read_only(at, &mount));
    });
}

fn recursive_read_only(mode: At, mount: &Value) {
    let mode = mode.one_of(&["Disabled", "Enabled", "IfPossible"]).when(matches!(mode.str(), "Enabled" | "IfPossible"));
    mode.when(!mount["readOnly"].bool()).forbidden("may only be specified when readOnly is true");
    mode.when(mount["mountPropagation"].is_set() && mount["mountPropagation"] != "None")
        .forbidden("may only be specified when mountPropagation is None or not specified");
}

fn devices(list: At, container: &Value, volumes: &Volumes) {
    let mounts = Taken::by(container, "volumeMounts", "mountPath");
    let (mut names, mut seen) = (FxHashSet::default(), FxHashSet::default());
    list.each(|device| {
        let (name, path) = (device.field("name"), device.field("devicePath"));
        name.required().ensure(names.insert(name.str()), "must be unique");
        match volumes.get(name.str()) {
            Some(volume) if volume["persistentVolumeClaim"].is_set() || volume["ephemeral"].is_set() => {}
            Some(_) => {
                name.invalid("can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
            }
            None => name.not_found(),
        }
        path.required();
        let steps_back = paths::has_backsteps(path.str());
        path.ensure(steps_back || seen.insert(path.str()), "must be unique");
        path.ensure(!steps_back, "can not contain backsteps ('..')");
        mounts.excludes(name, path);
    });
}
