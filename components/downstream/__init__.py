"""Components and settings for the clusters that Rancher manages."""
