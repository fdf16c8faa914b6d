//! Does several pieces of work at once, and lets further ones begin while some only wait.

use std::{pin::pin, rc::Rc, time::Duration};

use futures_util::{
    Stream, StreamExt,
    stream::{self, FuturesUnordered},
};
use tokio::{sync::watch, time::timeout};

/// A page that has not answered by now is most likely waiting for a timer or a server, and uses no CPU.
const WAITING_AFTER: Duration = Duration::from_millis(250);
/// Work that waits still holds a page in memory, so at most this many times the limit is under way.
const MOST_OVERBOOKING: usize = 4;

/// Counts the work that only waits. Clones share the count.
#[derive(Clone, Default)]
pub struct Waiting(Rc<watch::Sender<usize>>);

impl Waiting {
    /// Awaits `work`, and counts as waiting once that takes long.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Ok(result) = timeout(WAITING_AFTER, &mut work).await {
            return result;
        }
        self.0.send_modify(|count| *count += 1);
        let _counted = Counted(self);
        work.await
    }
}

/// Takes its work off the count, also if that is cancelled.
struct Counted<'a>(&'a Waiting);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}

/// How much work may be under way.
#[derive(Clone, Default)]
pub struct Jobs {
    pub limit: usize,
    /// Work that this counts is not held against the limit. `None` if the user has set the limit.
    pub waiting: Option<Waiting>,
}

impl Jobs {
    /// Begins the work in order, and gives each result as soon as it is there.
    pub fn as_they_end<F: Future, W: IntoIterator<Item = F>>(
        &self,
        work: W,
    ) -> impl Stream<Item = F::Output> + Unpin + use<F, W> {
        let pool = Pool {
            queued: work.into_iter(),
            running: FuturesUnordered::new(),
            limit: self.limit.max(1),
            waiting: self.waiting.clone().unwrap_or_default(),
        };
        Box::pin(stream::unfold(pool, async |mut pool| {
            Some((pool.next().await?, pool))
        }))
    }

    /// Gives the results in the order of the work. A slow one holds back later results, and no later work.
    pub fn in_order<F: Future, W: IntoIterator<Item = F>>(
        &self,
        work: W,
    ) -> impl Stream<Item = F::Output> + Unpin + use<F, W> {
        let numbered = work
            .into_iter()
            .enumerate()
            .map(async |(position, work)| (position, work.await));
        let (mut early, mut next) = (std::collections::HashMap::new(), 0);
        self.as_they_end(numbered)
            .flat_map(move |(position, result)| {
                early.insert(position, result);
                let mut due = Vec::new();
                while let Some(result) = early.remove(&next) {
                    due.push(result);
                    next += 1;
                }
                stream::iter(due)
            })
    }
}

struct Pool<I: Iterator> {
    queued: I,
    running: FuturesUnordered<I::Item>,
    limit: usize,
    waiting: Waiting,
}

impl<F: Future, I: Iterator<Item = F>> Pool<I> {
    async fn next(&mut self) -> Option<F::Output> {
        let mut waiting = self.waiting.0.subscribe();
        loop {
            let room =
                (self.limit + *waiting.borrow_and_update()).min(self.limit * MOST_OVERBOOKING);
            let free = room.saturating_sub(self.running.len());
            self.running.extend(self.queued.by_ref().take(free));
            tokio::select! {
                biased;
                result = self.running.next() => return result,
                _ = waiting.changed() => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep_until};

    use super::*;

    /// The results in the order in which they were given, and the seconds that all took.
    async fn run(jobs: Jobs, seconds: &[u64]) -> (Vec<u64>, u64) {
        let (began, waiting) = (Instant::now(), jobs.waiting.clone().unwrap_or_default());
        let wait = async |seconds: &u64| {
            waiting
                .during(sleep_until(Instant::now() + Duration::from_secs(*seconds)))
                .await;
            *seconds
        };
        (
            jobs.in_order(seconds.iter().map(wait)).collect().await,
            began.elapsed().as_secs(),
        )
    }

    #[tokio::test(start_paused = true)]
    async fn slow_work_holds_up_no_other_and_a_limit_that_was_set_is_kept() {
        let jobs = Jobs {
            limit: 2,
            waiting: None,
        };
        assert_eq!(
            run(jobs.clone(), &[9, 3, 3, 3]).await,
            (vec![9, 3, 3, 3], 9)
        );
        assert_eq!(run(jobs, &[5; 4]).await.1, 10);
    }

    #[tokio::test(start_paused = true)]
    async fn work_that_waits_makes_room_for_more_but_not_without_end() {
        let jobs = || Jobs {
            limit: 2,
            waiting: Some(Waiting::default()),
        };
        assert_eq!(run(jobs(), &[5; 8]).await.1, 5);
        assert_eq!(run(jobs(), &[5; 9]).await.1, 10);
    }
}
