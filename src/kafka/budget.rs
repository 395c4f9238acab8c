//! Limits the total memory that brokers' replies can make the operator use. Anybody who may write a resource can point
//! it at a broker of their own, so no broker is trusted.
//!
//! Each namespace has an account, from which memory is reserved. A reservation that does not fit fails at once. An
//! account may hold only as much as it leaves free, so there is always some left for the next namespace.

use std::{
    cell::Cell,
    collections::{BTreeMap, HashMap},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::error::{Error, Kind};
use crate::sync::lock;

pub const DEFAULT_BUDGET: usize = 256 << 20;
/// What a group may use outside the budget, both while it is read and between two reads. Its resource takes about as
/// much anyway, and this way any number of ordinary groups needs none of the budget.
pub const FREE_BYTES_PER_GROUP: usize = 32 << 10;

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

/// Charges one cluster's memory to the namespace that watches it. If several do, they get a joint account apart from
/// their own, so that none of them can use it up on another cluster.
pub struct ClusterBudget {
    budget: Arc<Budget>,
    users: Mutex<Users>,
}

#[derive(Default)]
struct Users {
    /// How many watches each namespace has on the cluster.
    watches: BTreeMap<String, usize>,
    /// Opened on first use, and again whenever the set of namespaces changes.
    account: Option<Arc<Account>>,
}

impl ClusterBudget {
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

    /// Returns an empty reservation, whose first `free_bytes` do not count against the budget.
    pub fn open_reservation(&self, free_bytes: usize) -> Reservation {
        let Users { watches, account } = &mut *lock(&self.users);
        let account = account.get_or_insert_with(|| self.budget.account(watches.keys().cloned().collect()));
        Reservation { account: account.clone(), free_bytes, bytes: 0 }
    }
}

/// Memory that is accounted for until this is dropped.
pub struct Reservation {
    account: Arc<Account>,
    free_bytes: usize,
    bytes: usize,
}

impl Reservation {
    pub fn grown(mut self, bytes: usize) -> Result<Self, Error> {
        self.grow(bytes).map(|()| self)
    }

    pub fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        let total = self.bytes.saturating_add(bytes);
        let due = total.saturating_sub(self.free_bytes) - self.charged();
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
        self.bytes.saturating_sub(self.free_bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink(self.bytes);
    }
}

tokio::task_local! {
    /// It belongs to the task so that every reply is counted, also one to a login deep inside a call.
    static TASK_RESERVATION: Arc<Mutex<Reservation>>;
}

/// Runs `work` with a reservation that each `Charge` inside it adds to, and that is released when it ends.
pub fn charging_to<F: Future>(reservation: Reservation, work: F) -> impl Future<Output = F::Output> {
    TASK_RESERVATION.scope(Arc::new(reservation.into()), work)
}

/// Reserves memory until the task's reservation is released.
pub fn charge(bytes: usize) -> Result<(), Error> {
    let charge = Charge::open();
    charge.add(bytes).map(|()| charge.keep())
}

/// A part of the task's reservation, which is released when this is dropped.
pub struct Charge {
    reservation: Option<Arc<Mutex<Reservation>>>,
    bytes: Cell<usize>,
}

impl Charge {
    pub fn open() -> Self {
        Self { reservation: TASK_RESERVATION.try_with(Arc::clone).ok(), bytes: 0.into() }
    }

    pub fn add(&self, bytes: usize) -> Result<(), Error> {
        if let Some(reservation) = &self.reservation {
            lock(reservation).grow(bytes)?;
            self.bytes.update(|held| held + bytes);
        }
        Ok(())
    }

    /// Keeps the memory reserved until the task's reservation is released.
    pub fn keep(self) {
        self.bytes.set(0);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(reservation) = &self.reservation {
            lock(reservation).shrink(self.bytes.get());
        }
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

    fn cluster_budget(budget: &Arc<Budget>, namespaces: &[&str]) -> ClusterBudget {
        let cluster_budget = ClusterBudget::new(budget.clone());
        namespaces.iter().for_each(|namespace| cluster_budget.join(namespace));
        cluster_budget
    }

    #[test]
    fn a_namespace_holds_at_most_what_it_leaves_free_on_all_of_its_clusters() {
        let budget = Budget::new(1000);
        let take = |namespaces, bytes| cluster_budget(&budget, namespaces).open_reservation(0).grown(bytes);
        assert!(take(&["a"], 501).is_err() && take(&["a"], usize::MAX).is_err());
        let first = take(&["a"], 500).unwrap();
        assert!(take(&["a"], 1).is_err() && take(&["b"], 251).is_err());
        let others = (take(&["b"], 250).unwrap(), take(&["a", "b"], 125).unwrap());
        assert!(cluster_budget(&budget, &["a"]).open_reservation(64).grown(64).is_ok());
        drop((first, others));
        assert_eq!(*lock(&budget.free), 1000);
    }

    #[test]
    fn a_cluster_that_the_others_have_left_is_paid_by_the_namespace_that_stays() {
        let budget = Budget::new(1000);
        let _held = cluster_budget(&budget, &["a"]).open_reservation(0).grown(500).unwrap();
        let shared = cluster_budget(&budget, &["a", "b", "b"]);
        shared.leave("b");
        assert!(shared.open_reservation(0).grown(1).is_ok());
        shared.leave("b");
        assert!(shared.open_reservation(0).grown(1).is_err());
    }
}
