//! Goes through a database, and makes each translation unit a case or says why not.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use indexmap::{IndexMap, map::Entry as Slot};

use super::{
    Import, LeftOut, Omission,
    answer::{Imported, SCHEMA},
    case_files::{self, USERS_PART},
    command::{Call, find_call},
    database::{self, CompileCommand},
    old_toolkit::OldToolkit,
    replay::{GUESTS, Replay, in_real_folder, replay},
};
use crate::{
    matrix::{CASE_FILE, is_cuda},
    model::{Place, UserError},
    nvcc::flags,
};

/// The cases of the database at `path`, for `folder`, where they replace an earlier import's.
pub fn import(path: &Path, folder: &Path) -> Result<Import, UserError> {
    let entries = database::read(&database::locate(path))?;
    let calls: Vec<_> =
        entries.iter().map(|entry| find_call(entry.words.as_ref()?, &entry.directory)).collect();
    let mut old = OldToolkit::new(calls.iter().flatten().map(|it| it.dir.join(it.nvcc)));
    let mut import = Import { schema: SCHEMA, ..Import::default() };
    let mut units = IndexMap::new();
    for (entry, call) in entries.iter().zip(&calls) {
        let source = in_real_folder(&entry.directory.join(&entry.file));
        let added = unit(entry, call.as_ref(), &source, &mut old).and_then(|replay| {
            match units.entry((source.clone(), flags::words(replay.flags.clone()))) {
                Slot::Vacant(slot) => Ok(slot.insert(replay).host_compiler.clone()),
                Slot::Occupied(_) => Err(Omission::Duplicate),
            }
        });
        match added {
            Ok(host_compiler) => import.host_compilers.extend(host_compiler),
            Err(omission) => {
                import.left_out.push(LeftOut { file: source.display().to_string(), omission })
            }
        }
    }
    import.remapped = old.remapped.iter().map(|it| it.display().to_string()).collect();
    let units: Vec<_> = units.into_iter().map(|((source, _), replay)| (source, replay)).collect();
    add_cases(&mut import, &units, folder)?;
    add_guests(&mut import, &units, folder)?;
    Ok(import)
}

fn unit(
    entry: &CompileCommand,
    call: Option<&Call>,
    source: &Path,
    old: &mut OldToolkit,
) -> Result<Replay, Omission> {
    let call = call.ok_or_else(|| match (is_cuda(source), &entry.words) {
        (false, _) => Omission::NotCuda,
        (true, Some(_)) => Omission::NotNvcc,
        (true, None) => Omission::Unusable("a quote of its command is not closed".into()),
    })?;
    let replay = replay(call, source, old)?;
    if source.to_str().is_none() {
        return Err(Omission::Unusable("its path is not UTF-8".into()));
    }
    if source.is_file() { Ok(replay) } else { Err(Omission::MissingSource) }
}

fn add_cases(
    import: &mut Import,
    units: &[(PathBuf, Replay)],
    folder: &Path,
) -> Result<(), UserError> {
    let mut earlier = case_files::earlier(folder);
    let sources: Vec<_> = units.iter().map(|(source, _)| source.as_path()).collect();
    for (name, (source, replay)) in case_files::names(&sources).into_iter().zip(units) {
        let (users_part, home) = (earlier.remove(&name), folder.join(&name));
        let is_free = fs::read_dir(&home).map_or(!home.exists(), |mut it| it.next().is_none());
        if users_part.is_none() && !is_free {
            let error = UserError::new("this is not from an import, so nothing was written");
            return Err(error.at(Place::file(home)).hint("name another folder with -o"));
        }
        let source = source.display().to_string();
        let users_part = users_part.as_deref().unwrap_or(USERS_PART);
        let text = case_files::text(&source, &replay.flags, users_part);
        import.files.push((home.join(CASE_FILE), text.into_bytes()));
        import.cases.push(Imported { name, source });
    }
    for (name, users_part) in earlier.into_iter().filter(|_| !units.is_empty()) {
        let is_alone = fs::read_dir(folder.join(&name)).is_ok_and(|it| it.count() == 1);
        match users_part == USERS_PART && is_alone {
            true => import.removed.push(name),
            false => import.stale.push(name),
        }
    }
    Ok(())
}

/// Copies the guest headers: a compiler would follow a symlink back to the old toolkit's folder.
fn add_guests(
    import: &mut Import,
    units: &[(PathBuf, Replay)],
    folder: &Path,
) -> Result<(), UserError> {
    let copies = folder.join(GUESTS.trim_start_matches("../"));
    for header in units.iter().flat_map(|(_, it)| &it.guests).collect::<BTreeSet<_>>() {
        let text = fs::read(header).map_err(|error| UserError::unreadable_file(header, &error))?;
        import.files.push((copies.join(header.file_name().unwrap_or_default()), text));
    }
    Ok(())
}
