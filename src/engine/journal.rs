//! The reader of events that keeps them: each cell goes to disk, with its log, as it finishes.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::Mutex,
};

use super::{
    RESULTS_FILE,
    results_file::{JOURNAL_FILE, Line, Tally},
    write_results,
};
use crate::{
    model::{CellId, CellResult, Context, Event, InfraError, Results},
    process::files,
};

#[derive(Default)]
pub struct Journal(Mutex<State>);

#[derive(Default)]
struct State {
    /// What was said before the start.
    early: Vec<Line>,
    tally: Option<Tally>,
    disk: Option<(PathBuf, File)>,
    error: Option<InfraError>,
}

impl Journal {
    /// Begins to keep the `planned` cells: under `folder`, or with none only in memory.
    pub fn start(
        &self,
        folder: Option<&Path>,
        results: Results,
        planned: Vec<CellId>,
    ) -> Result<(), InfraError> {
        let mut state = self.0.lock().expect("not poisoned");
        if let Some(folder) = folder {
            let create = || {
                fs::create_dir_all(folder)?;
                let journal = File::create(folder.join(JOURNAL_FILE))?;
                // If this run is killed, an earlier one's results must not pass for its own.
                let _ = fs::remove_file(folder.join(RESULTS_FILE));
                std::io::Result::Ok(journal)
            };
            state.disk = Some((
                folder.to_owned(),
                create().context(format!("cannot write to {}", folder.display()))?,
            ));
        }
        state.tally = Some(Tally::default());
        let early = std::mem::take(&mut state.early);
        [Line::Start { results, planned }]
            .into_iter()
            .chain(early)
            .for_each(|line| state.add(line));
        Ok(())
    }

    pub fn read(&self, event: &Event) {
        let line = match *event {
            Event::Toolkit(info) => Line::Toolkit(info.clone()),
            Event::Note(note) => Line::Note(note.into()),
            Event::Finished(cell) => return self.add(cell),
            _ => return,
        };
        self.0.lock().expect("not poisoned").add(line);
    }

    /// Keeps a cell's result, and then each of its parts, if the journal has been started.
    pub fn add(&self, cell: &CellResult) {
        let mut state = self.0.lock().expect("not poisoned");
        if state.tally.is_some() {
            for result in [cell].into_iter().chain(&cell.parts) {
                let result = state.with_log(CellResult { parts: Vec::new(), ..result.clone() });
                state.add(Line::Cell(Box::new(result)));
            }
        }
    }

    /// What was noted, for a command that keeps no cells.
    pub fn early_notes(&self) -> Vec<String> {
        let note = |line: &Line| if let Line::Note(it) = line { Some(it.clone()) } else { None };
        self.0.lock().expect("not poisoned").early.iter().filter_map(note).collect()
    }

    /// The results, which replace the journal on disk, and the first failure to write any of it.
    pub fn finish(&self) -> (Results, Option<InfraError>) {
        let State { tally, disk, error, .. } =
            std::mem::take(&mut *self.0.lock().expect("not poisoned"));
        let results = tally.unwrap_or_default().into_results();
        let written = disk.map(|(folder, _)| {
            write_results(&folder.join(RESULTS_FILE), &results)
                .map(|()| fs::remove_file(folder.join(JOURNAL_FILE)))
        });
        (results, written.and_then(Result::err).or(error))
    }
}

impl State {
    fn add(&mut self, line: Line) {
        let Some(tally) = &mut self.tally else { return self.early.push(line) };
        if let Some((folder, file)) = &mut self.disk {
            let length = file.metadata().map(|it| it.len());
            let text = serde_json::to_string(&line).map_err(std::io::Error::other);
            if let Err(error) = text.and_then(|text| file.write_all((text + "\n").as_bytes())) {
                let _ = length.and_then(|length| {
                    file.set_len(length)
                        .and(std::io::Seek::seek(file, std::io::SeekFrom::Start(length)))
                });
                self.error.get_or_insert(InfraError::from_error(
                    format!("cannot write {}", folder.join(JOURNAL_FILE).display()),
                    &error,
                ));
            }
        }
        tally.add(line);
    }

    fn with_log(&mut self, mut cell: CellResult) -> CellResult {
        let Some((folder, _)) = &self.disk else { return cell };
        let id = &cell.id;
        let name = format!(
            "logs/{}/{}.log",
            file_name(&id.case),
            file_name(&format!("{}_{}_{}", id.toolkit, id.variant, id.arch))
        );
        let output = std::mem::take(&mut cell.output);
        let path = folder.join(&name);
        let text = format!("{output}\n{} on {}: {}\n", id.case, id.toolkit, cell.outcome.summary());
        match fs::write(&path, &text).or_else(|_| {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, &text))
        }) {
            Ok(()) => cell.log = Some(name),
            Err(error) => {
                let _ = fs::remove_file(&path);
                self.error.get_or_insert(InfraError::from_error(
                    format!("cannot write {}", path.display()),
                    &error,
                ));
            }
        }
        cell
    }
}

/// A name of its own for each text, that any file system and shell takes as it is.
fn file_name(text: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-+".contains(it);
    let plain: String = text
        .trim_start_matches(['.', '-'])
        .chars()
        .map(|it| if is_plain(it) { it } else { '_' })
        .take(100)
        .collect();
    if plain == text { plain } else { format!("{plain}-{}", &files::key(&text)[..8]) }
}
