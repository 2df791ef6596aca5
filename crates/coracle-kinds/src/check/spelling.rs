//! In test builds, a cursor knows the type of its value, and panics at a field that the type has in no release.
//!
//! Only [`At::field`](super::At::field) is checked. Its names are constants, so no request can choose one. A release
//! build has neither the check nor the room for the type.

#[cfg(debug_assertions)]
pub(super) use self::checked::KnownType;
#[cfg(not(debug_assertions))]
pub(super) use self::unchecked::KnownType;

#[cfg(debug_assertions)]
mod checked {
    use coracle_schema::{Shape, built_in};

    /// `None` where it is not known.
    #[derive(Clone, Copy, Default)]
    pub struct KnownType<'a>(Option<&'a Shape>);

    impl<'a> KnownType<'a> {
        pub fn of(shape: &'a Shape) -> KnownType<'a> {
            KnownType(Some(shape))
        }

        pub fn field(self, name: &'static str) -> KnownType<'a> {
            // A custom resource's struct has no name, and whatever fields its author chose.
            let Some(own) = self.0.and_then(Shape::as_struct).filter(|own| !own.name.is_empty()) else {
                return self.key(name);
            };
            let in_any_release = || built_in(&own.name)?.child(name);
            let found = self.key(name).0.or_else(in_any_release);
            assert!(found.is_some(), "{} has no field {name}; if other types here do, use `field_if_any`", own.name);
            KnownType(found)
        }

        pub fn key(self, key: &str) -> KnownType<'a> {
            KnownType(self.0.and_then(|shape| shape.child(key)))
        }

        pub fn item(self) -> KnownType<'a> {
            KnownType(self.0.and_then(Shape::item))
        }
    }
}

#[cfg(not(debug_assertions))]
mod unchecked {
    use std::marker::PhantomData;

    use coracle_schema::Shape;

    #[derive(Clone, Copy, Default)]
    pub struct KnownType<'a>(PhantomData<&'a Shape>);

    impl<'a> KnownType<'a> {
        pub fn of(_: &'a Shape) -> KnownType<'a> {
            KnownType(PhantomData)
        }

        pub fn field(self, _: &'static str) -> KnownType<'a> {
            self
        }

        pub fn key(self, _: &str) -> KnownType<'a> {
            self
        }

        pub fn item(self) -> KnownType<'a> {
            self
        }
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use coracle_object::{Value, value};
    use coracle_schema::kind_shape;

    use crate::check::{At, Report};

    fn visit_pod(pod: Value, visit: fn(At)) {
        let report = Report::new(kind_shape("v1", "Pod").unwrap(), true);
        visit(report.root(&pod, Value::null()));
    }

    #[test]
    #[should_panic(expected = "core.v1.PodDNSConfig has no field searchs")]
    fn a_misspelt_field_is_caught_even_under_one_that_is_absent() {
        visit_pod(value!({}), |pod| _ = pod.down("spec.dnsConfig.searchs"));
    }

    #[test]
    #[should_panic(expected = "core.v1.Container has no field nodeName")]
    fn a_field_of_another_type_is_caught() {
        visit_pod(value!({}), |pod| _ = pod.down("spec.containers").index(0).field("nodeName"));
    }

    #[test]
    fn what_users_write_is_not_checked() {
        visit_pod(value!({ "spec": { "nodeNmae": "a", "nodeSelector": { "any": "b" } } }), |pod| {
            assert_eq!(pod.field("spec").key("nodeNmae").str(), "a");
            assert_eq!(pod.field("spec").entries().count(), 2);
            assert_eq!(pod.down("spec.nodeSelector.any").str(), "b");
        });
    }
}
