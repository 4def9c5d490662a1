"""`access`: who can do what in the live Rancher, and where each grant comes from."""
