//! `bug-report`: a failure in a form that needs nothing but nvcc, and all that is known of it.

mod exhibit;
mod gather;
mod private;

pub use exhibit::{Exhibit, Launch};
pub use gather::{Dossier, dossier};
pub use private::Private;
