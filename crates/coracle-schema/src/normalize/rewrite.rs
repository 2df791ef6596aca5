//! Copying a collection only when it changes.

/// Goes through a slice, and starts a copy of it only at the first difference.
pub(crate) struct Rewrite<'a, T> {
    source: &'a [T],
    next: usize,
    copy: Option<Vec<T>>,
}

impl<'a, T: Clone + PartialEq> Rewrite<'a, T> {
    pub fn of(source: &'a [T]) -> Self {
        Rewrite { source, next: 0, copy: None }
    }

    fn copy(&mut self) -> &mut Vec<T> {
        self.copy.get_or_insert_with(|| {
            let mut copy = Vec::with_capacity(self.source.len());
            copy.extend_from_slice(&self.source[..self.next]);
            copy
        })
    }

    pub fn add(&mut self, element: T) {
        self.copy().push(element);
    }

    pub fn skip(&mut self) {
        self.copy();
        self.next += 1;
    }

    /// Keeps the next element, unless there is a changed one.
    pub fn update(&mut self, changed: Option<T>) {
        match (changed, &mut self.copy) {
            (Some(changed), _) => self.add(changed),
            (None, Some(copy)) => copy.push(self.source[self.next].clone()),
            (None, None) => {}
        }
        self.next += 1;
    }

    /// Puts an element, or nothing, in the place of the next.
    pub fn replace(&mut self, element: Option<T>) {
        match element {
            Some(element) => self.update(Some(element).filter(|element| *element != self.source[self.next])),
            None => self.skip(),
        }
    }

    pub fn finish(mut self) -> Option<Vec<T>> {
        // Stored objects live long.
        self.copy.iter_mut().for_each(Vec::shrink_to_fit);
        self.copy
    }
}
