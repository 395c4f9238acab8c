//! The memory that brokers can make us spend, in sum. Anybody who may write a resource may bring a broker of their own.
//!
//! Nothing waits for memory. An account may hold as much as it leaves free, so there is always some for the next.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::error::{Error, Kind};
use crate::sync::lock;

pub const USUAL_BUDGET: usize = 256 << 20;
/// What a group may use at no charge, both while it is read and until the next time. It is about what its resource
/// costs anyway, and it keeps ordinary groups out of the budget, however many they are.
pub const ALLOWANCE: usize = 32 << 10;

pub struct Budget {
    free: Mutex<usize>,
    accounts: Mutex<HashMap<Vec<String>, Weak<Account>>>,
}

impl Budget {
    pub fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self { free: bytes.into(), accounts: Mutex::default() })
    }

    fn account(self: &Arc<Self>, namespaces: Vec<String>) -> Arc<Account> {
        let mut accounts = lock(&self.accounts);
        if let Some(account) = accounts.get(&namespaces).and_then(Weak::upgrade) {
            return account;
        }
        let account = Arc::new(Account { budget: self.clone(), held: 0.into() });
        accounts.retain(|_, account| account.strong_count() > 0);
        accounts.insert(namespaces, Arc::downgrade(&account));
        account
    }
}

struct Account {
    budget: Arc<Budget>,
    /// Changed only under the budget's lock.
    held: AtomicUsize,
}

/// Who pays for one cluster: the namespace that watches it. Several have an account together, apart from their own, so
/// that none of them can spend it on another cluster.
pub struct Payer {
    budget: Arc<Budget>,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    /// How many each namespace has.
    watches: BTreeMap<String, usize>,
    /// Once it has been needed.
    account: Option<Arc<Account>>,
}

impl Payer {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self { budget, users: Mutex::default() }
    }

    pub fn join(&self, namespace: &str) {
        let Users { watches, account } = &mut *lock(&self.users);
        if *watches.entry(namespace.into()).and_modify(|count| *count += 1).or_insert(1) == 1 {
            *account = None;
        }
    }

    pub fn leave(&self, namespace: &str) {
        let Users { watches, account } = &mut *lock(&self.users);
        match watches.get_mut(namespace) {
            Some(count) if *count > 1 => *count -= 1,
            _ => (_, *account) = (watches.remove(namespace), None),
        }
    }

    /// An empty lease, whose first `allowance` bytes cost nothing.
    pub fn lease(&self, allowance: usize) -> Lease {
        let Users { watches, account } = &mut *lock(&self.users);
        let account = account.get_or_insert_with(|| self.budget.account(watches.keys().cloned().collect()));
        Lease { account: account.clone(), allowance, bytes: 0 }
    }
}

/// Memory that is accounted for until this is dropped.
pub struct Lease {
    account: Arc<Account>,
    allowance: usize,
    bytes: usize,
}

impl Lease {
    pub fn grown(mut self, bytes: usize) -> Result<Self, Error> {
        self.grow(bytes).map(|()| self)
    }

    pub fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        let total = self.bytes.saturating_add(bytes);
        let due = total.saturating_sub(self.allowance) - self.charged();
        if due > 0 {
            let mut free = lock(&self.account.budget.free);
            let held = self.account.held.load(Relaxed).saturating_add(due);
            *free = free.checked_sub(due).filter(|left| held <= *left).ok_or_else(over_budget)?;
            self.account.held.store(held, Relaxed);
        }
        self.bytes = total;
        Ok(())
    }

    pub fn shrink(&mut self, bytes: usize) {
        let charged = self.charged();
        self.bytes = self.bytes.saturating_sub(bytes);
        let refund = charged - self.charged();
        if refund > 0 {
            let mut free = lock(&self.account.budget.free);
            *free += refund;
            self.account.held.fetch_sub(refund, Relaxed);
        }
    }

    pub fn is_charged(&self) -> bool {
        self.charged() > 0
    }

    fn charged(&self) -> usize {
        self.bytes.saturating_sub(self.allowance)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}

pub fn over_budget() -> Error {
    let text = "what the brokers send needs more than this namespace's share of the operator's memory for Kafka; \
                watch fewer or smaller groups and topics here, or have an admin raise the operator's memory limit";
    Error::new(Kind::OverBudget, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn payer(budget: &Arc<Budget>, namespaces: &[&str]) -> Payer {
        let payer = Payer::new(budget.clone());
        namespaces.iter().for_each(|namespace| payer.join(namespace));
        payer
    }

    #[test]
    fn a_namespace_holds_at_most_what_it_leaves_free_on_all_of_its_clusters() {
        let budget = Budget::new(1000);
        let take = |namespaces, bytes| payer(&budget, namespaces).lease(0).grown(bytes);
        assert!(take(&["a"], 501).is_err() && take(&["a"], usize::MAX).is_err());
        let first = take(&["a"], 500).unwrap();
        assert!(take(&["a"], 1).is_err() && take(&["b"], 251).is_err());
        let others = (take(&["b"], 250).unwrap(), take(&["a", "b"], 125).unwrap());
        assert!(payer(&budget, &["a"]).lease(64).grown(64).is_ok());
        drop((first, others));
        assert_eq!(*lock(&budget.free), 1000);
    }

    #[test]
    fn a_cluster_that_the_others_have_left_is_paid_by_the_namespace_that_stays() {
        let budget = Budget::new(1000);
        let _held = payer(&budget, &["a"]).lease(0).grown(500).unwrap();
        let shared = payer(&budget, &["a", "b", "b"]);
        shared.leave("b");
        assert!(shared.lease(0).grown(1).is_ok());
        shared.leave("b");
        assert!(shared.lease(0).grown(1).is_err());
    }
}
