"""A first deployment takes over nothing.

The Kubernetes provider overwrites an object of the same name, and Helm objects only after our Secrets are written. So
whatever the outputs do not record yet is first looked for in its cluster. What is found must be in the state, or in
`adopt`. Once the outputs record it, nothing is asked.

`search.problems` looks wherever it can before a stack's first resource. A cluster that is known only during the run,
or that did not answer then, is checked when its layer is built.
"""
