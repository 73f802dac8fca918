//! Time limits that stand still while curegress is paused, as by Ctrl-Z or a suspended laptop.
//!
//! A paused curegress empties no pipe, so a program may have waited for it all that time.

use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(250);

/// A tick that ends this much too late was spent paused.
const LATE: Duration = Duration::from_millis(500);

/// Waits for `work` for up to `limit`. Returns its value, if it came in time, and how long this
/// process was awake meanwhile.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> (Option<T>, Duration) {
    let (mut work, mut awake) = (std::pin::pin!(work), Duration::ZERO);
    loop {
        let (started, tick) = (Instant::now(), TICK.min(limit - awake));
        let value = tokio::time::timeout(tick, &mut work).await.ok();
        let elapsed = started.elapsed();
        if elapsed < tick + LATE {
            awake = limit.min(awake + elapsed);
        }
        if value.is_some() || awake == limit {
            return (value, awake);
        }
    }
}
