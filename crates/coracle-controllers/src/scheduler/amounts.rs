//! Quantities of resources, in the units in which they are compared.

use coracle_object::{Quantity, Str};

/// CPU counts in thousandths, and all else in whole units.
#[derive(Debug, Default, PartialEq)]
pub struct Amounts {
    pub cpu: i128,
    pub memory: i128,
    pub others: Vec<(Str, i128)>,
}

impl Amounts {
    pub fn other(&self, name: &str) -> i128 {
        self.others.iter().find(|(own, _)| own == name).map_or(0, |(_, amount)| *amount)
    }

    /// Adds with a sign of 1, and subtracts with -1.
    pub fn add(&mut self, more: &Amounts, sign: i128) {
        self.cpu += sign * more.cpu;
        self.memory += sign * more.memory;
        for (name, amount) in &more.others {
            match self.others.iter_mut().find(|(own, _)| own == name) {
                Some((_, total)) => *total += sign * amount,
                None => self.others.push((name.clone(), sign * amount)),
            }
        }
        self.others.retain(|(_, total)| *total != 0);
    }
}

impl FromIterator<(Str, Quantity)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (Str, Quantity)>>(quantities: I) -> Amounts {
        let mut amounts = Amounts::default();
        for (name, quantity) in quantities.into_iter().filter(|(_, quantity)| !quantity.is_zero()) {
            match name.as_str() {
                "cpu" => amounts.cpu = quantity.milli_value().into(),
                "memory" => amounts.memory = quantity.value().into(),
                _ => amounts.others.push((name, quantity.value().into())),
            }
        }
        amounts
    }
}
