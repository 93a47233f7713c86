"""unweave beside its peers."""
