//! Shows the progress of a run: bars on a terminal, and a few lines in a log.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output::say;
use crate::{model::Event, report::printable};

/// How often progress is printed when standard error is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct Progress {
    bars: MultiProgress,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cells: Option<ProgressBar>,
    tasks: HashMap<String, ProgressBar>,
    surprises: usize,
    logged: Option<Instant>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("valid").progress_chars("=> ")
}

impl Progress {
    pub fn read(&self, event: &Event) {
        let state = &mut *self.state.lock().expect("not poisoned");
        let add = |template| {
            let bar = self.bars.add(ProgressBar::new(0).with_style(style(template)));
            if !self.bars.is_hidden() {
                bar.enable_steady_tick(TICK);
            }
            bar
        };
        match *event {
            Event::Planned(count) => state
                .cells
                .get_or_insert_with(|| add("[{bar:30}] {pos}/{len} cells, {elapsed} {wide_msg}"))
                .inc_length(count as u64),
            Event::Finished(cell) => {
                let Some(bar) = &state.cells else { return };
                bar.inc(1);
                if cell.is_surprise() {
                    state.surprises += 1;
                    bar.set_message(format!("({} not as expected)", state.surprises));
                }
                if self.bars.is_hidden()
                    && state.logged.get_or_insert_with(Instant::now).elapsed() > LOG_INTERVAL
                {
                    let (done, total) = (bar.position(), bar.length().unwrap_or_default());
                    say(&format!("{done} of {total} cells"));
                    state.logged = None;
                }
            }
            Event::Working { task, is_step, done, total } => {
                let bar = state.tasks.entry(task.into()).or_insert_with(|| {
                    if self.bars.is_hidden() && !is_step {
                        say(task);
                    }
                    add("{spinner} {wide_msg}").with_message(printable(task))
                });
                if let Some(total) = total.filter(|&total| Some(total) != bar.length()) {
                    bar.set_style(style("[{bar:30}] {bytes}/{total_bytes} {wide_msg}"));
                    bar.set_length(total);
                }
                bar.set_position(done);
            }
            Event::Worked { task } => {
                state.tasks.remove(task).iter().for_each(ProgressBar::finish_and_clear)
            }
            Event::Toolkit(_) | Event::Note(_) => {}
        }
    }

    /// One line on standard error, above the bars.
    pub fn say(&self, line: &str) {
        self.bars.suspend(|| say(line));
    }

    /// Takes the bars away, before a report is printed.
    pub fn clear(&self) {
        let state = std::mem::take(&mut *self.state.lock().expect("not poisoned"));
        state.cells.iter().chain(state.tasks.values()).for_each(ProgressBar::finish_and_clear);
    }
}
