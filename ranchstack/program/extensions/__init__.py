"""`run(extend=...)`: a project's own resources in our layers. docs/extend.md describes it."""
