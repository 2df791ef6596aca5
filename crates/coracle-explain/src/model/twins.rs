//! One object that is served in several forms, as OpenShift serves each Namespace as a Project with the same UID.
//!
//! The model has it once, in the form in which it is stored. The other forms, its twins, only lead references to it.

use coracle_object::resources::CRDS;
use coracle_object::{GroupResource, Str};

use super::{Model, Object, Place, place};

impl Model {
    /// The object itself, or the model's form of it if it is a twin.
    pub fn stored_form<'a>(&'a self, object: &'a Object) -> &'a Object {
        self.get(object.uid()).filter(|stored| place(stored) != place(object)).unwrap_or(object)
    }

    /// The object with this UID, if it is served as this resource under this name.
    pub(super) fn served_as(&self, resource: &GroupResource, name: &str, uid: &str) -> Option<&Object> {
        let object = self.get(uid)?;
        let twin = || self.twins.get(&(resource.clone(), object.namespace().into(), name.into()));
        let is_served = (object.is(resource) && object.name() == name) || twin().is_some_and(|it| it.uid() == uid);
        is_served.then_some(object)
    }

    /// Gives a new object back if it is to stand for its UID, and otherwise keeps it as a twin.
    pub(super) fn choose_between_twins(&mut self, new: Object) -> Option<Object> {
        let Some(known) = self.get(new.uid()) else { return Some(new) };
        if self.precedence(known) < self.precedence(&new) {
            self.twins.insert(place(&new), new);
            return None;
        }
        let displaced = self.remove(new.uid())?;
        self.twins.insert(place(&displaced), displaced);
        Some(new)
    }

    /// The least goes first, in whichever order the lists came.
    fn precedence(&self, object: &Object) -> (bool, bool, bool, Place) {
        let resource = &object.resource;
        let is_custom = self.named(&CRDS, "", &resource.name.to_string()).is_some();
        (!resource.is_built_in(), !is_custom, !resource.allows("watch"), place(object))
    }

    /// Removes an object or a twin. A Project also goes when its Namespace is only no longer to be seen.
    pub(super) fn remove_form(&mut self, form: &Object) {
        let (place, uid) = (place(form), form.uid());
        if self.places.get(&place).is_some_and(|own| own == uid) {
            self.remove(uid);
        } else if self.twins.get(&place).is_some_and(|twin| twin.uid() == uid) {
            self.twins.remove(&place);
        }
    }

    /// Removes a resource's twins, in one namespace or with an empty one in all.
    pub(super) fn take_twins(&mut self, resource: &GroupResource, namespace: &str) -> Vec<Object> {
        let from_start = self.twins.range((resource.clone(), Str::from(namespace), Str::new())..).map(|(it, _)| it);
        let places = from_start.take_while(|it| it.0 == *resource && (namespace.is_empty() || it.1 == namespace));
        let places: Vec<_> = places.cloned().collect();
        places.iter().filter_map(|place| self.twins.remove(place)).collect()
    }
}
