//! A shared list.

use std::ops::Deref;
use std::sync::Arc;

use crate::Value;

/// Items that are copied on write. An empty list allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct List(Option<Arc<Vec<Value>>>);

impl List {
    pub const fn new() -> List {
        List(None)
    }

    pub fn make_mut(&mut self) -> &mut Vec<Value> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub(crate) fn is_unshared(&self) -> bool {
        self.0.as_ref().is_some_and(|items| Arc::strong_count(items) == 1)
    }

    /// Whether both are one allocation, or empty.
    #[inline]
    pub fn is_same(&self, other: &List) -> bool {
        std::ptr::eq::<[Value]>(&**self, &**other) || (self.is_empty() && other.is_empty())
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl PartialEq for List {
    #[inline]
    fn eq(&self, other: &List) -> bool {
        self.is_same(other) || **self == **other
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> List {
        List((!items.is_empty()).then(|| Arc::new(items)))
    }
}

impl<V: Into<Value>> FromIterator<V> for List {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> List {
        items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
    }
}
