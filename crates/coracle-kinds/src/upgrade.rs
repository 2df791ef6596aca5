//! What becomes of a stored object when its cluster starts as another release.

use coracle_object::Value;
use coracle_release::Release;
use coracle_schema::{Types, normalize};

use crate::{apply_defaults, kind_for};

/// A built-in object with the release's defaults and in its normal form, as upstream would read it. `None` if that
/// changes nothing. Otherwise the next write to it would look like a change, and begin a generation.
pub fn as_stored_by(release: &Release, stored: &Value) -> Option<Value> {
    let kind = kind_for(stored["apiVersion"].str(), stored["kind"].str())?;
    let shape = Types::of(release.version()).kind(kind.api_version, kind.name)?;
    let mut object = stored.clone();
    normalize(shape, &mut object, Value::null()).ok()?;
    apply_defaults(release, shape, &mut object, Value::null());
    normalize(shape, &mut object, Value::null()).ok()?;
    (object != *stored).then_some(object)
}
