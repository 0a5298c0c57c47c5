"""The listener, routing, store, jobs and destinations."""
