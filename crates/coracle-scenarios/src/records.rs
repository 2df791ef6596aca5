//! What only Coracle can tell: why an object is gone, and who fights over a field.

use anyhow::Result;

use crate::Stage;
use crate::objects::{Build as _, config_map, object};

pub fn why_tells_who_deleted_what_through_which_owners(stage: &Stage) -> Result<()> {
    let room = stage.room("shop")?;
    let top = room.apply(&config_map("top"))?;
    room.apply(&config_map("leaf").owned_by(&room.apply(&config_map("middle").owned_by(&top))?))?;
    room.prints("delete cm/top --cascade=foreground --wait", 0, &["Nothing is left"])?;
    let story = [
        "ConfigMap/leaf is gone",
        "ConfigMap/top was deleted by admin, using coracle,",
        "with policy Foreground",
        "└─ ConfigMap/middle was its dependent, so the garbage collector deleted it",
        "└─ ConfigMap/leaf",
    ];
    room.prints("why cm/leaf", 0, &story)?;
    room.apply(&config_map("leaf"))?;
    room.prints("why cm/leaf", 0, &["is not being deleted", "An earlier object of this name", "ConfigMap/top"])?;
    room.prints("why cm/never", 1, &["not found", "no deletion of it is in the record"]).map(drop)
}

pub fn why_explains_an_object_that_went_with_its_definition(stage: &Stage) -> Result<()> {
    let room = stage.room("shop")?;
    room.apply(&object(&room.define_widgets()?, "Widget", "gear"))?;
    room.prints(
        "delete crd/widgets.shop.example.com --cascade=orphan --preview",
        0,
        &["deleted Widget/gear (in shop)", "ignores the policy"],
    )?;
    room.prints("delete crd/widgets.shop.example.com --wait", 0, &["Nothing is left"])?;
    let story =
        ["CustomResourceDefinition/widgets.shop.example.com was deleted by admin", "Widget/gear was of its kind"];
    room.prints("why widget/gear", 0, &story).map(drop)
}

pub fn check_fails_on_a_contested_field(stage: &Stage) -> Result<()> {
    let room = stage.room("shop")?;
    for colour in ["red", "blue", "red", "blue"] {
        room.apply_as(colour, &config_map("paint").with("data.colour", colour))?;
    }
    room.prints("check", 1, &["ConfigMap/paint: blue and red fight over .data.colour"]).map(drop)
}
