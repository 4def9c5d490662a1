"""The downstream layer: the clusters that Rancher provisions or imports, and their role bindings."""
