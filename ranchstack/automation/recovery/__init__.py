"""After a run was killed: what it left half done, and how to repair that."""
