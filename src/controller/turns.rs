//! How many calls to the API server are open at a time. Without a limit, a fleet that starts or fails together would
//! open a connection for each group. Each namespace has a share, since its own admission webhooks can make its calls slow.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::Semaphore;

use crate::sync::lock;

const FOR_EACH_NAMESPACE: usize = 16;
static FOR_ALL: Semaphore = Semaphore::const_new(16 * FOR_EACH_NAMESPACE);
static SHARES: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());

tokio::task_local! {
    static SHARE: Arc<Semaphore>;
}

/// Every call that `work` makes counts toward this namespace's share.
pub fn on_behalf_of<F: Future>(namespace: String, work: F) -> impl Future<Output = F::Output> {
    let mut shares = lock(&SHARES);
    let share = shares.get(&namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
        let share = Arc::new(Semaphore::new(FOR_EACH_NAMESPACE));
        shares.retain(|_, share| share.strong_count() > 0);
        shares.insert(namespace, Arc::downgrade(&share));
        share
    });
    SHARE.scope(share, Box::pin(work))
}

pub async fn in_turn<F: Future>(call: F) -> F::Output {
    let share = SHARE.try_with(Arc::clone).ok();
    let _own = futures::future::OptionFuture::from(share.map(Semaphore::acquire_owned)).await;
    let _shared = FOR_ALL.acquire().await;
    call.await
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::join_all};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_namespace_whose_calls_hang_holds_up_only_itself() {
        let hanging = join_all((0..1000).map(|_| in_turn(std::future::pending::<()>()).boxed()));
        let _slow = tokio::spawn(on_behalf_of("slow".into(), hanging));
        // Paused time moves on only once that task can do no more.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let gets_through = |namespace: &str| on_behalf_of(namespace.into(), in_turn(async {})).now_or_never().is_some();
        assert_eq!((gets_through("slow"), gets_through("other")), (false, true));
    }
}
