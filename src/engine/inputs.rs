//! A hash of the cells' inputs, to check that two machines or two runs test the same code.

use std::collections::BTreeMap;

use crate::{model::Cell, process::files};

/// It covers each case's sources and `case.yaml`, and the variants' flags. It leaves out where
/// they lie, since machines check a project out in different folders.
pub fn inputs_key(cells: &[Cell]) -> String {
    let (mut cases, mut variants) = (BTreeMap::new(), BTreeMap::new());
    for Cell { case, variant, .. } in cells {
        variants.insert(&variant.name, &variant.flags);
        cases.entry(&case.name).or_insert_with(|| {
            let of_reference = case.reference().into_iter().flat_map(|it| &it.sources);
            let on_cpu = case.cpu_reference().into_iter().flat_map(|it| &it.sources);
            let stored =
                case.kernel().into_iter().flat_map(|it| it.outputs().flat_map(|it| &it.expected));
            let sources = case.sources().iter().chain(of_reference).chain(on_cpu).chain(stored);
            let paths = sources.map(|it| case.dir.join(it)).chain(case.file.clone());
            let commands =
                case.project().map(|it| files::key(&format!("{:?}", (&it.build, &it.tests))));
            // The command line may have chosen this compiler, or added `--lower-ptx` to its flags.
            let built =
                case.compiler().is_part().then(|| files::key(&(case.compiler(), case.flags())));
            let others = commands.into_iter().chain(built).map(Some);
            paths.map(|path| files::hash(&path).ok()).chain(others).collect::<Vec<_>>()
        });
    }
    files::key(&(cases, variants))
}
