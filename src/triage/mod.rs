//! Questions over cells: upgrade, verify, bisect, reduce, workaround. Answers are values.
